package kernels

import (
	"context"
	"sync"

	"github.com/hinge/hinge/internal/matrix"
	"github.com/hinge/hinge/internal/pairwise"
	"github.com/hinge/hinge/internal/parallel"
)

// Options controls the parallelism and the scratch of a call. The zero value runs on the calling goroutine with pooled scratch.
type Options struct {
	// Workers is the maximum number of goroutines, including the caller's: 1 or less means only the caller.
	// The result is bitwise identical for any value.
	Workers int
	// Workspace, if not nil, replaces the pooled scratch, which a garbage collection may free.
	Workspace *Workspace
}

// Workspace is scratch memory for one call at a time: about 1 MiB per worker, and under 8 MiB for any shape.
// The zero value is ready to use.
type Workspace struct{ workers []*pairwise.Worker }

var workspacePool = sync.Pool{New: func() any { return new(Workspace) }}

func (w *Workspace) prepareWorkers(workerCount int) []*pairwise.Worker {
	for len(w.workers) < workerCount {
		w.workers = append(w.workers, new(pairwise.Worker))
	}
	for _, worker := range w.workers[:workerCount] {
		worker.Reset()
	}
	return w.workers
}

// acquireWorkspace returns o.Workspace or, if that is nil, a pooled one, which releaseWorkspace returns to the pool.
func (o *Options) acquireWorkspace() *Workspace {
	if o.Workspace != nil {
		return o.Workspace
	}
	return workspacePool.Get().(*Workspace)
}

func (o *Options) releaseWorkspace(w *Workspace) {
	if o.Workspace == nil {
		workspacePool.Put(w)
	}
}

// chooseWorkerCount returns the number of workers to start for the distances between a and b.
func (o *Options) chooseWorkerCount(taskCount int, a, b *matrix.Matrix) int {
	// Loading a row costs at least as much as multiplying it by a few others, so each operand counts as at least 8 rows.
	return parallel.ChooseWorkerCount(o.Workers, taskCount, float64(max(a.Rows, 8))*float64(max(b.Rows, 8))*float64(a.Cols+matrix.CacheLineFloats))
}

// runInParallel runs the tasks of a job on workerCount workers.
func (w *Workspace) runInParallel(ctx context.Context, workerCount, taskCount int, runTask func(context.Context, *pairwise.Worker, int)) error {
	workers := w.prepareWorkers(workerCount)
	return parallel.Run(ctx, workerCount, taskCount, parallel.JobFunc(func(worker, task int) { runTask(ctx, workers[worker], task) }))
}
