package design

import (
	"fmt"
	"math"

	"github.com/hinge/hinge/kernels"
)

// CountClasses returns len(names) or, if names is nil, the largest label plus one. The result is at least 1.
func CountClasses(labels []int, names []string) int {
	if names != nil {
		return max(len(names), 1)
	}
	maxLabel := 0
	for _, label := range labels {
		maxLabel = max(maxLabel, min(label, math.MaxInt-1))
	}
	return maxLabel + 1
}

// CheckLabels returns an error unless there are rowCount labels, all in [0, classCount).
func CheckLabels(labels []int, rowCount, classCount int) error {
	if len(labels) != rowCount {
		return fmt.Errorf("%w: %d labels for %d rows", kernels.ErrShape, len(labels), rowCount)
	}
	for i, label := range labels {
		if label < 0 || label >= classCount {
			return fmt.Errorf("%w: row %d has label %d, expected 0 to %d", kernels.ErrShape, i, label, classCount-1)
		}
	}
	return nil
}
