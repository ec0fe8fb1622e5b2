package forest

import (
	"math/rand/v2"

	"github.com/hinge/hinge"
	"github.com/hinge/hinge/internal/matrix"
	"github.com/hinge/hinge/model/internal/design"
)

// example is a training graph.
type example struct {
	itemCount int
	pairs     []Pair
	// isWithinCluster reports, for each pair, whether both items are in the same true cluster.
	isWithinCluster []bool
	// firstRow is the index of pair 0's row in the design matrix.
	firstRow int
	// requiredLinks is the number of links in a spanning forest of the within-cluster candidate pairs.
	requiredLinks int
}

// output is a forest, with the sum of its links' features cached in phi because the solver reads it at every step.
type output struct {
	links []int
	phi   design.SparseVector
}

// problem implements hinge.LatentProblem.
type problem struct {
	design   *design.Design
	examples []example
	penalty  float64
	// exampleWeights has one weight for each example, or is nil. Start skips examples of weight 0.
	exampleWeights []float64
}

func (p *problem) Size() (examples, dim int) { return len(p.examples), p.design.Dim() }

func (p *problem) Features(phi *hinge.Features, _ int, y output) {
	phi.AddSparse(0, y.phi.Index, y.phi.Value, 1)
}

func (p *problem) Loss(i int, y output) float64 {
	e := &p.examples[i]
	correctLinks := 0
	for _, link := range y.links {
		if e.isWithinCluster[link] {
			correctLinks++
		}
	}
	return float64(e.requiredLinks-correctLinks) + p.penalty*float64(len(y.links)-correctLinks)
}

func (p *problem) Predict(w []float32, i int, reuse output) output {
	return p.findBestForest(w, i, 0, 0, reuse)
}

func (p *problem) MostViolated(w []float32, i int, reuse output) output {
	return p.findBestForest(w, i, -1, float32(p.penalty), reuse)
}

// findBestForest adds withinShift to the scores of within-cluster pairs and acrossShift to those of cross-cluster pairs,
// and returns the maximum spanning forest of the pairs whose shifted score is positive.
func (p *problem) findBestForest(w []float32, i int, withinShift, acrossShift float32, reuse output) output {
	s, e := acquireWorkspace(), &p.examples[i]
	defer workspacePool.Put(s)
	for pairIndex, score := range p.scorePairs(s, w, e) {
		shift := acrossShift
		if e.isWithinCluster[pairIndex] {
			shift = withinShift
		}
		if score+shift > 0 {
			s.addEdge(e.pairs[pairIndex], pairIndex, score+shift)
		}
	}
	return p.buildOutput(s, e, reuse)
}

// Complete returns a maximum spanning forest of the true clusters, which may include links of negative score.
func (p *problem) Complete(w []float32, i int, reuse output) output {
	s, e := acquireWorkspace(), &p.examples[i]
	defer workspacePool.Put(s)
	for pairIndex, score := range p.scorePairs(s, w, e) {
		if e.isWithinCluster[pairIndex] {
			s.addEdge(e.pairs[pairIndex], pairIndex, score)
		}
	}
	return p.buildOutput(s, e, reuse)
}

// scorePairs returns the score of each pair of e under w. The result aliases s.scores.
func (p *problem) scorePairs(s *forestWorkspace, w []float32, e *example) []float32 {
	s.scores = matrix.Resize(s.scores, len(e.pairs))
	p.design.ScoreRows(s.scores, w, e.firstRow)
	return s.scores
}

// buildOutput returns the maximum spanning forest of s.edges with its feature sum, reusing the memory of reuse.
func (p *problem) buildOutput(s *forestWorkspace, e *example, reuse output) output {
	if len(s.zeros) < p.design.Dim() {
		s.zeros = make([]float64, p.design.Dim())
	}
	links := s.appendSpanningForest(reuse.links[:0], e.itemCount)
	return output{links, p.design.SumRows(reuse.phi, s.zeros, e.firstRow, links)}
}

// Start returns the initial latent forests: it calls Complete with w = the mean features of within-cluster pairs minus
// the mean features of cross-cluster pairs. For restart > 0, w is perturbed by multiplicative Gaussian noise.
func (p *problem) Start(rng *rand.Rand, restart int) []output {
	var activeExamples []example
	for i, e := range p.examples {
		if p.exampleWeights == nil || p.exampleWeights[i] > 0 {
			activeExamples = append(activeExamples, e)
		}
	}
	var withinCount, acrossCount int
	for _, e := range activeExamples {
		for _, isWithin := range e.isWithinCluster {
			if isWithin {
				withinCount++
			} else {
				acrossCount++
			}
		}
	}
	w := make([]float32, p.design.Dim())
	for _, e := range activeExamples {
		for pairIndex, isWithin := range e.isWithinCluster {
			if isWithin {
				p.design.AddScaledRow(w, e.firstRow+pairIndex, 0, 1/float32(withinCount))
			} else {
				p.design.AddScaledRow(w, e.firstRow+pairIndex, 0, -1/float32(acrossCount))
			}
		}
	}
	if restart > 0 {
		for j := range w {
			w[j] *= float32(1 + rng.NormFloat64())
		}
	}
	initialOutputs := make([]output, len(p.examples))
	for i := range initialOutputs {
		initialOutputs[i] = p.Complete(w, i, output{})
	}
	return initialOutputs
}
