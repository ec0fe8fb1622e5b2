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

var (
	metrics  = []kernels.Metric{kernels.Euclidean, kernels.SquaredEuclidean, kernels.Cosine, kernels.Dot}
	nan, inf = float32(math.NaN()), float32(math.Inf(1))
)

func newMatrixFromRows(rows ...[]float32) kernels.Matrix {
	return kernels.Matrix{Rows: len(rows), Cols: len(rows[0]), Stride: len(rows[0]), Data: slices.Concat(rows...)}
}

func computeDistances(t *testing.T, a, b kernels.Matrix, m kernels.Metric) kernels.Matrix {
	t.Helper()
	dst := kernels.NewMatrix(a.Rows, b.Rows)
	if err := kernels.Distances(dst, a, b, m); err != nil {
		t.Fatal(err)
	}
	return dst
}

func repeatRows(m kernels.Matrix, times int) kernels.Matrix {
	m.Rows, m.Data = m.Rows*times, slices.Repeat(m.Data, times)
	return m
}

func TestDistanceCases(t *testing.T) {
	cases := []struct {
		a, b     []float32
		metric   kernels.Metric
		expected float32
	}{
		{[]float32{10000}, []float32{10001}, kernels.Euclidean, 1},
		{[]float32{1, 2, 3}, []float32{4, 5, 6}, kernels.Dot, 32},
		{[]float32{1, 2, 3}, []float32{4, 5, 6}, kernels.SquaredEuclidean, 27},
		{[]float32{}, []float32{}, kernels.Euclidean, 0},
		{[]float32{}, []float32{}, kernels.Dot, 0},
		{[]float32{}, []float32{}, kernels.Cosine, 1},
		{[]float32{1, 1}, []float32{1, 1}, kernels.Cosine, 0},
		{[]float32{1e-40, 3e-41}, []float32{1e-40, 3e-41}, kernels.Cosine, 0},
		{[]float32{0, 0}, []float32{0, 0}, kernels.Cosine, 1},
		{[]float32{0, 0}, []float32{3, 4}, kernels.Cosine, 1},
		{[]float32{inf, inf}, []float32{0, 0}, kernels.Euclidean, inf},
		{[]float32{0x3p100, 0}, []float32{0, 0x4p100}, kernels.Euclidean, 0x5p100},
		{[]float32{1, 0x3p-140, 0}, []float32{1, 0, 0x4p-140}, kernels.Euclidean, 0x5p-140},
	}
	isatest.Each(t, func(t *testing.T) {
		for _, c := range cases {
			// These row counts select the pair kernels, the small-matrix grid, the row kernels and the register tile.
			for _, rowCounts := range [][2]int{{1, 1}, {7, 7}, {1, 9}, {9, 9}} {
				a, b := repeatRows(newMatrixFromRows(c.a), rowCounts[0]), repeatRows(newMatrixFromRows(c.b), rowCounts[1])
				actual := computeDistances(t, a, b, c.metric)
				if slices.ContainsFunc(actual.Data, func(v float32) bool { return v != c.expected }) {
					t.Errorf("%v between %v and %v, row counts %v: got %v, expected %v", c.metric, c.a, c.b, rowCounts, actual.Data, c.expected)
				}
			}
		}
		for _, m := range metrics {
			actual := computeDistances(t, newMatrixFromRows([]float32{1, 0}), newMatrixFromRows([]float32{nan, 0}, []float32{1, 1}), m).Data
			if actual[0] == actual[0] || actual[1] != actual[1] {
				t.Errorf("%v: got %v, expected NaN for the NaN row only", m, actual)
			}
		}
	})
}

func TestEqualRowsHaveZeroDistance(t *testing.T) {
	a := kernels.Matrix(illconditioned.Kinds[0].Rows(1, 64, 128))
	copy(a.Row(40), a.Row(3))
	isatest.Each(t, func(t *testing.T) {
		isatest.ForEachTileKind(func() {
			for _, m := range metrics[:3] {
				actual := computeDistances(t, a, repeatRows(a, 1), m)
				for i := range a.Rows {
					if actual.Row(i)[i] != 0 || actual.Row(3)[40] != 0 {
						t.Fatalf("%v: (%d, %d) is %g and (3, 40) is %g, expected 0 for both", m, i, i, actual.Row(i)[i], actual.Row(3)[40])
					}
				}
			}
		})
	})
}

// checkGuardedDistances checks cross and self distances against the accuracy contract, in strided buffers next to guard pages.
func checkGuardedDistances(t *testing.T, kind illconditioned.Kind, m, n, d int, metric kernels.Metric, side guard.Side) {
	t.Helper()
	rows, gap := kernels.Matrix(kind.Rows(uint64(m+n+d), m+n, d)), (m+d)%3
	var a, b, cross, self kernels.Matrix
	a, b = guard.Matrix(t, side, m, d, d+gap, rows.Slice(0, m).Data), guard.Matrix(t, side, n, d, d+gap, rows.Slice(m, m+n).Data)
	cross, self = guard.Matrix(t, side, m, n, n+gap, nil), guard.Matrix(t, side, m, m, m+gap, nil)
	if err := errors.Join(kernels.Distances(cross, a, b, metric), kernels.SelfDistances(self, a, metric)); err != nil {
		t.Fatal(err)
	}
	_, crossErr := reference.CheckDistances(cross, a, b, metric)
	_, selfErr := reference.CheckSelfDistances(self, a, metric)
	if err := errors.Join(crossErr, selfErr); err != nil {
		t.Fatalf("%s: %v", kind.Name, err)
	}
}

func TestDistancesAtEveryTail(t *testing.T) {
	isatest.Each(t, func(t *testing.T) {
		for size := 1; size <= 67; size++ {
			for i, metric := range metrics {
				for j, side := range guard.Sides {
					if testing.Short() && (size+i+j)%3 != 0 {
						continue
					}
					checkGuardedDistances(t, illconditioned.Kinds[0], 1+size%13, size, 1+size%5, metric, side)
					checkGuardedDistances(t, illconditioned.Kinds[0], 1+size%6, 1+size%7, size, metric, side)
				}
			}
		}
	})
}

func TestDistancesOfIllConditionedRows(t *testing.T) {
	shapes := [][3]int{{1, 9, 19}, {9, 2, 3}, {7, 9, 5}, {33, 35, 33}, {2, 300, 70}, {5, 6, 1100}, {34, 40, 300}, {4, 5, 4200}, {18, 12, 4200}}
	if testing.Short() {
		shapes = shapes[:3]
	}
	isatest.Each(t, func(t *testing.T) {
		isatest.ForEachTileKind(func() {
			for _, kind := range illconditioned.Kinds {
				for i, s := range shapes {
					for _, metric := range metrics {
						checkGuardedDistances(t, kind, s[0], s[1], s[2], metric, guard.Sides[i%2])
					}
				}
			}
			checkGuardedDistances(t, illconditioned.Kinds[0], 32, 37, 32, kernels.Euclidean, guard.Sides[0])
		})
	})
}

func TestDistancesWithMultipleTasks(t *testing.T) {
	if testing.Short() {
		t.Skip("slow under emulation")
	}
	isatest.Each(t, func(t *testing.T) {
		isatest.ForEachTileKind(func() {
			for i, s := range [][3]int{{401, 530, 33}, {70, 3, 4096}, {3, 20000, 5}, {20, 2, 17000}, {200, 9, 4100}} {
				for j, metric := range metrics {
					checkGuardedDistances(t, illconditioned.Kinds[[]int{0, 14, 2, 9}[(i+j)%4]], s[0], s[1], s[2], metric, guard.Sides[j%2])
				}
			}
		})
	})
}

func TestDistancesAreIndependentOfWorkerCount(t *testing.T) {
	if testing.Short() && !guard.Race {
		t.Skip("slow under emulation")
	}
	a, b := illconditioned.Kinds[4].Rows(1, 500, 40), illconditioned.Kinds[0].Rows(2, 600, 40)
	isatest.Each(t, func(t *testing.T) {
		isatest.ForEachTileKind(func() {
			cross, self, serial := kernels.NewMatrix(500, 600), kernels.NewMatrix(500, 500), kernels.NewMatrix(500, 500)
			opts := kernels.Options{Workers: 3, Workspace: new(kernels.Workspace)}
			err := errors.Join(kernels.DistancesContext(t.Context(), cross, a, b, kernels.Euclidean, opts),
				kernels.SelfDistancesContext(t.Context(), self, a, kernels.Cosine, opts), kernels.SelfDistances(serial, a, kernels.Cosine))
			if err != nil {
				t.Fatal(err)
			}
			if !slices.Equal(cross.Data, computeDistances(t, a, b, kernels.Euclidean).Data) || !slices.Equal(self.Data, serial.Data) {
				t.Error("the result with 3 workers differs from the serial result")
			}
		})
	})
}

func TestDistancesRejectInvalidArguments(t *testing.T) {
	memory := make([]float32, 64)
	newView := func(offset, rows, cols, stride int) kernels.Matrix {
		return kernels.Matrix{Rows: rows, Cols: cols, Stride: stride, Data: memory[offset:]}
	}
	valid := kernels.NewMatrix(2, 2)
	for name, c := range map[string]struct {
		dst, a   kernels.Matrix
		expected error
	}{
		"negative rows":       {kernels.NewMatrix(2, 2), newView(0, -2, 2, 2), kernels.ErrShape},
		"short stride":        {kernels.NewMatrix(2, 2), newView(0, 2, 2, 1), kernels.ErrShape},
		"short data":          {kernels.NewMatrix(2, 2), newView(61, 2, 2, 2), kernels.ErrShape},
		"overflowing size":    {kernels.NewMatrix(2, 2), newView(0, 2, 2, math.MaxInt), kernels.ErrShape},
		"column mismatch":     {kernels.NewMatrix(2, 2), newView(0, 2, 3, 3), kernels.ErrShape},
		"wrong dst shape":     {kernels.NewMatrix(2, 3), newView(0, 2, 2, 2), kernels.ErrShape},
		"one shared element":  {newView(5, 2, 2, 2), newView(0, 2, 2, 4), kernels.ErrOverlap},
		"interleaved columns": {newView(2, 2, 2, 4), newView(0, 2, 2, 4), nil},
	} {
		if err := kernels.Distances(c.dst, c.a, valid, kernels.Dot); !errors.Is(err, c.expected) {
			t.Errorf("%s: got %v, expected %v", name, err, c.expected)
		}
	}
	if err := kernels.SelfDistances(kernels.NewMatrix(2, 2), valid, 4); !errors.Is(err, kernels.ErrMetric) {
		t.Errorf("metric 4: got %v, expected ErrMetric", err)
	}
}

func TestCancelledDistances(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	a, dst := illconditioned.Kinds[0].Rows(1, 8, 3), kernels.NewMatrix(8, 8)
	if err := kernels.SelfDistancesContext(ctx, dst, a, kernels.Euclidean, kernels.Options{}); !errors.Is(err, context.Canceled) || dst.Data[1] != 0 {
		t.Errorf("got error %v and dst(0, 1) = %g, expected context.Canceled and an unmodified dst", err, dst.Data[1])
	}
}

func TestNoAllocation(t *testing.T) {
	if guard.Race {
		t.Skip("the race detector empties pools")
	}
	rows, dst := kernels.Matrix(illconditioned.Kinds[9].Rows(1, 9, 8)), kernels.NewMatrix(9, 9)
	opts := kernels.Options{Workspace: new(kernels.Workspace)}
	isatest.Each(t, func(t *testing.T) {
		allocations := testing.AllocsPerRun(3, func() {
			var query, out [9]float32 // these must stay on the stack
			var sums [9]float64
			err := errors.Join(kernels.Softmax(out[:], query[:], 2), kernels.LogSumExpRows(sums[:], rows))
			for _, m := range metrics {
				out[0] = m.Between(query[:8], rows.Row(0))
				var nearest [9]int
				err = errors.Join(err, kernels.SelfDistances(dst, rows, m),
					kernels.LogSumExpDistances(sums[:1], kernels.RowVector(query[:8]), rows, m, -1), kernels.NearestRows(nearest[:], out[:], rows, rows, m),
					kernels.Distances(kernels.RowVector(out[:]), kernels.RowVector(query[:8]), rows, m),
					kernels.DistancesContext(t.Context(), dst, rows, rows, m, opts))
			}
			if err != nil {
				t.Fatal(err)
			}
		})
		if allocations != 0 {
			t.Errorf("got %g allocations, expected 0", allocations)
		}
	})
}
