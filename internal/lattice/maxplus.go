package lattice

import "github.com/hinge/hinge/asm"

// maxBlockWidth is the maximum number of columns that asm.MultiplyMaxPlus accepts.
const maxBlockWidth = 32

// applyMaxPlus runs the Viterbi recursion over the rows of alpha, each of stride values. To column j of every row
// after the first, it adds the maximum over i < stateCount of previous[i] + transitions[i·stride+j].
func applyMaxPlus(alpha, transitions []float32, stateCount, stride int) {
	transitions = transitions[:stateCount*stride]
	stepsPerCall := 1 // every block of a row depends on the whole previous row
	if stride <= maxBlockWidth {
		stepsPerCall = 128
	}
	for remaining := len(alpha)/stride - 1; remaining > 0; remaining -= stepsPerCall {
		stepCount := min(remaining, stepsPerCall)
		for j := 0; j < stride; j += maxBlockWidth {
			asm.MultiplyMaxPlus(alpha[stride+j:], alpha, transitions[j:], stride, stateCount, min(stride-j, maxBlockWidth), stepCount)
		}
		alpha = alpha[stepCount*stride:]
	}
}
