// Package kmeans clusters rows by Lloyd's algorithm, with seeded greedy k-means++ initialisation
// (Arthur and Vassilvitskii, 2007).
package kmeans

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"sort"

	"github.com/hinge/hinge/internal/matrix"
	"github.com/hinge/hinge/internal/pairwise"
	"github.com/hinge/hinge/internal/vector"
)

const (
	maxIterations = 100
	// Iteration stops once at most one in rowsPerToleratedChange rows changes its cluster.
	rowsPerToleratedChange = 1000
)

// Cluster returns the cluster label in [0, k) of each row of x. The rows must be finite.
// With fewer than k distinct rows, some clusters are empty.
func Cluster(ctx context.Context, x matrix.Unnamed, k int, seed uint64) ([]int, error) {
	rows := matrix.Matrix(x)
	if k < 1 {
		return nil, fmt.Errorf("%w: k-means cluster count is %d, expected at least 1", matrix.ErrShape, k)
	}
	if err := rows.Check("matrix"); err != nil || rows.Rows == 0 {
		return nil, err
	}
	worker := new(pairwise.Worker)
	centers, err := initializeCenters(ctx, worker, rows, min(k, rows.Rows), rand.New(rand.NewPCG(seed, 0)))
	if err != nil {
		return nil, err
	}
	clusters := slices.Repeat([]int{-1}, rows.Rows)
	nearest, distances := make([]int, rows.Rows), make([]float32, rows.Rows)
	accumulator := centerAccumulator{make([]float64, centers.Rows*rows.Cols), make([]int, centers.Rows)}
	for range maxIterations {
		if err := findNearestCenters(ctx, worker, nearest, distances, rows, centers); err != nil {
			return nil, err
		}
		changedCount := 0
		for i, previous := range clusters {
			if current := nearest[i]; current != previous {
				accumulator.addRow(previous, rows.Row(i), -1)
				accumulator.addRow(current, rows.Row(i), 1)
				clusters[i] = current
				changedCount++
			}
		}
		if changedCount <= rows.Rows/rowsPerToleratedChange {
			break
		}
		accumulator.updateCenters(centers)
	}
	return clusters, nil
}

// centerAccumulator holds each cluster's row sum and size, so that an iteration reads only the rows that changed cluster.
type centerAccumulator struct {
	sums  []float64
	sizes []int
}

// addRow adds row to cluster (sign = 1) or removes it (sign = −1). A negative cluster is ignored.
func (m *centerAccumulator) addRow(cluster int, row []float32, sign int) {
	if cluster >= 0 {
		vector.AddScaled64(m.sums[cluster*len(row):], row, float64(sign))
		m.sizes[cluster] += sign
	}
}

// updateCenters sets each centre to the mean of its rows. The centre of an empty cluster is unchanged.
func (m *centerAccumulator) updateCenters(centers matrix.Matrix) {
	for c, size := range m.sizes {
		for j := 0; j < centers.Cols && size > 0; j++ {
			centers.Data[c*centers.Stride+j] = float32(m.sums[c*centers.Cols+j] / float64(size))
		}
	}
}

// initializeCenters selects up to k centres by greedy k-means++. Each is the best of 2 + ln k candidate rows, sampled
// with probability proportional to their squared distance from the nearest centre so far.
func initializeCenters(ctx context.Context, worker *pairwise.Worker, rows matrix.Matrix, k int, rng *rand.Rand) (matrix.Matrix, error) {
	centers := matrix.New(k, rows.Cols)
	candidates := matrix.New(2+int(math.Log(float64(k))), rows.Cols)
	distances := matrix.New(candidates.Rows, rows.Rows)
	minDistances := slices.Repeat([]float32{math.MaxFloat32}, rows.Rows) // all equal, so the first sample is uniform
	cumulative := make([]float64, rows.Rows)
	for c := range k {
		if err := ctx.Err(); err != nil {
			return centers, err
		}
		total := 0.0
		for i, d := range minDistances {
			total += float64(d) * float64(d)
			cumulative[i] = total
		}
		if total == 0 {
			return centers.Slice(0, c), nil
		}
		for t := range candidates.Rows {
			copy(candidates.Row(t), rows.Row(sort.SearchFloat64s(cumulative, total*(1-rng.Float64()))))
		}
		// The distances are not squared, because their squares may overflow or underflow float32.
		if err := computeDistances(ctx, worker, distances, candidates, rows); err != nil {
			return centers, err
		}
		best := selectBestCandidate(distances, minDistances)
		copy(centers.Row(c), candidates.Row(best))
		for i, d := range distances.Row(best) {
			minDistances[i] = min(minDistances[i], d)
		}
	}
	return centers, nil
}

// selectBestCandidate returns the index of the candidate centre that minimises the inertia (sum of squared distances).
func selectBestCandidate(distances matrix.Matrix, minDistances []float32) int {
	best, minInertia := 0, math.Inf(1)
	for t := range distances.Rows {
		inertia := 0.0
		for i, d := range distances.Row(t) {
			minDistance := float64(min(d, minDistances[i]))
			inertia += minDistance * minDistance
		}
		if inertia < minInertia {
			best, minInertia = t, inertia
		}
	}
	return best
}
