//go:build !purego

package isa

import (
	"github.com/klauspost/cpuid/v2"
	"golang.org/x/sys/cpu"
)

// detectISA queries both libraries: only x/sys honours GODEBUG, and disabling one of its flags does not disable
// the flags that depend on it.
func detectISA() (ISA, string) {
	x := &cpu.X86
	if !cpuid.CPU.Supports(cpuid.AVX, cpuid.AVX2, cpuid.FMA3, cpuid.F16C) || !x.HasAVX || !x.HasAVX2 || !x.HasFMA {
		return Generic, "AVX2, FMA or F16C is missing, or turned off by GODEBUG"
	}
	if !cpuid.CPU.Supports(cpuid.AVX512F, cpuid.AVX512DQ, cpuid.AVX512BW, cpuid.AVX512VL) ||
		!x.HasAVX512 || !x.HasAVX512F || !x.HasAVX512DQ || !x.HasAVX512BW || !x.HasAVX512VL {
		return AVX2, "the processor has AVX2 and FMA; AVX-512 is missing, or turned off by GODEBUG"
	}
	return AVX512, "the processor has AVX-512 F, DQ, BW and VL"
}
