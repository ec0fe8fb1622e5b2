package multilabel

import (
	"slices"

	"github.com/hinge/hinge"
	"github.com/hinge/hinge/internal/weightlayout"
	"github.com/hinge/hinge/model/internal/design"
)

// layout describes the weight vector. Each group's labels are consecutive outputs of the design, and the pair weights
// follow the design's weights.
type layout struct {
	groups []group
	// firstOutput and firstPair hold each group's starting offset, followed by the total.
	firstOutput, firstPair []int
}

func newLayout(groups []group) *layout {
	l := &layout{groups: groups, firstOutput: []int{0}, firstPair: []int{0}}
	for groupIndex, g := range groups {
		l.firstOutput[groupIndex] = weightlayout.AlignLength(l.firstOutput[groupIndex])
		l.firstOutput = append(l.firstOutput, l.firstOutput[groupIndex]+len(g.labels))
		l.firstPair = append(l.firstPair, l.firstPair[groupIndex]+len(g.pairs))
	}
	return l
}

// encodeLabelSets returns the ground-truth output of each row and group, at index row·len(l.groups) + group.
func (l *layout) encodeLabelSets(sets [][]int, labelCount int) []output {
	slotOf := make([]int, labelCount)
	for groupIndex, g := range l.groups {
		for position, label := range g.labels {
			slotOf[label] = groupIndex*MaxTree + position
		}
	}
	trueOutputs := make([]output, len(sets)*len(l.groups))
	for row, labels := range sets {
		for _, label := range labels {
			groupIndex := slotOf[label] / MaxTree
			y := &trueOutputs[row*len(l.groups)+groupIndex]
			*y = l.groups[groupIndex].newOutput(y.labels | 1<<(slotOf[label]%MaxTree))
		}
	}
	return trueOutputs
}

// problem is the hinge.Problem. A row's slack decomposes over the groups, so each (row, group) is a separate example.
type problem struct {
	*layout
	design      *design.Design
	trueOutputs []output
}

func (p *problem) splitExampleIndex(i int) (row, group int) {
	return int(uint32(i) / uint32(len(p.groups))), int(uint32(i) % uint32(len(p.groups)))
}

// expandExampleWeights returns opts with each row's example weight repeated once for each group.
func (p *problem) expandExampleWeights(opts hinge.TrainOptions) hinge.TrainOptions {
	rowWeights := opts.ExampleWeights
	opts.ExampleWeights = slices.Grow([]float64(nil), len(rowWeights)*len(p.groups))
	for _, weight := range rowWeights {
		for range p.groups {
			opts.ExampleWeights = append(opts.ExampleWeights, weight)
		}
	}
	return opts
}

func (p *problem) getPairWeights(w []float32, group int) []float32 {
	return w[p.design.Dim()+p.firstPair[group]:]
}

func (p *problem) Size() (examples, dim int) {
	return len(p.trueOutputs), p.design.Dim() + p.firstPair[len(p.groups)]
}

func (p *problem) Truth(i int) output { return p.trueOutputs[i] }

func (p *problem) Features(phi *hinge.Features, i int, y output) {
	row, group := p.splitExampleIndex(i)
	for label := range y.labels.yieldMembers {
		p.design.Features(phi, row, p.firstOutput[group]+label)
	}
	for word, pairs := range y.pairs {
		for bit := range pairs.yieldMembers {
			phi.Add(p.design.Dim()+p.firstPair[group]+64*word+bit, 1)
		}
	}
}

func (p *problem) Loss(i int, y output) float64 {
	return float64((y.labels ^ p.trueOutputs[i].labels).countMembers())
}

func (p *problem) Predict(w []float32, i int, _ output) output {
	_, group := p.splitExampleIndex(i)
	return p.groups[group].findBestOutput(&p.newExactStepper(w, i).scores, p.getPairWeights(w, group), false)
}

func (p *problem) MostViolated(w []float32, i int, reuse output) output {
	y, _ := p.newExactStepper(w, i).MostViolated(w, i, reuse)
	return y
}

// newExactStepper returns a stepper with example i's label scores accumulated in float64, so that the certificate
// holds even if large terms of a score cancel.
func (p *problem) newExactStepper(w []float32, i int) *stepper {
	row, group := p.splitExampleIndex(i)
	s, exact := &stepper{problem: p}, make([]float64, p.design.Outputs())
	p.design.ExactScores(exact, w, row)
	for label := range p.groups[group].labels {
		s.scores[label] = float32(exact[p.firstOutput[group]+label])
	}
	return s
}

func (p *problem) NewStepper() hinge.Stepper[output] { return &stepper{problem: p} }

// stepper caches an example's label scores, so that they are computed once for all its outputs.
type stepper struct {
	*problem
	scores [MaxTree]float32
	// steps is all zeros between calls.
	steps [MaxTree]float64
}

func (s *stepper) Scores(dst []float64, w []float32, i int, ys []output) {
	row, group := s.splitExampleIndex(i)
	s.design.ScoreRange(s.scores[:weightlayout.AlignLength(len(s.groups[group].labels))], w, row, s.firstOutput[group])
	weights := s.getPairWeights(w, group)
	for k, y := range ys {
		dst[k] = y.computeScore(s.scores[:], weights)
	}
}

func (s *stepper) MostViolated(w []float32, i int, _ output) (output, float64) {
	_, group := s.splitExampleIndex(i)
	g, weights := &s.groups[group], s.getPairWeights(w, group)
	var gains [MaxTree]float32
	for label, score := range s.scores[:len(g.labels)] {
		gains[label] = score + 1
	}
	for label := range s.trueOutputs[i].labels.yieldMembers {
		gains[label] = s.scores[label] - 1
	}
	y := g.findBestOutput(&gains, weights, false)
	return y, s.Loss(i, y) + y.computeScore(s.scores[:], weights)
}

func (s *stepper) Distances(dst []float64, i int, y output, ys []output) {
	row, _ := s.splitExampleIndex(i)
	squaredNorm := float64(s.design.SquaredNorm(row))
	for k, other := range ys {
		labelDistance := (y.labels ^ other.labels).countMembers()
		pairDistance := (y.pairs[0] ^ other.pairs[0]).countMembers() + (y.pairs[1] ^ other.pairs[1]).countMembers()
		dst[k] = squaredNorm*float64(labelDistance) + float64(pairDistance)
	}
}

// Update applies each output's difference from ys[0], which is equivalent because the steps sum to zero.
func (s *stepper) Update(w []float32, i int, ys []output, steps []float64) {
	row, group := s.splitExampleIndex(i)
	weights, first, changedLabels := s.getPairWeights(w, group), ys[0], bitSet(0)
	for k, y := range ys {
		if steps[k] == 0 {
			continue
		}
		signedSteps := [2]float64{-steps[k], steps[k]}
		changedLabels |= y.labels ^ first.labels
		for label := range (y.labels ^ first.labels).yieldMembers {
			s.steps[label] += signedSteps[y.labels>>label&1]
		}
		for word, pairs := range y.pairs {
			for bit := range (pairs ^ first.pairs[word]).yieldMembers {
				weights[64*word+bit] += float32(signedSteps[pairs>>bit&1])
			}
		}
	}
	for label := range changedLabels.yieldMembers {
		if step := s.steps[label]; step != 0 {
			s.design.AddScaledRow(w, row, s.firstOutput[group]+label, float32(step))
		}
		s.steps[label] = 0
	}
}

func (s *stepper) Prefetch(i int, _ []output) {
	row, _ := s.splitExampleIndex(i)
	s.design.Prefetch(row, row+1)
}
