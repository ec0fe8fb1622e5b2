package chain

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/hinge/hinge"
	"github.com/hinge/hinge/kernels"
	"github.com/hinge/hinge/model/internal/design"
	"github.com/hinge/hinge/model/linear"
)

// Any difference in a score, an update or a norm would make the two runs diverge.
func TestCRFStepperMatchesPartFeatures(t *testing.T) {
	const tokenCount, cols, tagCount = 40, 24, 5
	rng, x, labels := rand.New(rand.NewPCG(1, 2)), kernels.Sparse{Cols: cols, Start: []int{0}}, make([]int, tokenCount)
	for i := range labels {
		labels[i] = i * i % tagCount
		x.Index, x.Value = append(x.Index, rng.Int32N(3), 3+rng.Int32N(cols-3)), append(x.Value, 1, 1)
		x.Start = append(x.Start, len(x.Index))
	}
	for _, opts := range []Options{{C: 1}, {C: 1, NoBias: true}} {
		p, err := newTestProblem(linear.Sparse(x), labels, []int{0, 1, 1, 12, tokenCount}, opts)
		if err != nil {
			t.Fatal(err)
		}
		frequent, rare := splitRareColumns(x, p.labels, tagCount, tagCount)
		designs, err := design.NewDesigns(linear.Sparse(frequent), tagCount, !opts.NoBias, opts.TrainOptions)
		if err != nil || len(rare.tags) == 0 {
			t.Fatalf("%d rare weights, and error %v", len(rare.tags), err)
		}
		p.emissions, opts.MaxPasses = emissions{designs[0], rare}, 5
		f := &crfProblem{problem: p, groupStarts: []int{0, 3, 4}}
		actual, err := hinge.TrainLogistic(t.Context(), f, opts.TrainOptions)
		expected, _ := hinge.TrainLogistic(t.Context(), struct{ hinge.LogisticProblem }{f}, opts.TrainOptions)
		if err != nil || !(math.Abs(actual.Primal/expected.Primal-1) <= 1e-5) || !(math.Abs(actual.Dual/expected.Dual-1) <= 1e-5) {
			t.Errorf("the stepper reached %+v, and PartFeatures %+v; error %v", actual.Certificate, expected.Certificate, err)
		}
	}
}
