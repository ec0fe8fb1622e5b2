package nearest

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/hinge/hinge/internal/matrix"
	"github.com/hinge/hinge/internal/pairwise"
	"github.com/hinge/hinge/internal/reference"
	"github.com/hinge/hinge/kernels"
)

var metrics = []kernels.Metric{kernels.Euclidean, kernels.SquaredEuclidean, kernels.Cosine, kernels.Dot}

func requireNoError(t testing.TB, err error) {
	if err != nil {
		t.Helper()
		t.Fatal(err)
	}
}

func newIndex(t testing.TB, rows kernels.Matrix, m kernels.Metric) *Index {
	t.Helper()
	ix, err := NewIndex(rows, m)
	requireNoError(t, err)
	return ix
}

// rankByBruteForce computes each row's distance separately and sorts all rows. Every search must match it bit for bit.
func rankByBruteForce(t testing.TB, rows kernels.Matrix, query []float32, m kernels.Metric) []Neighbor {
	var scanner pairwise.RowScanner
	all, distance := make([]Neighbor, rows.Rows), make([]float32, 1)
	for j := range all {
		requireNoError(t, scanner.ComputeDistances(context.Background(), distance, 1, query, matrix.Matrix(rows.Slice(j, j+1)), pairwise.Metric(m)))
		all[j] = Neighbor{j, distance[0]}
	}
	slices.SortStableFunc(all, func(a, b Neighbor) int {
		if m == kernels.Dot {
			return cmp.Compare(b.Distance, a.Distance)
		}
		return cmp.Compare(-b.Distance, -a.Distance) // cmp puts NaN first, and negating both moves it last
	})
	return all
}

func selectFirst(all []Neighbor, k int, keep func(Neighbor) bool) (kept []Neighbor) {
	for _, n := range all {
		if len(kept) < k && (keep == nil || keep(n)) {
			kept = append(kept, n)
		}
	}
	return kept
}

func expectSame(t testing.TB, label string, actual, expected []Neighbor) {
	t.Helper()
	if len(actual) != len(expected) {
		t.Fatalf("%s: %d neighbours, expected %d", label, len(actual), len(expected))
	}
	for i, n := range actual {
		if n.Row != expected[i].Row || cmp.Compare(n.Distance, expected[i].Distance) != 0 {
			t.Fatalf("%s: neighbour %d is %v, expected %v", label, i, n, expected[i])
		}
	}
}

// checkFloat64 compares a result with float64 brute force: its distances must meet the contract, and no omitted row
// may be nearer than the last neighbour by more than the contract allows.
func checkFloat64(actual []Neighbor, rows kernels.Matrix, query []float32, m kernels.Metric) error {
	returned := make([]bool, rows.Rows)
	for _, n := range actual {
		if returned[n.Row] || !(reference.DistanceError(n.Distance, query, rows.Row(n.Row), m) <= 1) {
			return fmt.Errorf("%v is repeated, or not at %g", n, reference.Distance(query, rows.Row(n.Row), m))
		}
		returned[n.Row] = true
	}
	last := actual[len(actual)-1].Distance
	for j := range rows.Rows {
		distance := reference.Distance(query, rows.Row(j), m)
		nearer := distance < float64(last)
		if m == kernels.Dot {
			nearer = distance > float64(last)
		}
		nearer = nearer || last != last && !math.IsNaN(distance)
		if nearer && !returned[j] && !(reference.DistanceError(last, query, rows.Row(j), m) <= 1) {
			return fmt.Errorf("row %d at %g is missing from a list that ends at %g", j, distance, last)
		}
	}
	return nil
}
