package metric

import (
	"fmt"
	"testing"

	"github.com/hinge/hinge/kernels"
)

// forEachHead runs a benchmark with and without a hidden layer, on dense rows and on rows that are half zeros.
func forEachHead(b *testing.B, rows int, run func(b *testing.B, m *Model, x kernels.Matrix)) {
	for _, hidden := range []int{0, 256} {
		for _, zeroFraction := range []float64{0, 0.5} {
			b.Run(fmt.Sprintf("hidden=%d/zeros=%g", hidden, zeroFraction), func(b *testing.B) {
				m, x := newRandomModel(rows, 784, hidden, 64, zeroFraction)
				m.shape.Normalize = true
				run(b, m.foldScaling(), x)
			})
		}
	}
}

func BenchmarkTrain(b *testing.B) {
	forEachHead(b, 12800, func(b *testing.B, m *Model, x kernels.Matrix) {
		_, labels := makeNoisyClasses(1, x.Rows, 1)
		steps := 0
		for b.Loop() {
			_, result := mustTrain(b, x, labels, Options{Dim: m.Dim(), Hidden: m.Hidden(), Epochs: 2})
			steps += result.Step
		}
		b.ReportMetric(float64(b.Elapsed().Microseconds())/float64(steps), "µs/step")
	})
}

func BenchmarkProject(b *testing.B) {
	for _, rows := range []int{1, 5000} {
		b.Run(fmt.Sprint("rows=", rows), func(b *testing.B) {
			forEachHead(b, 5000, func(b *testing.B, m *Model, x kernels.Matrix) {
				z := kernels.NewMatrix(rows, m.Dim())
				for from := 0; b.Loop(); from = (from + rows) % x.Rows {
					if err := m.Project(z, x.Slice(from, from+rows)); err != nil {
						b.Fatal(err)
					}
				}
			})
		})
	}
}

func BenchmarkScoreRetrieval(b *testing.B) {
	z, labels := makeNoisyClasses(1, 4000, 64)
	for b.Loop() {
		mustScoreRetrieval(b, z, labels)
	}
}
