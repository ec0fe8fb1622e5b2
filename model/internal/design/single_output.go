package design

import (
	"github.com/hinge/hinge/internal/matrix"
	"github.com/hinge/hinge/internal/vector"
)

// ScoreRows writes the scores of rows [first, first+len(dst)) to dst. d must have a single output.
func (d *Design) ScoreRows(dst, w []float32, first int) {
	if s := &d.Rows.Sparse; d.Rows.IsSparse {
		d.layout.ScoreSparseRows(dst, w, s.Start[first:], s.Index, s.Value)
	} else {
		d.layout.ScoreDenseRows(dst, w, matrix.Matrix(d.Rows.Dense), first)
	}
	for i := 0; i < len(dst) && d.biasFeatures != nil; i++ {
		dst[i] += (d.biasFeatures[first+i] - d.bias) * w[d.layout.BiasOffset]
	}
}

// SparseVector is a sparse vector whose indices refer to a Design's weight vector.
type SparseVector struct {
	Index []int32
	Value []float32
}

// SumRows returns the sum of the features of row first+offset over all offsets, reusing dst's memory. d must have a
// single output. A sum that float32 cannot represent exactly is split into two entries with the same index.
// accumulator has length d.Dim(), and is all zeros on entry and on return.
func (d *Design) SumRows(dst SparseVector, accumulator []float64, first int, offsets []int) SparseVector {
	dst = SparseVector{dst.Index[:0], dst.Value[:0]}
	for _, offset := range offsets {
		accumulator[d.layout.BiasOffset] += float64(d.BiasFeature(first + offset))
		index, value := d.Row(first + offset)
		if !d.Rows.IsSparse {
			vector.AddScaled64(accumulator, value, 1)
		}
		for k, col := range index {
			accumulator[col] += float64(value[k])
		}
	}
	flushEntry := func(weightIndex int) {
		for termCount := 0; termCount < 2 && accumulator[weightIndex] != 0; termCount++ {
			term := float32(accumulator[weightIndex])
			dst.Index, dst.Value = append(dst.Index, int32(weightIndex)), append(dst.Value, term)
			accumulator[weightIndex] -= float64(term)
		}
		accumulator[weightIndex] = 0
	}
	flushEntry(d.layout.BiasOffset)
	if !d.Rows.IsSparse {
		for col := range d.layout.Cols {
			flushEntry(col)
		}
		return dst
	}
	for _, offset := range offsets {
		index, _ := d.Rows.Sparse.Row(first + offset)
		for _, col := range index {
			flushEntry(int(col))
		}
	}
	return dst
}
