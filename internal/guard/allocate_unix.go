//go:build unix

package guard

import (
	"os"
	"testing"

	"golang.org/x/sys/unix"
)

// getGuardPageProtection returns PROT_NONE, or PROT_READ if HINGE_GUARD_ALLOW_READS is set. That is for qemu,
// whose AVX2 masked load also reads the lanes that are masked off, unlike real processors.
func getGuardPageProtection() int {
	if os.Getenv("HINGE_GUARD_ALLOW_READS") != "" {
		return unix.PROT_READ
	}
	return unix.PROT_NONE
}

// allocateGuarded returns size zeroed bytes with a guard page at the given side.
func allocateGuarded(tb testing.TB, side Side, size int) []byte {
	tb.Helper()
	pageSize := os.Getpagesize()
	usableSize := (size + pageSize - 1) / pageSize * pageSize
	mapping, err := unix.Mmap(-1, 0, pageSize+usableSize+pageSize, getGuardPageProtection(), unix.MAP_ANON|unix.MAP_PRIVATE)
	if err != nil {
		tb.Fatalf("guard: mmap of %d bytes: %v", size, err)
	}
	tb.Cleanup(func() {
		if err := unix.Munmap(mapping); err != nil {
			tb.Errorf("guard: munmap: %v", err)
		}
	})
	region := mapping[pageSize : pageSize+usableSize]
	if err := unix.Mprotect(region, unix.PROT_READ|unix.PROT_WRITE); err != nil {
		tb.Fatalf("guard: mprotect of %d bytes: %v", size, err)
	}
	if side == Before {
		return region[:size]
	}
	return region[usableSize-size:]
}
