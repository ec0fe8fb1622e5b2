package hinge_test

import (
	"context"
	"errors"
	"math"
	"slices"
	"testing"

	"github.com/hinge/hinge"
	"github.com/hinge/hinge/internal/modeltest"
)

// recordedFold is one fold of one trial, as seen from Variant.Train.
type recordedFold struct {
	variant                 int
	c                       float64
	weights                 []float32
	exampleWeights          []float64
	gap, correct, heldCount float64
}

func countHeldOutCorrect(p classes, weights []float32, exampleWeights []float64) (correct, heldCount float64) {
	for i, weight := range exampleWeights {
		if weight == 0 {
			correct += 1 - p.Loss(i, p.Predict(weights, i, 0))
			heldCount++
		}
	}
	return correct, heldCount
}

func TestCancellationReturnsBestTrialOrBetterWithItsOwnScore(t *testing.T) {
	const foldCount = 2
	problems := []classes{generateClasses(1, 24, 4, 3, 1, 1), generateClasses(1, 24, 4, 3, 2, 1)}
	outcomeCounts := map[string]int{}
	modeltest.ForEachCancellationPoint(t, func(ctx context.Context, point int) {
		var folds []recordedFold
		search := searchOf(0.5, problems...)
		for v, p := range problems {
			search.Variants[v].Train = func(trialCtx context.Context, opts hinge.TrainOptions) (hinge.TrainResult, error) {
				result, err := hinge.Train(trialCtx, p, opts)
				correct, heldCount := countHeldOutCorrect(p, result.Weights, opts.ExampleWeights)
				folds = append(folds, recordedFold{v, opts.C, slices.Clone(result.Weights), opts.ExampleWeights, result.Gap(), correct, heldCount})
				return result, err
			}
		}
		choice := modeltest.Must[hinge.Choice](t)(hinge.Tune(ctx, search, hinge.TrainOptions{Folds: foldCount, Tol: 1e-6}))
		final := modeltest.Must[hinge.TrainResult](t)(hinge.Train(ctx, problems[choice.Variant], choice.Options))
		result, variant, err := choice.SelectResult(ctx, final)

		var best recordedFold
		bestTotal := -1.0
		for trial := range slices.Chunk(folds[:foldCount*len(choice.Tuning.Trials)], foldCount) {
			if total := trial[0].correct + trial[1].correct; total > bestTotal {
				best, bestTotal = trial[0], total
			}
		}
		switch {
		case best.weights == nil:
			outcomeCounts["nothing"]++
			if !errors.Is(err, context.Canceled) || result.Weights != nil {
				t.Errorf("point %d, before any trial: got %+v and error %v", point, result, err)
			}
		case err != nil:
			t.Errorf("point %d: got error %v after a complete trial", point, err)
		case result.Stop == hinge.Converged:
			outcomeCounts["converged"]++
			if !slices.Equal(result.Weights, final.Weights) || variant != choice.Variant || result.Tuning != choice.Tuning {
				t.Errorf("point %d: got %+v of variant %d, expected the final result %+v with %+v", point, result, variant, final, choice.Tuning)
			}
		case math.IsInf(result.Primal, 1):
			outcomeCounts["trial"]++
			tuning := result.Tuning
			if !slices.Equal(result.Weights, best.weights) || variant != best.variant || result.C != best.c || tuning.C != best.c ||
				tuning.Score != best.correct/best.heldCount || tuning.HeldOut != int(best.heldCount) || result.Stop != hinge.Cancelled {
				t.Errorf("point %d: got %+v of variant %d with %+v, expected %+v", point, result, variant, tuning, best)
			}
		default:
			outcomeCounts["partial"]++
			correct, _ := countHeldOutCorrect(problems[variant], result.Weights, best.exampleWeights)
			if correct < best.correct || !(result.Gap() <= max(best.gap, 0.05)) || result.Tuning != choice.Tuning {
				t.Errorf("point %d: got %+v with %v correct, which is worse than %+v", point, result, correct, best)
			}
		}
	})
	if len(outcomeCounts) != 4 && !testing.Short() {
		t.Errorf("got outcomes %v, expected all four kinds", outcomeCounts)
	}
}
