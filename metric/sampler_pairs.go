package metric

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/hinge/hinge"
	"github.com/hinge/hinge/internal/matrix"
	"github.com/hinge/hinge/kernels"
)

// maxPairBatchSize is lower than maxBatchSize, because a batch lists all of its negative pairs.
const maxPairBatchSize = 1 << 12

// NewPairSampler returns a sampler over the given number of rows, which fills batches with both rows of uniformly sampled
// pairs. A pair that is listed twice is sampled twice as often, and a pair with I = J is ignored.
//
// Within a batch, every listed pair is positive. Any other two rows are negatives unless they have a common partner in
// the batch, as two items clicked for one query do. Every batch includes unpaired rows in proportion to their count,
// up to a quarter of the batch.
//
// Each sampled pair also adds one of the rows that opts.Negatives lists for its two rows. An explicit negative applies
// even if the two rows have a common partner, but not if they are also listed in pairs.
func NewPairSampler(rows int, pairs []hinge.Pair, opts SamplerOptions) (*Sampler, error) {
	if err := cmp.Or(opts.checkSizes(rows), checkPairs("pair", pairs, rows, rows), checkPairs("negative pair", opts.Negatives, rows, rows)); err != nil {
		return nil, err
	}
	if opts.BatchSize > maxPairBatchSize || max(len(pairs), len(opts.Negatives)) > math.MaxInt32/4 {
		return nil, fmt.Errorf("%w: got %d pairs and BatchSize %d, but the limits are %d pairs and %d rows", kernels.ErrShape,
			max(len(pairs), len(opts.Negatives)), opts.BatchSize, math.MaxInt32/4, maxPairBatchSize)
	}
	g := &pairSource{batch: hinge.Pairs{Negative: []hinge.Pair{}}} // nil would make every other pair negative
	g.pairs, g.rowLists = listPartners(rows, pairs)
	if len(g.pairs) == 0 {
		return nil, fmt.Errorf("%w: no pair has two distinct rows", hinge.ErrNoPositivePair)
	}
	_, g.explicitNegatives = listPartners(rows, opts.Negatives)
	for row := range rows {
		if len(g.getList(row)) == 0 {
			g.unpaired = append(g.unpaired, row)
		}
	}
	return newSampler(rows, g, opts), nil
}

// listPartners returns the pairs with I ≠ J in sorted order, and each row's sorted adjacency list.
func listPartners(rowCount int, pairs []hinge.Pair) (sorted [][2]int32, partners rowLists) {
	for _, p := range pairs {
		if p.I != p.J {
			sorted = append(sorted, [2]int32{int32(min(p.I, p.J)), int32(max(p.I, p.J))})
		}
	}
	slices.SortFunc(sorted, func(a, b [2]int32) int { return cmp.Or(cmp.Compare(a[0], b[0]), cmp.Compare(a[1], b[1])) })
	return sorted, newRowLists(rowCount, func(addEntry func(list, row int)) {
		for _, p := range sorted {
			addEntry(int(p[0]), int(p[1]))
			addEntry(int(p[1]), int(p[0]))
		}
	})
}

// pairSource is the batchSource for pairs. List i holds the partners of row i in the graph of positive pairs, sorted.
type pairSource struct {
	rowLists
	explicitNegatives rowLists // the adjacency lists of SamplerOptions.Negatives
	pairs             [][2]int32
	unpaired          []int

	batch                    hinge.Pairs
	adjacency, withinTwoHops bitMatrix // for the current batch: positive pairs, and paths of at most two pairs
}

func (g *pairSource) countEpochRows() int { return 2 * len(g.pairs) }

func (g *pairSource) getRowLists() []rowLists { return []rowLists{g.rowLists, g.explicitNegatives} }

func (g *pairSource) isExplicitNegative(a, b int) bool {
	return g.explicitNegatives.hasRow(a, b) && !g.hasRow(a, b)
}

// isNegative searches all rows for a common partner, not only the batch, because the nearest candidates often have one.
func (g *pairSource) isNegative(a, b int) bool {
	if len(g.getList(a)) > len(g.getList(b)) {
		a, b = b, a
	}
	return g.isExplicitNegative(a, b) ||
		!slices.ContainsFunc(g.getList(a), func(partner int32) bool { return int(partner) == b || g.hasRow(b, int(partner)) })
}

func (g *pairSource) sampleBatchRows(rng *rand.Rand, dst *rowSet, size int, pairsOnly bool) {
	if !pairsOnly {
		unpairedFraction := float64(len(g.unpaired)) / float64(len(dst.positions))
		count := min(1+int(unpairedFraction*float64(size)), size/4, len(g.unpaired))
		dst.addRandomRows(rng, count, len(g.unpaired), func(i int) int { return g.unpaired[i] })
	}
	for capacity := size - len(dst.rows); capacity >= 2; capacity -= 2 {
		p := g.pairs[rng.IntN(len(g.pairs))]
		dst.addRow(int(p[0]))
		dst.addRow(int(p[1]))
		first, second := g.explicitNegatives.getList(int(p[0])), g.explicitNegatives.getList(int(p[1]))
		if count := len(first) + len(second); count > 0 && capacity > 2 && !pairsOnly {
			if index := rng.IntN(count); index < len(first) {
				dst.addRow(int(first[index]))
			} else {
				dst.addRow(int(second[index-len(first)]))
			}
			capacity--
		}
	}
}

func (g *pairSource) buildBatch(set *rowSet) Batch {
	n := len(set.rows)
	g.adjacency.resetToSize(n)
	g.withinTwoHops.resetToSize(n)
	g.batch.Positive, g.batch.Negative = g.batch.Positive[:0], g.batch.Negative[:0]
	for i := range n {
		g.adjacency.setBit(i, i)
		g.linkLaterRows(set, i)
	}
	for _, p := range g.batch.Positive {
		g.withinTwoHops.unionRow(p.I, g.adjacency.getRow(p.J))
		g.withinTwoHops.unionRow(p.J, g.adjacency.getRow(p.I))
	}
	for i := range n {
		for j := i + 1; j < n; j++ {
			if !g.withinTwoHops.hasBit(i, j) || g.isExplicitNegative(set.rows[i], set.rows[j]) {
				g.batch.Negative = append(g.batch.Negative, hinge.Pair{I: i, J: j})
			}
		}
	}
	return Batch{Rows: set.rows, Pairs: &g.batch}
}

// linkLaterRows records the positive pairs (i, j) with j > i, where i and j are indices into set.rows.
func (g *pairSource) linkLaterRows(set *rowSet, i int) {
	linkRow := func(j int) {
		if j > i && !g.adjacency.hasBit(i, j) {
			g.adjacency.setBit(i, j)
			g.adjacency.setBit(j, i)
			g.batch.Positive = append(g.batch.Positive, hinge.Pair{I: i, J: j})
		}
	}
	row := set.rows[i]
	if partners := g.getList(row); len(partners) <= 8*len(set.rows) {
		for _, partner := range partners {
			linkRow(int(set.positions[partner]) - 1)
		}
		return
	}
	// A high-degree row is in many batches, so its adjacency list is binary-searched instead of scanned.
	for j := i + 1; j < len(set.rows); j++ {
		if g.hasRow(row, set.rows[j]) {
			linkRow(j)
		}
	}
}

type bitMatrix struct {
	stride int
	words  []uint64
}

func (m *bitMatrix) resetToSize(n int) {
	m.stride = matrix.CeilDiv(n, 64)
	m.words = matrix.Resize(m.words, n*m.stride)
	matrix.Clear(m.words)
}

func (m *bitMatrix) getRow(i int) []uint64 { return m.words[i*m.stride:][:m.stride] }
func (m *bitMatrix) setBit(i, j int)       { m.getRow(i)[j>>6] |= 1 << (j & 63) }
func (m *bitMatrix) hasBit(i, j int) bool  { return m.getRow(i)[j>>6]>>(j&63)&1 != 0 }

// unionRow ORs bits into row i.
func (m *bitMatrix) unionRow(i int, bits []uint64) {
	for index, word := range bits {
		m.getRow(i)[index] |= word
	}
}
