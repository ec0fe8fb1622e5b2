package hinge_test

import (
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/hinge/hinge"
	"github.com/hinge/hinge/kernels"
)

// choiceProblem is a conditional logit model: each example selects one of its own options, and each option is a part.
type choiceProblem struct {
	options [][][]float32
	chosen  []int
}

func newChoiceProblem(seed uint64, examples, dim int, sharpness float64) *choiceProblem {
	rng, c := rand.New(rand.NewPCG(seed, 0)), &choiceProblem{}
	for range examples {
		options, best, maxUtility := make([][]float32, 1+rng.IntN(4)), 0, math.Inf(-1)
		for k := range options {
			for j := range dim {
				options[k] = append(options[k], float32(rng.NormFloat64()*float64(1+j)))
			}
			if utility := sharpness*float64(options[k][0]) + rng.NormFloat64(); utility > maxUtility {
				best, maxUtility = k, utility
			}
		}
		c.options, c.chosen = append(c.options, options), append(c.chosen, best)
	}
	return c
}

func (c *choiceProblem) Size() (examples, dim int) { return len(c.options), len(c.options[0][0]) }

func (c *choiceProblem) Parts(i int) int { return len(c.options[i]) }

func (c *choiceProblem) PartFeatures(phi *hinge.Features, i, part int) {
	phi.AddDense(0, c.options[i][part], 1)
}

func (c *choiceProblem) LogLoss(gradient, scores []float32, i int) float64 {
	logPartition := kernels.LogSumExp(scores)
	for k, score := range scores {
		gradient[k] = float32(math.Exp(float64(score) - float64(logPartition)))
	}
	gradient[c.chosen[i]]--
	return float64(logPartition) - float64(scores[c.chosen[i]])
}

// computeObjective returns the objective at w in float64, and the lower bound on the optimum that its gradient gives.
func (c *choiceProblem) computeObjective(w []float32, opts hinge.TrainOptions) (value, bound float64) {
	gradient := make([]float64, len(w))
	for j, weight := range w {
		gradient[j] = float64(weight)
		value += gradient[j] * gradient[j] / 2
	}
	for i, options := range c.options {
		cost, odds, total := opts.C, make([]float64, len(options)), 0.0
		if opts.ExampleWeights != nil {
			cost *= opts.ExampleWeights[i]
		}
		for k, option := range options {
			for j, weight := range w {
				odds[k] += float64(weight) * (float64(option[j]) - float64(options[c.chosen[i]][j]))
			}
			odds[k] = math.Exp(odds[k])
			total += odds[k]
		}
		value += cost * math.Log(total)
		for k, option := range options {
			for j := range w {
				gradient[j] += cost * odds[k] / total * (float64(option[j]) - float64(options[c.chosen[i]][j]))
			}
		}
	}
	bound = value
	for _, g := range gradient {
		bound -= g * g / 2
	}
	return value, bound
}

func trainLogistic(t *testing.T, p hinge.LogisticProblem, opts hinge.TrainOptions) hinge.TrainResult {
	t.Helper()
	result, err := hinge.TrainLogistic(t.Context(), p, opts)
	if err != nil || result.Stop != hinge.Converged {
		t.Fatalf("C %v: %v after %d passes, with %+v; error %v", opts.C, result.Stop, result.Passes, result.Certificate, err)
	}
	return result
}

func TestLogisticCertificateBracketsTheOptimum(t *testing.T) {
	cases := uint64(120)
	if testing.Short() {
		cases = 12
	}
	for seed := range cases {
		p := newChoiceProblem(seed, []int{1, 2, 7, 60}[seed%4], 1+int(seed%5), []float64{0, 1, 100}[seed%3])
		opts := hinge.TrainOptions{C: math.Pow(10, float64(seed%7)-4), Seed: seed}
		for i := 0; i < len(p.chosen) && seed%2 == 1; i++ {
			opts.ExampleWeights = append(opts.ExampleWeights, float64((i+1)%3))
		}
		actual := trainLogistic(t, p, opts)
		opts.Tol = 1e-5
		optimum, bound := p.computeObjective(trainLogistic(t, p, opts).Weights, opts)
		value, _ := p.computeObjective(actual.Weights, opts)
		if tolerance := 1e-5 * value; !(math.Abs(actual.Primal-value) <= tolerance) || !(actual.Dual <= optimum+tolerance && actual.Gap() <= 1e-3) {
			t.Errorf("seed %d: %+v, but the objective at the weights is %v and the optimum is at most %v", seed, actual.Certificate, value, optimum)
		}
		if opts.C <= 0.01 && !(optimum-bound <= 1e-3*optimum) {
			t.Errorf("seed %d: the gradient bounds the optimum only between %v and %v", seed, bound, optimum)
		}
	}
}

func TestLogisticIsTheSameForAnyWorkers(t *testing.T) {
	p := newChoiceProblem(1, 300, 3, 1)
	expected := trainLogistic(t, p, hinge.TrainOptions{})
	for _, workers := range []int{-1, 2, 5} {
		actual := trainLogistic(t, p, hinge.TrainOptions{Workers: workers})
		if actual.Certificate != expected.Certificate || !slices.Equal(actual.Weights, expected.Weights) {
			t.Errorf("%d workers: %+v, expected %+v", workers, actual, expected)
		}
	}
}

func TestLogisticWarmStart(t *testing.T) {
	p := newChoiceProblem(1, 200, 4, 1)
	cold := trainLogistic(t, p, hinge.TrainOptions{C: 10, Tol: 1e-5})
	warm := trainLogistic(t, p, hinge.TrainOptions{C: 10, Start: cold.Weights})
	if warm.Passes > cold.Passes/3 || warm.Primal > cold.Primal {
		t.Errorf("%d passes to %v, after %d to %v", warm.Passes, warm.Primal, cold.Passes, cold.Primal)
	}
}

func TestLogisticStopsEarlyWithItsBestWeights(t *testing.T) {
	p := newChoiceProblem(1, 100, 4, 1)
	ctx, cancel := context.WithCancel(t.Context())
	var reported hinge.Progress
	opts := hinge.TrainOptions{C: 100, Tol: 1e-12, Progress: func(p hinge.Progress) { reported = p; cancel() }}
	actual, err := hinge.TrainLogistic(ctx, p, opts)
	if value, _ := p.computeObjective(actual.Weights, opts); err != nil || actual.Stop != hinge.Cancelled || actual.Certificate != reported.Certificate || !(math.Abs(value/actual.Primal-1) <= 1e-5) {
		t.Errorf("cancelled: %+v with objective %v, after %+v; error %v", actual, value, reported, err)
	}
	actual, err = hinge.TrainLogistic(ctx, p, opts)
	if err != nil || actual.Stop != hinge.Cancelled || !math.IsInf(actual.Primal, 1) {
		t.Errorf("cancelled before the start: %+v, %v", actual, err)
	}
	opts.MaxPasses = 2
	actual, err = hinge.TrainLogistic(t.Context(), p, opts)
	if err != nil || actual.Stop != hinge.NotConverged || actual.Passes != 2 || math.IsInf(actual.Primal, 1) {
		t.Errorf("at the limit: %+v, %v", actual, err)
	}
}

type oversizedProblem struct{ *choiceProblem }

func (oversizedProblem) Parts(int) int { return math.MaxInt32 }

func TestLogisticRejectsInvalidInput(t *testing.T) {
	p := newChoiceProblem(1, 20, 2, 1)
	if _, err := hinge.TrainLogistic(t.Context(), oversizedProblem{p}, hinge.TrainOptions{}); !errors.Is(err, kernels.ErrShape) {
		t.Errorf("too many parts: %v", err)
	}
	if _, err := hinge.TrainLogistic(t.Context(), p, hinge.TrainOptions{Loss: 3}); err == nil {
		t.Error("Loss 3 was accepted")
	}
	p.options[7][0][1] = float32(math.NaN())
	if _, err := hinge.TrainLogistic(t.Context(), p, hinge.TrainOptions{}); !errors.Is(err, kernels.ErrNotFinite) {
		t.Errorf("a NaN: %v", err)
	}
}

func TestLogisticConvergesOnBadlyScaledColumns(t *testing.T) {
	p := newChoiceProblem(1, 150, 4, 1)
	for _, options := range p.options {
		for _, option := range options {
			option[1], option[2], option[3] = option[1]*1e4, option[2]*30, option[3]*0.01
		}
	}
	opts := hinge.TrainOptions{C: 10, MaxPasses: 300}
	expected := trainLogistic(t, p, opts)
	for j := range expected.Weights {
		for step := float32(1); step*step > 1e-16; step *= -0.5 {
			perturbed := slices.Clone(expected.Weights)
			perturbed[j] += step
			if value, _ := p.computeObjective(perturbed, opts); !(value >= expected.Dual*(1-1e-6)) {
				t.Fatalf("%+v, but moving weight %d by %v gives %v", expected.Certificate, j, step, value)
			}
		}
	}
	opts.Workers = 3
	if actual := trainLogistic(t, p, opts); actual.Certificate != expected.Certificate || !slices.Equal(actual.Weights, expected.Weights) {
		t.Errorf("3 workers: %+v, expected %+v", actual, expected)
	}
}
