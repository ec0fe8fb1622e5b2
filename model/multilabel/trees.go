package multilabel

import (
	"math"
	"slices"
)

// chooseGroups learns the structure of the label graph from the training label sets, which must have no duplicates.
func chooseGroups(sets [][]int, labelCount int) []group {
	allLabels := listIndices(labelCount)
	if labelCount <= MaxAllPairs {
		return []group{{allLabels, listAllPairs(labelCount)}}
	}
	counts := newCooccurrence(sets, labelCount)
	var groups []group
	// Prim's order keeps related labels adjacent, so each group is cut before an edge of low mutual information.
	for remaining := counts.buildChowLiuTree(allLabels); len(remaining) > 0; {
		size := min(len(remaining), MaxTree)
		for cut := MaxTree - 1; len(remaining) > MaxTree && cut > MaxTree*3/4; cut-- {
			if remaining[cut].information < remaining[size].information {
				size = cut
			}
		}
		groups = append(groups, counts.newGroup(remaining[:size]))
		remaining = remaining[size:]
	}
	return groups
}

// listIndices returns 0, 1, ..., n − 1.
func listIndices(n int) []int {
	indices := make([]int, n)
	for i := range indices {
		indices[i] = i
	}
	return indices
}

// newGroup returns the group of a range of a larger tree's nodes, with its own complete graph or Chow-Liu tree.
func (c *cooccurrence) newGroup(members []node) (g group) {
	for _, n := range members {
		g.labels = append(g.labels, n.label)
	}
	if !g.isTree() {
		g.pairs = listAllPairs(len(g.labels))
		return g
	}
	for position, n := range c.buildChowLiuTree(g.labels) {
		g.labels[position] = n.label
		if position > 0 {
			g.pairs = append(g.pairs, pair{uint8(n.parent), uint8(position)})
		}
	}
	return g
}

// cooccurrence holds the marginal and joint counts of the labels.
type cooccurrence struct {
	sets, rowsOf [][]int
	xLogX        []float64
	// jointCounts has one element for each label, and is all zeros between uses.
	jointCounts []int
}

func newCooccurrence(sets [][]int, labelCount int) *cooccurrence {
	c := &cooccurrence{sets: sets, rowsOf: make([][]int, labelCount), xLogX: make([]float64, len(sets)+1), jointCounts: make([]int, labelCount)}
	for row, labels := range sets {
		for _, label := range labels {
			c.rowsOf[label] = append(c.rowsOf[label], row)
		}
		c.xLogX[row+1] = float64(row+1) * math.Log(float64(row+1))
	}
	return c
}

// addJointCounts adds step to jointCounts[other] once for each row that contains both label and other.
func (c *cooccurrence) addJointCounts(label, step int) {
	for _, row := range c.rowsOf[label] {
		for _, other := range c.sets[row] {
			c.jointCounts[other] += step
		}
	}
}

// computeMutualInformation returns the row count times the mutual information of label and other, minus a constant.
// jointCounts must hold the counts for label.
func (c *cooccurrence) computeMutualInformation(label, other int) float64 {
	f, n, a, b, both := c.xLogX, len(c.sets), len(c.rowsOf[label]), len(c.rowsOf[other]), c.jointCounts[other]
	return f[both] + f[a-both] + f[b-both] + f[n-a-b+both] - f[a] - f[n-a] - f[b] - f[n-b]
}

// node is a label in a tree, with its parent's position and their mutual information.
type node struct {
	label, parent int
	information   float64
}

// buildChowLiuTree returns the maximum spanning tree by mutual information (Chow and Liu, 1968), in the order in which
// Prim's algorithm adds the labels. It computes one label's joint counts at a time, so its memory is linear.
func (c *cooccurrence) buildChowLiuTree(labels []int) []node {
	tree := slices.Repeat([]node{{information: math.Inf(-1)}}, len(labels))
	for position, label := range labels {
		tree[position].label = label
	}
	// Each node after newest holds its best edge into the tree so far.
	for newest := range len(tree) - 1 {
		c.addJointCounts(tree[newest].label, 1)
		bestPosition := newest + 1
		for position := newest + 1; position < len(tree); position++ {
			n := &tree[position]
			if information := c.computeMutualInformation(tree[newest].label, n.label); information > n.information {
				n.parent, n.information = newest, information
			}
			if n.information > tree[bestPosition].information {
				bestPosition = position
			}
		}
		c.addJointCounts(tree[newest].label, -1)
		tree[newest+1], tree[bestPosition] = tree[bestPosition], tree[newest+1]
	}
	return tree
}
