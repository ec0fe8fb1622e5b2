package smooth

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/hinge/hinge/internal/solver"
)

// testProblem is a conditional logit model with dense features, or a least-squares problem if it has targets.
// It is its own Oracle, and keeps no scratch memory.
type testProblem struct {
	// features is indexed by example, part and column.
	features [][][]float32
	labels   []int
	// targets, if not nil, replaces example i's loss by ½ Σ_part (score − targets[i])².
	targets []float64
	costs   []float64
	dim     int
}

// generateProblem returns examples of 1 to 4 parts with noisy labels. Column j has standard deviation columnScales[j].
func generateProblem(seed uint64, exampleCount int, cost float64, columnScales ...float64) *testProblem {
	rng := rand.New(rand.NewPCG(seed, 0))
	p := &testProblem{costs: slices.Repeat([]float64{cost}, exampleCount), dim: len(columnScales)}
	for range exampleCount {
		parts := make([][]float32, 1+rng.IntN(4))
		utilities := make([]float64, len(parts))
		for part := range parts {
			for _, scale := range columnScales {
				x := rng.NormFloat64()
				parts[part] = append(parts[part], float32(scale*x))
				utilities[part] += x + rng.NormFloat64()
			}
		}
		p.features = append(p.features, parts)
		p.labels = append(p.labels, slices.Index(utilities, slices.Max(utilities)))
	}
	return p
}

// generateQuadratic is generateProblem for ridge regression, with C = 1.
func generateQuadratic(seed uint64, exampleCount int, columnScales ...float64) *testProblem {
	p := generateProblem(seed, exampleCount, 1, columnScales...)
	for i, label := range p.labels {
		p.targets = append(p.targets, float64(p.features[i][label][0])/columnScales[0])
	}
	return p
}

func toFloat64(x []float32) []float64 {
	converted := make([]float64, len(x))
	for j, value := range x {
		converted[j] = float64(value)
	}
	return converted
}

func (p *testProblem) computeScores(w []float64, i int) []float64 {
	scores := make([]float64, len(p.features[i]))
	for part, row := range p.features[i] {
		for j, x := range row {
			scores[part] += w[j] * float64(x)
		}
	}
	return scores
}

// computeLoss returns example i's loss, and its gradient and Hessian with respect to scores.
func (p *testProblem) computeLoss(scores []float64, i int) (loss float64, gradient []float64, hessian [][]float64) {
	gradient, hessian = make([]float64, len(scores)), newSquareMatrix(len(scores))
	if p.targets != nil {
		for a, score := range scores {
			gradient[a] = score - p.targets[i]
			hessian[a][a] = 1
			loss += gradient[a] * gradient[a] / 2
		}
		return loss, gradient, hessian
	}
	maxScore, sum := slices.Max(scores), 0.0
	for _, score := range scores {
		sum += math.Exp(score - maxScore)
	}
	for a, score := range scores {
		gradient[a] = math.Exp(score-maxScore) / sum
	}
	for a := range scores {
		for b := range scores {
			hessian[a][b] = -gradient[a] * gradient[b]
		}
		hessian[a][a] += gradient[a]
	}
	gradient[p.labels[i]]--
	return maxScore + math.Log(sum) - scores[p.labels[i]], gradient, hessian
}

func (p *testProblem) Scores(dst, w []float32, i int) {
	for part, score := range p.computeScores(toFloat64(w), i) {
		dst[part] = float32(score)
	}
}

func (p *testProblem) LogLoss(gradient, scores []float32, i int) float64 {
	loss, exactGradient, _ := p.computeLoss(toFloat64(scores), i)
	for part, value := range exactGradient {
		gradient[part] = float32(value)
	}
	return loss
}

func (p *testProblem) Update(w []float32, i int, amounts []float32) {
	for part, row := range p.features[i] {
		for j, x := range row {
			w[j] += amounts[part] * x
		}
	}
}

func (p *testProblem) SquaredNorm(i int, amounts []float32) (squaredNorm float64) {
	sum := make([]float32, p.dim)
	p.Update(sum, i, amounts)
	for _, x := range sum {
		squaredNorm += float64(x) * float64(x)
	}
	return squaredNorm
}

func (p *testProblem) newConfig() Config {
	return Config{
		NewOracle: func() Oracle { return p },
		Parts:     func(i int) int { return len(p.features[i]) },
		Costs:     p.costs,
		Dim:       p.dim,
	}
}

func newSquareMatrix(n int) [][]float64 {
	rows := make([][]float64, n)
	for j := range rows {
		rows[j] = make([]float64, n)
	}
	return rows
}

// differentiateObjective returns the objective at w with its gradient and Hessian, in float64.
func (p *testProblem) differentiateObjective(w []float64) (objective float64, gradient []float64, hessian [][]float64) {
	gradient, hessian = slices.Clone(w), newSquareMatrix(p.dim)
	for j, weight := range w {
		objective += weight * weight / 2
		hessian[j][j] = 1
	}
	for i, parts := range p.features {
		loss, scoreGradient, scoreHessian := p.computeLoss(p.computeScores(w, i), i)
		objective += p.costs[i] * loss
		for a, row := range parts {
			for j, x := range row {
				gradient[j] += p.costs[i] * scoreGradient[a] * float64(x)
				for b, otherRow := range parts {
					for k, y := range otherRow {
						hessian[j][k] += p.costs[i] * scoreHessian[a][b] * float64(x) * float64(y)
					}
				}
			}
		}
	}
	return objective, gradient, hessian
}

func (p *testProblem) computeObjective(w []float32) float64 {
	objective, _, _ := p.differentiateObjective(toFloat64(w))
	return objective
}

// solveLinearSystem overwrites b with the solution of a·x = b by Gauss-Jordan elimination. It destroys a, which must be positive definite.
func solveLinearSystem(a [][]float64, b []float64) {
	for pivot := range a {
		for j := range a {
			if j == pivot {
				continue
			}
			factor := a[j][pivot] / a[pivot][pivot]
			for k := range a {
				a[j][k] -= factor * a[pivot][k]
			}
			b[j] -= factor * b[pivot]
		}
	}
	for j := range b {
		b[j] /= a[j][j]
	}
}

// solveByNewton is the reference solver: Newton's method in float64, which has no code in common with Solver.
// By strong convexity, the objective that it returns is within a relative 1e-12 of the optimum.
func (p *testProblem) solveByNewton(t *testing.T) (w []float64, optimum float64) {
	t.Helper()
	w = make([]float64, p.dim)
	for range 50 {
		objective, gradient, hessian := p.differentiateObjective(w)
		var squaredNorm float64
		for _, g := range gradient {
			squaredNorm += g * g
		}
		if squaredNorm/2 <= 1e-12*objective {
			return w, objective
		}
		solveLinearSystem(hessian, gradient)
		for j, step := range gradient {
			w[j] -= step
		}
	}
	t.Fatal("Newton's method did not converge in 50 iterations")
	return nil, 0
}

func mustCreateSolver(t *testing.T, config Config) *Solver {
	t.Helper()
	s, err := New(config)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

// mustConverge solves a problem to the relative duality gap tol.
func mustConverge(t *testing.T, config Config, tol float64) (*Solver, solver.Bounds) {
	t.Helper()
	s := mustCreateSolver(t, config)
	bounds, err := s.Solve(t.Context(), solver.StopCriteria{Tol: tol, MaxPasses: 1000})
	if err != nil || !bounds.IsWithin(tol) {
		t.Fatalf("got %+v and error %v after %d passes, expected a gap of at most %v", bounds, err, s.Passes(), tol)
	}
	return s, bounds
}

// certificateError is the relative error that float32 scores may cause in a bound.
const certificateError = 1e-6

func checkBracket(t *testing.T, bounds solver.Bounds, optimum float64) {
	t.Helper()
	if !(bounds.Dual <= optimum*(1+certificateError) && bounds.Primal >= optimum*(1-certificateError)) {
		t.Errorf("%+v does not bracket the optimum %v", bounds, optimum)
	}
}

// checkPrimal checks that bounds.Primal is the objective at w.
func (p *testProblem) checkPrimal(t *testing.T, bounds solver.Bounds, w []float32) {
	t.Helper()
	if expected := p.computeObjective(w); !(math.Abs(bounds.Primal-expected) <= certificateError*expected) {
		t.Errorf("Primal is %v, but the objective at the weights is %v", bounds.Primal, expected)
	}
}

// checkSolution checks s and bounds, which must have reached the relative duality gap tol, against Newton's method.
func (p *testProblem) checkSolution(t *testing.T, s *Solver, bounds solver.Bounds, tol float64) {
	t.Helper()
	expected, optimum := p.solveByNewton(t)
	checkBracket(t, bounds, optimum)
	p.checkPrimal(t, bounds, s.Weights())
	// By strong convexity, ½‖w − w*‖² is at most the suboptimality of w.
	var squaredDistance float64
	for j, weight := range toFloat64(s.Weights()) {
		squaredDistance += (weight - expected[j]) * (weight - expected[j])
	}
	maxSuboptimality := (tol + 2*certificateError) * bounds.Primal
	if !(bounds.Primal-optimum <= maxSuboptimality && squaredDistance/2 <= maxSuboptimality) {
		t.Errorf("got weights %v with objective %v, expected %v with %v", s.Weights(), bounds.Primal, expected, optimum)
	}
}
