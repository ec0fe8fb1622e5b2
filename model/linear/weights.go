package linear

import (
	"fmt"
	"slices"
	"sync"

	"github.com/hinge/hinge/internal/lexicon"
	"github.com/hinge/hinge/internal/matrix"
	"github.com/hinge/hinge/internal/weightlayout"
	"github.com/hinge/hinge/kernels"
	"github.com/hinge/hinge/modelfile"
)

var errScoreNotFinite = fmt.Errorf("a score is %w", kernels.ErrNotFinite)

// Weights holds a weight vector and a bias for each output, and scores dense, sparse or named rows.
// It is safe for concurrent use.
type Weights struct {
	layout weightlayout.Layout
	values []float32

	// The transposed copy for dense rows is built on first use.
	denseOnce   sync.Once
	denseLayout weightlayout.Layout
	denseValues []float32

	names []string
	// lexicon maps names to columns, and is built on first use.
	lexicon func() *lexicon.Lexicon

	buffers sync.Pool
}

// BuildWeights returns weights that fill writes in place, which saves NewWeights' copy. byColumn has one row for each
// feature and one column for each output. Both arguments are initially zero, and fill must not retain them.
func BuildWeights(outputs, cols int, fill func(byColumn kernels.Matrix, bias []float32)) *Weights {
	w := &Weights{layout: weightlayout.New(outputs, cols, true)}
	w.values = matrix.AllocateVector(w.layout.Size)
	w.buffers.New = func() any { return &scoreBuffer{padded: make([]float32, weightlayout.AlignLength(outputs))} }
	fill(kernels.Matrix{Rows: cols, Cols: outputs, Stride: w.layout.ColStride, Data: w.values}, w.layout.GetBiases(w.values)[:outputs])
	return w
}

// NewWeights copies weights, a valid matrix with one row for each output, and bias, with one element for each output.
func NewWeights(weights kernels.Matrix, bias []float32) *Weights {
	return BuildWeights(weights.Rows, weights.Cols, func(byColumn kernels.Matrix, dstBias []float32) {
		transposeMatrix(byColumn.Data, byColumn.Stride, weights.Data, weights.Stride, weights.Rows, weights.Cols)
		copy(dstBias, bias[:weights.Rows])
	})
}

// Outputs returns the number of scores for each row.
func (w *Weights) Outputs() int { return w.layout.Outputs }

// Cols returns the number of features.
func (w *Weights) Cols() int { return w.layout.Cols }

// At returns one weight.
func (w *Weights) At(output, col int) float32 { return w.values[w.layout.GetIndex(output, col)] }

// Bias returns the bias (intercept) of an output.
func (w *Weights) Bias(output int) float32 { return w.layout.GetBiases(w.values)[output] }

// Matrix returns copies of the weights, with one row for each output, and of the biases.
func (w *Weights) Matrix() (weights kernels.Matrix, bias []float32) {
	weights = kernels.NewMatrix(w.Outputs(), w.Cols())
	w.copyByOutput(weights.Data, weights.Stride)
	return weights, slices.Clone(w.layout.GetBiases(w.values)[:w.Outputs()])
}

func (w *Weights) copyByOutput(dst []float32, stride int) {
	transposeMatrix(dst, stride, w.values, w.layout.ColStride, w.Cols(), w.Outputs())
}

// transposeMatrix sets dst[j·dstStride+i] to src[i·srcStride+j], in bands that write whole cache lines of dst.
func transposeMatrix(dst []float32, dstStride int, src []float32, srcStride, rows, cols int) {
	const bandRows = 32
	for first := 0; first < rows; first += bandRows {
		for j := range cols {
			target, source := dst[j*dstStride+first:][:min(bandRows, rows-first)], src[first*srcStride+j:]
			for i := range target {
				target[i] = source[i*srcStride]
			}
		}
	}
}

// DenseScores writes x's scores to dst, whose length must be w.Outputs() rounded up to a multiple of 8.
func (w *Weights) DenseScores(dst, x []float32) error {
	if len(x) != w.Cols() {
		return fmt.Errorf("%w: the row has %d columns, but the model has %d", kernels.ErrShape, len(x), w.Cols())
	}
	w.denseOnce.Do(func() {
		w.denseLayout = weightlayout.New(w.Outputs(), w.Cols(), false)
		w.denseValues = make([]float32, w.denseLayout.Size)
		w.copyByOutput(w.denseValues, w.denseLayout.OutputStride)
		copy(w.denseLayout.GetBiases(w.denseValues), w.layout.GetBiases(w.values))
	})
	w.denseLayout.ComputeDenseScores(dst, w.denseValues, x)
	return checkScores(dst[:w.Outputs()])
}

// SparseScores writes a sparse row's scores to dst, whose length must be w.Outputs() rounded up to a multiple of 8.
// It ignores indices outside [0, w.Cols()).
func (w *Weights) SparseScores(dst []float32, index []int32, value []float32) error {
	if len(index) != len(value) {
		return fmt.Errorf("%w: %d indices for %d values", kernels.ErrShape, len(index), len(value))
	}
	w.addKnownScores(dst, w.layout.GetBiases(w.values), index, value)
	return checkScores(dst[:w.Outputs()])
}

// addKnownScores sets dst to base plus the scores of a sparse row, skipping indices outside [0, w.Cols()).
func (w *Weights) addKnownScores(dst, base []float32, index []int32, value []float32) {
	start, cols := 0, uint32(w.Cols())
	for k, col := range index {
		if uint32(col) >= cols {
			w.layout.AddSparseScores(dst, base, w.values, index[start:k], value[start:k])
			base, start = dst, k+1
		}
	}
	w.layout.AddSparseScores(dst, base, w.values, index[start:], value[start:])
}

// computeRowScores writes the scores of row i to dst. The row must be valid. An error includes the row index.
func (w *Weights) computeRowScores(dst []float32, rows *Rows, i int) error {
	var err error
	if rows.IsNamed {
		err = w.computeNamedScores(dst, rows.Named[i])
	} else if index, value := rows.Row(i); rows.IsSparse {
		err = w.SparseScores(dst, index, value)
	} else {
		err = w.DenseScores(dst, value)
	}
	if err != nil {
		return fmt.Errorf("row %d: %w", i, err)
	}
	return nil
}

func checkScores(scores []float32) error {
	if matrix.FindNonFinite(scores) >= 0 {
		return errScoreNotFinite
	}
	return nil
}

type scoreBuffer struct{ padded []float32 }

// getScoreBuffer returns a buffer for one row's scores, which the caller must return to w.buffers.
func (w *Weights) getScoreBuffer() *scoreBuffer { return w.buffers.Get().(*scoreBuffer) }

// WithDense calls visit with a dense row's scores, which are valid only during the call. On error, visit is not called.
func (w *Weights) WithDense(x []float32, visit func(scores []float32)) error {
	return w.withScores(func(dst []float32) error { return w.DenseScores(dst, x) }, visit)
}

// WithSparse is WithDense for a sparse row.
func (w *Weights) WithSparse(index []int32, value []float32, visit func(scores []float32)) error {
	return w.withScores(func(dst []float32) error { return w.SparseScores(dst, index, value) }, visit)
}

// WithRow is WithDense for row i of dense, sparse or named rows. It validates only that row.
func (w *Weights) WithRow(rows *Rows, i int, visit func(scores []float32)) error {
	if err := rows.checkRow(i); err != nil {
		return err
	}
	return w.withScores(func(dst []float32) error { return w.computeRowScores(dst, rows, i) }, visit)
}

func (w *Weights) withScores(computeScores func(dst []float32) error, visit func(scores []float32)) error {
	scores := w.getScoreBuffer()
	defer w.buffers.Put(scores)
	err := computeScores(scores.padded)
	if err == nil {
		visit(scores.padded[:w.Outputs()])
	}
	return err
}

// ArgMax returns the index of the first maximum of scores.
func ArgMax(scores []float32) int {
	best, maxScore := 0, scores[0]
	for k, score := range scores {
		if score > maxScore {
			best, maxScore = k, score
		}
	}
	return best
}

// Put stores the weights in f.
func (w *Weights) Put(f *modelfile.File) {
	weights, bias := w.Matrix()
	f.PutMatrix("weights", weights)
	f.PutFloats("bias", bias)
}

// ReadWeights returns the weights that Put stored in f, or nil if f has an error.
func ReadWeights(f *modelfile.File) *Weights {
	weights, bias := f.Matrix("weights"), f.Floats("bias")
	f.Require(len(bias) > 0 && len(bias) == weights.Rows, "%d biases for %d rows of weights", len(bias), weights.Rows)
	f.Require(checkScores(weights.Data) == nil && checkScores(bias) == nil, "a weight is not finite")
	if f.Err() != nil {
		return nil
	}
	return NewWeights(weights, bias)
}

// ReadNames returns the string list stored in f under name, or nil if it is empty. It records an error in f unless a
// nonempty list has count elements.
func ReadNames(f *modelfile.File, name string, count int) []string {
	names := f.Strings(name)
	if len(names) == 0 {
		return nil
	}
	f.Require(len(names) == count, "%d names for %d %s", len(names), count, name)
	return names
}
