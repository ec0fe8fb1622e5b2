package hinge_test

import (
	"context"
	"fmt"
	"log"

	"github.com/hinge/hinge"
	"github.com/hinge/hinge/kernels"
)

func ExampleLifted_LossGrad() {
	z := kernels.Matrix{Rows: 3, Cols: 1, Stride: 1, Data: []float32{0, 1, 1.5}}
	grad := kernels.NewMatrix(z.Rows, z.Cols)
	result, err := hinge.Lifted{Margin: 1}.LossGrad(grad, z, []int{0, 0, 1})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("loss %.4f, gradient %.4f\n", result.Loss, grad.Data)
	// Output: loss 1.6440, gradient [-1.3256 3.1389 -1.8133]
}

// Two queries and two documents, with one click each. Rows of one tower are never each other's negatives.
func ExampleLifted_Evaluate_twoTowers() {
	batch := hinge.Batch{
		Z:      kernels.Matrix{Rows: 4, Cols: 1, Stride: 1, Data: []float32{0, 3, 1, 2}},
		Labels: []int{0, 0, 1, 1},
		Pairs:  &hinge.Pairs{Positive: []hinge.Pair{{I: 0, J: 2}, {I: 1, J: 3}}},
	}
	grad := kernels.NewMatrix(4, 1)
	result, err := hinge.Lifted{Margin: 1}.Evaluate(context.Background(), grad, batch, hinge.LiftedOptions{})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("loss %.4f over %d pairs\n", result.Loss, result.Pairs)
	// Output: loss 0.2402 over 2 pairs
}

// The bank holds the batch, and two older rows. No row is paired with its own copy.
func ExampleLifted_Evaluate_bank() {
	batch := hinge.Batch{
		Z:          kernels.Matrix{Rows: 1, Cols: 1, Stride: 1, Data: []float32{0}},
		Labels:     []int{7},
		Bank:       kernels.Matrix{Rows: 3, Cols: 1, Stride: 1, Data: []float32{0, 2, 1.5}},
		BankLabels: []int{7, 7, 8},
	}
	loss := hinge.Lifted{Margin: 1, Form: hinge.HardMax}
	result, err := loss.Evaluate(context.Background(), kernels.Matrix{}, batch, hinge.LiftedOptions{})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("loss %.4f over %d pair\n", result.Loss, result.Pairs)
	// Output: loss 1.1250 over 1 pair
}
