package kernels

import "github.com/hinge/hinge/gen/vm"

func init() {
	registerGroup(vm.Group{
		Name: "scale",
		Kernels: []vm.Kernel{
			{
				Name:      "ScaleVector",
				Doc:       "sets dst[i] = x[i]·factor for every i in x. dst may be x.",
				Signature: "func(dst, x []float32, factor float32)",
				Reads:     "x",
				Writes:    "dst[:len(x)]",
				Body:      scaleVector,
			},
			{
				Name:      "ClampMax",
				Doc:       "sets x[i] = min(x[i]·factor, limit). A NaN propagates.",
				Signature: "func(x []float32, factor, limit float32)",
				Writes:    "x",
				Body:      clampMax,
			},
			{
				Name: "ApplyAffine",
				Doc: `sets dst[i] = x[i]·scale[i] + offset[i], without rounding the product, for every i in x. It may flush denormals to 0.
It also prefetches len(x) values of prefetchData, which may have any length.`,
				Signature: "func(dst, x, scale, offset, prefetchData []float32)",
				Reads:     "x, scale[:len(x)], offset[:len(x)], prefetchData[:0]",
				Writes:    "dst[:len(x)]",
				Body:      applyAffine,
			},
			{
				Name:      "ShiftScaleColumns",
				Doc:       "sets dst[i·dstStride+j] = (x[i·stride+j] − shift[j])·factor[j], for every j in shift and i < rows.",
				Signature: "func(dst []float32, dstStride int, x []float32, stride, rows int, shift, factor []float32)",
				Reads:     "matrix(x, rows, len(shift), stride), shift, factor[:len(shift)]",
				Writes:    "matrix(dst, rows, len(shift), dstStride)",
				Body:      shiftScaleColumns,
			},
			{
				Name:      "MaskReLU",
				Doc:       "sets x[i] to 0 where gate[i] ≤ 0, for every i in x. With gate = x it is a ReLU that propagates NaN.",
				Signature: "func(x, gate []float32)",
				Reads:     "gate[:len(x)]",
				Writes:    "x",
				Body:      maskReLU,
			},
		},
	})
}

func scaleVector(m *vm.Machine) {
	dst, x, factor := m.Slice("dst"), m.Slice("x"), m.Scalar("factor")
	m.Sweep(m.Len("x"), 4, []vm.Ptr{dst, x}, func(s vm.Span) {
		for i := range s.Vectors {
			s.Store(dst, i, m.Mul(factor, s.Load(x, i)))
		}
	})
}

func clampMax(m *vm.Machine) {
	x, factor, limit := m.Slice("x"), m.Scalar("factor"), m.Scalar("limit")
	m.Sweep(m.Len("x"), 4, []vm.Ptr{x}, func(s vm.Span) {
		for i := range s.Vectors {
			s.Store(x, i, m.Min(limit, m.Mul(factor, s.Load(x, i))))
		}
	})
}

func applyAffine(m *vm.Machine) {
	m.FlushDenormals()
	dst, x, scale, offset, prefetchData := m.Slice("dst"), m.Slice("x"), m.Slice("scale"), m.Slice("offset"), m.Slice("prefetchData")
	m.Sweep(m.Len("x"), cacheLineFloats/m.Lanes, []vm.Ptr{dst, x, scale, offset, prefetchData}, func(s vm.Span) {
		m.Prefetch(prefetchData.At(0))
		for i := range s.Vectors {
			s.Store(dst, i, m.FMA(s.Load(x, i), s.Load(scale, i), s.Load(offset, i)))
		}
	})
}

func shiftScaleColumns(m *vm.Machine) {
	m.FlushDenormals()
	dst, x, shift, factor := m.Slice("dst"), m.Slice("x"), m.Slice("shift"), m.Slice("factor")
	dstStride, stride := m.Int("dstStride"), m.Int("stride")
	m.Sweep(m.Len("shift"), 4, []vm.Ptr{dst, x, shift, factor}, func(s vm.Span) {
		shifts, factors := loadSpan(s, shift), loadSpan(s, factor)
		dstRow, srcRow := m.Offset(dst, vm.Imm(0)), m.Offset(x, vm.Imm(0))
		m.Repeat(m.Int("rows"), 1, func() {
			for i := range s.Vectors {
				s.Store(dstRow, i, m.Mul(m.Sub(s.Load(srcRow, i), shifts[i]), factors[i]))
			}
			m.Advance(dstRow, dstStride)
			m.Advance(srcRow, stride)
		})
	})
}

func maskReLU(m *vm.Machine) {
	x, gate, zero := m.Slice("x"), m.Slice("gate"), m.Zero()
	m.Sweep(m.Len("x"), 2, []vm.Ptr{x, gate}, func(s vm.Span) {
		for i := range s.Vectors {
			value, isInactive := s.Load(x, i), m.Equal(zero, m.Max(zero, s.Load(gate, i)))
			s.Store(x, i, m.Xor(value, m.SelectOrZero(isInactive, value)))
		}
	})
}
