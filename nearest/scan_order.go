package nearest

import (
	"cmp"
	"iter"
	"math/bits"
	"slices"

	"github.com/hinge/hinge/nearest/internal/prefilter"
)

// segmentRange is the part of one segment that a searcher scans, with its sort keys in the scan order.
type segmentRange struct {
	slotRange
	centroidDistance float64
	rank             int
}

// planScanOrder sets s.scanOrder to the searcher's partition of the slots, split at multiples of prefilter.MarkBits,
// and returns the number of slots.
func (s *searcher) planScanOrder() (rows int) {
	clear(s.scanOrder)
	s.scanOrder, s.hasDrift = s.scanOrder[:0], false
	from, to := s.getPartitionStart(s.scanSlots, s.partition), s.getPartitionStart(s.scanSlots, s.partition+1)
	for _, seg := range s.segments {
		if seg == nil {
			continue
		}
		alignOffset := func(offset int) int {
			if offset >= seg.count-seg.firstLive {
				return seg.count
			}
			return (seg.firstLive + max(offset, 0)) & -prefilter.MarkBits
		}
		if first, end := alignOffset(from), alignOffset(to); first < end && seg.liveCount > 0 {
			s.scanOrder = append(s.scanOrder, segmentRange{slotRange: slotRange{seg, first, end - first, 1}})
			rows += end - first
			s.hasDrift = s.hasDrift || seg.codes.Quantizer != nil && seg.codes.Quantizer != s.quantizer
		}
		from, to = from-(seg.count-seg.firstLive), to-(seg.count-seg.firstLive)
	}
	if len(s.scanOrder) == 1 {
		return rows
	}
	// If the rows have drifted, the segments nearest to the query give a threshold that prunes the others.
	// The queries of a batch tend to be similar, so the middle one represents them.
	rank, query := 0, s.queryGroup.Row(len(s.topKs)/2)
	for n := range iterateBitReversed(len(s.scanOrder)) {
		entry := &s.scanOrder[n]
		if qz := cmp.Or(entry.segment.codes.Quantizer, s.quantizer); s.hasDrift && qz != nil {
			entry.centroidDistance = qz.ComputeCentroidDistance(query)
		}
		entry.rank = rank
		rank++
	}
	slices.SortFunc(s.scanOrder, func(a, b segmentRange) int {
		return cmp.Or(cmp.Compare(a.centroidDistance, b.centroidDistance), a.rank-b.rank)
	})
	return rows
}

// iterateBitReversed yields 0 to n − 1: both ends, then the others in bit-reversed order. In storage order, rows that drift
// towards a query would improve its threshold in every block. In this order few blocks do, for either direction of drift.
func iterateBitReversed(n int) iter.Seq[int] {
	return func(yield func(int) bool) {
		shift := bits.LeadingZeros32(uint32(max(n-2, 0)))
		for i := range min(n, 2) + int(uint32(1)<<(32-shift)) - 1 {
			index := i * (n - 1)
			if i >= 2 {
				index = int(bits.Reverse32(uint32(i-1)) >> shift)
			}
			if (i < 2 || index < n-1) && !yield(index) {
				return
			}
		}
	}
}
