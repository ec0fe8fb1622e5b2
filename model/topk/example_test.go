package topk_test

import (
	"context"
	"fmt"
	"log"

	"github.com/hinge/hinge/kernels"
	"github.com/hinge/hinge/model/topk"
)

func Example() {
	// A row is a page: its text score, then its age in days.
	newPageMatrix := func(values ...float32) kernels.Matrix {
		return kernels.Matrix{Rows: len(values) / 2, Cols: 2, Stride: 2, Data: values}
	}
	queries := []topk.Query{
		{Features: newPageMatrix(9, 400, 8, 10, 2, 5, 7, 30), Grades: []int{0, 2, 0, 1}},
		{Features: newPageMatrix(0.3, 20, 0.9, 15, 0.8, 60, 1, 900), Grades: []int{0, 1, 1, 0}},
	}
	model, _, err := topk.Train(context.Background(), queries, topk.Options{K: 2})
	if err != nil {
		log.Fatal(err)
	}
	top, err := model.Rank(nil, newPageMatrix(50, 700, 10, 3, 48, 8, 41, 40), model.K())
	fmt.Println(top, err)
	// Output: [2 3] <nil>
}
