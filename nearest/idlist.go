package nearest

import (
	"fmt"
	"slices"

	"github.com/hinge/hinge/internal/matrix"
	"github.com/hinge/hinge/nearest/internal/prefilter"
)

// isListScanCheaper reports whether reading the rows of idCount ids by random access is cheaper than scanning all rows.
func (r *searchRequest) isListScanCheaper(idCount int) bool {
	// Costs are in bytes read by one query or, for a batch, the equivalent time.
	const lookupCost, randomAccessFactor, cachedAccessFactor, candidateCost = 256, 1.5, 4, 2048
	scannedBytes, loadedBytes := 4*r.cols, 4*r.cols
	if qz := r.quantizer; qz.IsActive() {
		scannedBytes = qz.RecordBytes(0)
		if qz.LevelCount() > 1 {
			loadedBytes = qz.RecordBytes(qz.LevelCount() - 1)
		}
	}
	costPerID := randomAccessFactor*float64(loadedBytes) + lookupCost
	if r.queries.Rows >= minTileQueries {
		costPerID = cachedAccessFactor*float64(loadedBytes) + candidateCost
	}
	return float64(idCount)*costPerID < float64(r.scanSlots)*float64(scannedBytes+matrix.CacheLineFloats)
}

// resolveIDs sets s.listSlots to the slots of ids, deduplicated and grouped by segment. It returns the index in ids
// of a missing id, or −1.
func (s *searcher) resolveIDs(ids []int) (missing int) {
	const idsPerContextCheck = 1 << 12 // a power of two
	s.seen, s.segmentEnds = matrix.Resize(s.seen, len(s.segments)*maxSegmentRows/64), matrix.Resize(s.segmentEnds, len(s.segments))
	s.listLocations = matrix.Resize(s.listLocations, len(ids))
	snap, seen, ends, locations, count := s.snapshot, s.seen, s.segmentEnds, s.listLocations, 0
	clear(ends)
	missing = -1
	for i, id := range ids {
		if i&(idsPerContextCheck-1) == idsPerContextCheck-1 && s.ctx.Err() != nil {
			break
		}
		if location := snap.findLocation(id); location == noLocation {
			missing = i
		} else if word, bit := &seen[location/64], uint64(1)<<(location%64); *word&bit == 0 {
			*word |= bit
			ends[location.segmentIndex()]++
			locations[count] = location
			count++
		}
	}
	total := 0
	for segmentIndex, count := range ends {
		ends[segmentIndex], total = total, total+count
	}
	slots := matrix.Resize(s.listSlots, count)
	for _, location := range locations[:count] {
		end := &ends[location.segmentIndex()]
		seen[location/64], slots[*end] = 0, int32(location.slotIndex())
		*end++
	}
	s.listSlots = slots
	return missing
}

// searchIDList searches only the rows with the given ids.
func (s *searcher) searchIDList(ids []int) {
	if missing := s.resolveIDs(ids); missing >= 0 && s.mustExist {
		s.err = fmt.Errorf("candidate %d is %w: the index has no row %d", missing, ErrRange, ids[missing])
		return
	}
	if s.k == 0 {
		return
	}
	// A row's int8 codes are a quarter of its size, but using them requires quantizing the query.
	const minRefinedRows, minRowsInSegment = 1024, 16
	useCodes := len(s.listSlots) >= minRefinedRows+minRowsPerNeighbor*min(s.k, len(s.listSlots))
	start := 0
	for segmentIndex, end := range s.segmentEnds {
		seg, slots := s.segments[segmentIndex], s.listSlots[start:end]
		start = end
		if len(slots) == 0 {
			continue
		}
		level := noRefineLevel
		qz := seg.codes.Quantizer
		if useCodes && len(slots) >= minRowsInSegment && seg.encodedCount == seg.count && qz.IsActive() && qz.LevelCount() > 1 {
			level = qz.LevelCount() - 1
			if s.queryCodes.Prepare(s.ctx, qz, s.queryGroup, level) != nil {
				return
			}
		}
		for chunk := range slices.Chunk(slots, max(s.batchRows, prefilter.MarkBits)) {
			for i := 0; i < len(s.topKs) && s.ctx.Err() == nil; i++ {
				s.candidates = append(s.candidates[:0], chunk...)
				s.refineCandidates(i, seg, level)
			}
		}
	}
}
