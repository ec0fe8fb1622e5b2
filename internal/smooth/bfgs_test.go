package smooth

import (
	"math"
	"reflect"
	"testing"

	"github.com/hinge/hinge/internal/solver"
)

// The Hessian's condition number is about 1e6, at which gradient descent would need millions of passes.
func TestBFGSMinimizesIllConditionedQuadratic(t *testing.T) {
	p := generateQuadratic(1, 40, 1, 100, 10, 0.1, 0.01)
	s := mustCreateSolver(t, p.newConfig())
	const tol, maxPasses = 1e-5, 60
	if err := s.runBFGS(t.Context(), solver.StopCriteria{Tol: tol, MaxPasses: maxPasses}); err != nil || !s.bounds.IsWithin(tol) {
		t.Fatalf("got %+v and error %v after %d passes, expected a gap of at most %v", s.bounds, err, s.Passes(), tol)
	}
	p.checkSolution(t, s, s.bounds, tol)
}

func TestLineSearchMeetsCurvatureCondition(t *testing.T) {
	p := generateQuadratic(2, 20, 1, 3)
	criteria := solver.StopCriteria{MaxPasses: 100}
	for _, initialStep := range []float64{1e-7, 1e-2, 100} {
		s := mustCreateSolver(t, p.newConfig())
		zero := make([]float64, p.dim)
		_, gradient, _ := p.differentiateObjective(zero)
		direction := []float64{-gradient[0], -gradient[1]}
		result, step, err := s.searchLine(t.Context(), criteria, point{zero, gradient}, direction, initialStep)
		_, finalGradient, _ := p.differentiateObjective(result.w)
		slopeRatio := computeDot(direction, finalGradient) / computeDot(direction, gradient)
		if err != nil || !(step > 0 && math.Abs(slopeRatio) <= slopeReduction) {
			t.Errorf("initial step %v: got step %v, slope ratio %v and error %v", initialStep, step, slopeRatio, err)
		}
		_, step, err = s.searchLine(t.Context(), criteria, point{zero, gradient}, gradient, initialStep)
		if err != nil || step != 0 {
			t.Errorf("initial step %v along an ascent direction: got step %v and error %v, expected 0", initialStep, step, err)
		}
	}
}

// After steps along n conjugate directions of a quadratic in n dimensions, BFGS has the exact inverse Hessian.
func TestUpdateRecoversInverseHessian(t *testing.T) {
	// The Hessian is [[2, 1], [1, 3]].
	origin := point{w: []float64{0, 0}, gradient: []float64{0, 0}}
	actual := [][]float64{{1, 0}, {0, 1}}
	updateInverseHessian(actual, origin, point{w: []float64{1, 0}, gradient: []float64{2, 1}})
	updateInverseHessian(actual, origin, point{w: []float64{1, -2}, gradient: []float64{0, -5}})
	expected := [][]float64{{0.6, -0.2}, {-0.2, 0.4}}
	for j, row := range expected {
		for k, value := range row {
			if !(math.Abs(actual[j][k]-value) <= 1e-14) {
				t.Fatalf("the inverse Hessian is %v, expected %v", actual, expected)
			}
		}
	}
}

func TestUpdateSkipsStepWithoutPositiveCurvature(t *testing.T) {
	for _, gradient := range []float64{-1, 0, math.NaN()} {
		actual := [][]float64{{2}}
		updateInverseHessian(actual, point{w: []float64{0}, gradient: []float64{0}}, point{w: []float64{1}, gradient: []float64{gradient}})
		if !reflect.DeepEqual(actual, [][]float64{{2}}) {
			t.Errorf("gradient change %v: the inverse Hessian is %v, expected it unchanged", gradient, actual)
		}
	}
}
