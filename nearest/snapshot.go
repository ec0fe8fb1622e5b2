package nearest

import (
	"iter"
	"math"

	"github.com/hinge/hinge/internal/pairwise"
	"github.com/hinge/hinge/nearest/internal/prefilter"
)

// rowLocation identifies a row by its segment index (high bits) and its slot (the low slotBits bits).
type rowLocation uint32

const (
	slotBits       = 14
	maxSegmentRows = 1 << slotBits
	// maxSegments reserves indexes for the segments that compaction opens, and keeps noLocation from being a valid location.
	maxSegments             = 1<<(32-slotBits) - 1<<10
	noLocation  rowLocation = math.MaxUint32
)

func (p rowLocation) segmentIndex() int { return int(p >> slotBits) }
func (p rowLocation) slotIndex() int    { return int(p % maxSegmentRows) }

// snapshot is one version of an index. Everything reachable from it is immutable, except slots at or beyond a segment's count,
// and id table entries that it does not need.
type snapshot struct {
	cols     int
	metric   pairwise.Metric
	storage  Storage
	metadata string

	segments  []*segment // by segment index; nil for an unused segment index
	table     *idTable
	liveRows  int
	scanSlots int // the slots that a search scans, including tombstones

	identityPrefix int // every id in [0, identityPrefix) is live and equals its location

	// idsAscending reports that ids increase with location. lastID and lastLocation describe the last row added.
	idsAscending bool
	lastID       int
	lastLocation rowLocation

	quantizer  *prefilter.Quantizer // the global quantizer, fitted to the whole index
	fittedRows int                  // the live row count at that fit
	tails      [2]tailState
	version    uint64
}

// segment holds up to maxSegmentRows rows. Slots are append-only, and never reused.
type segment struct {
	base       rowLocation
	rows       pairwise.Source // one row per slot
	ids        []int64         // nil if each id equals its location
	tombstones []uint64        // a bit per slot, or nil
	// All liveCount live rows are in slots [firstLive, count).
	firstLive, count, liveCount int

	codes        prefilter.Codes
	encodedCount int // the slots that have codes: all, or a multiple of prefilter.MarkBits

	// mapping keeps the file of OpenMapped mapped while the segment is reachable. It is nil for a segment on the heap.
	mapping *mapping
	// The versions of the transactions that made this copy of the segment, and of tombstones.
	version, tombstoneVersion uint64
}

func (seg *segment) getID(slot int) int {
	if seg.ids == nil {
		return int(seg.base) + slot
	}
	return int(seg.ids[slot])
}

func (seg *segment) hasTombstone(slot int) bool {
	return seg.tombstones != nil && seg.tombstones[uint(slot)/64]>>(uint(slot)%64)&1 != 0
}

// liveSlots yields the slots without a tombstone, and nothing for a nil segment.
func (seg *segment) liveSlots() iter.Seq[int] {
	return func(yield func(int) bool) {
		if seg == nil {
			return
		}
		for slot := seg.firstLive; slot < seg.count; slot++ {
			if !seg.hasTombstone(slot) && !yield(slot) {
				return
			}
		}
	}
}

// getLiveID returns the id of the live row at location, and whether there is one. location may have any value.
func (snap *snapshot) getLiveID(location rowLocation) (id int, isLive bool) {
	if location.segmentIndex() >= len(snap.segments) {
		return 0, false
	}
	seg := snap.segments[location.segmentIndex()]
	if seg == nil || location.slotIndex() >= seg.count || seg.hasTombstone(location.slotIndex()) {
		return 0, false
	}
	return seg.getID(location.slotIndex()), true
}

// getID returns the id at location, which must be a filled slot.
func (snap *snapshot) getID(location rowLocation) int {
	return snap.segments[location.segmentIndex()].getID(location.slotIndex())
}

func (snap *snapshot) readRow(dst []float32, location rowLocation) {
	snap.segments[location.segmentIndex()].rows.ReadRow(dst, location.slotIndex())
}

// getCostSign returns the factor that converts between a distance and a cost, for which smaller is always nearer.
func (snap *snapshot) getCostSign() float32 {
	if snap.metric == pairwise.Dot {
		return -1
	}
	return 1
}
