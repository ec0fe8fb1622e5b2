package hinge_test

import (
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"reflect"
	"testing"

	"github.com/hinge/hinge"
	"github.com/hinge/hinge/hingetest"
	"github.com/hinge/hinge/internal/modeltest"
)

func generateBags(count int) (p bags) {
	rng := rand.New(rand.NewPCG(1, 0))
	for i := range count {
		items := make([][3]float32, 2)
		for k := range items {
			items[k] = [3]float32{float32(rng.NormFloat64()), float32(rng.NormFloat64()), 1}
		}
		items[rng.IntN(len(items))][0] += float32(i%2) * 4
		p.items, p.positive = append(p.items, items), append(p.positive, i%2 == 1)
	}
	return p
}

func (p bags) listOutputs(i int) []bagOutput {
	outputs := []bagOutput{{}}
	for item := range p.items[i] {
		outputs = append(outputs, bagOutput{true, item})
	}
	return outputs
}

func (p bags) isTruth(i int, y bagOutput) bool { return y.positive == p.positive[i] }

// computeObjective returns the non-convex objective at C = 1, by enumeration.
func (p bags) computeObjective(w []float32) (total float64) {
	for _, weight := range w {
		total += float64(weight) * float64(weight) / 2
	}
	for i := range p.items {
		maxAugmentedScore, maxTruthScore := math.Inf(-1), math.Inf(-1)
		for _, y := range p.listOutputs(i) {
			var score float64
			for j, feature := range hinge.FeatureVector(p, i, y) {
				score += float64(w[j]) * feature
			}
			maxAugmentedScore = max(maxAugmentedScore, p.Loss(i, y)+score)
			if p.isTruth(i, y) {
				maxTruthScore = max(maxTruthScore, score)
			}
		}
		total += maxAugmentedScore - maxTruthScore
	}
	return total
}

func mustTrainLatent(t *testing.T, p bags, opts hinge.LatentOptions) hinge.LatentResult {
	t.Helper()
	return modeltest.Must[hinge.LatentResult](t)(hinge.TrainLatent(t.Context(), p, opts))
}

func TestRoundObjectivesAreExactAndNonIncreasing(t *testing.T) {
	p := generateBags(80)
	if err := hingetest.CheckLatent(p, p.listOutputs, p.isTruth); err != nil {
		t.Fatal(err)
	}
	var objectives []float64
	result := mustTrainLatent(t, p, hinge.LatentOptions{Round: func(r hinge.LatentRound) {
		if expected := p.computeObjective(r.Weights); !(math.Abs(r.Objective-expected) <= 1e-6*expected) || r.Round > 0 && r.Objective > objectives[r.Round-1] {
			t.Errorf("round %d has objective %v after %v, and the objective at its weights is %v", r.Round, r.Objective, objectives, expected)
		}
		objectives = append(objectives, r.Objective)
	}})
	if result.Stop != hinge.Converged || result.Objective != objectives[result.Rounds-1] || result.Objective > 0.9*objectives[0] {
		t.Errorf("got %+v after %v", result, objectives)
	}

	warm := mustTrainLatent(t, p, hinge.LatentOptions{MaxRounds: 1, Start: result.Weights})
	if warm.Stop != hinge.NotConverged || !(warm.Objective <= result.Objective*(1+1e-9)) {
		t.Errorf("one round from objective %v gave %+v", result.Objective, warm)
	}
}

func TestRestartsDoNotDependOnWorkers(t *testing.T) {
	p, minObjective := generateBags(40), math.Inf(1)
	one := mustTrainLatent(t, p, hinge.LatentOptions{Restarts: 3, Round: func(r hinge.LatentRound) { minObjective = min(minObjective, r.Objective) }})
	six := mustTrainLatent(t, p, hinge.LatentOptions{Restarts: 3, Workers: 6})
	if !reflect.DeepEqual(one, six) || one.Objective != minObjective {
		t.Errorf("one worker gave %+v and six %+v; the lowest objective was %v", one, six, minObjective)
	}
}

func TestDegenerateSolutionIsAnError(t *testing.T) {
	p := bags{items: [][][3]float32{{{1, 2, 1}}, {{1, 2, 1}}}, positive: []bool{true, false}}
	if _, err := hinge.TrainLatent(t.Context(), p, hinge.LatentOptions{Restarts: 2}); !errors.Is(err, hinge.ErrDegenerate) {
		t.Errorf("got error %v", err)
	}
}

func TestCancellingLatentTrainingKeepsTheLastRound(t *testing.T) {
	p := generateBags(80)
	ctx, cancel := context.WithCancel(t.Context())
	var lastObjective float64
	opts := hinge.LatentOptions{Restarts: 3, Round: func(r hinge.LatentRound) { lastObjective = r.Objective; cancel() }}
	actual, err := hinge.TrainLatent(ctx, p, opts)
	if err != nil || actual.Stop != hinge.Cancelled || actual.Objective != lastObjective || !(math.Abs(p.computeObjective(actual.Weights)/lastObjective-1) <= 1e-6) {
		t.Errorf("got %+v and error %v after objective %v", actual, err, lastObjective)
	}
	actual, err = hinge.TrainLatent(ctx, p, opts)
	if err != nil || actual.Stop != hinge.Cancelled || len(actual.Weights) != 3 {
		t.Errorf("cancelled from the start: got %+v and error %v", actual, err)
	}
}
