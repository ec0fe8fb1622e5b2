package subclass_test

import (
	"context"
	"fmt"
	"log"

	"github.com/hinge/hinge/kernels"
	"github.com/hinge/hinge/model/subclass"
)

func Example() {
	// A faulty reading is either too low or too high, so no single threshold separates the classes.
	temperatures := kernels.Matrix{Rows: 9, Cols: 1, Stride: 1, Data: []float32{2, 5, 8, 48, 50, 53, 91, 95, 99}}
	faulty := []int{1, 1, 1, 0, 0, 0, 1, 1, 1}
	opts := subclass.Options{Subclasses: 2, ClassNames: []string{"normal", "fault"}}
	model, _, err := subclass.Train(context.Background(), temperatures, faulty, opts)
	if err != nil {
		log.Fatal(err)
	}
	readings := kernels.Matrix{Rows: 3, Cols: 1, Stride: 1, Data: []float32{0, 51, 100}}
	found, err := model.PredictBatch(context.Background(), nil, readings, 1)
	if err != nil {
		log.Fatal(err)
	}
	for _, prediction := range found {
		fmt.Println(model.ClassNames()[prediction.Class])
	}
	fmt.Println("one kind of fault:", found[0].Subclass == found[2].Subclass)
	// Output:
	// fault
	// normal
	// fault
	// one kind of fault: false
}
