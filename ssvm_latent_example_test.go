package hinge_test

import (
	"context"
	"fmt"
	"log"
	"math/rand/v2"

	"github.com/hinge/hinge"
)

// bagOutput holds a bag's label and, if that is positive, the index of the witness item, which is latent.
type bagOutput struct {
	positive bool
	item     int
}

// bags is a multiple-instance learning problem. Φ is the witness item's features, or zero for a negative label.
type bags struct {
	items    [][][3]float32
	positive []bool
}

func (p bags) Size() (examples, dim int) { return len(p.items), 3 }

func (p bags) Features(phi *hinge.Features, i int, y bagOutput) {
	if y.positive {
		phi.AddDense(0, p.items[i][y.item][:], 1)
	}
}

func (p bags) Loss(i int, y bagOutput) float64 {
	if y.positive != p.positive[i] {
		return 1
	}
	return 0
}

// findBestItem returns the bag's highest-scoring item if its score exceeds threshold, and otherwise the negative output.
func (p bags) findBestItem(w []float32, i int, threshold float32) (best bagOutput) {
	for item, x := range p.items[i] {
		if score := w[0]*x[0] + w[1]*x[1] + w[2]*x[2]; score > threshold {
			best, threshold = bagOutput{true, item}, score
		}
	}
	return best
}

func (p bags) Predict(w []float32, i int, _ bagOutput) bagOutput { return p.findBestItem(w, i, 0) }

func (p bags) MostViolated(w []float32, i int, _ bagOutput) bagOutput {
	return p.findBestItem(w, i, float32(p.Loss(i, bagOutput{})-p.Loss(i, bagOutput{positive: true})))
}

func (p bags) Complete(w []float32, i int, _ bagOutput) bagOutput {
	if !p.positive[i] {
		return bagOutput{}
	}
	return p.findBestItem(w, i, -1e30)
}

func (p bags) Start(rng *rand.Rand, _ int) (initialOutputs []bagOutput) {
	for i, positive := range p.positive {
		initialOutputs = append(initialOutputs, bagOutput{positive, rng.IntN(len(p.items[i]))})
	}
	return initialOutputs
}

func ExampleTrainLatent() {
	p := bags{
		items: [][][3]float32{ // two measurements, and a constant
			{{0, 1, 1}, {4, 0, 1}},
			{{5, 1, 1}, {1, 2, 1}, {0, 0, 1}},
			{{1, 1, 1}, {0, 2, 1}},
			{{0, 0, 1}, {1, 3, 1}},
		},
		positive: []bool{true, true, false, false},
	}
	result, err := hinge.TrainLatent(context.Background(), p, hinge.LatentOptions{Restarts: 8})
	if err != nil {
		log.Fatal(err)
	}
	for i := range p.items {
		fmt.Printf("%+v\n", p.Predict(result.Weights, i, bagOutput{}))
	}
	// Output:
	// {positive:true item:1}
	// {positive:true item:0}
	// {positive:false item:0}
	// {positive:false item:0}
}
