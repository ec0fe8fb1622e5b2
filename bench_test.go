package hinge_test

import (
	"fmt"
	"testing"

	"github.com/hinge/hinge"
	"github.com/hinge/hinge/internal/illconditioned"
	"github.com/hinge/hinge/kernels"
)

// measureRate times call, which processes amount units, and reports its rate in billions of units per second.
func measureRate(b *testing.B, amount float64, unit string, call func() error) {
	b.Helper()
	b.ReportAllocs()
	_ = call() // warms the scratch; the loop reports any error
	for b.Loop() {
		if err := call(); err != nil {
			b.Fatal(err)
		}
	}
	b.ReportMetric(amount*float64(b.N)/b.Elapsed().Seconds()/1e9, unit)
}

func makeLabels(n int, label func(i int) int) []int {
	labels := make([]int, n)
	for i := range labels {
		labels[i] = label(i)
	}
	return labels
}

func labelByFours(i int) int { return i / 4 }

// measureLifted counts the 3n²d flops of the smooth loss and its gradient.
func measureLifted(b *testing.B, l hinge.Lifted, z kernels.Matrix, label func(int) int, workers int) {
	grad, batch := kernels.NewMatrix(z.Rows, z.Cols), hinge.Batch{Z: z, Labels: makeLabels(z.Rows, label)}
	measureRate(b, 3*float64(z.Rows)*float64(z.Rows)*float64(z.Cols), "GFLOP/s", func() error {
		_, err := l.Evaluate(b.Context(), grad, batch, hinge.LiftedOptions{Workers: workers})
		return err
	})
}

func BenchmarkLifted(b *testing.B) {
	for _, form := range forms {
		for _, s := range [][2]int{{32, 64}, {64, 64}, {128, 64}, {250, 100}, {512, 128}, {1024, 128}, {1024, 512}, {4096, 128}, {8192, 128}} {
			b.Run(fmt.Sprintf("form=%v/shape=%dx%d", form, s[0], s[1]), func(b *testing.B) {
				measureLifted(b, hinge.Lifted{Margin: 1, Form: form}, illconditioned.Kinds[0].Rows(1, s[0], s[1]), labelByFours, 1)
			})
		}
	}
}

func BenchmarkLiftedVariants(b *testing.B) {
	z, l := illconditioned.Kinds[0].Rows(1, 512, 128), hinge.Lifted{Margin: 1}
	b.Run("labels=fours", func(b *testing.B) { measureLifted(b, l, z, labelByFours, 1) })
	b.Run("labels=ten-shuffled", func(b *testing.B) { measureLifted(b, l, z, func(i int) int { return i * 7 % 10 }, 1) })
	b.Run("labels=half-in-one", func(b *testing.B) { measureLifted(b, l, z, func(i int) int { return i % 2 * (1 + i/8) }, 1) })
	b.Run("normalize", func(b *testing.B) { measureLifted(b, hinge.Lifted{Margin: 1, Normalize: true}, z, labelByFours, 1) })
}

func measureDistances(b *testing.B, x, y kernels.Matrix, metric kernels.Metric, workers int) {
	dst := kernels.NewMatrix(x.Rows, y.Rows)
	measureRate(b, 2*float64(len(dst.Data))*float64(x.Cols), "GFLOP/s", func() error {
		return kernels.DistancesContext(b.Context(), dst, x, y, metric, kernels.Options{Workers: workers})
	})
}

func BenchmarkDistances(b *testing.B) {
	shapes := [][3]int{{1, 100, 128}, {1, 100000, 384}, {8, 8, 16}, {4, 20000, 128}, {20000, 10, 64}, {101, 203, 77}, {1024, 1024, 128}, {500, 500, 1536}, {2000, 2000, 3}}
	for metric := kernels.Euclidean; metric <= kernels.Dot; metric++ {
		for _, s := range shapes {
			b.Run(fmt.Sprintf("metric=%v/shape=%dx%dx%d", metric, s[0], s[1], s[2]), func(b *testing.B) {
				measureDistances(b, illconditioned.Kinds[0].Rows(1, s[0], s[2]), illconditioned.Kinds[0].Rows(2, s[1], s[2]), metric, 1)
			})
		}
	}
}

func BenchmarkSelfDistances(b *testing.B) {
	for _, s := range [][2]int{{32, 64}, {300, 100}, {1024, 128}, {4000, 128}} {
		b.Run(fmt.Sprintf("shape=%dx%d", s[0], s[1]), func(b *testing.B) {
			a, dst := illconditioned.Kinds[0].Rows(1, s[0], s[1]), kernels.NewMatrix(s[0], s[0])
			measureRate(b, float64(len(dst.Data))*float64(a.Cols), "GFLOP/s", func() error { return kernels.SelfDistances(dst, a, kernels.Euclidean) })
		})
	}
}

func measureLogSumExp(b *testing.B, x []float32) {
	sum := make([]float64, 1)
	measureRate(b, 4*float64(len(x)), "GB/s", func() error {
		sum[0] = kernels.LogSumExp(x)
		return nil
	})
}

func BenchmarkLogSumExp(b *testing.B) {
	for _, n := range []int{16, 1000, 100_000, 10_000_000} {
		b.Run(fmt.Sprintf("n=%d", n), func(b *testing.B) { measureLogSumExp(b, illconditioned.Kinds[0].Rows(1, n, 1).Data) })
	}
}

func BenchmarkSoftmax(b *testing.B) {
	for _, n := range []int{16, 1000, 100_000} {
		b.Run(fmt.Sprintf("n=%d", n), func(b *testing.B) {
			x, dst := illconditioned.Kinds[0].Rows(1, n, 1).Data, make([]float32, n)
			measureRate(b, 4*float64(n), "GB/s", func() error { return kernels.Softmax(dst, x, 0.1) })
		})
	}
}

// BenchmarkIllConditioned detects slow paths: each kind of data should take at most 3 times as long as the first.
func BenchmarkIllConditioned(b *testing.B) {
	for _, kind := range illconditioned.Kinds {
		z := kernels.Matrix(kind.Rows(1, 512, 128))
		b.Run("job=cross/data="+kind.Name, func(b *testing.B) { measureDistances(b, z.Slice(0, 256), z.Slice(256, 512), kernels.Euclidean, 1) })
		b.Run("job=query/data="+kind.Name, func(b *testing.B) { measureDistances(b, z.Slice(0, 1), z.Slice(1, 512), kernels.Euclidean, 1) })
		b.Run("job=logsumexp/data="+kind.Name, func(b *testing.B) { measureLogSumExp(b, kind.Rows(1, 1<<16, 1).Data) })
		if kind.Finite {
			b.Run("job=lifted/data="+kind.Name, func(b *testing.B) { measureLifted(b, hinge.Lifted{Margin: 1}, z, labelByFours, 1) })
		}
	}
}

func BenchmarkWorkers(b *testing.B) {
	for _, n := range []int{64, 512, 4096} {
		z := illconditioned.Kinds[0].Rows(1, n, 128)
		for workers := 1; workers <= 2; workers++ {
			b.Run(fmt.Sprintf("job=lifted/n=%d/workers=%d", n, workers), func(b *testing.B) { measureLifted(b, hinge.Lifted{Margin: 1}, z, labelByFours, workers) })
			b.Run(fmt.Sprintf("job=cross/n=%d/workers=%d", n, workers), func(b *testing.B) { measureDistances(b, z, z, kernels.Euclidean, workers) })
		}
	}
}
