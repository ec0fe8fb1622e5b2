package multiclass

import (
	"context"

	"github.com/hinge/hinge/internal/best"
	"github.com/hinge/hinge/kernels"
	"github.com/hinge/hinge/model/linear"
)

// ErrNotFinite is kernels.ErrNotFinite. It is wrapped by errors for a row whose scores are NaN or infinite.
var ErrNotFinite = kernels.ErrNotFinite

// Model is a trained classifier. It is safe for concurrent use, and prediction does not allocate once the buffers are
// large enough. A dense row must have Cols columns; sparse indices outside [0, Cols) are ignored.
// Ties are broken in favour of the lowest class index.
type Model struct {
	weights    *linear.Weights
	classNames []string
	settings   settings
}

// Scored is a class and its score.
type Scored struct {
	Class int
	Score float32
}

// Classes returns the number of classes.
func (m *Model) Classes() int { return m.weights.Outputs() }

// Cols returns the number of features.
func (m *Model) Cols() int { return m.weights.Cols() }

// ClassNames returns Options.ClassNames, or nil. The caller must not modify them.
func (m *Model) ClassNames() []string { return m.classNames }

// FeatureNames returns the column names from training, or nil. The caller must not modify them.
func (m *Model) FeatureNames() []string { return m.weights.Names() }

// Weights returns copies of the weights, with one row for each class, and of the biases.
func (m *Model) Weights() (weights kernels.Matrix, bias []float32) { return m.weights.Matrix() }

// Predict returns the class with the highest score.
func (m *Model) Predict(x []float32) (class int, err error) {
	err = m.weights.WithDense(x, func(scores []float32) { class = linear.ArgMax(scores) })
	return class, err
}

// PredictSparse is Predict for a sparse row.
func (m *Model) PredictSparse(index []int32, value []float32) (class int, err error) {
	err = m.weights.WithSparse(index, value, func(scores []float32) { class = linear.ArgMax(scores) })
	return class, err
}

// Scores appends each class's score to dst.
func (m *Model) Scores(dst, x []float32) ([]float32, error) {
	err := m.weights.WithDense(x, func(scores []float32) { dst = append(dst, scores...) })
	return dst, err
}

// ScoresSparse is Scores for a sparse row.
func (m *Model) ScoresSparse(dst []float32, index []int32, value []float32) ([]float32, error) {
	err := m.weights.WithSparse(index, value, func(scores []float32) { dst = append(dst, scores...) })
	return dst, err
}

// Best appends the min(n, Classes) highest-scoring classes to dst, in descending order of score.
func (m *Model) Best(dst []Scored, x []float32, n int) ([]Scored, error) {
	err := m.weights.WithDense(x, func(scores []float32) { dst = appendBest(dst, scores, n) })
	return dst, err
}

// BestSparse is Best for a sparse row.
func (m *Model) BestSparse(dst []Scored, index []int32, value []float32, n int) ([]Scored, error) {
	err := m.weights.WithSparse(index, value, func(scores []float32) { dst = appendBest(dst, scores, n) })
	return dst, err
}

// BestRow is Best for row i of dense, sparse or named rows.
func (m *Model) BestRow(dst []Scored, rows linear.Rows, i, n int) ([]Scored, error) {
	err := m.weights.WithRow(&rows, i, func(scores []float32) { dst = appendBest(dst, scores, n) })
	return dst, err
}

func appendBest(dst []Scored, scores []float32, n int) []Scored {
	start := len(dst)
	for class, score := range scores {
		dst = best.Keep(dst, start, n, Scored{class, score}, func(a, b Scored) bool { return a.Score > b.Score })
	}
	return dst
}

// PredictBatch appends each row's class to dst, using up to workers goroutines.
func (m *Model) PredictBatch(ctx context.Context, dst []int, x kernels.Matrix, workers int) ([]int, error) {
	return m.PredictRows(ctx, dst, linear.Dense(x), workers)
}

// PredictBatchSparse is PredictBatch for sparse rows.
func (m *Model) PredictBatchSparse(ctx context.Context, dst []int, x kernels.Sparse, workers int) ([]int, error) {
	return m.PredictRows(ctx, dst, linear.Sparse(x), workers)
}

// PredictRows is PredictBatch for dense, sparse or named rows. It ignores unknown feature names.
func (m *Model) PredictRows(ctx context.Context, dst []int, rows linear.Rows, workers int) ([]int, error) {
	return m.weights.ArgMaxRows(ctx, dst, rows, workers)
}
