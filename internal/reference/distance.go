// Package reference holds naive float64 implementations of the distances, log-sum-exp and the lifted loss, and checks
// results against the numerical contract. It is for tests, and shares no arithmetic with the kernels.
package reference

import (
	"fmt"
	"math"

	"github.com/hinge/hinge/internal/matrix"
	"github.com/hinge/hinge/internal/pairwise"
)

// Metric is pairwise.Metric or kernels.Metric, which have the same values.
type Metric interface{ ~int }

func getRow(m matrix.Unnamed, i int) []float32 { return matrix.Matrix(m).Row(i) }

// Distance returns the distance between two rows.
func Distance[M Metric](a, b []float32, metric M) float64 {
	if metric == M(pairwise.Dot) {
		return computeDot(a, b)
	}
	if metric == M(pairwise.Cosine) {
		normProduct := math.Sqrt(computeDot(a, a)) * math.Sqrt(computeDot(b, b))
		if normProduct == 0 {
			return 1
		}
		return 1 - computeDot(a, b)/normProduct
	}
	var sum float64
	for k := range a {
		difference := float64(a[k]) - float64(b[k])
		sum += difference * difference
	}
	if metric == M(pairwise.Euclidean) {
		return math.Sqrt(sum)
	}
	return sum
}

func computeDot(a, b []float32) (sum float64) {
	for k := range a {
		sum += float64(a[k]) * float64(b[k])
	}
	return sum
}

// DistanceError returns the error of actual divided by the contract's tolerance for rows a and b.
// A ratio above 1 violates the contract.
func DistanceError[M Metric](actual float32, a, b []float32, metric M) float64 {
	expected := Distance(a, b, metric)
	if math.IsNaN(expected) != (actual != actual) || metric == M(pairwise.Cosine) && (actual < 0 || actual > 2) {
		return math.Inf(1)
	}
	if math.IsNaN(expected) || actual == float32(expected) {
		return 0
	}
	tolerance := computeTolerance(a, b, metric)
	if tolerance == 0 || math.IsInf(expected, 0) {
		return math.Inf(1)
	}
	// Allow for float32 underflow, and clamp both values to allow for overflow.
	tolerance += math.SmallestNonzeroFloat32
	clampToFloat32 := func(v float64) float64 { return max(min(v, math.MaxFloat32), -math.MaxFloat32) }
	return math.Abs(clampToFloat32(float64(actual))-clampToFloat32(expected)) / tolerance
}

// computeTolerance returns the absolute error that the contract allows in the distance between a and b.
func computeTolerance[M Metric](a, b []float32, metric M) float64 {
	switch pairwise.Metric(metric) {
	case pairwise.Euclidean:
		return 1e-5 * Distance(a, b, metric)
	case pairwise.SquaredEuclidean:
		return 2e-5 * Distance(a, b, metric)
	case pairwise.Dot:
		return 1e-5 * math.Sqrt(computeDot(a, a)) * math.Sqrt(computeDot(b, b))
	}
	return 1e-5
}

// CheckDistances returns the maximum DistanceError over actual, or the first ratio above 1 with an error.
func CheckDistances[M Metric](actual, a, b matrix.Unnamed, metric M) (maxErrorRatio float64, err error) {
	for i := range a.Rows {
		for j, distance := range getRow(actual, i) {
			errorRatio := DistanceError(distance, getRow(a, i), getRow(b, j), metric)
			if !(errorRatio <= 1) {
				return errorRatio, fmt.Errorf("%v distance (%d, %d) of %d×%d×%d is %g, expected %g",
					metric, i, j, a.Rows, b.Rows, a.Cols, distance, Distance(getRow(a, i), getRow(b, j), metric))
			}
			maxErrorRatio = max(maxErrorRatio, errorRatio)
		}
	}
	return maxErrorRatio, nil
}

// CheckSelfDistances is CheckDistances from a to itself, which must also be exactly symmetric.
func CheckSelfDistances[M Metric](actual, a matrix.Unnamed, metric M) (maxErrorRatio float64, err error) {
	for i := range a.Rows {
		for j, distance := range getRow(actual, i)[:i] {
			if transposed := getRow(actual, j)[i]; math.Float32bits(distance) != math.Float32bits(transposed) {
				return math.Inf(1), fmt.Errorf("%v distance (%d, %d) of %d×%d is %g, but the transposed entry is %g",
					metric, i, j, a.Rows, a.Cols, distance, transposed)
			}
		}
	}
	return CheckDistances(actual, a, a, metric)
}
