package classify_test

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/hinge/hinge"
	"github.com/hinge/hinge/hingetest"
	"github.com/hinge/hinge/internal/isa/isatest"
	"github.com/hinge/hinge/model/internal/classify"
	"github.com/hinge/hinge/model/internal/design"
	"github.com/hinge/hinge/model/internal/lineartest"
	"github.com/hinge/hinge/model/linear"
)

type latentProblem struct{ *classify.Problem }

func (p latentProblem) Start(*rand.Rand, int) (outputs []int) {
	for i := range p.Labels {
		outputs = append(outputs, p.Truth(i))
	}
	return outputs
}

func TestProblemMatchesEnumeration(t *testing.T) {
	dense, labels := lineartest.GenerateBlobs(1, 6, 11, 3, 1)
	dense.Row(2)[1] = 99 // an outlier, so the robust design clips this row's norm
	isatest.Each(t, func(t *testing.T) {
		for _, rows := range []linear.Rows{linear.Dense(dense), linear.Sparse(lineartest.ConvertToSparse(dense))} {
			for _, outputsPerClass := range []int{1, 3} {
				designs, err := design.NewDesigns(rows, 3*outputsPerClass, true, hinge.TrainOptions{})
				if err != nil {
					t.Fatal(err)
				}
				if !slices.ContainsFunc(designs, func(d *design.Design) bool { return d.BiasFeature(2) < 1 }) {
					t.Fatal("no design clips the norm of row 2")
				}
				listOutputs := func(int) []int { return rand.Perm(3 * outputsPerClass) }
				matchesLabel := func(i, output int) bool { return output/outputsPerClass == labels[i] }
				for _, d := range designs {
					problem, err := classify.NewProblem(d, labels, outputsPerClass, []float64{1, 2, 0.5})
					if err != nil {
						t.Fatal(err)
					}
					if err := hingetest.CheckLatent(latentProblem{problem}, listOutputs, matchesLabel); err != nil {
						t.Errorf("%s design: %v", d.Scaling, err)
					}
				}
			}
		}
	})
}
