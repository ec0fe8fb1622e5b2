// Package hingetest checks a structural SVM problem's inference against enumeration.
//
// An incorrect oracle does not make training fail: it invalidates the certificate. So run a check on
// a few examples that are small enough to enumerate all their outputs.
package hingetest

import (
	"errors"
	"fmt"
	"iter"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/hinge/hinge"
)

// weightScales are the standard deviations of the random weights: the loss dominates at the small ones, and the score at the large.
var weightScales = []float64{0, 0.01, 0.1, 0.3, 1, 1, 3, 30}

// Check compares Predict and MostViolated, and the Stepper of an accelerated problem, with an exhaustive search of
// outputs(i), which lists every output of example i. It returns an error for the first mismatch.
// A problem that declares itself inexact may miss the best output: Measure reports by how much.
func Check[Y any](p hinge.Problem[Y], outputs func(i int) []Y) error {
	return checkAllCases(p, outputs, func(c *testCase[Y]) error { return c.checkTruth("Truth", p.Truth(c.example)) })
}

// CheckLatent is Check for a latent problem, whose Start and Complete it checks too.
// isTruth reports whether y has example i's ground-truth label, for any latent value.
func CheckLatent[Y any](p hinge.LatentProblem[Y], outputs func(i int) []Y, isTruth func(i int, y Y) bool) error {
	starts := p.Start(rand.New(rand.NewPCG(1, 0)), 0)
	if examples, _ := p.Size(); len(starts) != examples {
		return fmt.Errorf("the result of Start has %d outputs for %d examples", len(starts), examples)
	}
	var reuse Y
	return checkAllCases(p, outputs, func(c *testCase[Y]) error {
		reuse = p.Complete(c.w, c.example, reuse)
		if start := starts[c.example]; !isTruth(c.example, start) || !isTruth(c.example, reuse) {
			return fmt.Errorf("the true label must be kept, but Start gave %v and Complete %v", start, reuse)
		}
		completions := slices.DeleteFunc(slices.Clone(c.outputs), func(y Y) bool { return !isTruth(c.example, y) })
		return errors.Join(
			c.checkTruth("Start", starts[c.example]),
			c.checkTruth("Complete", reuse),
			c.checkBest("Complete", reuse, completions, 0),
		)
	})
}

// testCase is one example with one weight vector.
type testCase[Y any] struct {
	problem hinge.Structure[Y]
	example int
	outputs []Y
	w       []float32
	scale   float64
}

// generateCases yields each example with the weights w, or, if w is nil, with random weights of each of weightScales.
func generateCases[Y any](p hinge.Structure[Y], w []float32, outputs func(i int) []Y) iter.Seq[*testCase[Y]] {
	return func(yield func(*testCase[Y]) bool) {
		examples, dim := p.Size()
		rng := rand.New(rand.NewPCG(1, 1))
		for i := range examples {
			c := &testCase[Y]{problem: p, example: i, outputs: outputs(i), w: w}
			if w != nil {
				if !yield(c) {
					return
				}
				continue
			}
			c.w = make([]float32, dim)
			for _, c.scale = range weightScales {
				for j := range c.w {
					c.w[j] = float32(c.scale * rng.NormFloat64())
				}
				c.clearUnused()
				if !yield(c) {
					return
				}
			}
		}
	}
}

// checkAllCases checks Predict, MostViolated, any Stepper and checkExtra on every case, and returns the first error.
func checkAllCases[Y any](p hinge.Structure[Y], outputs func(i int) []Y, checkExtra func(*testCase[Y]) error) error {
	rng := rand.New(rand.NewPCG(1, 2))
	var reuse Y
	var stepper hinge.Stepper[Y]
	if accelerated, ok := p.(hinge.Accelerated[Y]); ok {
		stepper = accelerated.NewStepper()
	}
	for c := range generateCases(p, nil, outputs) {
		reuse = p.Predict(c.w, c.example, reuse)
		err := c.checkBest("Predict", reuse, c.outputs, 0)
		reuse = p.MostViolated(c.w, c.example, reuse)
		err = errors.Join(err, c.checkBest("MostViolated", reuse, c.outputs, 1), checkExtra(c))
		if err == nil && stepper != nil {
			err = c.checkStepper(stepper, rng)
		}
		if err != nil {
			return fmt.Errorf("example %d, weights of size %v: %w", c.example, c.scale, err)
		}
	}
	return nil
}

// clearUnused zeroes the weights of features that no output of this example has. Training leaves padding at zero,
// and a problem may rely on that.
func (c *testCase[Y]) clearUnused() {
	used := make([]bool, len(c.w))
	for _, y := range c.outputs {
		for j, value := range c.computeFeatures(y) {
			used[j] = used[j] || value != 0
		}
	}
	for j := range c.w {
		if !used[j] {
			c.w[j] = 0
		}
	}
}

func (c *testCase[Y]) computeFeatures(y Y) []float64 {
	return hinge.FeatureVector(c.problem, c.example, y)
}

// computeValue returns lossWeight·Δ + w·Φ, and a bound on its rounding error in float32.
func (c *testCase[Y]) computeValue(y Y, lossWeight float64) (value, errorBound float64) {
	value = lossWeight * c.problem.Loss(c.example, y)
	magnitude := math.Abs(value)
	for j, feature := range c.computeFeatures(y) {
		value += float64(c.w[j]) * feature
		magnitude += math.Abs(float64(c.w[j]) * feature)
	}
	return value, tolerance * magnitude
}

const tolerance = 1e-5

func (c *testCase[Y]) checkTruth(method string, y Y) error {
	if loss := c.problem.Loss(c.example, y); loss != 0 {
		return fmt.Errorf("%s gave %v, whose loss is %v, expected 0", method, y, loss)
	}
	return nil
}

// checkBest accepts any output that ties with the best candidate, and from an inexact problem any candidate.
func (c *testCase[Y]) checkBest(method string, actual Y, candidates []Y, lossWeight float64) error {
	actualValue, actualErrorBound := c.computeValue(actual, lossWeight)
	approximate, isApproximate := c.problem.(hinge.Approximate)
	exact, matched := !isApproximate || !approximate.Inexact(), false
	for _, y := range candidates {
		if loss := c.problem.Loss(c.example, y); !(loss >= 0) {
			return fmt.Errorf("the loss of %v is %v, expected 0 or more", y, loss)
		}
		value, errorBound := c.computeValue(y, lossWeight)
		if exact && value > actualValue+actualErrorBound+errorBound {
			return fmt.Errorf("%s gave %v with value %v, but %v has %v", method, actual, actualValue, y, value)
		}
		matched = matched || math.Abs(value-actualValue) <= actualErrorBound+errorBound
	}
	if !matched {
		return fmt.Errorf("%s gave %v with value %v, which no listed output has", method, actual, actualValue)
	}
	return nil
}
