package vector

import "github.com/hinge/hinge/asm"

// ApplyProximalStep does one step of a proximal-point method. With v = (w − anchor)·inverseStep, it computes, in this order,
//
//	mean += meanWeight·(w − mean)
//	w += relaxation·(v − w)
//	anchor = w − theta·v
//
// It returns ‖v‖², and ‖v − w‖² for the original w.
func ApplyProximalStep(w, anchor, mean []float32, inverseStep, relaxation, theta, meanWeight float32) (squaredNorm, squaredResidual float64) {
	const chunkSize = 4096 // short enough to accumulate in float32
	anchor, mean = anchor[:len(w)], mean[:len(w)]
	var sums [2]float32
	for from := 0; from < len(w); from += chunkSize {
		asm.ApplyProximalStep(sums[:], w[from:min(from+chunkSize, len(w))], anchor[from:], mean[from:], inverseStep, relaxation, theta, meanWeight)
		squaredNorm += float64(sums[0])
		squaredResidual += float64(sums[1])
	}
	return squaredNorm, squaredResidual
}
