package generic

// MultiplyMaxPlus runs steps iterations of the Viterbi recursion, a max-plus vector-matrix product, on cols columns.
func MultiplyMaxPlus(current, previous, transitions []float32, stride, states, cols, steps int) {
	for step := range steps {
		previousScores, currentScores := previous[step*stride:][:states], current[step*stride:][:cols]
		for j := range currentScores {
			best := previousScores[0] + transitions[j]
			for i, score := range previousScores {
				score += transitions[i*stride+j]
				if score > best {
					best = score
				}
			}
			currentScores[j] += best
		}
	}
}

// AccumulateMaxPlus sets dst[j] = max(dst[j], x[j] + base), and returns the minimum of base and the updated dst[j].
func AccumulateMaxPlus(dst, x []float32, base float32) (minValue float32) {
	minValue = base
	for j, value := range x {
		dst[j] = max(dst[j], value+base)
		minValue = min(minValue, dst[j])
	}
	return minValue
}
