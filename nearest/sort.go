package nearest

import (
	"cmp"
	"context"
	"iter"
	"math/bits"
	"slices"

	"github.com/hinge/hinge/internal/matrix"
)

const (
	maxBucketBits = 12
	// Buckets of up to maxInsertionSortKeys keys use insertion sort.
	maxInsertionSortKeys = 24
	// sortChunkKeys is the number of keys processed between context checks.
	sortChunkKeys = 1 << 14
)

// bucketSorter sorts distinct keys by recursive bucket sort, which has fewer unpredictable branches than a comparison sort.
// Once ctx is done it returns early, leaving some keys unsorted.
type bucketSorter struct {
	ctx context.Context
	// tieBreaker is the snapshot if its ids do not increase with location, so that keys alone cannot order ties. Otherwise it is nil.
	tieBreaker *snapshot
	scratch    []sortKey
	ends       []int32 // a stack of the bucket ends of each recursion level
}

// partialSort moves the k smallest keys to the front, in ascending order.
func (s *bucketSorter) partialSort(keys []sortKey, k int) {
	if len(keys) <= maxInsertionSortKeys {
		insertionSort(keys)
		return
	}
	stackBase := len(s.ends)
	ends := s.distributeKeys(keys)
	unsorted, start := 0, 0
	for _, end := range ends {
		if start >= k {
			break
		}
		if int(end)-start > maxInsertionSortKeys || start-unsorted > sortChunkKeys {
			sortBuckets(keys[unsorted:start])
			if s.ctx.Err() != nil {
				unsorted = start
				break
			}
			s.partialSort(keys[start:end], k-start)
			unsorted = int(end)
		}
		start = int(end)
	}
	sortBuckets(keys[unsorted:start])
	s.ends = s.ends[:stackBase]
}

// sortTies must follow partialSort. It makes the first k keys the smallest by cost and then by id.
func (s *bucketSorter) sortTies(keys []sortKey, k int) {
	sorted := min(k, len(keys))
	for i := sorted; i < len(keys); i++ {
		if keys[i] <= keys[k-1].withMaxLocation() {
			keys[sorted], keys[i] = keys[i], keys[sorted]
			sorted++
		}
	}
	for from, to := 0, 1; to <= sorted; to++ {
		if to < sorted && keys[to].withMaxLocation() == keys[from].withMaxLocation() {
			continue
		}
		if to-from > 1 && s.ctx.Err() == nil {
			slices.SortFunc(keys[from:to], func(a, b sortKey) int {
				return cmp.Compare(s.tieBreaker.getID(a.getLocation()), s.tieBreaker.getID(b.getLocation()))
			})
		}
		from = to
	}
}

// distributeKeys groups keys into buckets of equal width, and returns the end offset of each bucket.
func (s *bucketSorter) distributeKeys(keys []sortKey) (ends []int32) {
	s.scratch = matrix.Resize(s.scratch, cap(keys))[:len(keys)]
	minKey, maxKey, copied := maxSortKey, sortKey(0), 0
	for chunk := range s.iterateChunks(keys) {
		copied += copy(s.scratch[copied:], chunk)
		minKey, maxKey = updateMinMax(chunk, minKey, maxKey)
	}
	if copied < len(keys) {
		return nil
	}
	shift := max(bits.Len64(uint64(maxKey-minKey))-min(bits.Len(uint(len(keys))), maxBucketBits), 0)
	stackBase, buckets := len(s.ends), int((maxKey-minKey)>>shift)+1
	s.ends = slices.Grow(s.ends, buckets)[:stackBase+buckets]
	ends = s.ends[stackBase:]
	clear(ends)
	for chunk := range s.iterateChunks(keys) {
		countKeys(ends, chunk, minKey, shift)
	}
	var total int32
	for i, count := range ends {
		ends[i], total = total, total+count
	}
	for chunk := range s.iterateChunks(s.scratch) {
		scatterKeys(keys, ends, chunk, minKey, shift)
	}
	if s.ctx.Err() != nil {
		return nil
	}
	return ends
}

// These loops are separate functions so that their variables stay in registers.

//go:noinline
func updateMinMax(keys []sortKey, minKey, maxKey sortKey) (sortKey, sortKey) {
	for _, k := range keys {
		minKey, maxKey = min(minKey, k), max(maxKey, k)
	}
	return minKey, maxKey
}

//go:noinline
func countKeys(counts []int32, keys []sortKey, minKey sortKey, shift int) {
	for _, k := range keys {
		counts[(k-minKey)>>(shift&63)]++
	}
}

//go:noinline
func scatterKeys(dst []sortKey, ends []int32, keys []sortKey, minKey sortKey, shift int) {
	for _, k := range keys {
		end := &ends[(k-minKey)>>(shift&63)]
		dst[*end] = k
		*end++
	}
}

// iterateChunks yields keys in chunks of sortChunkKeys, until the context is done.
func (s *bucketSorter) iterateChunks(keys []sortKey) iter.Seq[[]sortKey] {
	return func(yield func([]sortKey) bool) {
		for from := 0; from < len(keys) && s.ctx.Err() == nil; from += sortChunkKeys {
			if !yield(keys[from:min(from+sortChunkKeys, len(keys))]) {
				return
			}
		}
	}
}

// sortBuckets sorts keys that are already grouped into small buckets. A branchless pass over a window of four keys
// in registers leaves little work for the final insertion sort.
func sortBuckets(keys []sortKey) {
	const windowSize = 4
	if len(keys) > windowSize {
		insertionSort(keys[:windowSize])
		a, b, c, d := keys[0], keys[1], keys[2], keys[3]
		for i, key := range keys[windowSize:] {
			keys[i], a, b, c, d = min(a, key), max(a, min(b, key)), max(b, min(c, key)), max(c, min(d, key)), max(d, key)
		}
		copy(keys[len(keys)-windowSize:], []sortKey{a, b, c, d})
	}
	insertionSort(keys)
}

func insertionSort(keys []sortKey) {
	for i, k := range keys {
		for ; i > 0 && keys[i-1] > k; i-- {
			keys[i] = keys[i-1]
		}
		keys[i] = k
	}
}
