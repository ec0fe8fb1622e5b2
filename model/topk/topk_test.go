package topk_test

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/hinge/hinge"
	"github.com/hinge/hinge/format"
	"github.com/hinge/hinge/internal/modeltest"
	"github.com/hinge/hinge/kernels"
	"github.com/hinge/hinge/model/internal/lineartest"
	"github.com/hinge/hinge/model/topk"
	"github.com/hinge/hinge/modelfile"
)

// generateQueries returns queries of different scales, in which column 0 minus column 1 determines relevance.
func generateQueries(seed uint64, queryCount, rows, cols int) []topk.Query {
	queries := make([]topk.Query, queryCount)
	for i := range queries {
		x, grades := lineartest.GenerateRows(seed+uint64(i), rows, cols), make([]int, rows)
		for row := range grades {
			if x.Row(row)[0]-x.Row(row)[1] > 0.8 {
				grades[row] = 1
			}
		}
		for index := range x.Data {
			x.Data[index] *= float32(1 + 100*i)
		}
		queries[i] = topk.Query{Features: x, Grades: grades}
	}
	return queries
}

func trainModel(tb testing.TB, queries []topk.Query, opts topk.Options) (*topk.Model, topk.Result) {
	tb.Helper()
	m, result, err := topk.Train(tb.Context(), queries, opts)
	if err != nil {
		tb.Fatal(err)
	}
	return m, result
}

func evaluateModel(tb testing.TB, m *topk.Model, queries []topk.Query) topk.Scores {
	return modeltest.Must[topk.Scores](tb)(m.Evaluate(queries, m.K()))
}

func TestTrainReportsSelectedRound(t *testing.T) {
	opts := topk.Options{K: 3, Validation: generateQueries(100, 6, 30, 6)}
	var files []string
	for _, workers := range []int{1, 3} {
		opts.Workers, opts.Restarts, opts.Tol = workers, 2, 0.01
		m, result := trainModel(t, generateQueries(0, 8, 30, 6), opts)
		if actual := evaluateModel(t, m, opts.Validation).Precision; !(actual >= 0.9 && math.Abs(actual-result.Precision) <= 1e-12) {
			t.Errorf("precision %v, reported as %v", actual, result.Precision)
		}
		files = append(files, string(modeltest.Must[[]byte](t)(m.File().Bytes())))
	}
	if files[0] != files[1] {
		t.Error("the model depends on the worker count")
	}
}

func TestKeepsConvexModelWhenLatentRoundsAreDegenerate(t *testing.T) {
	// For any weight, the best irrelevant row outscores the best relevant one, so w = 0 is the latent optimum.
	x := kernels.Matrix{Rows: 6, Cols: 1, Stride: 1, Data: []float32{10, 0, 0, 0, 8, 9}}
	for _, k := range []int{1, 100} { // if k exceeds the row count, the loss is always 0
		m, result := trainModel(t, []topk.Query{{Features: x, Grades: []int{0, 0, 0, 0, 1, 1}}}, topk.Options{K: k})
		if result.Rounds != 0 || !(m.Weights()[0] > 0) {
			t.Errorf("k = %d: round %d, weights %v", k, result.Rounds, m.Weights())
		}
	}
}

func TestIllConditionedColumns(t *testing.T) {
	if testing.Short() {
		t.Skip("tries three scalings")
	}
	distort := func(queries []topk.Query) []topk.Query {
		for i, q := range queries {
			for row := range q.Features.Rows {
				x, scale := q.Features.Row(row), float32(1+100*i)
				x[0], x[1], x[2] = 0.001*x[0]/scale, 3+0.02*x[1]/scale, 1.7e9+1e6*x[2]/scale
			}
		}
		return queries
	}
	training, test := distort(generateQueries(0, 8, 25, 3)), distort(generateQueries(50, 20, 25, 3))
	training[0].Features.Row(0)[0] = 999
	for _, noScaling := range []bool{false, true} {
		m, result := trainModel(t, training, topk.Options{K: 2, NoScaling: noScaling})
		actual := evaluateModel(t, m, test).Precision
		if !(actual >= 0.9 && result.Tuning.Score > result.Tuning.Baseline) || noScaling && m.Scaled() {
			t.Errorf("NoScaling %v: precision %v after %+v", noScaling, actual, result.Tuning)
		}
	}
}

func TestTrainRejectsInvalidInput(t *testing.T) {
	constant := topk.Query{Features: kernels.NewMatrix(2, 3), Grades: []int{0, 1}}
	if _, _, err := topk.Train(t.Context(), []topk.Query{constant}, topk.Options{K: 1}); !errors.Is(err, hinge.ErrDegenerate) {
		t.Errorf("constant features: %v", err)
	}
	nonFinite := topk.Query{Features: kernels.NewMatrix(2, 3), Grades: []int{0, 1}}
	nonFinite.Features.Data[4] = float32(math.NaN())
	for message, queries := range map[string][]topk.Query{
		"no features":                  nil,
		"query 1: row 1 is not finite": {constant, nonFinite},
		"1 grades for 2 rows":          {{Features: constant.Features, Grades: []int{1}}},
		"no query has both":            {{Features: constant.Features, Grades: []int{1, 2}}},
		"2 features, expected 3":       {constant, {Features: kernels.NewMatrix(1, 2), Grades: []int{1}}},
	} {
		if _, _, err := topk.Train(t.Context(), queries, topk.Options{K: 1}); err == nil || !strings.Contains(err.Error(), message) {
			t.Errorf("got %v, expected %q", err, message)
		}
	}
}

func TestScores(t *testing.T) {
	grades, ranking := []int{0, 2, 1, 0}, []int{2, 0, 1, 3}
	for _, c := range []struct{ actual, expected float64 }{
		{topk.Precision(ranking, grades, 2), 0.5},
		{topk.Precision(ranking, grades, 8), 0.25},
		{topk.NDCG(ranking, grades, 3), (1 + 3.0/2) / (3 + 1/math.Log2(3))},
		{topk.NDCG([]int{0}, []int{0}, 3), 0},
		{topk.NDCG([]int{1, 0}, []int{5000, 0}, 2), 1 / math.Log2(3)},
	} {
		if !(math.Abs(c.actual-c.expected) < 1e-12) {
			t.Errorf("got %v, expected %v", c.actual, c.expected)
		}
	}
}

func TestEvaluateAveragesOverTies(t *testing.T) {
	const rows, cols = 71, 45
	m, _ := trainModel(t, generateQueries(0, 2, 20, cols), topk.Options{K: 2, C: 1})
	// Row 0 scores below the other rows, which are identical.
	x := kernels.NewMatrix(rows, cols)
	for i := range rows {
		copy(x.Row(i), m.Weights())
	}
	clear(x.Row(0))
	for relevantRow := 1; relevantRow < rows; relevantRow++ {
		grades := make([]int, rows)
		grades[relevantRow] = 1
		actual := evaluateModel(t, m, []topk.Query{{Features: x, Grades: grades}})
		if !(math.Abs(actual.Precision-1.0/70) <= 1e-12 && math.Abs(actual.NDCG-(1+1/math.Log2(3))/70) <= 1e-12) {
			t.Fatalf("row %d is the relevant one: %+v", relevantRow, actual)
		}
	}
}

func TestSavedModel(t *testing.T) {
	m := modeltest.LoadSavedModel(t, modelfile.Parse, modelfile.New, topk.FromFile)
	x := kernels.Matrix{Rows: 3, Cols: 3, Stride: 3, Data: []float32{0, 900, 1, 5, 100, 1, 3, 500, 1}}
	if actual, err := m.Rank(nil, x, 3); !slices.Equal(actual, []int{1, 2, 0}) || m.K() != 2 {
		t.Errorf("ranking %v, error %v, k = %d", actual, err, m.K())
	}
	x.Data[5] = float32(math.Inf(1))
	if _, err := m.Rank(nil, x, 1); !errors.Is(err, kernels.ErrNotFinite) || !strings.Contains(err.Error(), "column 2 is +Inf") {
		t.Errorf("an infinite feature: %v", err)
	}
	if actual, err := m.Rank(nil, kernels.Matrix{}, 3); len(actual) != 0 || err != nil {
		t.Errorf("no rows: %v, error %v", actual, err)
	}
	queries := generateQueries(7, 5, 20, 3)
	modeltest.CheckConcurrentPrediction(t, len(queries), func() func(int) (*[]int, error) {
		var top []int
		return func(i int) (_ *[]int, err error) {
			top, err = m.Rank(top[:0], queries[i].Features, m.K())
			return &top, err
		}
	})
}

func readOHSUMED(tb testing.TB) (parts [5][]topk.Query) {
	for i := range parts {
		path := modeltest.GetDataPath(tb, fmt.Sprintf("ohsumed/S%d.svm", i+1))
		parts[i] = modeltest.Must[*format.Rankings](tb)(format.ReadFile(path, func(in *format.Input) (*format.Rankings, error) {
			return format.ReadLETOR(in, format.Options{Labelled: true})
		})).Queries
	}
	return parts
}

func TestOHSUMED(t *testing.T) {
	parts := readOHSUMED(t)
	var mean topk.Scores
	for fold := range 5 {
		m, _ := trainModel(t, slices.Concat(parts[fold], parts[(fold+1)%5], parts[(fold+2)%5]), topk.Options{K: 5})
		scores := evaluateModel(t, m, parts[(fold+4)%5])
		mean.Precision, mean.NDCG = mean.Precision+scores.Precision/5, mean.NDCG+scores.NDCG/5
	}
	t.Logf("P@5 %.4f, NDCG@5 %.4f", mean.Precision, mean.NDCG)
	if !(mean.Precision >= 0.53) {
		t.Errorf("mean P@5 is %.4f, expected at least 0.53", mean.Precision)
	}
}

func BenchmarkRank(b *testing.B) {
	queries := generateQueries(0, 10, 150, 45)
	m, _ := trainModel(b, queries, topk.Options{K: 5})
	var top []int
	b.ReportAllocs()
	for b.Loop() {
		top, _ = m.Rank(top[:0], queries[0].Features, 5)
	}
}

func BenchmarkTrainOHSUMED(b *testing.B) {
	parts := readOHSUMED(b)
	for b.Loop() {
		trainModel(b, slices.Concat(parts[:3]...), topk.Options{K: 5})
	}
}
