package nearest

import (
	"fmt"
	"slices"
	"testing"

	"github.com/hinge/hinge/internal/illconditioned"
	"github.com/hinge/hinge/kernels"
)

func findKind(name string) illconditioned.Kind {
	return illconditioned.Kinds[slices.IndexFunc(illconditioned.Kinds, func(k illconditioned.Kind) bool { return k.Name == name })]
}

func BenchmarkSearch(b *testing.B) {
	for _, c := range []struct {
		kind                   string
		metric                 kernels.Metric
		queries, rows, cols, k int
	}{
		{"normal", kernels.Euclidean, 1, 100_000, 384, 10},
		{"normal", kernels.Euclidean, 1000, 100_000, 128, 10},
		{"normal", kernels.Cosine, 1000, 100_000, 128, 10},
		{"normal", kernels.Dot, 1000, 100_000, 128, 10},
		{"normal", kernels.Euclidean, 1000, 100_000, 128, 100},
		{"normal", kernels.Euclidean, 200, 20_000, 1536, 10},
		{"normal", kernels.Euclidean, 1000, 100_000, 8, 10},
		{"normal", kernels.Euclidean, 1000, 10_000, 64, 1000},
		{"normal", kernels.Euclidean, 1000, 1000, 64, 10},
		{"normal", kernels.Euclidean, 1000, 100, 64, 1},
		{"normal", kernels.Euclidean, 1, 1000, 128, 10},
		{"normal", kernels.Euclidean, 1, 100, 128, 10},
		{"tight-clusters", kernels.Euclidean, 1000, 100_000, 128, 10},
		{"far-clusters", kernels.Euclidean, 1000, 100_000, 128, 10},
		{"equal", kernels.Euclidean, 100, 100_000, 128, 10},
	} {
		b.Run(fmt.Sprintf("%s/%v/%dx%dx%d/k%d", c.kind, c.metric, c.queries, c.rows, c.cols, c.k), func(b *testing.B) {
			data := kernels.Matrix(findKind(c.kind).Rows(1, c.rows+c.queries, c.cols))
			ix, queries := newIndex(b, data.Slice(0, c.rows), c.metric), data.Slice(c.rows, data.Rows)
			var results Results
			opts := Options{Workspace: new(Workspace)}
			runSearch := func() { requireNoError(b, ix.SearchWith(b.Context(), &results, queries, c.k, opts)) }
			runSearch()
			for b.Loop() {
				runSearch()
			}
		})
	}
}

func BenchmarkRerank(b *testing.B) {
	data := kernels.Matrix(illconditioned.Kinds[0].Rows(1, 100_000, 128))
	ix, candidates := newIndex(b, data, kernels.Cosine), make([]int, 1000)
	var dst []Neighbor
	for row := 0; b.Loop(); {
		for i := range candidates {
			row = (row + 7919) % data.Rows
			candidates[i] = row
		}
		dst, _ = ix.Rerank(b.Context(), dst[:0], data.Row(0), candidates, 10, Options{})
	}
}

func BenchmarkNewIndex(b *testing.B) {
	data := illconditioned.Kinds[0].Rows(1, 100_000, 128)
	for b.Loop() {
		newIndex(b, data, kernels.Euclidean)
	}
}
