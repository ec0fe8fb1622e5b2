package nearest

import (
	"github.com/hinge/hinge/internal/matrix"
	"github.com/hinge/hinge/nearest/internal/prefilter"
)

// The prefilter has low selectivity on a block if one pair in this many is a false positive. The limit depends on
// whether the fallback is the float32 tiles or an exhaustive scan.
const falsePositivePeriodTiles, falsePositivePeriodScan = 6, 2

// backoffState tracks one level during a scan. A level with low selectivity is skipped with exponential backoff.
type backoffState struct{ blocksToSkip, interval int }

func (r *backoffState) recordSelectivity(isLowSelectivity bool) {
	const maxInterval = 64
	r.interval = min(3*r.interval+1, maxInterval)
	if !isLowSelectivity {
		r.interval = 0
	}
	r.blocksToSkip = r.interval
}

// getLevelRange returns the levels [first, end) at which queryCount queries can scan a block. Strips need an int8 level.
func getLevelRange(queryCount int, qz *prefilter.Quantizer) (first, end int) {
	first = qz.FirstStripLevel()
	if queryCount < prefilter.MinStripQueries {
		return 0, 1
	}
	return first, qz.LevelCount()
}

// chooseCodeBlockRows returns the number of rows per block for which the codes stay in cache.
func chooseCodeBlockRows(queryCount int, qz *prefilter.Quantizer) int {
	const maxFinestLevelBytes = 8 * blockCodeBytes
	if queryCount == 1 {
		return 2 * blockRows
	}
	level, _ := getLevelRange(queryCount, qz)
	return min(blockCodeBytes/qz.RecordBytes(level), maxFinestLevelBytes/qz.RecordBytes(qz.LevelCount()-1), blockRows)
}

// prefilterBlock searches rows for queries [first, nextQuery). nextQuery is end unless every level has such low selectivity
// that the remaining queries are faster without the prefilter. nextBlock is prefetched.
func (s *searcher) prefilterBlock(first, end int, rows, nextBlock slotRange) (nextQuery int) {
	codes := &rows.segment.codes
	nextQuery = first
	for level, endLevel := getLevelRange(end-first, codes.Quantizer); level < endLevel && nextQuery < end; level++ {
		if backoff := &s.backoffs[level]; backoff.blocksToSkip > 0 {
			backoff.blocksToSkip--
			continue
		}
		if s.queryCodes.Prepare(s.ctx, codes.Quantizer, s.queryGroup, level) != nil {
			return end
		}
		s.queryCodes.LoadBlock(codes, level, rows.from, rows.from+rows.size)
		s.queryCodes.SetPrefetchRange(codes, level, nextBlock.from, nextBlock.from+nextBlock.size)
		nextQuery = s.prefilterAtLevel(nextQuery, end, rows, level, level+1 < endLevel)
	}
	return nextQuery
}

// prefilterAtLevel searches the loaded block for queries [first, nextQuery), and records the level's selectivity.
func (s *searcher) prefilterAtLevel(first, end int, rows slotRange, level int, hasFiner bool) (nextQuery int) {
	height, minQueries := s.queryCodes.StripLimits()
	qz, stride := rows.segment.codes.Quantizer, matrix.CeilDiv(rows.size, prefilter.MarkBits)
	s.marks, s.costs = matrix.Resize(s.marks, height*stride), matrix.Resize(s.costs, height)
	tolerance := 1.0 / falsePositivePeriodScan
	if hasFiner {
		// The finer level's extra cycles per pair, divided by the cycles to refine one candidate.
		finerBytes, extraBytes := float64(qz.RecordBytes(level+1)), float64(qz.RecordBytes(level+1)-qz.RecordBytes(level))
		tolerance = (extraBytes/128 + finerBytes/5/float64(end-first)) / (16 + finerBytes/32)
	} else if s.shouldUseTiles(end - first) {
		tolerance = 1.0 / falsePositivePeriodTiles
	}
	var totals candidateCounts
	falsePositives, allowedFalsePositives := 0.0, 0.0
	for nextQuery = first; nextQuery < end && falsePositives <= 2*allowedFalsePositives+float64(rows.size) && s.ctx.Err() == nil; {
		// A coarser level may have another strip height, and so may have stopped inside a strip.
		stripStart := nextQuery - nextQuery%height
		strip := s.topKs[stripStart:min(stripStart+height, end)]
		useStrip := stripStart+len(strip)-nextQuery >= minQueries && end-first >= prefilter.MinStripQueries &&
			level >= qz.FirstStripLevel() && s.topKs[nextQuery].threshold != maxSortKey
		if useStrip {
			for i := range strip {
				s.costs[i] = strip[i].threshold.getCost()
			}
			s.queryCodes.MarkStrip(s.marks, stride, stripStart, s.costs[:len(strip)])
		}
		for i := nextQuery - stripStart; i < len(strip); i++ {
			// A query without a threshold says nothing about selectivity.
			hasThreshold := strip[i].threshold != maxSortKey
			counts := s.scanCodeBlock(stripStart+i, rows, level, s.marks[i*stride:][:stride], useStrip)
			if hasThreshold {
				totals.addCounts(counts)
				allowedFalsePositives += tolerance * float64(rows.size)
			}
		}
		nextQuery = stripStart + len(strip)
		falsePositives = float64(totals.scored - totals.accepted)
		if hasFiner {
			falsePositives = float64(totals.passed - totals.scored)
		}
	}
	s.backoffs[level].recordSelectivity(falsePositives > allowedFalsePositives)
	return nextQuery
}

// scanCodeBlock searches the loaded block for query i. If hasMarks is set, marks already holds the pruned rows.
func (s *searcher) scanCodeBlock(i int, rows slotRange, level int, marks []uint64, hasMarks bool) candidateCounts {
	b, seg := &s.topKs[i], rows.segment
	if s.isTopKFinal(i, rows) {
		return candidateCounts{}
	}
	// On candidate overflow, refining the few best estimates gives a much tighter threshold. A coarse level needs more of them.
	seedCount := min(b.k, rows.size) + 2
	if level+1 < seg.codes.Quantizer.LevelCount() {
		seedCount *= 2
	}
	overflowLimit := minRowsPerNeighbor*seedCount + rows.size/8
	if b.threshold != maxSortKey || rows.size <= overflowLimit {
		if !hasMarks {
			s.queryCodes.MarkQuery(marks, i, b.threshold.getCost())
		}
		s.selectCandidates(marks, rows)
		if len(s.candidates) == 0 {
			return candidateCounts{}
		}
		if len(s.candidates) <= overflowLimit || s.hasRadius {
			return s.refineCandidates(i, seg, level+1)
		}
	}
	s.queryCodes.ScoreQuery(marks, i, b.threshold.getCost())
	return s.initializeThreshold(i, rows, level, marks, seedCount)
}

// initializeThreshold refines about seedCount rows with the best approximate scores, and then the remaining rows that
// the resulting threshold does not prune.
func (s *searcher) initializeThreshold(i int, rows slotRange, level int, marks []uint64, seedCount int) candidateCounts {
	const step = 4096 // rows between threshold updates
	s.seedMarks = matrix.Resize(s.seedMarks, len(marks))
	s.queryCodes.MarkAllButTop(s.seedMarks, rows.size, seedCount)
	s.selectCandidates(s.seedMarks, rows)
	counts := s.refineCandidates(i, rows.segment, level+1)
	for offset := 0; offset < rows.size; offset += step {
		chunk := rows.sliceRange(offset, step)
		s.queryCodes.MarkAboveCost(marks, offset, offset+chunk.size, s.topKs[i].threshold.getCost())
		for w, notSeeds := range s.seedMarks[offset/prefilter.MarkBits:][:matrix.CeilDiv(chunk.size, prefilter.MarkBits)] {
			marks[w] |= ^notSeeds
		}
		s.selectCandidates(marks, chunk)
		counts.addCounts(s.refineCandidates(i, rows.segment, level+1))
	}
	return counts
}
