package hinge_test

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/hinge/hinge"
	"github.com/hinge/hinge/internal/modeltest"
	"github.com/hinge/hinge/kernels"
)

// inexactProblem has an oracle that never returns the last class.
type inexactProblem struct{ classes }

func (p inexactProblem) Inexact() bool { return true }

func (p inexactProblem) MostViolated(w []float32, i, _ int) int {
	p.count--
	return p.findBestClass(w, i, 1)
}

func TestInexactOracleReportsOnlyDualBound(t *testing.T) {
	p := generateClasses(1, 40, 4, 3, 1, 0)
	optimum := mustTrain(t, p, hinge.TrainOptions{}).Primal
	objectives := []float64{}
	opts := hinge.LatentOptions{
		Progress: func(progress hinge.Progress) { objectives = append(objectives, progress.Primal) },
		Round:    func(round hinge.LatentRound) { objectives = append(objectives, round.Primal, round.Objective) },
	}
	convex := modeltest.Must[hinge.TrainResult](t)(hinge.Train(t.Context(), inexactProblem{p}, opts.TrainOptions))
	latent := modeltest.Must[hinge.LatentResult](t)(hinge.TrainLatent(t.Context(), inexactProblem{p}, opts))
	for _, actual := range []hinge.TrainResult{convex, latent.TrainResult} {
		if actual.Stop != hinge.Unproven || !(actual.Dual > 0 && actual.Dual <= optimum) || actual.Gap() != 1 {
			t.Errorf("%v with %+v, where the optimum is %v", actual.Stop, actual.Certificate, optimum)
		}
	}
	objectives = append(objectives, convex.Primal, latent.Primal, latent.Objective)
	if len(objectives) < 7 || !math.IsInf(slices.Min(objectives), 1) {
		t.Errorf("the reported objectives were %v, expected at least 7, all +Inf", objectives)
	}
}

// impreciseProblem has a Stepper whose scores lose precision to a large common term, as those of a column of timestamps do.
type impreciseProblem struct{ classes }

func (p impreciseProblem) NewStepper() hinge.Stepper[int] { return impreciseStepper(p) }

type impreciseStepper impreciseProblem

func (s impreciseStepper) computeImpreciseScore(w []float32, i, y int) float64 {
	return float64(float32(s.computeScore(w, i, y) + 1<<22))
}

func (s impreciseStepper) Scores(dst []float64, w []float32, i int, ys []int) {
	for k, y := range ys {
		dst[k] = s.computeImpreciseScore(w, i, y)
	}
}

func (s impreciseStepper) MostViolated(w []float32, i, _ int) (best int, value float64) {
	for y := range s.count {
		if v := s.computeImpreciseScore(w, i, y) + s.Loss(i, y); v > value {
			best, value = y, v
		}
	}
	return best, value
}

func (s impreciseStepper) Distances(dst []float64, i, y int, ys []int) {
	for k, other := range ys {
		dst[k] = 0
		for _, x := range s.x[i] {
			dst[k] += 2 * float64(x*x) * min(math.Abs(float64(y-other)), 1)
		}
	}
}

func (s impreciseStepper) Update(w []float32, i int, ys []int, steps []float64) {
	for k, y := range ys {
		for j, x := range s.x[i] {
			w[y*len(s.x[i])+j] += float32(steps[k]) * x
		}
	}
}

func TestPrimalIsExactWithImpreciseStepper(t *testing.T) {
	p := generateClasses(2, 50, 4, 6, 1, 0)
	actual := modeltest.Must[hinge.TrainResult](t)(hinge.Train(t.Context(), impreciseProblem{p}, hinge.TrainOptions{MaxPasses: 5}))
	if expected := p.computeObjective(actual.Weights, 1); !(math.Abs(actual.Primal-expected) <= 1e-9*expected) {
		t.Errorf("primal %v, but the objective at the weights is %v", actual.Primal, expected)
	}
}

// hookedProblem calls onCall on entry to each method that a trainer uses.
type hookedProblem struct {
	classes
	onCall func(method string)
}

func (p hookedProblem) Features(phi *hinge.Features, i, y int) {
	p.onCall("Features")
	p.classes.Features(phi, i, y)
}
func (p hookedProblem) Loss(i, y int) float64              { p.onCall("Loss"); return p.classes.Loss(i, y) }
func (p hookedProblem) Start(*rand.Rand, int) []int        { p.onCall("Start"); return p.y }
func (p hookedProblem) Complete(_ []float32, i, _ int) int { p.onCall("Complete"); return p.y[i] }
func (p hookedProblem) MostViolated(w []float32, i, _ int) int {
	p.onCall("MostViolated")
	return p.findBestClass(w, i, 1)
}

func TestCallbackPanicPropagatesAfterWorkersStop(t *testing.T) {
	problem := generateClasses(3, 24, 3, 3, 2, 0)
	// With Start, both workers evaluate the starting weights first. With two restarts, each runs on its own worker.
	for _, opts := range []hinge.LatentOptions{{Start: make([]float32, 9)}, {Restarts: 2}} {
		for _, method := range []string{"MostViolated", "Features", "Loss", "Complete", "Start", "Progress", "Round"} {
			var calls atomic.Int64
			var returned atomic.Bool
			p := hookedProblem{problem, func(called string) {
				if returned.Load() {
					t.Errorf("%s was called after the trainer returned", called)
				}
				if called == method && (calls.Add(1) > 60 || method == "Start" || method == "Progress" || method == "Round" || method == "Complete" && calls.Load() > 30) {
					runtime.Gosched()
					panic("injected panic in " + method)
				}
			}}
			if method == "Start" && opts.Start != nil {
				continue
			}
			opts.Workers, opts.Progress, opts.Round = 2, func(hinge.Progress) { p.onCall("Progress") }, func(hinge.LatentRound) { p.onCall("Round") }
			func() {
				defer func() {
					returned.Store(true)
					if actual := fmt.Sprint(recover()); !strings.Contains(actual, "injected panic in "+method) {
						t.Errorf("a panic in %s with %d restarts was recovered as %q", method, opts.Restarts, actual)
					}
				}()
				_, _ = hinge.TrainLatent(t.Context(), p, opts)
			}()
		}
	}
	if actual, expected := mustTrain(t, problem, hinge.TrainOptions{Workers: 2}), mustTrain(t, problem, hinge.TrainOptions{Workers: -1}); !reflect.DeepEqual(actual, expected) {
		t.Errorf("after the panics, two workers gave %+v and one %+v", actual, expected)
	}
}

func TestErrorsWrapSentinelErrors(t *testing.T) {
	p, broken := generateClasses(4, 10, 2, 2, 1, 0), generateClasses(4, 10, 2, 2, 1, 0)
	broken.x[3][1] = float32(math.NaN())
	for name, c := range map[string]struct {
		p        classes
		opts     hinge.LatentOptions
		expected error
	}{
		"a feature":   {broken, hinge.LatentOptions{}, kernels.ErrNotFinite},
		"C":           {p, hinge.LatentOptions{C: math.Inf(1)}, kernels.ErrNotFinite},
		"the weights": {p, hinge.LatentOptions{ExampleWeights: []float64{1}}, kernels.ErrShape},
		"the passes":  {p, hinge.LatentOptions{MaxPasses: -1}, kernels.ErrShape},
		"restarts":    {p, hinge.LatentOptions{Restarts: 1_000_000_000}, kernels.ErrShape},
	} {
		if _, err := hinge.TrainLatent(t.Context(), c.p, c.opts); !errors.Is(err, c.expected) {
			t.Errorf("%s: got %v, expected %v", name, err, c.expected)
		}
	}
}
