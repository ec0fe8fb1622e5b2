package multiclass_test

import (
	"context"
	"fmt"
	"log"

	"github.com/hinge/hinge/kernels"
	"github.com/hinge/hinge/model/multiclass"
)

func Example() {
	x := kernels.Matrix{Rows: 6, Cols: 2, Stride: 2, Data: []float32{
		150, 7, 170, 8, // grams and centimetres
		120, 19, 130, 21,
		8, 2, 6, 2,
	}}
	opts := multiclass.Options{ClassNames: []string{"apple", "banana", "cherry"}}
	model, result, err := multiclass.Train(context.Background(), x, []int{0, 0, 1, 1, 2, 2}, opts)
	if err != nil {
		log.Fatal(err)
	}
	class, err := model.Predict([]float32{125, 18})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(result.Stop, model.ClassNames()[class])
	// Output: converged banana
}
