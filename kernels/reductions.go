package kernels

import (
	"cmp"
	"context"
	"fmt"
	"math"

	"github.com/hinge/hinge/internal/matrix"
	"github.com/hinge/hinge/internal/pairwise"
)

// LogSumExpDistances sets dst[i] = log Σ_j exp(scale·D(a_i, b_j)), without storing the distances. With a negative scale
// that is a soft minimum, or the log of a kernel density estimate. len(dst) must be a.Rows, and scale must be finite.
//
// The error is at most 1e-6·max(1, |result|), plus |scale| times the error of a distance: the metric's bound, averaged over the
// rows of b with their fractions of the sum as weights. An empty b gives −Inf, and a NaN propagates to the results that depend on it.
func LogSumExpDistances(dst []float64, a, b Matrix, m Metric, scale float64) error {
	job := pairwise.ReductionJob{A: matrix.Matrix(a), B: matrix.Matrix(b), Metric: pairwise.Metric(m), LogSums: dst, Scale: scale}
	return runReductionSerially(&job)
}

// LogSumExpDistancesContext is LogSumExpDistances with options, and with logWeights[j] added to each exponent of row j of b.
// Empty logWeights means all zeros, and a weight of −Inf excludes its row. The weights add an error of 2e-7·(max(logWeights) −
// logWeights[j]), averaged in the same way. It handles cancellation as DistancesContext does.
func LogSumExpDistancesContext(ctx context.Context, dst []float64, a, b Matrix, m Metric, scale float64, logWeights []float64, opts Options) error {
	return runReduction(ctx, pairwise.ReductionJob{
		A: matrix.Matrix(a), B: matrix.Matrix(b), Metric: pairwise.Metric(m), LogSums: dst, Scale: scale, LogWeights: logWeights,
	}, opts)
}

// NearestRows sets rows[i] to the index of the row of b that is nearest to row i of a, and distances[i] to their distance, without
// storing the other distances. For Dot, the nearest row has the largest product. Ties go to the lowest index, and NaN distances are
// skipped. If no row remains, the index is −1 and the distance NaN. Both slices must have length a.Rows.
func NearestRows(rows []int, distances []float32, a, b Matrix, m Metric) error {
	job := newNearestJob(rows, distances, a, b, m)
	return runReductionSerially(&job)
}

// NearestRowsContext is NearestRows with options. It handles cancellation as DistancesContext does.
func NearestRowsContext(ctx context.Context, rows []int, distances []float32, a, b Matrix, m Metric, opts Options) error {
	return runReduction(ctx, newNearestJob(rows, distances, a, b, m), opts)
}

func newNearestJob(rows []int, distances []float32, a, b Matrix, m Metric) pairwise.ReductionJob {
	return pairwise.ReductionJob{
		A: matrix.Matrix(a), B: matrix.Matrix(b), Metric: pairwise.Metric(m), FindNearest: true, Nearest: rows, Distances: distances,
	}
}

func planReduction(job *pairwise.ReductionJob) (taskCount int, err error) {
	if err := checkOperands(&job.A, &job.B, Metric(job.Metric)); err != nil {
		return 0, err
	}
	switch {
	case job.FindNearest && job.B.Rows > math.MaxInt32:
		err = fmt.Errorf("%w: b has %d rows, and the limit is %d", ErrShape, job.B.Rows, math.MaxInt32)
	case job.FindNearest:
		err = cmp.Or(checkLength("rows", len(job.Nearest), job.A.Rows), checkLength("distances", len(job.Distances), job.A.Rows))
		if err == nil {
			err = matrix.Matrix(RowVector(job.Distances)).CheckOutput("distances", 1, job.A.Rows, job.A, job.B)
		}
	case !matrix.IsFinite(job.Scale):
		err = fmt.Errorf("scale %g is %w", job.Scale, ErrNotFinite)
	case !matrix.AreDisjoint(job.LogSums, job.LogWeights):
		err = fmt.Errorf("dst: %w", ErrOverlap)
	case len(job.LogWeights) > 0:
		err = checkLength("logWeights", len(job.LogWeights), job.B.Rows)
		fallthrough
	default:
		err = cmp.Or(err, checkLength("dst", len(job.LogSums), job.A.Rows))
	}
	if err != nil {
		return 0, err
	}
	return job.PlanTasks(), nil
}

func checkLength(name string, length, rows int) error {
	if length != rows {
		return fmt.Errorf("%w: %s has %d elements for %d rows", ErrShape, name, length, rows)
	}
	return nil
}

// runReductionSerially never passes job to a goroutine, so the caller's slices do not escape to the heap.
func runReductionSerially(job *pairwise.ReductionJob) error {
	taskCount, err := planReduction(job)
	if err != nil {
		return err
	}
	w := workspacePool.Get().(*Workspace)
	w.runReductionTasks(context.Background(), job, taskCount)
	workspacePool.Put(w)
	return nil
}

func (w *Workspace) runReductionTasks(ctx context.Context, job *pairwise.ReductionJob, taskCount int) {
	worker := w.prepareWorkers(1)[0]
	for task := 0; task < taskCount && ctx.Err() == nil; task++ {
		job.RunTask(ctx, worker, task)
	}
}

func runReduction(ctx context.Context, job pairwise.ReductionJob, opts Options) error {
	taskCount, err := planReduction(&job)
	if err != nil {
		return err
	}
	w := opts.acquireWorkspace()
	defer opts.releaseWorkspace(w)
	if workerCount := opts.chooseWorkerCount(taskCount, &job.A, &job.B); workerCount > 1 {
		return w.runInParallel(ctx, workerCount, taskCount, new(job).RunTask)
	}
	w.runReductionTasks(ctx, &job, taskCount)
	return ctx.Err()
}
