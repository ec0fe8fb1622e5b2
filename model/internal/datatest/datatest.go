// Package datatest loads public data sets for tests.
package datatest

import (
	"testing"

	"github.com/hinge/hinge/format"
	"github.com/hinge/hinge/internal/modeltest"
)

// Labelled is one split of a public data set. IDs holds the class index of each row.
type Labelled struct {
	*format.Data
	IDs []int
}

// LoadSplit reads a public set's train.svm and test.svm with the same columns and classes.
func LoadSplit(tb testing.TB, name string) (train, test Labelled) {
	tb.Helper()
	must := modeltest.Must[*format.Data](tb)
	train.Data = must(format.Load(modeltest.GetDataPath(tb, name+"/train.svm"), format.Options{Labelled: true}))
	test.Data = must(format.Load(modeltest.GetDataPath(tb, name+"/test.svm"), format.Options{Labelled: true, Schema: &train.Schema}))
	var classes []string
	classes, train.IDs = format.Classes(train.Labels)
	_, test.IDs = format.MatchClasses(classes, test.Labels)
	return train, test
}
