package solver

import (
	"context"

	"github.com/hinge/hinge/internal/matrix"
)

// backoff controls how often an example is visited, and how often a visit calls the oracle. Both become less frequent while
// they make no progress. Like shrinking in LIBLINEAR, this saves time because most examples converge early.
type backoff struct {
	// skipPasses is the number of passes still to skip, and idleVisits the number of consecutive visits that changed nothing.
	skipPasses, idleVisits uint8
	// visitsUntilSearch is the number of visits before the next oracle call, and failedSearches
	// the number of consecutive oracle calls that found no new output.
	visitsUntilSearch, failedSearches uint8
}

const (
	maxFailedSearches = 4
	// maxBackoffExponent limits skipPasses to 63. A full oracle pass resets the backoff of examples that are no longer optimal.
	maxBackoffExponent = 6
)

func (b *backoff) isSearchDue() bool { return b.visitsUntilSearch == 0 }

func (b *backoff) recordStep(result stepResult) {
	switch {
	case !b.isSearchDue():
		b.visitsUntilSearch--
	case result.foundViolator:
		b.failedSearches = 0
	default:
		b.failedSearches = min(b.failedSearches+1, maxFailedSearches)
		b.visitsUntilSearch = b.failedSearches
	}
	if result.hasMoved() {
		b.idleVisits = 0
		return
	}
	b.skipPasses, b.visitsUntilSearch = 1<<b.idleVisits-1, 0
	b.idleVisits = min(b.idleVisits+1, maxBackoffExponent)
}

// passStats holds the totals of one pass.
type passStats struct {
	visits int
	// gap sums the examples' terms of the duality gap, each measured just before its step.
	gap float64
	// lossDelta is the change of Σ α Δ.
	lossDelta float64
	// alphaSum sums the dual variables other than the ground truths', and costSum the costs, over the examples that moved.
	alphaSum, costSum float64
}

// getEffectiveGap returns the gap with the costs reduced to about alphaSum. A C far above the dual variables inflates
// the gap, but changes neither the solution nor the best step size.
func (p passStats) getEffectiveGap() float64 {
	const headroom = 1.5
	if p.alphaSum*headroom >= p.costSum {
		return p.gap
	}
	return p.gap * p.alphaSum * headroom / p.costSum
}

// runPass makes one pass, in random order, over the examples that their backoff does not skip.
func (s *Solver) runPass(ctx context.Context) (passStats, error) {
	order := s.order[:0]
	for _, i := range s.exampleIndices {
		if s.backoffs[i].skipPasses > 0 {
			s.backoffs[i].skipPasses--
		} else {
			order = append(order, i)
		}
	}
	s.rng.Shuffle(len(order), func(a, b int) { order[a], order[b] = order[b], order[a] })
	s.order = order
	s.passes++

	stats, batchEnd := passStats{visits: len(order)}, 0
	for position, i := range order {
		if position == batchEnd {
			batchEnd += s.prepareSearchBatch(order[position:])
		}
		if position+prefetchDistance <= len(order) {
			s.dual.prefetchExamples(order[position:])
		}
		if ctx.Err() != nil {
			break
		}
		result := s.dual.updateExample(s.w, int(i), s.costs[i], s.theta, s.backoffs[i].isSearchDue())
		if !matrix.IsFinite(result.gap) {
			return stats, NewNotFiniteError(int(i))
		}
		s.backoffs[i].recordStep(result)
		if result.hasMoved() {
			stats.alphaSum += result.alphaSum
			stats.costSum += s.costs[i]
		}
		stats.gap += result.gap
		stats.lossDelta += result.lossDelta
	}
	return stats, nil
}

// batchSize is the maximum number of examples in a call of prepareBatch.
const batchSize = 64

// prepareSearchBatch announces the next batch of oracle calls, and returns how many elements of upcoming the batch covers.
func (s *Solver) prepareSearchBatch(upcoming []int32) (covered int) {
	s.searchBatch = s.searchBatch[:0]
	for ; covered < len(upcoming) && len(s.searchBatch) < batchSize; covered++ {
		if i := upcoming[covered]; s.backoffs[i].isSearchDue() {
			s.searchBatch = append(s.searchBatch, i)
		}
	}
	s.dual.prepareBatch(0, s.w, s.searchBatch)
	return covered
}

// prefetchDistance is the minimum number of examples that prefetchExamples is given.
const prefetchDistance = 4

// maxCachedExamples is the number of examples whose dual variables fit in the L2 cache.
const maxCachedExamples = 8192
