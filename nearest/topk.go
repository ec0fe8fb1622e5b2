package nearest

import (
	"math"
	"math/bits"
	"slices"
)

// sortKey orders neighbours by integer comparison. The high 32 bits encode the cost, with NaN last, and the low 32 the location.
type sortKey uint64

const (
	keyBytes           = 8
	signBit            = 1 << 31
	maxSortKey sortKey = math.MaxUint64
)

func makeSortKey(cost float32, location rowLocation) sortKey {
	costBits := math.Float32bits(cost + 0) // −0 becomes 0
	costBits ^= uint32(int32(costBits)>>31) | signBit
	if cost != cost {
		costBits = math.MaxUint32
	}
	return sortKey(costBits)<<32 | sortKey(location)
}

func (k sortKey) getLocation() rowLocation { return rowLocation(k) }

// withMaxLocation returns the largest key with k's cost.
func (k sortKey) withMaxLocation() sortKey { return k | sortKey(noLocation) }

func (k sortKey) getCost() float32 {
	costBits := uint32(k >> 32)
	return math.Float32frombits(costBits ^ (uint32(int32(^costBits)>>31) | signBit))
}

// For k up to maxInsertionK, a topK stays sorted by insertion. For larger k it is a reservoir that is truncated periodically.
const maxInsertionK = 24

// topK collects the k smallest keys of one query. It is the top-k heap of a search, stored as a sorted array or a reservoir.
type topK struct {
	keys []sortKey
	k    int
	// threshold is greater than every key that can still enter the top k. Its cost is NaN while any row can.
	threshold    sortKey
	selfLocation rowLocation // the query's own location in a self search, or noLocation
}

func (b *topK) resetKeys(k int, threshold sortKey) {
	b.keys, b.k, b.threshold = b.keys[:0], k, threshold
}

// pushCandidates adds the rows at base + rows[j] whose keys are below the threshold, and returns their count.
func (b *topK) pushCandidates(base rowLocation, rows []int32, distances []float32, sign float32, s *bucketSorter) (acceptedCount int) {
	oldCount, threshold := len(b.keys), b.threshold
	keys := slices.Grow(b.keys, len(rows))[:oldCount+len(rows)]
	end := oldCount + filterKeysBelow(keys[oldCount:], threshold, base, rows, distances, sign)
	b.keys = keys[:end]
	if b.k <= maxInsertionK && s.tieBreaker == nil {
		b.mergeNewKeys(oldCount)
	} else if end/2 >= b.k || end > oldCount && (b.k <= maxInsertionK || oldCount < b.k && end >= b.k && threshold == maxSortKey) {
		b.truncateToK(s)
	}
	return end - oldCount
}

// filterKeysBelow writes the keys that are below threshold to dst, without data-dependent branches, and returns their count.
//
//go:noinline
func filterKeysBelow(dst []sortKey, threshold sortKey, base rowLocation, rows []int32, distances []float32, sign float32) int {
	var count uint64
	for j, distance := range distances[:len(rows)] {
		key := makeSortKey(sign*distance, base+rowLocation(rows[j]))
		dst[count] = key
		_, below := bits.Sub64(uint64(key), uint64(threshold), 0)
		count += below
	}
	return int(count)
}

// mergeNewKeys inserts keys[sortedCount:] into the sorted prefix, and keeps at most k keys.
func (b *topK) mergeNewKeys(sortedCount int) {
	keys := b.keys
	for _, newKey := range keys[sortedCount:] {
		if sortedCount < b.k {
			keys[sortedCount] = maxSortKey
			sortedCount++
		}
		if newKey < keys[sortedCount-1] {
			insertBranchless(keys[:sortedCount], newKey)
		}
	}
	b.keys = keys[:sortedCount]
	if sortedCount == b.k {
		b.threshold = keys[sortedCount-1]
	}
}

// insertBranchless inserts newKey into the sorted keys and drops the largest, without data-dependent branches.
func insertBranchless(keys []sortKey, newKey sortKey) {
	var previous sortKey
	for i, k := range keys {
		keys[i], previous = max(previous, min(k, newKey)), k
	}
}

// truncateToK sorts the k smallest keys, drops the others and updates the threshold.
func (b *topK) truncateToK(s *bucketSorter) {
	s.partialSort(b.keys, b.k)
	if s.tieBreaker != nil {
		s.sortTies(b.keys, b.k)
	}
	if len(b.keys) < b.k {
		return
	}
	b.keys, b.threshold = b.keys[:b.k], b.keys[b.k-1]
	if s.tieBreaker != nil {
		b.threshold = b.threshold.withMaxLocation()
	}
}

// finalizeKeys leaves the sorted result in b.keys.
func (b *topK) finalizeKeys(s *bucketSorter) {
	if b.k > maxInsertionK {
		b.truncateToK(s)
	}
}
