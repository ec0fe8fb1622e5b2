package solver

// simplexStep solves one example's subproblem exactly where the outputs' features are orthogonal and of equal norm. That is a
// Euclidean projection onto a simplex. Output y's new dual variable is max(target_y − threshold, 0)/curvature, where target_y is
// its gain over the ground truth plus curvature times its old dual variable. The threshold is curvature times the decrease of
// the ground truth's dual variable, unless that variable reaches 0.
type simplexStep struct {
	// curvature is θ‖Φ‖². alphaSum is the sum of the old dual variables other than the ground truth's, and cost the sum of all;
	// both are multiplied by curvature.
	curvature, alphaSum, cost float64
}

// estimateThreshold returns the threshold, assuming that count targets with the given sum all exceed it.
// Otherwise the result is a lower bound.
func (s simplexStep) estimateThreshold(sum float64, count int) (threshold float64, truthAtZero bool) {
	threshold = (sum - s.alphaSum) / float64(count+1)
	if count > 0 && threshold > s.cost-s.alphaSum {
		return (sum - s.cost) / float64(count), true
	}
	return threshold, false
}

// findThreshold returns the threshold for targets, by Michelot's algorithm, and whether the ground truth's dual variable becomes 0.
// It overwrites targets.
func (s simplexStep) findThreshold(targets []float64) (threshold float64, truthAtZero bool) {
	var sum float64
	for _, target := range targets {
		sum += target
	}
	for {
		threshold, truthAtZero = s.estimateThreshold(sum, len(targets))
		remaining := targets[:0]
		sum = 0
		for _, target := range targets {
			if target > threshold {
				remaining = append(remaining, target)
				sum += target
			}
		}
		if len(remaining) == len(targets) || len(remaining) == 0 && truthAtZero {
			return threshold, truthAtZero
		}
		targets = remaining
	}
}
