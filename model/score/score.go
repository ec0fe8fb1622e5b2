// Package score computes classification and sequence-labelling metrics: accuracy, per-label precision, recall and F1,
// and the same for exactly matching spans, as conlleval does.
package score

import (
	"fmt"
	"strings"

	"github.com/hinge/hinge/kernels"
)

// Counts holds the confusion counts of one label, or of one kind of span.
type Counts struct {
	Name string
	// True is the support, Predicted the number of predictions, and Correct the number of true positives.
	True, Predicted, Correct int
}

// Precision returns Correct / Predicted, or 0 if Predicted is 0.
func (c Counts) Precision() float64 { return float64(c.Correct) / float64(max(c.Predicted, 1)) }

// Recall returns Correct / True, or 0 if True is 0.
func (c Counts) Recall() float64 { return float64(c.Correct) / float64(max(c.True, 1)) }

// F1 returns the harmonic mean of precision and recall.
func (c Counts) F1() float64 { return 2 * float64(c.Correct) / float64(max(c.True+c.Predicted, 1)) }

// Report holds the counts for each name, and their sum. For labels, Total's recall is the accuracy.
type Report struct {
	Each  []Counts
	Total Counts
}

func newReport(counts []Counts) Report {
	r := Report{Each: counts}
	for _, c := range counts {
		r.Total.True += c.True
		r.Total.Predicted += c.Predicted
		r.Total.Correct += c.Correct
	}
	return r
}

// MacroF1 returns the mean F1 over the names that occur in the ground truth or in the predictions.
func (r Report) MacroF1() float64 {
	sum, labelCount := 0.0, 0
	for _, c := range r.Each {
		if c.True+c.Predicted > 0 {
			sum += c.F1()
			labelCount++
		}
	}
	return sum / float64(max(labelCount, 1))
}

// Labels compares predicted with the ground truth, row by row. Both hold indices into names.
func Labels(truth, predicted []int, names []string) (Report, error) {
	if err := checkLabels(truth, predicted, len(names)); err != nil {
		return Report{}, err
	}
	counts := make([]Counts, len(names))
	for label, name := range names {
		counts[label].Name = name
	}
	for i, label := range truth {
		counts[label].True++
		counts[predicted[i]].Predicted++
		if predicted[i] == label {
			counts[label].Correct++
		}
	}
	return newReport(counts), nil
}

func checkLabels(truth, predicted []int, nameCount int) error {
	if len(truth) != len(predicted) {
		return fmt.Errorf("score: %w: %d true labels and %d predicted ones", kernels.ErrShape, len(truth), len(predicted))
	}
	for i := range truth {
		if min(truth[i], predicted[i]) < 0 || max(truth[i], predicted[i]) >= nameCount {
			return fmt.Errorf("score: %w: row %d has labels %d and %d, but there are %d names", kernels.ErrShape, i, truth[i], predicted[i], nameCount)
		}
	}
	return nil
}

// IsBIO reports whether some name is B or B-X, and every other name is O, I or I-X. MarksSpans accepts every Scheme.
func IsBIO(names []string) bool {
	hasBeginTag := false
	for _, name := range names {
		role, _, _ := strings.Cut(name, "-")
		if name != "O" && role != "B" && role != "I" {
			return false
		}
		hasBeginTag = hasBeginTag || role == "B"
	}
	return hasBeginTag
}
