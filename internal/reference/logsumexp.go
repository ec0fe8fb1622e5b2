package reference

import "math"

// LogSumExp returns log Σ exp(x[i]).
func LogSumExp[T float32 | float64](x []T) float64 {
	maxValue := math.Inf(-1)
	for _, v := range x {
		maxValue = max(maxValue, float64(v))
	}
	if math.IsInf(maxValue, 0) {
		return maxValue
	}
	var sum float64
	for _, v := range x {
		sum += math.Exp(float64(v) - maxValue)
	}
	return maxValue + math.Log(sum)
}

// LogSumExpError returns the error of actual divided by the contract's tolerance.
func LogSumExpError[T float32 | float64](actual float64, x []T) float64 {
	expected := LogSumExp(x)
	if actual == expected || math.IsNaN(actual) && math.IsNaN(expected) {
		return 0
	}
	if errorRatio := math.Abs(actual-expected) / (1e-6 * max(1, math.Abs(expected))); !math.IsNaN(errorRatio) {
		return errorRatio
	}
	return math.Inf(1)
}
