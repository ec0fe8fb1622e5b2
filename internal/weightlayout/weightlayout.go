// Package weightlayout defines where the weights and biases of a linear model lie in one vector, and scores rows against them.
package weightlayout

import (
	"github.com/hinge/hinge/internal/matrix"
	"github.com/hinge/hinge/internal/vector"
)

// Layout maps a weight for each output and column, and a bias for each output, to indices in one vector.
// The weights of an output are contiguous for dense rows, and those of a column for sparse rows.
type Layout struct {
	Outputs, Cols           int
	OutputStride, ColStride int
	BiasOffset, Size        int
}

// AlignLength rounds an output count up to the length that the SIMD kernels require of a score buffer.
func AlignLength(outputs int) int { return matrix.RoundUp(outputs, vector.RowLengthMultiple) }

// New returns the layout for sparse rows or for dense ones.
func New(outputs, cols int, forSparse bool) Layout {
	l := Layout{Outputs: outputs, Cols: cols}
	if forSparse {
		l.OutputStride, l.ColStride = 1, AlignLength(outputs)
		if outputs <= vector.RowLengthMultiple/2 {
			// Padding would at least double the weight count, so vector loads extend into the next column's weights instead.
			l.ColStride = outputs
		}
		l.BiasOffset = AlignLength(cols * l.ColStride)
	} else {
		l.OutputStride, l.ColStride = AlignLength(cols), 1
		l.BiasOffset = outputs * l.OutputStride
	}
	l.Size = l.BiasOffset + AlignLength(outputs)
	return l
}

// GetIndex returns the index of one weight.
func (l *Layout) GetIndex(output, col int) int { return output*l.OutputStride + col*l.ColStride }

// GetBiases returns the biases in w, with their padding.
func (l *Layout) GetBiases(w []float32) []float32 { return w[l.BiasOffset:l.Size] }

// ComputeDenseScores writes the scores of the dense row x to dst. l must be the layout for dense rows.
func (l *Layout) ComputeDenseScores(dst, w, x []float32) {
	dst = dst[:l.Outputs]
	vector.MulMatVec(dst, w, l.OutputStride, x)
	for k, bias := range l.GetBiases(w)[:len(dst)] {
		dst[k] += bias
	}
}

// AddSparseScores sets dst to base plus the scores of a sparse row. l must be the layout for sparse rows, dst and base must
// have length AlignLength(l.Outputs), and every index must be in [0, l.Cols).
func (l *Layout) AddSparseScores(dst, base, w []float32, index []int32, value []float32) {
	vector.GatherRows(dst[:l.Size-l.BiasOffset], base, w, l.ColStride, index, value)
}

// With a single output, weight j belongs to column j in both layouts, so many rows can be scored in one pass.

// ScoreDenseRows writes the scores of rows [first, first+len(dst)) to dst. l must have a single output.
func (l *Layout) ScoreDenseRows(dst, w []float32, rows matrix.Matrix, first int) {
	bias, w := w[l.BiasOffset], w[:l.Cols]
	clear(dst)
	if len(dst) > 0 && len(w) > 0 {
		vector.MulMatVec(dst, rows.Data[first*rows.Stride:], rows.Stride, w)
	}
	for i := range dst {
		dst[i] += bias
	}
}

// ScoreSparseRows is ScoreDenseRows for the first len(dst) rows of a CSR matrix. It ignores columns outside [0, l.Cols).
func (l *Layout) ScoreSparseRows(dst, w []float32, starts []int, index []int32, value []float32) {
	bias, w := w[l.BiasOffset], w[:l.Cols]
	for i := range dst {
		dst[i] = bias + computeSparseDot(w, index[starts[i]:starts[i+1]], value[starts[i]:starts[i+1]])
	}
}

func computeSparseDot(w []float32, index []int32, value []float32) (dot float32) {
	value = value[:len(index)]
	for k, col := range index {
		if uint(col) < uint(len(w)) {
			dot += w[col] * value[k]
		}
	}
	return dot
}
