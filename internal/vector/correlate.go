package vector

import "github.com/hinge/hinge/asm"

// ScanWindows sets scores[p] to the larger of two strands' cross-correlations of taps with three planes at offset p, minus the
// sum of costs[p:p+kmerCount], and returns the maximum score; see asm.ScanWindows. taps has six values for each position of a
// window. It panics if planes or costs has insufficient capacity. It makes one assembly call, so the caller must bound len(scores).
func ScanWindows(scores, planes []float32, stride int, taps, costs []float32, kmerCount int) (maxScore float32) {
	lastWindow := len(scores) - 1
	return asm.ScanWindows(scores, planes[:2*stride+lastWindow+len(taps)/6], stride, taps, costs[:lastWindow+kmerCount], kmerCount)
}
