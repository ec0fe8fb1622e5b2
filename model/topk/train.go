package topk

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/hinge/hinge"
	"github.com/hinge/hinge/kernels"
)

// Each value is divided by the query count to give C: for the convex problem, and as the initial value for tuning.
const convexTotalC, initialTotalC = 6, 200

// maxTrialRounds limits the CCCP rounds of a tuning trial, so that a slowly converging scaling cannot stall the search.
const maxTrialRounds = 8

// Query holds the rows to be ranked against each other, and their relevance grades. A grade of 1 or more is relevant.
type Query struct {
	Features kernels.Matrix
	Grades   []int
}

func (q Query) checkGrades() error {
	if len(q.Grades) != q.Features.Rows {
		return fmt.Errorf("%w: %d grades for %d rows", kernels.ErrShape, len(q.Grades), q.Features.Rows)
	}
	return nil
}

// Options configures training. Only K is required.
//
// If C is unset, C and the scaling are selected on held-out queries: each feature is either min-max scaled to [0, 1] within
// its query, or divided by a fixed scale that is folded into the weights. If C is set, features are scaled within their query.
type Options struct {
	hinge.LatentOptions
	// K is the rank cutoff.
	K int
	// NoScaling disables scaling within a query, so that the weights apply to the unscaled features.
	NoScaling bool
	// Validation holds the queries on which the best round is selected. If it is empty, the training queries are used.
	Validation []Query
}

// Result describes the selected model. Rounds is the number of CCCP rounds that produced it. If Rounds is 0, the model is
// the initial convex one, and the other fields refer to the convex problem. A tuning trial's model, which cancellation may
// return, also has Rounds 0, and Objective +Inf.
type Result struct {
	hinge.LatentResult
	// Precision is the mean precision at K on the queries that were used to select the model.
	Precision float64
}

// Train fits a ranker. It first trains a convex model that separates each query's mean relevant row from its mean
// irrelevant row, then runs CCCP from that model, and returns whichever round, or the convex model, has the best precision at K.
//
// If ctx is cancelled, the result's Stop is hinge.Cancelled, and the model is the best so far, which may be that of a tuning
// trial; see [hinge.Choice.SelectLatentResult]. If nothing has been learnt yet, the error wraps ctx.Err().
func Train(ctx context.Context, queries []Query, opts Options) (*Model, Result, error) {
	m, result, err := trainModel(ctx, queries, opts)
	if err != nil {
		return nil, Result{}, fmt.Errorf("topk: %w", err)
	}
	return m, result, nil
}

func trainModel(ctx context.Context, queries []Query, opts Options) (*Model, Result, error) {
	problems, err := newProblems(queries, opts)
	if err != nil {
		return nil, Result{}, err
	}
	tuned, err := hinge.Tune(ctx, newSearch(problems, queries), opts.TrainOptions)
	if err != nil {
		return nil, Result{}, err
	}
	p, validation := problems[tuned.Variant], validationSet{queries, opts.ExampleWeights}
	if len(opts.Validation) > 0 {
		validation = validationSet{queries: opts.Validation}
	}
	opts.TrainOptions = tuned.Options
	best, err := p.trainConvexThenLatent(ctx, validation, opts.LatentOptions)
	if err != nil {
		return nil, Result{}, err
	}
	result, variant, err := tuned.SelectLatentResult(ctx, best.LatentResult)
	if err != nil {
		return nil, Result{}, err
	}
	m := problems[variant].newModel(result.Weights)
	if result.Stop == hinge.Cancelled { // the result may be a trial's model
		best.Precision = validation.computeMeanPrecision(m)
	}
	return m, Result{result, best.Precision}, nil
}

func newSearch(problems []*problem, queries []Query) hinge.Search {
	baseline := &Model{weights: make([]float32, problems[0].dim), settings: settings{K: problems[0].k}}
	search := hinge.Search{Examples: len(queries), Measure: "precision at k", Baseline: func(i int) (score, maxScore float64) {
		return baseline.computePrecision(queries[i]), 1
	}}
	for _, q := range queries {
		search.Rows += min(q.Features.Rows, baseline.K()) // only the top k rows affect the score
	}
	for _, p := range problems {
		search.Variants = append(search.Variants, hinge.Variant{
			Scaling: p.scaling, C: initialTotalC / float64(len(queries)),
			Train: func(ctx context.Context, trialOpts hinge.TrainOptions) (hinge.TrainResult, error) {
				trialOpts.Start = nil // each trial is initialised in the same way as the final run
				latentOpts := hinge.LatentOptions{TrainOptions: trialOpts, MaxRounds: maxTrialRounds}
				result, err := p.trainConvexThenLatent(ctx, validationSet{queries, trialOpts.ExampleWeights}, latentOpts)
				return result.TrainResult, err
			},
			Score: func(w []float32, i int) (score, maxScore float64) {
				return p.newModel(w).computePrecision(queries[i]), 1
			},
		})
	}
	return search
}

// validationSet holds the queries on which the best round is selected. Nil weights mean 1 for every query.
type validationSet struct {
	queries []Query
	weights []float64
}

func (v validationSet) computeMeanPrecision(m *Model) float64 {
	var sum, total float64
	for i, q := range v.queries {
		weight := 1.0
		if v.weights != nil {
			weight = v.weights[i]
		}
		if weight > 0 {
			sum += weight * m.computePrecision(q)
			total += weight
		}
	}
	return sum / total
}

// trainConvexThenLatent trains the convex model, and then runs CCCP from its weights.
func (p *problem) trainConvexThenLatent(ctx context.Context, validation validationSet, opts hinge.LatentOptions) (Result, error) {
	convex, err := hinge.Train(ctx, p.convex, hinge.TrainOptions{
		C: convexTotalC / float64(len(p.examples)), ExampleWeights: opts.ExampleWeights,
		MaxPasses: opts.MaxPasses, Seed: opts.Seed, Workers: opts.Workers,
	})
	if err != nil {
		return Result{}, err
	}
	p.convexWeights = convex.Weights
	best := Result{hinge.LatentResult{TrainResult: convex, Objective: convex.Primal}, validation.computeMeanPrecision(p.newModel(convex.Weights))}
	best, err = p.runLatentRounds(ctx, best, validation, opts)
	if ctx.Err() != nil {
		best.Stop = hinge.Cancelled
	} else if err == nil && isAllZero(best.Weights) {
		err = fmt.Errorf("%w: the features do not separate relevant from irrelevant rows; try features that vary within a query", hinge.ErrDegenerate)
	}
	return best, err
}

func isAllZero(w []float32) bool { return slices.Min(w) == 0 && slices.Max(w) == 0 }

// runLatentRounds runs CCCP, and returns the round with the highest precision, or best if no round reaches its precision.
// Among tied rounds it takes the last, which was solved to the tightest tolerance.
func (p *problem) runLatentRounds(ctx context.Context, best Result, validation validationSet, opts hinge.LatentOptions) (Result, error) {
	onRound, improved := opts.Round, best
	opts.Round = func(round hinge.LatentRound) {
		precision := validation.computeMeanPrecision(p.newModel(round.Weights))
		// Restarts report in any order, so ties are broken by restart index.
		isBetter := precision > improved.Precision || precision == improved.Precision && round.Restart <= improved.Restart
		if isBetter && !isAllZero(round.Weights) {
			trained := hinge.TrainResult{Weights: slices.Clone(round.Weights), Certificate: round.Certificate, C: opts.C}
			latent := hinge.LatentResult{TrainResult: trained, Objective: round.Objective, Restart: round.Restart, Rounds: round.Round + 1}
			improved = Result{latent, precision}
		}
		if onRound != nil {
			onRound(round)
		}
	}
	last, err := hinge.TrainLatent(ctx, p, opts)
	if errors.Is(err, hinge.ErrDegenerate) {
		return best, nil
	}
	if improved.Stop == 0 { // improved is one of this run's rounds
		improved.Stop, improved.Passes = last.Stop, last.Passes
	}
	return improved, err
}
