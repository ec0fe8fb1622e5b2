package chain

import (
	"github.com/hinge/hinge/internal/lattice"
	"github.com/hinge/hinge/internal/matrix"
	"github.com/hinge/hinge/internal/vector"
	"github.com/hinge/hinge/model/internal/design"
)

// maxProductsLength is the maximum length of a chunk whose tokens' inner products are cached.
// The cache thus holds at most maxProductsLength/2 values for each token.
const maxProductsLength = 96

// stepper is a hinge.Stepper that works only on the tokens where paths differ.
type stepper struct {
	lattice.Lattice
	problem                 *problem
	gram                    *design.GramWorkspace
	sparseTransitions       *lattice.SparseTransitions
	rare                    rareAccumulator
	constrained, endWeights []float32

	activePaths, differing, tokensOfA, tokensOfB []int
	// tagSteps and counts are all zeros between calls.
	tagSteps []float64
	counts   []int32
	indices  []int
}

func (p *problem) newStepper() *stepper {
	return &stepper{
		Layout:      p.layout,
		problem:     p,
		gram:        p.emissions.NewGramWorkspace(),
		constrained: make([]float32, len(p.penalties)),
		endWeights:  make([]float32, p.layout.TagCount),
		tagSteps:    make([]float64, p.layout.TagCount),
		counts:      make([]int32, p.layout.Size()),
	}
}

func (k *stepper) Prefetch(s int, paths [][]uint16) {
	p := k.problem
	p.emissions.Prefetch(p.chunks[s].from, p.chunks[s].to)
	for _, path := range paths {
		vector.Prefetch(path)
	}
}

func (k *stepper) Scores(dst []float64, w []float32, s int, paths [][]uint16) {
	p := k.problem
	k.Resize(len(p.Truth(s)))
	for t := range k.Length {
		p.emissions.Scores(k.Row(k.Emissions, t), w, p.chunks[s].from+t)
	}
	transitions := k.viewChunkTransitions(s, p.getTransitionWeights(w))
	for a, path := range paths {
		dst[a] = k.ScorePath(transitions, path)
	}
}

// viewChunkTransitions returns the transitions for chunk s: its start and end weights are those from previousTag and
// to nextTag. The result is valid until the next call.
func (k *stepper) viewChunkTransitions(s int, weights []float32) lattice.Transitions {
	chunk, transitions := k.problem.chunks[s], k.ViewTransitions(weights)
	if chunk.previousTag != Boundary {
		transitions.Start = k.Row(weights, chunk.previousTag)[:k.TagCount]
	}
	if chunk.nextTag != Boundary {
		for y := range k.endWeights {
			k.endWeights[y] = weights[k.Index(y, chunk.nextTag)]
		}
		transitions.End = k.endWeights
	}
	return transitions
}

func (k *stepper) predictPath(w []float32, s int, reuse []uint16) []uint16 {
	k.Scores(nil, w, s, nil)
	matrix.Copy(k.Alpha, k.Emissions)
	return k.decodePath(w, s, reuse)
}

func (k *stepper) MostViolated(w []float32, s int, reuse []uint16) ([]uint16, float64) {
	p := k.problem
	matrix.Copy(k.Alpha, k.Emissions)
	for t, y := range p.Truth(s) {
		k.Alpha[t*k.Stride+int(y)]-- // gives the same ranking as adding 1 to every other tag
	}
	path := k.decodePath(w, s, reuse)
	return path, p.Loss(s, path) + k.ScorePath(k.viewChunkTransitions(s, p.getTransitionWeights(w)), path)
}

// decodePath runs Viterbi on the emission scores in Alpha. The labels of chunk s win ties.
func (k *stepper) decodePath(w []float32, s int, reuse []uint16) []uint16 {
	path := append(reuse[:0], k.problem.Truth(s)...)
	transitions := k.viewChunkTransitions(s, k.problem.applyConstraints(k.constrained, w))
	k.sparseTransitions = k.problem.sparseTransitions.LoadWeights(k.sparseTransitions, k.Layout, transitions.Pairs)
	transitions.Sparse = k.sparseTransitions
	// The labels are always an allowed path, and the solver detects a non-finite value.
	_ = k.Viterbi(transitions, path)
	return path
}

func (k *stepper) Update(w []float32, s int, paths [][]uint16, steps []float64) {
	k.activePaths = k.activePaths[:0]
	for a, amount := range steps {
		if amount != 0 {
			k.activePaths = append(k.activePaths, a)
		}
	}
	if len(k.activePaths) == 0 {
		return
	}
	// The steps sum to zero, so each path is applied as its difference from the first, and common features cancel exactly.
	p, base, others := k.problem, paths[k.activePaths[0]], k.activePaths[1:]
	for t, baseTag := range base {
		k.indices = k.indices[:0]
		for _, a := range others {
			if y := paths[a][t]; y != baseTag {
				k.tagSteps[y] += steps[a]
				k.tagSteps[baseTag] -= steps[a]
				k.indices = append(k.indices, int(y), int(baseTag))
			}
		}
		for _, y := range k.indices {
			if k.tagSteps[y] != 0 {
				p.emissions.AddScaledRow(w, p.chunks[s].from+t, y, float32(k.tagSteps[y]))
				k.tagSteps[y] = 0
			}
		}
	}
	transitions := p.getTransitionWeights(w)
	for _, a := range others {
		k.diffPaths(s, paths[a], base)
		for pair := 0; pair < len(k.indices); pair += 2 {
			transitions[k.indices[pair]] += float32(steps[a])
			transitions[k.indices[pair+1]] -= float32(steps[a])
		}
	}
}

// diffPaths lists the positions where a and b differ in k.differing. It lists the trained transitions where they differ
// in k.indices, as pairs of a's index and b's.
func (k *stepper) diffPaths(s int, a, b []uint16) {
	differing, indices := k.differing[:0], k.indices[:0]
	b = b[:len(a)]
	for t := range a {
		if a[t] != b[t] {
			differing = append(differing, t)
		}
	}
	addTransition := func(t int) {
		if index := k.problem.getStepIndex(s, a, t); k.problem.isTrained(index) {
			indices = append(indices, index, k.problem.getStepIndex(s, b, t))
		}
	}
	for n, t := range differing {
		if n == 0 || differing[n-1] != t-1 {
			addTransition(t)
		}
		addTransition(t + 1)
	}
	k.differing, k.indices = differing, indices
}

func (k *stepper) Distances(dst []float64, s int, path []uint16, others [][]uint16) {
	for a, other := range others {
		k.diffPaths(s, path, other)
		if len(path) <= maxProductsLength {
			dst[a] = k.computeShortDistance(s, path, other)
		} else {
			dst[a] = k.computeLongDistance(s, path, other)
		}
		dst[a] += k.computeTransitionDistance() +
			k.rare.computeSquaredDistance(k.problem.emissions.rareColumns, k.problem.chunks[s].from, k.differing, path, other)
	}
}

// computeTransitionDistance returns the squared distance between the transition counts of the paths of the last diffPaths call.
func (k *stepper) computeTransitionDistance() float64 {
	for pair := 0; pair < len(k.indices); pair += 2 {
		k.counts[k.indices[pair]]++
		k.counts[k.indices[pair+1]]--
	}
	var distance float64
	for _, index := range k.indices {
		distance += float64(k.counts[index]) * float64(k.counts[index])
		k.counts[index] = 0
	}
	return distance
}

// computeShortDistance returns the squared distance between the emission features of a and b, from the cached inner
// products of the differing tokens.
func (k *stepper) computeShortDistance(s int, a, b []uint16) float64 {
	p := k.problem
	if p.products[s] == nil && len(k.differing) > 1 {
		p.products[s] = k.gram.AppendLowerTriangle(make([]float32, 0, len(a)*(len(a)-1)/2), p.chunks[s].from, len(a))
	}
	var halfDistance float64
	for n, t := range k.differing {
		halfDistance += float64(p.emissions.Design.SquaredNorm(p.chunks[s].from + t))
		for _, u := range k.differing[:n] {
			overlap := indicateEqual(a[t], a[u]) + indicateEqual(b[t], b[u]) - indicateEqual(a[t], b[u]) - indicateEqual(b[t], a[u])
			halfDistance += float64(overlap) * float64(p.products[s][t*(t-1)/2+u])
		}
	}
	return max(2*halfDistance, 0)
}

// indicateEqual returns 1 if a equals b, and otherwise 0.
func indicateEqual(a, b uint16) int {
	if a == b {
		return 1
	}
	return 0
}

// computeLongDistance is computeShortDistance without the cache: it sums the differing tokens for one tag at a time.
func (k *stepper) computeLongDistance(s int, a, b []uint16) float64 {
	var distance float64
	for y := range uint16(k.TagCount) {
		k.tokensOfA, k.tokensOfB = k.tokensOfA[:0], k.tokensOfB[:0]
		for _, t := range k.differing {
			switch y {
			case a[t]:
				k.tokensOfA = append(k.tokensOfA, k.problem.chunks[s].from+t)
			case b[t]:
				k.tokensOfB = append(k.tokensOfB, k.problem.chunks[s].from+t)
			}
		}
		distance += k.gram.ComputeSquaredDistance(k.tokensOfA, k.tokensOfB)
	}
	return distance
}
