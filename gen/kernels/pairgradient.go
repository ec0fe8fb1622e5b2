package kernels

import (
	"fmt"

	"github.com/hinge/hinge/gen/vm"
)

// Gradient kernels that subtract pairs of rows directly, which avoids cancellation.
func init() {
	registerGroup(vm.Group{
		Name:        "pairgradient",
		ScratchOnly: true,
		Kernels: []vm.Kernel{
			{
				Name: "AddBlockPairGradients",
				Doc: `applies AddPairGradient for each non-zero entry (i, j) of w, to row i of aSums and a and row j of
bSums and b.
Their rows are stride apart, and cols is rounded up to a multiple of Lanes. w has the block layout of SumNegativeTerms.`,
				Signature: "func(w []float32, spans []int32, aSums, bSums, a, b []float32, stride, cols int)",
				Body:      addBlockPairGradients,
			},
			{
				Name:      "ComputeGroupSquaredDistances64",
				Doc:       "sets squares[i] = ‖a_i − b‖² for four rows of a, stride apart. len(b) must be a multiple of 8.",
				Signature: "func(squares, a []float64, stride int, b []float64)",
				Body:      computeGroupSquaredDistances64,
			},
			{
				Name: "AddGroupPairGradients64",
				Doc: `adds wi·(b − a_i) to row i of aSums and subtracts it from bSum, with the rows laid out as for
ComputeGroupSquaredDistances64. The sums must not overlap.`,
				Signature: "func(aSums, a []float64, stride int, bSum, b []float64, w0, w1, w2, w3 float64)",
				Body:      addGroupPairGradients64,
			},
		},
	})
}

func addBlockPairGradients(m *vm.Machine) {
	forEachBlockRow(m, 1, func(row blockRow) {
		offset, end := row.getSpanOffsets()
		forEachVector(m, offset, end, func() {
			nonZeroBits := m.MaskBits(m.Less(m.Zero(), m.Abs(m.Load(row.getBlockRowPtr("w").AtOffset(offset)))))
			m.While(vm.NonZero(nonZeroBits), func() {
				col := blockRow{m, m.IntAdd(m.PopLowestBit(nonZeroBits), m.IntShift(offset, -2))}
				weight, stride := m.Broadcast(m.Offset(row.getBlockRowPtr("w"), col.i).At(0)), m.Int("stride")
				aSum, a := row.getRowPtr("aSums", stride), row.getRowPtr("a", stride)
				bSum, b := col.getRowPtr("bSums", stride), col.getRowPtr("b", stride)
				k := m.IntConst(0)
				forEachVector(m, k, m.IntShift(m.Int("cols"), 2), func() {
					step := m.Mul(weight, m.Sub(m.Load(b.AtOffset(k)), m.Load(a.AtOffset(k))))
					addToMemory(m, aSum.AtOffset(k), step)
					m.Store(bSum.AtOffset(k), m.Sub(m.Load(bSum.AtOffset(k)), step))
				})
			})
		})
	})
}

// getGroupRows returns pointers to the first groupRows rows of the named matrix argument.
func getGroupRows(m *vm.Machine, name string) []vm.Ptr {
	rows := []vm.Ptr{m.Slice(name)}
	for len(rows) < groupRows {
		rows = append(rows, m.Offset(rows[len(rows)-1], m.Int("stride")))
	}
	return rows
}

func computeGroupSquaredDistances64(m *vm.Machine) {
	a, b, offset, sums := getGroupRows(m, "a"), m.Slice("b"), m.IntConst(0), m.Zeros(groupRows)
	forEachVector(m, offset, m.ToBytes(b, m.Len("b")), func() {
		bValues := m.Load(b.AtOffset(offset))
		for i, sum := range sums {
			difference := m.Sub64(bValues, m.Load(a[i].AtOffset(offset)))
			m.Set(sum, m.FMA64(difference, difference, sum))
		}
	})
	for i := 0; i < groupRows; i += 2 {
		m.StoreFirst(m.Slice("squares").At(i), m.SumEach64(sums[i], sums[i+1]), 4)
	}
}

func addGroupPairGradients64(m *vm.Machine) {
	aSums, a, bSum, b, offset := getGroupRows(m, "aSums"), getGroupRows(m, "a"), m.Slice("bSum"), m.Slice("b"), m.IntConst(0)
	weights := make([]vm.Vec, groupRows)
	for i := range weights {
		weights[i] = m.Scalar(fmt.Sprint("w", i))
	}
	forEachVector(m, offset, m.ToBytes(b, m.Len("b")), func() {
		bValues, total := m.Load(b.AtOffset(offset)), m.Zero()
		for i, weight := range weights {
			difference := m.Sub64(bValues, m.Load(a[i].AtOffset(offset)))
			m.Set(total, m.FMA64(weight, difference, total))
			m.Store(aSums[i].AtOffset(offset), m.FMA64(weight, difference, m.Load(aSums[i].AtOffset(offset))))
		}
		m.Store(bSum.AtOffset(offset), m.Sub64(m.Load(bSum.AtOffset(offset)), total))
	})
}
