package holdout

import (
	"math"
	"slices"
	"testing"
)

func TestFoldsShareOutEveryClassAndSkipWeightlessExamples(t *testing.T) {
	r := Request{Examples: 100, Strata: make([]int, 100), Weights: slices.Repeat([]float64{2}, 100)}
	for i := range 10 {
		r.Strata[10*i], r.Weights[10*i+1] = 1, 0
	}
	timesHeld := make([]float64, r.Examples)
	for _, fold := range Split(r) {
		rare, weights := 0, slices.Clone(r.Weights)
		for _, i := range fold.Held {
			rare, timesHeld[i], weights[i] = rare+r.Strata[i], timesHeld[i]+2, 0
		}
		if rare != 2 || fold.Trained != 72 || !slices.Equal(fold.Weights, weights) {
			t.Errorf("%d of the rare class in %+v", rare, fold)
		}
	}
	if !slices.Equal(timesHeld, r.Weights) {
		t.Errorf("examples were held out %v times, doubled", timesHeld)
	}
}

func TestLargeSetsGetFewerFoldsAndASample(t *testing.T) {
	for _, want := range []struct {
		Request
		folds, used int
	}{
		{Request{Examples: 3}, 3, 3},
		{Request{Examples: 7000}, 2, 7000},
		{Request{Examples: 32_000}, 1, 16_000},
		{Request{Examples: 1000, Rows: 128_000}, 1, 250},
		{Request{Examples: 1000, Rows: 128_000, Folds: 3}, 3, 1000},
	} {
		if folds := Split(want.Request); len(folds) != want.folds || len(folds[0].Held)+folds[0].Trained != want.used {
			t.Errorf("%+v: %d folds, of %d and %d", want, len(folds), len(folds[0].Held), folds[0].Trained)
		}
	}
}

func TestLeadCountsOnlyDisagreements(t *testing.T) {
	rate := func(right int) (r Rating) {
		r.Add(Whole(10_000, nil).Held, nil, func(i int) (float64, float64) { return float64(min(max(right-i, 0), 1)), 1 })
		return r
	}
	better, worse := rate(5009), rate(5000)
	if lead := better.Lead(worse); math.Abs(lead-3) > 0.01 || worse.Lead(better) != -lead || worse.Score() != 0.5 || better.Lead(better) != 0 {
		t.Errorf("9 more right answers lead by %v standard errors", lead)
	}
	if lead := worse.Lead(Rating{}); !math.IsInf(lead, 1) {
		t.Errorf("a rating leads none by %v", lead)
	}
}
