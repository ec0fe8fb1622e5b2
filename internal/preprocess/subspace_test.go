package preprocess

import (
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/hinge/hinge/internal/matrix"
	"github.com/hinge/hinge/internal/vector"
)

// The rows have rank 3 and the basis has 5 directions, so the last two survive only through the shift.
func TestIterateSubspaceFindsLeadingAxesOfRankDeficientRows(t *testing.T) {
	const cols = 20
	leadingAxes := []int{7, 2, 11}
	for _, scale := range []float64{1e-15, 1, 1e15} {
		rng, rows := rand.New(rand.NewPCG(1, 0)), matrix.New(2000, cols)
		for i := range rows.Rows {
			for rank, axis := range leadingAxes {
				rows.Row(i)[axis] = float32(scale * math.Pow(0.3, float64(rank)) * rng.NormFloat64())
			}
		}
		basis := FillGaussian(matrix.New(5, cols), rng)
		if err := IterateSubspace(t.Context(), basis, rows, 1e-4); err != nil {
			t.Fatal(err)
		}
		for rank, axis := range leadingAxes {
			if cosine := math.Abs(float64(basis.Row(rank)[axis])); !(cosine > 0.99) {
				t.Errorf("scale %v: direction %d has cosine %v with axis %d", scale, rank, cosine, axis)
			}
		}
		for i := range basis.Rows {
			for k := range i + 1 {
				expected := 0.0
				if k == i {
					expected = 1
				}
				if actual := vector.Dot64(basis.Row(i), basis.Row(k)); !(math.Abs(actual-expected) < 1e-3) {
					t.Errorf("scale %v: directions %d and %d have product %v, expected %v", scale, i, k, actual, expected)
				}
			}
		}
	}
}

func TestIterateSubspaceReportsCancellation(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if err := IterateSubspace(ctx, matrix.New(1, 2), matrix.New(3, 2), 1e-4); !errors.Is(err, context.Canceled) {
		t.Errorf("got error %v, expected context.Canceled", err)
	}
}
