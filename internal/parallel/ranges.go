package parallel

import (
	"cmp"
	"context"
)

// ForEachRange splits [0, n) into one range per worker and calls processRange on them in parallel. It returns the error of
// the lowest range that fails.
func ForEachRange(workerCount, n int, processRange func(from, to int) error) error {
	rangeCount := max(min(workerCount, n), 1)
	errs := make([]error, rangeCount)
	getBoundary := func(i int) int { return int(int64(n) * int64(i) / int64(rangeCount)) }
	err := Run(context.Background(), rangeCount, rangeCount, JobFunc(func(_, i int) { errs[i] = processRange(getBoundary(i), getBoundary(i+1)) }))
	return cmp.Or(cmp.Or(errs...), err)
}
