package kernels

import "github.com/hinge/hinge/gen/vm"

// Kernels that prepare the lifted loss's distance and weight blocks.
func init() {
	registerGroup(vm.Group{
		Name:        "lossblock",
		ScratchOnly: true,
		Sizes: []vm.Size{
			{Name: "BlockStride", Doc: "returns the row stride of the lifted loss's blocks.", GetValue: func(vm.Target) int { return blockStride }},
		},
		Kernels: []vm.Kernel{
			{
				Name:      "MarkPositivePairs",
				Doc:       "negates the entries whose row and column have the same class. d has the block layout of SumNegativeTerms.",
				Signature: "func(d []float32, spans, rowClasses, colClasses []int32)",
				Body:      markPositivePairs,
			},
			{
				Name:      "MaskInvalidPairs",
				Doc:       "sets entry (i, j) to +Inf unless firstRow + i < j < cols. d has the block layout of SumNegativeTerms.",
				Signature: "func(d []float32, spans []int32, firstRow, cols int)",
				Body:      maskInvalidPairs,
			},
			{
				Name: "MirrorBlock",
				Doc: `copies the upper triangle of the first size rows and columns of block w to the lower triangle. It processes full
Lanes×Lanes tiles, and the diagonal tiles must hold zeros on and below the diagonal.`,
				Signature: "func(w []float32, size int)",
				Body:      mirrorBlock,
			},
		},
	})
}

func markPositivePairs(m *vm.Machine) {
	colClasses, sign := m.Slice("colClasses"), m.ConstBits(1<<31)
	forEachBlockRow(m, groupRows, func(group blockRow) {
		offset, end := group.getSpanOffsets()
		d, rowClasses := group.getBlockRowPtr("d"), group.getElementPtr("rowClasses")
		forEachVector(m, offset, end, func() {
			for row := range groupRows {
				c := blockVector{m, row, offset}
				isSameClass := m.LessI32(m.Xor(c.broadcastRowValue(rowClasses), c.loadColValues(colClasses)), m.ConstBits(1))
				m.Store(c.getAddr(d), m.Xor(m.SelectOrZero(isSameClass, sign), m.Load(c.getAddr(d))))
			}
		})
	})
}

func maskInvalidPairs(m *vm.Machine) {
	cols, invalid := m.Splat(m.Int("cols")), m.Const(infinity)
	forEachBlockRow(m, groupRows, func(group blockRow) {
		offset, end := group.getSpanOffsets()
		d, firstRow := group.getBlockRowPtr("d"), m.Splat(m.IntAdd(group.i, m.Int("firstRow")))
		forEachVector(m, offset, end, func() {
			columns := m.AddI32(m.Iota(), m.Splat(m.IntShift(offset, -2)))
			columns = m.Select(m.LessI32(columns, cols), columns, m.ConstBits(1<<31)) // MinInt32, below every row index
			for row := range groupRows {
				c, isAboveDiagonal := blockVector{m, row, offset}, m.LessI32(m.AddI32(firstRow, m.ConstBits(uint32(row))), columns)
				m.Store(c.getAddr(d), m.Select(isAboveDiagonal, m.Load(c.getAddr(d)), invalid))
			}
		})
	})
}

func mirrorBlock(m *vm.Machine) {
	diagonal, remaining := m.Slice("w"), m.Int("size")
	loadTransposed := func(from vm.Ptr) []vm.Vec {
		tile := make([]vm.Vec, m.Lanes)
		for i := range tile {
			tile[i] = m.Load(from.At(i * blockStride))
		}
		m.Transpose(tile)
		return tile
	}
	m.While(vm.GreaterEqual(remaining, vm.Imm(1)), func() {
		for i, row := range loadTransposed(diagonal) {
			addToMemory(m, diagonal.At(i*blockStride), row)
		}
		m.Inc(remaining, vm.Imm(-m.Lanes))
		upper, lower, remainingCols := m.Offset(diagonal, vm.Imm(0)), m.Offset(diagonal, vm.Imm(0)), m.CopyInt(remaining)
		m.While(vm.GreaterEqual(remainingCols, vm.Imm(1)), func() {
			m.Advance(upper, vm.Imm(m.Lanes))
			m.Advance(lower, vm.Imm(m.Lanes*blockStride))
			for i, row := range loadTransposed(upper) {
				m.Store(lower.At(i*blockStride), row)
			}
			m.Inc(remainingCols, vm.Imm(-m.Lanes))
		})
		m.Advance(diagonal, vm.Imm(m.Lanes*(blockStride+1)))
	})
}
