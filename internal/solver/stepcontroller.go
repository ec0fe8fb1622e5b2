package solver

import (
	"math"

	"github.com/hinge/hinge/internal/matrix"
)

// These constants were tuned on chain and multiclass data over seven decades of C.
const (
	thetaScale = 0.45
	// minInitialTheta keeps the first steps short where C is huge. On separable data the dual variables stay far below such a C.
	minInitialTheta = 3e-3
	minTheta        = 1e-6
	// targetResidualRatio is the initial target for the ratio of the proximal residual ½‖w − v‖² to the examples' terms of the gap.
	// The target falls with those terms, since they are linear in the error and the residual is quadratic.
	targetResidualRatio = 2.8
	// controlGain is the change of log θ per unit of log imbalance. It decays over gainDecayPasses, so that θ converges.
	controlGain     = 0.1
	gainDecayPasses = 20
	maxImbalance    = 2
	// warmUpPasses is the number of passes whose imbalance depends more on the starting point than on θ.
	warmUpPasses = 3

	minRelaxation = 1.0 / 16
)

// stepController chooses θ and the relaxation factor of the proximal step.
type stepController struct {
	theta, nextTheta float64
	// relaxation is the fraction of the distance to w that the centre moves. It is 1 unless the gap has stalled. Moving the centre after
	// a single pass is fast, but only an exact proximal step is guaranteed to converge, and under-relaxation approximates that.
	relaxation float64
	// stallDetector also counts the passes since resetHistory.
	stallDetector StallDetector
}

// newStepController takes θ ∝ 1/√curvature, which balances the passes that the dual variables and the centre need.
func newStepController(curvature float64) stepController {
	theta := 1.0
	if matrix.IsFinite(curvature) { // otherwise the first pass reports the non-finite example
		theta = max(clampTheta(thetaScale/math.Sqrt(curvature)), minInitialTheta)
	}
	return stepController{theta: theta}
}

func clampTheta(theta float64) float64 { return max(min(theta, 1), minTheta) }

func (s *stepController) resetHistory() {
	*s = stepController{theta: s.theta, nextTheta: s.theta, relaxation: 1}
}

// recordPass takes a pass's two parts of the duality gap, and the approximate magnitude of the objective.
func (s *stepController) recordPass(residual, exampleGaps, scale float64) {
	windowEnded, stalled := s.stallDetector.RecordGap(residual + exampleGaps)
	passCount := s.stallDetector.passCount
	if scale > 0 && residual > 0 && exampleGaps > 0 && passCount > warmUpPasses {
		targetResidual := targetResidualRatio * exampleGaps * math.Sqrt(min(exampleGaps/scale, 1))
		imbalance := max(min(math.Log(residual/targetResidual), maxImbalance), -maxImbalance)
		s.nextTheta = clampTheta(s.theta * math.Exp(controlGain*imbalance/(1+float64(passCount)/gainDecayPasses)))
	}
	if stalled {
		s.relaxation = max(s.relaxation/2, minRelaxation)
	} else if windowEnded {
		s.relaxation = min(2*s.relaxation, 1)
	}
}
