package multilabel_test

import (
	"errors"
	"math"
	"reflect"
	"slices"
	"strconv"
	"testing"

	"github.com/hinge/hinge"
	"github.com/hinge/hinge/format"
	"github.com/hinge/hinge/internal/modeltest"
	"github.com/hinge/hinge/kernels"
	"github.com/hinge/hinge/model/internal/lineartest"
	"github.com/hinge/hinge/model/linear"
	"github.com/hinge/hinge/model/multilabel"
	"github.com/hinge/hinge/modelfile"
)

// generateSignLabels assigns label j to the rows whose column j is positive, and adds a margin of 2 to those values.
func generateSignLabels(seed uint64, rows, cols int) (kernels.Matrix, [][]int) {
	x, sets := lineartest.GenerateRows(seed, rows, cols), make([][]int, rows)
	for i := range sets {
		for j, value := range x.Row(i) {
			if value > 0 {
				x.Row(i)[j] += 2
				sets[i] = append(sets[i], j)
			}
		}
	}
	return x, sets
}

func trainModel(tb testing.TB, x linear.Rows, sets [][]int, opts multilabel.Options) *multilabel.Model {
	tb.Helper()
	m, result, err := multilabel.Train(tb.Context(), x, sets, opts)
	if err != nil || result.Stop != hinge.Converged {
		tb.Fatalf("training: %v, error %v", result.Stop, err)
	}
	return m
}

func evaluateModel(tb testing.TB, m *multilabel.Model, x linear.Rows, sets [][]int) multilabel.Scores {
	tb.Helper()
	predicted := modeltest.Must[[][]int](tb)(m.PredictRows(tb.Context(), x))
	return modeltest.Must[multilabel.Scores](tb)(multilabel.Compare(sets, predicted, make([]string, m.Labels())))
}

func TestIllConditionedColumns(t *testing.T) {
	distort := func(x kernels.Matrix) linear.Rows {
		for i := range x.Rows {
			x.Row(i)[0] *= 0.001
			x.Row(i)[1] = 3 + 0.01*x.Row(i)[1]
		}
		return linear.Dense(x)
	}
	x, sets := generateSignLabels(1, 120, 3)
	x.Row(slices.IndexFunc(sets, func(set []int) bool { return slices.Contains(set, 2) }))[2] = 9999
	m := trainModel(t, distort(x), sets, multilabel.Options{})
	x, sets = generateSignLabels(2, 600, 3)
	if s := evaluateModel(t, m, distort(x), sets); s.SubsetAccuracy < 0.95 || !m.AllowsEmpty() {
		t.Errorf("scores %+v and AllowsEmpty %v, expected subset accuracy at least 0.95 and true", s, m.AllowsEmpty())
	}
}

func TestPrimalIsExactWithUnscaledTimestamp(t *testing.T) {
	x, sets := generateSignLabels(4, 30, 3)
	for i := range x.Rows {
		x.Row(i)[2] = 1.7e9 + 1e5*x.Row(i)[2]
	}
	m, result, err := multilabel.Train(t.Context(), linear.Dense(x), sets, multilabel.Options{C: 1, MaxPasses: 50})
	if err != nil {
		t.Fatal(err)
	}
	weights, bias := m.Weights()
	var expected float64
	for _, w := range result.Weights {
		expected += float64(w) * float64(w) / 2
	}
	for i, trueLabels := range sets {
		computeScoreAndLoss := func(hasLabel func(label int) bool) (score, loss float64) {
			for label := range m.Labels() {
				if hasLabel(label) != slices.Contains(trueLabels, label) {
					loss++
				}
				if hasLabel(label) {
					score += float64(bias[label])
					for j, v := range x.Row(i) {
						score += float64(weights.Row(label)[j]) * float64(v)
					}
				}
			}
			for _, p := range m.Pairs() {
				if hasLabel(p.First) && hasLabel(p.Second) {
					score += float64(p.Weight)
				}
			}
			return score, loss
		}
		trueScore, _ := computeScoreAndLoss(func(label int) bool { return slices.Contains(trueLabels, label) })
		slack := 0.0
		for set := range 1 << m.Labels() {
			candidateScore, loss := computeScoreAndLoss(func(label int) bool { return set>>label&1 == 1 })
			slack = max(slack, candidateScore+loss-trueScore)
		}
		expected += slack
	}
	if !(math.Abs(result.Primal-expected) <= 1e-4*expected) {
		t.Errorf("got primal %v, expected %v", result.Primal, expected)
	}
}

func TestPairwiseWeightsFitNonSeparableLabel(t *testing.T) {
	// Label 2 is the union of labels 0 and 1, which is not linearly separable in these features.
	x := kernels.Matrix{Rows: 4, Cols: 2, Stride: 2, Data: []float32{-1, -1, 1, -5, -5, 1, 1, 1}}
	sets := [][]int{{}, {0, 2}, {1, 2}, {0, 1, 2}}
	if s := evaluateModel(t, trainModel(t, linear.Dense(x), sets, multilabel.Options{C: 100}), linear.Dense(x), sets); s.SubsetAccuracy != 1 {
		t.Errorf("scores %+v, expected subset accuracy 1", s)
	}
}

func TestEmptyPredictionRequiresAllowEmpty(t *testing.T) {
	x, sets := linear.Named([][]string{{"a"}, {"b"}, {"c"}}), [][]int{{0}, {1}, {2}}
	for allow, expected := range map[bool]int{false: 1, true: 0} {
		m := trainModel(t, x, sets, multilabel.Options{C: 1, AllowEmpty: allow})
		m = modeltest.Must[*multilabel.Model](t)(multilabel.FromFile(m.File()))
		actual, err := m.PredictRows(t.Context(), linear.Named([][]string{{"new"}, {"b"}}))
		if err != nil || len(actual[0]) != expected || !slices.Equal(actual[1], sets[1]) {
			t.Errorf("AllowEmpty %v: %v, error %v", allow, actual, err)
		}
	}
}

// The saved model was trained on 68 points evenly spaced on the unit circle, where point i has labels i − 2 to i + 2 modulo 68.
// Its label graph has both kinds of group: a tree of 64 labels, and a complete graph of 4.
func TestSavedModel(t *testing.T) {
	m := modeltest.LoadSavedModel(t, modelfile.Parse, modelfile.New, multilabel.FromFile)
	if m.Labels() != 68 || len(m.LabelNames()) != 68 || len(m.Pairs()) != 63+6 || m.AllowsEmpty() {
		t.Fatalf("got %d labels, %d label names, %d pairs and AllowsEmpty %v, expected 68, 68, 69 and false",
			m.Labels(), len(m.LabelNames()), len(m.Pairs()), m.AllowsEmpty())
	}
	cases := []struct {
		x        []float32
		expected []int
	}{
		{[]float32{1, 0}, []int{0, 1, 2, 3, 4}},
		{[]float32{0, 1}, []int{15, 16, 17, 18, 19, 20}},
		{[]float32{-0.6, -0.8}, []int{41, 42, 43, 44, 45, 46, 47}},
		{[]float32{0.96, -0.28}, []int{64, 65, 66, 67}},
		{[]float32{0.45, 0.6}, []int{7}},
		{[]float32{0, 0}, []int{56}}, // every nonempty set scores below 0
	}
	for _, c := range cases {
		if actual, err := m.Predict(nil, c.x); err != nil || !slices.Equal(actual, c.expected) {
			t.Errorf("row %v: got labels %v and error %v, expected %v", c.x, actual, err, c.expected)
		}
	}
	modeltest.CheckConcurrentPrediction(t, len(cases), func() func(int) (*[]int, error) {
		var set []int
		return func(i int) (_ *[]int, err error) {
			set, err = m.Predict(set[:0], cases[i].x)
			return &set, err
		}
	})
}

func TestTrainedModelRoundTripsAndPredictsConcurrently(t *testing.T) {
	for _, labels := range []int{1, 4, multilabel.MaxTree + 20} {
		x, sets := generateSignLabels(3, 20, labels)
		trained := trainModel(t, linear.Dense(x), sets, multilabel.Options{C: 0.1, Tol: 0.1})
		m := modeltest.Must[*multilabel.Model](t)(multilabel.FromFile(trained.File()))
		if !reflect.DeepEqual(evaluateModel(t, m, linear.Dense(x), sets), evaluateModel(t, trained, linear.Dense(x), sets)) ||
			!slices.Equal(m.Pairs(), trained.Pairs()) {
			t.Errorf("%d labels: the saved model differs", labels)
		}
		if s := evaluateModel(t, m, linear.Dense(x), sets); s.ExampleF1 < 0.9 {
			t.Errorf("%d labels: F1 %v on the training rows", labels, s.ExampleF1)
		}
		modeltest.CheckConcurrentPrediction(t, 4, func() func(int) (*[]int, error) {
			var set []int
			return func(i int) (_ *[]int, err error) {
				set, err = m.Predict(set[:0], x.Row(i))
				set = append(set, -1) // so that an empty result is never nil
				return &set, err
			}
		})
		corrupted := trained.File()
		corrupted.PutInts("pairs", slices.Repeat([]int{0, labels}, max(len(m.Pairs()), 1)))
		if _, err := multilabel.FromFile(corrupted); err == nil {
			t.Errorf("%d labels: FromFile accepted an out-of-range pair", labels)
		}
	}
}

func TestTrainRejectsInvalidInput(t *testing.T) {
	x := kernels.NewMatrix(2, 2)
	for _, sets := range [][][]int{{{0}}, {{0}, {-1}}, {{}, {}}, {{0}, {math.MaxInt}}} {
		if _, _, err := multilabel.Train(t.Context(), linear.Dense(x), sets, multilabel.Options{}); !errors.Is(err, kernels.ErrShape) {
			t.Errorf("%v: got %v", sets, err)
		}
	}
	x.Data[3] = float32(math.NaN())
	if _, _, err := multilabel.Train(t.Context(), linear.Dense(x), [][]int{{0}, {1}}, multilabel.Options{}); !errors.Is(err, kernels.ErrNotFinite) {
		t.Errorf("NaN: got %v", err)
	}
}

func TestCompare(t *testing.T) {
	s, err := multilabel.Compare([][]int{{0, 1}, {}, {2}, {1, 1}}, [][]int{{1, 0}, {}, {}, {1, 2}}, []string{"a", "b", "c"})
	actual, expected := []float64{s.HammingLoss, s.SubsetAccuracy, s.ExampleF1, s.Total.F1()}, []float64{2.0 / 12, 0.5, (2 + 2.0/3) / 4, 0.75}
	if err != nil || !slices.EqualFunc(actual, expected, func(a, b float64) bool { return math.Abs(a-b) < 1e-12 }) {
		t.Errorf("got %v and error %v, expected %v", actual, err, expected)
	}
}

func readDataset(tb testing.TB, name string) (linear.Rows, [][]int) {
	base := 1
	data := modeltest.Must[*format.Data](tb)(format.Load(modeltest.GetDataPath(tb, name), format.Options{Labelled: true, MultiLabel: true, IndexBase: &base}))
	sets := make([][]int, data.Rows())
	for row, set := range data.LabelSets {
		for _, label := range set {
			sets[row] = append(sets[row], modeltest.Must[int](tb)(strconv.Atoi(label)))
		}
	}
	return linear.Sparse(data.Sparse), sets
}

func TestScene(t *testing.T) {
	x, sets := readDataset(t, "scene/train.svm")
	m := trainModel(t, x, sets, multilabel.Options{})
	x, sets = readDataset(t, "scene/test.svm")
	if evaluateModel(t, m, x, sets).SubsetAccuracy < 0.64 {
		t.Errorf("scores %+v, expected subset accuracy at least 0.64", evaluateModel(t, m, x, sets))
	}
}

func BenchmarkTrainBibTeX(b *testing.B) {
	x, sets := readDataset(b, "bibtex/train.svm")
	for b.Loop() {
		trainModel(b, x, sets, multilabel.Options{})
	}
}
