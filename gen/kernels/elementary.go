package kernels

import (
	"math"

	"github.com/hinge/hinge/gen/minimax"
	"github.com/hinge/hinge/gen/vm"
)

// Both polynomials are fitted as constant + x·p(x), so that they are exact at 0.
var (
	exp2Coefficients = append([]float32{1}, minimax.Fit(
		divideByX(func(r float64) float64 { return math.Expm1(r * math.Ln2) }, math.Ln2),
		func(r float64) float64 { return math.Abs(r) / math.Exp2(r) }, // for relative error in 2^r
		-0.5, 0.5, 4)...)

	log1pOverX = minimax.Fit(divideByX(math.Log1p, 1), func(float64) float64 { return 1 }, 0, 1, 8)
)

func divideByX(f func(float64) float64, limitAtZero float64) func(float64) float64 {
	return func(x float64) float64 {
		if x == 0 {
			return limitAtZero
		}
		return f(x) / x
	}
}

func evaluatePolynomial(m *vm.Machine, coefficients []float32, x vm.Vec) vm.Vec {
	p := m.Const(coefficients[len(coefficients)-1])
	for i := len(coefficients) - 2; i >= 0; i-- {
		p = m.FMA(p, x, m.Const(coefficients[i]))
	}
	return p
}

// Adding exponentRoundingBias rounds to an integer n, and leaves n + 127, the exponent field of 2^n, in the low bits.
const exponentRoundingBias = 1.5*(1<<23) + 127

// computeScaledExp2Factors returns two factors of 2^(x·rate), so that a caller can fuse their product into a sum.
// x·rate must be in [−127, 127]; at or below −126.5 the result is exactly 0. A NaN propagates.
// The relative error is below 2e-7 (see TestPolynomialErrors), and is largest where x·rate is near a half-integer.
func computeScaledExp2Factors(m *vm.Machine, x, rate vm.Vec) (fraction, power vm.Vec) {
	shifted := m.FMA(x, rate, m.Const(exponentRoundingBias))
	remainder := m.FMA(x, rate, m.Sub(m.Const(exponentRoundingBias), shifted))
	return evaluatePolynomial(m, exp2Coefficients, remainder), m.ShiftLeft(shifted, 23)
}

// computeExp2Factors is computeScaledExp2Factors with rate = 1. It is exact for integers.
func computeExp2Factors(m *vm.Machine, x vm.Vec) (fraction, power vm.Vec) {
	shifted := m.Add(x, m.Const(exponentRoundingBias))
	return evaluatePolynomial(m, exp2Coefficients, m.Add(x, m.Sub(m.Const(exponentRoundingBias), shifted))), m.ShiftLeft(shifted, 23)
}

func computeScaledExp2(m *vm.Machine, x, rate vm.Vec) vm.Vec {
	return m.Mul(computeScaledExp2Factors(m, x, rate))
}

// computeLog1p returns log(1 + x) for x in [0, 1]. The absolute error is below 2e-7 (see TestPolynomialErrors),
// and is largest near 1.
func computeLog1p(m *vm.Machine, x vm.Vec) vm.Vec {
	return m.Mul(x, evaluatePolynomial(m, log1pOverX, x))
}
