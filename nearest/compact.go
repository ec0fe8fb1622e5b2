package nearest

// Compaction is incremental, and amortised over writes. Each write moves a few live rows out of the segment with the highest
// tombstone fraction, as if by Put, and a segment is dropped once it is empty.
const (
	movesPerChange = 8
	// Compaction starts at one tombstone per rowsPerTombstone live rows, in segments with over one per slotsPerTombstone slots.
	rowsPerTombstone, slotsPerTombstone = 5, 7
	// A large write commits its moves in several transactions, so that emptied segments can be garbage-collected meanwhile.
	movesPerTransaction = 4096
)

// commitTransaction publishes tx as the current snapshot, and does the compaction work for changeCount written rows.
func (ix *Index) commitTransaction(tx transaction, changeCount int) {
	for moveBudget := int64(changeCount) * movesPerChange; ; tx = ix.beginTransaction() {
		moved := tx.compactSegments(int(min(moveBudget, movesPerTransaction)))
		for _, seg := range tx.segments {
			if seg == nil || int(seg.base) != tx.identityPrefix || seg.ids != nil || seg.liveCount < seg.count {
				break
			}
			tx.identityPrefix += seg.count
		}
		ix.current.Store(tx.snapshot)
		moveBudget -= int64(moved)
		if moved < movesPerTransaction {
			return
		}
	}
}

// compactSegments moves at most budget rows, and returns their count.
func (tx *transaction) compactSegments(budget int) (moved int) {
	for seg := tx.selectSegmentToCompact(); seg != nil && moved < budget; seg = tx.selectSegmentToCompact() {
		for seg = tx.getWritableSegment(seg.base.segmentIndex()); seg.liveCount > 0 && moved < budget; moved++ {
			slot := seg.firstLive
			tx.setTombstone(seg.base + rowLocation(slot))
			// Cannot fail: a stored value is within the storage's range.
			_ = tx.appendToTail(&tx.tails[compactionTail], seg.getID(slot), seg.rows.View(&tx.scratch.movedRow, slot, slot+1), 0)
		}
	}
	return moved
}

// selectSegmentToCompact drops empty segments, and returns the segment to move rows from, or nil.
func (tx *transaction) selectSegmentToCompact() (chosen *segment) {
	hasManyTombstones := (tx.scanSlots-tx.liveRows)*rowsPerTombstone > tx.liveRows
	smallSegmentRows := tx.chooseTailCapacity() / 4
	maxFraction := 0.0
	for segmentIndex, seg := range tx.segments {
		if seg == nil || seg.count < seg.rows.Rows { // free, or an open tail
			continue
		}
		if seg.liveCount == 0 {
			tx.segments[segmentIndex] = nil
			continue
		}
		// Tombstones before firstLive cost a search nothing. They count because they hold memory and indicate a partial compaction.
		tombstoneFraction := float64(seg.count-seg.liveCount) / float64(seg.count)
		isEligible := seg.liveCount <= smallSegmentRows || 2*seg.liveCount < seg.count ||
			hasManyTombstones && tombstoneFraction*slotsPerTombstone > 1
		if isEligible && tombstoneFraction >= maxFraction {
			chosen, maxFraction = seg, tombstoneFraction
		}
	}
	return chosen
}
