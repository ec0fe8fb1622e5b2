// Package parallel provides a worker pool for parallel loops over indexed tasks. It propagates a worker's panic to the caller.
package parallel

import (
	"context"
	"runtime"
)

// Job is work that is divided into indexed tasks. For results to be independent of the worker count, the division into
// tasks must be independent of it too.
type Job interface {
	// Do runs one task. Calls with the same worker index are never concurrent.
	Do(worker, task int)
}

// JobFunc adapts a function to Job. Converting a closure allocates.
type JobFunc func(worker, task int)

// Do calls f.
func (f JobFunc) Do(worker, task int) { f(worker, task) }

// minWorkPerWorker, in multiply-adds, takes about 60 µs. Less work does not amortise waking a thread.
const minWorkPerWorker = 3 << 20

// ChooseWorkerCount limits the requested worker count by taskCount, GOMAXPROCS and the total work in multiplyAdds.
// A result of 1, which any request of 1 or less gives, means only the calling goroutine.
func ChooseWorkerCount(requested, taskCount int, multiplyAdds float64) int {
	if requested <= 1 {
		return 1
	}
	return max(1, int(min(float64(min(requested, taskCount, runtime.GOMAXPROCS(0))), multiplyAdds/minWorkPerWorker)))
}

// Run starts the tasks in index order on the calling goroutine and workerCount − 1 others, and waits for them.
// Once ctx is done it starts no more tasks, and returns ctx.Err(). Panics propagate as in Pool.Run.
func Run(ctx context.Context, workerCount, taskCount int, job Job) error {
	workerCount = min(workerCount, taskCount)
	if workerCount > 1 {
		var pool Pool
		pool.Start(workerCount)
		defer pool.Stop()
		return pool.Run(ctx, taskCount, job)
	}
	for task := 0; task < taskCount && ctx.Err() == nil; task++ {
		job.Do(0, task)
	}
	return ctx.Err()
}
