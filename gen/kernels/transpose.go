package kernels

import "github.com/hinge/hinge/gen/vm"

func init() {
	registerGroup(vm.Group{
		Name: "transpose",
		Sizes: []vm.Size{
			{Name: "Lanes", Doc: "returns the number of float32 values in a vector.", GetValue: func(t vm.Target) int { return t.Lanes }},
		},
		Kernels: []vm.Kernel{
			{
				Name:      "TransposeBand",
				Doc:       "sets dst[j·dstStride+i] = src[i·srcStride+j] for i < rows ≤ Lanes and j < cols.\nWith pad, it writes zeros for the other i < Lanes.",
				Signature: "func(dst []float32, dstStride int, src []float32, srcStride, rows, cols int, pad bool)",
				Reads:     "matrix(src, rows, cols, srcStride)",
				Writes:    "matrix(dst, cols, rows, dstStride)",
				Body:      transposeBand,
			},
		},
	})
}

func transposeBand(m *vm.Machine) {
	dst, src := m.Slice("dst"), m.Slice("src")
	dstStride, srcStride, rows, cols := m.Int("dstStride"), m.Int("srcStride"), m.Int("rows"), m.Int("cols")
	transposeColumns := func(allRows bool, out vm.Span) {
		m.Sweep(cols, 1, []vm.Ptr{src}, func(in vm.Span) {
			tile := make([]vm.Vec, m.Lanes)
			row := m.Offset(src, vm.Imm(0))
			for i := range tile {
				if allRows {
					tile[i] = in.Load(row, 0)
				} else {
					tile[i] = m.Zero()
					m.If(vm.GreaterEqual(rows, vm.Imm(i+1)), func() { m.Set(tile[i], in.Load(row, 0)) })
				}
				m.Advance(row, srcStride)
			}
			m.Transpose(tile)
			for j, column := range tile {
				if in.Tail == nil {
					out.Store(dst, 0, column)
				} else {
					m.If(vm.GreaterEqual(cols, vm.Imm(j+1)), func() { out.Store(dst, 0, column) })
				}
				m.Advance(dst, dstStride)
			}
		})
	}
	fullSpan := m.Span(1, nil)
	m.IfElse(vm.Equal(rows, vm.Imm(m.Lanes)), func() { transposeColumns(true, fullSpan) }, func() {
		m.IfElse(vm.NonZero(m.Int("pad")), func() { transposeColumns(false, fullSpan) }, func() {
			tail := m.Tail(rows)
			transposeColumns(false, m.Span(1, &tail))
		})
	})
}
