// Package design holds the design matrix of the built-in linear models: validated and optionally scaled training rows,
// the layout of their weights in the solver's vector, and the products and updates that training needs.
package design

import (
	"cmp"
	"fmt"

	"github.com/hinge/hinge"
	"github.com/hinge/hinge/internal/matrix"
	"github.com/hinge/hinge/internal/preprocess"
	"github.com/hinge/hinge/internal/vector"
	"github.com/hinge/hinge/internal/weightlayout"
	"github.com/hinge/hinge/kernels"
	"github.com/hinge/hinge/model/linear"
)

const (
	// MaxOutputs limits the number of weight vectors, because every solver step scores all of them.
	MaxOutputs = 1 << 18
	// MaxWeights limits outputs × columns. Training keeps several vectors of that length.
	MaxWeights = 500_000_000
)

// Design is a design matrix: validated training rows, and the layout of their weights in the solver's weight vector.
// It is safe for concurrent use.
type Design struct {
	// Rows are dense, or sparse without duplicate columns in a row. They may be scaled, and empty columns may be dropped.
	Rows linear.Rows
	// Scaling is "none", "uniform", "robust" or "standard" from NewDesigns, or "length" from ClipRowNormsToMedian.
	Scaling string
	// C is TrainOptions.C or, if C is to be tuned, an initial value estimated from the row norms.
	C float64

	layout  weightlayout.Layout
	scaling preprocess.Scaling
	// inputCols is the column count of the input. If empty columns were dropped, inputColumnOf maps each column
	// of Rows to its input column; otherwise it is nil.
	inputCols     int
	inputColumnOf []int32
	// bias is the value of the bias feature: 1, or 0 without a bias. biasFeatures holds a value for each row if any
	// row's norm was clipped, and is nil otherwise.
	bias         float32
	biasFeatures []float32
	// squaredNorms holds each row's squared norm, including the bias feature.
	squaredNorms []float32
	// ones replaces every row's values if all stored values are 1, which halves the memory traffic of a pass.
	ones []float32
}

func newDesign(rows linear.Rows, outputs int, bias bool) (*Design, error) {
	if err := rows.Check(); err != nil {
		return nil, err
	}
	switch {
	case rows.IsNamed:
		return nil, fmt.Errorf("%w: named rows must be converted with Rows.Vectorize before training", kernels.ErrShape)
	case rows.Len() == 0:
		return nil, fmt.Errorf("%w: there are no rows to train on", kernels.ErrShape)
	case outputs < 1:
		return nil, fmt.Errorf("%w: output count is %d, expected at least 1", kernels.ErrShape, outputs)
	case outputs > MaxOutputs:
		return nil, fmt.Errorf("%w: %d classes exceed the limit of %d; labels must be consecutive integers from 0",
			kernels.ErrShape, outputs, MaxOutputs)
	case rows.Cols() > MaxWeights/weightlayout.AlignLength(outputs):
		return nil, fmt.Errorf("%w: %d columns for each of %d outputs exceed the limit of %d weights",
			kernels.ErrShape, rows.Cols(), outputs, MaxWeights)
	}
	d := &Design{Scaling: "none", inputCols: rows.Cols()}
	if bias {
		d.bias = 1
	}
	canonical := rows
	if rows.IsSparse {
		canonical.Sparse, d.inputColumnOf = canonicalizeSparse(rows.Sparse)
	}
	d.layout = weightlayout.New(outputs, canonical.Cols(), rows.IsSparse)
	d.setRows(canonical)
	if d.findOverflowingRow() >= 0 {
		return d, cmp.Or(rows.CheckFinite(), canonical.CheckFinite())
	}
	return d, nil
}

func (d *Design) setRows(rows linear.Rows) {
	d.Rows = rows
	d.ones = findSharedOnes(&rows)
	d.squaredNorms = make([]float32, rows.Len())
	for i := range d.squaredNorms {
		_, value := rows.Row(i)
		vector.MulMatVec(d.squaredNorms[i:i+1], value, 0, value)
		d.squaredNorms[i] += d.bias
	}
}

// Dim returns the length of the weight vector.
func (d *Design) Dim() int { return d.layout.Size }

// Outputs returns the number of weight vectors.
func (d *Design) Outputs() int { return d.layout.Outputs }

// Layout returns the strides of the weight vector: the weight of output k and column j is at index
// k·outputStride + j·colStride, and the bias of output k is at biasOffset + k.
func (d *Design) Layout() (outputStride, colStride, biasOffset int) {
	return d.layout.OutputStride, d.layout.ColStride, d.layout.BiasOffset
}

// HasBias reports whether each output has a bias.
func (d *Design) HasBias() bool { return d.bias != 0 }

// BiasFeature returns the value of row i's bias feature: 1, less than 1 if the row's norm was clipped, or 0 without a bias.
func (d *Design) BiasFeature(i int) float32 {
	if d.biasFeatures != nil {
		return d.biasFeatures[i]
	}
	return d.bias
}

// SquaredNorm returns the squared norm of row i, including the bias feature.
func (d *Design) SquaredNorm(i int) float32 { return d.squaredNorms[i] }

// Row returns row i after scaling. For a dense row, index is nil.
func (d *Design) Row(i int) (index []int32, value []float32) {
	if !d.Rows.IsSparse {
		return nil, d.Rows.Dense.Row(i)
	}
	s := &d.Rows.Sparse
	from, to := s.Start[i], s.Start[i+1]
	if d.ones != nil {
		return s.Index[from:to], d.ones[:to-from]
	}
	return s.Index[from:to], s.Value[from:to]
}

// Prefetch hints that rows [from, to) will soon be scored.
func (d *Design) Prefetch(from, to int) {
	if !d.Rows.IsSparse {
		if m := &d.Rows.Dense; from < to && m.Cols > 0 {
			vector.Prefetch(m.Data[from*m.Stride : (to-1)*m.Stride+m.Cols])
		}
		return
	}
	s := &d.Rows.Sparse
	vector.Prefetch(s.Index[s.Start[from]:s.Start[to]])
	if d.ones == nil {
		vector.Prefetch(s.Value[s.Start[from]:s.Start[to]])
	}
}

// Scores writes row i's score for each output to dst, whose length must be weightlayout.AlignLength(d.Outputs()).
func (d *Design) Scores(dst, w []float32, i int) {
	if d.Rows.IsSparse {
		index, value := d.Row(i)
		d.layout.AddSparseScores(dst, d.layout.GetBiases(w), w, index, value)
	} else {
		d.layout.ComputeDenseScores(dst, w, d.Rows.Dense.Row(i))
	}
	if d.biasFeatures != nil && d.biasFeatures[i] != d.bias {
		vector.AddScaled(dst[:d.Outputs()], d.layout.GetBiases(w)[:d.Outputs()], d.biasFeatures[i]-d.bias)
	}
}

// ExactScores is Scores in float64 arithmetic, and much slower. dst has one element for each output.
func (d *Design) ExactScores(dst []float64, w []float32, i int) {
	for output := range d.Outputs() {
		dst[output] = d.ExactScore(w, i, output)
	}
}

// ExactScore is ExactScores for one output.
func (d *Design) ExactScore(w []float32, i, output int) float64 {
	score := float64(w[d.layout.BiasOffset+output]) * float64(d.BiasFeature(i))
	index, value := d.Row(i)
	block := w[d.layout.GetIndex(output, 0):]
	if !d.Rows.IsSparse {
		return score + vector.Dot64(block[:len(value)], value)
	}
	for k, col := range index {
		score += float64(block[int(col)*d.layout.ColStride]) * float64(value[k])
	}
	return score
}

// AddScaledRow adds step times row i to the weights of one output.
func (d *Design) AddScaledRow(w []float32, i, output int, step float32) {
	w[d.layout.BiasOffset+output] += step * d.BiasFeature(i)
	index, value := d.Row(i)
	block := w[d.layout.GetIndex(output, 0):]
	if !d.Rows.IsSparse {
		vector.AddScaled(block[:len(value)], value, step)
		return
	}
	stride := d.layout.ColStride
	value = value[:len(index)]
	for k, col := range index {
		block[int(col)*stride] += step * value[k]
	}
}

// Features adds row i to the output's block of phi.
func (d *Design) Features(phi *hinge.Features, i, output int) {
	phi.Add(d.layout.BiasOffset+output, d.BiasFeature(i))
	if index, value := d.Row(i); d.Rows.IsSparse {
		phi.AddStrided(output, d.layout.ColStride, index, value, 1)
	} else {
		phi.AddDense(d.layout.GetIndex(output, 0), value, 1)
	}
}

// ExportWeights converts the trained weight vector w to linear.Weights for unscaled rows, by folding the scaling into the
// weights and biases.
func (d *Design) ExportWeights(w []float32) *linear.Weights {
	return linear.BuildWeights(d.layout.Outputs, d.inputCols, func(byColumn kernels.Matrix, biases []float32) {
		biasShifts := make([]float64, d.Outputs())
		for j := range d.layout.Cols {
			shift, scale := d.scaling.GetColumn(j)
			source, target := w[d.layout.GetIndex(0, j):], byColumn.Row(matrix.GetColumnIndex(d.inputColumnOf, j))
			if d.layout.OutputStride == 1 && shift == 0 && scale == 1 {
				matrix.Copy(target, source)
				continue
			}
			for k := range target {
				target[k] = float32(float64(source[k*d.layout.OutputStride]) / scale)
				biasShifts[k] += float64(target[k]) * shift
			}
		}
		for k, bias := range d.layout.GetBiases(w)[:d.Outputs()] {
			biases[k] = float32(float64(bias) - biasShifts[k])
		}
	})
}

// ImportWeights is the inverse of ExportWeights. A column that is missing from d or from source has weight zero.
func (d *Design) ImportWeights(source *linear.Weights) ([]float32, error) {
	if source.Outputs() != d.Outputs() {
		return nil, fmt.Errorf("%w: the warm-start model has %d outputs, expected %d", kernels.ErrShape, source.Outputs(), d.Outputs())
	}
	w := make([]float32, d.Dim())
	for k := range d.Outputs() {
		bias := float64(source.Bias(k))
		for j := range d.layout.Cols {
			if col := matrix.GetColumnIndex(d.inputColumnOf, j); col < source.Cols() {
				shift, scale := d.scaling.GetColumn(j)
				w[d.layout.GetIndex(k, j)] = float32(float64(source.At(k, col)) * scale)
				bias += float64(source.At(k, col)) * shift
			}
		}
		d.layout.GetBiases(w)[k] = float32(bias) * d.bias
	}
	return w, nil
}
