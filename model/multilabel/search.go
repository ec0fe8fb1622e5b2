package multilabel

import (
	"math"
	"slices"

	"github.com/hinge/hinge/model/linear"
)

// labelGraph is a model's label graph: its groups, and their pair weights concatenated in group order.
type labelGraph struct {
	groups          []group
	pairwiseWeights []float32
}

// appendBest appends the highest-scoring label set to dst, in ascending order. If requireLabel is true, the empty set
// is excluded.
func (l labelGraph) appendBest(dst []int, getScore func(group, position int) float32, requireLabel bool) []int {
	start, weights := len(dst), l.pairwiseWeights
	var fallback output
	fallbackGroup, fallbackScore := 0, math.Inf(-1)
	for groupIndex := range l.groups {
		g := &l.groups[groupIndex]
		var scores [MaxTree]float32
		for position := range g.labels {
			scores[position] = getScore(groupIndex, position)
		}
		gains := scores
		y := g.findBestOutput(&gains, weights, requireLabel)
		if value := y.computeScore(scores[:], weights); value > 0 || !requireLabel {
			dst = g.appendLabels(dst, y)
		} else if value > fallbackScore {
			fallback, fallbackGroup, fallbackScore = y, groupIndex, value
		}
		weights = weights[len(g.pairs):]
	}
	if len(dst) == start {
		dst = l.groups[fallbackGroup].appendLabels(dst, fallback)
	}
	slices.Sort(dst[start:])
	return dst
}

func (g *group) appendLabels(dst []int, y output) []int {
	for position := range y.labels.yieldMembers {
		dst = append(dst, g.labels[position])
	}
	return dst
}

// findBestOutput returns the group's highest-scoring output, which is nonempty if requireLabel is true. It overwrites scores.
func (g *group) findBestOutput(scores *[MaxTree]float32, weights []float32, requireLabel bool) output {
	if g.isTree() {
		return g.findBestInTree(scores, weights, requireLabel)
	}
	s := branchAndBound{labelCount: len(g.labels), weights: weights}
	if requireLabel {
		s.bestScore = float32(math.Inf(-1))
	}
	copy(s.gains[0][:], scores[:])
	for pairIndex, p := range g.pairs {
		s.maxPairGain[p.second] += max(weights[pairIndex], 0)
	}
	s.searchSupersets(0, 0, 0, 0)
	return g.newOutput(s.best)
}

// findBestInTree is max-sum message passing. The upward pass replaces each label's score by its gain: the maximum score
// of its subtree with the label, minus the maximum without it. The downward pass selects each label whose gain, plus the
// pair weight if its parent is selected, is positive.
func (g *group) findBestInTree(gains *[MaxTree]float32, weights []float32, requireLabel bool) (y output) {
	weights = weights[:len(g.pairs)]
	// Few pairs have a child that can be selected, but they are unpredictable, so they are collected without branches.
	var candidatePairs bitSet
	for pairIndex, p := range slices.Backward(g.pairs) {
		gain := gains[p.second%MaxTree]
		withoutParent, withParent := getPositivePartBits(gain), getPositivePartBits(gain+weights[pairIndex])
		gains[p.first%MaxTree] += math.Float32frombits(withParent) - math.Float32frombits(withoutParent)
		candidatePairs = candidatePairs<<1 | -bitSet(withoutParent|withParent)>>63
	}
	// If no gain is positive, the best nonempty set is rooted at the label with the highest gain.
	if requireLabel {
		if bestLabel := linear.ArgMax(gains[:len(g.labels)]); !(gains[bestLabel] > 0) {
			y.labels = 1 << bestLabel
		}
	}
	if gains[0] > 0 {
		y.labels |= 1
	}
	for pairIndex := range candidatePairs.yieldMembers {
		p := g.pairs[pairIndex]
		parent := y.labels >> p.first & 1
		selected := -bitSet(getPositivePartBits(gains[p.second]+float32(int(parent))*weights[pairIndex])) >> 63
		y.labels, y.pairs[0] = y.labels|selected<<p.second, y.pairs[0]|(selected&parent)<<pairIndex
	}
	return y
}

// getPositivePartBits returns the IEEE 754 bits of max(x, 0).
func getPositivePartBits(x float32) uint32 {
	bits := math.Float32bits(x)
	return bits &^ uint32(int32(bits)>>31)
}

// branchAndBound is a depth-first search over the subsets of up to MaxAllPairs labels, pruned by an upper bound.
type branchAndBound struct {
	labelCount int
	weights    []float32
	// gains[size] holds the score that each label would add to the current set, which has size labels.
	gains [MaxAllPairs + 1][MaxAllPairs]float32
	// maxPairGain bounds what each label can gain from its pairs with lower-numbered labels.
	maxPairGain [MaxAllPairs]float32
	best        bitSet
	bestScore   float32
}

// searchSupersets searches every superset of current that adds only labels from first on. current has size labels.
func (s *branchAndBound) searchSupersets(current bitSet, size, first int, currentScore float32) {
	gains, remainingBound := &s.gains[size], float32(0)
	for label := s.labelCount - 1; label >= first; label-- {
		extendedScore := currentScore + gains[label]
		if extendedScore > s.bestScore {
			s.best, s.bestScore = current|1<<label, extendedScore
		}
		if extendedScore+remainingBound > s.bestScore {
			weights := s.weights[label*(2*s.labelCount-label-1)/2:]
			for later := label + 1; later < s.labelCount; later++ {
				s.gains[size+1][later] = gains[later] + weights[later-label-1]
			}
			s.searchSupersets(current|1<<label, size+1, label+1, extendedScore)
		}
		remainingBound += max(gains[label]+s.maxPairGain[label], 0)
	}
}
