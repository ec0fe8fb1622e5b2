package linear

import (
	"fmt"
	"slices"

	"github.com/hinge/hinge/internal/matrix"
	"github.com/hinge/hinge/kernels"
)

// ComputeBalancedWeights rescales example weights so that every class that occurs has the same total weight and the
// overall sum is unchanged, like scikit-learn's class_weight="balanced". Labels start at 0. weights is nil, which means 1
// for every example, or has one element for each label.
func ComputeBalancedWeights(labels []int, weights []float64) ([]float64, error) {
	if weights == nil {
		weights = slices.Repeat([]float64{1}, len(labels))
	}
	if len(weights) != len(labels) {
		return nil, fmt.Errorf("%w: %d example weights for %d examples", kernels.ErrShape, len(weights), len(labels))
	}
	var total float64
	classTotals := map[int]float64{}
	for i, weight := range weights {
		if weight > 0 {
			classTotals[labels[i]] += weight
			total += weight
		}
	}
	balanced := matrix.Clone(weights)
	for i, weight := range weights {
		if weight > 0 {
			balanced[i] *= total / float64(len(classTotals)) / classTotals[labels[i]]
		}
	}
	return balanced, nil
}
