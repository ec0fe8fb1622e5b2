// Package multilabel implements multi-label classification with a structural SVM over a pairwise Markov random field.
//
// The score of a label set is the sum of a linear (unary) score for each label and a weight for each pair of its labels.
// The loss Δ is the Hamming distance between label sets. The label graph is complete for up to MaxAllPairs labels.
// Otherwise it is a Chow-Liu tree estimated from the training labels, or several trees for more than MaxTree labels.
// Inference is always exact: branch and bound on a complete graph, and max-sum message passing on a tree.
package multilabel

import (
	"cmp"
	"context"

	"github.com/hinge/hinge/kernels"
	"github.com/hinge/hinge/model/linear"
)

// Model is a trained multi-label classifier. It is safe for concurrent use.
type Model struct {
	labelGraph
	unaryWeights *linear.Weights
	labelNames   []string
	settings     settings
}

// Pair is two labels, and the weight that is added to the score of a set that contains both.
type Pair struct {
	First, Second int
	Weight        float32
}

// Labels returns the number of labels.
func (m *Model) Labels() int { return m.unaryWeights.Outputs() }

// Cols returns the number of features.
func (m *Model) Cols() int { return m.unaryWeights.Cols() }

// LabelNames returns Options.LabelNames, or nil. The caller must not modify them.
func (m *Model) LabelNames() []string { return m.labelNames }

// FeatureNames returns the column names if the training rows were named, or nil. The caller must not modify them.
func (m *Model) FeatureNames() []string { return m.unaryWeights.Names() }

// Weights returns copies of the unary weights, with one row for each label, and of the biases.
func (m *Model) Weights() (weights kernels.Matrix, bias []float32) { return m.unaryWeights.Matrix() }

// Pairs returns the pairs of labels that have a weight.
func (m *Model) Pairs() []Pair {
	pairs := make([]Pair, 0, len(m.pairwiseWeights))
	for _, g := range m.groups {
		for _, p := range g.pairs {
			pairs = append(pairs, Pair{g.labels[p.first], g.labels[p.second], m.pairwiseWeights[len(pairs)]})
		}
	}
	return pairs
}

// AllowsEmpty reports whether a prediction may have no label.
func (m *Model) AllowsEmpty() bool { return m.settings.AllowEmpty }

// Predict appends the labels of a dense row to dst, in ascending order. It does not allocate after warm-up.
func (m *Model) Predict(dst []int, x []float32) ([]int, error) {
	err := m.unaryWeights.WithDense(x, func(scores []float32) { dst = m.appendPrediction(dst, scores) })
	return dst, err
}

// PredictRow is Predict for row i of dense, sparse or named rows. It ignores unknown sparse indices and feature names.
func (m *Model) PredictRow(dst []int, x linear.Rows, i int) ([]int, error) {
	err := m.unaryWeights.WithRow(&x, i, func(scores []float32) { dst = m.appendPrediction(dst, scores) })
	return dst, err
}

// PredictRows returns the labels of each row.
func (m *Model) PredictRows(ctx context.Context, x linear.Rows) ([][]int, error) {
	if err := x.Check(); err != nil {
		return nil, err
	}
	sets := make([][]int, x.Len())
	for i := range sets {
		var err error
		sets[i], err = m.PredictRow(nil, x, i)
		if err != nil || ctx.Err() != nil {
			return nil, cmp.Or(err, ctx.Err())
		}
	}
	return sets, nil
}

func (m *Model) appendPrediction(dst []int, scores []float32) []int {
	return m.appendBest(dst, func(group, position int) float32 { return scores[m.groups[group].labels[position]] }, !m.settings.AllowEmpty)
}
