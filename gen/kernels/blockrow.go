package kernels

import "github.com/hinge/hinge/gen/vm"

// A block's row stride is blockStride regardless of its width, so that one base register addresses groupRows rows.
// The stride is an odd number of cache lines, which spreads a column over all cache sets.
const blockStride, groupRows = 208, 4

// blockRow is a kernel's current row, or the first row of its current group.
type blockRow struct {
	m *vm.Machine
	i vm.Int
}

func forEachRow(m *vm.Machine, rows vm.Int, step int, body func(row blockRow)) {
	row := blockRow{m, m.IntConst(0)}
	m.While(vm.Less(row.i, rows), func() {
		body(row)
		m.Inc(row.i, vm.Imm(step))
	})
}

// forEachBlockRow loops over the rows that the spans argument describes. step is 1 or groupRows.
func forEachBlockRow(m *vm.Machine, step int, body func(row blockRow)) {
	forEachRow(m, m.IntShift(m.Len("spans"), 1), step, body)
}

// getElementPtr returns a pointer to this row's element of the named per-row slice.
func (r blockRow) getElementPtr(name string) vm.Ptr { return r.m.Offset(r.m.Slice(name), r.i) }

func (r blockRow) broadcastElement(name string) vm.Vec {
	return r.m.Broadcast(r.getElementPtr(name).At(0))
}

// getRowPtr returns a pointer to this row of the named matrix.
func (r blockRow) getRowPtr(name string, stride vm.Int) vm.Ptr {
	return r.m.Offset(r.m.Slice(name), r.m.IntMul(r.i, stride))
}

// getBlockRowPtr returns a pointer to this row of the named block, d or w.
func (r blockRow) getBlockRowPtr(name string) vm.Ptr {
	return r.getRowPtr(name, r.m.IntConst(blockStride))
}

// getSpanOffsets returns the byte offsets of the first vector of the row's span, and of the column after the span's last.
func (r blockRow) getSpanOffsets() (start, end vm.Int) {
	m := r.m
	span := m.Offset(m.Slice("spans"), m.IntShift(m.IntShift(r.i, -2), 1))
	return m.IntShift(m.IntAnd(m.LoadInt(span, 0), -m.Lanes), 2), m.IntShift(m.LoadInt(span, 1), 2)
}

// forEachVector runs body and advances the byte offset by one vector, while offset < end.
func forEachVector(m *vm.Machine, offset, end vm.Int, body func()) {
	m.While(vm.Less(offset, end), func() {
		body()
		m.Inc(offset, vm.Imm(4*m.Lanes))
	})
}

// blockVector locates one vector in one row of a group.
type blockVector struct {
	m      *vm.Machine
	row    int
	offset vm.Int
}

// getAddr returns the vector's address, given the group's first row of d or w.
func (c blockVector) getAddr(block vm.Ptr) vm.Addr {
	addr := block.AtOffset(c.offset)
	addr.Offset = 4 * blockStride * c.row
	return addr
}

func (c blockVector) broadcastRowValue(rowValues vm.Ptr) vm.Vec {
	return c.m.Broadcast(rowValues.At(c.row))
}

func (c blockVector) loadColValues(values vm.Ptr) vm.Vec { return c.m.Load(values.AtOffset(c.offset)) }

// chooseStreamCount returns how many rows of a group to interleave, for a kernel that needs registersPerRow registers for each.
func chooseStreamCount(m *vm.Machine, registersPerRow int) int {
	count := groupRows
	for count > 1 && count*registersPerRow > m.Registers-2*groupRows {
		count /= 2
	}
	return count
}

// sumTerms calls computeTerms on each vector of the group's rows of d. It stores the sums of rowTerm in rowSums,
// and adds the sums of colTerm to colSums.
func (r blockRow) sumTerms(registersPerRow int, computeTerms func(x vm.Vec, c blockVector) (rowTerm, colTerm vm.Vec)) {
	m := r.m
	offset, end := r.getSpanOffsets()
	d, colSums, totals := r.getBlockRowPtr("d"), m.Slice("colSums"), m.Zeros(groupRows)
	forEachVector(m, offset, end, func() {
		colTerms := make([]vm.Vec, chooseStreamCount(m, registersPerRow))
		var colSum vm.Vec
		for first := 0; first < groupRows; first += len(colTerms) {
			m.Interleave(len(colTerms), func(i int) {
				c := blockVector{m, first + i, offset}
				// A block stored by an earlier pass is read from the outer cache levels.
				m.Prefetch(blockVector{m, c.row + 2*groupRows, offset}.getAddr(d))
				var rowTerm vm.Vec
				rowTerm, colTerms[i] = computeTerms(m.Load(c.getAddr(d)), c)
				m.Set(totals[c.row], m.Add(totals[c.row], rowTerm))
			})
			partialSum := vm.ReduceTree(m.Add, colTerms)
			if first == 0 {
				colSum = m.Load(colSums.AtOffset(offset))
			}
			colSum = m.Add(partialSum, colSum)
		}
		m.Store(colSums.AtOffset(offset), colSum)
	})
	m.StoreFirst(r.getElementPtr("rowSums").At(0), m.ReduceEach(m.Add, totals), groupRows)
}

func addToMemory(m *vm.Machine, addr vm.Addr, v vm.Vec) { m.Store(addr, m.Add(v, m.Load(addr))) }
