package generic

import "math"

// ScanWindows scores each window of a sequence on both strands, and returns the maximum score.
func ScanWindows(scores, planes []float32, stride int, taps, costs []float32, kmerCount int) (maxScore float32) {
	maxScore = float32(math.Inf(-1))
	width := len(taps) / 6
	for p := range scores {
		plane0, plane1, plane2 := planes[p:][:width], planes[stride+p:][:width], planes[2*stride+p:][:width]
		var forward, reverse, cost float32
		for j, x := range plane0 {
			tap, y, z := (*[6]float32)(taps[6*j:]), plane1[j], plane2[j]
			forward += tap[0]*x + tap[1]*y + tap[2]*z
			reverse += tap[3]*x + tap[4]*y + tap[5]*z
		}
		for _, c := range costs[p:][:kmerCount] {
			cost += c
		}
		scores[p] = max(forward, reverse) - cost
		if scores[p] > maxScore {
			maxScore = scores[p]
		}
	}
	return maxScore
}
