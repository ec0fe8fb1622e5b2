package isa

import (
	"github.com/klauspost/cpuid/v2"
	"golang.org/x/sys/cpu"
)

// HasInt8Dot reports for each ISA whether kernels may use its 4-way int8 dot-product extension, which accumulates
// into int32: AVX-512 VNNI or NEON SDOT. Only tests change it.
var HasInt8Dot = [len(All)]bool{
	AVX512: cpuid.CPU.Supports(cpuid.AVX512VNNI) && cpu.X86.HasAVX512VNNI,
	NEON:   cpu.ARM64.HasASIMDDP,
}
