package metric

import (
	"slices"

	"github.com/hinge/hinge/internal/matrix"
)

// queryScores holds the retrieval scores of each query.
type queryScores struct {
	ks                 []int
	recalls            [][]float64 // recalls[i] is Recall@ks[i]
	rPrecision, mapAtR []float64
	validationScores   []float64 // the criterion for model selection; set by Validation.scoreModel
	skippedCount       int
}

func newQueryScores(ks []int, queryCount, skippedCount int) *queryScores {
	scores := &queryScores{ks: ks, rPrecision: make([]float64, queryCount), mapAtR: make([]float64, queryCount), skippedCount: skippedCount}
	for range ks {
		scores.recalls = append(scores.recalls, make([]float64, queryCount))
	}
	return scores
}

func (q *queryScores) computeMeans() Retrieval {
	recall := map[int]float64{}
	for i, k := range q.ks {
		recall[k] = computeMean(q.recalls[i])
	}
	return Retrieval{recall, computeMean(q.rPrecision), computeMean(q.mapAtR), len(q.mapAtR), q.skippedCount}
}

// computeMean sums in ascending order, so that the rounding does not depend on the order of the queries.
func computeMean(values []float64) (sum float64) {
	values = matrix.Clone(values)
	slices.Sort(values)
	for _, v := range values {
		sum += v
	}
	return sum / float64(len(values))
}

// queryAccumulator computes the scores of one query from its neighbours, nearest first.
type queryAccumulator struct {
	*queryScores
	query
	rank, matchCount int // the number of neighbours so far, and of matches among them
	// The expected number of matches among the nearest R, and the expected sum of the precision at each match.
	expectedMatches, precisionSum float64
}

func (t *queryAccumulator) storeScores() {
	t.rPrecision[t.scoreIndex] = t.expectedMatches / float64(t.relevantCount)
	t.mapAtR[t.scoreIndex] = t.precisionSum / float64(t.relevantCount)
}

// addTieGroup adds the next tieSize equidistant neighbours, of which tieMatchCount are matches.
// Each score is the expectation over all permutations of the group.
func (t *queryAccumulator) addTieGroup(tieSize, tieMatchCount int) {
	if tieMatchCount > 0 {
		fraction := float64(tieMatchCount) / float64(tieSize)
		otherMatchFraction := float64(tieMatchCount-1) / float64(max(tieSize-1, 1))
		for offset := range min(tieSize, t.relevantCount-t.rank) {
			t.expectedMatches += fraction
			t.precisionSum += fraction * (float64(t.matchCount+1) + float64(offset)*otherMatchFraction) / float64(t.rank+offset+1)
		}
	}
	for i := 0; i < len(t.ks) && tieMatchCount > 0 && t.matchCount == 0; i++ {
		missProbability := 1.0
		for offset := range min(t.ks[i]-t.rank, tieSize-tieMatchCount+1) {
			missProbability *= float64(tieSize-tieMatchCount-offset) / float64(tieSize-offset)
		}
		t.recalls[i][t.scoreIndex] = 1 - missProbability
	}
	t.rank, t.matchCount = t.rank+tieSize, t.matchCount+tieMatchCount
}
