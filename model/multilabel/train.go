package multilabel

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/hinge/hinge"
	"github.com/hinge/hinge/internal/weightlayout"
	"github.com/hinge/hinge/kernels"
	"github.com/hinge/hinge/model/internal/design"
	"github.com/hinge/hinge/model/linear"
)

// MaxLabels limits the label count, because building the Chow-Liu tree takes time quadratic in it.
const MaxLabels = 50_000

const (
	defaultTol = 0.01
	// trialTol is the minimum Tol of a tuning trial. A smaller gap hardly changes the predictions.
	trialTol = 0.1
	// minEmptyFraction is the fraction of training rows without labels at or above which empty predictions are allowed.
	minEmptyFraction = 0.01
)

// Options configures training. The zero value is valid, and Tol defaults to 0.01.
//
// If C is set, it applies to the unscaled features. Otherwise C and the feature scaling are selected by the example F1
// of held-out rows. In both cases the model takes unscaled rows.
type Options struct {
	hinge.TrainOptions
	// LabelNames names the labels, and is stored in the model. If it is nil, the label count is the largest label plus one.
	LabelNames []string
	// NoBias omits the bias (intercept) term.
	NoBias bool
	// AllowEmpty allows empty predictions. They are also allowed if at least 1% of the training rows have no label.
	AllowEmpty bool
}

// Train fits a model to rows and their label sets. Labels start at 0, and may be in any order within a set.
// The result reports whether training converged; if it did not, the model is the best one found.
//
// If ctx is cancelled, the result's Stop is hinge.Cancelled, and the model is the best so far, which may be that of a tuning
// trial; see [hinge.Choice.SelectResult]. If nothing has been learnt yet, the error wraps ctx.Err().
func Train(ctx context.Context, x linear.Rows, sets [][]int, opts Options) (*Model, hinge.TrainResult, error) {
	m, result, err := trainModel(ctx, x, sets, opts)
	if err != nil {
		return nil, result, fmt.Errorf("multilabel: %w", err)
	}
	return m, result, nil
}

func trainModel(ctx context.Context, x linear.Rows, sets [][]int, opts Options) (_ *Model, result hinge.TrainResult, err error) {
	x, featureNames := x.Vectorize(nil)
	labelCount := design.CountClasses(slices.Concat(sets...), opts.LabelNames)
	sets, err = canonicalizeSets(sets, labelCount)
	if err != nil {
		return nil, result, err
	}
	problems, err := newProblems(x, sets, labelCount, opts)
	if err != nil {
		return nil, result, err
	}
	opts.Tol = cmp.Or(opts.Tol, defaultTol)
	opts.AllowEmpty = opts.AllowEmpty || hasFrequentEmptySets(sets)
	selection, err := hinge.Tune(ctx, newSearch(problems, sets, opts.AllowEmpty), opts.TrainOptions)
	if err != nil {
		return nil, result, err
	}
	p := problems[selection.Variant]
	result, err = hinge.Train(ctx, p, p.expandExampleWeights(selection.Options))
	if err != nil {
		return nil, result, err
	}
	result, variant, err := selection.SelectResult(ctx, result)
	if err != nil {
		return nil, result, err
	}
	p = problems[variant]
	m := &Model{
		labelGraph:   labelGraph{p.groups, slices.Clone(p.getPairWeights(result.Weights, 0))},
		unaryWeights: p.exportWeights(result.Weights, labelCount),
		labelNames:   slices.Clone(opts.LabelNames),
		settings:     settings{C: result.C, Bias: !opts.NoBias, AllowEmpty: opts.AllowEmpty},
	}
	m.unaryWeights.SetNames(featureNames)
	return m, result, nil
}

// newProblems returns a problem for each candidate scaling.
func newProblems(x linear.Rows, sets [][]int, labelCount int, opts Options) ([]*problem, error) {
	switch {
	case len(sets) != x.Len():
		return nil, fmt.Errorf("%w: %d label sets for %d rows", kernels.ErrShape, len(sets), x.Len())
	case !slices.ContainsFunc(sets, func(labels []int) bool { return len(labels) > 0 }):
		return nil, fmt.Errorf("%w: no row has a label", kernels.ErrShape)
	case labelCount > MaxLabels:
		return nil, fmt.Errorf("%w: %d labels exceed the limit of %d; labels must be consecutive integers from 0",
			kernels.ErrShape, labelCount, MaxLabels)
	}
	l := newLayout(chooseGroups(sets, labelCount))
	designs, err := design.NewDesigns(x, l.firstOutput[len(l.groups)], !opts.NoBias, opts.TrainOptions)
	if err != nil {
		return nil, err
	}
	problems, trueOutputs := make([]*problem, len(designs)), l.encodeLabelSets(sets, labelCount)
	for i, d := range designs {
		problems[i] = &problem{layout: l, design: d, trueOutputs: trueOutputs}
	}
	return problems, nil
}

// exportWeights returns the unary weights for unscaled rows, reordered from group order to label order.
func (p *problem) exportWeights(w []float32, labelCount int) *linear.Weights {
	grouped, groupedBias := p.design.ExportWeights(w).Matrix()
	weights, bias := kernels.NewMatrix(labelCount, grouped.Cols), make([]float32, labelCount)
	for groupIndex, g := range p.groups {
		for position, label := range g.labels {
			copy(weights.Row(label), grouped.Row(p.firstOutput[groupIndex]+position))
			bias[label] = groupedBias[p.firstOutput[groupIndex]+position]
		}
	}
	return linear.NewWeights(weights, bias)
}

func hasFrequentEmptySets(sets [][]int) bool {
	emptyCount := 0
	for _, labels := range sets {
		if len(labels) == 0 {
			emptyCount++
		}
	}
	return float64(emptyCount) >= minEmptyFraction*float64(len(sets))
}

func newSearch(problems []*problem, sets [][]int, allowEmpty bool) hinge.Search {
	modalSet := findModalSet(sets)
	search := hinge.Search{Examples: len(sets), Measure: "example F1", Baseline: func(row int) (score, maxScore float64) {
		return computeF1(sets[row], modalSet), 1
	}}
	for _, labels := range sets {
		search.Rows += max(len(labels), 1)
	}
	for _, p := range problems {
		scores, predicted := make([]float32, weightlayout.AlignLength(p.design.Outputs())), []int(nil)
		getScore := func(group, position int) float32 { return scores[p.firstOutput[group]+position] }
		search.Variants = append(search.Variants, hinge.Variant{
			// p.design.C assumes that an error updates two classes' weights; here it updates one label's, so C is doubled.
			Scaling: p.design.Scaling, C: 2 * p.design.C,
			Train: func(ctx context.Context, trialOpts hinge.TrainOptions) (hinge.TrainResult, error) {
				trialOpts.Tol = max(trialOpts.Tol, trialTol)
				return hinge.Train(ctx, p, p.expandExampleWeights(trialOpts))
			},
			Score: func(w []float32, row int) (score, maxScore float64) {
				p.design.Scores(scores, w, row)
				predicted = labelGraph{p.groups, p.getPairWeights(w, 0)}.appendBest(predicted[:0], getScore, !allowEmpty)
				return computeF1(sets[row], predicted), 1
			},
		})
	}
	return search
}

// findModalSet returns the most frequent of sets, each of which must be sorted and without duplicates.
func findModalSet(sets [][]int) (modalSet []int) {
	sorted, maxCount := slices.SortedFunc(slices.Values(sets), slices.Compare), 0
	for from, to := 0, 1; to <= len(sorted); to++ {
		if to == len(sorted) || !slices.Equal(sorted[to], sorted[from]) {
			if to-from > maxCount {
				modalSet, maxCount = sorted[from], to-from
			}
			from = to
		}
	}
	return modalSet
}
