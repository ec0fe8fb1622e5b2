package hingetest

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/hinge/hinge"
)

// checkStepper compares each of the stepper's methods with what Features implies, on a few random outputs.
func (c *testCase[Y]) checkStepper(stepper hinge.Stepper[Y], rng *rand.Rand) error {
	ys := make([]Y, 4)
	for k := range ys {
		ys[k] = c.outputs[rng.IntN(len(c.outputs))]
	}
	return errors.Join(c.checkScores(stepper, ys), c.checkDistances(stepper, ys), c.checkUpdate(stepper, ys))
}

func (c *testCase[Y]) checkScores(stepper hinge.Stepper[Y], ys []Y) error {
	scores := make([]float64, len(ys))
	stepper.Scores(scores, c.w, c.example, ys)
	for k, y := range ys {
		if expected, errorBound := c.computeValue(y, 0); !(math.Abs(scores[k]-expected) <= errorBound) {
			return fmt.Errorf("Stepper.Scores gave %v for %v, expected %v", scores[k], y, expected)
		}
	}
	var noReuse Y
	y, actual := stepper.MostViolated(c.w, c.example, noReuse)
	if expected, errorBound := c.computeValue(y, 1); !(math.Abs(actual-expected) <= errorBound) {
		return fmt.Errorf("Stepper.MostViolated gave the value %v for %v, expected %v", actual, y, expected)
	}
	return errors.Join(c.checkBest("Stepper.MostViolated", y, c.outputs, 1), c.checkNextViolated(stepper))
}

func (c *testCase[Y]) checkNextViolated(stepper hinge.Stepper[Y]) error {
	ranker, ok := stepper.(hinge.Ranker[Y])
	if !ok {
		return nil
	}
	var noReuse Y
	y, actual := ranker.NextViolated(c.example, noReuse)
	if math.IsInf(actual, -1) {
		return nil
	}
	if expected, errorBound := c.computeValue(y, 1); !(math.Abs(actual-expected) <= errorBound) {
		return fmt.Errorf("Ranker.NextViolated gave the value %v for %v, expected %v", actual, y, expected)
	}
	return nil
}

func (c *testCase[Y]) checkDistances(stepper hinge.Stepper[Y], ys []Y) error {
	distances := make([]float64, len(ys))
	stepper.Distances(distances, c.example, ys[0], ys)
	first := c.computeFeatures(ys[0])
	for k, y := range ys {
		var expected, magnitude float64
		for j, feature := range c.computeFeatures(y) {
			expected += (feature - first[j]) * (feature - first[j])
			magnitude += feature*feature + first[j]*first[j]
		}
		if !(math.Abs(distances[k]-expected) <= tolerance*magnitude) {
			return fmt.Errorf("Stepper.Distances gave %v from %v to %v, expected %v", distances[k], ys[0], y, expected)
		}
	}
	return nil
}

func (c *testCase[Y]) checkUpdate(stepper hinge.Stepper[Y], ys []Y) error {
	steps := []float64{0.75, 0, -1, 0.25}
	actual := slices.Clone(c.w)
	stepper.Update(actual, c.example, ys, steps)
	change, magnitude := make([]float64, len(actual)), make([]float64, len(actual))
	for k, y := range ys {
		for j, feature := range c.computeFeatures(y) {
			change[j] += steps[k] * feature
			magnitude[j] += math.Abs(feature)
		}
	}
	for j, before := range c.w {
		expected := float64(before) + change[j]
		if !(math.Abs(float64(actual[j])-expected) <= tolerance*(1+math.Abs(expected)+magnitude[j])) {
			return fmt.Errorf("Stepper.Update with steps %v on %v made weight %d %v, expected %v", steps, ys, j, actual[j], expected)
		}
	}
	return nil
}
