package prefilter

import (
	"github.com/hinge/hinge/asm"
	"github.com/hinge/hinge/internal/matrix"
)

// block is the range of rows being scanned, at one level.
type block struct {
	activeLevel *queryLevel
	rows        int // a multiple of MarkBits
	// Level 0 has only panels. Later levels have records, which ensurePanels transposes on demand.
	panels, records, prefetch []uint32
	transposed, laneMarks     []uint32
	laneTerms                 []float32
	totals                    []int32

	scoredQuery int // the query that scores and errorBounds belong to
	buffers     [2]matrix.Buffer
	scores      []float32
	errorBounds []float32
	minima      [32]float32
}

// LoadBlock selects rows [from, to) as the block, at a level that Prepare has covered. from must be a multiple of MarkBits.
// Bit 0 of a block's marks is its first row, and the bits past its last row are undefined.
func (q *Queries) LoadBlock(c *Codes, level, from, to int) {
	q.activeLevel, q.rows = &q.levels[level], matrix.RoundUp(to-from, MarkBits)
	recordWords := q.activeLevel.recordWords()
	q.panels, q.prefetch = c.levels[level][from*recordWords:][:q.rows*recordWords], nil
	q.records = nil
	if level > 0 {
		q.panels, q.records = nil, q.panels
	}
}

func (q *Queries) ensurePanels() {
	if q.panels == nil {
		// A slice this large starts on a cache line.
		q.transposed = matrix.Resize(q.transposed, max(len(q.records), matrix.MaxValuesPerCall))
		transposeToPanels(q.transposed, q.records, q.activeLevel.recordWords())
		q.panels = q.transposed[:len(q.records)]
	}
}

// StripLimits returns the maximum number of queries per MarkStrip call for this block, and the minimum that is efficient.
func (q *Queries) StripLimits() (maxQueries, minQueries int) {
	if q.usesQueryLanes() {
		return asm.Lanes(), 1
	}
	return asm.StripRows(), MinStripQueries
}

// MinStripQueries is the minimum number of queries for a strip of the register tile. Fewer are scanned one at a time.
const MinStripQueries = 3

// usesQueryLanes reports whether the queries go in the vector lanes, being too few to amortise transposing records to panels.
func (q *Queries) usesQueryLanes() bool {
	return q.records != nil && q.count <= min(3*asm.Lanes(), 32)
}

// SetPrefetchRange makes MarkStrip prefetch rows [from, to), which are the next block, at the level of the current one.
func (q *Queries) SetPrefetchRange(c *Codes, level, from, to int) {
	recordWords := c.Quantizer.levels[level].recordWords()
	q.prefetch = c.levels[level][from*recordWords : to*recordWords]
}

// MarkStrip marks the block's rows whose cost for query first + i is provably above costs[i], and clears the other bits.
// first must be a multiple of StripLimits' maxQueries, and marks must have maxQueries rows of stride words.
func (q *Queries) MarkStrip(marks []uint64, stride, first int, costs []float32) {
	l, width := q.activeLevel, asm.PanelWidth()
	height, _ := q.StripLimits()
	if len(l.strips) == 0 && q.usesQueryLanes() {
		q.interleaveQueries(l, height, 2)
	} else if len(l.strips) == 0 {
		q.interleaveQueries(l, height, 1)
	}
	for i, cost := range costs {
		q.getQueryTerms(l, first+i, cost)
	}
	strip := l.strips[first/height*l.stripWords:]
	q.totals = matrix.Resize(q.totals, height*width)
	if q.usesQueryLanes() {
		q.markRecords(marks, stride, strip, l.terms[termCount*first:][:termCount*len(costs)])
		return
	}
	q.ensurePanels()
	prefetch, panelCount := q.panels, q.rows/width
	if len(q.prefetch) > 0 {
		prefetch, q.prefetch = q.prefetch, q.prefetch[min(panelCount*l.level.words*matrix.CacheLineFloats, len(q.prefetch)):]
	}
	asm.PrefilterStrip(marks, stride, l.terms[termCount*first:], strip, q.panels, prefetch, q.totals,
		panelCount, l.level.words, q.quantizer.getChunkWords(l.level), q.quantizer.format.Int8Dot)
}

// markRecords implements MarkStrip with one query per vector lane.
func (q *Queries) markRecords(marks []uint64, stride int, strip []uint32, terms []float32) {
	l, lanes, words := q.activeLevel, asm.Lanes(), q.rows/MarkBits
	q.laneTerms, q.laneMarks = matrix.Resize(q.laneTerms, termCount*lanes), matrix.Resize(q.laneMarks, 2*words*lanes)
	count, half := len(terms)/termCount, lanes/2
	getLane := func(i int) int { return 2*i&(lanes-1) + min(i&half, 1) }
	for i := range count {
		for n, term := range terms[termCount*i:][:termCount] {
			q.laneTerms[n*lanes+getLane(i)] = term
		}
	}
	asm.PrefilterRecords(q.laneMarks, q.laneTerms, strip, q.records, q.totals, q.rows, l.level.words, q.quantizer.getChunkWords(l.level),
		count <= half, q.quantizer.format.Int8Dot)
	for i := range count {
		halves := q.laneMarks[getLane(i):]
		for w := range words {
			marks[i*stride+w] = uint64(halves[2*w*lanes]) | uint64(halves[(2*w+1)*lanes])<<32
		}
	}
}

// MarkQuery is MarkStrip for the single query i.
func (q *Queries) MarkQuery(marks []uint64, i int, cost float32) {
	q.scorePanels(marks, i, cost, asm.PanelWidth())
}

// ScoreQuery is like MarkQuery, and also keeps the rows' approximate scores for MarkAllButTop and MarkAboveCost.
func (q *Queries) ScoreQuery(marks []uint64, i int, cost float32) {
	q.scorePanels(marks, i, cost, q.rows)
}

// scorePanels scans the block for query i. scoreCount is q.rows to keep every score, or PanelWidth to overwrite them.
func (q *Queries) scorePanels(marks []uint64, i int, cost float32, scoreCount int) {
	q.ensurePanels()
	l, terms := q.activeLevel, q.getQueryTerms(q.activeLevel, i, cost)
	q.scoredQuery, q.scores, q.errorBounds = i, q.buffers[0].Floats(scoreCount), q.buffers[1].Floats(scoreCount)
	step := max(4*matrix.MaxValuesPerCall/l.recordWords()&-MarkBits, MarkBits)
	for from := 0; from < q.rows; from += step {
		rows, offset := min(step, q.rows-from), from%scoreCount
		asm.ScorePanels(marks[from/MarkBits:], q.scores[offset:min(offset+rows, scoreCount)], q.errorBounds[offset:],
			l.getQueryWords(i), q.panels[from*l.recordWords():],
			rows, l.level.words, l.biasCorrections[i], terms[0], terms[1], terms[2], l.nibbles, q.quantizer.format.Int8Dot)
	}
}

// MarkAllButTop marks the block's rows [0, rows), except about count with the best approximate scores.
// It is a heuristic: a marked row may still be a neighbour.
func (q *Queries) MarkAllButTop(marks []uint64, rows, count int) {
	const maxRank = 24 // of the 32 groups of SelectKthGroupMinimum
	chunkSize, chunkCount := matrix.SplitEvenly(rows, matrix.CeilDiv(rows, matrix.CeilDiv(count, maxRank))+MarkBits-1, MarkBits)
	rank := min(matrix.CeilDiv(count, chunkCount), len(q.minima))
	for from := 0; from < rows; from += chunkSize {
		limit := asm.SelectKthGroupMinimum(q.scores[from:min(from+chunkSize, rows)], q.minima[:], -1, rank)
		asm.MarkAboveLimit(marks[from/MarkBits:], q.scores[from:min(from+chunkSize, q.rows)], -1, limit)
	}
}

// MarkAboveCost marks the block's rows in [from, to) that are provably above cost for the query of the last ScoreQuery,
// and clears the other bits. from must be a multiple of MarkBits, and corresponds to bit 0.
func (q *Queries) MarkAboveCost(marks []uint64, from, to int, cost float32) {
	terms := q.getQueryTerms(q.activeLevel, q.scoredQuery, cost)
	asm.MarkScores(marks, q.scores[from:matrix.RoundUp(to, MarkBits)], q.errorBounds[from:], terms[1], terms[2])
}
