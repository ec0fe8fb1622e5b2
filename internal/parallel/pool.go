package parallel

import (
	"context"
	"fmt"
	"runtime"
	"runtime/debug"
	"sync"
	"sync/atomic"
)

// Pool is a worker pool that runs jobs one after another. Its workers spin through short gaps between jobs.
// The zero value runs jobs on the calling goroutine. Its methods must be called from one goroutine.
type Pool struct{ state *poolState }

// poolState is the state that the goroutines of a started Pool share.
type poolState struct {
	currentRun atomic.Pointer[jobRun]
	stopped    atomic.Bool
	goroutines sync.WaitGroup
	SpinCond
}

// jobRun is the state of one call of Pool.Run.
type jobRun struct {
	ctx                   context.Context
	job                   Job
	taskCount             int64
	nextTask, busyWorkers atomic.Int64
	firstPanic            atomic.Pointer[PanicError]
}

// PanicError is the value with which the caller panics after another worker has panicked.
type PanicError struct {
	Value any    // the worker's panic value; nil if it called runtime.Goexit
	Stack []byte // the worker's stack trace
}

func (p *PanicError) Error() string { return fmt.Sprintf("%v\n\nin a worker: %s", p.Value, p.Stack) }

// Unwrap returns Value if it is an error, and otherwise nil.
func (p *PanicError) Unwrap() error {
	err, _ := p.Value.(error)
	return err
}

// Start starts workerCount − 1 goroutines. The caller must call Stop, preferably with defer.
func (p *Pool) Start(workerCount int) {
	if workerCount <= 1 {
		return
	}
	state := new(poolState)
	p.state = state
	panicOnFault := debug.SetPanicOnFault(true)
	debug.SetPanicOnFault(panicOnFault)
	for worker := 1; worker < workerCount; worker++ {
		state.goroutines.Go(func() {
			debug.SetPanicOnFault(panicOnFault)
			state.runWorkerLoop(worker)
		})
	}
	// The scheduler reserves the newest goroutine for this thread (runnext), and other threads steal it only after a sleep.
	// An empty goroutine takes that slot, so that the last worker starts without the delay.
	state.goroutines.Go(func() {})
}

// Stop ends the goroutines, and waits for them.
func (p *Pool) Stop() {
	if state := p.state; state != nil {
		p.state = nil
		state.stopped.Store(true)
		state.Broadcast()
		state.goroutines.Wait()
	}
}

// Run starts the tasks in index order, and waits for them. Once ctx is done it starts no more tasks, and returns ctx.Err().
//
// After a panic it also starts no more tasks, and waits for the running ones. A panic on the calling goroutine then continues
// unchanged, and a panic on another worker is raised as a *PanicError.
func (p *Pool) Run(ctx context.Context, taskCount int, job Job) error {
	state := p.state
	if state == nil || taskCount <= 1 {
		return Run(ctx, 1, taskCount, job)
	}
	r := &jobRun{ctx: ctx, job: job, taskCount: int64(taskCount)}
	state.currentRun.Store(r)
	state.Broadcast()
	state.runOnCaller(r)
	if workerPanic := r.firstPanic.Load(); workerPanic != nil {
		if workerPanic.Value == nil {
			runtime.Goexit()
		}
		panic(workerPanic)
	}
	return ctx.Err()
}

// runOnCaller runs tasks as worker 0, and then waits for the other workers, even if a task panics.
func (state *poolState) runOnCaller(r *jobRun) {
	defer func() {
		r.nextTask.Store(r.taskCount)
		state.WaitUntil(func() bool { return r.busyWorkers.Load() == 0 })
	}()
	r.runTasks(0)
}

func (state *poolState) runWorkerLoop(worker int) {
	var lastRun *jobRun
	for {
		state.WaitUntil(func() bool { return state.stopped.Load() || state.currentRun.Load() != lastRun })
		if state.stopped.Load() {
			return
		}
		lastRun = state.currentRun.Load()
		state.runOnWorker(lastRun, worker)
	}
}

// runOnWorker runs tasks of r and records a panic. If r has already ended, it finds no task to run.
func (state *poolState) runOnWorker(r *jobRun, worker int) {
	r.busyWorkers.Add(1)
	returned := false
	defer func() {
		if !returned {
			r.nextTask.Store(r.taskCount)
			r.firstPanic.CompareAndSwap(nil, &PanicError{recover(), debug.Stack()})
		}
		r.busyWorkers.Add(-1)
		state.Broadcast()
	}()
	r.runTasks(worker)
	returned = true
}

func (r *jobRun) runTasks(worker int) {
	for {
		// Cancellation is checked first: a dequeued task must always run, because a later task may wait for it.
		if r.nextTask.Load() >= r.taskCount || r.ctx.Err() != nil {
			return
		}
		if task := r.nextTask.Add(1) - 1; task < r.taskCount {
			r.job.Do(worker, int(task))
		}
	}
}
