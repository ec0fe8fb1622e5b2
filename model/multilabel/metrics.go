package multilabel

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/hinge/hinge/kernels"
	"github.com/hinge/hinge/model/score"
)

// Scores holds the metrics of predicted label sets against the ground truth.
type Scores struct {
	// HammingLoss is the fraction of (row, label) decisions that are incorrect.
	HammingLoss float64
	// SubsetAccuracy is the fraction of rows whose predicted set equals the true set.
	SubsetAccuracy float64
	// ExampleF1 is the mean of the per-row F1 (scikit-learn's average="samples"). Two empty sets score 1.
	ExampleF1 float64
	// Report holds the counts for each label. Total.F1 is the micro-averaged F1.
	score.Report
}

// Compare evaluates each row's predicted label set against its true set. Labels are indices into names.
func Compare(trueSets, predicted [][]int, names []string) (Scores, error) {
	if len(trueSets) != len(predicted) || len(trueSets) == 0 || len(names) == 0 {
		return Scores{}, fmt.Errorf("multilabel: %w: %d true and %d predicted sets of %d labels",
			kernels.ErrShape, len(trueSets), len(predicted), len(names))
	}
	trueSets, trueSetsErr := canonicalizeSets(trueSets, len(names))
	predicted, err := canonicalizeSets(predicted, len(names))
	err = cmp.Or(trueSetsErr, err)
	if err != nil {
		return Scores{}, fmt.Errorf("multilabel: %w", err)
	}
	s := Scores{Each: make([]score.Counts, len(names))}
	for label, name := range names {
		s.Each[label].Name = name
	}
	for row, trueLabels := range trueSets {
		predictedLabels, correctCount := predicted[row], 0
		for _, label := range trueLabels {
			s.Each[label].True++
		}
		for _, label := range predictedLabels {
			s.Each[label].Predicted++
			if containsLabel(trueLabels, label) {
				s.Each[label].Correct++
				correctCount++
			}
		}
		s.Total.True += len(trueLabels)
		s.Total.Predicted += len(predictedLabels)
		s.Total.Correct += correctCount
		if slices.Equal(trueLabels, predictedLabels) {
			s.SubsetAccuracy++
		}
		s.HammingLoss += float64(len(trueLabels) + len(predictedLabels) - 2*correctCount)
		s.ExampleF1 += computeF1(trueLabels, predictedLabels)
	}
	rowCount := float64(len(trueSets))
	s.HammingLoss = s.HammingLoss / rowCount / float64(len(names))
	s.SubsetAccuracy /= rowCount
	s.ExampleF1 /= rowCount
	return s, nil
}

func containsLabel(sorted []int, label int) bool {
	_, found := slices.BinarySearch(sorted, label)
	return found
}

// computeF1 returns the F1 of two sorted label sets without duplicates. It is 1 if both are empty.
func computeF1(trueLabels, predictedLabels []int) float64 {
	errorCount := len(trueLabels) + len(predictedLabels)
	for _, label := range predictedLabels {
		if containsLabel(trueLabels, label) {
			errorCount -= 2
		}
	}
	return 1 - float64(errorCount)/float64(max(len(trueLabels)+len(predictedLabels), 1))
}

// canonicalizeSets checks that every label is in [0, labelCount), and returns sorted copies of the sets without duplicates.
func canonicalizeSets(sets [][]int, labelCount int) ([][]int, error) {
	canonical := make([][]int, len(sets))
	for row, labels := range sets {
		for _, label := range labels {
			if label < 0 || label >= labelCount {
				return nil, fmt.Errorf("%w: row %d has label %d, expected 0 to %d", kernels.ErrShape, row, label, labelCount-1)
			}
		}
		canonical[row] = slices.Compact(slices.Sorted(slices.Values(labels)))
	}
	return canonical, nil
}
