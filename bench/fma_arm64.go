package main

import "github.com/hinge/hinge/internal/isa"

func fmaNEON(iterations int)

// getFMALoop returns the FMA loop for instructionSet and its floating-point operations per iteration, or nil and 0.
func getFMALoop(instructionSet isa.ISA) (loop func(iterations int), flops float64) {
	const chains = 20
	if instructionSet == isa.NEON {
		return fmaNEON, 2 * 4 * chains
	}
	return nil, 0
}
