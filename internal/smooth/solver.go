// Package smooth trains log-linear models by block-coordinate ascent on the dual, inside an accelerated proximal-point method.
//
// An example's loss is a convex function of its parts' scores, so each tangent plane is a global lower bound on it, and so is
// any convex combination of tangents. Each example keeps one such plane, with an intercept and a slope for each part.
// With the planes substituted for the losses, the objective has its minimum at
//
//	v = −Σ_i C_i Σ_part slope·features
//
// where its value is Σ C_i intercept_i − ½‖v‖². That is the dual objective. As in block-coordinate Frank-Wolfe, a step moves
// one example's plane towards the tangent at the current weights, by the step size in [0, 1] that maximises the dual objective.
//
// Those step sizes are small when C·‖Φ‖² is large. So, as in package solver, each pass works on a problem with an added proximal
// term centred on z, and scores with w = θ·v + (1 − θ)·z. The centre is then extrapolated past w with Nesterov momentum.
//
// If that converges slowly on a problem with few weights, the solver switches to BFGS.
package smooth

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"

	"github.com/hinge/hinge/internal/matrix"
	"github.com/hinge/hinge/internal/solver"
)

// MaxParts limits the total number of parts of all the examples.
const MaxParts = math.MaxInt32

// Oracle is hinge.LogisticStepper.
type Oracle interface {
	Scores(dst, w []float32, i int)
	LogLoss(gradient, scores []float32, i int) float64
	Update(w []float32, i int, amounts []float32)
	SquaredNorm(i int, amounts []float32) float64
}

// Config describes a problem.
type Config struct {
	NewOracle func() Oracle
	Parts     func(i int) int
	// Costs holds each example's C.
	Costs []float64
	Dim   int
	// Start is nil, or the initial proximal centre and the first candidate for the best weights.
	Start   []float32
	Seed    uint64
	Workers int
}

// example is the state of an example with a positive cost.
type example struct {
	index int
	cost  float64
	// The plane's slopes are Solver.slopes[slopeStart:slopeEnd].
	slopeStart, slopeEnd int
	intercept            float64
	// gap is the example's term of the duality gap at its last visit: cost times the distance from the plane up to the loss.
	gap float64
	// visitCredit grows in each pass, faster for a larger gap, and each visit subtracts 1.
	visitCredit float64
}

// Solver holds the planes and the best weights so far.
type Solver struct {
	examples []example
	slopes   []float32
	workers  []*worker
	rng      *rand.Rand
	order    []int32
	passes   int

	iterate
	bestWeights []float32
	bounds      solver.Bounds
	hasStart    bool
}

// New returns a solver whose planes are all 0.
func New(c Config) (*Solver, error) {
	s := &Solver{rng: rand.New(rand.NewPCG(c.Seed, 0)), bounds: solver.Bounds{Primal: math.Inf(1)}, hasStart: c.Start != nil}
	totalParts := 0
	for i, cost := range c.Costs {
		if cost == 0 {
			continue
		}
		partCount := c.Parts(i)
		if partCount < 0 {
			return nil, fmt.Errorf("%w: example %d has %d parts", matrix.ErrShape, i, partCount)
		}
		if partCount > MaxParts-totalParts || len(s.examples) == math.MaxInt32 {
			return nil, fmt.Errorf("%w: the total number of parts, such as rows × classes, exceeds the logistic loss's limit of %d", matrix.ErrShape, MaxParts)
		}
		s.examples = append(s.examples, example{index: i, cost: cost, slopeStart: totalParts, slopeEnd: totalParts + partCount})
		totalParts += partCount
	}
	s.slopes, s.bestWeights, s.iterate = make([]float32, totalParts), matrix.AllocateVector(c.Dim), newIterate(c.Dim)
	matrix.Copy(s.bestWeights, c.Start)
	for range max(min(c.Workers, len(s.examples)), 1) {
		s.workers = append(s.workers, newWorker(c.NewOracle()))
	}
	return s, nil
}

// estimateCurvature estimates, on a sample and at the starting weights, the reciprocal of the optimal step size from a zero plane
// with θ = 1.
func (s *Solver) estimateCurvature(ctx context.Context) float64 {
	const sampleCount = 64
	var curvatureSum, gap float64
	k := s.workers[0]
	for i := 0; i < len(s.examples) && ctx.Err() == nil; i += max(len(s.examples)/sampleCount, 1) {
		e := &s.examples[i]
		gap += e.cost * k.computeTangent(s.bestWeights, e)
		curvatureSum += e.cost * e.cost * k.SquaredNorm(e.index, k.gradient)
	}
	return curvatureSum / gap
}

// Weights returns the best weights so far.
func (s *Solver) Weights() []float32 { return s.bestWeights }

// Passes returns the number of passes so far.
func (s *Solver) Passes() int { return s.passes }

func (s *Solver) shouldContinue(ctx context.Context, criteria solver.StopCriteria) bool {
	return s.passes < criteria.MaxPasses && !s.bounds.IsWithin(criteria.Tol) && ctx.Err() == nil
}

const (
	// initialGapRatio is the typical ratio of the true duality gap to the estimate.
	initialGapRatio = 0.7
	// A check, which also removes accumulated rounding error from v, is due after passesPerCheck passes. Later intervals are longer.
	passesPerCheck = 12
	// That may be a whole run, so there is also a check at earlyCheckPass if the estimated gap exceeds largeGapFactor·Tol.
	// Such estimates do not calibrate the schedule.
	earlyCheckPass, largeGapFactor = 4, 10
)

// Solve runs until criteria are met or ctx is cancelled, and returns the bounds for Weights. It may be called only once.
func (s *Solver) Solve(ctx context.Context, criteria solver.StopCriteria) (solver.Bounds, error) {
	defer matrix.ReleaseVectors(s.w, s.center, s.previous)
	s.stepController = newStepController(s.estimateCurvature(ctx))
	if s.hasStart {
		if err := s.warmStart(ctx, s.bestWeights); err != nil {
			return solver.Bounds{}, err
		}
	}
	largeGap := largeGapFactor * criteria.Tol
	schedule := solver.CheckSchedule{Tol: criteria.Tol, GapRatio: initialGapRatio, MaxCalibrationGap: largeGap, Interval: passesPerCheck}
	for s.shouldContinue(ctx, criteria) {
		pass, err := s.runPass(ctx)
		if err != nil {
			return solver.Bounds{}, err
		}
		estimate := s.takeProximalStep(pass).Gap()
		if s.isBFGSDue() && s.shouldContinue(ctx, criteria) {
			if err := s.runBFGS(ctx, criteria); err != nil {
				return solver.Bounds{}, err
			}
			continue
		}
		due := schedule.IsDue(estimate, int64(s.passes)) || s.passes == earlyCheckPass && estimate > largeGap
		if ctx.Err() != nil || !due && s.passes < criteria.MaxPasses {
			continue
		}
		if err := s.updateBounds(ctx); err != nil {
			return solver.Bounds{}, err
		}
		schedule.RecordCheck(estimate, s.bounds.Gap(), int64(s.passes))
		if criteria.Report != nil && ctx.Err() == nil {
			criteria.Report(s.bounds)
		}
	}
	if math.IsInf(s.bounds.Primal, 1) && s.passes > 0 { // cancelled before any weights were evaluated
		matrix.Copy(s.bestWeights, s.previous)
	}
	return s.bounds, nil
}
