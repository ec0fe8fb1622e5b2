package kernels

import "github.com/hinge/hinge/gen/vm"

func init() {
	registerGroup(vm.Group{
		Name: "scatter",
		Kernels: []vm.Kernel{
			{
				Name:      "ScatterAddRows",
				Doc:       "adds value[k]·x to the row at rows[index[k]·stride], for every k in index.",
				Signature: "func(rows []float32, stride int, index []int32, value, x []float32)",
				Reads:     "index, value[:len(index)], x",
				Writes:    "indexedRows(rows, index, 0, len(x), stride)",
				Body:      scatterAddRows,
			},
		},
	})
}

func scatterAddRows(m *vm.Machine) {
	forEachIndex := func(add func(row vm.Ptr, factor vm.Vec)) {
		rows, stride, index, value := m.Slice("rows"), m.Int("stride"), m.Slice("index"), m.Slice("value")
		m.Repeat(m.Len("index"), 1, func() {
			add(m.Offset(rows, m.IntMul(m.LoadInt(index, 0), stride)), m.Broadcast(value.At(0)))
			m.Advance(index, vm.Imm(1))
			m.Advance(value, vm.Imm(1))
		})
	}
	scatterFromRegisters := func(s vm.Span) {
		x := make([]vm.Vec, s.Vectors)
		for j := range x {
			x[j] = s.Load(m.Slice("x"), j)
		}
		forEachIndex(func(row vm.Ptr, factor vm.Vec) {
			for j := range x {
				s.Store(row, j, m.FMA(factor, x[j], s.Load(row, j)))
			}
		})
	}
	addAnyLength := func(row vm.Ptr, factor vm.Vec) {
		x := m.Slice("x")
		m.Sweep(m.Len("x"), 4, []vm.Ptr{row, x}, func(s vm.Span) {
			for j := range s.Vectors {
				s.Store(row, j, m.FMA(factor, s.Load(x, j), s.Load(row, j)))
			}
		})
	}
	// irregularLength is 0 if len(x) is a multiple of scoreAlignment from scoreAlignment to scoreBlockWidth.
	irregularLength := m.IntAnd(m.IntAdd(m.Len("x"), vm.Imm(-scoreAlignment)), ^(scoreBlockWidth - scoreAlignment))
	m.IfElse(vm.NonZero(irregularLength),
		func() { forEachIndex(addAnyLength) },
		func() { branchOnBlockWidth(m, m.Len("x"), scoreAlignment, scatterFromRegisters) })
}
