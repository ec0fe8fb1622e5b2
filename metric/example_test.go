package metric_test

import (
	"context"
	"fmt"
	"log"
	"math"

	"github.com/hinge/hinge"
	"github.com/hinge/hinge/kernels"
	"github.com/hinge/hinge/metric"
)

func ExampleTrain() {
	// Only the first column is informative, and the noise in the second dominates the distances.
	x, labels := kernels.NewMatrix(40, 2), make([]int, 40)
	for i := range labels {
		labels[i] = i % 4
		x.Row(i)[0], x.Row(i)[1] = float32(labels[i]), float32(1000*math.Sin(float64(i)))
	}
	ctx := context.Background()
	model, _, err := metric.Train(ctx, x, labels, metric.Options{})
	if err != nil {
		log.Fatal(err)
	}
	z := kernels.NewMatrix(x.Rows, model.Dim())
	if err := model.Project(z, x); err != nil {
		log.Fatal(err)
	}
	for _, rows := range []kernels.Matrix{x, z} {
		scores, err := metric.ScoreRetrieval(ctx, rows, labels, metric.RetrievalOptions{})
		if err != nil {
			log.Fatal(err)
		}
		fmt.Printf("Recall@1 %.2f\n", scores.Recall[1])
	}
	// Output:
	// Recall@1 0.40
	// Recall@1 1.00
}

// A custom training loop. Here the parameters are the embeddings themselves; a network would backpropagate grad.
func ExampleSampler_loop() {
	table, labels := kernels.NewMatrix(60, 8), make([]int, 60)
	for i := range table.Data {
		table.Data[i], labels[i/8] = float32(math.Sin(float64(i*i))), i/8%10
	}
	sampler, err := metric.NewSampler(labels, metric.SamplerOptions{BatchSize: 16})
	if err != nil {
		log.Fatal(err)
	}
	loss := hinge.Lifted{Margin: 1, Scale: 10, Normalize: true}
	for step := range 300 {
		batch := sampler.Batch(step)
		z, grad := kernels.NewMatrix(len(batch.Rows), 8), kernels.NewMatrix(len(batch.Rows), 8)
		for i, row := range batch.Rows {
			copy(z.Row(i), table.Row(row))
		}
		if _, err := loss.LossGrad(grad, z, batch.Labels); err != nil {
			log.Fatal(err)
		}
		for i, row := range batch.Rows {
			for j, g := range grad.Row(i) {
				table.Row(row)[j] -= 0.1 * g
			}
		}
	}
	scores, err := metric.ScoreRetrieval(context.Background(), table, labels, metric.RetrievalOptions{Metric: kernels.Cosine})
	fmt.Printf("Recall@1 %.2f %v\n", scores.Recall[1], err)
	// Output: Recall@1 1.00 <nil>
}

func ExampleSampler() {
	labels := []int{0, 0, 0, 0, 0, 0, 1, 1, 2, 2}
	sampler, err := metric.NewSampler(labels, metric.SamplerOptions{BatchSize: 4, PerClass: 2, Seed: 1})
	if err != nil {
		log.Fatal(err)
	}
	for step := range sampler.StepsPerEpoch() {
		batch := sampler.Batch(step)
		fmt.Println(batch.Rows, batch.Labels)
	}
	// Output:
	// [8 9 1 2] [2 2 0 0]
	// [8 9 6 7] [2 2 1 1]
	// [1 3 6 7] [0 0 1 1]
}
