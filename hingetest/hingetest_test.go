package hingetest_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/hinge/hinge"
	"github.com/hinge/hinge/hingetest"
)

// mockProblem has four outputs with one weight each. Outputs 0 and 1 have zero loss. The method named faultyMethod is incorrect.
type mockProblem struct{ faultyMethod string }

func (p mockProblem) getFault(method string) int {
	if p.faultyMethod == method {
		return 1
	}
	return 0
}

func (p mockProblem) findBest(w []float32, lossWeight int) (best int) {
	for y := range w {
		if w[y]+float32(lossWeight*(y/2)) > w[best]+float32(lossWeight*(best/2)) {
			best = y
		}
	}
	return best
}

func (p mockProblem) Size() (int, int)                       { return 3, 4 }
func (p mockProblem) Features(phi *hinge.Features, _, y int) { phi.Add(y, 1) }
func (p mockProblem) Loss(_, y int) float64                  { return float64(y / 2) }
func (p mockProblem) Truth(int) int                          { return 2 * p.getFault("Truth") }
func (p mockProblem) Start(*rand.Rand, int) []int            { return []int{0, 1, 2 * p.getFault("Start")} }
func (p mockProblem) Predict(w []float32, _, _ int) int      { return p.findBest(w, p.getFault("Predict")) }
func (p mockProblem) MostViolated(w []float32, _, _ int) int {
	return p.findBest(w, 1-p.getFault("MostViolated"))
}
func (p mockProblem) Complete(w []float32, _, _ int) int {
	return p.findBest(w[:2-p.getFault("Complete")], 0)
}
func (p mockProblem) NewStepper() hinge.Stepper[int] { return mockStepper{p} }

type mockStepper struct{ mockProblem }

func (s mockStepper) Scores(dst []float64, w []float32, _ int, ys []int) {
	for k, y := range ys {
		dst[k] = float64(w[y]) + float64(s.getFault("Stepper.Scores"))
	}
}

func (s mockStepper) MostViolated(w []float32, i, _ int) (int, float64) {
	y := s.findBest(w, 1-s.getFault("Stepper.MostViolated"))
	return y, s.Loss(i, y) + float64(w[y])
}

func (s mockStepper) Distances(dst []float64, _, y int, ys []int) {
	for k, other := range ys {
		dst[k] = float64(min((y-other)*(y-other), 1) * (2 - s.getFault("Stepper.Distances")))
	}
}

func (s mockStepper) Update(w []float32, _ int, ys []int, steps []float64) {
	for k, y := range ys[s.getFault("Stepper.Update"):] {
		w[y] += float32(steps[k])
	}
}

func listOutputs(int) []int { return []int{0, 1, 2, 3} }

func checkProblem(p mockProblem) error {
	if err := hingetest.Check(p, listOutputs); err != nil {
		return err
	}
	return hingetest.CheckLatent(p, listOutputs, func(_, y int) bool { return y < 2 })
}

func TestErrorNamesFaultyMethod(t *testing.T) {
	if err := checkProblem(mockProblem{}); err != nil {
		t.Errorf("a correct problem failed: %v", err)
	}
	for method := range strings.FieldsSeq(`Truth Start Predict MostViolated Complete
		Stepper.Scores Stepper.MostViolated Stepper.Distances Stepper.Update`) {
		if err := checkProblem(mockProblem{method}); err == nil || !strings.Contains(err.Error(), method) {
			t.Errorf("a wrong %s gave error %v", method, err)
		}
	}
}

// inexactProblem declares that mockProblem's inference is inexact.
type inexactProblem struct{ mockProblem }

func (inexactProblem) Inexact() bool { return true }

func TestInexactProblemMayMissMaximumButNotMisreportScores(t *testing.T) {
	if err := hingetest.Check(inexactProblem{mockProblem{"MostViolated"}}, listOutputs); err != nil {
		t.Error(err)
	}
	if hingetest.Check(inexactProblem{mockProblem{"Stepper.Scores"}}, listOutputs) == nil {
		t.Error("wrong scores passed")
	}
	if predict, mostViolated := hingetest.Measure(mockProblem{"MostViolated"}, nil, listOutputs); predict.Misses > 0 || mostViolated.Misses == 0 {
		t.Errorf("Predict %v; MostViolated %v", predict, mostViolated)
	}
}

func ExampleMeasure() {
	ignoresLoss := inexactProblem{mockProblem{faultyMethod: "MostViolated"}}
	_, mostViolated := hingetest.Measure(ignoresLoss, []float32{0.5, -1, 0, 0}, listOutputs)
	fmt.Println(mostViolated)
	fmt.Println(mostViolated.Total)
	// Output:
	// missed the best in 3 of 3 trials, by 25.0% of the range on average and 25.0% at worst
	// 1.5
}

func ExampleCheck() {
	ignoresLoss := mockProblem{faultyMethod: "MostViolated"}
	fmt.Println(hingetest.Check(ignoresLoss, listOutputs))
	// Output: example 0, weights of size 0: MostViolated gave 0 with value 0, but 2 has 1
}
