// Package subclass implements a multiclass classifier with several latent subclasses for each class, such as the ways
// to write a digit, trained as a latent structural SVM (Yu and Joachims, 2009). A class's score is the maximum over
// its subclasses, so its decision region need not be convex, unlike that of a linear classifier.
//
// The joint feature map Φ puts x in the subclass's block, and the loss Δ is 0/1 on the class.
package subclass

import (
	"context"
	"sync"

	"github.com/hinge/hinge/kernels"
	"github.com/hinge/hinge/model/linear"
)

// Model is a trained classifier. It is safe for concurrent use, and prediction does not allocate after warm-up.
// A dense row must have Cols columns; sparse indices outside [0, Cols) are ignored.
type Model struct {
	weights    *linear.Weights
	classNames []string
	settings   settings
}

// Prediction is a class and its latent subclass. Both indices start at 0.
type Prediction struct{ Class, Subclass int }

// Classes returns the number of classes.
func (m *Model) Classes() int { return m.weights.Outputs() / m.Subclasses() }

// Subclasses returns the number of subclasses in each class.
func (m *Model) Subclasses() int { return m.settings.Subclasses }

// Cols returns the number of features.
func (m *Model) Cols() int { return m.weights.Cols() }

// ClassNames returns Options.ClassNames, or nil. The caller must not modify them.
func (m *Model) ClassNames() []string { return m.classNames }

// FeatureNames returns the column names from training, or nil. The caller must not modify them.
func (m *Model) FeatureNames() []string { return m.weights.Names() }

// Weights returns copies of the weights and of the biases. Each subclass is at row class·Subclasses + subclass.
func (m *Model) Weights() (weights kernels.Matrix, bias []float32) { return m.weights.Matrix() }

// Predict returns the subclass with the highest score, and its class.
func (m *Model) Predict(x []float32) (p Prediction, err error) {
	err = m.weights.WithDense(x, func(scores []float32) { p = m.decodeOutput(linear.ArgMax(scores)) })
	return p, err
}

// PredictSparse is Predict for a sparse row.
func (m *Model) PredictSparse(index []int32, value []float32) (p Prediction, err error) {
	err = m.weights.WithSparse(index, value, func(scores []float32) { p = m.decodeOutput(linear.ArgMax(scores)) })
	return p, err
}

func (m *Model) decodeOutput(output int) Prediction {
	return Prediction{Class: output / m.Subclasses(), Subclass: output % m.Subclasses()}
}

// PredictBatch appends each row's prediction to dst, using up to workers goroutines.
func (m *Model) PredictBatch(ctx context.Context, dst []Prediction, x kernels.Matrix, workers int) ([]Prediction, error) {
	return m.PredictRows(ctx, dst, linear.Dense(x), workers)
}

// PredictBatchSparse is PredictBatch for sparse rows.
func (m *Model) PredictBatchSparse(ctx context.Context, dst []Prediction, x kernels.Sparse, workers int) ([]Prediction, error) {
	return m.PredictRows(ctx, dst, linear.Sparse(x), workers)
}

var outputBuffers = sync.Pool{New: func() any { return new([]int) }}

// PredictRows is PredictBatch for dense, sparse or named rows. It ignores unknown feature names.
func (m *Model) PredictRows(ctx context.Context, dst []Prediction, rows linear.Rows, workers int) (_ []Prediction, err error) {
	outputs := outputBuffers.Get().(*[]int)
	defer outputBuffers.Put(outputs)
	*outputs, err = m.weights.ArgMaxRows(ctx, (*outputs)[:0], rows, workers)
	for _, output := range *outputs {
		dst = append(dst, m.decodeOutput(output))
	}
	return dst, err
}
