package smooth

import (
	"context"
	"math"

	"github.com/hinge/hinge/internal/matrix"
	"github.com/hinge/hinge/internal/solver"
	"github.com/hinge/hinge/internal/vector"
)

// An example's visits per pass are min(minVisitRate + gapVisitRate·gap/mean gap, maxVisitRate).
// With rarer visits, the planes become too stale for the momentum.
const (
	minVisitRate = 0.34
	gapVisitRate = 0.7
	maxVisitRate = 3
)

// passStats holds the totals of one pass.
type passStats struct {
	// gap sums the examples' gaps at their last visits, and intercept is Σ cost·intercept.
	gap, intercept float64
	// visitedGap sums the gaps measured by this pass's visits, and weightedStepSum those gaps times the unclipped step sizes.
	visitedGap, weightedStepSum float64
}

// scheduleExamples lists the examples of the next pass in random order. Those with a large gap appear more often (gap sampling).
func (s *Solver) scheduleExamples() []int32 {
	var gapSum float64
	for i := range s.examples {
		gapSum += s.examples[i].gap
	}
	baseRate, ratePerGap := 1.0, 0.0
	if gapSum > 0 {
		baseRate, ratePerGap = minVisitRate, gapVisitRate*float64(len(s.examples))/gapSum
	}
	s.order = s.order[:0]
	for i := range s.examples {
		e := &s.examples[i]
		for e.visitCredit += min(baseRate+ratePerGap*e.gap, maxVisitRate); e.visitCredit >= 1; e.visitCredit-- {
			s.order = append(s.order, int32(i))
		}
	}
	s.shuffleOrder()
	return s.order
}

func (s *Solver) shuffleOrder() {
	order := s.order
	s.rng.Shuffle(len(order), func(a, b int) { order[a], order[b] = order[b], order[a] })
}

// runPass takes a step on each scheduled example.
func (s *Solver) runPass(ctx context.Context) (pass passStats, err error) {
	order := s.scheduleExamples()
	s.passes++
	for position, i := range order {
		if ctx.Err() != nil {
			break
		}
		s.prefetchExamples(order[position:])
		e := &s.examples[i]
		gap, unclippedStep := s.workers[0].updateExample(s.w, e, s.slopes[e.slopeStart:e.slopeEnd], s.theta)
		if !matrix.IsFinite(gap) || math.IsNaN(unclippedStep) {
			return pass, solver.NewNotFiniteError(e.index)
		}
		pass.weightedStepSum += min(unclippedStep, maxCountedStepSize) * e.gap
		pass.visitedGap += e.gap
	}
	for i := range s.examples {
		e := &s.examples[i]
		pass.gap += e.gap
		pass.intercept += e.cost * e.intercept
	}
	return pass, nil
}

// maxCachedSlopes is the number of slopes that fit in the L2 cache.
const maxCachedSlopes = 1 << 17

// prefetchExamples is a software pipeline: it prefetches one more level of indirection for each step that an example comes nearer.
func (s *Solver) prefetchExamples(upcoming []int32) {
	if len(upcoming) < 3 {
		return
	}
	nextExample := &s.examples[upcoming[1]]
	if len(s.slopes) > maxCachedSlopes {
		vector.Prefetch(s.examples[upcoming[2]:][:1])
		vector.Prefetch(s.slopes[nextExample.slopeStart:nextExample.slopeEnd])
	}
	if p := s.workers[0].prefetcher; p != nil {
		p.Prefetch(nextExample.index)
	}
}
