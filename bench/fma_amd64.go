package main

import "github.com/hinge/hinge/internal/isa"

func fmaAVX2(iterations int)
func fmaAVX512(iterations int)

// getFMALoop returns the FMA loop for instructionSet and its floating-point operations per iteration, or nil and 0.
func getFMALoop(instructionSet isa.ISA) (loop func(iterations int), flops float64) {
	const chains = 12
	switch instructionSet {
	case isa.AVX2:
		return fmaAVX2, 2 * 8 * chains
	case isa.AVX512:
		return fmaAVX512, 2 * 16 * chains
	}
	return nil, 0
}
