package classify_test

import (
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"

	"github.com/hinge/hinge"
	"github.com/hinge/hinge/internal/modeltest"
	"github.com/hinge/hinge/model/internal/classify"
	"github.com/hinge/hinge/model/internal/design"
	"github.com/hinge/hinge/model/internal/lineartest"
	"github.com/hinge/hinge/model/linear"
)

// genericProblem hides Problem.NewScanner, so that hinge.Train uses the generic working-set solver.
type genericProblem struct{ hinge.Problem[int] }

// computeObjective returns the primal objective at w in float64, maximising over all outputs.
func computeObjective(problem *classify.Problem, w []float32, cost float64) (total float64) {
	for _, weight := range w {
		total += float64(weight) * float64(weight) / 2
	}
	scores := make([]float64, problem.Outputs())
	for i := range problem.Labels {
		problem.ExactScores(scores, w, i)
		output := problem.MostViolated(w, i, 0)
		total += cost * (problem.Loss(i, output) + scores[output] - scores[problem.Truth(i)])
	}
	return total
}

func checkClosedForm(t *testing.T, rows linear.Rows, labels []int, classes, outputsPerClass int, opts hinge.TrainOptions) {
	designs := modeltest.Must[[]*design.Design](t)(design.NewDesigns(rows, classes*outputsPerClass, opts.Seed%2 == 0, opts))
	costs := slices.Repeat([]float64{1, 2.5}, classes)[:classes]
	problem := modeltest.Must[*classify.Problem](t)(classify.NewProblem(designs[0], labels, outputsPerClass, costs))
	actual := modeltest.Must[hinge.TrainResult](t)(hinge.Train(t.Context(), problem, opts))
	expected := computeObjective(problem, actual.Weights, opts.C)
	isCertificateValid := math.Abs(actual.Primal-expected) <= 1e-9*expected && actual.Dual <= expected*(1+1e-12)
	if !isCertificateValid || actual.Stop != hinge.Converged && opts.MaxPasses == 0 {
		t.Errorf("%+v: stop reason %v, certificate %+v, expected primal %v", opts, actual.Stop, actual.Certificate, expected)
	}
	opts.Workers = 3
	if parallelResult, _ := hinge.Train(t.Context(), problem, opts); !reflect.DeepEqual(parallelResult, actual) {
		t.Errorf("%+v: got %+v with 3 workers, expected %+v as with 1 worker", opts, parallelResult.Certificate, actual.Certificate)
	}
	opts.MaxPasses = 30
	generic, err := hinge.Train(t.Context(), genericProblem{problem}, opts)
	if err != nil || !(max(actual.Dual, generic.Dual) <= min(actual.Primal, generic.Primal)*(1+1e-12)) {
		t.Errorf("%+v: closed-form bounds %+v must overlap working-set bounds %+v; error %v", opts, actual.Certificate, generic.Certificate, err)
	}
}

func checkRandomClosedForm(t *testing.T, seed uint64) {
	rng := rand.New(rand.NewPCG(seed, 2))
	classes := 1 + rng.IntN(1<<rng.IntN(7))
	x, labels := lineartest.GenerateBlobs(seed, 1+rng.IntN(80), classes+rng.IntN(8), classes, float32(rng.IntN(6)))
	clear(x.Row(0))
	rows := linear.Dense(x)
	if rng.IntN(2) == 0 {
		rows = linear.Sparse(lineartest.ConvertToSparse(x))
	}
	checkClosedForm(t, rows, labels, classes, 1+rng.IntN(2), hinge.TrainOptions{C: math.Pow(10, 5*rng.Float64()-3), Seed: seed})
}

func TestClosedFormAgreesWithWorkingSets(t *testing.T) {
	seedCount := uint64(60)
	if testing.Short() {
		seedCount = 2
	}
	for seed := range seedCount {
		checkRandomClosedForm(t, seed)
	}
}

func FuzzClosedForm(f *testing.F) {
	f.Add(uint64(0))
	f.Fuzz(checkRandomClosedForm)
}

func TestClosedFormWithBatchedScoresAndBands(t *testing.T) {
	if testing.Short() {
		t.Skip("skipped with -short")
	}
	x, labels := lineartest.GenerateBlobs(1, 1100, 420, 20, 3)
	checkClosedForm(t, linear.Dense(x), labels, 20, 1, hinge.TrainOptions{C: 0.001, Tol: 0.01})
	x, labels = lineartest.GenerateBlobs(2, 20, 4000, 40, 3)
	checkClosedForm(t, linear.Sparse(lineartest.ConvertToSparse(x)), labels, 40, 1, hinge.TrainOptions{C: 1, Tol: 0.01})
}

func TestPrimalIsExactWithUnscaledTimestamp(t *testing.T) {
	x, labels := lineartest.GenerateBlobs(3, 40, 4, 3, 2)
	for i := range x.Rows {
		x.Row(i)[3] = 1.7e9 + 1e5*float32(i)
	}
	for _, passes := range []int{1, 30} {
		checkClosedForm(t, linear.Dense(x), labels, 3, 1, hinge.TrainOptions{C: 1, MaxPasses: passes})
	}
}
