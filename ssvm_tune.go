package hinge

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/hinge/hinge/internal/holdout"
	"github.com/hinge/hinge/internal/matrix"
	"github.com/hinge/hinge/internal/solver"
	"github.com/hinge/hinge/kernels"
)

// Search is a training set in one or more forms, among which Tune chooses.
type Search struct {
	// Examples is the problem's number of them. An example, be it a row, a sequence or a document, is held out whole.
	Examples int
	// Rows is the number of tokens, pairs or the like in all the examples, where each has several.
	// More of them need fewer folds.
	Rows int
	// Strata, unless nil, holds each example's class, so that every fold gets its share of each.
	Strata []int
	// Variants holds at least one. The earlier wins a tie.
	Variants []Variant
	// Measure names what Score counts, such as "accuracy".
	Measure string
	// Baseline, unless nil, is Variant.Score for a guess that needs no model, such as the commonest label.
	Baseline func(i int) (earned, possible float64)
}

// Variant is one form of a problem, such as one scaling of its features.
type Variant struct {
	// Scaling names it.
	Scaling string
	// C is a first guess, which Tune leaves only for a gain beyond noise.
	C float64
	// Start, unless nil, becomes the Start of the chosen options. No trial uses it, since it may know the held-out examples.
	Start []float32
	// Train runs one trial, in which held-out examples have the weight 0. It should pass opts whole to one call
	// of Train or another trainer, since they hold the state of the trial before.
	// A trial that ends in ErrDegenerate loses. The weights that the trainer returns are valid only until the next trial.
	Train func(ctx context.Context, opts TrainOptions) (TrainResult, error)
	// Score rates w on example i. A trial's score is the sum of earned over the sum of possible, both weighted
	// by ExampleWeights, and higher is better. It is never called concurrently.
	Score func(w []float32, i int) (earned, possible float64)
}

// Choice says how to train on all the examples.
type Choice struct {
	// Variant is a place in Search.Variants.
	Variant int
	// Options are those given, with the chosen C.
	Options TrainOptions
	// Weights are the best trial's, from its first fold, or nil if it was of another variant or there was none.
	Weights []float32
	// Tuning is nil if C was given.
	Tuning *Tuning

	// bestTrial is nil if no trial produced a model.
	bestTrial *bestTrialModel
}

// Tuning says what was chosen, and on what evidence.
type Tuning struct {
	// Trial is the chosen one.
	Trial
	Measure string
	// Baseline is the score, on the same examples, of a guess that needs no model, or −Inf if there is none.
	Baseline float64
	// HeldOut counts the examples that were scored, over all the Folds. Both are 0 if there were too few to hold
	// any out: the scores, if there are Trials, are then those on the training examples.
	HeldOut, Folds int
	// Trials lists all that were made.
	Trials []Trial
}

// Trial is the held-out score of one scaling at one C.
type Trial struct {
	Scaling  string
	C, Score float64
}

const (
	// Trials are rough, since predictions settle long before the objective does.
	trialTol    = 0.05
	trialPasses = 200
	// fewestToTune is the least number of examples of which some are held out unasked.
	fewestToTune = 4
	// A model with more weights than this is tuned on one fold, unless more are asked for.
	mostWeightsForFolds = 1 << 20
)

// Tune chooses a variant and C by training on some examples and scoring the others. It tries opts.Cs, or else
// walks from each variant's guess in steps of 4, and starts each trial from the one before. With opts.C set it
// chooses the first variant and tries nothing. The choice depends on opts.Seed, and not on opts.Workers.
//
// If ctx ends first, the choice is the best so far, and its options start from that trial's weights.
// Pass the final training's result through Choice.SelectResult, so that cancellation never yields a worse model than that trial's.
func Tune(ctx context.Context, search Search, opts TrainOptions) (Choice, error) {
	if err := search.check(opts); err != nil {
		return Choice{}, err
	}
	t := tuner{Search: search, opts: opts}
	if opts.C != 0 {
		return t.choice(0, opts.C, nil), nil
	}
	t.folds = holdout.Split(holdout.Request{
		Examples: search.Examples, Rows: search.Rows, Strata: search.Strata, Weights: opts.ExampleWeights, Folds: opts.Folds, Seed: opts.Seed,
	})
	if opts.Folds > len(t.folds) {
		return Choice{}, fmt.Errorf("%w: %d folds need as many examples", kernels.ErrShape, opts.Folds)
	}
	t.unheld = opts.Folds == 0 && (len(t.folds) == 0 || len(t.folds[0].Held)+t.folds[0].Trained < fewestToTune)
	if t.unheld {
		t.folds = []holdout.Fold{holdout.Whole(search.Examples, opts.ExampleWeights)}
	}
	if err := t.run(ctx); err != nil && ctx.Err() == nil {
		return Choice{}, err
	}
	t.memory.Release()
	return t.choose(ctx.Err() != nil), nil
}

func (s *Search) check(opts TrainOptions) error {
	switch {
	case len(s.Variants) == 0:
		return fmt.Errorf("%w: there is no variant to choose", kernels.ErrShape)
	case s.Strata != nil && len(s.Strata) != s.Examples:
		return fmt.Errorf("%w: %d strata for %d examples", kernels.ErrShape, len(s.Strata), s.Examples)
	case opts.Folds < 0 || opts.Folds == 1:
		return fmt.Errorf("%w: %d folds, want 2 or more", kernels.ErrShape, opts.Folds)
	case opts.C != 0 && (len(opts.Cs) > 0 || opts.Folds != 0):
		return errors.New("with C set there is nothing to choose: list the values for the folds in Cs")
	case len(opts.ExampleWeights) > 0 && !slices.ContainsFunc(opts.ExampleWeights, func(weight float64) bool { return weight != 0 }):
		return errors.New("every example has the weight 0, so there is nothing to train on")
	case slices.ContainsFunc(opts.Cs, func(c float64) bool { return c == 0 || !isNonNegative(c) }):
		return fmt.Errorf("the costs to choose from are %v, want positive numbers", opts.Cs)
	}
	opts.Cs, opts.Folds = nil, 0
	_, err := opts.resolveDefaults(s.Examples, len(opts.Start))
	return err
}

type tuner struct {
	Search
	opts  TrainOptions
	folds []holdout.Fold
	// unheld says that the examples are too few to hold any out. Each variant is then scored once, on what it learnt from.
	unheld bool
	trials []trial
	memory solver.Workspace
	// leader is the first fold's weights in the trial of highest score, which has this place in trials.
	leader   []float32
	leaderAt int
}

type trial struct {
	holdout.Rating
	variant int
	c       float64
	// step counts the factors of ladderRatio from the variant's guess.
	step int
	// primal sums the folds' objectives.
	primal float64
	// firstFoldScore and firstFoldGap describe the model of the first fold.
	firstFoldScore, firstFoldGap float64
}

func (t trial) hasScore() bool { return t.Len() > 0 }

// path carries one fold's state from a trial to the next.
type path struct {
	weights []float32
	// solver is Train's, with the C that it last had, and nil for other trainers.
	solver *solver.Solver
	c      float64
	// memory is shared by all the paths.
	memory *solver.Workspace
}

// resetPaths discards the folds' solvers, and lets later vectors reuse the memory of their weights.
func resetPaths(paths []path) {
	for _, p := range paths {
		if p.solver != nil {
			matrix.ReleaseVectors(p.solver.Weights())
		}
	}
	clear(paths)
}

func (t *tuner) run(ctx context.Context) error {
	if t.unheld && len(t.Variants) == 1 {
		return nil
	}
	for variant := range t.Variants {
		if err := t.explore(ctx, variant); err != nil {
			return err
		}
	}
	return nil
}

// try runs one trial on every fold.
func (t *tuner) try(ctx context.Context, paths []path, next trial) (trial, error) {
	variant := t.Variants[next.variant]
	for f := 0; f < len(t.folds); f++ {
		opts := t.opts
		opts.C, opts.Cs, opts.Folds, opts.Progress = next.c, nil, 0, nil
		opts.Tol, opts.MaxPasses = max(opts.Tol, trialTol), min(cmp.Or(opts.MaxPasses, trialPasses), trialPasses)
		opts.ExampleWeights, opts.Start, opts.path = t.folds[f].Weights, paths[f].weights, &paths[f]
		paths[f].memory = &t.memory
		result, err := variant.Train(ctx, opts)
		if errors.Is(err, ErrDegenerate) {
			next.Rating, next.primal = holdout.Rating{}, math.NaN()
			break
		}
		err = cmp.Or(err, ctx.Err())
		if err != nil {
			return next, err
		}
		paths[f].weights = result.Weights
		next.primal += result.Primal
		next.Add(t.folds[f].Held, t.opts.ExampleWeights, func(i int) (float64, float64) { return variant.Score(result.Weights, i) })
		if f == 0 {
			next.firstFoldScore, next.firstFoldGap = next.Score(), result.Gap()
		}
		// Trials are compared example by example, so the folds are fixed once a trial has a score.
		if t.opts.Folds == 0 && len(result.Weights) > mostWeightsForFolds && !slices.ContainsFunc(t.trials, trial.hasScore) {
			t.folds = t.folds[:1]
		}
	}
	if len(t.trials) == 0 || next.Score() > t.trials[t.leaderAt].Score() {
		t.leader, t.leaderAt = matrix.Resize(t.leader, len(paths[0].weights)), len(t.trials)
		matrix.Copy(t.leader, paths[0].weights)
	}
	t.trials = append(t.trials, next)
	return next, nil
}

func (t *tuner) baseline() (rating holdout.Rating) {
	for f := 0; f < len(t.folds) && t.Baseline != nil; f++ {
		rating.Add(t.folds[f].Held, t.opts.ExampleWeights, t.Baseline)
	}
	return rating
}

func (t *tuner) choose(cancelled bool) Choice {
	if len(t.trials) == 0 || t.trials[t.leaderAt].Len() == 0 {
		first := Trial{Scaling: t.Variants[0].Scaling, C: t.Variants[0].C}
		if len(t.opts.Cs) > 0 {
			first.C = slices.Min(t.opts.Cs)
		}
		return t.choice(0, first.C, &Tuning{Trial: first, Measure: t.Measure, Baseline: math.Inf(-1)})
	}
	chosen := t.trials[t.leaderAt]
	if !cancelled && len(t.opts.Cs) == 0 {
		chosen = t.nearestToGuess()
	}
	describe := func(tried trial) Trial { return Trial{t.Variants[tried.variant].Scaling, tried.c, tried.Score()} }
	tuning := &Tuning{Trial: describe(chosen), Measure: t.Measure, Baseline: t.baseline().Score(), HeldOut: chosen.Len(), Folds: len(t.folds)}
	for _, tried := range t.trials {
		tuning.Trials = append(tuning.Trials, describe(tried))
	}
	if t.unheld {
		tuning.Folds, tuning.HeldOut = 0, 0
	}
	choice := t.choice(chosen.variant, chosen.c, tuning)
	choice.bestTrial = t.describeBestTrial(*tuning, chosen.variant)
	if chosen.variant == t.trials[t.leaderAt].variant {
		choice.Weights = t.leader
	}
	if cancelled {
		choice.Options.Start = t.leader
	}
	return choice
}

func (t *tuner) choice(variant int, c float64, tuning *Tuning) Choice {
	opts := t.opts
	opts.C, opts.Cs, opts.Folds = c, nil, 0
	if start := t.Variants[variant].Start; start != nil {
		opts.Start = start
	}
	return Choice{Variant: variant, Options: opts, Tuning: tuning}
}
