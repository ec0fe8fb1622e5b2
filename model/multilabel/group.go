package multilabel

import (
	"math/bits"
	"slices"
)

const (
	// MaxAllPairs is the maximum label count for which every pair has a weight. More labels are connected by a tree.
	MaxAllPairs = 16
	// MaxTree is the maximum label count of one tree. More labels are split into groups with a tree each, because
	// the solver's pass count grows with the size of a single output.
	MaxTree = 64
)

// group is a connected component of the label graph: no pair links its labels to those of another group.
type group struct {
	labels []int
	// pairs lists the edges, each of which has a weight. A complete graph is in the order (0, 1), (0, 2), ... (1, 2), ...
	// A tree is rooted at position 0 and lists (parent, child) pairs, each after the pair that has its parent as the child.
	pairs []pair
}

// pair is an edge: two positions in a group's labels.
type pair struct{ first, second uint8 }

// output is a subset of a group's labels, and the set of pairs whose two labels are both in that subset.
type output struct {
	labels bitSet
	pairs  [2]bitSet
}

func (g *group) isTree() bool { return len(g.labels) > MaxAllPairs }

func listAllPairs(labelCount int) (pairs []pair) {
	for first := range uint8(labelCount) {
		for second := first + 1; int(second) < labelCount; second++ {
			pairs = append(pairs, pair{first, second})
		}
	}
	return pairs
}

func (g *group) newOutput(labels bitSet) output {
	y := output{labels: labels}
	for pairIndex, p := range g.pairs {
		y.pairs[pairIndex/64] |= (labels >> p.first & (labels >> p.second) & 1) << (pairIndex % 64)
	}
	return y
}

// computeScore returns the sum of the scores of y's labels and the weights of y's pairs.
func (y output) computeScore(scores, weights []float32) float64 {
	sum := y.labels.sumSelected(scores) + y.pairs[0].sumSelected(weights)
	if y.pairs[1] != 0 {
		sum += y.pairs[1].sumSelected(weights[64:])
	}
	return sum
}

// isValid reports whether g.pairs has the structure and order that inference requires; see group.pairs.
func (g *group) isValid() bool {
	if !g.isTree() {
		return slices.Equal(g.pairs, listAllPairs(len(g.labels)))
	}
	reached := bitSet(1)
	for _, p := range g.pairs {
		if !reached.hasMember(p.first) || reached.hasMember(p.second) || int(p.second) >= len(g.labels) {
			return false
		}
		reached |= 1 << p.second
	}
	return reached.countMembers() == len(g.labels)
}

// bitSet has one bit for each of up to 64 labels or pairs.
type bitSet uint64

func (s bitSet) hasMember(member uint8) bool { return s>>member&1 != 0 }

func (s bitSet) countMembers() int { return bits.OnesCount64(uint64(s)) }

// yieldMembers iterates over the members in ascending order.
func (s bitSet) yieldMembers(yield func(int) bool) {
	for s != 0 && yield(bits.TrailingZeros64(uint64(s))) {
		s &= s - 1
	}
}

func (s bitSet) sumSelected(values []float32) (sum float64) {
	for member := range s.yieldMembers {
		sum += float64(values[member])
	}
	return sum
}
