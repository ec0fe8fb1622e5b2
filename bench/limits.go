package main

import (
	"bytes"
	"sync"
	"time"

	"github.com/hinge/hinge/internal/isa"
)

const (
	limitBudget   = 10 * time.Millisecond
	fmaIterations = 1 << 16
	streamBytes   = 512 << 20 // much larger than any cache that one core can use
)

// measurePeakFlops returns the float32 operations per second of a register-only FMA loop on workerCount threads,
// or 0 if instructionSet has no such loop.
func measurePeakFlops(instructionSet isa.ISA, workerCount int) float64 {
	loop, flops := getFMALoop(instructionSet)
	if loop == nil {
		return 0
	}
	seconds := make([]float64, workerCount)
	runInParallel(workerCount, func(worker int) { seconds[worker] = measureMinSeconds(limitBudget, func() { loop(fmaIterations) }) })
	return float64(workerCount) * fmaIterations * flops / computeMedian(seconds)
}

var getStreamBuffer = sync.OnceValue(func() []byte { return bytes.Repeat([]byte{1}, streamBytes) })

// measureBandwidth returns the memory read bandwidth in bytes per second. It loads one byte per cache line, which keeps
// more lines in flight than loading every byte.
func measureBandwidth(workerCount int) float64 {
	data, bytesPerWorker := getStreamBuffer(), streamBytes/workerCount
	return streamBytes / measureMinSeconds(limitBudget, func() {
		runInParallel(workerCount, func(worker int) {
			const cacheLineBytes = 64
			combined, chunk := byte(1), data[worker*bytesPerWorker:][:bytesPerWorker]
			for position := uint(0); position < uint(len(chunk)); position += cacheLineBytes {
				combined &= chunk[position]
			}
			if combined == 0 {
				panic("the stream buffer contains a zero byte") // the check keeps the loads from being optimised away
			}
		})
	})
}

func runInParallel(workerCount int, work func(worker int)) {
	var group sync.WaitGroup
	for worker := 1; worker < workerCount; worker++ {
		group.Go(func() { work(worker) })
	}
	work(0)
	group.Wait()
}
