package lattice

import (
	"math"
	"slices"

	"github.com/hinge/hinge/asm"
	"github.com/hinge/hinge/internal/matrix"
)

// SparseTransitions lists the few transitions whose weight may be positive. With hundreds of tags it makes Viterbi
// much faster, and keeps it exact: an unlisted transition cannot raise a score, so it needs to be evaluated only from
// the few highest-scoring source tags.
type SparseTransitions struct {
	// The transitions into tag j are entries[starts[j]:starts[j+1]].
	starts  []int
	entries []sparseTransition
	// fullyListedTags holds the tags whose allowed incoming transitions are all in entries.
	fullyListedTags []int32
}

type sparseTransition struct {
	from, to uint16
	weight   float32
}

const (
	minTagsForSparse = 160
	// sparseEntryCost is the approximate cost of one sparse entry, in transitions of a dense row.
	sparseEntryCost = 8
)

// NewSparseTransitions lists the allowed transitions that satisfy mayBePositive or lead to a tag with few allowed
// predecessors. It returns nil if dense Viterbi would be faster. The argument penalties is nil, or a transition matrix
// that marks transitions as Forbidden.
func NewSparseTransitions(layout Layout, penalties []float32, mayBePositive func(index int) bool) *SparseTransitions {
	if layout.TagCount < minTagsForSparse || layout.TagCount > math.MaxUint16 {
		return nil
	}
	isAllowed := func(index int) bool { return penalties == nil || penalties[index] != Forbidden }
	predecessorCounts, incoming := make([]int, layout.TagCount), make([][]sparseTransition, layout.TagCount)
	for i := range layout.TagCount {
		for j := range predecessorCounts {
			if isAllowed(i*layout.Stride + j) {
				predecessorCounts[j]++
			}
		}
	}
	for i := range layout.TagCount {
		for j := range incoming {
			if index := i*layout.Stride + j; isAllowed(index) && (predecessorCounts[j] <= layout.TagCount/sparseEntryCost || mayBePositive(index)) {
				incoming[j] = append(incoming[j], sparseTransition{from: uint16(i), to: uint16(j)})
			}
		}
	}
	p := &SparseTransitions{starts: []int{0}}
	for j, entries := range incoming {
		p.entries = append(p.entries, entries...)
		p.starts = append(p.starts, len(p.entries))
		if len(entries) == predecessorCounts[j] {
			p.fullyListedTags = append(p.fullyListedTags, int32(j))
		}
	}
	if len(p.entries) > layout.TagCount*layout.TagCount/sparseEntryCost {
		return nil
	}
	return p
}

// LoadWeights returns a copy of p with its weights read from pairs. The argument reuse is nil, or an earlier result
// to overwrite.
func (p *SparseTransitions) LoadWeights(reuse *SparseTransitions, layout Layout, pairs []float32) *SparseTransitions {
	if p == nil {
		return nil
	}
	if reuse == nil {
		reuse = &SparseTransitions{p.starts, slices.Clone(p.entries), p.fullyListedTags}
	}
	for k, entry := range reuse.entries {
		reuse.entries[k].weight = pairs[int(entry.from)*layout.Stride+int(entry.to)]
	}
	return reuse
}

// applySparseMaxPlus is applyMaxPlus for weights whose Sparse field is set.
func (l *Lattice) applySparseMaxPlus(alpha []float32, weights Transitions) {
	l.maxScores = matrix.Resize(l.maxScores, l.TagCount)
	maxScores, sparse := l.maxScores, weights.Sparse
	for ; len(alpha) > l.Stride; alpha = alpha[l.Stride:] {
		previous := alpha[:l.TagCount]
		matrix.Fill(maxScores, Forbidden)
		for _, j := range sparse.fullyListedTags {
			maxScores[j] = math.MaxFloat32 // so that tag j does not lower the pruning threshold
		}
		l.relaxDenseRows(maxScores, previous, weights.Pairs)
		for _, j := range sparse.fullyListedTags {
			maxScores[j] = Forbidden
		}
		relaxSparseEntries(maxScores, previous, sparse.entries)
		asm.AddScaledVector(alpha[l.Stride:][:l.TagCount], maxScores, 1)
	}
}

// relaxSparseEntries raises maxScores[to] to previous[from] + weight for each entry. If inlined, its loop would spill registers.
//
//go:noinline
func relaxSparseEntries(maxScores, previous []float32, entries []sparseTransition) {
	for _, entry := range entries {
		if score := previous[entry.from] + entry.weight; score > maxScores[entry.to] {
			maxScores[entry.to] = score
		}
	}
}

// relaxDenseRows raises maxScores by whole rows of pairs, and prunes every source tag whose score is at most
// threshold, a lower bound on maxScores. The first rounds take source tags by descending score, so that threshold rises early.
func (l *Lattice) relaxDenseRows(maxScores, previous, pairs []float32) {
	const maxSortedRounds = 8
	bestTag, maxScore := findArgMax(previous)
	threshold := asm.AccumulateMaxPlus(maxScores, pairs[bestTag*l.Stride:][:l.TagCount], maxScore)
	candidates := l.candidates[:0]
	for i, score := range previous {
		if score > threshold && i != bestTag {
			candidates = append(candidates, int32(i))
		}
	}
	l.candidates = candidates
	for round := 0; round < maxSortedRounds && len(candidates) > 0; round++ {
		bestIndex := 0
		for k, i := range candidates {
			if previous[i] > previous[candidates[bestIndex]] {
				bestIndex = k
			}
		}
		tag := candidates[bestIndex]
		threshold = max(threshold, asm.AccumulateMaxPlus(maxScores, pairs[int(tag)*l.Stride:][:l.TagCount], previous[tag]))
		candidates = slices.DeleteFunc(candidates, func(i int32) bool { return i == tag || previous[i] <= threshold })
	}
	for _, i := range candidates {
		if previous[i] > threshold {
			threshold = max(threshold, asm.AccumulateMaxPlus(maxScores, pairs[int(i)*l.Stride:][:l.TagCount], previous[i]))
		}
	}
}

// findBestPredecessor returns the source tag of the best path into tag j. On a tie it prefers initialTag.
func (p *SparseTransitions) findBestPredecessor(j, initialTag int, previous, pairs []float32, stride int) int {
	incoming := pairs[j:]
	bestTag, maxScore := initialTag, previous[initialTag]+incoming[initialTag*stride]
	for _, entry := range p.entries[p.starts[j]:p.starts[j+1]] {
		if score := previous[entry.from] + entry.weight; score > maxScore {
			bestTag, maxScore = int(entry.from), score
		}
	}
	for i, score := range previous {
		if score > maxScore && score+incoming[i*stride] > maxScore {
			bestTag, maxScore = i, score+incoming[i*stride]
		}
	}
	return bestTag
}
