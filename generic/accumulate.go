package generic

import "math"

// AddScaledVector adds x[i]·factor to dst[i].
func AddScaledVector(dst, x []float32, factor float32) {
	dst = dst[:len(x)]
	for i, v := range x {
		dst[i] += v * factor
	}
}

// AddScaledVector64 adds x[i]·factor to dst[i] in float64.
func AddScaledVector64(dst []float64, x []float32, factor float64) {
	dst = dst[:len(x)]
	for i, v := range x {
		dst[i] += float64(v) * factor
	}
}

// AddPairGradient adds weight·(b − a) to aSum and subtracts it from bSum.
func AddPairGradient(aSum, bSum, a, b []float32, weight float32) {
	addPairGradient(aSum, bSum, a, b, weight)
}

// InterpolateLinear sets dst[i] += fraction·(x[i] − dst[i]).
func InterpolateLinear(dst, x []float32, fraction float32) {
	dst = dst[:len(x)]
	for i, v := range x {
		dst[i] += (v - dst[i]) * fraction
	}
}

// ApplyAdamStep updates firstMoment and secondMoment from the gradient g, and then the weights w.
func ApplyAdamStep(w, firstMoment, secondMoment, g []float32, gain1, gain2, rate, epsilon float32) {
	firstMoment, secondMoment, g = firstMoment[:len(w)], secondMoment[:len(w)], g[:len(w)]
	for i, gradient := range g {
		mean := flushTinyMoment(firstMoment[i] + (gradient-firstMoment[i])*gain1)
		square := flushTinyMoment(secondMoment[i] + (gradient*gradient-secondMoment[i])*gain2)
		firstMoment[i], secondMoment[i] = mean, square
		w[i] -= mean / (computeSqrt(square) + epsilon) * rate
	}
}

// flushTinyMoment returns 0 if |x| < 2^-110, and x otherwise. Without it a decaying moment would become denormal and stay so.
func flushTinyMoment(x float32) float32 {
	if math.Float32bits(x)&math.MaxInt32 < math.Float32bits(0x1p-110) {
		return 0
	}
	return x
}

func addPairGradient[T float32 | float64](aSum, bSum, a, b []T, weight T) {
	for k, v := range a {
		step := weight * (b[k] - v)
		aSum[k] += step
		bSum[k] -= step
	}
}
