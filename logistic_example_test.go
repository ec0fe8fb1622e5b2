package hinge_test

import (
	"context"
	"fmt"
	"log"
	"math"

	"github.com/hinge/hinge"
	"github.com/hinge/hinge/kernels"
)

// trip is a traveller's choice among routes, each with its hours and its fare.
type trip struct {
	routes [][]float32
	taken  int
}

// trips is a hinge.LogisticProblem. An output is a route, which is a single part.
type trips []trip

func (t trips) Size() (examples, dim int) { return len(t), 2 }

func (t trips) Parts(i int) int { return len(t[i].routes) }

func (t trips) PartFeatures(phi *hinge.Features, i, route int) {
	phi.AddDense(0, t[i].routes[route], 1)
}

func (t trips) LogLoss(gradient, scores []float32, i int) float64 {
	logPartition := kernels.LogSumExp(scores)
	for route, score := range scores {
		gradient[route] = float32(math.Exp(float64(score) - logPartition))
	}
	gradient[t[i].taken]--
	return logPartition - float64(scores[t[i].taken])
}

// Three travellers in four pay 1 more to save an hour, and the model learns those odds.
func ExampleTrainLogistic() {
	slow, fast := []float32{3, 1}, []float32{2, 2}
	routes := [][]float32{slow, fast}
	problem := trips{{routes, 1}, {routes, 1}, {routes, 0}, {routes, 1}}

	result, err := hinge.TrainLogistic(context.Background(), problem, hinge.TrainOptions{C: 1000, Tol: 1e-6})
	if err != nil {
		log.Fatal(err)
	}
	w := result.Weights
	probabilities := []float32{w[0]*slow[0] + w[1]*slow[1], w[0]*fast[0] + w[1]*fast[1]}
	if err := kernels.Softmax(probabilities, probabilities, 1); err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%v: %.2f\n", result.Stop, probabilities)
	// Output: converged: [0.25 0.75]
}
