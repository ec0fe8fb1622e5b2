package multiclass

import (
	"cmp"

	"github.com/hinge/hinge"
	"github.com/hinge/hinge/kernels"
	"github.com/hinge/hinge/model/linear"
)

// Loss returns the loss that the model was trained with.
func (m *Model) Loss() hinge.Loss { return cmp.Or(m.settings.Loss, hinge.MaxMargin) }

// Probabilities appends each class's probability to dst. A max-margin model returns hinge.ErrNoProbabilities.
func (m *Model) Probabilities(dst, x []float32) ([]float32, error) {
	scores, err := m.Scores(dst, x)
	return m.normalizeScores(scores, len(dst), err)
}

// ProbabilitiesSparse is Probabilities for a sparse row.
func (m *Model) ProbabilitiesSparse(dst []float32, index []int32, value []float32) ([]float32, error) {
	scores, err := m.ScoresSparse(dst, index, value)
	return m.normalizeScores(scores, len(dst), err)
}

// ProbabilitiesRow is Probabilities for row i of dense, sparse or named rows.
func (m *Model) ProbabilitiesRow(dst []float32, rows linear.Rows, i int) ([]float32, error) {
	start := len(dst)
	err := m.weights.WithRow(&rows, i, func(scores []float32) { dst = append(dst, scores...) })
	return m.normalizeScores(dst, start, err)
}

// normalizeScores applies softmax to dst[start:]. If err is not nil, or on a new error, it returns dst[:start].
func (m *Model) normalizeScores(dst []float32, start int, err error) ([]float32, error) {
	if m.Loss() != hinge.Logistic {
		err = hinge.ErrNoProbabilities
	}
	err = cmp.Or(err, kernels.Softmax(dst[start:], dst[start:], 1))
	if err != nil {
		return dst[:start], err
	}
	return dst, nil
}
