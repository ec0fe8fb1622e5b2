package nearest

import (
	"errors"
	"math"
	"slices"
	"testing"

	"github.com/hinge/hinge/internal/guard"
	"github.com/hinge/hinge/internal/illconditioned"
	"github.com/hinge/hinge/internal/isa/isatest"
	"github.com/hinge/hinge/kernels"
)

var nan, inf = float32(math.NaN()), float32(math.Inf(1))

func newMatrix(cols int, values ...float32) kernels.Matrix {
	return kernels.Matrix{Rows: len(values) / cols, Cols: cols, Stride: cols, Data: values}
}

func repeatRow(row []float32, count int) kernels.Matrix {
	return newMatrix(len(row), slices.Repeat(row, count)...)
}

func buildAndSearch(t *testing.T, rows, queries kernels.Matrix, m kernels.Metric, k int) []Neighbor {
	t.Helper()
	found, err := newIndex(t, rows, m).Search(t.Context(), nil, queries, k)
	requireNoError(t, err)
	return found
}

func TestKnownAnswers(t *testing.T) {
	isatest.Each(t, func(t *testing.T) {
		for _, c := range []struct {
			name     string
			rows     kernels.Matrix
			query    []float32
			metric   kernels.Metric
			expected []Neighbor
		}{
			{"offset", newMatrix(1, 10001), []float32{10000}, kernels.Euclidean, []Neighbor{{0, 1}}},
			{"dot", newMatrix(3, 1, 0, 0, 4, 5, 6), []float32{1, 2, 3}, kernels.Dot, []Neighbor{{1, 32}, {0, 1}}},
			{"squared", newMatrix(3, 4, 5, 6), []float32{1, 2, 3}, kernels.SquaredEuclidean, []Neighbor{{0, 27}}},
			{"cosine", newMatrix(2, 0, 0, 1, 1), []float32{1, 1}, kernels.Cosine, []Neighbor{{1, 0}, {0, 1}}},
			{"infinite", newMatrix(2, nan, 0, inf, inf), []float32{0, 0}, kernels.Euclidean, []Neighbor{{1, inf}, {0, nan}}},
			{"signed zeros tie", newMatrix(1, 1e-30, -1e-30, 0), []float32{-1e-30}, kernels.Dot, []Neighbor{{0, 0}, {1, 0}, {2, 0}}},
			{"close together", newMatrix(1, 1e6+100, 1e6+5, 1e6), []float32{1e6}, kernels.Euclidean, []Neighbor{{2, 0}, {1, 5}, {0, 100}}},
		} {
			for _, count := range []int{1, 2000} {
				if testing.Short() {
					count = min(count, 20)
				}
				expectSame(t, c.name, buildAndSearch(t, c.rows, repeatRow(c.query, count), c.metric, 5), slices.Repeat(c.expected, count))
			}
		}
		for _, m := range metrics {
			if actual := buildAndSearch(t, newMatrix(2, nan, 0, 1, 1), newMatrix(2, 1, 0), m, 2); actual[0].Row != 1 || actual[1].Distance == actual[1].Distance {
				t.Errorf("%v: got %v, expected row 1 and then NaN", m, actual)
			}
		}
	})
}

func TestEqualRowsAreOrderedByID(t *testing.T) {
	isatest.Each(t, func(t *testing.T) {
		data := kernels.Matrix(illconditioned.Kinds[0].Rows(1, 8, 19))
		for _, m := range metrics {
			for _, rows := range []int{100, 300} {
				for _, k := range []int{3, 50, 200} {
					found, perQuery := buildAndSearch(t, repeatRow(data.Row(0), rows), data, m, k), min(k, rows)
					if len(found) != data.Rows*perQuery {
						t.Fatalf("%v, k %d of %d: %d neighbours", m, k, rows, len(found))
					}
					for i, n := range found {
						if n != (Neighbor{i % perQuery, found[i-i%perQuery].Distance}) {
							t.Fatalf("%v, k %d of %d: neighbour %d is %v", m, k, rows, i, n)
						}
					}
				}
			}
		}
	})
}

func TestDuplicateRowsHaveZeroDistance(t *testing.T) {
	isatest.Each(t, func(t *testing.T) {
		rows := kernels.Matrix(illconditioned.Kinds[0].Rows(1, 64, 128))
		copy(rows.Row(40), rows.Row(3))
		ix := newIndex(t, rows, kernels.Euclidean)
		var r Results
		requireNoError(t, ix.WithinSelf(t.Context(), &r, 0, 64, 0, Options{}))
		expectSame(t, "duplicates", r.neighbors, []Neighbor{{40, 0}, {3, 0}})
		requireNoError(t, ix.Within(t.Context(), &r, rows, 0, Options{}))
		expectSame(t, "row 40", r.Of(40), []Neighbor{{3, 0}, {40, 0}})
		expectSame(t, "row 41", r.Of(41), []Neighbor{{41, 0}})
	})
}

func TestEmptyShapes(t *testing.T) {
	queries, existing := kernels.Matrix(illconditioned.Kinds[0].Rows(1, 20, 4)), []Neighbor{{7, 7}}
	for _, gallery := range []kernels.Matrix{{}, kernels.NewMatrix(0, 4)} {
		ix := newIndex(t, gallery, kernels.Dot)
		found, err := ix.Search(t.Context(), existing, queries, 5)
		requireNoError(t, err)
		expectSame(t, "empty gallery", found, existing)
		r := Results{neighbors: existing, ends: []int{1}}
		requireNoError(t, ix.SearchWith(t.Context(), &r, queries, 5, Options{}))
		if r.Len() != 20 || len(r.neighbors) != 0 {
			t.Errorf("got %v for an empty gallery, expected 20 empty lists", r)
		}
	}
	expectSame(t, "k = 0", buildAndSearch(t, queries, queries, kernels.Cosine, 0), nil)
	none, err := newIndex(t, queries, kernels.Cosine).Rerank(t.Context(), nil, queries.Row(0), []int{1, 2}, 0, Options{})
	requireNoError(t, err)
	expectSame(t, "k = 0, reranked", none, nil)
	expectSame(t, "no queries", buildAndSearch(t, queries, kernels.Matrix{}, kernels.Cosine, 3), nil)
	if found := buildAndSearch(t, queries, queries, kernels.Cosine, math.MaxInt); len(found) != 400 {
		t.Errorf("got %d neighbours for k = MaxInt, expected 400", len(found))
	}
	for m, distance := range map[kernels.Metric]float32{kernels.Euclidean: 0, kernels.Dot: 0, kernels.Cosine: 1} {
		rows := kernels.NewMatrix(300, 0)
		expectSame(t, "no columns", buildAndSearch(t, rows, rows.Slice(0, 9), m, 2), slices.Repeat([]Neighbor{{0, distance}, {1, distance}}, 9))
		found, err := newIndex(t, rows, m).Rerank(t.Context(), nil, nil, []int{9, 4}, 1, Options{})
		requireNoError(t, err)
		expectSame(t, "no columns, reranked", found, []Neighbor{{4, distance}})
	}
}

func TestStridedInputsAreCopiedAndNotOverrun(t *testing.T) {
	isatest.Each(t, func(t *testing.T) {
		data := kernels.Matrix(illconditioned.Kinds[0].Rows(1, 140, 13))
		for _, m := range metrics {
			expected := buildAndSearch(t, data, data.Slice(0, 7), m, 3)
			for _, side := range guard.Sides {
				var rows kernels.Matrix = guard.Matrix(t, side, data.Rows, 13, 17, data.Data)
				ix := newIndex(t, rows, m)
				clear(rows.Row(0))
				actual, err := ix.Search(t.Context(), nil, guard.Matrix(t, side, 7, 13, 14, data.Data[:7*13]), 3)
				requireNoError(t, err)
				expectSame(t, "strided", actual, expected)
			}
		}
	})
}

func TestBadArguments(t *testing.T) {
	rows, ctx := kernels.NewMatrix(3, 2), t.Context()
	ix, short := newIndex(t, rows, kernels.Euclidean), kernels.Matrix{Rows: 2, Cols: 2, Stride: 2, Data: make([]float32, 3)}
	var r Results
	getError := func(_ any, err error) error { return err }
	for name, c := range map[string]struct{ actual, expected error }{
		"metric":         {getError(NewIndex(rows, 9)), kernels.ErrMetric},
		"short rows":     {getError(NewIndex(short, 0)), kernels.ErrShape},
		"short queries":  {getError(ix.Search(ctx, nil, short, 1)), kernels.ErrShape},
		"columns":        {getError(ix.Search(ctx, nil, kernels.NewMatrix(1, 3), 1)), kernels.ErrShape},
		"k":              {getError(ix.Search(ctx, nil, rows, -1)), ErrRange},
		"radius":         {ix.Within(ctx, &r, rows, nan, Options{}), ErrRange},
		"self range":     {ix.SearchSelf(ctx, &r, 1, 4, 1, Options{}), ErrRange},
		"reversed range": {ix.WithinSelf(ctx, &r, 2, 1, 1, Options{}), ErrRange},
		"candidate":      {getError(ix.Rerank(ctx, nil, rows.Row(0), []int{0, 3}, 1, Options{})), ErrRange},
		"rerank columns": {getError(ix.Rerank(ctx, nil, rows.Data, []int{0}, 1, Options{})), kernels.ErrShape},
	} {
		if !errors.Is(c.actual, c.expected) {
			t.Errorf("%s: got %v, expected %v", name, c.actual, c.expected)
		}
	}
}

// estimateThresholds samples every 17th row here. Those rows are the nearest, so the estimated thresholds are too tight.
func TestBiasedThresholdSample(t *testing.T) {
	isatest.Each(t, func(t *testing.T) {
		const k = 100
		rows := kernels.Matrix(illconditioned.Kinds[0].Rows(1, 1000, 3))
		for j := range rows.Rows {
			if j%17 != 0 {
				rows.Row(j)[0] += 20
			}
		}
		queries := rows.Slice(0, 19)
		found := buildAndSearch(t, rows, queries, kernels.Euclidean, k)
		for _, i := range []int{0, 1, 17} {
			expectSame(t, "biased sample", found[i*k:][:k], rankByBruteForce(t, rows, queries.Row(i), kernels.Euclidean)[:k])
		}
	})
}
