package kernels

import "github.com/hinge/hinge/gen/vm"

func init() {
	registerGroup(vm.Group{
		Name: "maxplus",
		Kernels: []vm.Kernel{
			{
				Name: "MultiplyMaxPlus",
				Doc: `adds to current[j] the maximum of previous[i] + transitions[i·stride + j] over i < states, for j < cols,
which is 8, 16, 24 or 32. It repeats that steps times, advancing current and previous by stride. No value may be NaN or +Inf.`,
				Signature: "func(current, previous, transitions []float32, stride, states, cols, steps int)",
				Reads:     "matrix(previous, steps, states, stride), matrix(transitions, states, cols, stride)",
				Writes:    "matrix(current, steps, cols, stride)",
				Body:      multiplyMaxPlus,
			},
			{
				Name: "AccumulateMaxPlus",
				Doc: `sets dst[j] = max(dst[j], x[j] + base) for every j in x, and returns the minimum of base and the
updated dst[j].
No value may be NaN or +Inf.`,
				Signature: "func(dst, x []float32, base float32) (minValue float32)",
				Reads:     "x",
				Writes:    "dst[:len(x)]",
				Body:      accumulateMaxPlus,
			},
		},
	})
}

func accumulateMaxPlus(m *vm.Machine) {
	dst, x, base := m.Slice("dst"), m.Slice("x"), m.Scalar("base")
	minima := []vm.Vec{m.Copy(base), m.Copy(base), m.Copy(base), m.Copy(base)}
	m.Sweep(m.Len("x"), len(minima), []vm.Ptr{dst, x}, func(s vm.Span) {
		for i := range s.Vectors {
			updated := m.Max(m.Add(base, s.Load(x, i)), s.Load(dst, i)) // a zeroed tail lane gives base or more
			s.Store(dst, i, updated)
			m.Set(minima[i], m.Min(minima[i], updated))
		}
	})
	m.Return("minValue", m.Reduce(m.Min, vm.ReduceTree(m.Min, minima)))
}

func multiplyMaxPlus(m *vm.Machine) {
	branchOnBlockWidth(m, m.Int("cols"), scoreAlignment, func(s vm.Span) {
		current, previous, stride := m.Slice("current"), m.Slice("previous"), m.Int("stride")
		m.Repeat(m.Int("steps"), 1, func() {
			previousScore, row := m.Offset(previous, vm.Imm(0)), m.Slice("transitions")
			best := make([]vm.Vec, s.Vectors)
			score := m.Broadcast(previousScore.At(0))
			for j := range best {
				best[j] = m.Add(score, s.Load(row, j))
			}
			m.Repeat(m.IntAdd(m.Int("states"), vm.Imm(-1)), 1, func() {
				m.Advance(previousScore, vm.Imm(1))
				m.Advance(row, stride)
				score := m.Broadcast(previousScore.At(0))
				for j := range best {
					m.Set(best[j], m.Max(best[j], m.Add(score, s.Load(row, j))))
				}
			})
			for j := range best {
				s.Store(current, j, m.Add(best[j], s.Load(current, j)))
			}
			m.Advance(current, stride)
			m.Advance(previous, stride)
		})
	})
}
