package kernels_test

import (
	"fmt"
	"log"
	"math"

	"github.com/hinge/hinge/kernels"
)

func ExampleDistances() {
	query := kernels.RowVector([]float32{10000, 0})
	rows := kernels.Matrix{Rows: 2, Cols: 2, Stride: 2, Data: []float32{10001, 0, 10003, 4}}
	dst := kernels.NewMatrix(1, 2)
	if err := kernels.Distances(dst, query, rows, kernels.Euclidean); err != nil {
		log.Fatal(err)
	}
	fmt.Println(dst.Data)
	// Output: [1 5]
}

func ExampleLSE() {
	var first, second kernels.LSE
	first.Add([]float32{-1000, -1000})
	second.Add([]float32{-1000})
	first.Merge(second)
	fmt.Printf("%.4f\n", first.Value())
	// Output: -998.9014
}

func ExampleSoftmax() {
	scores := []float32{0.9, 0.8, 0.1}
	if err := kernels.Softmax(scores, scores, 0.1); err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%.3f\n", scores)
	// Output: [0.731 0.269 0.000]
}

func ExampleLogSumExpRows() {
	x := kernels.Matrix{Rows: 2, Cols: 2, Stride: 2, Data: []float32{0, 0, 100, 1}}
	sums := make([]float64, x.Rows)
	if err := kernels.LogSumExpRows(sums, x); err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%.4f\n", sums)
	// Output: [0.6931 100.0000]
}

func ExampleMetric_Between() {
	distance := kernels.Cosine.Between // a func(a, b []float32) float32
	fmt.Printf("%.2f\n", distance([]float32{1, 0}, []float32{3, 4}))
	// Output: 0.40
}

// A Gaussian kernel density estimate in one dimension. Far from every sample the density underflows, but its log does not.
func ExampleLogSumExpDistances() {
	const bandwidth = 0.5
	samples, _ := kernels.FromRows([][]float64{{1}, {1.5}, {4}})
	points, _ := kernels.FromRows([][]float64{{1.25}, {100}})
	logSums := make([]float64, points.Rows)
	if err := kernels.LogSumExpDistances(logSums, points, samples, kernels.SquaredEuclidean, -0.5/(bandwidth*bandwidth)); err != nil {
		log.Fatal(err)
	}
	for _, logSum := range logSums {
		fmt.Printf("%.2f\n", logSum-math.Log(float64(samples.Rows)*bandwidth*math.Sqrt(2*math.Pi)))
	}
	// Output:
	// -0.76
	// -18433.32
}

func ExampleNearestRows() {
	points, _ := kernels.FromRows([][]float32{{0, 1}, {7, 4}})
	centres, _ := kernels.FromRows([][]float32{{10, 0}, {0, 0}})
	rows, distances := make([]int, points.Rows), make([]float32, points.Rows)
	if err := kernels.NearestRows(rows, distances, points, centres, kernels.Euclidean); err != nil {
		log.Fatal(err)
	}
	fmt.Println(rows, distances)
	// Output: [1 0] [1 5]
}
