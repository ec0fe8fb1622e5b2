package multiclass_test

import (
	"context"
	"errors"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/hinge/hinge"
	"github.com/hinge/hinge/internal/isa/isatest"
	"github.com/hinge/hinge/internal/modeltest"
	"github.com/hinge/hinge/kernels"
	"github.com/hinge/hinge/model/internal/lineartest"
	"github.com/hinge/hinge/model/multiclass"
	"github.com/hinge/hinge/modelfile"
)

func newOptionsWithC(c float64) multiclass.Options {
	return multiclass.Options{C: c}
}

// trainModel trains on x, a kernels.Matrix or a kernels.Sparse, and requires convergence.
func trainModel(tb testing.TB, x any, labels []int, opts multiclass.Options) (m *multiclass.Model, result hinge.TrainResult) {
	tb.Helper()
	var err error
	switch x := x.(type) {
	case kernels.Matrix:
		m, result, err = multiclass.Train(tb.Context(), x, labels, opts)
	case kernels.Sparse:
		m, result, err = multiclass.TrainSparse(tb.Context(), x, labels, opts)
	}
	if err != nil || result.Stop != hinge.Converged {
		tb.Fatalf("error %v, %v with %+v", err, result.Stop, result.Certificate)
	}
	return m, result
}

func predictClasses(tb testing.TB, m *multiclass.Model, x kernels.Matrix) []int {
	return modeltest.Must[[]int](tb)(m.PredictBatch(tb.Context(), nil, x, 1))
}

// computeObjective returns the primal objective in float64, using only the model's public API.
func computeObjective(m *multiclass.Model, x kernels.Matrix, labels []int, c float64, costs []float64) (total float64) {
	weights, bias := m.Weights()
	for _, weight := range slices.Concat(weights.Data, bias) {
		total += float64(weight) * float64(weight) / 2
	}
	scores := make([]float64, m.Classes())
	for i, label := range labels {
		for class := range scores {
			scores[class] = float64(bias[class])
			for j, weight := range weights.Row(class) {
				scores[class] += float64(weight) * float64(x.Row(i)[j])
			}
			if class != label {
				scores[class] += costs[label]
			}
		}
		total += c * (slices.Max(scores) - scores[label])
	}
	return total
}

func TestTwoPointsAndAnAbsentClass(t *testing.T) {
	x, labels := kernels.Matrix{Rows: 2, Cols: 1, Stride: 1, Data: []float32{1, -1}}, []int{0, 1}
	isatest.Each(t, func(t *testing.T) {
		for _, expected := range []struct{ c, weight, objective float64 }{{0.05, 0.1, 0.09}, {0.5, 0.5, 0.25}} {
			m, result := trainModel(t, x, labels, multiclass.Options{NoBias: true, C: expected.c, Tol: 1e-6})
			w, _ := m.Weights()
			weightError := math.Hypot(float64(w.Data[0])-expected.weight, float64(w.Data[1])+expected.weight)
			if !(math.Abs(result.Primal-expected.objective) <= 1e-6 && weightError <= 1e-3) {
				t.Errorf("weights %v and objective %v, expected %+v", w.Data, result.Primal, expected)
			}
		}
		m, _ := trainModel(t, x, labels, multiclass.Options{ClassNames: []string{"a", "b", "absent"}})
		if actual := predictClasses(t, m, x); m.Classes() != 3 || !slices.Equal(actual, labels) {
			t.Errorf("%d classes, predictions %v", m.Classes(), actual)
		}
	})
}

func TestDenseSparseAndDuplicateColumnsAgree(t *testing.T) {
	x, labels := lineartest.GenerateBlobs(1, 60, 13, 5, 2)
	sparse := lineartest.ConvertToSparse(x)
	duplicated := kernels.Sparse{Cols: x.Cols, Start: []int{0}}
	for i := range x.Rows {
		index, value := sparse.Row(i)
		for k := range 2 * len(index) {
			duplicated.Index, duplicated.Value = append(duplicated.Index, index[k%len(index)]), append(duplicated.Value, value[k%len(index)]/2)
		}
		duplicated.Start = append(duplicated.Start, len(duplicated.Index))
	}
	opts := newOptionsWithC(0.3)
	opts.ClassCosts = []float64{1, 2, 0.5, 1, 3}
	isatest.Each(t, func(t *testing.T) {
		_, dense := trainModel(t, x, labels, opts)
		for _, rows := range []any{x, sparse, duplicated} {
			m, result := trainModel(t, rows, labels, opts)
			expected := computeObjective(m, x, labels, opts.C, opts.ClassCosts)
			if !(math.Abs(result.Primal-expected) <= 1e-9*expected && result.Dual <= dense.Primal && dense.Dual <= result.Primal) {
				t.Errorf("%T: %+v; the model's objective is %v, and dense rows gave %+v", rows, result.Certificate, expected, dense.Certificate)
			}
			if actual, err := m.PredictBatchSparse(t.Context(), nil, duplicated, 3); err != nil || !slices.Equal(actual, predictClasses(t, m, x)) {
				t.Errorf("sparse rows are predicted differently, with error %v", err)
			}
		}
	})
}

func TestEmptyColumnsAreDroppedInTraining(t *testing.T) {
	x, labels := lineartest.GenerateBlobs(1, 30, 5, 3, 9)
	hashed := lineartest.ConvertToSparse(x)
	hashed.Cols = 5000
	for k := range hashed.Index {
		hashed.Index[k] = 4999 - 1000*hashed.Index[k]
	}
	m, result := trainModel(t, hashed, labels, newOptionsWithC(1))
	_, expected := trainModel(t, x, labels, newOptionsWithC(1))
	actual, err := m.PredictBatchSparse(t.Context(), nil, hashed, 1)
	boundsOverlap := result.Dual <= expected.Primal && expected.Dual <= result.Primal
	if err != nil || !slices.Equal(actual, labels) || m.Cols() != 5000 || len(result.Weights) > 100 || !boundsOverlap {
		t.Errorf("predictions %v, error %v, %d columns, %d weights, %+v", actual, err, m.Cols(), len(result.Weights), result.Certificate)
	}
	opts := newOptionsWithC(1)
	opts.WarmStart, opts.MaxPasses = m, 1
	if _, warm, err := multiclass.TrainSparse(t.Context(), hashed, labels, opts); err != nil || !(warm.Primal <= result.Primal) {
		t.Errorf("a warm start from objective %v gave %v and error %v", result.Primal, warm.Primal, err)
	}
}

func TestDefaultsDoNotDependOnScalesOrOffsets(t *testing.T) {
	x, labels := lineartest.GenerateBlobs(2, 90, 4, 3, 4)
	unscaledModel, _ := trainModel(t, x, labels, multiclass.Options{})
	expected := lineartest.ComputeAccuracy(predictClasses(t, unscaledModel, x), labels)
	for i := range x.Rows {
		row := x.Row(i)
		row[0], row[1], row[2], row[3] = row[0]*1e20, row[1]*1e-6, row[2]+2000, row[3]*300
	}
	for _, rows := range []any{x, lineartest.ConvertToSparse(x)} {
		m, result := trainModel(t, rows, labels, multiclass.Options{})
		if actual := lineartest.ComputeAccuracy(predictClasses(t, m, x), labels); expected < 0.95 || actual < expected-0.03 {
			t.Errorf("%T: accuracy %v, and %v before distorting the columns", rows, actual, expected)
		}
		_, warm, err := multiclass.Train(t.Context(), x, labels, multiclass.Options{WarmStart: m, MaxPasses: 1})
		if err != nil || !(warm.Primal <= 1.01*result.Primal) {
			t.Errorf("a warm start from objective %v gave %v and error %v", result.Primal, warm.Primal, err)
		}
	}
}

func TestTrainRejectsInvalidInput(t *testing.T) {
	x, labels := lineartest.GenerateBlobs(3, 6, 3, 2, 1)
	withValue := func(value float32) kernels.Matrix {
		changed := x
		changed.Data = slices.Clone(x.Data)
		changed.Row(4)[1] = value
		return changed
	}
	for expected, c := range map[string]struct {
		x      kernels.Matrix
		labels []int
		opts   multiclass.Options
	}{
		"row 4 is not finite: column 1 is NaN":  {x: withValue(float32(math.NaN())), labels: labels},
		"row 4 is not finite: column 1 is -Inf": {x: withValue(float32(math.Inf(-1))), labels: labels},
		"row 4 is too large":                    {withValue(1e30), labels, newOptionsWithC(1)},
		"5 labels for 6 rows":                   {x: x, labels: labels[1:]},
		"row 2 has label -1":                    {x: x, labels: []int{0, 1, -1, 0, 0, 0}},
		"row 1 has label 1":                     {x, labels, multiclass.Options{ClassNames: []string{"a"}}},
		"class 1 has cost 0":                    {x, labels, multiclass.Options{ClassCosts: []float64{1, 0}}},
		"exceed the limit":                      {x: x, labels: []int{0, 1, math.MaxInt, 0, 0, 0}},
		"no rows":                               {},
		"bad shape":                             {x: kernels.Matrix{Rows: 6, Cols: 3, Stride: 3}, labels: labels},
	} {
		if _, _, err := multiclass.Train(t.Context(), c.x, c.labels, c.opts); err == nil || !strings.Contains(err.Error(), expected) {
			t.Errorf("got error %v, expected it to contain %q", err, expected)
		}
	}
}

func TestSavedModelPredictsConcurrently(t *testing.T) {
	m := modeltest.LoadSavedModel(t, modelfile.Parse, modelfile.New, multiclass.FromFile)
	x, labels := lineartest.GenerateBlobs(4, 12, 3, 3, 9)
	sparse := lineartest.ConvertToSparse(x)
	type response struct {
		classes []int
		scores  []float32
		best    []multiclass.Scored
	}
	modeltest.CheckConcurrentPrediction(t, x.Rows, func() func(int) (*response, error) {
		var actual response
		return func(i int) (*response, error) {
			var errs [4]error
			index, value := sparse.Row(i)
			actual.classes, errs[0] = m.PredictBatch(context.Background(), actual.classes[:0], x.Slice(i, i+1), 1)
			actual.scores, errs[1] = m.Scores(actual.scores[:0], x.Row(i))
			actual.best, errs[2] = m.BestSparse(actual.best[:0], index, value, 2)
			var class int
			class, errs[3] = m.Predict(x.Row(i))
			if class != labels[i] || actual.classes[0] != class || len(actual.best) != 2 || actual.best[0].Class != class ||
				slices.Max(actual.scores) != actual.scores[class] {
				t.Errorf("row %d of class %d: got %d and %+v", i, labels[i], class, actual)
			}
			return &actual, errors.Join(errs[:]...)
		}
	})
}

func TestPredictIgnoresUnknownColumnsAndRejectsInvalidRows(t *testing.T) {
	m := modeltest.LoadSavedModel(t, modelfile.Parse, modelfile.New, multiclass.FromFile)
	expected, _ := m.Scores(nil, []float32{2, 0, 1})
	actual, err := m.ScoresSparse(nil, []int32{3, 0, -1, 2, math.MaxInt32}, []float32{9, 2, 9, 1, 9})
	if err != nil || !slices.EqualFunc(actual, expected, func(a, b float32) bool { return math.Abs(float64(a-b)) < 1e-6 }) {
		t.Errorf("got %v and error %v, expected %v", actual, err, expected)
	}
	if _, err := m.Predict([]float32{1, 2}); !errors.Is(err, kernels.ErrShape) {
		t.Errorf("row with too few columns: got error %v, expected ErrShape", err)
	}
	x := kernels.NewMatrix(5, 3)
	x.Row(3)[0] = float32(math.NaN())
	classes, err := m.PredictBatch(t.Context(), []int{7}, x, 2)
	if !errors.Is(err, multiclass.ErrNotFinite) || !strings.Contains(err.Error(), "row 3") || len(classes) != 1 {
		t.Errorf("NaN in row 3: got %v and error %v, expected dst unchanged and ErrNotFinite", classes, err)
	}
}
