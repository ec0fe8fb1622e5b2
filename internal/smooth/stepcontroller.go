package smooth

import (
	"math"

	"github.com/hinge/hinge/internal/solver"
)

// These constants were tuned on chain and multiclass data over eight decades of C.
const (
	// θ is adjusted so that the mean unclipped step size is about targetStepSize. No step counts for more than maxCountedStepSize.
	targetStepSize, maxCountedStepSize = 0.65, 2
	minTheta                           = 1e-20
	// A step from a zero plane is smaller than later steps by about initialStepFactor.
	initialStepFactor = 2
)

// stepController chooses θ and the momentum.
type stepController struct {
	theta float64
	// momentumPasses counts the passes since the last momentum restart.
	momentumPasses int
	// momentumScale multiplies the momentum. It is 1 until the gap stalls, which can happen because one pass is an inexact proximal step.
	momentumScale float64
	stallDetector solver.StallDetector
}

func newStepController(curvature float64) stepController {
	theta := 1.0
	if curvature > 0 { // for a NaN, the first pass reports the non-finite example
		theta = clampTheta(initialStepFactor / (targetStepSize * curvature))
	}
	return stepController{theta: theta, momentumScale: 1}
}

func clampTheta(theta float64) float64 { return max(min(theta, 1), minTheta) }

// updateTheta sets θ for the next pass, and returns the momentum.
func (s *stepController) updateTheta(pass passStats) float64 {
	if ratio := pass.weightedStepSum / pass.visitedGap / targetStepSize; ratio > 0 {
		s.theta = clampTheta(s.theta * min(math.Sqrt(ratio), 3*ratio))
	}
	sqrtTheta, passes := math.Sqrt(s.theta), float64(s.momentumPasses)
	s.momentumPasses++
	return s.momentumScale * min((1-sqrtTheta)/(1+sqrtTheta), passes/(passes+3))
}

// recordPass takes a pass's estimate of the duality gap, and whether the pass moved against the momentum, which restarts it.
func (s *stepController) recordPass(gap float64, overshot bool) {
	_, stalled := s.stallDetector.RecordGap(gap)
	if stalled {
		s.momentumScale *= 0.8
	}
	if stalled || overshot {
		s.momentumPasses = 0
	}
}
