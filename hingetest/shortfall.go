package hingetest

import (
	"fmt"
	"math"

	"github.com/hinge/hinge"
)

// Shortfall measures the suboptimality of one inference method's outputs.
type Shortfall struct {
	// Misses counts the Trials in which another output was better.
	Trials, Misses int
	// Mean and Worst are fractions of the range from the best output's value to the worst's:
	// 0 is exact, and 1 is the worst output.
	Mean, Worst float64
	// Total sums the differences in value.
	Total float64
}

func (s Shortfall) String() string {
	return fmt.Sprintf("missed the best in %d of %d trials, by %.1f%% of the range on average and %.1f%% at worst", s.Misses, s.Trials, 100*s.Mean, 100*s.Worst)
}

// Measure compares an inexact Predict and MostViolated with an exhaustive search of outputs(i), which lists every output
// of example i. It uses the weights w, or, if w is nil, the random weights of Check. At trained weights, C times
// mostViolated.Total is the amount by which the oracle underestimates the objective.
func Measure[Y any](p hinge.Structure[Y], w []float32, outputs func(i int) []Y) (predict, mostViolated Shortfall) {
	var reuse Y
	for c := range generateCases(p, w, outputs) {
		reuse = p.Predict(c.w, c.example, reuse)
		c.recordShortfall(&predict, reuse, 0)
		reuse = p.MostViolated(c.w, c.example, reuse)
		c.recordShortfall(&mostViolated, reuse, 1)
	}
	return predict, mostViolated
}

func (c *testCase[Y]) recordShortfall(s *Shortfall, actual Y, lossWeight float64) {
	actualValue, actualErrorBound := c.computeValue(actual, lossWeight)
	best, worst := actualValue, actualValue
	for _, y := range c.outputs {
		value, errorBound := c.computeValue(y, lossWeight)
		worst = math.Min(worst, value)
		if value > actualValue+actualErrorBound+errorBound {
			best = max(best, value)
		}
	}
	fraction := 0.0
	if best > actualValue {
		fraction = (best - actualValue) / (best - worst)
		s.Misses++
	}
	s.Trials++
	s.Mean += (fraction - s.Mean) / float64(s.Trials)
	s.Worst = max(s.Worst, fraction)
	s.Total = s.Total + best - actualValue
}
