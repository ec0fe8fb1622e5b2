package smooth

import (
	"math"
	"testing"
)

func TestInitialThetaIsClamped(t *testing.T) {
	for _, c := range []struct{ curvature, expected float64 }{{0, 1}, {math.NaN(), 1}, {0.1, 1}, {math.Inf(1), minTheta}} {
		if actual := newStepController(c.curvature).theta; actual != c.expected {
			t.Errorf("curvature %v: θ is %v, expected %v", c.curvature, actual, c.expected)
		}
	}
}

// The unclipped step size is inversely proportional to θ.
func TestThetaConvergesToTargetStepSize(t *testing.T) {
	const stepTimesTheta = 1e-4
	for _, curvature := range []float64{1, 1e8} {
		s := newStepController(curvature)
		for range 60 {
			s.updateTheta(passStats{visitedGap: 1, weightedStepSum: min(stepTimesTheta/s.theta, maxCountedStepSize)})
		}
		if actual := stepTimesTheta / s.theta; !(math.Abs(actual-targetStepSize) <= 1e-3) {
			t.Errorf("curvature %v: the step size is %v, expected %v", curvature, actual, targetStepSize)
		}
	}
}

func TestMomentumGrowsToNesterovLimitAndRestarts(t *testing.T) {
	s := newStepController(1)
	s.theta = 0.04 // the limit (1 − √θ)/(1 + √θ) is 2/3
	for pass, expected := range []float64{0, 1.0 / 4, 2.0 / 5, 3.0 / 6, 4.0 / 7, 5.0 / 8, 2.0 / 3, 2.0 / 3, 0, 1.0 / 4} {
		if actual := s.updateTheta(passStats{}); !(math.Abs(actual-expected) <= 1e-12) {
			t.Errorf("pass %d: the momentum is %v, expected %v", pass, actual, expected)
		}
		s.recordPass(1, pass == 7)
	}
}

func TestStallRestartsAndReducesMomentum(t *testing.T) {
	const passCount = 64 // two windows of solver.StallDetector
	for _, c := range []struct {
		gapDecay, expectedScale float64
		expectedPasses          int
	}{{0.99, 1, passCount}, {1, 0.8, 0}} {
		s := newStepController(100)
		for pass := range passCount {
			s.updateTheta(passStats{})
			s.recordPass(math.Pow(c.gapDecay, float64(pass)), false)
		}
		if s.momentumScale != c.expectedScale || s.momentumPasses != c.expectedPasses {
			t.Errorf("got momentumScale %v and momentumPasses %d, expected %+v", s.momentumScale, s.momentumPasses, c)
		}
	}
}
