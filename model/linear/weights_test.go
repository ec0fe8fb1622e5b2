package linear_test

import (
	"context"
	"errors"
	"fmt"
	"math"
	"reflect"
	"slices"
	"testing"

	"github.com/hinge/hinge/internal/isa/isatest"
	"github.com/hinge/hinge/internal/modeltest"
	"github.com/hinge/hinge/kernels"
	"github.com/hinge/hinge/model/internal/lineartest"
	"github.com/hinge/hinge/model/linear"
	"github.com/hinge/hinge/modelfile"
)

// newSampleWeights scores (a, b) as a + 10, b + 20 and 30 − a − b.
func newSampleWeights() *linear.Weights {
	w := linear.NewWeights(kernels.Matrix{Rows: 3, Cols: 2, Stride: 2, Data: []float32{1, 0, 0, 1, -1, -1}}, []float32{10, 20, 30})
	w.SetNames([]string{"a", "b"})
	return w
}

func scoreRow(w *linear.Weights, rows linear.Rows, i int) (scores []float32, err error) {
	err = w.WithRow(&rows, i, func(borrowed []float32) { scores = slices.Clone(borrowed) })
	return scores, err
}

// The output counts cover the unpadded layout, one vector and several.
func TestScoresMatchFloat64(t *testing.T) {
	isatest.Each(t, func(t *testing.T) {
		for _, outputs := range []int{1, 3, 4, 5, 8, 37} {
			x := lineartest.GenerateRows(1, 9, 43)
			matrix, bias := lineartest.GenerateRows(2, outputs, 43), lineartest.GenerateRows(3, 1, outputs).Data
			w := linear.NewWeights(matrix, bias)
			for _, rows := range []linear.Rows{linear.Dense(x), linear.Sparse(lineartest.ConvertToSparse(x))} {
				best := modeltest.Must[[]int](t)(w.ArgMaxRows(t.Context(), []int{-1}, rows, 1+outputs%2))[1:]
				firstScores := make([]float32, x.Rows)
				if outputs == 1 && w.ScoreRows(firstScores, &rows) != nil {
					t.Fatal("ScoreRows failed")
				}
				for i := range x.Rows {
					scores := modeltest.Must[[]float32](t)(scoreRow(w, rows, i))
					for k := range outputs {
						expected := float64(bias[k])
						for j, value := range x.Row(i) {
							expected += float64(value) * float64(matrix.Row(k)[j])
						}
						if !(math.Abs(float64(scores[k])-expected) < 1e-4) || outputs == 1 && !(math.Abs(float64(firstScores[i])-expected) < 1e-4) {
							t.Fatalf("%d outputs, row %d, output %d: got %v (ScoreRows %v), expected %v", outputs, i, k, scores[k], firstScores[i], expected)
						}
					}
					if len(scores) != outputs || scores[best[i]] != slices.Max(scores) {
						t.Errorf("%d outputs, row %d: got best output %d for scores %v", outputs, i, best[i], scores)
					}
				}
			}
		}
	})
}

func TestUnknownFeaturesAreIgnored(t *testing.T) {
	for _, rows := range []linear.Rows{
		linear.Named([][]string{{"b", "unknown", "a", "b"}}),
		linear.Sparse(kernels.Sparse{Cols: 9, Start: []int{0, 3}, Index: []int32{0, 8, 1}, Value: []float32{1, 99, 2}}),
	} {
		if scores, err := scoreRow(newSampleWeights(), rows, 0); err != nil || !slices.Equal(scores, []float32{11, 22, 27}) {
			t.Errorf("%+v: got scores %v and error %v, expected [11 22 27]", rows, scores, err)
		}
	}
}

func TestInvalidRowsAreRejected(t *testing.T) {
	w, validRows := newSampleWeights(), linear.Dense(kernels.NewMatrix(1, 2))
	getError := func(w *linear.Weights, rows linear.Rows, i int) error {
		_, err := scoreRow(w, rows, i)
		return err
	}
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	_, cancellationErr := w.ArgMaxRows(cancelled, nil, validRows, 1)
	for name, c := range map[string]struct{ actual, expected error }{
		"column count": {getError(w, linear.Dense(kernels.NewMatrix(1, 3)), 0), kernels.ErrShape},
		"row index":    {getError(w, validRows, 1), kernels.ErrShape},
		"short data":   {getError(w, linear.Dense(kernels.Matrix{Rows: 1, Cols: 2, Stride: 2}), 0), kernels.ErrShape},
		"no names":     {getError(linear.NewWeights(w.Matrix()), linear.Named([][]string{{"a"}}), 0), kernels.ErrShape},
		"NaN":          {getError(w, linear.Dense(kernels.RowVector([]float32{float32(math.NaN()), 0})), 0), kernels.ErrNotFinite},
		"value count":  {w.WithSparse([]int32{0}, nil, nil), kernels.ErrShape},
		"cancellation": {cancellationErr, context.Canceled},
	} {
		if !errors.Is(c.actual, c.expected) {
			t.Errorf("%s: got error %v, expected %v", name, c.actual, c.expected)
		}
	}
}

func TestWeightsRoundTripThroughModelFile(t *testing.T) {
	f := modelfile.New("test")
	newSampleWeights().Put(f)
	f.PutStrings("features", []string{"a", "b"})
	matrix, bias := linear.ReadWeights(f).Matrix()
	if actual := fmt.Sprint(matrix.Data, bias, linear.ReadNames(f, "features", 2), f.Err()); actual != "[1 0 0 1 -1 -1] [10 20 30] [a b] <nil>" {
		t.Errorf("got %s", actual)
	}
	f.PutFloats("bias", []float32{1})
	if linear.ReadWeights(f) != nil || !errors.Is(f.Err(), modelfile.ErrCorrupt) {
		t.Errorf("1 bias for 3 outputs: got error %v, expected ErrCorrupt", f.Err())
	}
}

func TestVectorizeKeepsKnownColumnsAndAppendsNewOnes(t *testing.T) {
	named := linear.Named([][]string{{"c", "a"}, {}, {"d", "c"}})
	rows, names := named.Vectorize([]string{"a", "b"})
	expected := linear.Sparse(kernels.Sparse{Cols: 4, Start: []int{0, 2, 2, 4}, Index: []int32{2, 0, 3, 2}, Value: []float32{1, 1, 1, 1}})
	if !reflect.DeepEqual(rows, expected) || !slices.Equal(names, []string{"a", "b", "c", "d"}) {
		t.Errorf("got rows %+v and names %v", rows, names)
	}
}

func TestCheckFiniteReportsSparseColumn(t *testing.T) {
	rows := linear.Sparse(kernels.Sparse{Cols: 9, Start: []int{0, 1, 2}, Index: []int32{0, 7}, Value: []float32{1, float32(math.Inf(1))}})
	if err := rows.CheckFinite(); !errors.Is(err, kernels.ErrNotFinite) || err.Error() != "row 1 is not finite: column 7 is +Inf" {
		t.Errorf("got error %v", err)
	}
}
