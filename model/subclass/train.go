package subclass

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/hinge/hinge"
	"github.com/hinge/hinge/kernels"
	"github.com/hinge/hinge/model/internal/classify"
	"github.com/hinge/hinge/model/linear"
)

// The default and the maximum of Options.Subclasses.
const (
	DefaultSubclasses = 4
	MaxSubclasses     = 1024
)

const (
	defaultTol = 0.01
	// cFactor multiplies the initial C of a linear classifier, because at a small C a class's subclasses collapse into one.
	// The risk depends on C times the row count, so the factor decreases towards 1 beyond largeRowCount rows.
	cFactor, largeRowCount = 4, 10_000
)

// Options configures training. The zero value is valid, and Tol defaults to 0.01.
// Each restart reruns k-means.
//
// If C is unset, C and the feature scaling are selected on held-out rows, as in package multiclass.
// The trials keep the subclasses fixed at the k-means clusters.
type Options struct {
	hinge.LatentOptions
	// Subclasses is the number of subclasses in each class. The default is 4.
	Subclasses int
	// ClassNames names the classes, and FeatureNames the columns. Both are optional, and are stored in the model.
	ClassNames, FeatureNames []string
	// ClassCosts holds the loss for misclassifying a row of each class. Nil means 1 for every class.
	ClassCosts []float64
	// Balance weights the rows so that every class has the same total weight.
	Balance bool
	// NoBias omits the bias (intercept) term.
	NoBias bool
	// WarmStart is a model with the same classes and subclass count, whose weights initialise training.
	WarmStart *Model
}

// Train fits a model to dense rows and their class labels, which start at 0.
//
// If ctx is cancelled, the result's Stop is hinge.Cancelled, and the model is the best so far, which may be that of a tuning
// trial; see [hinge.Choice.SelectLatentResult]. If nothing has been learnt yet, the error wraps ctx.Err().
func Train(ctx context.Context, x kernels.Matrix, labels []int, opts Options) (*Model, hinge.LatentResult, error) {
	return TrainRows(ctx, linear.Dense(x), labels, opts)
}

// TrainSparse is Train for sparse rows.
func TrainSparse(ctx context.Context, x kernels.Sparse, labels []int, opts Options) (*Model, hinge.LatentResult, error) {
	return TrainRows(ctx, linear.Sparse(x), labels, opts)
}

// TrainRows is Train for dense, sparse or named rows. New names in named rows are appended to FeatureNames.
func TrainRows(ctx context.Context, rows linear.Rows, labels []int, opts Options) (*Model, hinge.LatentResult, error) {
	m, result, err := trainModel(ctx, rows, labels, opts)
	if err != nil {
		return nil, result, fmt.Errorf("subclass: %w", err)
	}
	return m, result, nil
}

func trainModel(ctx context.Context, rows linear.Rows, labels []int, opts Options) (_ *Model, result hinge.LatentResult, _ error) {
	set := classify.TrainingSet{
		Rows: rows, Labels: labels, OutputsPerClass: cmp.Or(opts.Subclasses, DefaultSubclasses),
		ClassNames: opts.ClassNames, FeatureNames: opts.FeatureNames,
		ClassCosts: opts.ClassCosts, Bias: !opts.NoBias, Balance: opts.Balance, Options: opts.TrainOptions,
	}
	if set.OutputsPerClass < 1 || set.OutputsPerClass > MaxSubclasses {
		return nil, result, fmt.Errorf("%w: %d subclasses, expected 1 to %d", kernels.ErrShape, set.OutputsPerClass, MaxSubclasses)
	}
	if opts.WarmStart != nil {
		set.WarmStart = opts.WarmStart.weights
	}
	set.Options.Tol = cmp.Or(opts.Tol, defaultTol)
	problems, search, err := set.NewProblems()
	if err != nil {
		return nil, result, err
	}
	for v, baseProblem := range problems {
		search.Variants[v].C *= max(cFactor*min(largeRowCount/float64(len(labels)), 1), 1)
		search.Variants[v].Train = func(ctx context.Context, trial hinge.TrainOptions) (hinge.TrainResult, error) {
			return hinge.Train(ctx, newFirstRoundProblem(ctx, baseProblem, trial), trial)
		}
	}
	selection, err := hinge.Tune(ctx, search, set.Options)
	if err != nil {
		return nil, result, err
	}
	baseProblem := problems[selection.Variant]
	opts.TrainOptions = selection.Options
	if opts.Start == nil && len(labels) > largeRowCount {
		opts.Start = selection.Weights // assigns subclasses better and faster than k-means on all rows
	}
	result, err = hinge.TrainLatent(ctx, problem{baseProblem, ctx, opts.ExampleWeights}, opts.LatentOptions)
	if err != nil {
		return nil, result, err
	}
	result, variant, err := selection.SelectLatentResult(ctx, result)
	if err != nil {
		return nil, result, err
	}
	return &Model{
		weights:    set.ExportWeights(problems[variant], result.Weights),
		classNames: slices.Clone(opts.ClassNames),
		settings:   settings{Subclasses: set.OutputsPerClass, C: result.C, Bias: !opts.NoBias, ClassCosts: slices.Clone(opts.ClassCosts)},
	}, result, nil
}
