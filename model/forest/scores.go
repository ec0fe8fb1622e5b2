package forest

import (
	"fmt"

	"github.com/hinge/hinge/internal/partition"
	"github.com/hinge/hinge/kernels"
)

// Score is a precision, a recall and their harmonic mean. A ratio with a zero denominator is 0, as in the CoNLL scorer.
type Score struct {
	Precision float64 `json:"precision"`
	Recall    float64 `json:"recall"`
	F1        float64 `json:"f1"`
}

// Scorer compares predicted partitions with the ground truth. It sums numerators and denominators over documents
// (micro-averaging), as the CoNLL scorer does. The zero value is empty.
type Scorer struct {
	muc, bCubed, pairwise scoreAccumulator
}

// scoreAccumulator holds the numerators and denominators of one Score.
type scoreAccumulator struct {
	precisionNumerator, precisionDenominator float64
	recallNumerator, recallDenominator       float64
}

// Add accumulates one document. truth and predicted hold a cluster label for each item; labels are arbitrary ints.
func (s *Scorer) Add(truth, predicted []int) error {
	if len(truth) != len(predicted) {
		return fmt.Errorf("forest: %w: %d true labels and %d predicted", kernels.ErrShape, len(truth), len(predicted))
	}
	table, itemCount := partition.NewContingencyTable(truth, predicted), len(truth)

	commonLinks := float64(itemCount - len(table.Cells))
	s.muc.addCounts(commonLinks, float64(itemCount-len(table.PredictedSizes)), commonLinks, float64(itemCount-len(table.TruthSizes)))

	var precisionSum, recallSum float64
	for _, cell := range table.Cells {
		overlapSquared := float64(cell.Count) * float64(cell.Count)
		precisionSum += overlapSquared / float64(table.PredictedSizes[cell.Predicted])
		recallSum += overlapSquared / float64(table.TruthSizes[cell.Truth])
	}
	s.bCubed.addCounts(precisionSum, float64(itemCount), recallSum, float64(itemCount))

	commonPairs, truePairs, predictedPairs := table.CountPairs()
	s.pairwise.addCounts(commonPairs, predictedPairs, commonPairs, truePairs)
	return nil
}

// MUC returns the link-based score, which counts the links needed to span each cluster (Vilain et al., 1995).
func (s *Scorer) MUC() Score { return s.muc.computeScore() }

// BCubed returns the B³ score: the mean over items of the overlap between the item's true and predicted clusters
// (Bagga and Baldwin, 1998). Singletons are included.
func (s *Scorer) BCubed() Score { return s.bCubed.computeScore() }

// Pairwise returns the score over all pairs of items in the same cluster, including pairs that are not candidates.
func (s *Scorer) Pairwise() Score { return s.pairwise.computeScore() }

// Mean returns the mean of the MUC F1, which favours large clusters, and the B³ F1, which does not.
func (s *Scorer) Mean() float64 { return (s.MUC().F1 + s.BCubed().F1) / 2 }

func (c *scoreAccumulator) addCounts(precisionNumerator, precisionDenominator, recallNumerator, recallDenominator float64) {
	c.precisionNumerator += precisionNumerator
	c.precisionDenominator += precisionDenominator
	c.recallNumerator += recallNumerator
	c.recallDenominator += recallDenominator
}

func (c scoreAccumulator) computeScore() Score {
	precision, recall := divideOrZero(c.precisionNumerator, c.precisionDenominator), divideOrZero(c.recallNumerator, c.recallDenominator)
	return Score{Precision: precision, Recall: recall, F1: divideOrZero(2*precision*recall, precision+recall)}
}

func divideOrZero(a, b float64) float64 {
	if b == 0 {
		return 0
	}
	return a / b
}
