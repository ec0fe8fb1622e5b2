package metric

import (
	"math/rand/v2"
	"slices"

	"github.com/hinge/hinge/internal/matrix"
	"github.com/hinge/hinge/kernels"
)

// dataset is the concatenation of the query rows and, for two towers, the gallery rows.
type dataset struct{ queries, gallery kernels.Matrix }

func (t dataset) countRows() int    { return t.queries.Rows + t.gallery.Rows }
func (t dataset) countColumns() int { return t.queries.Cols }

func (t dataset) getRow(i int) []float32 {
	if i < t.queries.Rows {
		return t.queries.Row(i)
	}
	return t.gallery.Row(i - t.queries.Rows)
}

func (t dataset) gatherRows(rows []int) kernels.Matrix {
	m := kernels.NewMatrix(len(rows), t.countColumns())
	for i, row := range rows {
		matrix.Copy(m.Row(i), t.getRow(row))
	}
	return m
}

func gatherValues(values, indices []int) []int {
	gathered := make([]int, len(indices))
	for i, index := range indices {
		gathered[i] = values[index]
	}
	return gathered
}

// sampleValues returns up to count of values, sampled without replacement, in random order.
func sampleValues(rng *rand.Rand, values []int, count int) []int {
	values, count = matrix.Clone(values), min(count, len(values))
	for i := range count {
		other := i + rng.IntN(len(values)-i)
		values[i], values[other] = values[other], values[i]
	}
	return slices.Clip(values[:count])
}

// filterRows returns the indices in [0, n) that satisfy predicate.
func filterRows(n int, predicate func(row int) bool) (rows []int) {
	for row := range n {
		if predicate(row) {
			rows = append(rows, row)
		}
	}
	return rows
}

// makeRowRange returns 0, 1, …, n−1.
func makeRowRange(n int) []int { return filterRows(n, func(int) bool { return true }) }
