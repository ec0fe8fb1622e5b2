package multilabel_test

import (
	"context"
	"fmt"
	"log"

	"github.com/hinge/hinge/model/linear"
	"github.com/hinge/hinge/model/multilabel"
)

func Example() {
	words := linear.Named([][]string{{"goal", "match"}, {"vote", "law"}, {"goal", "vote"}, {"law"}, {"match"}})
	topics := [][]int{{0}, {1}, {0, 1}, {1}, {0}}
	m, _, err := multilabel.Train(context.Background(), words, topics, multilabel.Options{C: 1, LabelNames: []string{"sport", "politics"}})
	if err != nil {
		log.Fatal(err)
	}
	sets, err := m.PredictRows(context.Background(), linear.Named([][]string{{"match"}, {"vote", "goal", "today"}}))
	fmt.Println(sets, err)
	// Output: [[0] [0 1]] <nil>
}
