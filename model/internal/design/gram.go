package design

import (
	"github.com/hinge/hinge/internal/matrix"
	"github.com/hinge/hinge/internal/vector"
)

// GramWorkspace computes inner products between a Design's rows, including the bias feature. It is not safe for
// concurrent use.
type GramWorkspace struct {
	design *Design
	// denseRow has one element for each column, and is all zeros between calls.
	denseRow []float32
}

// NewGramWorkspace returns a workspace for one goroutine.
func (d *Design) NewGramWorkspace() *GramWorkspace { return &GramWorkspace{design: d} }

func (g *GramWorkspace) getDenseRow() []float32 {
	if g.denseRow == nil {
		g.denseRow = make([]float32, g.design.Rows.Cols())
	}
	return g.denseRow
}

// AppendLowerTriangle appends the strict lower triangle of the Gram matrix of rows [first, first+count) to dst.
// For u < t < count, the product of rows first+t and first+u is at offset t(t−1)/2 + u.
func (g *GramWorkspace) AppendLowerTriangle(dst []float32, first, count int) []float32 {
	rows := &g.design.Rows
	for t := 1; t < count; t++ {
		dst = append(dst, make([]float32, t)...)
		dots := dst[len(dst)-t:]
		if rows.IsSparse {
			g.computeSparseDots(dots, first, first+t)
		} else {
			vector.MulMatVec(dots, rows.Dense.Slice(first, first+t).Data, rows.Dense.Stride, rows.Dense.Row(first+t))
		}
		for u := range dots {
			dots[u] += g.design.BiasFeature(first+t) * g.design.BiasFeature(first+u)
		}
	}
	return dst
}

// computeSparseDots sets dots[u] to the inner product of rows row and first+u, without the bias feature.
func (g *GramWorkspace) computeSparseDots(dots []float32, first, row int) {
	rows, denseRow := &g.design.Rows.Sparse, g.getDenseRow()
	index, value := rows.Row(row)
	for k, col := range index {
		denseRow[col] = value[k]
	}
	for u := range dots {
		otherIndex, otherValue := rows.Row(first + u)
		var dot float32
		for k, col := range otherIndex {
			dot += denseRow[col] * otherValue[k]
		}
		dots[u] = dot
	}
	for _, col := range index {
		denseRow[col] = 0
	}
}

// ComputeSquaredDistance returns the squared distance between the sum of the rows in plus and the sum of those in minus.
func (g *GramWorkspace) ComputeSquaredDistance(plus, minus []int) float64 {
	rows, denseRow := &g.design.Rows, g.getDenseRow()
	sides := [2][]int{plus, minus}
	var biasFeature float64
	for side, sign := range [2]float32{1, -1} {
		for _, i := range sides[side] {
			biasFeature += float64(sign * g.design.BiasFeature(i))
			index, value := rows.Row(i)
			for k, v := range value {
				denseRow[matrix.GetColumnIndex(index, k)] += sign * v
			}
		}
	}
	total := biasFeature * biasFeature
	for _, side := range sides {
		for _, i := range side {
			index, value := rows.Row(i)
			for k := range value {
				sum := &denseRow[matrix.GetColumnIndex(index, k)]
				total += float64(*sum) * float64(*sum)
				*sum = 0
			}
		}
	}
	return total
}
