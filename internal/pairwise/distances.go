package pairwise

import (
	"context"

	"github.com/hinge/hinge/asm"
	"github.com/hinge/hinge/internal/matrix"
)

// DistanceJob fills Dst with the distances between the rows of A and B.
type DistanceJob struct {
	Dst, A, B matrix.Matrix
	Metric    Metric
	// Self means that B is A: only the upper triangle is computed, and then mirrored.
	Self bool

	jobPlan
	rowStep, colStep           int
	rowPartCount, colPartCount int
}

// Worker is an Engine that runs the tasks of a DistanceJob or a ReductionJob.
type Worker struct {
	Engine
	loadedColStart int // first column of the block that the engine has loaded, which the next task often reuses; or −1
	reductionScratch
}

// Reset prepares w for the tasks of a new job.
func (w *Worker) Reset() { w.loadedColStart = -1 }

// PlanTasks divides the job into tasks, and returns the task count.
func (d *DistanceJob) PlanTasks() int {
	d.chooseBlocking(d.A.Rows, d.B.Rows, d.A.Cols, d.Metric)
	d.rowStep, d.rowPartCount = d.maxRows, matrix.CeilDiv(d.A.Rows, d.maxRows)
	d.colStep, d.colPartCount = matrix.SplitEvenly(d.B.Rows, d.maxCols, d.colMultiple)
	if d.Self {
		d.useExpansion = d.useExpansion && d.A.Rows >= BandRows // a small triangle is mostly diagonal tiles, where the expansion cancels
		d.colStep, d.colPartCount = matrix.SplitEvenly(d.B.Rows, d.maxCols, max(d.colMultiple, asm.Lanes()))
		d.rowPartCount = d.colPartCount * matrix.CeilDiv(d.colStep, d.rowStep)
	}
	return d.rowPartCount * d.colPartCount
}

// RunTask computes one band of one block. It returns early once ctx is done.
func (d *DistanceJob) RunTask(ctx context.Context, w *Worker, task int) {
	j := (d.colPartCount - 1 - task/d.rowPartCount) * d.colStep // the longest column of a triangle runs first
	i, end, diagonalOffset := task%d.rowPartCount*d.rowStep, d.A.Rows, -1
	if d.Self {
		bandsPerBlock := d.rowPartCount / d.colPartCount
		blockStart := task % d.rowPartCount / bandsPerBlock * d.colStep
		i, end = blockStart+task%bandsPerBlock*d.rowStep, min(blockStart+d.colStep, end)
		if blockStart > j || i >= end {
			return
		}
		if blockStart == j {
			diagonalOffset = i - j
		}
	}
	if w.loadedColStart != j {
		w.invalidateColumns()
		w.loadedColStart = j
	}
	rows, cols := min(d.rowStep, end-i), min(d.colStep, d.B.Rows-j)
	a := matrix.Matrix{Rows: rows, Cols: d.A.Cols, Stride: d.A.Stride, Data: d.A.DataAt(i, 0)}
	b := matrix.Matrix{Rows: cols, Cols: d.B.Cols, Stride: d.B.Stride, Data: d.B.DataAt(j, 0)}
	dst := matrix.Matrix{Rows: rows, Cols: cols, Stride: d.Dst.Stride, Data: d.Dst.DataAt(i, j)}
	w.computeBand(ctx, &d.jobPlan, &dst, &a, &b, diagonalOffset)
	if d.Self {
		d.mirrorBand(i, i+rows, max(i, j), j+cols, !w.diagonalIsSymmetric)
	}
}

// mirrorBand copies the part of a band that is above the diagonal to its transposed position, while it is in the cache.
// Without includeDiagonal it skips the lanes×lanes tiles on the diagonal.
func (d *DistanceJob) mirrorBand(top, bottom, left, right int, includeDiagonal bool) {
	data, stride, lanes := d.Dst.Data, d.Dst.Stride, asm.Lanes()
	// One vector of columns at a time, so that each destination cache line is completed before it is evicted.
	for j := left; j < right; j += lanes {
		for i := top; i < min(bottom, j); i += lanes {
			asm.TransposeBand(data[j*stride+i:], stride, data[i*stride+j:], stride, min(lanes, bottom-i), min(lanes, right-j), false)
		}
		for i, end := j, min(j+lanes, right); includeDiagonal && i < min(bottom, end); i++ { // a tile on the diagonal
			for k := i + 1; k < end; k++ {
				data[k*stride+i] = data[i*stride+k]
			}
		}
	}
}
