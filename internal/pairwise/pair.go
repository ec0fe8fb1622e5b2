package pairwise

import (
	"fmt"
	"math"
	"unsafe"

	"github.com/hinge/hinge/asm"
	"github.com/hinge/hinge/internal/matrix"
)

// maxPairLength is the maximum row length that the pair kernels accept on every ISA.
const maxPairLength = 2048

// Up to maxScalarLength values, a scalar Go loop is faster than an assembly call.
const maxScalarLength = 4

// ComputeDistance returns the distance between rows a and b. It computes in float32, and recomputes in float64 if the sum
// overflowed or underflowed. It panics with an error if the lengths differ or metric is unknown.
func ComputeDistance(a, b []float32, metric Metric) float32 {
	if len(a) != len(b) || len(a) > maxPairLength {
		return computeDistanceSlow(a, b, metric)
	}
	var sum float32
	switch metric {
	case Euclidean, SquaredEuclidean:
		if len(a) > maxScalarLength {
			sum = asm.ComputeSquaredDistance(a, b)
		} else {
			for i, x := range a {
				sum += (x - b[i]) * (x - b[i])
			}
		}
		if metric == Euclidean && isSafeSum32(sum) {
			return computeSqrt32(sum)
		}
	case Dot:
		if len(a) > maxScalarLength {
			sum = asm.ComputeDot(a, b)
		} else {
			for i, x := range a {
				sum += x * b[i]
			}
		}
	case Cosine:
		var dot, aSquaredNorm, bSquaredNorm float32
		if len(a) > maxScalarLength {
			dot, aSquaredNorm, bSquaredNorm = asm.ComputeDotAndSquaredNorms(a, b)
		} else {
			for i, x := range a {
				dot, aSquaredNorm, bSquaredNorm = dot+x*b[i], aSquaredNorm+x*x, bSquaredNorm+b[i]*b[i]
			}
		}
		// The square root of a rounded square is exact, so equal rows give 0.
		if normProduct := aSquaredNorm * bSquaredNorm; isSafeSum32(aSquaredNorm) && isSafeSum32(bSquaredNorm) && isSafeSum32(normProduct) {
			if distance := 1 - dot/computeSqrt32(normProduct); distance >= 0 && distance <= 2 {
				return distance
			}
		}
	}
	if isSafeSum32(sum) {
		return sum
	}
	return computeDistanceSlow(a, b, metric)
}

// isSafeSum32 is isSafeSum for float32, in one integer comparison.
func isSafeSum32(sum float32) bool {
	const minBits, maxBits = (127 - 80) << 24, (127 + 120) << 24 // minSafeSum and maxSafeSum, with the sign bit shifted out
	return math.Float32bits(sum)<<1-minBits <= maxBits-minBits
}

// computeDistanceSlow is the slow path of ComputeDistance: long rows, sums outside the safe range, and invalid arguments.
func computeDistanceSlow(a, b []float32, metric Metric) float32 {
	if len(a) != len(b) {
		panic(fmt.Errorf("%w: a has %d values and b has %d", matrix.ErrShape, len(a), len(b)))
	}
	switch metric {
	case Euclidean, SquaredEuclidean:
		if squared := sumInChunks(a, b, false); isSafeSum32(squared) || squared == 0 && areBitwiseEqual(a, b) {
			if metric == Euclidean {
				return computeSqrt32(squared)
			}
			return squared
		}
	case Dot:
		if len(a) > maxPairLength {
			if dot := sumInChunks(a, b, true); isSafeSum32(dot) {
				return dot
			}
		}
		// The bound is relative to ‖a‖‖b‖, so a tiny dot product is accurate enough if both norms are safe.
		if dot, aSquaredNorm, bSquaredNorm := computeDotAndSquaredNorms(a, b); isSafeSum(aSquaredNorm) && isSafeSum(bSquaredNorm) {
			return float32(dot)
		}
	case Cosine:
		if dot, aSquaredNorm, bSquaredNorm := computeDotAndSquaredNorms(a, b); isSafeSum(aSquaredNorm) && isSafeSum(bSquaredNorm) {
			return computeCosineDistance(dot, aSquaredNorm*bSquaredNorm)
		}
	default:
		panic(fmt.Errorf("%w %d", ErrMetric, int(metric)))
	}
	return float32(computeDistance64(a, b, metric))
}

func computeSqrt32(x float32) float32 { return float32(math.Sqrt(float64(x))) }

// sumInChunks returns a·b if isDot, and otherwise ‖a − b‖². b is at least as long as a.
func sumInChunks(a, b []float32, isDot bool) float32 {
	var sum float64
	for from := 0; from < len(a); from += maxPairLength {
		matrix.AllowPreemption()
		if chunk := a[from:min(from+maxPairLength, len(a))]; isDot {
			sum += float64(asm.ComputeDot(chunk, b[from:]))
		} else {
			sum += float64(asm.ComputeSquaredDistance(chunk, b[from:]))
		}
	}
	return float32(sum)
}

func computeDotAndSquaredNorms(a, b []float32) (dot, aSquaredNorm, bSquaredNorm float64) {
	for from := 0; from < len(a); from += maxPairLength {
		matrix.AllowPreemption()
		x, y, z := asm.ComputeDotAndSquaredNorms(a[from:min(from+maxPairLength, len(a))], b[from:])
		dot, aSquaredNorm, bSquaredNorm = dot+float64(x), aSquaredNorm+float64(y), bSquaredNorm+float64(z)
	}
	return dot, aSquaredNorm, bSquaredNorm
}

// areBitwiseEqual reports whether a and b have the same bits. The comparison cannot be preempted, so it returns false for rows
// longer than matrix.MaxValuesPerCall.
func areBitwiseEqual(a, b []float32) bool {
	asString := func(x []float32) string { return unsafe.String((*byte)(unsafe.Pointer(unsafe.SliceData(x))), 4*len(x)) }
	return len(a) <= matrix.MaxValuesPerCall && asString(a) == asString(b)
}

// computeDistance64 is ComputeDistance in float64, where no sum overflows or underflows.
func computeDistance64(a, b []float32, metric Metric) float64 {
	sumTerms := func(x, y []float32, kind SumKind) (total float64) {
		var partialSums [rowGroupSize]float64
		for from := 0; from < len(x); from += maxPairLength {
			kind.sumRows(partialSums[:], x[from:min(from+maxPairLength, len(x))], y[from:], 0, 1)
			total += partialSums[0]
		}
		return total
	}
	switch metric {
	case Cosine:
		return float64(computeCosineDistance(sumTerms(a, b, SumProducts), sumTerms(a, a, SumSquares)*sumTerms(b, b, SumSquares)))
	case Dot:
		return sumTerms(a, b, SumProducts)
	case Euclidean:
		return math.Sqrt(sumTerms(a, b, SumSquaredDifferences))
	}
	return sumTerms(a, b, SumSquaredDifferences)
}
