package kernels

import "github.com/hinge/hinge/gen/vm"

func init() {
	registerGroup(vm.Group{
		Name: "normalize",
		Kernels: []vm.Kernel{
			{
				Name: "NormalizeAndCenter",
				Doc: `sets dst[k] = x[k]·power·(high + low) − origin[k], with rounding errors relative to that difference,
or 0 where its magnitude is below 2^-38. power must be a power of two.`,
				Signature: "func(dst, x, origin []float32, power, high, low float32)",
				Reads:     "x, origin[:len(x)]",
				Writes:    "dst[:len(x)]",
				Body:      normalizeAndCenter,
			},
		},
	})
}

func normalizeAndCenter(m *vm.Machine) {
	dst, x, origin := m.Slice("dst"), m.Slice("x"), m.Slice("origin")
	power, high, low, threshold := m.Scalar("power"), m.Scalar("high"), m.Scalar("low"), m.Const(0x1p-38)
	m.Sweep(m.Len("x"), 2, []vm.Ptr{dst, x, origin}, func(s vm.Span) {
		for i := range s.Vectors {
			v := m.Mul(power, s.Load(x, i))
			difference := m.FMA(v, low, m.FMA(v, high, negateVector(m, s.Load(origin, i))))
			s.Store(dst, i, m.SelectOrZero(m.Less(threshold, m.Abs(difference)), difference))
		}
	})
}
