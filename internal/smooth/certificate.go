package smooth

import (
	"cmp"
	"context"
	"math"

	"github.com/hinge/hinge/internal/matrix"
	"github.com/hinge/hinge/internal/parallel"
	"github.com/hinge/hinge/internal/solver"
	"github.com/hinge/hinge/internal/vector"
)

// updateBounds tightens both bounds.
func (s *Solver) updateBounds(ctx context.Context) error {
	if _, err := s.evaluatePrimal(ctx, s.previous, nil); err != nil || ctx.Err() != nil {
		return err
	}
	if intercept := s.rebuildWeights(ctx, s.w); !math.IsNaN(intercept) {
		s.updateDual(intercept)
	}
	return nil
}

// splitTasks returns the size and number of the parallel tasks, which do not depend on the worker count.
func (s *Solver) splitTasks() (size, count int) {
	size = min(max(len(s.examples)/64, 1), 256)
	return size, matrix.CeilDiv(len(s.examples), size)
}

// evaluatePrimal returns the objective at w, or +Inf if ctx is cancelled first. It copies w to s.bestWeights if the objective is
// the lowest so far. It calls onTangent, unless nil, for each example, with the scores and gradient at w in k.
func (s *Solver) evaluatePrimal(ctx context.Context, w []float32, onTangent func(k *worker, task int, e *example, loss float64)) (float64, error) {
	n := len(s.examples)
	chunkSize, taskCount := s.splitTasks()
	sums := make([]float64, taskCount)
	errs := make([]error, len(sums))
	cancelled := parallel.Run(ctx, len(s.workers), len(sums), parallel.JobFunc(func(worker, task int) {
		var sum float64
		for i := task * chunkSize; i < min((task+1)*chunkSize, n) && ctx.Err() == nil; i++ {
			k, e := s.workers[worker], &s.examples[i]
			loss := k.computeTangent(w, e)
			if !matrix.IsFinite(loss) {
				errs[task] = solver.NewNotFiniteError(e.index)
				return
			}
			sum += e.cost * loss
			if onTangent != nil {
				onTangent(k, task, e, loss)
			}
		}
		sums[task] = sum
	})) != nil
	if err := cmp.Or(errs...); err != nil || cancelled {
		return math.Inf(1), err
	}
	primal := vector.Dot64(w, w) / 2
	for _, sum := range sums {
		primal += sum
	}
	if primal < s.bounds.Primal {
		s.bounds.Primal, s.bounds.Dual = primal, min(s.bounds.Dual, primal)
		matrix.Copy(s.bestWeights, w)
	}
	return primal, nil
}

// raiseDual raises the dual bound to dual, clamped to the primal bound, which rounding error could make it exceed.
func (s *Solver) raiseDual(dual float64) {
	if dual > s.bounds.Dual {
		s.bounds.Dual = min(dual, s.bounds.Primal)
	}
}

// rebuildWeights computes v from the planes alone, and returns Σ cost·intercept, or NaN if ctx is cancelled first.
// In a random order the partial sums stay small, and so does their rounding error.
func (s *Solver) rebuildWeights(ctx context.Context, v []float32) (intercept float64) {
	matrix.Clear(v)
	s.order = s.order[:0]
	for i := range s.examples {
		s.order = append(s.order, int32(i))
	}
	s.shuffleOrder()
	k := s.workers[0]
	for position, i := range s.order {
		if ctx.Err() != nil {
			return math.NaN()
		}
		s.prefetchExamples(s.order[position:])
		e := &s.examples[i]
		k.gradient = matrix.Resize(k.gradient, e.slopeEnd-e.slopeStart)
		vector.ScaleRow(k.gradient, s.slopes[e.slopeStart:e.slopeEnd], -e.cost)
		k.Update(v, e.index, k.gradient)
		intercept += e.cost * e.intercept
	}
	return intercept
}

// updateDual computes the dual objective from v, which rebuildWeights must have left in s.w.
// It then sets s.w to θ·v + (1 − θ)·z, free of accumulated rounding error.
func (s *Solver) updateDual(intercept float64) {
	v := s.w
	// Planes scaled by a factor in [0, 1] remain lower bounds on the losses, and tighten the bound while v is too long.
	regularizer, scale := vector.Dot64(v, v)/2, 1.0
	if 2*regularizer > intercept {
		scale = max(intercept, 0) / (2 * regularizer)
	}
	s.raiseDual(scale*intercept - scale*scale*regularizer)
	vector.ScaleRow(s.w, v, s.theta)
	vector.AddScaled(s.w, s.center, float32(1-s.theta))
}

// warmStart evaluates w, and initialises the planes to the tangents at w, scaled by the factor in [0, 1] that maximises
// the dual of the first proximal subproblem.
func (s *Solver) warmStart(ctx context.Context, w []float32) error {
	_, err := s.evaluatePrimal(ctx, w, func(k *worker, _ int, e *example, loss float64) {
		e.intercept = loss - vector.Dot64(k.gradient, k.scores)
		matrix.Copy(s.slopes[e.slopeStart:e.slopeEnd], k.gradient)
	})
	v := s.w
	if err != nil {
		return err
	}
	intercept := s.rebuildWeights(ctx, v)
	if math.IsNaN(intercept) {
		return nil
	}
	if gain, curvature := intercept-(1-s.theta)*vector.Dot64(v, w), s.theta*vector.Dot64(v, v); gain < curvature && curvature > 0 {
		scale := max(gain, 0) / curvature
		vector.ScaleRow(s.slopes, s.slopes, scale)
		vector.ScaleRow(v, v, scale)
		for i := range s.examples {
			s.examples[i].intercept *= scale
		}
		intercept *= scale
	}
	matrix.Copy(s.center, w)
	matrix.Copy(s.previous, w)
	s.updateDual(intercept)
	return nil
}
