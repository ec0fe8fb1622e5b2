package multiclass

import (
	"context"
	"errors"

	"github.com/hinge/hinge"
)

// Where no class is ever more likely than not, the hinge loss is least at w = 0, and the order of the scores near
// there is noise. The logistic loss has no such fault.
const (
	// collapsedShare is the share of the objective at w = 0 above which a model is suspect.
	collapsedShare = 0.9
	// rescueGain is the gain in accuracy that makes the logistic loss worth taking unasked.
	rescueGain = 0.01
)

func (t trainer) hasCollapsed(f fitResult) bool {
	if f.Stop == hinge.Cancelled || t.problems[0].Outputs() < 3 {
		return false
	}
	_, lossAtZero := t.trainingMarks(t.search.Baseline)
	return f.Primal > collapsedShare*f.C*lossAtZero
}

// rescue returns the logistic model if it is right on more of the training rows.
func (t trainer) rescue(ctx context.Context, collapsed fitResult) (fitResult, error) {
	smooth, err := t.trainWithLoss(ctx, hinge.Logistic)
	if smooth.Stop == hinge.Cancelled || err != nil && errors.Is(err, ctx.Err()) {
		collapsed.Stop = hinge.Cancelled
		if err != nil {
			return collapsed, nil
		}
	}
	if err != nil || t.accuracy(smooth) < t.accuracy(collapsed)+rescueGain {
		return collapsed, err
	}
	return smooth, nil
}

func (t trainer) accuracy(f fitResult) float64 {
	earned, possible := t.trainingMarks(func(i int) (float64, float64) { return t.search.Variants[f.variant].Score(f.Weights, i) })
	return earned / possible
}

func (t trainer) trainingMarks(mark func(i int) (earned, possible float64)) (earned, possible float64) {
	for i := range t.search.Examples {
		weight := 1.0
		if weights := t.set.Options.ExampleWeights; weights != nil {
			weight = weights[i]
		}
		got, most := mark(i)
		earned, possible = earned+weight*got, possible+weight*most
	}
	return earned, possible
}
