package smooth

import (
	"context"
	"math"
	"slices"

	"github.com/hinge/hinge/internal/solver"
	"github.com/hinge/hinge/internal/vector"
)

// Columns of very different scales, as in raw tables, can slow the coordinate passes arbitrarily. With few weights, BFGS learns
// those scales in a few passes per weight. So the solver switches to it after one pass per weight.
const (
	maxWeightsForBFGS   = 1024
	minPassesBeforeBFGS = 48
	// A line search succeeds once the directional derivative has shrunk by the factor slopeReduction (the strong Wolfe curvature
	// condition), and fails after maxLineSearchTrials evaluations.
	slopeReduction, maxLineSearchTrials = 0.5, 12
)

func (s *Solver) isBFGSDue() bool {
	return len(s.bestWeights) <= maxWeightsForBFGS && s.passes == max(len(s.bestWeights), minPassesBeforeBFGS)
}

// point holds weights that are exactly representable in float32, and the objective's gradient at them.
type point struct{ w, gradient []float64 }

func computeDot(a, b []float64) (sum float64) {
	for j, x := range a {
		sum += x * b[j]
	}
	return sum
}

// runBFGS runs dense BFGS from s.previous until criteria are met, or rounding error makes a line search fail.
// It does not modify the planes.
func (s *Solver) runBFGS(ctx context.Context, criteria solver.StopCriteria) error {
	dim := len(s.bestWeights)
	inverseHessian, direction := make([][]float64, dim), make([]float64, dim)
	start := make([]float64, dim)
	for j := range inverseHessian {
		inverseHessian[j] = make([]float64, dim)
		inverseHessian[j][j], start[j] = 1, float64(s.previous[j])
	}
	current, err := s.evaluateGradient(ctx, criteria, start, direction, 0)
	for decrease := criteria.Tol * s.bounds.Primal; err == nil && s.shouldContinue(ctx, criteria); {
		for j, row := range inverseHessian {
			direction[j] = -computeDot(row, current.gradient)
		}
		slope := computeDot(direction, current.gradient)
		var candidate point
		var step float64
		// The initial step assumes twice the decrease of the previous iteration.
		candidate, step, err = s.searchLine(ctx, criteria, current, direction, min(-4*decrease/slope, 1))
		if step == 0 {
			break
		}
		updateInverseHessian(inverseHessian, current, candidate)
		current, decrease = candidate, -step*slope/2
	}
	return err
}

// searchLine returns a point along direction that meets the curvature condition, and the step to it, which is 0 on failure.
// It uses only directional derivatives, which rounding error corrupts much later than it does differences of the objective.
func (s *Solver) searchLine(ctx context.Context, criteria solver.StopCriteria, origin point, direction []float64, step float64) (point, float64, error) {
	initialSlope := computeDot(direction, origin.gradient)
	low, high, lowSlope, highSlope := 0.0, math.Inf(1), initialSlope, 0.0
	for trial := 0; trial < maxLineSearchTrials && step > 0 && initialSlope < 0 && s.shouldContinue(ctx, criteria); trial++ {
		candidate, err := s.evaluateGradient(ctx, criteria, origin.w, direction, step)
		if err != nil {
			return origin, 0, err
		}
		slope := computeDot(direction, candidate.gradient)
		switch {
		case math.Abs(slope) <= -slopeReduction*initialSlope:
			return candidate, step, nil
		case slope < 0:
			low, lowSlope = step, slope
		default:
			high, highSlope = step, slope
		}
		if math.IsInf(high, 1) {
			step /= max(1-slope/initialSlope, 0.02)
		} else {
			step = low + (high-low)*min(max(lowSlope/(lowSlope-highSlope), 0.02), 0.9)
		}
	}
	return origin, 0, nil
}

// updateInverseHessian applies the BFGS update for the step from before to after. It skips a step without positive curvature.
func updateInverseHessian(inverseHessian [][]float64, before, after point) {
	weightDelta, gradientDelta, product := slices.Clone(after.w), slices.Clone(after.gradient), make([]float64, len(inverseHessian))
	for j := range weightDelta {
		weightDelta[j], gradientDelta[j] = weightDelta[j]-before.w[j], gradientDelta[j]-before.gradient[j]
	}
	curvature := computeDot(weightDelta, gradientDelta)
	if !(curvature > 0) {
		return
	}
	for j, row := range inverseHessian {
		product[j] = computeDot(row, gradientDelta) / curvature
	}
	outerScale := (1 + computeDot(product, gradientDelta)) / curvature
	for j, row := range inverseHessian {
		rowScale := outerScale*weightDelta[j] - product[j]
		for k := range row {
			row[k] += rowScale*weightDelta[k] - weightDelta[j]*product[k]
		}
	}
}

// evaluateGradient makes a pass that computes the gradient at origin + step·direction. The objective is 1-strongly convex,
// so its value minus ½‖gradient‖² is a lower bound on the optimum.
func (s *Solver) evaluateGradient(ctx context.Context, criteria solver.StopCriteria, origin, direction []float64, step float64) (point, error) {
	w, result := make([]float32, len(origin)), point{w: make([]float64, len(origin))}
	for j := range w {
		w[j] = float32(origin[j] + step*direction[j])
		result.w[j] = float64(w[j])
	}
	_, taskCount := s.splitTasks()
	sums := make([]float32, taskCount*len(w))
	primal, err := s.evaluatePrimal(ctx, w, func(k *worker, task int, e *example, _ float64) {
		vector.ScaleRow(k.gradient, k.gradient, e.cost)
		k.Update(sums[task*len(w):][:len(w)], e.index, k.gradient)
	})
	result.gradient = slices.Clone(result.w)
	if err != nil || ctx.Err() != nil {
		return result, err
	}
	for task := range taskCount {
		vector.AddScaled64(result.gradient, sums[task*len(w):][:len(w)], 1)
	}
	s.passes++
	s.raiseDual(primal - computeDot(result.gradient, result.gradient)/2)
	if criteria.Report != nil {
		criteria.Report(s.bounds)
	}
	return result, nil
}
