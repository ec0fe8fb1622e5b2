package chain

import (
	"cmp"
	"errors"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/hinge/hinge"
	"github.com/hinge/hinge/internal/isa/isatest"
	"github.com/hinge/hinge/internal/modeltest"
	"github.com/hinge/hinge/kernels"
	"github.com/hinge/hinge/model/internal/lineartest"
	"github.com/hinge/hinge/model/linear"
	"github.com/hinge/hinge/modelfile"
)

// newRandomModel returns a model with three columns. A scale of 0 makes all paths tie.
func newRandomModel(t *testing.T, seed uint64, tagCount int, scale float32, allowed func(from, to int) bool) *Model {
	weights, transitions := lineartest.GenerateRows(seed, tagCount, 3), lineartest.GenerateRows(seed+1, tagCount+2, tagCount)
	for _, values := range [][]float32{weights.Data, transitions.Data} {
		for k := range values {
			values[k] *= scale
		}
	}
	f := modelfile.New(Kind)
	f.PutMatrix("weights", weights)
	f.PutFloats("bias", transitions.Row(0))
	f.PutMatrix("transitions", transitions)
	f.PutStrings("tags", nil)
	f.PutStrings("features", []string{"a", "b", "c"})
	f.PutJSON("training", settings{})
	m := modeltest.Must[*Model](t)(FromFile(f))
	for index, penalty := range buildPenalties(m.layout, allowed) {
		m.transitions[index] += penalty
	}
	return m
}

// computeReferenceScore returns the score of path in float64, using only the model's public API.
func computeReferenceScore(m *Model, x kernels.Matrix, path []int) (score float64) {
	if len(path) == 0 {
		return 0
	}
	weights, bias := m.Weights()
	last := Boundary
	for t, y := range path {
		score += float64(bias[y]) + float64(m.Transition(last, y))
		for j, weight := range weights.Row(y) {
			score += float64(weight) * float64(x.Row(t)[j])
		}
		last = y
	}
	return score + float64(m.Transition(last, Boundary))
}

func checkDecoding(t *testing.T, seed uint64, tagCount, length, n int) {
	rng := rand.New(rand.NewPCG(seed, 0))
	forbidden := [2]int{rng.IntN(tagCount+1) - 1, rng.IntN(tagCount+1) - 1}
	allowed := func(from, to int) bool { return [2]int{from, to} != forbidden }
	m, x := newRandomModel(t, seed, tagCount, float32(seed%4), allowed), lineartest.GenerateRows(seed, length, 3)
	var expected []float64
	for _, path := range enumeratePaths[int](length, tagCount, allowed) {
		expected = append(expected, computeReferenceScore(m, x, path))
	}
	slices.SortFunc(expected, func(a, b float64) int { return cmp.Compare(b, a) })

	paths, err := m.Best(nil, Sparse(lineartest.ConvertToSparse(x)), n)
	predicted, predictErr := m.Predict(nil, Dense(x))
	if len(expected) == 0 {
		if !errors.Is(err, ErrNoPath) || !errors.Is(predictErr, ErrNoPath) {
			t.Fatalf("seed %d: no path is allowed, but the errors are %v and %v", seed, err, predictErr)
		}
		return
	}
	if err != nil || predictErr != nil || len(paths) != min(n, len(expected)) || !(math.Abs(computeReferenceScore(m, x, predicted)-expected[0]) <= 1e-4) {
		t.Fatalf("seed %d: %d of %d paths and the best %v, with errors %v and %v", seed, len(paths), len(expected), predicted, err, predictErr)
	}
	for k, path := range paths {
		repeated := slices.ContainsFunc(paths[:k], func(p Path) bool { return slices.Equal(p.Tags, path.Tags) })
		score, _ := m.Score(Dense(x), path.Tags)
		if repeated || !(max(math.Abs(path.Score-expected[k]), math.Abs(score-expected[k]), math.Abs(computeReferenceScore(m, x, path.Tags)-expected[k])) <= 1e-4) {
			t.Fatalf("seed %d: path %d is %v (repeated: %v), expected score %v", seed, k, path, repeated, expected[k])
		}
	}
}

func TestViterbiAndNBestMatchEnumeration(t *testing.T) {
	isatest.Each(t, func(t *testing.T) {
		for seed := range 20 {
			checkDecoding(t, uint64(seed), 1+seed%3, seed%5, 1+seed*seed/4)
		}
		checkDecoding(t, 1, 35, 2, 9)
	})
}

func FuzzDecoding(f *testing.F) {
	f.Add(uint64(1), uint8(2), uint8(4), uint8(30))
	f.Fuzz(func(t *testing.T, seed uint64, tagCount, length, n uint8) {
		checkDecoding(t, seed, 1+int(tagCount%5), int(length%6), 1+int(n))
	})
}

// With zero transition weights each token's best tag is the argmax of its emissions, however large the preceding path score.
func TestViterbiKeepsPrecisionOnLongSequences(t *testing.T) {
	m := newRandomModel(t, 1, 4, 1, nil)
	clear(m.transitions)
	x := lineartest.GenerateRows(3, 3000, 3)
	for k := range 3 * 2900 {
		x.Data[k] *= 1e5
	}
	actual := modeltest.Must[[]int](t)(m.Predict(nil, Dense(x)))
	scores := modeltest.Must[[]float32](t)(m.TokenScores(nil, Dense(x)))
	for i := 2950; i < x.Rows; i++ {
		if expected := linear.ArgMax(scores[4*i:][:4]); actual[i] != expected {
			t.Fatalf("token %d has tag %d, expected %d", i, actual[i], expected)
		}
	}
}

func TestScoreOverflowReturnsError(t *testing.T) {
	m, x := newRandomModel(t, 1, 4, 1, nil), lineartest.GenerateRows(3, 40, 3)
	for k := range x.Data {
		x.Data[k] *= 3e37
	}
	if _, err := m.TokenScores(nil, Dense(x)); err != nil {
		t.Fatal(err)
	}
	if tags, err := m.Predict(nil, Dense(x)); !errors.Is(err, ErrNotFinite) {
		t.Errorf("got %v and error %v", tags, err)
	}
}

func TestPrimalMatchesReturnedModel(t *testing.T) {
	x, tags := lineartest.GenerateBlobs(1, 12, 4, 3, 1)
	starts := []int{0, 0, 1, 4, 8, 12}
	for _, opts := range []Options{{NoBias: true}, {Allowed: func(from, to int) bool { return from != to }}} {
		opts.C = 0.5
		m, result, err := Train(t.Context(), Dense(x), tags, starts, opts)
		if err != nil || result.Stop != hinge.Converged {
			t.Fatal(result.Stop, err)
		}
		var expected float64
		for _, weight := range result.Weights {
			expected += float64(weight) * float64(weight) / 2
		}
		for s, to := range starts[1:] {
			rows, labels, maxViolation := x.Slice(starts[s], to), tags[starts[s]:to], 0.0
			for _, path := range enumeratePaths[int](len(labels), 3, opts.Allowed) {
				if len(path) > 0 {
					loss := float64(len(path)) * (1 - lineartest.ComputeAccuracy(path, labels))
					maxViolation = max(maxViolation, loss+computeReferenceScore(m, rows, path)-computeReferenceScore(m, rows, labels))
				}
			}
			expected += opts.C * maxViolation
		}
		if !(math.Abs(result.Primal-expected) <= 1e-6*expected) || opts.NoBias != (m.Transition(Boundary, 0) == 0) {
			t.Errorf("primal %v, expected %v; start weight %v", result.Primal, expected, m.Transition(Boundary, 0))
		}
		opts.WarmStart, opts.MaxPasses = m, 1
		if _, warm, err := Train(t.Context(), Sparse(lineartest.ConvertToSparse(x)), tags, starts, opts); err != nil || !(warm.Primal <= expected*(1+1e-6)) {
			t.Errorf("a warm start from objective %v gave %v and error %v", expected, warm.Primal, err)
		}
	}
}

func TestTrainReportsInvalidInput(t *testing.T) {
	x := kernels.NewMatrix(3, 2)
	opts := Options{TagNames: bioNames, Allowed: BIO(bioNames)}
	for expected, c := range map[string]struct{ tags, starts []int }{
		"row 2: tag I-X may not follow O":          {[]int{1, 0, 2}, []int{0, 3}},
		"row 1: a sequence may not start with tag": {[]int{1, 2, 0}, []int{0, 1, 3}},
		"row 0 has label 3":                        {[]int{3, 0, 0}, []int{0, 3}},
		"end with the number of tokens":            {[]int{0, 0, 0}, []int{0, 2}},
		"sequence 1 starts at 9":                   {[]int{0, 0, 0}, []int{0, 9, 3}},
	} {
		if _, _, err := Train(t.Context(), Dense(x), c.tags, c.starts, opts); err == nil || !strings.Contains(err.Error(), expected) {
			t.Errorf("got error %v, expected one with %q", err, expected)
		}
	}
}

func TestSavedModelServesAndIgnoresUnseenNames(t *testing.T) {
	m := modeltest.LoadSavedModel(t, modelfile.Parse, modelfile.New, FromFile)
	tokens := [][]string{{"word=we", "never seen"}, {"capital", "word=Mary"}, {"", "capital"}, {"word=today"}}
	expected := []int{0, 1, 2, 0}
	type prediction struct {
		tags  []int
		paths []Path
	}
	modeltest.CheckConcurrentPrediction(t, len(tokens)+1, func() func(int) (*prediction, error) {
		var a prediction
		return func(length int) (*prediction, error) {
			var errs [2]error
			a.tags, errs[0] = m.Predict(a.tags[:0], Named(tokens[:length]))
			a.paths, errs[1] = m.Best(a.paths[:0], Named(tokens[:length]), 3)
			if !slices.Equal(a.tags, expected[:length]) || !slices.Equal(a.paths[0].Tags, a.tags) {
				t.Errorf("got %+v, expected %v", a, expected[:length])
			}
			return &a, errors.Join(errs[:]...)
		}
	})
	actual, err := m.PredictBatch(t.Context(), []int{9}, Named(slices.Concat(tokens, tokens)), []int{0, 4, 4, 8}, 2)
	if err != nil || !slices.Equal(actual, slices.Concat([]int{9}, expected, expected)) {
		t.Errorf("a batch gave %v and error %v", actual, err)
	}
}
