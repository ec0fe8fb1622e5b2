package kernels

import (
	"math"

	"github.com/hinge/hinge/gen/vm"
)

func init() {
	registerGroup(vm.Group{
		Name: "sumproduct",
		Kernels: []vm.Kernel{
			{
				Name: "ComputeWeightedExp",
				Doc: `sets dst[i] = weights[i]·factor·exp(x[i] − max(x)) for every i in x, and returns their sum.
An exponential below 2^−126 may be flushed to 0. dst may be x.`,
				Signature: "func(dst, weights, x []float32, factor float32) (sum float32)",
				Reads:     "weights[:len(x)], x",
				Writes:    "dst[:len(x)]",
				Body:      computeWeightedExp,
			},
			{
				Name: "ComputeMarginals",
				Doc: `sets marginals[i] = x[i]·(y[i]·factor) and ratios[i] = marginals[i]/divisors[i] for every i in x, and
returns both sums.`,
				Signature: "func(marginals, ratios, x, y, divisors []float32, factor float32) (marginalSum, ratioSum float32)",
				Reads:     "x, y[:len(x)], divisors[:len(x)]",
				Writes:    "marginals[:len(x)], ratios[:len(x)]",
				Body:      computeMarginals,
			},
		},
	})
}

func computeWeightedExp(m *vm.Machine) {
	maxValue, factor, sum := m.Reduce(m.Max, findLaneMaxima(m)), m.Scalar("factor"), m.Zero()
	dst, weights, x := m.Slice("dst"), m.Slice("weights"), m.Slice("x")
	m.Sweep(m.Len("x"), 1, []vm.Ptr{dst, weights, x}, func(s vm.Span) {
		shifted := m.Max(m.Const(-127/math.Log2E), m.Sub(s.FillTail(0, s.Load(x, 0), minusInfinity), maxValue))
		value := m.Mul(m.Mul(factor, s.Load(weights, 0)), computeScaledExp2(m, shifted, m.Const(math.Log2E)))
		s.Store(dst, 0, value)
		m.Set(sum, m.Add(sum, value))
	})
	m.Return("sum", m.Reduce(m.Add, sum))
}

func computeMarginals(m *vm.Machine) {
	marginals, ratios, x, y, divisors := m.Slice("marginals"), m.Slice("ratios"), m.Slice("x"), m.Slice("y"), m.Slice("divisors")
	factor, marginalSum, ratioSum := m.Scalar("factor"), m.Zero(), m.Zero()
	m.Sweep(m.Len("x"), 1, []vm.Ptr{marginals, ratios, x, y, divisors}, func(s vm.Span) {
		marginal := m.Mul(s.Load(x, 0), m.Mul(factor, s.Load(y, 0)))
		ratio := m.Div(marginal, s.FillTail(0, s.Load(divisors, 0), 1))
		s.Store(marginals, 0, marginal)
		s.Store(ratios, 0, ratio)
		m.Set(marginalSum, m.Add(marginalSum, marginal))
		m.Set(ratioSum, m.Add(ratioSum, ratio))
	})
	m.Return("marginalSum", m.Reduce(m.Add, marginalSum))
	m.Return("ratioSum", m.Reduce(m.Add, ratioSum))
}
