package kmeans

import (
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/hinge/hinge/internal/matrix"
	"github.com/hinge/hinge/internal/pairwise"
	"github.com/hinge/hinge/internal/partition"
	"github.com/hinge/hinge/internal/reference"
)

// makeBlobs returns n rows in k well-separated Gaussian clusters, with each coordinate multiplied by scale.
func makeBlobs(n, k int, scale float32) (rows matrix.Matrix, labels []int) {
	rng := rand.New(rand.NewPCG(3, 4))
	rows, labels = matrix.New(n, k), make([]int, n)
	for i := range n {
		labels[i] = rng.IntN(k)
		for j := range k {
			rows.Row(i)[j] = float32(rng.NormFloat64()) * scale
		}
		rows.Row(i)[labels[i]] += 50 * scale
	}
	return rows, labels
}

func TestFindsBlobsAtAnyScale(t *testing.T) {
	for seed, scale := range []float32{1, 1e25, 1e-25} {
		rows, labels := makeBlobs(600, 7, scale)
		actual, err := Cluster(t.Context(), rows, 7, uint64(seed))
		if err != nil {
			t.Fatal(err)
		}
		if table := partition.NewContingencyTable(labels, actual); len(table.Cells) != 7 || len(table.PredictedSizes) != 7 {
			t.Errorf("scale %g: contingency cells are %v, expected one for each of 7 blobs", scale, table.Cells)
		}
	}
}

func TestResultIsLloydFixedPoint(t *testing.T) {
	rows, _ := makeBlobs(300, 2, 1)
	actual, err := Cluster(t.Context(), rows, 6, 1)
	if err != nil {
		t.Fatal(err)
	}
	centers := matrix.New(6, 2)
	accumulator := centerAccumulator{make([]float64, len(centers.Data)), make([]int, centers.Rows)}
	for i, cluster := range actual {
		accumulator.addRow(cluster, rows.Row(i), 1)
	}
	accumulator.updateCenters(centers)
	nearest, distances := make([]int, rows.Rows), make([]float32, rows.Rows)
	err = findNearestCenters(t.Context(), new(pairwise.Worker), nearest, distances, rows, centers)
	if err != nil || !slices.Equal(nearest, actual) {
		t.Errorf("another iteration changes the labels, error %v", err)
	}
	if err := reference.CheckNearestRows(actual, distances, rows, centers, pairwise.Euclidean); err != nil {
		t.Error(err)
	}
}

func TestFewDistinctRows(t *testing.T) {
	rows := matrix.Matrix{Rows: 4, Cols: 1, Stride: 1, Data: []float32{5, 5, 9, 5}}
	actual, err := Cluster(t.Context(), rows, 10, 0)
	if err != nil || !slices.Equal(actual, []int{0, 0, 1, 0}) && !slices.Equal(actual, []int{1, 1, 0, 1}) {
		t.Errorf("got labels %v and error %v, expected one cluster for each distinct row", actual, err)
	}
}

func TestCancellation(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	rows, _ := makeBlobs(10, 2, 1)
	if _, err := Cluster(ctx, rows, 2, 0); !errors.Is(err, context.Canceled) {
		t.Errorf("got error %v, expected context.Canceled", err)
	}
}
