package chain_test

import (
	"errors"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/hinge/hinge"
	"github.com/hinge/hinge/internal/guard"
	"github.com/hinge/hinge/kernels"
	"github.com/hinge/hinge/model/chain"
	"github.com/hinge/hinge/model/score"
	"github.com/hinge/hinge/modelfile"
)

// noisyTags holds short BIO sequences, some empty, whose features are correlated with their tags.
type noisyTags struct {
	dense        kernels.Matrix
	sparse       kernels.Sparse
	tags, starts []int
	names        []string
}

func newNoisyTags(sequenceCount, maxLength int, names ...string) noisyTags {
	const cols = 4
	rng, d := rand.New(rand.NewPCG(1, 2)), noisyTags{starts: []int{0}, names: names, sparse: kernels.Sparse{Cols: cols, Start: []int{0}}}
	for s := range sequenceCount {
		for t, previous := 0, chain.Boundary; t < s%(maxLength+1); t++ {
			tag := rng.IntN(len(names))
			if !chain.BIO(names)(previous, tag) {
				tag = 0
			}
			row := make([]float32, cols)
			for _, col := range slices.Compact([]int{tag % cols, rng.IntN(cols)}) {
				row[col] = 0.5 + rng.Float32()
				d.sparse.Index, d.sparse.Value = append(d.sparse.Index, int32(col)), append(d.sparse.Value, row[col])
			}
			d.dense.Data, d.sparse.Start = append(d.dense.Data, row...), append(d.sparse.Start, len(d.sparse.Index))
			d.tags, previous = append(d.tags, tag), tag
		}
		d.starts = append(d.starts, len(d.tags))
	}
	d.dense.Rows, d.dense.Cols, d.dense.Stride = len(d.tags), cols, cols
	return d
}

func (d noisyTags) getSequence(s int) (chain.Tokens, []int) {
	return chain.Sparse(d.sparse.Slice(d.starts[s], d.starts[s+1])), d.tags[d.starts[s]:d.starts[s+1]]
}

func (d noisyTags) trainModel(t *testing.T, x chain.Tokens, opts chain.Options) (*chain.Model, hinge.TrainResult) {
	t.Helper()
	opts.TagNames, opts.Allowed = d.names, chain.BIO(d.names)
	m, result, err := chain.Train(t.Context(), x, d.tags, d.starts, opts)
	if err != nil || result.Stop != hinge.Converged {
		t.Fatalf("%v, with error %v", result.Stop, err)
	}
	return m, result
}

// enumerateProbability returns the total probability of the paths through x that satisfy matches, by enumeration.
func enumerateProbability(t *testing.T, m *chain.Model, x chain.Tokens, matches func(path []int) bool) float64 {
	var matchingSum, partition float64
	path := make([]int, x.Len())
	for code := range int(math.Pow(float64(m.Tags()), float64(len(path)))) {
		for index := range path {
			path[index], code = code%m.Tags(), code/m.Tags()
		}
		value, err := m.Score(x, path)
		if err != nil {
			t.Fatal(err)
		}
		partition += math.Exp(value)
		if matches(path) {
			matchingSum += math.Exp(value)
		}
	}
	return matchingSum / partition
}

func TestLogisticObjectiveMatchesEnumeration(t *testing.T) {
	manyNames := slices.Repeat([]string{"O"}, 30) // enough tags that several sequences form one group
	for _, d := range []noisyTags{newNoisyTags(16, 3, "O", "B-X", "I-X"), newNoisyTags(9, 2, manyNames...)} {
		for _, noBias := range []bool{false, true} {
			opts := chain.Options{Loss: hinge.Logistic, C: 2, Tol: 1e-5, NoBias: noBias}
			for s := range len(d.starts) - 1 {
				opts.ExampleWeights = append(opts.ExampleWeights, float64(s%5)/2)
			}
			m, sparse := d.trainModel(t, chain.Sparse(d.sparse), opts)
			_, dense := d.trainModel(t, chain.Dense(d.dense), opts)
			var expected float64
			for _, weight := range sparse.Weights {
				expected += float64(weight*weight) / 2
			}
			for s, weight := range opts.ExampleWeights {
				x, labels := d.getSequence(s)
				expected -= opts.C * weight * math.Log(enumerateProbability(t, m, x, func(path []int) bool { return slices.Equal(path, labels) }))
			}
			if !(math.Abs(sparse.Primal/expected-1) <= 1e-5) || !(math.Abs(dense.Primal/expected-1) <= 3e-5) {
				t.Errorf("%d tags: the primal is %v, or from dense rows %v; expected %v", m.Tags(), sparse.Primal, dense.Primal, expected)
			}
		}
	}
}

// At the optimum the gradient is zero, so each transition's weight is C times its observed minus its expected count.
func TestLogisticTransitionsAreStationary(t *testing.T) {
	d := newNoisyTags(40, 4, "O", "B-X", "I-X")
	m, result := d.trainModel(t, chain.Sparse(d.sparse), chain.Options{Loss: hinge.Logistic, C: 0.5, Tol: 1e-6})
	for _, pair := range [][]int{{0, 1}, {1, 2}, {2, 2}} {
		var countResidual float64
		for s := range len(d.starts) - 1 {
			x, labels := d.getSequence(s)
			for index := 0; index+1 < len(labels); index++ {
				expected, _ := m.Probability(x, index, pair)
				countResidual -= expected
				if slices.Equal(labels[index:index+2], pair) {
					countResidual++
				}
			}
		}
		if actual := float64(m.Transition(pair[0], pair[1])); !(math.Abs(actual-result.C*countResidual) <= 0.02) {
			t.Errorf("%v has weight %v, expected %v", pair, actual, result.C*countResidual)
		}
	}
}

func TestProbabilitiesMatchEnumeration(t *testing.T) {
	d := newNoisyTags(30, 4, "O", "B-X", "I-X", "B-Y")
	trained, _ := d.trainModel(t, chain.Sparse(d.sparse), chain.Options{Loss: hinge.Logistic})
	path := t.TempDir() + "/model"
	if err := trained.File().Save(path); err != nil {
		t.Fatal(err)
	}
	file, _ := modelfile.Load(path)
	m, err := chain.FromFile(file)
	if err != nil {
		t.Fatal(err)
	}
	for s := range 10 {
		x, tags := d.getSequence(s)
		checkProbability := func(name string, actual float64, err error, matches func(path []int) bool) {
			if expected := enumerateProbability(t, m, x, matches); err != nil || !(math.Abs(actual-expected) <= 2e-6) || (expected == 0) != (actual == 0) {
				t.Errorf("sequence %d: %s has probability %v, expected %v; error %v", s, name, actual, expected, err)
			}
		}
		marginals, err := m.Marginals(nil, x)
		for k := range len(tags) * m.Tags() {
			checkProbability("a tag", float64(marginals[k]), err, func(path []int) bool { return path[k/m.Tags()] == k%m.Tags() })
		}
		pathProbability, err := m.Probability(x, 0, tags)
		checkProbability("the path", pathProbability, err, func(path []int) bool { return slices.Equal(path, tags) })
		spans := score.AppendSpans(nil, tags, d.names)
		probabilities, err := m.SpanProbabilities(nil, x, tags, spans)
		for k, span := range spans {
			checkProbability("a span", probabilities[k], err, func(path []int) bool { return slices.Contains(score.AppendSpans(nil, path, d.names), span) })
		}
	}

	x, tags := d.getSequence(4)
	marginals, probabilities, spans := make([]float32, 0, 16), make([]float64, 0, 1), []score.Span{{From: 1, To: 3}}
	if allocations := testing.AllocsPerRun(20, func() {
		_, _ = m.Marginals(marginals, x)
		_, _ = m.Probability(x, 0, tags)
		_, _ = m.SpanProbabilities(probabilities, x, tags, spans)
	}); allocations > 0 && !guard.Race {
		t.Errorf("%v allocations", allocations)
	}
	if _, err := m.Probability(x, 1, tags); !errors.Is(err, kernels.ErrShape) {
		t.Errorf("tags past the end: %v", err)
	}
	if _, err := m.SpanProbabilities(nil, x, tags, []score.Span{{From: 2, To: 5}}); !errors.Is(err, kernels.ErrShape) {
		t.Errorf("a span past the end: %v", err)
	}
	m, _ = d.trainModel(t, chain.Sparse(d.sparse), chain.Options{C: 1})
	if _, err := m.Marginals(nil, x); !errors.Is(err, hinge.ErrNoProbabilities) {
		t.Errorf("a max-margin model: %v", err)
	}
}
