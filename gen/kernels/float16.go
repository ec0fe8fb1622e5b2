package kernels

import "github.com/hinge/hinge/gen/vm"

const fullVectorsContract = " len(x) must be a multiple of Lanes."

func init() {
	const widenSignature = "func(dst []float32, x []uint16)"
	registerGroup(vm.Group{
		Name: "float16",
		Kernels: []vm.Kernel{
			{
				Name:      "WidenFloat16",
				Doc:       "sets dst[i] to the value of the float16 x[i]." + fullVectorsContract,
				Signature: widenSignature,
				Reads:     "x",
				Writes:    "dst[:len(x)]",
				Body: func(m *vm.Machine) {
					convertVectors(m, func(dstAddr, srcAddr vm.Addr) { m.Store(dstAddr, m.LoadFloat16(srcAddr)) })
				},
			},
			{
				Name:      "WidenBFloat16",
				Doc:       "is WidenFloat16 for bfloat16.",
				Signature: widenSignature,
				Reads:     "x",
				Writes:    "dst[:len(x)]",
				Body: func(m *vm.Machine) {
					convertVectors(m, func(dstAddr, srcAddr vm.Addr) { m.Store(dstAddr, m.ShiftLeft(m.LoadUint16(srcAddr), 16)) })
				},
			},
			{
				Name:      "NarrowFloat16",
				Doc:       "sets dst[i] to the float16 nearest to x[i], ties to even, which may be an infinity." + fullVectorsContract,
				Signature: "func(dst []uint16, x []float32)",
				Reads:     "x",
				Writes:    "dst[:len(x)]",
				Body: func(m *vm.Machine) {
					convertVectors(m, func(dstAddr, srcAddr vm.Addr) { m.StoreFloat16(dstAddr, m.Load(srcAddr)) })
				},
			},
		},
	})
}

func convertVectors(m *vm.Machine, convertVector func(dstAddr, srcAddr vm.Addr)) {
	dst, x, remaining := m.Slice("dst"), m.Slice("x"), m.Len("x")
	for _, vectors := range []int{4, 1} {
		m.Repeat(remaining, vectors*m.Lanes, func() {
			for i := range vectors {
				convertVector(dst.At(i*m.Lanes), x.At(i*m.Lanes))
			}
			m.Advance(dst, vm.Imm(vectors*m.Lanes))
			m.Advance(x, vm.Imm(vectors*m.Lanes))
		})
	}
}
