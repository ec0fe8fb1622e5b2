package lifted

import (
	"fmt"
	"math"
	"slices"

	"github.com/hinge/hinge/internal/matrix"
)

const signBit = 1 << 31

// ignoredPair is the signed distance of a pair that is neither positive nor negative.
var ignoredPair = float32(math.Inf(1))

// span is the range of positions [from, to).
type span struct{ from, to int32 }

func (s span) getLength() int64 { return int64(max(s.to-s.from, 0)) }

// getPaddedLength returns the length, rounded up to full cache lines.
func (s span) getPaddedLength() int {
	return matrix.RoundUp(int(s.getLength()), matrix.CacheLineFloats)
}

func (s span) clipTo(from, to int) span { return span{max(s.from, int32(from)), min(s.to, int32(to))} }

// extendTo returns the smallest span that contains both s and o.
func (s span) extendTo(o span) span {
	switch {
	case s.getLength() == 0:
		return o
	case o.getLength() == 0:
		return s
	}
	return span{min(s.from, o.from), max(s.to, o.to)}
}

// edge is an entry of a row's adjacency list: twice the partner's position, plus 1 if the pair is positive.
type edge int32

func (e edge) getPosition() int { return int(e >> 1) }
func (e edge) isPositive() bool { return e&1 == 1 }

// classSpans is the positions that have one label, in the batch and in the bank.
type classSpans struct{ batch, bank span }

// pairIndex gives the type of each pair of positions: positive, negative or ignored.
type pairIndex struct {
	labelOrder
	positiveCount, negativeCount int64
	classes                      []classSpans // sorted by label
	classIDs                     []int32      // the index in classes, by position

	listed, listedNegatives bool
	edges                   []edge // CSR adjacency lists: position i has edges[edgeOffsets[i]:edgeOffsets[i+1]], sorted
	edgeOffsets             []int
}

func (r *pairIndex) buildIndex(in *Input) error {
	r.sortRows(in)
	r.listed, r.listedNegatives = in.Listed, in.ListedNegatives
	sameLabelPairs := r.findClasses()
	batch, bank := int64(r.batchRows), int64(len(r.source)-r.batchRows)
	r.positiveCount, r.negativeCount = sameLabelPairs, batch*(batch-1)/2+batch*bank-sameLabelPairs
	if !in.Listed {
		return nil
	}
	if err := r.buildAdjacency(in); err != nil {
		return err
	}
	return r.countListedPairs()
}

// findClasses fills r.classes and r.classIDs, and returns the number of pairs with equal labels.
func (r *pairIndex) findClasses() (pairs int64) {
	r.classes, r.classIDs = r.classes[:0], matrix.Resize(r.classIDs, matrix.RoundUp(len(r.source), matrix.CacheLineFloats))
	labels, classIDs := r.labels, r.classIDs
	scanClass := func(from, end, label int) span {
		to, classID := from, int32(len(r.classes))
		for ; to < end && labels[to] == label; to++ {
			classIDs[to] = classID
		}
		return span{int32(from), int32(to)}
	}
	for i, j := 0, r.batchRows; i < r.batchRows || j < len(r.source); {
		label := math.MaxInt
		if i < r.batchRows {
			label = labels[i]
		}
		if j < len(r.source) {
			label = min(label, labels[j])
		}
		batch, bank := scanClass(i, r.batchRows, label), scanClass(j, len(r.source), label)
		r.classes = append(r.classes, classSpans{batch, bank})
		pairs += batch.getLength()*(batch.getLength()-1)/2 + batch.getLength()*bank.getLength()
		i, j = int(batch.to), int(bank.to)
	}
	return pairs
}

// buildAdjacency adds each listed pair to the adjacency lists of both its rows, and removes duplicates.
func (r *pairIndex) buildAdjacency(in *Input) error {
	r.edgeOffsets = matrix.Resize(r.edgeOffsets, len(r.source)+2)
	matrix.Clear(r.edgeOffsets)
	cursors := r.edgeOffsets[1:]
	lists := [2][]Pair{in.Negative, in.Positive}
	for kind, list := range lists {
		for k, pair := range list {
			if problem := in.checkPair(pair); problem != "" {
				return fmt.Errorf("%w: %s pair %d, (%d, %d), %s", ErrPair, [2]string{"negative", "positive"}[kind], k, pair.I, pair.J, problem)
			}
			cursors[r.position[pair.I]+1]++
			cursors[r.position[pair.J]+1]++
		}
	}
	for i := 1; i < len(cursors); i++ {
		cursors[i] += cursors[i-1]
	}
	r.edges = matrix.Resize(r.edges, cursors[len(r.source)])
	for kind, list := range lists {
		for _, pair := range list {
			i, j := r.position[pair.I], r.position[pair.J]
			r.edges[cursors[i]] = edge(2*j) + edge(kind)
			cursors[i]++
			r.edges[cursors[j]] = edge(2*i) + edge(kind)
			cursors[j]++
		}
	}
	edgeCount := 0
	for i := range r.source {
		edges := r.getEdges(i)
		slices.Sort(edges)
		// A row that is paired with its own duplicate in the bank gives a self-loop.
		edges = slices.DeleteFunc(slices.Compact(edges), func(entry edge) bool { return entry.getPosition() == i })
		r.edgeOffsets[i] = edgeCount
		for _, entry := range edges { // one row may have millions of edges, and the built-in copy cannot be preempted
			r.edges[edgeCount] = entry
			edgeCount++
		}
	}
	r.edgeOffsets[len(r.source)] = edgeCount
	return nil
}

func (in *Input) checkPair(pair Pair) (problem string) {
	switch {
	case min(pair.I, pair.J) < 0 || max(pair.I, pair.J) >= in.Z.Rows+in.Bank.Rows:
		return "has a row index out of range"
	case pair.I == pair.J:
		return "pairs a row with itself"
	case min(pair.I, pair.J) >= in.Z.Rows:
		return "has no row of the batch"
	}
	return ""
}

func (r *pairIndex) getEdges(i int) []edge { return r.edges[r.edgeOffsets[i]:r.edgeOffsets[i+1]] }

func (r *pairIndex) countListedPairs() error {
	r.positiveCount = 0
	if r.listedNegatives {
		r.negativeCount = 0
	}
	for i := range r.batchRows {
		edges := r.getEdgesWithin(i, i+1, len(r.source))
		for k, entry := range edges {
			j := entry.getPosition()
			if k > 0 && edges[k-1].getPosition() == j {
				return fmt.Errorf("%w: (%d, %d) is listed as both positive and negative", ErrPair, r.source[i], r.source[j])
			}
			if !entry.isPositive() {
				r.negativeCount++
				continue
			}
			r.positiveCount++
			if !r.listedNegatives && r.labels[i] != r.labels[j] {
				r.negativeCount--
			}
		}
	}
	return nil
}

func (r *pairIndex) getEdgesWithin(i, from, to int) []edge {
	edges := r.getEdges(i)
	first, _ := slices.BinarySearch(edges, edge(2*from))
	end, _ := slices.BinarySearch(edges, edge(2*to))
	return edges[first:end]
}

// findPositivesWithin returns a span that contains the positive partners in [from, to) of the positions first to last inclusive,
// and an upper bound on the number of those pairs.
func (r *pairIndex) findPositivesWithin(first, last, from, to int) (partners span, count int) {
	if !r.listed {
		firstClass, lastClass := &r.classes[r.classIDs[first]], &r.classes[r.classIDs[last]]
		batch := span{firstClass.batch.from, lastClass.batch.to}.clipTo(from, to)
		bank := span{firstClass.bank.from, lastClass.bank.to}.clipTo(from, to)
		return batch.extendTo(bank), (last + 1 - first) * int(batch.getLength()+bank.getLength())
	}
	for i := first; i <= last; i++ {
		for _, entry := range r.getEdgesWithin(i, from, to) {
			if entry.isPositive() {
				partners = partners.extendTo(span{int32(entry.getPosition()), int32(entry.getPosition() + 1)})
				count++
			}
		}
	}
	return partners, count
}

// findPositiveSpans stores in spans, for each group of rows, the [from, to) range of cols that contains its positive partners
// at later positions. It returns an upper bound on the number of those pairs, which is 0 if the block has none.
func (r *pairIndex) findPositiveSpans(spans []int32, rows, cols span) (total int) {
	if !r.listed {
		if partners, _ := r.findPositivesWithin(int(rows.from), int(rows.to-1), int(cols.from), int(cols.to)); partners.getLength() == 0 {
			return 0
		}
	}
	for k, first := 0, int(rows.from); k < len(spans); k, first = k+2, first+groupRows {
		partners, count := r.findPositivesWithin(first, min(first+groupRows, int(rows.to))-1, max(int(cols.from), first+1), int(cols.to))
		spans[k], spans[k+1] = 0, 0
		if partners.getLength() > 0 {
			spans[k], spans[k+1] = partners.from-cols.from, partners.to-cols.from
			total += count
		}
	}
	return total
}

// encodePairTypes converts distances, from position i to the positions from first on (which exclude i), to signed distances:
// it negates those of positive pairs, and sets those of ignored pairs to +Inf.
func (r *pairIndex) encodePairTypes(i, first int, distances []float32) {
	end, rowClass := first+len(distances), r.classes[r.classIDs[i]]
	sliceClass := func(part span, from, to int) []float32 {
		if s := part.clipTo(from, to); s.getLength() > 0 {
			return distances[int(s.from)-first : int(s.to)-first]
		}
		return nil
	}
	if !r.listed {
		negateValues(sliceClass(rowClass.batch, first, end))
		negateValues(sliceClass(rowClass.bank, first, end))
		return
	}
	encodeUnlisted := func(from, to int) {
		if r.listedNegatives {
			matrix.Fill(distances[from-first:to-first], ignoredPair)
			return
		}
		matrix.Fill(sliceClass(rowClass.batch, from, to), ignoredPair)
		matrix.Fill(sliceClass(rowClass.bank, from, to), ignoredPair)
	}
	from := first
	for _, entry := range r.getEdgesWithin(i, first, end) {
		encodeUnlisted(from, entry.getPosition())
		if entry.isPositive() {
			negateValues(distances[entry.getPosition()-first:][:1])
		}
		from = entry.getPosition() + 1
	}
	encodeUnlisted(from, end)
}

func negateValues(x []float32) {
	for i, v := range x {
		x[i] = -v
	}
}
