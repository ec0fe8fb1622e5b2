// Package minimax derives the coefficients of the kernels' polynomials with the Remez exchange algorithm on a dense grid.
package minimax

import (
	"math"
	"slices"
)

const (
	gridPoints    = 1 << 14
	exchangeCount = 12
)

// Fit returns the coefficients, constant term first, of the polynomial of the given degree that minimises the maximum of
// weight(x)·|p(x) − f(x)| on [lo, hi], rounded to float32.
func Fit(f, weight func(float64) float64, lo, hi float64, degree int) []float32 {
	// The extrema of a Chebyshev polynomial are close to the final reference.
	reference := make([]float64, degree+2)
	for i := range reference {
		reference[i] = lo + (hi-lo)*(1-math.Cos(math.Pi*float64(i)/float64(degree+1)))/2
	}
	var p []float64
	for range exchangeCount {
		p = solveEquioscillation(f, weight, reference)
		reference = findExtrema(func(x float64) float64 { return weight(x) * (evaluatePolynomial(p, x) - f(x)) }, lo, hi)
		if len(reference) != degree+2 {
			panic("minimax: the error does not alternate in sign at degree+2 points")
		}
	}
	rounded := make([]float32, len(p))
	for i, c := range p {
		rounded[i] = float32(c)
	}
	return rounded
}

func evaluatePolynomial(p []float64, x float64) (y float64) {
	for _, v := range slices.Backward(p) {
		y = y*x + v
	}
	return y
}

// solveEquioscillation returns the polynomial whose weighted errors at the reference points have equal magnitude and alternating sign.
func solveEquioscillation(f, weight func(float64) float64, reference []float64) []float64 {
	n := len(reference)
	system := make([][]float64, n)
	for i, x := range reference {
		for power := range n - 1 {
			system[i] = append(system[i], math.Pow(x, float64(power)))
		}
		system[i] = append(system[i], float64(1-2*(i%2))/weight(x), f(x))
	}
	// Each leading minor is a Vandermonde determinant of distinct points, so no pivot is zero.
	for col, pivot := range system {
		for i, row := range system {
			if i == col {
				continue
			}
			factor := row[col] / pivot[col]
			for j := range row {
				row[j] -= factor * pivot[j]
			}
		}
	}
	p := make([]float64, n-1)
	for i := range p {
		p[i] = system[i][n] / system[i][i]
	}
	return p
}

// findExtrema returns the point of maximum |errorAt| in each subinterval of [lo, hi] on which the error has constant sign.
func findExtrema(errorAt func(float64) float64, lo, hi float64) []float64 {
	var points []float64
	var peakError float64
	for i := range gridPoints + 1 {
		x := lo + (hi-lo)*float64(i)/gridPoints
		switch e := errorAt(x); {
		case i == 0 || e*peakError < 0:
			points, peakError = append(points, x), e
		case math.Abs(e) > math.Abs(peakError):
			points[len(points)-1], peakError = x, e
		}
	}
	return points
}
