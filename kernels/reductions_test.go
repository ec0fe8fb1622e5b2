package kernels_test

import (
	"context"
	"errors"
	"math"
	"slices"
	"testing"

	"github.com/hinge/hinge/internal/guard"
	"github.com/hinge/hinge/internal/illconditioned"
	"github.com/hinge/hinge/internal/isa/isatest"
	"github.com/hinge/hinge/internal/reference"
	"github.com/hinge/hinge/kernels"
)

func checkReductions(t *testing.T, kind illconditioned.Kind, m, n, d int, metric kernels.Metric, scale float64, weights []float64) {
	t.Helper()
	rows, side := kernels.Matrix(kind.Rows(uint64(m+n+d), m+n, d)), guard.Sides[(m+n)%2]
	var a, b kernels.Matrix = guard.Matrix(t, side, m, d, d+1, rows.Slice(0, m).Data), guard.Matrix(t, side, n, d, d, rows.Slice(m, m+n).Data)
	sums, nearest, distances := make([]float64, m), make([]int, m), make([]float32, m)
	if err := errors.Join(
		kernels.LogSumExpDistancesContext(t.Context(), sums, a, b, metric, scale, weights, kernels.Options{}),
		reference.CheckLogSumExpDistances(sums, a, b, metric, scale, weights),
		kernels.NearestRows(nearest, distances, a, b, metric),
		reference.CheckNearestRows(nearest, distances, a, b, metric),
	); err != nil {
		t.Fatalf("%s: %v", kind.Name, err)
	}
}

func TestReductionsOfIllConditionedRows(t *testing.T) {
	shapes := [][3]int{{1, 11, 19}, {9, 2, 3}, {3, 0, 2}, {2, 3, 0}, {33, 35, 17}, {270, 3, 33}, {40, 101, 70}, {9, 17, 4100}}
	if testing.Short() {
		shapes = shapes[:4]
	}
	scales := []float64{-1, -300, 0.5, 0, -1e-35, 1e35}
	isatest.Each(t, func(t *testing.T) {
		isatest.ForEachTileKind(func() {
			for k, kind := range illconditioned.Kinds {
				for i, s := range shapes {
					checkReductions(t, kind, s[0], s[1], s[2], metrics[(i+k)%4], scales[(i+k/4)%len(scales)], nil)
				}
			}
			weights := []float64{math.Inf(-1), 1e9, 1e9 - 1, 1e9 - 50, 1e9 + 2, 0, 1e9, 1e9 - 3, 1e9 + 1}
			checkReductions(t, illconditioned.Kinds[0], 70, len(weights), 2, kernels.SquaredEuclidean, -2, weights)
		})
	})
}

// Each band increases the maximum term, and so rescales the running sum.
func TestLogSumExpDistancesOfIncreasingTerms(t *testing.T) {
	b := kernels.NewMatrix(200_000, 1)
	if testing.Short() {
		b.Rows = 1000
	}
	for j := range b.Data {
		b.Data[j] = float32(j) / 1024
	}
	a, actual := repeatRows(newMatrixFromRows([]float32{1}), 2), make([]float64, 2)
	isatest.Each(t, func(t *testing.T) {
		weights := slices.Repeat([]float64{-float64(b.Rows) / 1024}, b.Rows)
		err := kernels.LogSumExpDistancesContext(t.Context(), actual, a, b, kernels.Dot, 1, weights, kernels.Options{})
		if expected := reference.LogSumExp(b.Data[:b.Rows]) + weights[0]; err != nil || !(math.Abs(actual[0]-expected) <= 2e-5) {
			t.Errorf("got %v and %v, expected %v", actual[0], err, expected)
		}
	})
}

func TestNearestRowsTakesTheFirstOfEqualRows(t *testing.T) {
	const distinct = 35
	rows := kernels.Matrix(illconditioned.Kinds[4].Rows(1, 2*distinct, 130))
	a, b := rows.Slice(0, distinct), repeatRows(rows.Slice(distinct, 2*distinct), 3)
	nearest, distances := make([]int, a.Rows), make([]float32, a.Rows)
	isatest.Each(t, func(t *testing.T) {
		isatest.ForEachTileKind(func() {
			for _, m := range metrics {
				err := kernels.NearestRows(nearest, distances, a, b, m)
				if err != nil || slices.Min(nearest) < 0 || slices.Max(nearest) >= distinct {
					t.Errorf("%v: got rows %v and error %v, expected rows in [0, %d)", m, nearest, err, distinct)
				}
			}
		})
	})
}

func TestNearestRowsSkipsNaN(t *testing.T) {
	a, b := newMatrixFromRows([]float32{1, 0}, []float32{nan, 0}), newMatrixFromRows([]float32{nan, 0}, []float32{inf, 1})
	nearest, distances := make([]int, 2), make([]float32, 2)
	err := kernels.NearestRows(nearest, distances, a, b, kernels.Euclidean)
	if err != nil || !slices.Equal(nearest, []int{1, -1}) || distances[0] != inf || distances[1] == distances[1] {
		t.Errorf("got rows %v, distances %v and error %v, expected [1 -1], [+Inf NaN] and nil", nearest, distances, err)
	}
}

func TestReductionsAreIndependentOfWorkerCount(t *testing.T) {
	if testing.Short() && !guard.Race {
		t.Skip("slow under emulation")
	}
	a, b := illconditioned.Kinds[4].Rows(1, 600, 40), illconditioned.Kinds[4].Rows(2, 300, 40)
	var (
		sums      [2][600]float64
		nearest   [2][600]int
		distances [2][600]float32
	)
	for i, workers := range []int{-1, 3} {
		opts := kernels.Options{Workers: workers}
		if err := errors.Join(kernels.LogSumExpDistancesContext(t.Context(), sums[i][:], a, b, kernels.Euclidean, -2, nil, opts),
			kernels.NearestRowsContext(t.Context(), nearest[i][:], distances[i][:], a, b, kernels.Cosine, opts)); err != nil {
			t.Fatal(err)
		}
	}
	if sums[0] != sums[1] || nearest[0] != nearest[1] || distances[0] != distances[1] {
		t.Error("the result with 3 workers differs from the serial result")
	}
}

func TestReductionArguments(t *testing.T) {
	x, sums := kernels.NewMatrix(2, 2), make([]float64, 2)
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	callWithWeights := func(ctx context.Context, weights []float64) error {
		return kernels.LogSumExpDistancesContext(ctx, sums, x, x, kernels.Dot, 1, weights, kernels.Options{})
	}
	for name, c := range map[string][2]error{
		"short dst":            {kernels.LogSumExpDistances(sums[:1], x, x, kernels.Dot, 1), kernels.ErrShape},
		"NaN scale":            {kernels.LogSumExpDistances(sums, x, x, kernels.Dot, math.NaN()), kernels.ErrNotFinite},
		"unknown metric":       {kernels.LogSumExpDistances(sums, x, x, 9, 1), kernels.ErrMetric},
		"short weights":        {callWithWeights(t.Context(), []float64{1}), kernels.ErrShape},
		"dst as weights":       {callWithWeights(t.Context(), sums), kernels.ErrOverlap},
		"cancelled":            {callWithWeights(cancelled, nil), context.Canceled},
		"short rows":           {kernels.NearestRows(nil, make([]float32, 2), x, x, kernels.Dot), kernels.ErrShape},
		"column mismatch":      {kernels.NearestRows(make([]int, 2), make([]float32, 2), x, kernels.NewMatrix(2, 3), kernels.Dot), kernels.ErrShape},
		"distances overlaps a": {kernels.NearestRows(make([]int, 2), x.Row(1), x, x, kernels.Dot), kernels.ErrOverlap},
	} {
		if !errors.Is(c[0], c[1]) {
			t.Errorf("%s: got %v, expected %v", name, c[0], c[1])
		}
	}
}
