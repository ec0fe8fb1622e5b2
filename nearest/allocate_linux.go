package nearest

import (
	"unsafe"

	"golang.org/x/sys/unix"
)

// allocateSlice requests transparent huge pages for a large slice. That reduces page faults while it is filled,
// and TLB misses when a search reads rows at random.
func allocateSlice[T fileElement](n int) []T {
	const minHugePageBytes = 4 << 20
	values := make([]T, n)
	if size := n * int(unsafe.Sizeof(T(0))); size >= minHugePageBytes {
		_ = unix.Madvise(unsafe.Slice((*byte)(unsafe.Pointer(&values[0])), size), unix.MADV_HUGEPAGE) // only a hint, so failure is harmless
	}
	return values
}
