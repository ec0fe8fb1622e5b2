package chain

import (
	"slices"

	"github.com/hinge/hinge"
	"github.com/hinge/hinge/internal/lattice"
	"github.com/hinge/hinge/internal/vector"
)

// problem is the hinge.Problem of the structural SVM. Its weights are the emission weights, followed by the transition matrix.
type problem struct {
	emissions emissions
	layout    lattice.Layout
	penalties []float32
	// sparseTransitions is nil, or lists the transitions in the labels. No solver step makes any other weight positive.
	sparseTransitions *lattice.SparseTransitions
	noTransitions     bool
	starts            []int
	labels            []uint16
	// chunks are the solver's examples: whole sequences, or parts of them.
	chunks []chunk
	// products caches the inner products between the tokens of each short chunk. They are computed on first use.
	products [][]float32
}

// chunk is tokens [from, to) of a sequence. previousTag and nextTag are the labels of the adjacent tokens, or Boundary.
type chunk struct {
	sequence, from, to   int
	previousTag, nextTag int
}

// withChunks returns a copy of p whose examples are chunks.
func (p problem) withChunks(chunks []chunk) *problem {
	p.chunks, p.products = chunks, make([][]float32, len(chunks))
	return &p
}

func (p *problem) Size() (examples, dim int) {
	return len(p.chunks), p.emissions.Dim() + p.layout.Size()
}

func (p *problem) Truth(s int) []uint16 { return p.labels[p.chunks[s].from:p.chunks[s].to] }

// isTrained reports whether the transition at index has a trained weight. Start and end weights require the bias.
func (p *problem) isTrained(index int) bool {
	return !p.noTransitions && (index < p.layout.TagCount*p.layout.Stride || p.emissions.HasBias())
}

// getStepIndex returns the index of the transition into position t of a non-empty path through chunk s.
func (p *problem) getStepIndex(s int, path []uint16, t int) int {
	switch t {
	case 0:
		return p.layout.Index(p.chunks[s].previousTag, int(path[0]))
	case len(path):
		return p.layout.Index(int(path[t-1]), p.chunks[s].nextTag)
	}
	return p.layout.StepIndex(path, t)
}

func (p *problem) Features(phi *hinge.Features, s int, path []uint16) {
	for t, y := range path {
		p.emissions.Features(phi, p.chunks[s].from+t, int(y))
	}
	for t := 0; len(path) > 0 && t <= len(path); t++ {
		if index := p.getStepIndex(s, path, t); p.isTrained(index) {
			phi.Add(p.emissions.Dim()+index, 1)
		}
	}
}

// Loss returns the Hamming distance between path and the labels of chunk s.
func (p *problem) Loss(s int, path []uint16) float64 {
	errorCount := 0
	for t, y := range p.Truth(s) {
		if path[t] != y {
			errorCount++
		}
	}
	return float64(errorCount)
}

func (p *problem) Predict(w []float32, s int, reuse []uint16) []uint16 {
	return p.newStepper().predictPath(w, s, reuse)
}

// MostViolated is loss-augmented decoding with float64 emissions, for scores that are too large for the stepper's
// float32, such as those of raw timestamps.
func (p *problem) MostViolated(w []float32, s int, reuse []uint16) []uint16 {
	k, scores := p.newStepper(), make([]float64, p.layout.TagCount)
	k.Resize(len(p.Truth(s)))
	for t, label := range p.Truth(s) {
		p.emissions.ExactScores(scores, w, p.chunks[s].from+t)
		scores[label]--
		maxScore := slices.Max(scores)
		for y, score := range scores {
			k.Row(k.Alpha, t)[y] = float32(score - maxScore)
		}
	}
	return k.decodePath(w, s, reuse)
}

func (p *problem) NewStepper() hinge.Stepper[[]uint16] { return p.newStepper() }

func (p *problem) getTransitionWeights(w []float32) []float32 { return w[p.emissions.Dim():] }

// applyConstraints returns the transition matrix of w, with −Inf for forbidden transitions.
// The result is a copy in buf if p has constraints, and otherwise aliases w.
func (p *problem) applyConstraints(buf, w []float32) []float32 {
	if p.penalties == nil {
		return p.getTransitionWeights(w)
	}
	buf = append(buf[:0], p.penalties...)
	vector.AddScaled(buf, p.getTransitionWeights(w), 1)
	return buf
}
