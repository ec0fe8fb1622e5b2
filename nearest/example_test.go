package nearest_test

import (
	"context"
	"fmt"
	"log"

	"github.com/hinge/hinge/kernels"
	"github.com/hinge/hinge/nearest"
)

func newExampleIndex() *nearest.Index {
	ix, err := nearest.NewIndex(kernels.Matrix{Rows: 4, Cols: 2, Stride: 2, Data: []float32{
		0, 0,
		3, 4,
		0, 1,
		3, 4,
	}}, kernels.Euclidean)
	if err != nil {
		log.Fatal(err)
	}
	return ix
}

func ExampleIndex_Search() {
	found, err := newExampleIndex().Search(context.Background(), nil, kernels.RowVector([]float32{0, 0}), 3)
	fmt.Println(found, err)
	// Output: [{0 0} {2 1} {1 5}] <nil>
}

func ExampleIndex_SearchWith() {
	inStock := []bool{false, false, true, true}
	opts := nearest.Options{Filter: func(_, row int) bool { return inStock[row] }}
	var results nearest.Results
	if err := newExampleIndex().SearchWith(context.Background(), &results, kernels.RowVector([]float32{0, 0}), 3, opts); err != nil {
		log.Fatal(err)
	}
	fmt.Println(results.Of(0))
	// Output: [{2 1} {3 5}]
}

func ExampleIndex_Put() {
	ix, err := nearest.NewIndex(kernels.NewMatrix(0, 2), kernels.Euclidean)
	if err != nil {
		panic(err)
	}
	if err := ix.Put([]int{4711, 12}, kernels.Matrix{Rows: 2, Cols: 2, Stride: 2, Data: []float32{3, 4, 0, 1}}); err != nil {
		panic(err)
	}
	fmt.Println(ix.Delete([]int{12, 13}))
	fmt.Println(ix.Search(context.Background(), nil, kernels.RowVector([]float32{0, 0}), 5))
	// Output:
	// 1
	// [{4711 5}] <nil>
}

func ExampleIndex_Rerank() {
	found, err := newExampleIndex().Rerank(context.Background(), nil, []float32{0, 4}, []int{0, 3}, 2, nearest.Options{})
	fmt.Println(found, err)
	// Output: [{3 3} {0 4}] <nil>
}

func ExampleIndex_WithinSelf() {
	ix := newExampleIndex()
	eachPairOnce := nearest.Options{Filter: func(query, row int) bool { return query < row }}
	var results nearest.Results
	if err := ix.WithinSelf(context.Background(), &results, 0, ix.Rows(), 0.01, eachPairOnce); err != nil {
		log.Fatal(err)
	}
	for i := range results.Len() {
		for _, duplicate := range results.Of(i) {
			fmt.Println(i, "and", duplicate.Row)
		}
	}
	// Output: 1 and 3
}
