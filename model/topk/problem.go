package topk

import (
	"math/rand/v2"

	"github.com/hinge/hinge"
	"github.com/hinge/hinge/internal/matrix"
	"github.com/hinge/hinge/internal/vector"
	"github.com/hinge/hinge/kernels"
)

// example is a scaled query. Its relevant rows come last.
type example struct {
	x             kernels.Matrix
	firstRelevant int
}

func (e example) countRelevant() int { return e.x.Rows - e.firstRelevant }

// countHits returns the number of relevant rows among rows.
func (e example) countHits(rows []int) int {
	hits := 0
	for _, row := range rows {
		if row >= e.firstRelevant {
			hits++
		}
	}
	return hits
}

// selection is an output: the top k rows of a ranking, and the sum of their features divided by k.
type selection struct {
	rows []int
	phi  []float32
}

// problem is the hinge.LatentProblem.
type problem struct {
	examples []example
	dim, k   int
	scaling  string
	// scales holds each column's divisor under robustScaling, and is nil otherwise.
	scales []float64
	convex convexProblem
	// convexWeights is the solution of convex, which initialises latent training.
	convexWeights []float32
}

func (p *problem) Size() (examples, dim int) { return len(p.examples), p.dim }

func (p *problem) Features(phi *hinge.Features, _ int, y selection) { phi.AddDense(0, y.phi, 1) }

func (p *problem) Loss(i int, y selection) float64 {
	e := p.examples[i]
	return float64(min(p.k, e.countRelevant())-e.countHits(y.rows)) / float64(p.k)
}

func (p *problem) Predict(w []float32, i int, reuse selection) selection {
	return p.selectTopK(w, i, 0, reuse)
}

// MostViolated subtracts 1 from each relevant row's score: selecting the row adds score/k to w·Φ and subtracts 1/k from Δ.
func (p *problem) MostViolated(w []float32, i int, reuse selection) selection {
	return p.selectTopK(w, i, 1, reuse)
}

// selectTopK returns the k best rows of query i after subtracting relevantPenalty from the relevant rows' scores.
func (p *problem) selectTopK(w []float32, i int, relevantPenalty float32, reuse selection) selection {
	s := scratchPool.Get().(*scratch)
	defer scratchPool.Put(s)
	scores := s.computeScores(w, p.examples[i].x)
	for row := p.examples[i].firstRelevant; row < len(scores); row++ {
		scores[row] -= relevantPenalty
	}
	return p.newSelection(i, s.appendBest(reuse.rows[:0], 0, len(scores), p.k), reuse.phi)
}

// Complete selects the highest-scoring relevant rows and, if there are fewer than k, the highest-scoring irrelevant ones.
func (p *problem) Complete(w []float32, i int, reuse selection) selection {
	s := scratchPool.Get().(*scratch)
	defer scratchPool.Put(s)
	e := p.examples[i]
	s.computeScores(w, e.x)
	rows := s.appendBest(reuse.rows[:0], e.firstRelevant, e.x.Rows, p.k)
	return p.newSelection(i, s.appendBest(rows, 0, e.firstRelevant, p.k-len(rows)), reuse.phi)
}

func (p *problem) newSelection(i int, rows []int, phi []float32) selection {
	phi = matrix.Resize(phi, p.dim)
	clear(phi)
	for _, row := range rows {
		vector.AddScaled(phi, p.examples[i].x.Row(row), 1/float32(p.k))
	}
	return selection{rows: rows, phi: phi}
}

// Start completes the latent variables with p.convexWeights, with multiplicative noise if restart > 0.
func (p *problem) Start(rng *rand.Rand, restart int) []selection {
	w := make([]float32, p.dim)
	for j, weight := range p.convexWeights {
		w[j] = weight
		if restart > 0 {
			w[j] *= float32(1 + rng.NormFloat64())
		}
	}
	start := make([]selection, len(p.examples))
	for i := range start {
		start[i] = p.Complete(w, i, selection{})
	}
	return start
}
