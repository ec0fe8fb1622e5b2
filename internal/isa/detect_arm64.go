//go:build !purego

package isa

import "golang.org/x/sys/cpu"

// detectISA queries only x/sys. Go itself requires Advanced SIMD, so only GODEBUG can disable it.
func detectISA() (ISA, string) {
	if !cpu.ARM64.HasFP || !cpu.ARM64.HasASIMD {
		return Generic, "Advanced SIMD is not reported, or turned off by GODEBUG"
	}
	return NEON, "the processor has Advanced SIMD"
}
