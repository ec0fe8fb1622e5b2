// Package multiclass implements the Crammer-Singer multiclass linear SVM (Crammer and Singer, JMLR 2001) for two or more
// classes, on dense, sparse or named rows.
//
// Without a bias it solves the same problem as LIBLINEAR's -s 4. With two classes it is the binary
// sign(w·x + b) SVM at 2C, where w is the difference of the two classes' weights.
//
// With Loss set to hinge.Logistic it is multinomial logistic regression, and predicts class probabilities.
package multiclass

import (
	"context"
	"fmt"
	"slices"

	"github.com/hinge/hinge"
	"github.com/hinge/hinge/kernels"
	"github.com/hinge/hinge/model/internal/classify"
	"github.com/hinge/hinge/model/linear"
)

// Options configures training. The zero value is valid.
//
// If C is set, it applies to the unscaled features. Otherwise C and the feature scaling are selected on held-out rows,
// and reported in the result's Tuning. In both cases the model takes unscaled rows.
//
// If Loss is also unset, training falls back to the logistic loss when three or more classes overlap so much that the
// hinge-loss solution is near w = 0; Model.Loss reports the loss used. An explicit Loss is never overridden.
type Options struct {
	hinge.TrainOptions
	// ClassNames names the classes, and is stored in the model. If it is nil, the class count is the largest
	// label plus one.
	ClassNames []string
	// FeatureNames optionally names each column, and is stored in the model.
	FeatureNames []string
	// ClassCosts holds the loss for misclassifying a row of each class. Nil means 1 for every class.
	// With the logistic loss, the costs are weights for the rows of each class.
	ClassCosts []float64
	// Balance weights the rows so that every class has the same total weight.
	Balance bool
	// NoBias omits the bias (intercept) term.
	NoBias bool
	// WarmStart is a model with the same classes, whose weights initialise training.
	WarmStart *Model
}

// Train fits a model to dense rows and their class labels, which start at 0. The result reports whether
// training converged; if it did not, the model is the best one found.
//
// If ctx is cancelled, the result's Stop is hinge.Cancelled, and the model is the best so far, which may be that of a tuning
// trial; see [hinge.Choice.SelectResult]. If nothing has been learnt yet, the error wraps ctx.Err().
func Train(ctx context.Context, x kernels.Matrix, labels []int, opts Options) (*Model, hinge.TrainResult, error) {
	return TrainRows(ctx, linear.Dense(x), labels, opts)
}

// TrainSparse is Train for sparse rows.
func TrainSparse(ctx context.Context, x kernels.Sparse, labels []int, opts Options) (*Model, hinge.TrainResult, error) {
	return TrainRows(ctx, linear.Sparse(x), labels, opts)
}

// TrainRows is Train for dense, sparse or named rows. New names in named rows are appended to FeatureNames.
func TrainRows(ctx context.Context, rows linear.Rows, labels []int, opts Options) (*Model, hinge.TrainResult, error) {
	set := classify.TrainingSet{
		Rows: rows, Labels: labels, OutputsPerClass: 1, ClassNames: opts.ClassNames, FeatureNames: opts.FeatureNames,
		ClassCosts: opts.ClassCosts, Bias: !opts.NoBias, Balance: opts.Balance, Options: opts.TrainOptions,
	}
	if opts.WarmStart != nil {
		set.WarmStart = opts.WarmStart.weights
	}
	problems, search, err := set.NewProblems()
	if err != nil {
		return nil, hinge.TrainResult{}, fmt.Errorf("multiclass: %w", err)
	}
	t := trainer{&set, problems, search}
	best, err := t.trainWithLoss(ctx, opts.Loss)
	if err == nil && opts.Loss == 0 && opts.C == 0 && len(opts.Cs) == 0 && t.hasCollapsed(best) {
		best, err = t.rescue(ctx, best)
	}
	if err != nil {
		return nil, hinge.TrainResult{}, err
	}
	return &Model{
		weights:    set.ExportWeights(problems[best.variant], best.Weights),
		classNames: slices.Clone(opts.ClassNames),
		settings:   settings{C: best.C, Bias: !opts.NoBias, ClassCosts: slices.Clone(opts.ClassCosts), Loss: best.loss},
	}, best.TrainResult, nil
}

type trainer struct {
	set      *classify.TrainingSet
	problems []*classify.Problem
	// search is configured for the hinge loss, and scores by accuracy.
	search hinge.Search
}

type fitResult struct {
	hinge.TrainResult
	variant int
	loss    hinge.Loss
}

// trainWithLoss selects C and the scaling for loss, and then trains on all rows.
func (t trainer) trainWithLoss(ctx context.Context, loss hinge.Loss) (fitResult, error) {
	search, opts := t.search, t.set.Options
	opts.Loss = loss
	if loss == hinge.Logistic {
		search.Variants = slices.Clone(search.Variants)
		configureLogisticSearch(&search, t.problems, t.set)
	}
	selection, err := hinge.Tune(ctx, search, opts)
	if err != nil {
		return fitResult{}, err
	}
	result, err := search.Variants[selection.Variant].Train(ctx, selection.Options)
	if err != nil {
		return fitResult{}, err
	}
	result, variant, err := selection.SelectResult(ctx, result)
	return fitResult{result, variant, loss}, err
}
