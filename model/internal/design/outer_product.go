package design

import (
	"github.com/hinge/hinge/internal/matrix"
	"github.com/hinge/hinge/internal/vector"
	"github.com/hinge/hinge/internal/weightlayout"
)

// AddOuterProduct adds steps[k] times row i to the weights of every output k: a rank-1 update.
// steps is zero-padded to weightlayout.AlignLength(d.Outputs()).
func (d *Design) AddOuterProduct(w []float32, i int, steps []float32) {
	bias := d.layout.GetBiases(w)
	steps = steps[:len(bias)]
	switch index, value := d.Row(i); {
	case !d.Rows.IsSparse:
		vector.AddOuterProduct(w, d.layout.OutputStride, steps[:d.Outputs()], value)
	case d.layout.ColStride < len(steps):
		scatterUnpaddedRows(w, index, value, steps[:d.layout.ColStride])
	default:
		vector.ScatterRows(w, d.layout.ColStride, index, value, steps)
	}
	if d.HasBias() {
		vector.AddScaled(bias, steps, d.BiasFeature(i))
	}
}

// scatterUnpaddedRows is a scalar vector.ScatterRows for up to four steps. Without padding, the vectors of adjacent
// columns overlap, so each vector load would stall on the preceding store.
func scatterUnpaddedRows(w []float32, index []int32, value, steps []float32) {
	var padded [4]float32
	copy(padded[:], steps)
	a, b, c, d := padded[0], padded[1], padded[2], padded[3]
	value = value[:len(index)]
	for k, col := range index {
		row, v := w[int(col)*len(steps):][:len(steps)], value[k]
		switch len(row) {
		case 4:
			row[3] += d * v
			fallthrough
		case 3:
			row[2] += c * v
			fallthrough
		case 2:
			row[1] += b * v
			fallthrough
		case 1:
			row[0] += a * v
		}
	}
}

// OuterProductWorkspace is scratch memory for the norm of a sum of AddOuterProduct updates. It is not safe for
// concurrent use.
type OuterProductWorkspace struct {
	design *Design
	// compactIndexOf maps each column in usedColumns to its row in sums plus one. It is all zeros between calls.
	compactIndexOf, usedColumns, compactIndex []int32
	sums, bias                                []float32
}

// NewOuterProductWorkspace returns a workspace for one goroutine.
func (d *Design) NewOuterProductWorkspace() *OuterProductWorkspace {
	return &OuterProductWorkspace{design: d}
}

// ComputeSquaredNorm returns the squared norm of the sum of the AddOuterProduct updates of consecutive rows, starting
// at row first. steps holds weightlayout.AlignLength(Outputs) values for each row.
func (o *OuterProductWorkspace) ComputeSquaredNorm(first int, steps []float32) float64 {
	d := o.design
	width := weightlayout.AlignLength(d.Outputs())
	rowCount := len(steps) / width
	if !d.Rows.IsSparse {
		o.sums = matrix.Resize(o.sums, d.Dim())
		matrix.Clear(o.sums)
		for t := range rowCount {
			d.AddOuterProduct(o.sums, first+t, steps[t*width:])
		}
		return vector.Dot64(o.sums, o.sums)
	}
	o.compactColumns(first, rowCount)
	o.sums, o.bias = matrix.Resize(o.sums, len(o.usedColumns)*width), matrix.Resize(o.bias, width)
	matrix.Clear(o.sums)
	clear(o.bias)
	for t, index := 0, o.compactIndex; t < rowCount; t++ {
		_, value := d.Row(first + t)
		step := steps[t*width:][:width]
		vector.ScatterRows(o.sums, width, index[:len(value)], value, step)
		vector.AddScaled(o.bias, step, d.BiasFeature(first+t))
		index = index[len(value):]
	}
	var squares [1]float32
	vector.MulMatVec(squares[:], o.sums, 0, o.sums)
	return float64(squares[0]) + vector.Dot64(o.bias, o.bias)
}

// compactColumns lists the columns of rows [first, first+rowCount) in o.usedColumns, and sets o.compactIndex to the
// position in that list of each stored value's column.
func (o *OuterProductWorkspace) compactColumns(first, rowCount int) {
	s := &o.design.Rows.Sparse
	if o.compactIndexOf == nil {
		o.compactIndexOf = make([]int32, s.Cols)
	}
	columns := s.Index[s.Start[first]:s.Start[first+rowCount]]
	compactIndexOf := o.compactIndexOf
	index := matrix.Resize(o.compactIndex, len(columns))
	usedColumns := matrix.Resize(o.usedColumns, len(columns))
	count := int32(0)
	for k, col := range columns {
		// Written so that the compiler can use conditional moves: a branch here would be unpredictable.
		position, isNew := compactIndexOf[col], int32(0)
		if position == 0 {
			position, isNew = count+1, 1
		}
		usedColumns[count], compactIndexOf[col], index[k] = col, position, position-1
		count += isNew
	}
	o.compactIndex, o.usedColumns = index, usedColumns[:count]
	for _, col := range o.usedColumns {
		compactIndexOf[col] = 0
	}
}
