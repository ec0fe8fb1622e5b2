package reference

import (
	"fmt"
	"math"
	"slices"

	"github.com/hinge/hinge/internal/matrix"
	"github.com/hinge/hinge/internal/pairwise"
)

// CheckLogSumExpDistances checks each element of actual against the error bound of kernels.LogSumExpDistancesContext.
func CheckLogSumExpDistances[M Metric](actual []float64, a, b matrix.Unnamed, metric M, scale float64, logWeights []float64) error {
	if logWeights == nil {
		logWeights = make([]float64, b.Rows)
	}
	exponents, maxLogWeight := make([]float64, b.Rows), slices.Max(append([]float64{math.Inf(-1)}, logWeights...))
	for i := range a.Rows {
		for j := range b.Rows {
			exponents[j] = scale*Distance(getRow(a, i), getRow(b, j), metric) + logWeights[j]
		}
		expected := LogSumExp(exponents)
		if actual[i] == expected || math.IsNaN(actual[i]) && math.IsNaN(expected) {
			continue
		}
		// Log-sum-exp is monotonic in each exponent, so perturbing all of them by ∓tolerance gives a lower and an upper bound.
		var bounds [2]float64
		for side, sign := range []float64{-1, 1} {
			perturbed := slices.Clone(exponents)
			for j, x := range perturbed {
				if !math.IsInf(x, 0) {
					perturbed[j] += sign * (math.Abs(scale)*computeTolerance(getRow(a, i), getRow(b, j), metric) + 2e-7*(maxLogWeight-logWeights[j]))
				}
			}
			bounds[side] = LogSumExp(perturbed) + sign*1e-6*max(1, math.Abs(expected))
		}
		if !(actual[i] >= bounds[0] && actual[i] <= bounds[1]) {
			return fmt.Errorf("%v, scale %g, %d×%d×%d: row %d gives %g, expected %g", metric, scale, a.Rows, b.Rows, a.Cols, i, actual[i], expected)
		}
	}
	return nil
}

// CheckNearestRows checks that each distance is within tolerance, and that no other row is nearer by more than the tolerance.
func CheckNearestRows[M Metric](rows []int, distances []float32, a, b matrix.Unnamed, metric M) error {
	sign := 1.0
	if metric == M(pairwise.Dot) {
		sign = -1
	}
	for i, row := range rows {
		x, minDistance := getRow(a, i), math.NaN()
		if row >= 0 {
			if DistanceError(distances[i], x, getRow(b, row), metric) > 1 || distances[i] != distances[i] {
				return fmt.Errorf("%v: row %d is at %g from row %d, expected %g", metric, i, distances[i], row, Distance(x, getRow(b, row), metric))
			}
			minDistance = sign * float64(distances[i])
		}
		for j := range b.Rows {
			d := sign * Distance(x, getRow(b, j), metric)
			if math.IsNaN(d) {
				continue
			}
			if row < 0 || float64(float32(d+computeTolerance(x, getRow(b, j), metric)+math.SmallestNonzeroFloat32)) < minDistance {
				return fmt.Errorf("%v, %d×%d×%d: row %d got row %d at %g, but row %d is at %g", metric, a.Rows, b.Rows, a.Cols, i, row, distances[i], j, sign*d)
			}
		}
	}
	return nil
}
