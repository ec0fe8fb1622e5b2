package kernels

import (
	"math"

	"github.com/hinge/hinge/gen/vm"
)

// interleavedGroupCount is the number of groups into which SelectKthGroupMinimum partitions its values.
const interleavedGroupCount = 32

func init() {
	registerGroup(vm.Group{
		Name: "threshold",
		Kernels: []vm.Kernel{
			{
				Name:      "MarkAboveLimit",
				Doc:       "sets bit j of marks to whether limit < sign·x[j]. len(x) must be a multiple of 16.",
				Signature: "func(marks []uint64, x []float32, sign, limit float32)",
				Reads:     "x",
				Writes:    "marks[:(len(x)+63)/64]",
				Body:      markAboveLimit,
			},
			{
				Name: "SelectKthGroupMinimum",
				Doc: `partitions the values sign·x[j] into 32 groups by j mod 32, and returns the k-th smallest group
minimum, for k ≤ 32.
Unless the result is +Inf, at least k values do not exceed it. It ignores NaN. scratch must hold 32 values.`,
				Signature: "func(x, scratch []float32, sign float32, k int) (limit float32)",
				Reads:     "x",
				Writes:    "scratch[:32]",
				Body:      selectKthGroupMinimum,
			},
		},
	})
}

// storeMarks stores one bit for each lane of count masks. count·Lanes must be a multiple of 16.
func storeMarks(m *vm.Machine, marks vm.Ptr, count int, computeMask func(j int) vm.Mask) {
	masksPerWord := 16 / m.Lanes
	for j := 0; j < count; j += masksPerWord {
		bits := m.MaskBits(computeMask(j))
		for k := 1; k < masksPerWord; k++ {
			bits = m.IntAdd(bits, m.IntShift(m.MaskBits(computeMask(j+k)), k*m.Lanes))
		}
		m.StoreInt16(marks.At(j/masksPerWord), bits)
	}
}

func markAboveLimit(m *vm.Machine) {
	marks, x, sign, limit := m.Slice("marks").WithElementSize(2), m.Slice("x"), m.Scalar("sign"), m.Scalar("limit")
	m.Repeat(m.Len("x"), 16, func() {
		storeMarks(m, marks, 16/m.Lanes, func(j int) vm.Mask { return m.Less(limit, m.Mul(sign, m.Load(x.At(j*m.Lanes)))) })
		m.Advance(marks, vm.Imm(1))
		m.Advance(x, vm.Imm(16))
	})
}

func selectKthGroupMinimum(m *vm.Machine) {
	infinity := float32(math.Inf(1))
	x, remaining, sign := m.Slice("x"), m.Len("x"), m.Scalar("sign")
	minima := make([]vm.Vec, interleavedGroupCount/m.Lanes)
	for i := range minima {
		minima[i] = m.Const(infinity)
	}
	updateMinimum := func(minimum, value vm.Vec) { m.Set(minimum, m.Select(m.Less(value, minimum), value, minimum)) }
	m.Repeat(remaining, interleavedGroupCount, func() {
		for i, minimum := range minima {
			updateMinimum(minimum, m.Mul(sign, m.Load(x.At(i*m.Lanes))))
		}
		m.Advance(x, vm.Imm(interleavedGroupCount))
	})
	for i, minimum := range minima {
		m.If(vm.GreaterEqual(remaining, vm.Imm(i*m.Lanes+1)), func() {
			tail := m.Tail(m.IntMin(m.IntAdd(remaining, vm.Imm(-i*m.Lanes)), m.IntConst(m.Lanes)))
			updateMinimum(minimum, m.Span(1, &tail).FillTail(0, m.Mul(sign, m.LoadTail(x.At(i*m.Lanes), tail)), infinity))
		})
	}
	m.IfElse(vm.Equal(m.Int("k"), vm.Imm(1)), func() {
		m.Return("limit", m.Reduce(m.Min, vm.ReduceTree(m.Min, minima)))
	}, func() {
		// The result is the largest of the minima that have fewer than k minima below them.
		scratch, ranks, one := m.Slice("scratch"), m.Zeros(len(minima)), m.ConstBits(1)
		for i, minimum := range minima {
			m.Store(scratch.At(i*m.Lanes), minimum)
		}
		m.Repeat(m.IntConst(interleavedGroupCount), 1, func() {
			other := m.Broadcast(scratch.At(0))
			for i, count := range ranks {
				m.Set(count, m.AddI32(count, m.SelectOrZero(m.Less(other, minima[i]), one)))
			}
			m.Advance(scratch, vm.Imm(1))
		})
		k := m.Splat(m.Int("k"))
		for i, count := range ranks {
			m.Set(minima[i], m.Select(m.LessI32(count, k), minima[i], m.Const(-infinity)))
		}
		m.Return("limit", m.Reduce(m.Max, vm.ReduceTree(m.Max, minima)))
	})
}
