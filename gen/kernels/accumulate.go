package kernels

import "github.com/hinge/hinge/gen/vm"

func init() {
	registerGroup(vm.Group{
		Name: "accumulate",
		Kernels: []vm.Kernel{
			{
				Name:      "AddScaledVector",
				Doc:       "adds x[i]·factor to dst[i] for every i in x.",
				Signature: "func(dst, x []float32, factor float32)",
				Reads:     "x",
				Writes:    "dst[:len(x)]",
				Body:      addScaledVector,
			},
			{
				Name:      "AddScaledVector64",
				Doc:       "is AddScaledVector in float64. len(x) must be a multiple of 8.",
				Signature: "func(dst []float64, x []float32, factor float64)",
				Reads:     "x",
				Writes:    "dst[:len(x)]",
				Body:      addScaledVector64,
			},
			{
				Name:      "AddPairGradient",
				Doc:       "adds weight·(b − a) to aSum and subtracts it from bSum.",
				Signature: "func(aSum, bSum, a, b []float32, weight float32)",
				Reads:     "a, b[:len(a)]",
				Writes:    "aSum[:len(a)], bSum[:len(a)]",
				Body:      addPairGradient,
			},
			{
				Name:      "InterpolateLinear",
				Doc:       "sets dst[i] += fraction·(x[i] − dst[i]) for every i in x.",
				Signature: "func(dst, x []float32, fraction float32)",
				Reads:     "x",
				Writes:    "dst[:len(x)]",
				Body:      interpolateLinear,
			},
			{
				Name: "ApplyAdamStep",
				Doc: `interpolates firstMoment toward g by gain1 and secondMoment toward g² by gain2, and then subtracts
rate·firstMoment/(√secondMoment + epsilon) from w, for every element of w. It may flush denormals to 0.`,
				Signature: "func(w, firstMoment, secondMoment, g []float32, gain1, gain2, rate, epsilon float32)",
				Reads:     "g[:len(w)]",
				Writes:    "w, firstMoment[:len(w)], secondMoment[:len(w)]",
				Body:      applyAdamStep,
			},
		},
	})
}

func addScaledVector(m *vm.Machine) {
	dst, x, factor := m.Slice("dst"), m.Slice("x"), m.Scalar("factor")
	m.Sweep(m.Len("x"), 4, []vm.Ptr{dst, x}, func(s vm.Span) {
		for i := range s.Vectors {
			s.Store(dst, i, m.FMA(factor, s.Load(x, i), s.Load(dst, i)))
		}
	})
}

func addScaledVector64(m *vm.Machine) {
	dst, x, factor := m.Slice("dst"), m.Slice("x"), m.Scalar("factor")
	m.Repeat(m.Len("x"), scoreAlignment, func() {
		for i := 0; i < scoreAlignment; i += m.Lanes / 2 {
			m.Store(dst.At(i), m.FMA64(factor, m.LoadWide(x.At(i)), m.Load(dst.At(i))))
		}
		m.Advance(dst, vm.Imm(scoreAlignment))
		m.Advance(x, vm.Imm(scoreAlignment))
	})
}

func addPairGradient(m *vm.Machine) {
	aSum, bSum, a, b, weight := m.Slice("aSum"), m.Slice("bSum"), m.Slice("a"), m.Slice("b"), m.Scalar("weight")
	m.Sweep(m.Len("a"), 2, []vm.Ptr{aSum, bSum, a, b}, func(s vm.Span) {
		for i := range s.Vectors {
			step := m.Mul(weight, m.Sub(s.Load(b, i), s.Load(a, i)))
			s.Store(aSum, i, m.Add(step, s.Load(aSum, i)))
			s.Store(bSum, i, m.Sub(s.Load(bSum, i), step))
		}
	})
}

func interpolateLinear(m *vm.Machine) {
	dst, x, fraction := m.Slice("dst"), m.Slice("x"), m.Scalar("fraction")
	m.Sweep(m.Len("x"), 4, []vm.Ptr{dst, x}, func(s vm.Span) {
		for i := range s.Vectors {
			s.Store(dst, i, interpolateVector(m, s.Load(dst, i), s.Load(x, i), fraction))
		}
	})
}

func applyAdamStep(m *vm.Machine) {
	m.FlushDenormals() // the moments of a weight with zero gradient decay into the denormal range
	w, firstMoment, secondMoment, g := m.Slice("w"), m.Slice("firstMoment"), m.Slice("secondMoment"), m.Slice("g")
	gain1, gain2, epsilon := m.Scalar("gain1"), m.Scalar("gain2"), m.Scalar("epsilon")
	negativeRate := m.Sub(m.Zero(), m.Scalar("rate"))
	m.Sweep(m.Len("w"), 2, []vm.Ptr{w, firstMoment, secondMoment, g}, func(s vm.Span) {
		for i := range s.Vectors {
			gradient := s.Load(g, i)
			mean := interpolateVector(m, s.Load(firstMoment, i), gradient, gain1)
			square := interpolateVector(m, s.Load(secondMoment, i), m.Mul(gradient, gradient), gain2)
			s.Store(firstMoment, i, mean)
			s.Store(secondMoment, i, square)
			s.Store(w, i, m.FMA(m.Div(mean, m.Add(m.Sqrt(square), epsilon)), negativeRate, s.Load(w, i)))
		}
	})
}

// interpolateVector returns from + fraction·(to − from).
func interpolateVector(m *vm.Machine, from, to, fraction vm.Vec) vm.Vec {
	return m.FMA(m.Sub(to, from), fraction, from)
}
