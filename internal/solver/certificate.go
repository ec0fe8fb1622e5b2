package solver

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"sort"
	"sync/atomic"

	"github.com/hinge/hinge/internal/matrix"
	"github.com/hinge/hinge/internal/parallel"
	"github.com/hinge/hinge/internal/vector"
)

// Bounds holds a primal and a dual objective: Dual ≤ optimum ≤ Primal.
type Bounds struct{ Primal, Dual float64 }

// Gap returns the relative duality gap (Primal − Dual) / Primal, or 1 if Primal is +Inf.
func (b Bounds) Gap() float64 {
	switch {
	case math.IsInf(b.Primal, 1):
		return 1
	case b.Primal <= max(b.Dual, 0):
		return 0
	}
	return (b.Primal - b.Dual) / b.Primal
}

// IsWithin reports whether Primal is finite and the relative duality gap is at most tol.
func (b Bounds) IsWithin(tol float64) bool { return b.Gap() <= tol && !math.IsInf(b.Primal, 1) }

// dualSums holds the sums over the dual variables that determine the dual objective.
type dualSums struct {
	// loss is Σ α Δ, and squaredNorm ‖v‖².
	loss, squaredNorm float64
	// feasibleFraction is the largest factor for which the scaled dual variables respect the costs: 1, except for rounding.
	feasibleFraction float64
}

// computeDualObjective maximises the dual objective over a common factor in [0, feasibleFraction] on the dual variables
// of the outputs other than the ground truths. Any such factor is feasible, and one below 1 tightens the bound while v is too long.
func (sums dualSums) computeDualObjective() float64 {
	scale := sums.feasibleFraction
	if scale*sums.squaredNorm > sums.loss {
		scale = sums.loss / sums.squaredNorm
	}
	return scale*sums.loss - scale*scale*sums.squaredNorm/2
}

// rebuildDual computes the dual objective from the dual variables alone. It leaves v, free of accumulated rounding error, in s.anchor.
func (s *Solver) rebuildDual() {
	s.lastSums = s.dual.rebuildWeights(s.anchor, s.exampleIndices, s.costs)
	s.loss = s.lastSums.loss
	s.bounds.Dual = max(s.bounds.Dual, s.lastSums.computeDualObjective())
}

// violation describes the output that determines an example's slack. The zero value describes the ground truth.
type violation struct {
	// scoreDifference is the output's score minus the ground truth's.
	loss, scoreDifference float64
}

func (v violation) getSlack() float64 { return v.loss + v.scoreDifference }

// oracleResult is the result of a full oracle pass for one example.
type oracleResult struct {
	violation
	// optimal reports that the example's dual variables are optimal.
	optimal bool
	// imprecise reports that the error of the float32 scores may have hidden the most violated output from the oracle.
	imprecise bool
}

// evaluatePrimal makes a full oracle pass at w, and copies w to s.bestWeights if its objective is the lowest so far.
// It resets the backoff of every example whose dual variables are not optimal at w.
func (s *Solver) evaluatePrimal(ctx context.Context, w []float32) error {
	s.evaluatedNorm = math.Sqrt(vector.Dot64(w, w))
	var imprecise atomic.Bool
	slack, err := s.sumOverExamples(ctx, w, func(worker, i int) float64 {
		r := s.dual.findMaxViolation(worker, w, s.evaluatedNorm, i)
		s.violations[i] = r.violation
		if !r.optimal {
			s.backoffs[i] = backoff{}
		}
		if r.imprecise {
			imprecise.Store(true)
		}
		return r.getSlack()
	})
	if err == nil && imprecise.Load() && s.dual.enableExactOracle() {
		return s.evaluatePrimal(ctx, w)
	}
	if primal := slack + s.evaluatedNorm*s.evaluatedNorm/2; err == nil && primal < s.bounds.Primal {
		s.bounds.Primal = primal
		if len(w) > 0 && &w[0] != &s.bestWeights[0] {
			matrix.Copy(s.bestWeights, w)
		}
	}
	return err
}

// updateBounds tightens both bounds. On separable data with a large C, the objective at s.mean is mostly C times tiny
// margin violations, down to float32 rounding error. A slightly longer vector has none, so that is evaluated too.
func (s *Solver) updateBounds(ctx context.Context, tol float64) error {
	s.rebuildDual()
	s.recomputeAnchor()
	if err := s.evaluatePrimal(ctx, s.mean); err != nil || s.bounds.IsWithin(tol) || ctx.Err() != nil {
		return err
	}
	scale, predictedObjective := s.findBestScale(s.evaluatedNorm * s.evaluatedNorm / 2)
	if predictedObjective > (s.bounds.Primal+s.bounds.Dual)/2 {
		return nil
	}
	vector.ScaleRow(s.mean, s.mean, scale)
	defer vector.ScaleRow(s.mean, s.mean, 1/scale)
	return s.evaluatePrimal(ctx, s.mean)
}

// findBestScale predicts, from the violations of the last evaluatePrimal, which multiple of its weights has the lowest objective.
func (s *Solver) findBestScale(regularizer float64) (scale, objective float64) {
	const float32Digits = 23
	getScale := func(step int) float64 { return 1 + math.Ldexp(1, step-float32Digits) }
	predictObjective := func(scale float64) float64 {
		total := regularizer * scale * scale
		for _, i := range s.exampleIndices {
			v := s.violations[i]
			total += s.costs[i] * max(v.loss+scale*v.scoreDifference, 0)
		}
		return total
	}
	// The predicted objective is convex in the scale, so the first step after which it rises is the minimum.
	bestStep := sort.Search(float32Digits, func(step int) bool { return predictObjective(getScale(step+1)) > predictObjective(getScale(step)) })
	return getScale(bestStep), predictObjective(getScale(bestStep))
}

// ObjectiveAtZero returns the objective at w = 0, or +Inf if ctx is cancelled first.
func (s *Solver) ObjectiveAtZero(ctx context.Context) (float64, error) {
	zero := matrix.AllocateVector(len(s.bestWeights))
	defer matrix.ReleaseVectors(zero)
	return s.sumOverExamples(ctx, nil, func(worker, i int) float64 {
		loss, _ := s.dual.findMaxLoss(worker, zero, i)
		return loss
	})
}

// CompleteLatent is the imputation step of CCCP. It replaces each ground truth by its latent completion under the best weights,
// where that scores higher, and returns the objective of those weights for the new ground truths. The dual variables are kept.
// If ctx is cancelled first, the solver must not be used again.
func (s *Solver) CompleteLatent(ctx context.Context) (float64, error) {
	gain, err := s.sumOverExamples(ctx, nil, func(worker, i int) float64 {
		gain, changed := s.dual.completeLatent(worker, s.bestWeights, i)
		if changed {
			s.backoffs[i] = backoff{}
		}
		return gain
	})
	if err != nil || math.IsInf(gain, 1) {
		return s.bounds.Primal, err
	}
	s.bounds = Bounds{Primal: s.bounds.Primal - gain}
	return s.bounds.Primal, nil
}

// sumOverExamples returns Σ cost_i·term(i), with the same bits for any worker count, or +Inf if ctx is cancelled first.
// w is nil, or the weights at which term calls findMaxViolation.
func (s *Solver) sumOverExamples(ctx context.Context, w []float32, term func(worker, i int) float64) (float64, error) {
	n := len(s.exampleIndices)
	chunkSize := min(max(n/64, 1), 256)
	if chunkSize >= batchSize/4 {
		chunkSize = matrix.RoundUp(chunkSize, batchSize)
	}
	sums := make([]float64, matrix.CeilDiv(n, chunkSize))
	errs := make([]error, len(sums))
	cancelled := parallel.Run(ctx, s.workerCount, len(sums), parallel.JobFunc(func(worker, task int) {
		var sum float64
		examples := s.exampleIndices[task*chunkSize : min((task+1)*chunkSize, n)]
		for position := 0; position < len(examples) && ctx.Err() == nil; position++ {
			if w != nil && position%batchSize == 0 {
				s.dual.prepareBatch(worker, w, examples[position:min(position+batchSize, len(examples))])
			}
			i := int(examples[position])
			value := term(worker, i)
			if !matrix.IsFinite(value) {
				errs[task] = NewNotFiniteError(i)
				return
			}
			sum += s.costs[i] * value
		}
		sums[task] = sum
	})) != nil
	if cancelled {
		return math.Inf(1), nil
	}
	var total float64
	for _, sum := range sums {
		total += sum
	}
	return total, cmp.Or(errs...)
}

// NewNotFiniteError returns the error for an example whose term of the objective is NaN or infinite.
func NewNotFiniteError(example int) error {
	return fmt.Errorf("example %d: a feature, loss or score is %w", example, matrix.ErrNotFinite)
}

func newTruthLossError(example int, loss float64) error {
	return fmt.Errorf("example %d: the ground truth has loss %v, expected 0", example, loss)
}
