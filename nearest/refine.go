package nearest

import (
	"math/bits"
	"slices"

	"github.com/hinge/hinge/asm"
	"github.com/hinge/hinge/internal/matrix"
	"github.com/hinge/hinge/internal/pairwise"
	"github.com/hinge/hinge/nearest/internal/prefilter"
)

// Every returned distance comes from pairwise.RowScanner, in calls of at most pairwise.ChooseBatchRows rows.
// That makes its bits depend only on its query and its row.

// slotRange is the slots from, from + step, and so on of one segment: size slots in all.
type slotRange struct {
	segment          *segment
	from, size, step int
}

func (p slotRange) sliceRange(offset, maxSize int) slotRange {
	return slotRange{p.segment, p.from + offset*p.step, min(maxSize, p.size-offset), p.step}
}

func (p slotRange) getSource() pairwise.Source {
	rows := p.segment.rows.Slice(p.from, p.from+p.size)
	rows.Stride *= p.step
	return rows
}

// scanExhaustively computes the distance from each of queries [first, end) to every row of the range, and collects the results.
func (s *searcher) scanExhaustively(first, end int, rows slotRange) {
	for offset := 0; offset < rows.size; offset += s.batchRows {
		chunk := rows.sliceRange(offset, s.batchRows)
		source, distances := chunk.getSource(), s.distances[:chunk.size]
		values := source.View(&s.widened, 0, chunk.size)
		for i := first; i < end && s.ctx.Err() == nil; i++ {
			if s.isTopKFinal(i, chunk) {
				continue
			}
			if s.cols == 0 {
				matrix.Fill(distances, pairwise.ComputeDistance(nil, nil, s.metric))
			} else if s.scanner.ComputeDistances(s.ctx, distances, 1, s.queryGroup.Row(i), values, s.metric) != nil {
				return
			}
			s.collectDistances(i, chunk, distances)
		}
	}
}

// collectDistances pushes rows, at the given distances, to query i's top k. It overwrites distances.
func (s *searcher) collectDistances(i int, rows slotRange, distances []float32) {
	seg := rows.segment
	s.markAboveLimit(distances, s.computeCostLimit(i, seg, distances))
	s.candidates = listUnmarked(s.candidates, s.marks, 0, len(distances))
	keptCount, allowsAll := 0, !s.isFiltered && !s.isSelfSearch && seg.tombstones == nil
	for _, j := range s.candidates {
		if slot := rows.from + int(j)*rows.step; allowsAll || !seg.hasTombstone(slot) && s.isAllowed(i, seg, slot) {
			s.candidates[keptCount], distances[keptCount] = int32(slot), distances[j]
			keptCount++
		}
	}
	s.topKs[i].pushCandidates(seg.base, s.candidates[:keptCount], distances, s.getCostSign(), &s.sorter)
}

// computeCostLimit returns a cost above which none of distances can enter query i's top k. If the query has no threshold yet,
// it derives one from distances, which avoids inserting and evicting most of them.
func (s *searcher) computeCostLimit(i int, seg *segment, distances []float32) float32 {
	b := &s.topKs[i]
	if b.threshold != maxSortKey || s.isFiltered || seg.tombstones != nil {
		return b.threshold.getCost()
	}
	rank := b.k
	if s.isSelfSearch {
		rank++
	}
	if b.k > maxInsertionK {
		return s.bisectCostLimit(distances, rank)
	}
	return asm.SelectKthGroupMinimum(distances, s.minima[:], s.getCostSign(), rank)
}

// bisectCostLimit returns a cost with at least rank of distances below it, and ideally few more, or NaN if it finds none.
func (s *searcher) bisectCostLimit(distances []float32, rank int) float32 {
	const maxRounds = 10
	limit, sign := maxSortKey.getCost(), s.getCostSign()
	distances = distances[:len(distances)&-prefilter.MarkBits]
	if len(distances) < 2*rank {
		return limit
	}
	low, high := asm.SelectKthGroupMinimum(distances, s.minima[:], sign, 1), -asm.SelectKthGroupMinimum(distances, s.minima[:], -sign, 1)
	s.marks = matrix.Resize(s.marks, len(distances)/prefilter.MarkBits)
	for range maxRounds {
		middle, belowCount := low/2+high/2, 0
		asm.MarkAboveLimit(s.marks, distances, -sign, -middle)
		for _, word := range s.marks {
			belowCount += bits.OnesCount64(word)
		}
		if belowCount < rank {
			low = middle
			continue
		}
		limit, high = middle, middle
		if belowCount <= rank+rank/8 {
			break
		}
	}
	return limit
}

// isTopKFinal reports whether query i already has k neighbours at distance 0, all at locations before rows.
func (s *searcher) isTopKFinal(i int, rows slotRange) bool {
	return s.metric != pairwise.Dot && s.topKs[i].threshold < makeSortKey(0, rows.segment.base+rowLocation(rows.from))
}

// noRefineLevel is greater than every quantizer level, so refineCandidates skips the codes.
const noRefineLevel = prefilter.MaxLevels

// candidateCounts counts the rows that passed the block scan, had their exact distance computed, and entered the top k.
type candidateCounts struct{ passed, scored, accepted int }

func (t *candidateCounts) addCounts(o candidateCounts) {
	*t = candidateCounts{t.passed + o.passed, t.scored + o.scored, t.accepted + o.accepted}
}

// refineCandidates prunes s.candidates, which must be live slots of seg, with the codes of level and all finer levels.
// It computes exact distances for the rest, and pushes them to query i's top k.
func (s *searcher) refineCandidates(i int, seg *segment, level int) (counts candidateCounts) {
	const refineBatchRows = 512
	b, query := &s.topKs[i], s.queryGroup.Row(i)
	counts.passed = len(s.candidates)
	for remaining := s.candidates; len(remaining) > 0 && s.ctx.Err() == nil; {
		batch := remaining[:min(len(remaining), s.batchRows)]
		if level < noRefineLevel && b.threshold != maxSortKey {
			batch = remaining[:min(len(remaining), refineBatchRows)]
		}
		remaining = remaining[len(batch):]
		for n := level; n < noRefineLevel && n < seg.codes.Quantizer.LevelCount() && b.threshold != maxSortKey && len(batch) > 0; n++ {
			batch = s.queryCodes.Refine(&seg.codes, n, i, b.threshold.getCost(), batch)
		}
		if s.isFiltered || b.selfLocation.segmentIndex() == seg.base.segmentIndex() {
			batch = slices.DeleteFunc(batch, func(slot int32) bool { return !s.isAllowed(i, seg, int(slot)) })
		}
		for counts.scored += len(batch); len(batch) > 0; {
			if !s.hasIDList && s.isTopKFinal(i, slotRange{segment: seg, from: int(batch[0])}) {
				return counts
			}
			chunk := batch[:min(len(batch), s.batchRows)]
			batch = batch[len(chunk):]
			if s.cols == 0 {
				matrix.Fill(s.distances, pairwise.ComputeDistance(nil, nil, s.metric))
			} else {
				s.scanner.ScanIndexed(s.ctx, s.distances, query, &seg.rows, chunk, s.metric)
			}
			counts.accepted += b.pushCandidates(seg.base, chunk, s.distances, s.getCostSign(), &s.sorter)
		}
	}
	return counts
}

// selectCandidates sets s.candidates to the live, unmarked slots of rows, whose step must be 1.
func (s *searcher) selectCandidates(marks []uint64, rows slotRange) {
	s.candidates = listUnmarked(s.candidates, marks, rows.from, rows.from+rows.size)
	if seg := rows.segment; seg.tombstones != nil {
		liveCount := 0
		for _, slot := range s.candidates {
			s.candidates[liveCount] = slot
			liveCount += int(^seg.tombstones[slot>>6] >> (slot & 63) & 1)
		}
		s.candidates = s.candidates[:liveCount]
	}
}

// isAllowed reports whether the slot passes Only and Filter for query i, and is not the query's own row.
func (s *searcher) isAllowed(i int, seg *segment, slot int) bool {
	if seg.base+rowLocation(slot) == s.topKs[i].selfLocation {
		return false
	}
	if !s.isFiltered {
		return true
	}
	id := seg.getID(slot)
	return (s.Only == nil || s.Only.Has(id)) && (s.Filter == nil || s.Filter(s.firstQuery+s.groupStart+i, id))
}

// markAboveLimit marks the distances whose cost is above limit. The capacity of distances must extend to a whole cache line.
func (s *searcher) markAboveLimit(distances []float32, limit float32) {
	s.marks = matrix.Resize(s.marks, matrix.CeilDiv(len(distances), prefilter.MarkBits))
	asm.MarkAboveLimit(s.marks, distances[:matrix.RoundUp(len(distances), matrix.CacheLineFloats)], s.getCostSign(), limit)
}

// listUnmarked overwrites previous with the slots in [from, to) whose bit is clear. Bit 0 corresponds to from.
func listUnmarked(previous []int32, marks []uint64, from, to int) []int32 {
	const unroll = 8
	marks = marks[:matrix.CeilDiv(to-from, prefilter.MarkBits)]
	if tailBits := uint(to-from) % prefilter.MarkBits; tailBits != 0 {
		marks[len(marks)-1] |= ^uint64(0) << tailBits
	}
	list, count := matrix.Resize(previous, to-from+unroll), 0
	if len(previous) < 2*len(marks) {
		for w := 0; w < len(marks); w++ {
			for w+4 < len(marks) && marks[w]&marks[w+1]&marks[w+2]&marks[w+3] == ^uint64(0) {
				w += 4
			}
			for word := ^marks[w]; word != 0; word, count = word&(word-1), count+1 {
				list[count] = int32(from + w*prefilter.MarkBits + bits.TrailingZeros64(word))
			}
		}
		return list[:count]
	}
	// The previous list was long, so this one probably is. Writing unroll entries at a time, with the excess overwritten later,
	// avoids an unpredictable branch.
	for w, word := range marks {
		word, first := ^word, int32(from+w*prefilter.MarkBits)
		end := count + bits.OnesCount64(word)
		popSlot := func() int32 {
			bit := bits.TrailingZeros64(word | 1<<63)
			word &= word - 1
			return first + int32(bit)
		}
		for more := true; more; count, more = count+unroll, count+unroll < end {
			out := (*[unroll]int32)(list[count:])
			out[0], out[1], out[2], out[3] = popSlot(), popSlot(), popSlot(), popSlot()
			out[4], out[5], out[6], out[7] = popSlot(), popSlot(), popSlot(), popSlot()
		}
		count = end
	}
	return list[:count]
}
