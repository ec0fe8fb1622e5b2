package kernels

import "github.com/hinge/hinge/gen/vm"

func init() {
	registerGroup(vm.Group{
		Name: "solverupdate",
		Kernels: []vm.Kernel{
			{
				Name:      "ComputeDotsAndSubtract",
				Doc:       "returns a·x and b·x, summed in float64, and then subtracts b[i] from a[i] for every i in a.",
				Signature: "func(a, b, x []float32) (ax, bx float64)",
				Reads:     "b[:len(a)], x[:len(a)]",
				Writes:    "a",
				Body:      computeDotsAndSubtract,
			},
			{
				Name: "AddScaledAndRescale",
				Doc: `adds delta[i]·coefficient to dst[i], rounds the sum to a multiple of about 1e-20, and multiplies
delta[i] by factor, for every i in delta.`,
				Signature: "func(dst, delta []float32, coefficient, factor float32)",
				Writes:    "dst[:len(delta)], delta",
				Body:      addScaledAndRescale,
			},
			{
				Name: "UpdateProximalCenter",
				Doc: `sets center to w + momentum·(w − previous), previous to w, and w to new center + retention·offset +
theta·(old center − new center), where offset = w − old center. It rounds as AddScaledAndRescale does.
With v = old center + offset·extrapolation, it returns ‖v‖², ‖offset‖² and offset·(w − previous).`,
				Signature: "func(w, center, previous []float32, extrapolation, retention, theta, momentum float32) (vSquare, offsetSquare, offsetDotStep float32)",
				Writes:    "w, center[:len(w)], previous[:len(w)]",
				Body:      updateProximalCenter,
			},
		},
	})
}

// flushTinyValues rounds x to a multiple of about 1e-20, so that a decaying value becomes 0 rather than a slow denormal.
func flushTinyValues(m *vm.Machine, x vm.Vec) vm.Vec {
	const roundingBias = 1e-13
	return m.Sub(m.Add(x, m.Const(roundingBias)), m.Const(roundingBias))
}

func addWidened(m *vm.Machine, total, x vm.Vec) {
	m.Set(total, m.Add64(total, m.Add64(m.Widen(x, 0), m.Widen(x, 1))))
}

func computeDotsAndSubtract(m *vm.Machine) {
	a, b, x, ax, bx := m.Slice("a"), m.Slice("b"), m.Slice("x"), m.Zero(), m.Zero()
	m.Sweep(m.Len("a"), 1, []vm.Ptr{a, b, x}, func(s vm.Span) {
		aValues, bValues, xValues := s.Load(a, 0), s.Load(b, 0), s.Load(x, 0)
		addWidened(m, ax, m.Mul(aValues, xValues))
		addWidened(m, bx, m.Mul(bValues, xValues))
		s.Store(a, 0, m.Sub(aValues, bValues))
	})
	m.Return("ax", m.Sum64(ax))
	m.Return("bx", m.Sum64(bx))
}

func addScaledAndRescale(m *vm.Machine) {
	dst, delta, coefficient, factor := m.Slice("dst"), m.Slice("delta"), m.Scalar("coefficient"), m.Scalar("factor")
	m.Sweep(m.Len("delta"), 1, []vm.Ptr{dst, delta}, func(s vm.Span) {
		value := s.Load(delta, 0)
		s.Store(dst, 0, flushTinyValues(m, m.FMA(value, coefficient, s.Load(dst, 0))))
		s.Store(delta, 0, m.Mul(value, factor))
	})
}

func updateProximalCenter(m *vm.Machine) {
	m.FlushDenormals() // the squares can be denormal
	w, center, previous := m.Slice("w"), m.Slice("center"), m.Slice("previous")
	extrapolation, retention, theta, momentum := m.Scalar("extrapolation"), m.Scalar("retention"), m.Scalar("theta"), m.Scalar("momentum")
	vSquare, offsetSquare, offsetDotStep := m.Zero(), m.Zero(), m.Zero()
	m.Sweep(m.Len("w"), 1, []vm.Ptr{w, center, previous}, func(s vm.Span) {
		weight, oldCenter := s.Load(w, 0), s.Load(center, 0)
		offset, step := m.Sub(weight, oldCenter), m.Sub(weight, s.Load(previous, 0))
		s.Store(previous, 0, weight)
		v := m.FMA(offset, extrapolation, oldCenter)
		m.Set(vSquare, m.FMA(v, v, vSquare))
		m.Set(offsetSquare, m.FMA(offset, offset, offsetSquare))
		m.Set(offsetDotStep, m.FMA(offset, step, offsetDotStep))
		newCenter := flushTinyValues(m, m.FMA(step, momentum, weight))
		s.Store(center, 0, newCenter)
		s.Store(w, 0, flushTinyValues(m, m.Add(newCenter, m.FMA(offset, retention, m.Mul(theta, m.Sub(oldCenter, newCenter))))))
	})
	m.Return("vSquare", m.Reduce(m.Add, vSquare))
	m.Return("offsetSquare", m.Reduce(m.Add, offsetSquare))
	m.Return("offsetDotStep", m.Reduce(m.Add, offsetDotStep))
}
