// Package topk learns a linear ranking function that optimises precision at k, with a latent structural SVM
// (Yu and Joachims, 2009). The set of rows in the top k ranks is latent.
//
// The joint feature map Φ is the sum of those rows' features divided by k, and the loss Δ is min(1, relevant/k) minus
// the precision at k.
package topk

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/hinge/hinge/internal/matrix"
	"github.com/hinge/hinge/kernels"
)

// Model is a trained ranker. It is safe for concurrent use, and does not allocate after warm-up.
//
// If Scaled is true, it min-max scales each feature to [0, 1] within the given query.
// So pass all of a query's rows in one call, and compare scores only within a query.
type Model struct {
	weights  []float32
	settings settings
}

// K returns the rank cutoff that the model was trained for.
func (m *Model) K() int { return m.settings.K }

// Cols returns the number of features.
func (m *Model) Cols() int { return len(m.weights) }

// Scaled reports whether features are min-max scaled within their query before scoring.
func (m *Model) Scaled() bool { return m.settings.Scaled }

// Weights returns a copy of the weights.
func (m *Model) Weights() []float32 { return slices.Clone(m.weights) }

// Scores appends the score of each of a query's rows to dst.
func (m *Model) Scores(dst []float32, query kernels.Matrix) ([]float32, error) {
	err := m.withScores(query, func(s *scratch) { dst = append(dst, s.scores...) })
	return dst, err
}

// Rank appends the indices of a query's min(n, query.Rows) best rows to dst, in descending order of score, with ties
// broken by row index. With n = K they are the prediction's latent variable.
func (m *Model) Rank(dst []int, query kernels.Matrix, n int) ([]int, error) {
	err := m.withScores(query, func(s *scratch) { dst = s.appendBest(dst, 0, query.Rows, n) })
	return dst, err
}

// withScores scores query into pooled scratch memory, which is valid only during the call to visit.
func (m *Model) withScores(query kernels.Matrix, visit func(*scratch)) error {
	if err := checkShape(query, m.Cols()); err != nil {
		return fmt.Errorf("topk: %w", err)
	}
	s := scratchPool.Get().(*scratch)
	defer scratchPool.Put(s)
	x := query
	if m.settings.Scaled {
		x = s.scaleColumns(query)
	}
	// A non-finite feature makes its row's score non-finite, so valid queries need no separate validation pass.
	if matrix.FindNonFinite(s.computeScores(m.weights, x)) >= 0 {
		return fmt.Errorf("topk: %w", cmp.Or(query.CheckFinite(), fmt.Errorf("a score is %w", kernels.ErrNotFinite)))
	}
	visit(s)
	return nil
}
