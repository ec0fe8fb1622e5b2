package generic

import "math"

// ComputeWeightedExp sets dst[i] = weights[i]·factor·exp(x[i] − max(x)), and returns the sum of dst.
func ComputeWeightedExp(dst, weights, x []float32, factor float32) (sum float32) {
	maxValue := float32(-math.MaxFloat32)
	for _, v := range x {
		maxValue = max(maxValue, v)
	}
	var total float64
	for i, v := range x {
		dst[i] = weights[i] * factor * float32(math.Exp(float64(v-maxValue)))
		total += float64(dst[i])
	}
	return float32(total)
}

// ComputeMarginals sets marginals[i] = x[i]·(y[i]·factor) and ratios[i] = marginals[i]/divisors[i], and returns both sums.
func ComputeMarginals(marginals, ratios, x, y, divisors []float32, factor float32) (marginalSum, ratioSum float32) {
	var sums [2]float64
	for i, v := range x {
		marginals[i] = v * (y[i] * factor)
		ratios[i] = marginals[i] / divisors[i]
		sums[0] += float64(marginals[i])
		sums[1] += float64(ratios[i])
	}
	return float32(sums[0]), float32(sums[1])
}
