package vector

import (
	"github.com/hinge/hinge/asm"
	"github.com/hinge/hinge/internal/matrix"
)

// These element-wise operations reslice every operand before each assembly call, so one with insufficient capacity panics
// instead of being overrun. Earlier chunks may already have been written.

// ApplyAdamStep interpolates firstMoment toward gradient by gain1 and secondMoment toward gradient² by gain2, and then
// subtracts rate·firstMoment/(√secondMoment + epsilon) from w. It may flush denormals to 0.
func ApplyAdamStep(w, firstMoment, secondMoment, gradient []float32, gain1, gain2, rate, epsilon float32) {
	for from := 0; from < len(w); from += matrix.MaxValuesPerCall {
		to := min(from+matrix.MaxValuesPerCall, len(w))
		asm.ApplyAdamStep(w[from:to], firstMoment[from:to], secondMoment[from:to], gradient[from:to], gain1, gain2, rate, epsilon)
	}
}

// InterpolateLinear adds fraction·(x − dst) to dst.
func InterpolateLinear(dst, x []float32, fraction float32) {
	for from := 0; from < len(x); from += matrix.MaxValuesPerCall {
		to := min(from+matrix.MaxValuesPerCall, len(x))
		asm.InterpolateLinear(dst[from:to], x[from:to], fraction)
	}
}

// MaskReLU zeroes x wherever gate ≤ 0. With gate = x it is a ReLU that propagates NaN.
func MaskReLU(x, gate []float32) {
	for from := 0; from < len(x); from += matrix.MaxValuesPerCall {
		to := min(from+matrix.MaxValuesPerCall, len(x))
		asm.MaskReLU(x[from:to], gate[from:to])
	}
}

// ApplyAffine sets dst to x·scale + offset, and prefetches len(x) values of prefetchData. It may flush denormals to 0.
// prefetchData must be at least as long as x.
func ApplyAffine(dst, x, scale, offset, prefetchData []float32) {
	for from := 0; from < len(x); from += matrix.MaxValuesPerCall {
		to := min(from+matrix.MaxValuesPerCall, len(x))
		asm.ApplyAffine(dst[from:to], x[from:to], scale[from:to], offset[from:to], prefetchData[from:])
	}
}

// ClampMagnitude clamps x to [−bound, bound]. A NaN propagates.
func ClampMagnitude(x []float32, bound float32) {
	for from := 0; from < len(x); from += matrix.MaxValuesPerCall {
		chunk := x[from:min(from+matrix.MaxValuesPerCall, len(x))]
		// Each call negates the chunk and clamps it from above, so the two calls clamp both sides.
		asm.ClampMax(chunk, -1, bound)
		asm.ClampMax(chunk, -1, bound)
	}
}

// ComputeWeightedExp sets dst to weights·exp(x − max(x)). It makes one call, since the maximum is over all of x.
func ComputeWeightedExp(dst, weights, x []float32) {
	asm.ComputeWeightedExp(dst[:len(x)], weights[:len(x)], x, 1)
}
