package metric

import (
	"cmp"
	"context"
	"math"

	"github.com/hinge/hinge/internal/kmeans"
	"github.com/hinge/hinge/internal/partition"
	"github.com/hinge/hinge/kernels"
)

// Clustering compares clusters with classes. Both scores are in [0, 1], and are 1 if the partitions are equal.
type Clustering struct {
	// NMI is the normalised mutual information: the mutual information divided by the arithmetic mean of the entropies.
	NMI float64
	// F1 is the pairwise F1: the harmonic mean of precision and recall over the pairs of rows in the same cluster.
	F1 float64
}

// ScoreClustering runs k-means on the rows of z, with k equal to the number of classes, and compares clusters with labels.
func ScoreClustering(ctx context.Context, z kernels.Matrix, labels []int, seed uint64) (Clustering, error) {
	if err := cmp.Or(checkLabeled("z", z, labels), checkEmbeddings("z", z)); err != nil {
		return Clustering{}, err
	}
	clusters, err := kmeans.Cluster(ctx, z, len(countLabels(labels)), seed)
	if err != nil {
		return Clustering{}, err
	}
	return compareClusters(partition.NewContingencyTable(labels, clusters), len(labels)), nil
}

func compareClusters(table partition.ContingencyTable, rowCount int) Clustering {
	scores := Clustering{NMI: 1, F1: 1}
	if both, truth, predicted := table.CountPairs(); truth+predicted > 0 {
		scores.F1 = 2 * both / (truth + predicted)
	}
	cellCounts := make([]int, len(table.Cells))
	for i, cell := range table.Cells {
		cellCounts[i] = cell.Count
	}
	if sum := computeEntropy(table.TruthSizes, rowCount) + computeEntropy(table.PredictedSizes, rowCount); sum > 0 {
		scores.NMI = min(max(2*(sum-computeEntropy(cellCounts, rowCount))/sum, 0), 1)
	}
	return scores
}

func computeEntropy(sizes []int, total int) (h float64) {
	for _, size := range sizes {
		p := float64(size) / float64(total)
		h -= p * math.Log(p)
	}
	return h
}
