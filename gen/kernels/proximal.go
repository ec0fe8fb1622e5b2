package kernels

import "github.com/hinge/hinge/gen/vm"

func init() {
	registerGroup(vm.Group{
		Name: "proximal",
		Kernels: []vm.Kernel{
			{
				Name: "ApplyProximalStep",
				Doc: `computes v = (w − anchor)·inverseStep, interpolates mean toward w by meanFraction and w toward v by
stepFraction, and sets anchor to w − theta·v, for every element of w. sums receives Σ v² and Σ (v − w)² for the old w.
A new w below 1e-30 becomes 0. mean may be the same slice as w.`,
				Signature: "func(sums, w, anchor, mean []float32, inverseStep, stepFraction, theta, meanFraction float32)",
				Writes:    "sums[:2], w, anchor[:len(w)], mean[:len(w)]",
				Body:      applyProximalStep,
			},
		},
	})
}

func applyProximalStep(m *vm.Machine) {
	m.FlushDenormals() // weights that no example updates decay into the denormal range
	w, anchor, mean := m.Slice("w"), m.Slice("anchor"), m.Slice("mean")
	inverseStep, stepFraction, meanFraction := m.Scalar("inverseStep"), m.Scalar("stepFraction"), m.Scalar("meanFraction")
	negativeTheta, roundingBias := m.Sub(m.Zero(), m.Scalar("theta")), m.Const(0x1p-75)
	vSquare, residualSquare := m.Zero(), m.Zero()
	m.Sweep(m.Len("w"), 1, []vm.Ptr{w, anchor, mean}, func(s vm.Span) {
		for i := range s.Vectors {
			weight := s.Load(w, i)
			v := m.Mul(m.Sub(weight, s.Load(anchor, i)), inverseStep)
			residual := m.Sub(v, weight)
			m.Set(vSquare, m.FMA(v, v, vSquare))
			m.Set(residualSquare, m.FMA(residual, residual, residualSquare))
			s.Store(mean, i, interpolateVector(m, s.Load(mean, i), weight, meanFraction))
			updated := m.Sub(m.Add(m.FMA(residual, stepFraction, weight), roundingBias), roundingBias)
			s.Store(w, i, updated)
			s.Store(anchor, i, m.FMA(v, negativeTheta, updated))
		}
	})
	sums := m.Slice("sums")
	m.StoreFirst(sums.At(0), m.Reduce(m.Add, vSquare), 1)
	m.StoreFirst(sums.At(1), m.Reduce(m.Add, residualSquare), 1)
}
