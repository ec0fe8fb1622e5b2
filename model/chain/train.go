// Package chain tags sequences with a linear-chain structural SVM (Altun, Tsochantaridis and Hofmann, 2003): an emission
// score for each token and tag, a transition weight for each pair of adjacent tags, the Hamming loss, and Viterbi decoding.
// Tokens are words, from which a feature template extracts features, or rows of precomputed features.
//
// Without a bias it solves SVM-hmm's problem, except that C is not divided by the number of sequences.
//
// With Loss set to hinge.Logistic it is a linear-chain conditional random field (CRF; Lafferty, McCallum and Pereira,
// 2001), and gives marginals by the forward-backward algorithm.
package chain

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/hinge/hinge"
	"github.com/hinge/hinge/internal/matrix"
)

// MaxTags limits the number of tags. The time to decode a token is quadratic in that number.
const MaxTags = 4096

// getDefaultTol returns the default tolerance of the hinge loss when C is tuned. At that duality gap the predicted
// tags are stable, and closing the remaining gap would take most of the passes.
func (p *problem) getDefaultTol(isText bool) float64 {
	switch {
	case p.layout.TagCount > manyTagsThreshold || len(p.labels)/len(p.chunks) > maxUnsplitLength:
		return 0.05
	case isText:
		return 0.02
	}
	return 0.01
}

// Options configures training. The zero value selects the defaults. ExampleWeights has a weight for each sequence.
//
// If C is set, it applies to the unscaled features. Otherwise C and a scaling of the features are chosen on held-out
// sequences, as the result's Tuning reports, and Tol defaults to 0.01 for precomputed features, 0.02 for text, and 0.05
// with over 64 tags or sequences that average over 256 tokens. The model takes unscaled tokens in both cases.
type Options struct {
	hinge.TrainOptions
	// Template is the feature template for Words and Columns, in CRF++ syntax. The default is DefaultTemplate.
	Template string
	// TagNames declares the tags, and is stored in the model. If it is nil, the number of tags is the largest tag plus 1.
	TagNames []string
	// FeatureNames names the columns of dense or sparse tokens, so that the model can tag Named ones.
	FeatureNames []string
	// Allowed, if set, reports whether tag to may follow tag from, in training and in tagging.
	// One of the two may be Boundary. See BIO, and score.Scheme for other span encodings.
	Allowed func(from, to int) bool
	// NoBias omits the constant feature, and the start and end weights of each tag.
	NoBias bool
	// WarmStart, if set, is a model with the same tags, whose weights initialise training.
	WarmStart *Model
	// CheckMemory, if set, is called with an estimate of the additional bytes that the next stage needs.
	// If it returns an error, training stops with that error.
	CheckMemory func(bytes float64) error
}

// Train fits a model to tokens and their 0-based tags. Sequence s is tokens [starts[s], starts[s+1]).
// The result reports whether training converged; if it did not, the model is the best so far. After cancellation that may be
// the model of a tuning trial, as hinge.Choice.SelectResult describes; if there is no model yet, the error is ctx's.
func Train(ctx context.Context, x Tokens, tags, starts []int, opts Options) (*Model, hinge.TrainResult, error) {
	set, err := prepareTrainingSet(ctx, x, tags, starts, opts)
	if err != nil {
		return nil, hinge.TrainResult{}, fmt.Errorf("chain: %w", err)
	}
	choice, err := set.tuneOptions(ctx, opts)
	if err != nil {
		return nil, hinge.TrainResult{}, err
	}
	p, train := set.problems[choice.Variant], (*problem).trainMaxMargin
	if opts.Loss == hinge.Logistic {
		train = (*problem).trainLogistic
	} else if opts.C == 0 {
		choice.Options.Tol = cmp.Or(opts.Tol, p.getDefaultTol(x.isText))
	}
	result, err := train(p, ctx, choice.Options)
	if err != nil {
		return nil, result, err
	}
	result, variant, err := choice.SelectResult(ctx, result)
	if err != nil {
		return nil, result, err
	}
	p = set.problems[variant]
	m := &Model{
		layout:      p.layout,
		weights:     p.emissions.exportWeights(result.Weights),
		transitions: matrix.Clone(p.applyConstraints(nil, result.Weights)),
		tagNames:    slices.Clone(opts.TagNames),
		settings:    settings{C: result.C, Bias: !opts.NoBias, Loss: opts.Loss},
	}
	m.indexSparseTransitions()
	return m, result, set.attachFeatures(m)
}

// attachFeatures sets the feature names or the dictionary of m. It drops template features whose weights are all zero.
func (set *trainingSet) attachFeatures(m *Model) error {
	usedCols, nonZeroCount := m.weights.listUsedColumns()
	if set.extraction == nil {
		if m.weights.dense != nil && set.isSparse && nonZeroCount < m.Cols()*m.Tags()/2 {
			m.weights = m.weights.selectColumns(makeIdentityIndices(m.Cols()))
		}
		m.setFeatures(nil, matrix.Clone(set.featureNames))
		return nil
	}
	features, err := set.extraction.SelectFeatures(usedCols)
	m.weights = m.weights.selectColumns(usedCols)
	m.setFeatures(features, nil)
	return err
}

// makeIdentityIndices returns 0, 1, ..., n−1.
func makeIdentityIndices(n int) []int32 {
	indices := make([]int32, n)
	for k := range indices {
		indices[k] = int32(k)
	}
	return indices
}
