package nearest

import (
	"github.com/hinge/hinge/internal/matrix"
	"github.com/hinge/hinge/nearest/internal/prefilter"
)

// These limits keep a block of rows, or of their codes, in the L2 cache while every query of a group scans it.
const blockFloats, blockCodeBytes, blockRows = 128 << 10, 128 << 10, 2048

// scanSegments searches s.scanOrder for queries [first, end) of the group. For each block it uses the cheapest method
// that is still selective: a prefilter level, float32 tiles, or an exhaustive scan.
func (s *searcher) scanSegments(first, end int) {
	s.backoffs = [prefilter.MaxLevels]backoffState{}
	for n := range s.scanOrder {
		rows := s.scanOrder[n].slotRange
		if seg := rows.segment; s.isPruning && seg.encodedCount > rows.from && seg.codes.Quantizer.IsActive() {
			quantized := rows.sliceRange(0, seg.encodedCount-rows.from)
			s.scanQuantized(first, end, quantized)
			rows = rows.sliceRange(quantized.size, rows.size)
		}
		s.scanBlocks(first, end, rows, min(blockFloats/max(s.cols, 1), blockRows), false)
	}
}

func (s *searcher) scanQuantized(first, end int, rows slotRange) {
	const cachedBytes = 1 << 20
	codes := &rows.segment.codes
	qz, hasThreshold := codes.Quantizer, s.topKs[first].threshold != maxSortKey
	if s.hasDrift && hasThreshold && s.canSkipSegment(first, end, codes) {
		return
	}
	if level, _ := getLevelRange(end-first, qz); !hasThreshold && level+1 < qz.LevelCount() {
		// The larger the block that gives the initial thresholds, the fewer candidates there are to refine.
		firstBlock := rows
		if end-first > 1 {
			firstBlock = rows.sliceRange(0, cachedBytes/qz.RecordBytes(0)&-prefilter.MarkBits)
		}
		s.scanBlocks(first, end, firstBlock, maxSegmentRows, true)
		rows = rows.sliceRange(firstBlock.size, rows.size)
	}
	s.scanBlocks(first, end, rows, chooseCodeBlockRows(end-first, qz), true)
}

// canSkipSegment reports whether the bounding ball of codes is beyond the threshold of each of queries [first, end).
func (s *searcher) canSkipSegment(first, end int, codes *prefilter.Codes) bool {
	if s.queryCodes.Prepare(s.ctx, codes.Quantizer, s.queryGroup, codes.Quantizer.LevelCount()-1) != nil {
		return true
	}
	for i := first; i < end; i++ {
		if !s.queryCodes.AreAllAboveCost(codes, i, s.topKs[i].threshold.getCost()) {
			return false
		}
	}
	return true
}

// scanBlocks splits rows into blocks of at most about size rows, and searches them in bit-reversed order.
func (s *searcher) scanBlocks(first, end int, rows slotRange, size int, usePrefilter bool) {
	if rows.size == 0 {
		return
	}
	size, blocks := matrix.SplitEvenly(rows.size, size, prefilter.MarkBits)
	var block slotRange
	advanceBlock := func(nextBlock slotRange) {
		if block.size > 0 && s.ctx.Err() == nil {
			nextQuery := first
			if usePrefilter {
				nextQuery = s.prefilterBlock(first, end, block, nextBlock)
			}
			s.scanUnquantized(nextQuery, end, block)
		}
		block = nextBlock
	}
	for n := range iterateBitReversed(blocks) {
		advanceBlock(rows.sliceRange(n*size, size))
	}
	advanceBlock(slotRange{})
}

// scanUnquantized searches rows for queries [first, end) without the prefilter.
func (s *searcher) scanUnquantized(first, end int, rows slotRange) {
	if s.isPruning && s.shouldUseTiles(end-first) {
		s.pruneWithTiles(first, end, rows)
	} else if first < end {
		s.scanExhaustively(first, end, rows)
	}
}
