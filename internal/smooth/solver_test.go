package smooth

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/hinge/hinge/internal/matrix"
	"github.com/hinge/hinge/internal/solver"
)

func TestSolveConvergesToNewtonSolution(t *testing.T) {
	for seed, cost := range []float64{1e-3, 0.1, 1, 10, 1e3} {
		t.Run(fmt.Sprint("C=", cost), func(t *testing.T) {
			p := generateProblem(uint64(seed), 60, cost, 1, 1, 2, 0.5)
			s, bounds := mustConverge(t, p.newConfig(), 1e-5)
			p.checkSolution(t, s, bounds, 1e-5)
		})
	}
}

// With more than maxWeightsForBFGS weights, the coordinate passes must converge without BFGS.
func TestCoordinateAscentConvergesWithoutBFGS(t *testing.T) {
	p := generateProblem(1, 60, 10, 1, 15, 0.2)
	config := p.newConfig()
	config.Dim = maxWeightsForBFGS + 1 // the added weights have no features, and stay 0
	s, bounds := mustConverge(t, config, 1e-5)
	_, optimum := p.solveByNewton(t)
	checkBracket(t, bounds, optimum)
	p.checkPrimal(t, bounds, s.Weights()[:p.dim])
	if s.Passes() <= minPassesBeforeBFGS {
		t.Errorf("converged in %d passes, expected a problem that needs more than %d", s.Passes(), minPassesBeforeBFGS)
	}
}

func TestEveryCertificateBracketsOptimum(t *testing.T) {
	p := generateProblem(2, 50, 10, 1, 30, 0.1)
	_, optimum := p.solveByNewton(t)
	for _, start := range [][]float32{nil, {5, -1, 20}} {
		for _, maxPasses := range []int{1, 2, 5, 20, 100} {
			config := p.newConfig()
			config.Start = start
			s := mustCreateSolver(t, config)
			last := solver.Bounds{Primal: math.Inf(1)}
			bounds, err := s.Solve(t.Context(), solver.StopCriteria{Tol: 1e-6, MaxPasses: maxPasses, Report: func(bounds solver.Bounds) {
				checkBracket(t, bounds, optimum)
				p.checkPrimal(t, bounds, s.Weights())
				if bounds.Primal > last.Primal || bounds.Dual < min(last.Dual, bounds.Primal) {
					t.Errorf("pass %d: the bounds widened from %+v to %+v", s.Passes(), last, bounds)
				}
				last = bounds
			}})
			if err != nil || bounds != last || math.IsInf(bounds.Primal, 1) || s.Passes() > maxPasses {
				t.Errorf("Start %v, MaxPasses %d: got %+v and error %v after %d passes, expected the last report %+v",
					start, maxPasses, bounds, err, s.Passes(), last)
			}
		}
	}
}

func TestCostsWeightExamples(t *testing.T) {
	p := generateProblem(3, 45, 1, 1, 2, 1)
	repeated := &testProblem{dim: p.dim}
	for i := range p.costs {
		p.costs[i] = float64(i % 3)
		for range i % 3 {
			repeated.features = append(repeated.features, p.features[i])
			repeated.labels = append(repeated.labels, p.labels[i])
			repeated.costs = append(repeated.costs, 1)
		}
	}
	p.features[0] = nil // an example of cost 0 must never be evaluated
	s, bounds := mustConverge(t, p.newConfig(), 1e-5)
	repeated.checkSolution(t, s, bounds, 1e-5)
}

func TestWarmStartAtOptimumNeedsFewerPasses(t *testing.T) {
	p := generateProblem(4, 80, 10, 1, 2, 1)
	cold, coldBounds := mustConverge(t, p.newConfig(), 1e-5)
	config := p.newConfig()
	config.Start = cold.Weights()
	warm, warmBounds := mustConverge(t, config, 1e-3)
	if warm.Passes() > cold.Passes()/3 || warmBounds.Primal > coldBounds.Primal {
		t.Errorf("the warm start took %d passes to %+v, and the cold start %d to %+v", warm.Passes(), warmBounds, cold.Passes(), coldBounds)
	}
}

func TestResultDoesNotDependOnWorkerCount(t *testing.T) {
	p := generateProblem(5, 200, 10, 1, 1000, 0.1)
	expected, expectedBounds := mustConverge(t, p.newConfig(), 1e-4)
	if expected.Passes() <= minPassesBeforeBFGS {
		t.Fatalf("converged in %d passes, expected a problem that reaches BFGS", expected.Passes())
	}
	for _, workerCount := range []int{2, 3, 300} {
		config := p.newConfig()
		config.Workers = workerCount
		actual, bounds := mustConverge(t, config, 1e-4)
		if bounds != expectedBounds || actual.Passes() != expected.Passes() || !slices.Equal(actual.Weights(), expected.Weights()) {
			t.Errorf("%d workers: got %v with %+v, expected %v with %+v", workerCount, actual.Weights(), bounds, expected.Weights(), expectedBounds)
		}
	}
}

// cancellingOracle calls cancel in call number cancelAt of Scores and Update together.
type cancellingOracle struct {
	Oracle
	cancel              func()
	callCount, cancelAt int
}

func (o *cancellingOracle) countCall() {
	o.callCount++
	if o.callCount == o.cancelAt {
		o.cancel()
	}
}

func (o *cancellingOracle) Scores(dst, w []float32, i int) {
	o.countCall()
	o.Oracle.Scores(dst, w, i)
}

func (o *cancellingOracle) Update(w []float32, i int, amounts []float32) {
	o.countCall()
	o.Oracle.Update(w, i, amounts)
}

// The cancellation points cover the curvature estimate, the warm start, coordinate passes, checks and BFGS.
func TestCancellationReturnsValidBounds(t *testing.T) {
	p := generateProblem(6, 8, 10, 1, 1000)
	_, optimum := p.solveByNewton(t)
	for _, start := range [][]float32{nil, {1, 0}} {
		var s *Solver
		for cancelAt := 1; ; cancelAt += 1 + cancelAt/32 {
			ctx, cancel := context.WithCancel(t.Context())
			oracle := &cancellingOracle{Oracle: p, cancel: cancel, cancelAt: cancelAt}
			config := p.newConfig()
			config.NewOracle = func() Oracle { return oracle }
			config.Start = start
			s = mustCreateSolver(t, config)
			lastReport := solver.Bounds{Primal: math.Inf(1)}
			bounds, err := s.Solve(ctx, solver.StopCriteria{Tol: 1e-5, MaxPasses: 1000, Report: func(b solver.Bounds) { lastReport = b }})
			cancel()
			if oracle.callCount < cancelAt {
				break
			}
			// Only the current example's Update may follow the cancellation.
			if err != nil || oracle.callCount > cancelAt+1 || bounds.Primal > lastReport.Primal || matrix.FindNonFinite(s.Weights()) >= 0 {
				t.Fatalf("Start %v, cancelled in call %d: got %v with %+v and error %v after %d calls; the last report was %+v",
					start, cancelAt, s.Weights(), bounds, err, oracle.callCount, lastReport)
			}
			checkBracket(t, bounds, optimum)
			if !math.IsInf(bounds.Primal, 1) {
				p.checkPrimal(t, bounds, s.Weights())
			}
		}
		if s.Passes() <= minPassesBeforeBFGS+2 {
			t.Errorf("Start %v: converged in %d passes, expected a problem that reaches BFGS", start, s.Passes())
		}
	}
}

func TestCancellationBeforeSolveKeepsStart(t *testing.T) {
	config := generateProblem(7, 10, 1, 1, 1).newConfig()
	config.Start = []float32{3, -4}
	s := mustCreateSolver(t, config)
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	bounds, err := s.Solve(ctx, solver.StopCriteria{Tol: 1e-3, MaxPasses: 10})
	if err != nil || !math.IsInf(bounds.Primal, 1) || s.Passes() != 0 || !slices.Equal(s.Weights(), config.Start) {
		t.Errorf("got %v with %+v and error %v after %d passes, expected Start with an infinite Primal", s.Weights(), bounds, err, s.Passes())
	}
}

func TestInvalidProblemsAreRejected(t *testing.T) {
	p := generateProblem(8, 10, 1, 1, 1)
	for _, partCount := range []int{-1, MaxParts} {
		config := p.newConfig()
		config.Parts = func(int) int { return partCount }
		if _, err := New(config); !errors.Is(err, matrix.ErrShape) {
			t.Errorf("%d parts per example: got error %v, expected ErrShape", partCount, err)
		}
	}
	p.costs[2] = 0 // the error must name the index in the problem, not among the examples with a cost
	p.features[7][0][1] = float32(math.NaN())
	for _, start := range [][]float32{nil, {1, 1}} {
		config := p.newConfig()
		config.Start = start
		_, err := mustCreateSolver(t, config).Solve(t.Context(), solver.StopCriteria{Tol: 1e-3, MaxPasses: 10})
		if !errors.Is(err, matrix.ErrNotFinite) || !strings.Contains(err.Error(), "example 7:") {
			t.Errorf("Start %v: got error %v, expected ErrNotFinite for example 7", start, err)
		}
	}
}

func TestChecksFollowScheduleWhileGapIsLarge(t *testing.T) {
	s := mustCreateSolver(t, generateProblem(9, 40, 10, 1, 1000).newConfig())
	var actual []int
	_, err := s.Solve(t.Context(), solver.StopCriteria{Tol: 1e-9, MaxPasses: 45, Report: func(solver.Bounds) { actual = append(actual, s.Passes()) }})
	if expected := []int{earlyCheckPass, 16, 28, 40, 45}; err != nil || !slices.Equal(actual, expected) {
		t.Errorf("got checks after passes %v and error %v, expected %v", actual, err, expected)
	}
}
