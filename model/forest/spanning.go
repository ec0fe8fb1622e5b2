package forest

import (
	"slices"
	"sync"

	"github.com/hinge/hinge/internal/matrix"
	"github.com/hinge/hinge/internal/partition"
)

// edge is a scored candidate pair of items i and j.
type edge struct {
	i, j, pairIndex int32
	score           float32
}

// forestWorkspace holds the reusable buffers for computing maximum spanning forests.
type forestWorkspace struct {
	edges     []edge
	sets      partition.DisjointSets
	bestEdges []edge
	// scores and zeros are scratch buffers for training: one element for each pair, and one zero for each weight.
	scores []float32
	zeros  []float64
}

var workspacePool = sync.Pool{New: func() any { return new(forestWorkspace) }}

// acquireWorkspace returns a workspace with no edges. The caller must return it to workspacePool.
func acquireWorkspace() *forestWorkspace {
	s := workspacePool.Get().(*forestWorkspace)
	s.edges = s.edges[:0]
	return s
}

func (s *forestWorkspace) addEdge(pair Pair, pairIndex int, score float32) {
	s.edges = append(s.edges, edge{pair.I, pair.J, int32(pairIndex), score})
}

// appendSpanningForest appends to links the pair indices of a maximum spanning forest of s.edges, in ascending order, and
// leaves its connected components in s.sets. Edges must be sorted by pairIndex, and ties go to the lower index.
// It uses Borůvka's algorithm, which gives the same forest as Kruskal's without sorting the edges by score.
func (s *forestWorkspace) appendSpanningForest(links []int, itemCount int) []int {
	firstLink := len(links)
	s.sets.Reset(itemCount)
	s.bestEdges = matrix.Resize(s.bestEdges, itemCount)
	for len(s.edges) > 0 {
		s.findBestOutgoingEdges()
		for _, e := range s.bestEdges {
			if e.pairIndex >= 0 && s.sets.Union(e.i, e.j) {
				links = append(links, int(e.pairIndex))
			}
		}
	}
	slices.Sort(links[firstLink:])
	return links
}

// findBestOutgoingEdges removes the edges inside a component from s.edges, and stores each component's highest-scoring
// outgoing edge in s.bestEdges[root]. An entry with no edge has pairIndex -1.
func (s *forestWorkspace) findBestOutgoingEdges() {
	roots, best, kept := s.sets.Roots(), s.bestEdges, s.edges[:0]
	for i := range best {
		best[i].pairIndex = -1
	}
	for _, e := range s.edges {
		a, b := roots[e.i], roots[e.j]
		if a == b {
			continue
		}
		kept = append(kept, e)
		if best[a].pairIndex < 0 || e.score > best[a].score {
			best[a] = e
		}
		if best[b].pairIndex < 0 || e.score > best[b].score {
			best[b] = e
		}
	}
	s.edges = kept
}
