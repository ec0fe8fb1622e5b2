package kernels

import (
	"math"
	"slices"
	"testing"
)

func evaluatePolynomial32(coefficients []float32, x float32) (p float32) {
	for _, coefficient := range slices.Backward(coefficients) {
		p = float32(math.FMA(float64(p), float64(x), float64(coefficient)))
	}
	return p
}

func TestPolynomialErrors(t *testing.T) {
	const steps = 1 << 18
	var maxExpError, maxLogError float64
	for i := range steps + 1 {
		x := float32(i) / steps
		maxExpError = max(maxExpError, math.Abs(float64(evaluatePolynomial32(exp2Coefficients, x-0.5))/math.Exp2(float64(x-0.5))-1))
		maxLogError = max(maxLogError, math.Abs(float64(x*evaluatePolynomial32(log1pOverX, x))-math.Log1p(float64(x))))
	}
	t.Logf("exp2: %.3g relative; log1p: %.3g absolute", maxExpError, maxLogError)
	if !(maxExpError <= 2e-7 && maxLogError <= 2e-7) {
		t.Errorf("exp2 error %.3g, log1p error %.3g, expected both at most 2e-7", maxExpError, maxLogError)
	}
}
