package hinge_test

import (
	"cmp"
	"context"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/hinge/hinge"
	"github.com/hinge/hinge/internal/modeltest"
)

// searchOf offers each problem as a variant, with the first guess given.
func searchOf(guess float64, problems ...classes) hinge.Search {
	search := hinge.Search{Examples: len(problems[0].y), Strata: problems[0].y, Measure: "accuracy"}
	for v, p := range problems {
		search.Variants = append(search.Variants, hinge.Variant{
			Scaling: strconv.Itoa(v), C: guess,
			Train: func(ctx context.Context, opts hinge.TrainOptions) (hinge.TrainResult, error) {
				return hinge.Train(ctx, p, opts)
			},
			Score: func(w []float32, i int) (float64, float64) { return 1 - p.Loss(i, p.Predict(w, i, 0)), 1 },
		})
	}
	return search
}

// peaked is a search whose score is highest at one C, and which trains nothing.
func peaked(examples int, best float64) hinge.Search {
	return hinge.Search{Examples: examples, Variants: []hinge.Variant{{
		C: 1,
		Train: func(_ context.Context, opts hinge.TrainOptions) (hinge.TrainResult, error) {
			return hinge.TrainResult{Weights: []float32{float32(opts.C)}, Primal: opts.C}, nil
		},
		Score: func(w []float32, _ int) (float64, float64) { return -math.Abs(math.Log(float64(w[0]) / best)), 1 },
	}}}
}

func mustTune(t *testing.T, search hinge.Search, opts hinge.TrainOptions) hinge.Choice {
	t.Helper()
	return modeltest.Must[hinge.Choice](t)(hinge.Tune(t.Context(), search, opts))
}

func TestTuneWalksToThePeakAndNoFurther(t *testing.T) {
	for _, examples := range []int{8, 3000} {
		for _, best := range []float64{1.0 / 256, 1.0 / 16, 1, 64, 4096} {
			choice := mustTune(t, peaked(examples, best), hinge.TrainOptions{})
			dearest := slices.MaxFunc(choice.Tuning.Trials, func(a, b hinge.Trial) int { return cmp.Compare(a.C, b.C) })
			if choice.Options.C != best || choice.Tuning.C != best || dearest.C > 16*max(best, 1) {
				t.Errorf("%d examples with a peak at %v: %+v", examples, best, choice.Tuning)
			}
		}
	}
}

func TestTuneScoresOnlyWhatItHeldOut(t *testing.T) {
	noise, signal := generateClasses(1, 30, 60, 2, 0, 0), generateClasses(1, 30, 60, 2, 9, 0)
	// The noise has so many columns that it is learnt by heart, and would win the tie on the training examples.
	choice := mustTune(t, searchOf(1, noise, signal), hinge.TrainOptions{})
	if tuning := choice.Tuning; choice.Variant != 1 || tuning.Scaling != "1" || tuning.Score < 0.9 || tuning.Trials[0].Score > 0.8 || tuning.HeldOut != 30 {
		t.Errorf("chose %+v", tuning)
	}
	if again := mustTune(t, searchOf(1, noise, signal), hinge.TrainOptions{Workers: 3}); !reflect.DeepEqual(again.Tuning, choice.Tuning) {
		t.Errorf("three workers chose %+v", again.Tuning)
	}
}

func TestTuneTriesTheGivenListFromWarmStarts(t *testing.T) {
	p := generateClasses(2, 40, 4, 3, 2, 1)
	search := searchOf(1, p)
	train := search.Variants[0].Train
	search.Variants[0].Train = func(ctx context.Context, opts hinge.TrainOptions) (hinge.TrainResult, error) {
		warm, err := train(ctx, opts)
		cold := mustTrain(t, p, hinge.TrainOptions{C: opts.C, ExampleWeights: opts.ExampleWeights, Tol: 0.02})
		if warm.Stop != hinge.Converged || warm.Dual > cold.Primal || cold.Dual > warm.Primal {
			t.Errorf("at C = %v the trial has %+v, and a fresh run %+v", opts.C, warm.Certificate, cold.Certificate)
		}
		return warm, err
	}
	tuning := mustTune(t, search, hinge.TrainOptions{Cs: []float64{1, 0.01, 0.1, 1}, Folds: 2}).Tuning
	best := slices.MaxFunc(tuning.Trials, func(a, b hinge.Trial) int { return cmp.Compare(a.Score, b.Score) })
	if len(tuning.Trials) != 3 || tuning.Folds != 2 || tuning.Trial != best {
		t.Errorf("got %+v", tuning)
	}
}

func TestTuneWithTooFewExamplesComparesTheVariantsOnThemAll(t *testing.T) {
	blank, told := classes{x: [][]float32{{0}, {0}}, y: []int{0, 1}, count: 2}, classes{x: [][]float32{{1}, {-1}}, y: []int{0, 1}, count: 2}
	if choice := mustTune(t, searchOf(3, blank, told), hinge.TrainOptions{}); choice.Variant != 1 || choice.Options.C != 3 || choice.Tuning.Folds != 0 {
		t.Errorf("chose %+v", choice.Tuning)
	}
}

func TestTunePassesOverDegenerateTrialsAndKeepsTheBestWhenCancelled(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	search := peaked(20, 4096)
	train := search.Variants[0].Train
	search.Variants[0].Train = func(ctx context.Context, opts hinge.TrainOptions) (hinge.TrainResult, error) {
		if opts.C < 1 {
			return hinge.TrainResult{}, hinge.ErrDegenerate
		}
		if opts.C > 4 {
			cancel()
		}
		return train(ctx, opts)
	}
	if choice, err := hinge.Tune(ctx, search, hinge.TrainOptions{}); err != nil || choice.Options.C != 4 || !slices.Equal(choice.Options.Start, []float32{4}) {
		t.Errorf("got %+v and error %v", choice, err)
	}
}

func TestTuneRefusesBadOptions(t *testing.T) {
	for want, opts := range map[string]hinge.TrainOptions{
		"1 folds":           {Folds: 1},
		"9 folds need":      {Folds: 9},
		"with C set":        {C: 1, Cs: []float64{2}},
		"positive numbers":  {Cs: []float64{1, 0}},
		"3 example weights": {ExampleWeights: []float64{1, 1, 1}},
		"has the weight 0":  {ExampleWeights: make([]float64, 8)},
	} {
		if _, err := hinge.Tune(t.Context(), peaked(8, 1), opts); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got error %v, want one with %q", err, want)
		}
	}
}

// Only a model with more than 2²⁰ weights is tuned on a single fold, but trials are comparable only on the same folds.
func TestTuneScoresVariantsOfDifferentSizesOnTheSameFolds(t *testing.T) {
	search := peaked(40, 4)
	large, weights := search.Variants[0], make([]float32, 1<<20+1)
	large.Train = func(_ context.Context, opts hinge.TrainOptions) (hinge.TrainResult, error) {
		weights[0] = float32(1.5 * opts.C)
		return hinge.TrainResult{Weights: weights, Primal: opts.C}, nil
	}
	search.Variants = append(search.Variants, large)
	choice := mustTune(t, search, hinge.TrainOptions{})
	if tuning := choice.Tuning; choice.Variant != 0 || tuning.C != 4 || tuning.Folds != 5 || tuning.HeldOut != 40 {
		t.Errorf("got variant %d with %+v, expected variant 0 with C = 4 on 5 folds of 40 examples", choice.Variant, tuning)
	}
}
