package modeltest

import (
	"context"
	"math"
	"sync/atomic"
	"testing"
)

// countdownContext cancels itself at a given call of Err, which is how the trainers poll for cancellation.
type countdownContext struct {
	context.Context
	cancel                 context.CancelFunc
	pollCount, cancelPoint atomic.Int64
}

func (c *countdownContext) Err() error {
	if c.pollCount.Add(1) > c.cancelPoint.Load() {
		c.cancel()
	}
	return c.Context.Err()
}

// ForEachCancellationPoint calls train once without cancellation, and then with a context that is cancelled at the first poll,
// at the second, and so on to the last. train must be deterministic. Under -short, it samples about 50 of the points.
func ForEachCancellationPoint(t *testing.T, train func(ctx context.Context, point int)) {
	t.Helper()
	runUntil := func(point int) (pollCount int) {
		ctx := new(countdownContext)
		ctx.Context, ctx.cancel = context.WithCancel(t.Context())
		defer ctx.cancel()
		ctx.cancelPoint.Store(int64(point))
		train(ctx, point)
		return int(ctx.pollCount.Load())
	}
	pointCount, step := runUntil(math.MaxInt), 1
	if pointCount == 0 {
		t.Fatal("train never polled its context")
	}
	if testing.Short() {
		step += pointCount / 50
	}
	for point := 0; point < pointCount && !t.Failed(); point += step {
		runUntil(point)
	}
	t.Logf("%d cancellation points", pointCount)
}
