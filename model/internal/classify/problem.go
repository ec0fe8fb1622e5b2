package classify

import (
	"fmt"
	"math"

	"github.com/hinge/hinge/kernels"
	"github.com/hinge/hinge/model/internal/design"
)

// Problem is the Crammer-Singer multiclass problem over a Design's outputs. Class c has the outputs
// [c·OutputsPerClass, (c+1)·OutputsPerClass), and the choice among them is latent. It is a hinge.Problem if
// OutputsPerClass is 1, and a hinge.LatentProblem when embedded in a type with a Start method.
type Problem struct {
	*design.Design
	Labels          []int
	OutputsPerClass int
	// costs holds the loss for misclassifying a row of each class.
	costs []float64
}

// NewProblem validates the labels and the class costs. Nil costs mean 1 for every class.
func NewProblem(d *design.Design, labels []int, outputsPerClass int, costs []float64) (*Problem, error) {
	classes := d.Outputs() / outputsPerClass
	if err := design.CheckLabels(labels, d.Rows.Len(), classes); err != nil {
		return nil, err
	}
	if costs != nil && len(costs) != classes {
		return nil, fmt.Errorf("%w: %d class costs for %d classes", kernels.ErrShape, len(costs), classes)
	}
	p := &Problem{Design: d, Labels: labels, OutputsPerClass: outputsPerClass, costs: make([]float64, classes)}
	for class := range p.costs {
		p.costs[class] = 1
		if costs != nil {
			p.costs[class] = costs[class]
		}
		if cost := p.costs[class]; !(cost > 0) || cost > math.MaxFloat32 {
			return nil, fmt.Errorf("class %d has cost %v, expected a positive number", class, cost)
		}
	}
	return p, nil
}

// Size implements hinge.Structure.
func (p *Problem) Size() (examples, dim int) { return len(p.Labels), p.Dim() }

// Truth returns the first output of row i's class.
func (p *Problem) Truth(i int) int { return p.Labels[i] * p.OutputsPerClass }

// Loss implements hinge.Structure.
func (p *Problem) Loss(i, output int) float64 {
	if uint(output-p.Truth(i)) < uint(p.OutputsPerClass) {
		return 0
	}
	return p.costs[p.Labels[i]]
}

// Predict implements hinge.Structure.
func (p *Problem) Predict(w []float32, i, _ int) int {
	return p.findBestOutput(w, i, 0, p.Outputs(), 0)
}

// MostViolated implements hinge.Structure.
func (p *Problem) MostViolated(w []float32, i, _ int) int {
	return p.findBestOutput(w, i, 0, p.Outputs(), 1)
}

// Complete returns the highest-scoring output of row i's class.
func (p *Problem) Complete(w []float32, i, _ int) int {
	return p.findBestOutput(w, i, p.Truth(i), p.OutputsPerClass, 0)
}

// findBestOutput returns the output in [first, first+count) that maximises score + lossWeight·loss for row i.
func (p *Problem) findBestOutput(w []float32, i, first, count int, lossWeight float64) int {
	best, maxValue := first, math.Inf(-1)
	for output := first; output < first+count; output++ {
		if value := p.ExactScore(w, i, output) + lossWeight*p.Loss(i, output); value > maxValue {
			best, maxValue = output, value
		}
	}
	return best
}
