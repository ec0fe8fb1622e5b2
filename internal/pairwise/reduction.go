package pairwise

import (
	"context"
	"math"
	"slices"

	"github.com/hinge/hinge/asm"
	"github.com/hinge/hinge/internal/matrix"
	"github.com/hinge/hinge/internal/vector"
)

// ReductionJob reduces, for each row of A, its distances to all rows of B: to a log-sum-exp, or to the minimum and its index.
//
// A's rows are the columns of the bands, so that each has its own SIMD lane and no horizontal reduction is needed.
// A task compares one block of A with all of B.
type ReductionJob struct {
	A, B   matrix.Matrix
	Metric Metric

	// LogSums[i] is set to log Σ_j exp(Scale·D(a_i, b_j) + LogWeights[j]). Empty LogWeights means all zeros.
	LogSums, LogWeights []float64
	Scale               float64
	// With FindNearest, Nearest[i] is set to the index of the nearest row instead, or −1, and Distances[i] to its distance, or NaN.
	FindNearest bool
	Nearest     []int
	Distances   []float32

	jobPlan
	rowsPerTask  int
	maxLogWeight float64
}

// maxReductionCols keeps a block of A and a band in the L2 cache, and is small enough to leave tasks for a second worker.
const maxReductionCols = 256

type reductionScratch struct {
	extrema, offsets []float32
	sums             []float64
	indices          []int32
}

// PlanTasks divides the job into tasks, and returns the task count.
func (r *ReductionJob) PlanTasks() (taskCount int) {
	r.chooseBlocking(r.B.Rows, r.A.Rows, r.A.Cols, r.Metric)
	r.batchInvariant = r.FindNearest
	r.rowsPerTask, taskCount = matrix.SplitEvenly(r.A.Rows, min(r.maxCols, maxReductionCols), r.colMultiple)
	r.maxLogWeight = -math.MaxFloat64
	for _, weight := range r.LogWeights {
		if weight > r.maxLogWeight {
			r.maxLogWeight = weight
		}
	}
	if len(r.LogWeights) == 0 {
		r.maxLogWeight = 0
	}
	return taskCount
}

// RunTask reduces one block of A. It returns early once ctx is done.
func (r *ReductionJob) RunTask(ctx context.Context, w *Worker, task int) {
	from := task * r.rowsPerTask
	block := r.A.Slice(from, min(from+r.rowsPerTask, r.A.Rows))
	w.extrema = matrix.Resize(w.extrema, matrix.RoundUp(block.Rows, asm.Lanes()))
	if !r.FindNearest {
		r.computeLogSumExps(ctx, w, r.LogSums[from:], block)
		return
	}
	rows, distances := r.Nearest[from:], r.Distances[from:]
	if r.Metric != Euclidean || !r.findNearestBySquares(ctx, w, rows, distances, block) {
		r.findNearestRows(ctx, w, rows, distances, block, r.Metric)
	}
}

func (r *ReductionJob) forEachBand(ctx context.Context, w *Worker, block matrix.Matrix, metric Metric, consume func(first, _ int, band matrix.Matrix)) {
	p, cols := r.jobPlan, NewSource(block)
	p.metric = metric
	_ = w.sweepWithPlan(ctx, &p, &r.B, &cols, consume)
}

func (r *ReductionJob) computeLogSumExps(ctx context.Context, w *Worker, dst []float64, block matrix.Matrix) {
	w.sums = matrix.Resize(w.sums, len(w.extrema))
	clear(w.sums)
	matrix.Fill(w.extrema, -math.MaxFloat32)
	// For a scale outside this range, a distance that float32 cannot represent could affect the result, so all rows use float64.
	if absScale := math.Abs(r.Scale); absScale >= 1e-30 && absScale <= 1e30 || absScale == 0 {
		r.forEachBand(ctx, w, block, r.Metric, func(first, _ int, band matrix.Matrix) {
			w.offsets = matrix.Resize(w.offsets, band.Rows)
			clear(w.offsets)
			for i := 0; i < band.Rows && len(r.LogWeights) > 0; i++ {
				w.offsets[i] = float32((r.LogWeights[first+i] - r.maxLogWeight) * math.Log2E)
			}
			asm.SumExpColumns(w.extrema, w.sums, band.Data, band.Stride, w.offsets, float32(r.Scale*math.Log2E))
		})
	}
	for i := 0; i < block.Rows && ctx.Err() == nil; i++ {
		if w.sums[i] > 0 {
			dst[i] = r.maxLogWeight + float64(w.extrema[i])*math.Ln2 + vector.Log(w.sums[i])
		} else {
			dst[i] = r.computeLogSumExp64(ctx, block.Row(i))
		}
	}
}

// computeLogSumExp64 returns one row's result in float64. It handles terms outside the range of float32, NaN and infinities.
func (r *ReductionJob) computeLogSumExp64(ctx context.Context, row []float32) float64 {
	maxTerm, sum := math.Inf(-1), 0.0
	for j := 0; j < r.B.Rows && ctx.Err() == nil; j++ {
		x := r.Scale * computeDistance64(row, r.B.Row(j), r.Metric)
		if len(r.LogWeights) > 0 {
			x += r.LogWeights[j]
		}
		switch {
		case x != x:
			return x
		case x > maxTerm:
			maxTerm, sum = x, sum*math.Exp(maxTerm-x)+1
		case !math.IsInf(maxTerm, 0):
			sum += math.Exp(x - maxTerm)
		}
	}
	return maxTerm + math.Log(sum)
}

// findNearestBySquares compares squared distances, and takes only one square root per row. It returns false if a row's minimum
// is outside the safe range.
func (r *ReductionJob) findNearestBySquares(ctx context.Context, w *Worker, rows []int, distances []float32, block matrix.Matrix) bool {
	r.findNearestRows(ctx, w, rows, distances, block, SquaredEuclidean)
	for i := 0; i < block.Rows && ctx.Err() == nil; i++ {
		if rows[i] >= 0 && !isSafeSum32(distances[i]) && !areBitwiseEqual(block.Row(i), r.B.Row(rows[i])) {
			return false
		}
		distances[i] = computeSqrt32(distances[i])
	}
	return true
}

func (r *ReductionJob) findNearestRows(ctx context.Context, w *Worker, rows []int, distances []float32, block matrix.Matrix, metric Metric) {
	w.indices = matrix.Resize(w.indices, len(w.extrema))
	for i := range w.indices {
		w.extrema[i], w.indices[i] = float32(math.Inf(1)), -1
	}
	if block.Rows == 1 && block.Cols > 0 {
		w.extrema[0], w.indices[0] = r.findNearestToRow(ctx, w, block.Row(0), metric)
	} else {
		r.forEachBand(ctx, w, block, metric, func(first, _ int, band matrix.Matrix) {
			asm.UpdateColumnMinima(w.extrema, w.indices, band.Data, band.Stride, band.Rows, first, metric == Dot)
		})
	}
	for i := range block.Rows {
		rows[i], distances[i] = int(w.indices[i]), w.extrema[i]
		if metric == Dot {
			distances[i] = -distances[i]
		}
		if rows[i] < 0 {
			rows[i], distances[i] = r.findFirstNonNaN(ctx, block.Row(i), metric)
		}
	}
}

// findNearestToRow returns the minimum distance from row to B, negated for Dot, and its index. For a single row,
// the per-column kernel would leave all lanes but one idle.
func (r *ReductionJob) findNearestToRow(ctx context.Context, w *Worker, row []float32, metric Metric) (minDistance float32, nearestRow int32) {
	minDistance, nearestRow = float32(math.Inf(1)), -1
	for from := 0; from < r.B.Rows && ctx.Err() == nil; from += 4 * maxBatchRows {
		batch := r.B.Slice(from, min(from+4*maxBatchRows, r.B.Rows))
		distances := w.band.Floats(batch.Rows)
		_ = w.scanner.ComputeDistances(ctx, distances, 1, row, batch, metric)
		if metric == Dot {
			asm.ScaleVector(distances, distances, -1)
		}
		for j, distance := range distances {
			if distance < minDistance {
				minDistance, nearestRow = distance, int32(from+j)
			}
		}
	}
	return minDistance, nearestRow
}

// findFirstNonNaN returns the first row of B whose distance from row is not NaN, and that distance; or −1 and NaN.
// It is the fallback for a row that has no finite distance.
func (r *ReductionJob) findFirstNonNaN(ctx context.Context, row []float32, metric Metric) (int, float32) {
	hasNaN := slices.ContainsFunc(row, func(v float32) bool { return v != v })
	for j := 0; j < r.B.Rows && !hasNaN && ctx.Err() == nil; j++ {
		if distance := ComputeDistance(row, r.B.Row(j), metric); distance == distance {
			return j, distance
		}
	}
	return -1, float32(math.NaN())
}
