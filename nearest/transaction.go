package nearest

import (
	"context"
	"slices"

	"github.com/hinge/hinge/internal/matrix"
	"github.com/hinge/hinge/internal/pairwise"
	"github.com/hinge/hinge/internal/parallel"
	"github.com/hinge/hinge/nearest/internal/prefilter"
)

// transaction builds the next snapshot by copy-on-write. Searches cannot see it before commitTransaction,
// and discarding it rolls it back.
type transaction struct {
	*snapshot
	scratch   *writerScratch
	ownsTable bool
}

// writerScratch is the scratch memory of one goroutine that modifies an index.
type writerScratch struct {
	encoder           prefilter.Encoder
	widened, movedRow matrix.Buffer
	liveEntries       []idEntry
}

// tailState tracks a segment that is still being appended to. New rows and compacted rows have separate tails, since rows
// of similar age tend to be similar and to be deleted together.
type tailState struct {
	isOpen       bool
	segmentIndex int
	quantizer    *prefilter.Quantizer // for the next segment, or nil for the global quantizer
}

const insertTail, compactionTail = 0, 1

func (ix *Index) beginTransaction() transaction {
	nextSnapshot := *ix.current.Load()
	nextSnapshot.version, nextSnapshot.identityPrefix = nextSnapshot.version+1, 0
	nextSnapshot.segments = slices.Clone(nextSnapshot.segments)
	return transaction{snapshot: &nextSnapshot, scratch: &ix.scratch}
}

// getWritableSegment returns a segment that the transaction may modify, copying it on first use.
func (tx *transaction) getWritableSegment(segmentIndex int) *segment {
	if seg := tx.segments[segmentIndex]; seg.version != tx.version {
		tx.segments[segmentIndex] = new(*seg)
		tx.segments[segmentIndex].version = tx.version
	}
	return tx.segments[segmentIndex]
}

// attachSegment adds an empty segment at the lowest free segment index.
func (tx *transaction) attachSegment(seg *segment) {
	segmentIndex := slices.Index(tx.segments, nil)
	if segmentIndex < 0 {
		segmentIndex = len(tx.segments)
		tx.segments = append(tx.segments, nil)
	}
	tx.segments[segmentIndex] = seg
	seg.base, seg.version = rowLocation(segmentIndex)<<slotBits, tx.version
}

// deleteID deletes the row with id, and reports whether it existed.
func (tx *transaction) deleteID(id int) bool {
	location := tx.findLocation(id)
	if location != noLocation {
		tx.setTombstone(location)
	}
	return location != noLocation
}

// setTombstone marks the live row at location as deleted.
func (tx *transaction) setTombstone(location rowLocation) {
	seg := tx.getWritableSegment(location.segmentIndex())
	if seg.tombstoneVersion != tx.version {
		tombstones := make([]uint64, matrix.CeilDiv(seg.rows.Rows, 64))
		copy(tombstones, seg.tombstones)
		seg.tombstones, seg.tombstoneVersion = tombstones, tx.version
	}
	seg.tombstones[location.slotIndex()/64] |= 1 << (location.slotIndex() % 64)
	seg.liveCount--
	tx.liveRows--
	for ; seg.firstLive < seg.count && seg.hasTombstone(seg.firstLive); seg.firstLive++ {
		tx.scanSlots--
	}
}

// commitSlot marks slot seg.count live and indexes its id. The transaction must own seg, the slot's row and id must be stored,
// and no live row may have that id.
func (tx *transaction) commitSlot(seg *segment) {
	id, location := seg.getID(seg.count), seg.base+rowLocation(seg.count)
	tx.idsAscending = tx.liveRows == 0 || tx.idsAscending && id > tx.lastID && location > tx.lastLocation
	tx.lastID, tx.lastLocation = id, location
	seg.count++
	seg.liveCount++
	tx.liveRows++
	tx.scanSlots++
	tx.indexID(id, location)
}

// chooseTailCapacity returns the capacity of a new tail: a small fraction of the index, so that little memory is unused.
func (snap *snapshot) chooseTailCapacity() int {
	const minRows, targetValues, divisor = 256, 1 << 20, 16
	return min(max(snap.liveRows/divisor&-prefilter.MarkBits, min(minRows, matrix.CeilDiv(targetValues, max(snap.cols, 1)))), maxSegmentRows)
}

// upsertRows stores row i under ids[i]. A large batch gets its own segments, and a small one goes to the tail.
func (tx *transaction) upsertRows(ids []int, rows matrix.Matrix) error {
	if rows.Rows >= tx.chooseTailCapacity() {
		return tx.addSegments(context.Background(), rows, BuildOptions{IDs: ids})
	}
	for i, id := range ids {
		tx.deleteID(id)
		if err := tx.appendToTail(&tx.tails[insertTail], id, rows, i); err != nil {
			return err
		}
	}
	return nil
}

// appendToTail appends row i of rows to tail t under id, and opens a segment if necessary.
func (tx *transaction) appendToTail(t *tailState, id int, rows matrix.Matrix, i int) error {
	if !t.isOpen {
		size := tx.chooseTailCapacity()
		seg := &segment{rows: tx.storage.allocateRows(size, tx.cols), ids: make([]int64, size)}
		tx.attachSegment(seg)
		t.isOpen, t.segmentIndex = true, seg.base.segmentIndex()
	}
	seg := tx.getWritableSegment(t.segmentIndex)
	if err := storeRow(&seg.rows, seg.count, rows, i); err != nil {
		return err
	}
	seg.ids[seg.count] = int64(id)
	tx.commitSlot(seg)
	t.isOpen = seg.count < seg.rows.Rows
	if !t.isOpen || seg.count%prefilter.MarkBits == 0 {
		tx.encodeTail(t, seg)
	}
	return nil
}

// addSegments stores rows in new segments.
func (tx *transaction) addSegments(ctx context.Context, rows matrix.Matrix, opts BuildOptions) error {
	added := make([]*segment, matrix.CeilDiv(rows.Rows, maxSegmentRows))
	failures := make([]error, len(added))
	workers := parallel.ChooseWorkerCount(opts.Workers, len(added), 8*float64(rows.Rows)*float64(rows.Cols))
	if err := parallel.Run(ctx, workers, len(added), parallel.JobFunc(func(_, n int) {
		added[n], failures[n] = tx.newSegment(ctx, rows, n*maxSegmentRows, opts)
	})); err != nil {
		return err
	}
	for _, err := range failures {
		if err != nil {
			return err
		}
	}
	if err := tx.installSegments(ctx, added); err != nil {
		return err
	}
	return tx.encodeSegments(ctx, added, workers)
}

func (tx *transaction) newSegment(ctx context.Context, rows matrix.Matrix, from int, opts BuildOptions) (*segment, error) {
	seg, count := new(segment), min(maxSegmentRows, rows.Rows-from)
	if opts.IDs != nil {
		seg.ids = make([]int64, count)
		for slot := range seg.ids {
			seg.ids[slot] = int64(opts.IDs[from+slot])
		}
	}
	if opts.Borrow && tx.storage == Float32 {
		seg.rows = pairwise.NewSource(rows.Slice(from, from+count))
		return seg, nil
	}
	seg.rows = tx.storage.allocateRows(count, tx.cols)
	for slot := 0; slot < count && ctx.Err() == nil; slot++ {
		if err := storeRow(&seg.rows, slot, rows, from+slot); err != nil {
			return nil, err
		}
	}
	return seg, nil
}

// installSegments attaches new segments and commits all their slots. Segments without ids must be the first of the index.
func (tx *transaction) installSegments(ctx context.Context, added []*segment) error {
	explicitIDCount := 0
	for _, seg := range added {
		tx.attachSegment(seg)
		hasIdentityIDs := true
		for slot, id := range seg.ids {
			hasIdentityIDs = hasIdentityIDs && id == int64(seg.base)+int64(slot)
		}
		if hasIdentityIDs {
			seg.ids = nil
		}
		explicitIDCount += len(seg.ids)
	}
	for shardIndex := 0; shardIndex < len(idTable{}) && explicitIDCount >= maxSegmentRows; shardIndex++ {
		tx.reserveEntries(shardIndex, explicitIDCount/len(idTable{}))
	}
	for _, seg := range added {
		for seg.count < seg.rows.Rows {
			if id := seg.getID(seg.count); !tx.idsAscending || id <= tx.lastID {
				tx.deleteID(id)
			}
			tx.commitSlot(seg)
		}
		if err := ctx.Err(); err != nil {
			return err
		}
	}
	return nil
}
