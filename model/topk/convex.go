package topk

import (
	"github.com/hinge/hinge"
	"github.com/hinge/hinge/internal/vector"
	"github.com/hinge/hinge/kernels"
)

// convexProblem is a ranking SVM on one difference vector for each query: the mean relevant row must score at least 1
// above the mean irrelevant row. An output is true if the two means are ranked in that order.
type convexProblem struct{ differences kernels.Matrix }

func newConvexProblem(examples []example, dim int) convexProblem {
	differences, sum := kernels.NewMatrix(len(examples), dim), make([]float64, dim)
	for i, e := range examples {
		if e.countRelevant() == 0 || e.firstRelevant == 0 {
			continue
		}
		clear(sum)
		for row := range e.x.Rows {
			coefficient := 1 / float64(e.countRelevant())
			if row < e.firstRelevant {
				coefficient = -1 / float64(e.firstRelevant)
			}
			for j, value := range e.x.Row(row) {
				sum[j] += coefficient * float64(value)
			}
		}
		for j, value := range sum {
			differences.Row(i)[j] = float32(value)
		}
	}
	return convexProblem{differences}
}

func (p convexProblem) Size() (examples, dim int) { return p.differences.Rows, p.differences.Cols }

func (p convexProblem) Truth(int) bool { return true }

func (p convexProblem) Features(phi *hinge.Features, i int, ordered bool) {
	if ordered {
		phi.AddDense(0, p.differences.Row(i), 1)
	}
}

func (p convexProblem) Loss(_ int, ordered bool) float64 {
	if ordered {
		return 0
	}
	return 1
}

func (p convexProblem) Predict(w []float32, i int, _ bool) bool { return p.computeMargin(w, i) > 0 }

func (p convexProblem) MostViolated(w []float32, i int, _ bool) bool {
	return p.computeMargin(w, i) >= 1
}

func (p convexProblem) computeMargin(w []float32, i int) float32 {
	var margin [1]float32
	vector.MulMatVec(margin[:], p.differences.Row(i), 0, w)
	return margin[0]
}
