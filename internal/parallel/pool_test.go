package parallel

import (
	"errors"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

func TestPoolRunsEveryTaskOnce(t *testing.T) {
	var pool Pool
	pool.Start(3)
	defer pool.Stop()
	for taskCount := range 50 {
		counts := make([]int, taskCount)
		if taskCount%25 == 0 {
			time.Sleep(2 * spinDuration)
		}
		err := pool.Run(t.Context(), len(counts), JobFunc(func(_, task int) { counts[task]++ }))
		if err != nil || slices.ContainsFunc(counts, func(count int) bool { return count != 1 }) {
			t.Fatalf("got run counts %v and error %v, expected all ones and nil", counts, err)
		}
	}
}

var errInjected = errors.New("injected panic")

func TestPanicPropagatesAfterAllWorkersFinish(t *testing.T) {
	for panickingWorker := range 2 {
		var (
			barrier       sync.WaitGroup
			otherFinished atomic.Bool
		)
		barrier.Add(2)
		func() {
			defer func() {
				err, _ := recover().(error)
				if !errors.Is(err, errInjected) || !otherFinished.Load() || panickingWorker == 1 && !strings.Contains(err.Error(), "pool_test.go") {
					t.Errorf("panic in worker %d: recovered %v, otherFinished = %v", panickingWorker, err, otherFinished.Load())
				}
			}()
			_ = Run(t.Context(), 2, 2, JobFunc(func(worker, _ int) {
				barrier.Done()
				barrier.Wait()
				if worker == panickingWorker {
					panic(errInjected)
				}
				time.Sleep(2 * time.Millisecond)
				otherFinished.Store(true)
			}))
		}()
	}
}
