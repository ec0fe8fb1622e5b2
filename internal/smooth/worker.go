package smooth

import (
	"github.com/hinge/hinge/internal/matrix"
	"github.com/hinge/hinge/internal/vector"
)

// worker is an oracle with one goroutine's scratch memory.
type worker struct {
	Oracle
	prefetcher       interface{ Prefetch(i int) }
	scores, gradient []float32
}

func newWorker(o Oracle) *worker {
	k := &worker{Oracle: o}
	k.prefetcher, _ = o.(interface{ Prefetch(i int) })
	return k
}

// computeTangent returns e's loss at w, and sets k.scores and k.gradient.
func (k *worker) computeTangent(w []float32, e *example) float64 {
	k.scores, k.gradient = matrix.Resize(k.scores, e.slopeEnd-e.slopeStart), matrix.Resize(k.gradient, e.slopeEnd-e.slopeStart)
	k.Scores(k.scores, w, e.index)
	return k.LogLoss(k.gradient, k.scores, e.index)
}

// updateExample moves e's plane towards the tangent at w, and updates w to match. It returns the distance from the plane up to
// the loss before the step, and the optimal step size before clipping to 1.
func (k *worker) updateExample(w []float32, e *example, slopes []float32, theta float64) (gap, unclippedStep float64) {
	loss := k.computeTangent(w, e)
	change := k.gradient
	tangentDot, planeDot := vector.SubtractAndDot(change, slopes, k.scores)
	gap = loss - e.intercept - planeDot
	if !(gap > 0) {
		e.gap = 0
		return gap, 0
	}
	unclippedStep = gap / (theta * e.cost * k.SquaredNorm(e.index, change))
	stepSize := min(unclippedStep, 1)
	e.intercept += stepSize * (loss - tangentDot - e.intercept)
	e.gap = e.cost * gap
	vector.AddScaledAndRescale(slopes, change, float32(stepSize), float32(-theta*e.cost*stepSize))
	k.Update(w, e.index, change)
	return gap, unclippedStep
}
