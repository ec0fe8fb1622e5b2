package hinge_test

import (
	"cmp"
	"context"
	"maps"
	"runtime"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/hinge/hinge"
	"github.com/hinge/hinge/internal/illconditioned"
	"github.com/hinge/hinge/kernels"
	"github.com/hinge/hinge/nearest"
)

type largeCall func(ctx context.Context) error

func generateRows(n, d int) kernels.Matrix { return illconditioned.Kinds[0].Rows(uint64(n), n, d) }

func setUpDistances(m, n, d int) func(*testing.B) largeCall {
	return func(*testing.B) largeCall {
		a, b, dst := generateRows(m, d), generateRows(n, d), kernels.NewMatrix(m, n)
		opts := kernels.Options{Workspace: new(kernels.Workspace)}
		return func(ctx context.Context) error {
			return kernels.DistancesContext(ctx, dst, a, b, kernels.Euclidean, opts)
		}
	}
}

func setUpLifted(n, d int) func(*testing.B) largeCall {
	return func(*testing.B) largeCall {
		batch, grad := hinge.Batch{Z: generateRows(n, d), Labels: makeLabels(n, labelByFours)}, kernels.NewMatrix(n, d)
		opts := hinge.LiftedOptions{Workspace: new(hinge.LiftedWorkspace)}
		return func(ctx context.Context) error {
			_, err := hinge.Lifted{Margin: 1}.Evaluate(ctx, grad, batch, opts)
			return err
		}
	}
}

func setUpSearch(queries, n, d int) func(*testing.B) largeCall {
	return func(b *testing.B) largeCall {
		index, err := nearest.NewIndex(generateRows(n, d), kernels.Euclidean)
		if err != nil {
			b.Fatal(err)
		}
		q, dst := generateRows(queries, d), make([]nearest.Neighbor, 0, 10*queries)
		return func(ctx context.Context) error {
			_, err := index.Search(ctx, dst, q, 10)
			return err
		}
	}
}

func setUpWithRows(n, d int, call func(context.Context, kernels.Matrix) error) func(*testing.B) largeCall {
	return func(*testing.B) largeCall {
		x := generateRows(n, d)
		return func(ctx context.Context) error { return cmp.Or(call(ctx, x), ctx.Err()) }
	}
}

// largeCalls has a call of each kind for each dimension that can be large.
var largeCalls = map[string]func(*testing.B) largeCall{
	"cross":        setUpDistances(3000, 3000, 256),
	"cross-deep":   setUpDistances(500, 500, 4096),
	"cross-staged": setUpDistances(200, 200, 100_000),
	"cross-long":   setUpDistances(3, 4, 4_000_000),
	"query":        setUpDistances(1, 4_000_000, 8),
	"lifted":       setUpLifted(4000, 128),
	"lifted-deep":  setUpLifted(400, 4096),
	"lifted-long":  setUpLifted(16, 500_000),
	"search":       setUpSearch(500, 100_000, 128),
	"search-query": setUpSearch(1, 400_000, 128),
	"softmin": setUpWithRows(20_000, 64, func(ctx context.Context, x kernels.Matrix) error {
		return kernels.LogSumExpDistancesContext(ctx, make([]float64, 2000), x.Slice(0, 2000), x, kernels.Euclidean, -1, nil, kernels.Options{})
	}),
	"nearest-rows": setUpWithRows(20_000, 64, func(ctx context.Context, x kernels.Matrix) error {
		return kernels.NearestRowsContext(ctx, make([]int, 2000), make([]float32, 2000), x.Slice(0, 2000), x, kernels.Euclidean, kernels.Options{})
	}),
	// The control, which measures the latency that the machine itself adds.
	"spin": setUpWithRows(0, 0, func(ctx context.Context, _ kernels.Matrix) error {
		for i := 0; i < 1e6 && ctx.Err() == nil; i++ {
			continue
		}
		return nil
	}),
	"logsumexp": func(*testing.B) largeCall {
		x := generateRows(30_000_000, 1).Data
		return func(ctx context.Context) error {
			_, err := new(kernels.LSE).AddContext(ctx, x)
			return err
		}
	},
}

func measureDuration(f func()) time.Duration {
	start := time.Now()
	f()
	return time.Since(start)
}

// reportLatencies reports the median, the 99th percentile and the maximum of the latencies that sample measures during each call.
func reportLatencies(b *testing.B, calls map[string]func(*testing.B) largeCall, sample func(call largeCall, latencies []time.Duration) []time.Duration) {
	for _, name := range slices.Sorted(maps.Keys(calls)) {
		b.Run(name, func(b *testing.B) {
			call := calls[name](b)
			if err := call(b.Context()); err != nil {
				b.Fatal(err)
			}
			var latencies []time.Duration
			for b.Loop() {
				latencies = sample(call, latencies)
			}
			slices.Sort(latencies)
			b.ReportMetric(0, "ns/op")
			for unit, percent := range map[string]int{"p50-µs": 50, "p99-µs": 99, "max-µs": 100} {
				b.ReportMetric(float64(latencies[(len(latencies)-1)*percent/100].Microseconds()), unit)
			}
		})
	}
}

// BenchmarkStopTheWorld times runtime.ReadMemStats, which has to stop every goroutine, throughout each call.
func BenchmarkStopTheWorld(b *testing.B) {
	calls := maps.Clone(largeCalls)
	maps.Copy(calls, largeBuilds)
	var stats runtime.MemStats
	reportLatencies(b, calls, func(call largeCall, latencies []time.Duration) []time.Duration {
		done := make(chan error, 1)
		go func() { done <- call(b.Context()) }()
		for first := true; first || len(done) == 0; first = false {
			time.Sleep(time.Millisecond)
			latencies = append(latencies, measureDuration(func() { runtime.ReadMemStats(&stats) }))
		}
		return latencies
	})
}

// BenchmarkCancellation measures the latency from cancelling a call to its return.
func BenchmarkCancellation(b *testing.B) {
	reportLatencies(b, largeCalls, func(call largeCall, latencies []time.Duration) []time.Duration {
		ctx, cancel := context.WithCancel(b.Context())
		var running sync.WaitGroup
		running.Go(func() {
			for call(ctx) == nil {
				continue
			}
		})
		time.Sleep(time.Duration(1+len(latencies)*7%40) * time.Millisecond) // to cancel in every phase of a call
		return append(latencies, measureDuration(func() {
			cancel()
			running.Wait()
		}))
	})
}
