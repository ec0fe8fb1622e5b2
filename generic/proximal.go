package generic

// ApplyProximalStep computes v = (w − anchor)·inverseStep, interpolates mean toward w by meanFraction and w toward v by
// stepFraction, and sets anchor to w − theta·v. sums receives Σ v² and Σ (v − w)² for the old w. A new w below 1e-30 becomes 0.
// mean may be the same slice as w.
func ApplyProximalStep(sums, w, anchor, mean []float32, inverseStep, stepFraction, theta, meanFraction float32) {
	flushTiny := func(x float32) float32 { return float32(x+0x1p-75) - 0x1p-75 }
	var vSquare, residualSquare float64
	for i, weight := range w {
		v := (weight - anchor[i]) * inverseStep
		vSquare += float64(v) * float64(v)
		residualSquare += float64(v-weight) * float64(v-weight)
		mean[i] = flushTiny(mean[i] + meanFraction*(weight-mean[i]))
		w[i] = flushTiny(weight + stepFraction*(v-weight))
		anchor[i] = flushTiny(w[i] - theta*v)
	}
	sums[0], sums[1] = float32(vSquare), float32(residualSquare)
}
