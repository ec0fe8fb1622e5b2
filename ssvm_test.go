package hinge_test

import (
	"context"
	"math"
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"

	"github.com/hinge/hinge"
	"github.com/hinge/hinge/internal/modeltest"
)

// classes is a multiclass problem without a Stepper. As a latent problem it has one latent state.
type classes struct {
	x     [][]float32
	y     []int
	count int
}

func (p classes) Size() (int, int)                       { return len(p.x), p.count * len(p.x[0]) }
func (p classes) Truth(i int) int                        { return p.y[i] }
func (p classes) Start(*rand.Rand, int) []int            { return p.y }
func (p classes) Complete(_ []float32, i, _ int) int     { return p.y[i] }
func (p classes) Predict(w []float32, i, _ int) int      { return p.findBestClass(w, i, 0) }
func (p classes) MostViolated(w []float32, i, _ int) int { return p.findBestClass(w, i, 1) }

func (p classes) Features(phi *hinge.Features, i, y int) { phi.AddDense(y*len(p.x[i]), p.x[i], 1) }

func (p classes) Loss(i, y int) float64 {
	if y == p.y[i] {
		return 0
	}
	return 1
}

func (p classes) computeScore(w []float32, i, y int) (score float64) {
	for j, x := range p.x[i] {
		score += float64(w[y*len(p.x[i])+j]) * float64(x)
	}
	return score
}

func (p classes) findBestClass(w []float32, i int, lossWeight float64) (best int) {
	for y := range p.count {
		if p.computeScore(w, i, y)+lossWeight*p.Loss(i, y) > p.computeScore(w, i, best)+lossWeight*p.Loss(i, best) {
			best = y
		}
	}
	return best
}

func TestTwoPointsHaveKnownSolutions(t *testing.T) {
	p := classes{x: [][]float32{{1}, {-1}}, y: []int{0, 1}, count: 2}
	for _, expected := range []struct{ c, weight, objective float64 }{{0.05, 0.1, 0.09}, {0.5, 0.5, 0.25}} {
		opts := hinge.TrainOptions{C: expected.c, Tol: 1e-6}
		convex, err := hinge.Train(t.Context(), p, opts)
		if err != nil {
			t.Fatal(err)
		}
		latent, err := hinge.TrainLatent(t.Context(), p, hinge.LatentOptions{TrainOptions: opts})
		if err != nil {
			t.Fatal(err)
		}
		for _, actual := range []hinge.TrainResult{convex, latent.TrainResult} {
			weightError := max(math.Abs(float64(actual.Weights[0])-expected.weight), math.Abs(float64(actual.Weights[1])+expected.weight))
			if !(weightError <= 1e-4) || !(math.Abs(actual.Primal-expected.objective) <= 1e-6) || actual.Stop != hinge.Converged {
				t.Errorf("got %+v, expected %+v", actual, expected)
			}
		}
		if !(math.Abs(latent.Objective-expected.objective) <= 1e-6) {
			t.Errorf("latent objective %v, expected %v", latent.Objective, expected.objective)
		}
	}
}

func (p classes) computeObjective(w []float32, c float64) (total float64) {
	for _, weight := range w {
		total += float64(weight) * float64(weight) / 2
	}
	for i, truth := range p.y {
		mostViolated := p.findBestClass(w, i, 1)
		total += c * (p.Loss(i, mostViolated) + p.computeScore(w, i, mostViolated) - p.computeScore(w, i, truth))
	}
	return total
}

// generateClasses draws Gaussian rows with mean offset, and adds separation to column c mod cols of the rows of class c.
func generateClasses(seed uint64, rows, cols, count int, separation, offset float32) classes {
	rng := rand.New(rand.NewPCG(seed, 0))
	p := classes{count: count}
	for range rows {
		x, y := make([]float32, cols), rng.IntN(count)
		for j := range x {
			x[j] = offset + float32(rng.NormFloat64())
		}
		x[y%cols] += separation
		p.x, p.y = append(p.x, x), append(p.y, y)
	}
	return p
}

func mustTrain(t *testing.T, p classes, opts hinge.TrainOptions) hinge.TrainResult {
	t.Helper()
	return modeltest.Must[hinge.TrainResult](t)(hinge.Train(t.Context(), p, opts))
}

// checkCertificate checks the dual of a run with a large Tol against the primal of one with a small Tol, and vice versa.
func checkCertificate(t *testing.T, seed uint64) {
	rng := rand.New(rand.NewPCG(seed, 1))
	p := generateClasses(seed, 1+rng.IntN(60), 1+rng.IntN(12), 2+rng.IntN(4), float32(rng.IntN(8)), float32(rng.IntN(4)))
	c := math.Pow(10, 5*rng.Float64()-3)
	coarse, precise := mustTrain(t, p, hinge.TrainOptions{C: c, Tol: 0.1}), mustTrain(t, p, hinge.TrainOptions{C: c, Seed: 1})
	for _, result := range []hinge.TrainResult{coarse, precise} {
		if expected := p.computeObjective(result.Weights, c); !(math.Abs(result.Primal-expected) <= 1e-9*expected) {
			t.Errorf("seed %d: primal %v, but the objective at the weights is %v", seed, result.Primal, expected)
		}
	}
	if !(max(coarse.Dual, precise.Dual) <= min(coarse.Primal, precise.Primal)*(1+1e-12)) {
		t.Errorf("seed %d: %+v and %+v contradict each other", seed, coarse.Certificate, precise.Certificate)
	}
	if precise.Stop != hinge.Converged || precise.Gap() > 1e-3 {
		t.Errorf("seed %d, C %v: %v at gap %v", seed, c, precise.Stop, precise.Gap())
	}
}

func TestCertificateIsValidAndWithinTolerance(t *testing.T) {
	seeds := uint64(200)
	if testing.Short() {
		seeds = 5
	}
	for seed := range seeds {
		checkCertificate(t, seed)
	}
}

func FuzzTrainCertificate(f *testing.F) {
	f.Add(uint64(0))
	f.Fuzz(checkCertificate)
}

func TestSeparableDataConvergesAtAnyC(t *testing.T) {
	p := generateClasses(1, 60, 8, 3, 8, 2)
	moderate, huge := mustTrain(t, p, hinge.TrainOptions{C: 10}), mustTrain(t, p, hinge.TrainOptions{C: 1e9})
	if huge.Stop != hinge.Converged || !(math.Abs(huge.Primal-moderate.Primal) <= 2e-3*moderate.Primal) {
		t.Errorf("C = 1e9: %v with %+v, expected the hard margin's %+v", huge.Stop, huge.Certificate, moderate.Certificate)
	}
}

func TestWorkersGiveTheSameBits(t *testing.T) {
	p := generateClasses(2, 200, 5, 3, 2, 0)
	if one, four := mustTrain(t, p, hinge.TrainOptions{}), mustTrain(t, p, hinge.TrainOptions{Workers: 4}); !reflect.DeepEqual(one, four) {
		t.Errorf("one worker gave %+v, and four %+v", one, four)
	}
}

func TestExampleWeightsCountAsCopies(t *testing.T) {
	p := generateClasses(3, 30, 4, 3, 1, 0)
	weights, copies := make([]float64, len(p.y)), classes{count: p.count}
	for i := range weights {
		weights[i] = float64(i % 3)
		for range i % 3 {
			copies.x, copies.y = append(copies.x, p.x[i]), append(copies.y, p.y[i])
		}
	}
	weighted, copied := mustTrain(t, p, hinge.TrainOptions{ExampleWeights: weights}), mustTrain(t, copies, hinge.TrainOptions{})
	if !(math.Abs(weighted.Primal-copied.Primal) <= 1e-3*copied.Primal) {
		t.Errorf("weights gave %+v, and copies %+v", weighted.Certificate, copied.Certificate)
	}
}

func TestWarmStartIsKeptAndPassLimitReported(t *testing.T) {
	p := generateClasses(4, 100, 5, 3, 1, 1)
	solved := mustTrain(t, p, hinge.TrainOptions{})
	cold := mustTrain(t, p, hinge.TrainOptions{MaxPasses: 1})
	warm := mustTrain(t, p, hinge.TrainOptions{MaxPasses: 1, Start: solved.Weights})
	if cold.Stop != hinge.NotConverged || cold.Passes != 1 || !(cold.Primal > solved.Primal && warm.Primal <= solved.Primal) {
		t.Errorf("solved %v, warm %v, cold %+v", solved.Primal, warm.Primal, cold)
	}
}

func TestCancellingReturnsTheBestSoFar(t *testing.T) {
	p := generateClasses(5, 100, 5, 3, 1, 3)
	ctx, cancel := context.WithCancel(t.Context())
	var lastProgress hinge.Progress
	opts := hinge.TrainOptions{C: 100, Progress: func(progress hinge.Progress) { lastProgress = progress; cancel() }}
	actual, err := hinge.Train(ctx, p, opts)
	if err != nil || actual.Stop != hinge.Cancelled || actual.Certificate != lastProgress.Certificate || !(math.Abs(p.computeObjective(actual.Weights, 100)/actual.Primal-1) <= 1e-9) {
		t.Errorf("got %+v and error %v after %+v", actual, err, lastProgress)
	}
	actual, err = hinge.Train(ctx, p, opts)
	if err != nil || actual.Stop != hinge.Cancelled || !math.IsInf(actual.Primal, 1) || len(actual.Weights) != 15 {
		t.Errorf("cancelled from the start: got %+v and error %v", actual, err)
	}
}

func TestTrainRejectsInvalidInput(t *testing.T) {
	p := classes{x: [][]float32{{1}, {-1}}, y: []int{0, 1}, count: 2}
	for expected, opts := range map[string]hinge.TrainOptions{
		"C is -1":             {C: -1},
		"tolerance is NaN":    {Tol: math.NaN()},
		"takes one C":         {Folds: 3},
		"1 example weights":   {ExampleWeights: []float64{1}},
		"example 1 is":        {ExampleWeights: []float64{1, math.Inf(1)}},
		"3 starting weights":  {Start: make([]float32, 3)},
		"starting weight 0 i": {Start: []float32{float32(math.NaN()), 0}},
	} {
		if _, err := hinge.Train(t.Context(), p, opts); err == nil || !strings.Contains(err.Error(), expected) {
			t.Errorf("got error %v, expected one with %q", err, expected)
		}
	}
	for _, bad := range []float64{math.NaN(), math.Inf(1)} {
		p := generateClasses(6, 20, 3, 2, 1, 0)
		p.x[13][1] = float32(bad)
		if _, err := hinge.Train(t.Context(), p, hinge.TrainOptions{}); err == nil || !strings.Contains(err.Error(), "example 13") {
			t.Errorf("a feature of %v gave error %v", bad, err)
		}
	}
}
