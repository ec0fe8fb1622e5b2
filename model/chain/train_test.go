package chain

import (
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/hinge/hinge"
	"github.com/hinge/hinge/hingetest"
	"github.com/hinge/hinge/internal/modeltest"
	"github.com/hinge/hinge/kernels"
	"github.com/hinge/hinge/model/internal/design"
	"github.com/hinge/hinge/model/internal/lineartest"
	"github.com/hinge/hinge/model/linear"
	"github.com/hinge/hinge/modelfile"
)

// generateSentences returns Cyrillic words mixed with synthetic names, and their tags as indices into bioNames.
func generateSentences(seed uint64, count int) (words []string, tags, starts []int) {
	rng, commonWords := rand.New(rand.NewPCG(seed, 0)), strings.Fields("мы были там вчера и видели дом")
	for range count {
		starts = append(starts, len(words))
		for range 2 + rng.IntN(3) {
			words, tags = append(words, commonWords[rng.IntN(len(commonWords))]), append(tags, 0)
			for part := range rng.IntN(3) {
				words, tags = append(words, string([]rune{'А' + rng.Int32N(32), 'а' + rng.Int32N(32), 'а' + rng.Int32N(32)})), append(tags, 1+part)
			}
		}
	}
	return words, tags, append(starts, len(words))
}

func reloadModel(t *testing.T, m *Model) *Model {
	t.Helper()
	file := modeltest.Must[*modelfile.File](t)(modelfile.Parse(modeltest.Must[[]byte](t)(m.File().Bytes())))
	return modeltest.Must[*Model](t)(FromFile(file))
}

func TestSavedModelIncludesTemplate(t *testing.T) {
	words, tags, starts := generateSentences(1, 20)
	opts := Options{C: 0.1, TagNames: bioNames, Allowed: BIO(bioNames)}
	trained, result, err := Train(t.Context(), Words(words), tags, starts, opts)
	if err != nil {
		t.Fatal(err)
	}
	m := reloadModel(t, trained)
	if m.Template() != DefaultTemplate(Words(words)) || !slices.Equal(slices.Collect(m.NonZero()), slices.Collect(trained.NonZero())) {
		t.Error("the model changed when it was saved")
	}
	unseen, expected, unseenStarts := generateSentences(2, 4)
	modeltest.CheckConcurrentPrediction(t, 4, func() func(int) (*[]int, error) {
		var actual []int
		return func(s int) (_ *[]int, err error) {
			actual, err = m.Predict(actual[:0], Words(unseen[unseenStarts[s]:unseenStarts[s+1]]))
			if !slices.Equal(actual, expected[unseenStarts[s]:unseenStarts[s+1]]) {
				t.Errorf("sentence %d has tags %v", s, actual)
			}
			return &actual, err
		}
	})
	opts.WarmStart, opts.MaxPasses = m, 1
	if _, warm, err := Train(t.Context(), Columns(slices.Collect(slices.Chunk(words, 1))), tags, starts, opts); err != nil || !(warm.Primal <= result.Primal*(1+1e-6)) {
		t.Errorf("a warm start from objective %v gave %v and error %v", result.Primal, warm.Primal, err)
	}
	if _, err := m.Predict(nil, Columns([][]string{{"a"}, {}})); !errors.Is(err, kernels.ErrShape) {
		t.Errorf("a token with no column gave %v", err)
	}
}

func TestTemplateMatchesEquivalentNamedFeatures(t *testing.T) {
	words, tags, starts := generateSentences(3, 6)
	named := make([][]string, len(words))
	for i, word := range words {
		named[i] = []string{"U0:" + word, "U1:" + string([]rune(strings.ToLower(word))[:1])}
	}
	const rules = "U0:%x[0,0]\nU1:%prefix1[0,0]\n"
	templated, expected, err := Train(t.Context(), Words(words), tags, starts, Options{C: 1, Tol: 1e-6, Template: rules + "B"})
	m, actual, errNamed := Train(t.Context(), Named(named), tags, starts, Options{C: 1, Tol: 1e-6})
	if err != nil || errNamed != nil || !(math.Abs(actual.Primal-expected.Primal) <= 2e-6*expected.Primal) {
		t.Fatalf("objectives %v and %v, with errors %v and %v", actual.Primal, expected.Primal, err, errNamed)
	}
	scores := modeltest.Must[[]float32](t)(templated.TokenScores(nil, Words(words)))
	for _, other := range []*Model{templated, m, reloadModel(t, m.Trim())} {
		if !slices.EqualFunc(modeltest.Must[[]float32](t)(other.TokenScores(nil, Named(named))), scores, func(a, b float32) bool { return math.Abs(float64(a-b)) < 0.01 }) {
			t.Error("the scores differ")
		}
	}
	m, _, err = Train(t.Context(), Words(words), tags, starts, Options{C: 1, Template: rules})
	if err != nil || m.Transition(1, 2) != 0 {
		t.Errorf("a template without B gave transition weights, or error %v", err)
	}
}

// newRareProblem returns a problem of two sequences. All columns are rare indicators, except the first, which is frequent,
// and the last, which is not an indicator.
func newRareProblem(t *testing.T) (*problem, kernels.Sparse) {
	x := kernels.Sparse{Cols: 6, Start: []int{0, 2, 5, 7, 10, 12}, Index: []int32{0, 1, 0, 1, 2, 0, 3, 0, 2, 5, 0, 1}, Value: []float32{1, 1, 1, 1, 1, 1, 1, 1, 1, 2, 1, 1}}
	p := modeltest.Must[*problem](t)(newProblem(5, []int{1, 2, 0, 1, 1}, []int{0, 4, 5}, Options{Allowed: BIO(bioNames)}))
	frequent, rare := splitRareColumns(x, p.labels, 3, 4)
	if rare.frequentCount != 2 || !slices.Equal(rare.tags, []uint16{1, 2, 1, 2, 0}) {
		t.Fatalf("got %+v", rare)
	}
	p.emissions = emissions{modeltest.Must[[]*design.Design](t)(design.NewDesigns(linear.Sparse(frequent), 3, true, hinge.TrainOptions{C: 1}))[0], rare}
	return p.withChunks(p.chunks), x
}

func TestRareColumnsAndChunksMatchEnumeration(t *testing.T) {
	unsplit, x := newRareProblem(t)
	for _, p := range []*problem{unsplit, unsplit.withChunks([]chunk{{0, 0, 1, Boundary, 2}, {0, 1, 3, 1, 1}, {0, 3, 4, 0, Boundary}})} {
		listOutputs := func(s int) [][]uint16 {
			return slices.DeleteFunc(enumeratePaths[uint16](len(p.Truth(s)), 3, nil), func(path []uint16) bool {
				var penalty float32
				for index := range len(path) + 1 {
					penalty += p.penalties[p.getStepIndex(s, path, index)]
				}
				return penalty < 0
			})
		}
		if err := hingetest.Check(p, listOutputs); err != nil {
			t.Error(err)
		}
	}
	_, dim := unsplit.Size()
	w := lineartest.GenerateRows(1, 1, dim).Data
	exported := unsplit.emissions.exportWeights(w)
	restored := modeltest.Must[[]float32](t)(unsplit.emissions.importWeights(&exported, makeIdentityIndices(x.Cols)))
	var expected, actual, restoredScores [8]float32
	for i := range x.Rows() {
		index, value := x.Row(i)
		unsplit.emissions.Scores(expected[:], w, i)
		unsplit.emissions.Scores(restoredScores[:], restored, i)
		err := new(scorer).scoreSparseRow(actual[:], &exported, index, value)
		for y := range 3 {
			if err != nil || !(math.Abs(float64(actual[y]-expected[y])) <= 1e-5) || !(math.Abs(float64(restoredScores[y]-expected[y])) <= 1e-5) {
				t.Fatalf("token %d: exported weights give %v and reimported ones %v, expected %v; error %v", i, actual, restoredScores, expected, err)
			}
		}
	}
	for col := range int32(x.Cols) {
		if err := new(scorer).scoreSparseRow(actual[:], &exported, []int32{col}, []float32{float32(math.NaN())}); !errors.Is(err, kernels.ErrNotFinite) {
			t.Errorf("a NaN in column %d gave %v", col, err)
		}
	}
}

// computeReferencePrimal returns the primal objective in float64, with an independent Viterbi and only the model's public API.
func computeReferencePrimal(m *Model, result hinge.TrainResult, x kernels.Matrix, tags, starts []int) (primal float64) {
	for _, weight := range result.Weights {
		primal += float64(weight) * float64(weight) / 2
	}
	weights, bias := m.Weights()
	for s, to := range starts[1:] {
		best := map[int]float64{Boundary: 0}
		for t := starts[s]; t < to; t++ {
			nextBest := map[int]float64{}
			for y := range m.Tags() {
				maxScore := math.Inf(-1)
				for from, score := range best {
					maxScore = max(maxScore, score+float64(m.Transition(from, y)))
				}
				nextBest[y] = maxScore + float64(bias[y]) + float64(1-indicateEqual(uint16(y), uint16(tags[t])))
				for j, weight := range weights.Row(y) {
					nextBest[y] += float64(weight) * float64(x.Row(t)[j])
				}
			}
			best = nextBest
		}
		maxAugmentedScore := math.Inf(-1)
		for y, score := range best {
			maxAugmentedScore = max(maxAugmentedScore, score+float64(m.Transition(y, Boundary)))
		}
		primal += result.C * (maxAugmentedScore - computeReferenceScore(m, x.Slice(starts[s], to), tags[starts[s]:to]))
	}
	return primal
}

func TestPrimalMatchesReferenceObjective(t *testing.T) {
	blobs, classes := lineartest.GenerateBlobs(1, 2*maxUnsplitLength, 3, 3, 1)
	timestamps := lineartest.GenerateRows(1, 60, 3)
	for i := range timestamps.Rows {
		timestamps.Row(i)[0] = 1.7e9 + 1e3*float32(i)
	}
	spreadTags := make([]int, 12)
	for i := range spreadTags {
		spreadTags[i] = i * i % 7 * 28
	}
	for name, c := range map[string]struct {
		x            kernels.Matrix
		tags, starts []int
		opts         Options
		stop         hinge.Stop
	}{
		"one long sequence": {blobs, classes, []int{0, 9, blobs.Rows}, Options{C: 0.05, Tol: 0.01}, hinge.Converged},
		"pass limit":        {blobs, classes, []int{0, blobs.Rows}, Options{C: 1, MaxPasses: 2}, hinge.NotConverged},
		"raw timestamps":    {timestamps, classes[:60], []int{0, 10, 25, 40, 60}, Options{C: 1, MaxPasses: 30}, hinge.NotConverged},
		"many tags":         {blobs.Slice(0, 12), spreadTags, []int{0, 5, 12}, Options{C: 1, MaxPasses: 8, TagNames: make([]string, 170)}, hinge.NotConverged},
	} {
		m, result, err := Train(t.Context(), Dense(c.x), c.tags, c.starts, c.opts)
		if err != nil {
			t.Fatal(name, err)
		}
		if expected := computeReferencePrimal(m, result, c.x, c.tags, c.starts); !(math.Abs(result.Primal-expected) <= 1e-5*expected) || !(result.Dual <= expected) || result.Stop != c.stop {
			t.Errorf("%s: %v with %+v, expected the primal %v", name, result.Stop, result.Certificate, expected)
		}
	}
}

func TestDefaultsAreChosenOnHeldOutSequences(t *testing.T) {
	x, tags := lineartest.GenerateBlobs(2, 320, 3, 2, 2)
	rand.New(rand.NewPCG(1, 0)).Shuffle(x.Rows, func(a, b int) { // so that the transitions carry no information
		tags[a], tags[b] = tags[b], tags[a]
		row := slices.Clone(x.Row(a))
		copy(x.Row(a), x.Row(b))
		copy(x.Row(b), row)
	})
	for i := range x.Rows {
		x.Row(i)[0] = x.Row(i)[0]/1000 + 3
		x.Row(i)[1] /= 1000
		x.Row(i)[2] = float32(math.Exp(float64(i % 17)))
	}
	for _, length := range []int{8, x.Rows} {
		var starts []int
		for index := 0; index <= x.Rows; index += length {
			starts = append(starts, index)
		}
		_, result, err := Train(t.Context(), Dense(x), tags, starts, Options{ExampleWeights: slices.Repeat([]float64{2}, len(starts)-1)})
		if tuning := result.Tuning; err != nil || tuning.HeldOut < 10 || !(tuning.Score >= tuning.Baseline+0.3) {
			t.Errorf("sequences of %d: %+v and error %v", length, tuning, err)
		}
	}
}

func TestFailuresWrapTheirCauses(t *testing.T) {
	x, errOutOfMemory := kernels.NewMatrix(2, 1), errors.New("out of memory")
	x.Data[1] = float32(math.NaN())
	cancelledCtx, cancel := context.WithCancel(t.Context())
	cancel()
	words := Words([]string{"a", "b"})
	for _, c := range []struct {
		ctx      context.Context
		x        Tokens
		opts     Options
		expected error
	}{
		{t.Context(), Dense(x), Options{}, kernels.ErrNotFinite},
		{t.Context(), Dense(x), Options{Template: "U%x[0,0]"}, kernels.ErrShape},
		{t.Context(), words, Options{Template: "U%x[0,1]"}, kernels.ErrShape},
		{t.Context(), words, Options{ExampleWeights: []float64{1, 2}}, kernels.ErrShape},
		{t.Context(), words, Options{CheckMemory: func(float64) error { return errOutOfMemory }}, errOutOfMemory},
		{cancelledCtx, words, Options{}, context.Canceled},
	} {
		if _, _, err := Train(c.ctx, c.x, []int{0, 1}, []int{0, 2}, c.opts); !errors.Is(err, c.expected) {
			t.Errorf("got %v, expected %v", err, c.expected)
		}
	}
}

// FuzzSparseFile loads a model whose arrays pass the checksum, but may be inconsistent with each other.
func FuzzSparseFile(f *testing.F) {
	f.Add([]byte{0, 0, 0, 1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1, 1}, []byte{0, 0, 1, 0}, make([]byte, 20), uint8(2))
	f.Fuzz(func(t *testing.T, entries, features, index []byte, cols uint8) {
		file := newRandomModel(t, 1, 2, 1, nil).File()
		file.PutBytes(countsKey, []byte{cols / 2, cols})
		file.PutInts("template.counts", []int{2})
		file.PutBytes(entriesKey, slices.Concat(entries, make([]byte, copyBlockSize)))
		file.PutBytes("template.index", index)
		file.PutBytes("template", []byte("U%x[0,0]"))
		file.PutStrings("template.values", []string{"a", "b"})
		file.PutBytes("template.places", features)
		m, err := FromFile(file)
		if err != nil {
			return
		}
		if _, err := reloadModel(t, m).Predict(nil, Words([]string{"a", "b", "c"})); err != nil && !errors.Is(err, ErrNotFinite) || len(m.FeatureNames()) != 2 {
			t.Error(m.FeatureNames(), err)
		}
	})
}

func TestInvalidEntriesAreRejected(t *testing.T) {
	for _, tagCount := range []int{1, 22, 255, 256, MaxTags} {
		last := int32(tagCount - 1)
		for e, expected := range map[entry]bool{
			{last, -math.MaxFloat32}: true, {last + 1, 1}: false, {0, float32(math.Inf(-1))}: false, {last, float32(math.NaN())}: false,
		} {
			_, entries := packColumns(tagCount, 1, func([]entry, int) []entry { return []entry{{0, 1}, e} })
			if entries.areValid(tagCount) != expected || expected && entries.getEntry(entries.size) != e {
				t.Errorf("%d tags: entry %v: expected validity %v and an exact round trip", tagCount, e, expected)
			}
		}
	}
}

// With many tags and few tokens, every column is rare and has too few weights to be stored as a padded row.
func TestModelWithManyTagsAndNoDenseColumnPredicts(t *testing.T) {
	words, tags := []string{"a", "b", "c"}, []int{0, 40, manyTagsThreshold}
	for _, noBias := range []bool{false, true} {
		m, _, err := Train(t.Context(), Words(words), tags, []int{0, 3}, Options{C: 1, NoBias: noBias})
		if err != nil {
			t.Fatal(err)
		}
		if actual, err := reloadModel(t, m).Predict(nil, Words(words)); err != nil || !slices.Equal(actual, tags) {
			t.Errorf("NoBias %v: got %v and error %v, expected %v", noBias, actual, err, tags)
		}
	}
}
