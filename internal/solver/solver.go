// Package solver trains structural SVMs by block-coordinate ascent on the dual, inside a proximal-point method.
//
// Each example has a working set of outputs whose dual variables α sum to its cost. They define the weights
//
//	v = Σ_i Σ_y α_iy (Φ(x_i, y_i) − Φ(x_i, y))
//
// and the dual objective Σ α Δ − ½‖v‖². Plain dual ascent scores with v, and converges slowly when C·‖Φ‖² is large, because
// a small change of α then changes every score by a large amount. So each pass here works on a problem with an added
// proximal term centred on z, the weights at the end of the previous pass, and scores with
//
//	w = θ·v + (1 − θ)·z
//
// Steps in α are then 1/θ times as long, and at a fixed point w = z = v. The duality gap of the original problem is the
// proximal residual ½‖w − v‖² plus a term for each example. A step-size controller adjusts θ to balance the two parts.
//
// The dual variables are stored in working sets for any Oracle, and in sparse lists for a Scanner.
//
// The certificate depends on none of this: it takes the primal objective from a full oracle pass
// and the dual objective from the dual variables alone, both in float64.
package solver

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"

	"github.com/hinge/hinge/internal/matrix"
)

// Config holds the parameters common to New and NewScanning.
type Config struct {
	// Costs holds each example's C. The solver takes ownership of the slice.
	Costs []float64
	Dim   int
	// Start is nil, or the initial proximal centre and the first candidate for the best weights.
	Start   []float32
	Seed    uint64
	Workers int
}

// StopCriteria holds the relative duality gap and the pass limit at which Solve returns.
type StopCriteria struct {
	Tol       float64
	MaxPasses int
	// Report, unless nil, is called after each full oracle pass.
	Report func(Bounds)
}

// dualStore holds every example's dual variables. Methods that take a worker may run concurrently for different workers and examples.
type dualStore interface {
	// updateExample takes a block-coordinate step on example i. If search is set, it first asks the oracle for new outputs.
	updateExample(w []float32, i int, cost, theta float64, search bool) stepResult
	// prepareBatch announces up to batchSize examples that the worker will next search or evaluate, in that order.
	prepareBatch(worker int, w []float32, examples []int32)
	// prefetchExamples is given the remaining examples of the pass, starting with the current one.
	prefetchExamples(upcoming []int32)
	// findMaxViolation returns the example's largest violation, computed in float64. norm is ‖w‖.
	findMaxViolation(worker int, w []float32, norm float64, i int) oracleResult
	// enableExactOracle switches findMaxViolation to a slower, more precise oracle. It returns false if there is no more precise one.
	enableExactOracle() bool
	// rebuildWeights computes v from the dual variables, and returns their sums in float64.
	rebuildWeights(v []float32, exampleIndices []int32, costs []float64) dualSums
	// scaleAlphas multiplies the dual variables other than the ground truth's by growth, and assigns it the remainder of cost.
	scaleAlphas(i int, growth, cost float64)
	// findMaxLoss returns the largest loss of any output, and that output's squared distance from the ground truth.
	findMaxLoss(worker int, zero []float32, i int) (loss, distance float64)
	// completeLatent replaces the ground truth by its latent completion under w, unless that scores lower, and returns the gain in score.
	completeLatent(worker int, w []float32, i int) (gain float64, changed bool)
}

// stepResult is the result of a step on one example. With at most four fields, it stays in registers.
type stepResult struct {
	foundViolator  bool
	gap, lossDelta float64
	// alphaSum is the sum of the dual variables other than the ground truth's.
	alphaSum float64
}

func (r stepResult) hasMoved() bool { return r.gap > 0 }

// Solver holds the dual variables and the best weights so far.
type Solver struct {
	dual  dualStore
	costs []float64
	// exampleIndices lists the examples with a positive cost. The others are ignored.
	exampleIndices []int32
	backoffs       []backoff
	workerCount    int
	rng            *rand.Rand
	// order lists the examples of a pass, and searchBatch the next batch of those that will call the oracle.
	order, searchBatch []int32
	passes             int

	iterate
	bestWeights []float32
	bounds      Bounds
	// lastSums is the result of the last rebuildDual.
	lastSums dualSums
	// violations holds each example's result from the last full oracle pass, and evaluatedNorm the norm of that pass's weights.
	violations    []violation
	evaluatedNorm float64
	// startUnevaluated reports that bestWeights holds Config.Start, whose objective is not known yet.
	startUnevaluated bool
}

func newSolver(c Config) (*Solver, error) {
	n := len(c.Costs)
	if n > math.MaxInt32 {
		return nil, fmt.Errorf("%w: %d examples exceed the limit of %d", matrix.ErrShape, n, math.MaxInt32)
	}
	s := &Solver{
		costs:            c.Costs,
		backoffs:         make([]backoff, n),
		workerCount:      max(min(c.Workers, n), 1),
		rng:              rand.New(rand.NewPCG(c.Seed, 0)),
		bestWeights:      matrix.AllocateVector(c.Dim),
		bounds:           Bounds{Primal: math.Inf(1)},
		violations:       make([]violation, n),
		startUnevaluated: c.Start != nil,
	}
	for i, cost := range c.Costs {
		if cost > 0 {
			s.exampleIndices = append(s.exampleIndices, int32(i))
		}
	}
	return s, nil
}

// setDual completes construction. In d, only the ground truths' dual variables may be nonzero.
func (s *Solver) setDual(d dualStore, start []float32) {
	s.dual = d
	s.stepController = stepController{theta: 1}
	if !s.highDimensional {
		s.stepController = newStepController(s.estimateCurvature())
	}
	matrix.Copy(s.bestWeights, start)
}

// estimateCurvature estimates, on a sample, how far moving an example's whole cost to another output changes its margin,
// relative to its loss. s.bestWeights must be zero.
func (s *Solver) estimateCurvature() float64 {
	const sampleCount = 64
	var curvatureSum, lossSum float64
	for position := 0; position < len(s.exampleIndices); position += max(len(s.exampleIndices)/sampleCount, 1) {
		loss, distance := s.dual.findMaxLoss(0, s.bestWeights, int(s.exampleIndices[position]))
		curvatureSum += s.costs[s.exampleIndices[position]] * distance
		lossSum += loss
	}
	if lossSum == 0 {
		return 0
	}
	return curvatureSum / lossSum
}

// RaiseCosts multiplies every cost by ratio, which must be at least 1. The dual variables other than the ground truths' are scaled
// by the factor in [1, ratio] that maximises the dual objective: near ratio on noisy data, and 1 on separable data.
func (s *Solver) RaiseCosts(ratio float64) {
	growth := ratio
	if s.lastSums.squaredNorm > 0 {
		growth = max(min(s.lastSums.loss/s.lastSums.squaredNorm, ratio), 1)
	}
	for _, i := range s.exampleIndices {
		s.costs[i] *= ratio
		s.dual.scaleAlphas(int(i), growth, s.costs[i])
		s.backoffs[i] = backoff{}
	}
	s.theta = clampTheta(s.theta / math.Sqrt(growth))
	s.bounds = Bounds{Primal: math.Inf(1)}
}

// Weights returns the best weights so far. The next Solve overwrites them.
func (s *Solver) Weights() []float32 { return s.bestWeights }

// Passes returns the number of passes so far.
func (s *Solver) Passes() int { return s.passes }

const (
	// initialGapRatio is the typical ratio of the true duality gap at the averaged weights to the estimate at w.
	initialGapRatio = 0.8
	// A check is due after visitsPerCheck visits per example, or after passesPerCheck passes, which may skip most examples.
	// Later intervals are longer.
	visitsPerCheck = 12
	passesPerCheck = 100
)

// Solve runs until criteria are met or ctx is cancelled, and returns the bounds for Weights.
// Several solvers may use the same workspace, one at a time.
func (s *Solver) Solve(ctx context.Context, criteria StopCriteria, workspace *Workspace) (Bounds, error) {
	if s.startUnevaluated {
		s.startUnevaluated = false
		if err := s.evaluatePrimal(ctx, s.bestWeights); err != nil {
			return Bounds{}, err
		}
	}
	s.attachWorkspace(workspace, len(s.bestWeights))
	s.rebuildDual()
	s.restartAt(s.bestWeights)
	schedule := CheckSchedule{
		Tol: criteria.Tol, GapRatio: initialGapRatio, MaxCalibrationGap: math.Inf(1), Interval: visitsPerCheck * int64(len(s.exampleIndices)),
	}
	var visitCount int64
	nextCheckPass := passesPerCheck
	for pass := 1; pass <= criteria.MaxPasses && !s.bounds.IsWithin(criteria.Tol); pass++ {
		stats, err := s.runPass(ctx)
		if err != nil {
			return Bounds{}, err
		}
		if ctx.Err() != nil {
			break
		}
		estimate := s.takeProximalStep(stats).Gap()
		visitCount += int64(stats.visits)
		if !schedule.IsDue(estimate, visitCount) && pass < min(nextCheckPass, criteria.MaxPasses) {
			continue
		}
		if err := s.updateBounds(ctx, criteria.Tol); err != nil {
			return Bounds{}, err
		}
		schedule.RecordCheck(estimate, s.bounds.Gap(), visitCount)
		nextCheckPass = pass + max(passesPerCheck, pass/2)
		if criteria.Report != nil && ctx.Err() == nil {
			criteria.Report(s.bounds)
		}
	}
	if math.IsInf(s.bounds.Primal, 1) { // cancelled before any weights were evaluated
		matrix.Copy(s.bestWeights, s.mean)
	}
	return s.bounds, nil
}
