package generic

// flushTinyValue rounds x to a multiple of about 1e-20, so that a decaying value becomes 0 rather than a slow denormal.
func flushTinyValue(x float32) float32 {
	const roundingBias = 1e-13
	return float32(x+roundingBias) - roundingBias
}

// ComputeDotsAndSubtract returns a·x and b·x, and then subtracts b from a.
func ComputeDotsAndSubtract(a, b, x []float32) (ax, bx float64) {
	for i := range a {
		ax += float64(a[i]) * float64(x[i])
		bx += float64(b[i]) * float64(x[i])
		a[i] -= b[i]
	}
	return ax, bx
}

// AddScaledAndRescale adds coefficient·delta to dst, flushing tiny results to 0, and multiplies delta by factor.
func AddScaledAndRescale(dst, delta []float32, coefficient, factor float32) {
	for i, value := range delta {
		dst[i], delta[i] = flushTinyValue(dst[i]+value*coefficient), value*factor
	}
}

// UpdateProximalCenter extrapolates center beyond w by momentum, and updates w to match. asm.UpdateProximalCenter has the formulas.
func UpdateProximalCenter(w, center, previous []float32, extrapolation, retention, theta, momentum float32) (vSquare, offsetSquare, offsetDotStep float32) {
	var sums [3]float64
	for i, weight := range w {
		oldCenter := center[i]
		offset, step := weight-oldCenter, weight-previous[i]
		v := float64(oldCenter + offset*extrapolation)
		sums[0] += v * v
		sums[1] += float64(offset) * float64(offset)
		sums[2] += float64(offset) * float64(step)
		center[i], previous[i] = flushTinyValue(weight+momentum*step), weight
		w[i] = flushTinyValue(center[i] + (retention*offset + theta*(oldCenter-center[i])))
	}
	return float32(sums[0]), float32(sums[1]), float32(sums[2])
}
