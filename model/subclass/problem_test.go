package subclass

import (
	"math/rand/v2"
	"testing"

	"github.com/hinge/hinge"
	"github.com/hinge/hinge/hingetest"
	"github.com/hinge/hinge/internal/partition"
	"github.com/hinge/hinge/model/internal/classify"
	"github.com/hinge/hinge/model/internal/lineartest"
	"github.com/hinge/hinge/model/linear"
)

func newTestProblem(t *testing.T, set classify.TrainingSet) problem {
	problems, _, err := set.NewProblems()
	if err != nil {
		t.Fatal(err)
	}
	return problem{Problem: problems[len(problems)-1], ctx: t.Context()}
}

func TestInferenceMatchesEnumeration(t *testing.T) {
	x, labels := lineartest.GenerateBlobs(1, 9, 5, 3, 1)
	set := classify.TrainingSet{
		Labels: labels, OutputsPerClass: 2, Bias: true,
		ClassNames: []string{"a", "b", "c", "absent"}, ClassCosts: []float64{1, 3, 0.5, 1},
	}
	for _, set.Rows = range []linear.Rows{linear.Dense(x), linear.Sparse(lineartest.ConvertToSparse(x))} {
		p := newTestProblem(t, set)
		err := hingetest.CheckLatent(p,
			func(int) []int { return []int{0, 1, 2, 3, 4, 5, 6, 7} },
			func(i, output int) bool { return output/2 == labels[i] })
		if err != nil {
			t.Errorf("sparse %v: %v", set.Rows.IsSparse, err)
		}
	}
}

func TestStartFindsClustersInWideSparseRows(t *testing.T) {
	x, clusters := lineartest.GenerateBlobs(2, 30, 2*sketchColumns, 3, 200)
	unscaled := hinge.TrainOptions{C: 1}
	rows := linear.Sparse(lineartest.ConvertToSparse(x))
	p := newTestProblem(t, classify.TrainingSet{Rows: rows, Labels: make([]int, 30), OutputsPerClass: 3, Options: unscaled})
	if table := partition.NewContingencyTable(clusters, p.Start(rand.New(rand.NewPCG(1, 1)), 0)); len(table.Cells) != 3 || len(table.PredictedSizes) != 3 {
		t.Errorf("contingency table of clusters and subclasses is %v, expected a one-to-one match", table.Cells)
	}
}
