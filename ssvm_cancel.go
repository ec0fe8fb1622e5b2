package hinge

import (
	"cmp"
	"context"
	"math"

	"github.com/hinge/hinge/internal/holdout"
)

// bestTrialModel is the model that the highest-scoring trial trained on its first fold.
type bestTrialModel struct {
	variant int
	// result has a Tuning that describes these weights alone, and no certificate for the full training set.
	result TrainResult
	// gap is the relative duality gap at which the trial stopped.
	gap float64
	// scoreHeldOut scores weights of the chosen variant on the examples that this model did not train on.
	scoreHeldOut func(weights []float32) float64
}

// SelectResult takes the result of the final training with c.Options, and returns the result to keep, with its Tuning set,
// and the index of the variant that its weights belong to.
//
// That is final, unless ctx cancelled the training before it was as good as the best trial: solved as tightly, and with at least
// the same score on that trial's held-out examples. The result is then the best trial's model, with its own held-out score,
// Stop set to Cancelled, and Primal set to +Inf. If neither a trial nor a solver pass was completed, the error is ctx's.
func (c Choice) SelectResult(ctx context.Context, final TrainResult) (result TrainResult, variant int, err error) {
	switch {
	case c.prefersBestTrial(final):
		return c.bestTrial.result, c.bestTrial.variant, nil
	case final.Stop == Cancelled && math.IsInf(final.Primal, 1) && final.Passes <= 1: // Passes includes the interrupted one
		return TrainResult{}, 0, cmp.Or(ctx.Err(), context.Canceled)
	}
	final.Tuning = c.Tuning
	return final, c.Variant, nil
}

// SelectLatentResult is SelectResult for latent training. A trial's model has Objective +Inf, and Rounds 0.
func (c Choice) SelectLatentResult(ctx context.Context, final LatentResult) (result LatentResult, variant int, err error) {
	if c.prefersBestTrial(final.TrainResult) {
		return LatentResult{TrainResult: c.bestTrial.result, Objective: math.Inf(1)}, c.bestTrial.variant, nil
	}
	final.TrainResult, variant, err = c.SelectResult(ctx, final.TrainResult)
	return final, variant, err
}

func (c Choice) prefersBestTrial(final TrainResult) bool {
	if final.Stop != Cancelled || c.bestTrial == nil {
		return false
	}
	// The final run trains on the held-out examples, so its score there is not evidence enough without the gap.
	isSolved := !math.IsInf(final.Primal, 1) && final.Gap() <= max(c.bestTrial.gap, trialTol)
	return !isSolved || c.bestTrial.scoreHeldOut(final.Weights) < c.bestTrial.result.Tuning.Score
}

// describeBestTrial derives the best trial's Tuning from the search's, by restricting it to the first fold.
func (t *tuner) describeBestTrial(tuning Tuning, chosenVariant int) *bestTrialModel {
	best, heldOut, exampleWeights := t.trials[t.leaderAt], t.folds[0].Held, t.opts.ExampleWeights
	computeScore := func(scoreExample func(i int) (score, maxScore float64)) float64 {
		var rating holdout.Rating
		rating.Add(heldOut, exampleWeights, scoreExample)
		return rating.Score()
	}
	tuning.Trial = Trial{Scaling: t.Variants[best.variant].Scaling, C: best.c, Score: best.firstFoldScore}
	if !t.unheld {
		tuning.Folds, tuning.HeldOut = 1, len(heldOut)
	}
	if t.Baseline != nil {
		tuning.Baseline = computeScore(t.Baseline)
	}
	scoreExample := t.Variants[chosenVariant].Score
	return &bestTrialModel{
		variant: best.variant,
		result:  TrainResult{Weights: t.leader, Primal: math.Inf(1), C: best.c, Stop: Cancelled, Tuning: &tuning},
		gap:     best.firstFoldGap,
		scoreHeldOut: func(weights []float32) float64 {
			return computeScore(func(i int) (score, maxScore float64) { return scoreExample(weights, i) })
		},
	}
}
