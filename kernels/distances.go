package kernels

import (
	"cmp"
	"context"
	"fmt"

	"github.com/hinge/hinge/internal/matrix"
	"github.com/hinge/hinge/internal/pairwise"
)

// Distances sets dst(i, j) to the distance between row i of a and row j of b. dst must be a.Rows×b.Rows and must
// share no element with a or b. A NaN or Inf affects only the results of its own row.
func Distances(dst, a, b Matrix, m Metric) error {
	if pairwise.TrySmallDistances((*matrix.Matrix)(&dst), (*matrix.Matrix)(&a), (*matrix.Matrix)(&b), pairwise.Metric(m)) {
		return nil
	}
	job := newDistanceJob(dst, a, b, m, false)
	return runDistancesSerially(&job)
}

// SelfDistances is Distances from a to itself, with half the work. The result is exactly symmetric.
func SelfDistances(dst, a Matrix, m Metric) error {
	if rows := (*matrix.Matrix)(&a); pairwise.TrySmallDistances((*matrix.Matrix)(&dst), rows, rows, pairwise.Metric(m)) {
		return nil
	}
	job := newDistanceJob(dst, a, a, m, true)
	return runDistancesSerially(&job)
}

// DistancesContext is Distances with options. Once ctx is done it returns ctx.Err() within about a millisecond,
// and the contents of dst are unspecified.
func DistancesContext(ctx context.Context, dst, a, b Matrix, m Metric, opts Options) error {
	return runDistances(ctx, newDistanceJob(dst, a, b, m, false), opts)
}

// SelfDistancesContext is SelfDistances with options. It handles cancellation as DistancesContext does.
func SelfDistancesContext(ctx context.Context, dst, a Matrix, m Metric, opts Options) error {
	return runDistances(ctx, newDistanceJob(dst, a, a, m, true), opts)
}

func newDistanceJob(dst, a, b Matrix, m Metric, self bool) pairwise.DistanceJob {
	return pairwise.DistanceJob{Dst: matrix.Matrix(dst), A: matrix.Matrix(a), B: matrix.Matrix(b), Metric: pairwise.Metric(m), Self: self}
}

// runDistancesSerially never passes job to a goroutine, so the caller's matrices do not escape to the heap.
func runDistancesSerially(job *pairwise.DistanceJob) error {
	taskCount, err := planDistances(job)
	if err != nil {
		return err
	}
	w := workspacePool.Get().(*Workspace)
	w.runDistanceTasks(context.Background(), job, taskCount)
	workspacePool.Put(w)
	return nil
}

func (w *Workspace) runDistanceTasks(ctx context.Context, job *pairwise.DistanceJob, taskCount int) {
	worker := w.prepareWorkers(1)[0]
	for task := 0; task < taskCount && ctx.Err() == nil; task++ {
		job.RunTask(ctx, worker, task)
	}
}

func checkOperands(a, b *matrix.Matrix, m Metric) error {
	if err := cmp.Or(m.Check(), a.Check("a"), b.Check("b")); err != nil {
		return err
	}
	if a.Cols != b.Cols && a.Rows > 0 && b.Rows > 0 {
		return fmt.Errorf("%w: a has %d columns and b has %d", ErrShape, a.Cols, b.Cols)
	}
	return nil
}

func planDistances(job *pairwise.DistanceJob) (taskCount int, err error) {
	if err := checkOperands(&job.A, &job.B, Metric(job.Metric)); err != nil {
		return 0, err
	}
	if err := job.Dst.CheckOutput("dst", job.A.Rows, job.B.Rows, job.A, job.B); err != nil {
		return 0, err
	}
	return job.PlanTasks(), nil
}

func runDistances(ctx context.Context, job pairwise.DistanceJob, opts Options) error {
	b := &job.B
	if job.Self {
		b = &job.A
	}
	if ctx.Err() == nil && pairwise.TrySmallDistances(&job.Dst, &job.A, b, job.Metric) {
		return nil
	}
	taskCount, err := planDistances(&job)
	if err != nil {
		return err
	}
	w := opts.acquireWorkspace()
	defer opts.releaseWorkspace(w)
	if workerCount := opts.chooseWorkerCount(taskCount, &job.A, &job.B); workerCount > 1 {
		return w.runInParallel(ctx, workerCount, taskCount, new(job).RunTask)
	}
	w.runDistanceTasks(ctx, &job, taskCount)
	return ctx.Err()
}
