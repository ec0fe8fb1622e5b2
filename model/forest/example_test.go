package forest_test

import (
	"context"
	"fmt"
	"log"
	"strings"

	"github.com/hinge/hinge/kernels"
	"github.com/hinge/hinge/model/forest"
)

// buildRecordGraph returns the graph of all pairs of "name phone" records. Each pair has two binary features:
// equal names and equal phones.
func buildRecordGraph(texts ...string) forest.Graph {
	g := forest.Graph{Items: len(texts), Pairs: forest.AllPairs(len(texts))}
	g.Dense = kernels.NewMatrix(len(g.Pairs), 2)
	for row, pair := range g.Pairs {
		a, b := strings.Fields(texts[pair.I]), strings.Fields(texts[pair.J])
		for field := range 2 {
			if a[field] == b[field] {
				g.Dense.Row(row)[field] = 1
			}
		}
	}
	return g
}

func Example() {
	training := buildRecordGraph("acme 101", "acme 102", "acme-ltd 102", "bolt 200", "bolt 201", "crane 300", "crane-co 300")
	model, _, err := forest.Train(context.Background(), []forest.Graph{training}, [][]int{{0, 0, 0, 1, 1, 2, 2}}, forest.Options{})
	if err != nil {
		log.Fatal(err)
	}

	// The first and last records have no field in common, and are connected through the third.
	query := buildRecordGraph("delta 400", "echo 500", "delta 401", "delta-inc 401")
	var result forest.Clustering
	if err := model.Predict(&result, query); err != nil {
		log.Fatal(err)
	}
	fmt.Println(result.Clusters)
	for _, link := range result.Links {
		fmt.Println(query.Pairs[link])
	}
	// Output:
	// [0 1 0 0]
	// {0 2}
	// {2 3}
}
