package forest

import (
	"slices"
	"testing"

	"github.com/hinge/hinge/hingetest"
	"github.com/hinge/hinge/internal/modeltest"
	"github.com/hinge/hinge/internal/partition"
	"github.com/hinge/hinge/model/internal/design"
	"github.com/hinge/hinge/model/internal/lineartest"
)

// listLinkFeatures returns the links' features as a sparse vector with repeated indices, without summing them.
func listLinkFeatures(d *design.Design, firstRow int, links []int) (sum design.SparseVector) {
	for _, link := range links {
		row := make([]float32, d.Dim())
		d.AddScaledRow(row, firstRow+link, 0, 1)
		for col, value := range row {
			sum.Index, sum.Value = append(sum.Index, int32(col)), append(sum.Value, value)
		}
	}
	return sum
}

// enumerateForests returns every acyclic subset of g.Pairs.
func enumerateForests(p *problem, i int, g Graph) []output {
	var all []output
	var sets partition.DisjointSets
	for subset := range 1 << len(g.Pairs) {
		sets.Reset(g.Items)
		var links []int
		acyclic := true
		for pairIndex, pair := range g.Pairs {
			if subset>>pairIndex&1 == 1 {
				links, acyclic = append(links, pairIndex), acyclic && sets.Union(pair.I, pair.J)
			}
		}
		if acyclic {
			all = append(all, output{links, listLinkFeatures(p.design, p.examples[i].firstRow, links)})
		}
	}
	return all
}

func TestInferenceMatchesEnumeration(t *testing.T) {
	// In the second graph, no candidate pair connects item 5 to its cluster, and one pair is duplicated.
	candidates := []Pair{{0, 1}, {2, 1}, {2, 3}, {3, 0}, {4, 5}, {1, 0}, {4, 2}}
	clusters := [][]int{{7, 7, -1, 7, -1}, {0, 0, 0, 1, 1, 0}, {3}}
	expectedLinkCounts := []int{3, 2, 0}
	for _, sparse := range []bool{false, true} {
		for _, cols := range []int{1, 9} {
			graphs := []Graph{{Items: 5, Pairs: AllPairs(5)}, {Items: 6, Pairs: candidates}, {Items: 1}}
			for i := range graphs {
				x := lineartest.GenerateRows(uint64(i), len(graphs[i].Pairs), cols)
				if sparse {
					graphs[i].Sparse = lineartest.ConvertToSparse(x)
				} else {
					graphs[i].Dense = x
				}
			}
			p := modeltest.Must[[]*problem](t)(newProblems(graphs, clusters, Options{Penalty: 0.3}))[0]
			matchesLabel := func(i int, y output) bool {
				return len(y.links) == expectedLinkCounts[i] && !slices.ContainsFunc(y.links, func(link int) bool {
					pair := graphs[i].Pairs[link]
					return clusters[i][pair.I] != clusters[i][pair.J]
				})
			}
			if err := hingetest.CheckLatent(p, func(i int) []output { return enumerateForests(p, i, graphs[i]) }, matchesLabel); err != nil {
				t.Errorf("sparse %v, %d columns: %v", sparse, cols, err)
			}
			if actual := p.Loss(0, output{links: []int{0, 1}}); actual != 5-2-1+0.3 {
				t.Errorf("one within-cluster link and one cross-cluster link: got loss %v, expected 2.3", actual)
			}
		}
	}
}

func FuzzSpanningForestMatchesKruskal(f *testing.F) {
	f.Add([]byte("a spanning forest, with ties and parallel edges too"))
	f.Fuzz(func(t *testing.T, data []byte) {
		const items = 12
		var s forestWorkspace
		for pairIndex := range len(data) / 3 {
			s.addEdge(Pair{int32(data[3*pairIndex] % items), int32(data[3*pairIndex+1] % items)}, pairIndex, float32(data[3*pairIndex+2]%4)-2)
		}
		var sets partition.DisjointSets
		var expected []int
		sets.Reset(items)
		for _, e := range slices.SortedStableFunc(slices.Values(s.edges), func(a, b edge) int { return int(b.score - a.score) }) {
			if sets.Union(e.i, e.j) {
				expected = append(expected, int(e.pairIndex))
			}
		}
		slices.Sort(expected)
		if actual := s.appendSpanningForest(nil, items); !slices.Equal(actual, expected) {
			t.Errorf("got %v, expected %v", actual, expected)
		}
	})
}
