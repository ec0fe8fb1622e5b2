package topk

import (
	"cmp"
	"fmt"
	"math"
	"slices"
)

// isRelevant reports whether a grade counts as relevant for precision.
func isRelevant(grade int) bool { return grade >= 1 }

// Precision returns the fraction of relevant rows in the top k of ranking, whose elements index grades.
// It divides by k even if the ranking is shorter, as trec_eval does.
func Precision(ranking, grades []int, k int) float64 {
	return tiedRanking{rows: ranking}.computePrecision(grades, k)
}

// NDCG returns Σ (2^grade − 1) / log₂(1 + rank) over ranks 1 to k of ranking, divided by the same sum for the ideal
// ranking. It is 0 if no row is relevant.
func NDCG(ranking, grades []int, k int) float64 {
	return tiedRanking{rows: ranking}.computeNDCG(grades, k)
}

// tiedRanking lists rows, best first. If scores is not nil, metrics are averaged over the orders of rows of equal score.
type tiedRanking struct {
	rows   []int
	scores []float32
}

// rankWithTies returns the k best rows by s.scores, and all rows tied with the k-th. The result aliases s's buffers.
func (s *scratch) rankWithTies(k int) tiedRanking {
	s.ranking = s.appendBest(s.ranking[:0], 0, len(s.scores), k)
	if len(s.ranking) > 0 {
		last := s.ranking[len(s.ranking)-1]
		for row := last + 1; row < len(s.scores); row++ {
			if s.scores[row] == s.scores[last] {
				s.ranking = append(s.ranking, row)
			}
		}
	}
	return tiedRanking{s.ranking, s.scores}
}

// sumDiscountedGains returns Σ gain(row) × discount(rank) over the top k ranks, averaged over all orders of tied rows.
func (r tiedRanking) sumDiscountedGains(k int, gain, discount func(int) float64) (sum float64) {
	for from, to := 0, 0; from < min(k, len(r.rows)); from = to {
		var gains, discounts float64
		for ; to == from || to < len(r.rows) && r.scores != nil && r.scores[r.rows[to]] == r.scores[r.rows[from]]; to++ {
			gains += gain(r.rows[to])
			if to < k {
				discounts += discount(to)
			}
		}
		sum += gains * discounts / float64(to-from)
	}
	return sum
}

func (r tiedRanking) computePrecision(grades []int, k int) float64 {
	getBinaryGain := func(row int) float64 {
		if isRelevant(grades[row]) {
			return 1
		}
		return 0
	}
	return r.sumDiscountedGains(k, getBinaryGain, func(int) float64 { return 1 }) / float64(max(k, 1))
}

func (r tiedRanking) computeNDCG(grades []int, k int) float64 {
	ideal := slices.SortedFunc(slices.Values(grades), func(a, b int) int { return cmp.Compare(b, a) })
	if k < 1 || len(ideal) == 0 || !isRelevant(ideal[0]) {
		return 0
	}
	// Gains are relative to the highest grade, so that none overflows.
	maxGrade := float64(ideal[0])
	computeGain := func(grade int) float64 { return math.Exp2(float64(max(grade, 0))-maxGrade) - math.Exp2(-maxGrade) }
	computeDiscount := func(rank int) float64 { return 1 / math.Log2(float64(rank+2)) }
	var idealDCG float64
	for rank, grade := range ideal[:min(k, len(ideal))] {
		idealDCG += computeGain(grade) * computeDiscount(rank)
	}
	return r.sumDiscountedGains(k, func(row int) float64 { return computeGain(grades[row]) }, computeDiscount) / idealDCG
}

// computePrecision returns the precision at K for q, or 0 if its scores overflow.
func (m *Model) computePrecision(q Query) (precision float64) {
	_ = m.withScores(q.Features, func(s *scratch) { precision = s.rankWithTies(m.K()).computePrecision(q.Grades, m.K()) })
	return precision
}

// Scores are means over queries, including those with no relevant row.
type Scores struct{ Precision, NDCG float64 }

// Evaluate ranks each query, and returns the mean precision and NDCG at k. It averages over all orders of tied rows,
// so the result does not depend on the input order.
func (m *Model) Evaluate(queries []Query, k int) (Scores, error) {
	var mean Scores
	for i, q := range queries {
		err := q.checkGrades()
		if err == nil {
			err = m.withScores(q.Features, func(s *scratch) {
				top := s.rankWithTies(k)
				mean.Precision += top.computePrecision(q.Grades, k) / float64(len(queries))
				mean.NDCG += top.computeNDCG(q.Grades, k) / float64(len(queries))
			})
		}
		if err != nil {
			return Scores{}, fmt.Errorf("query %d: %w", i, err)
		}
	}
	return mean, nil
}
