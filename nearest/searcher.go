package nearest

import (
	"math"
	"slices"

	"github.com/hinge/hinge/internal/matrix"
	"github.com/hinge/hinge/internal/pairwise"
	"github.com/hinge/hinge/nearest/internal/prefilter"
)

// Pruning is enabled when k is at most 1/minRowsPerNeighbor of the rows.
const minRowsPerNeighbor = 4

// searcher holds one worker's part of a search, and its scratch memory.
type searcher struct {
	*searchJob
	groupStart                int // the index of the first query of queryGroup
	queryGroup                matrix.Matrix
	topKs                     []topK         // one for each query of queryGroup
	partition, partitionCount int            // the worker's partition of the rows
	scanOrder                 []segmentRange // the ranges of that partition
	batchRows                 int            // the maximum number of rows per distance call
	isPruning                 bool
	hasDrift                  bool // whether the partition has segments with their own quantizers
	isFiltered                bool // whether Filter or Only is set
	err                       error

	queryCodes prefilter.Queries
	backoffs   [prefilter.MaxLevels]backoffState
	engine     pairwise.Engine
	scanner    pairwise.RowScanner
	sorter     bucketSorter

	selfQueries, widened matrix.Buffer
	marks, seedMarks     []uint64
	minima               [32]float32
	costs, distances     []float32
	candidates           []int32
	peakKeyCount         int

	// For an id list. The slots of segment n end at listSlots[segmentEnds[n]].
	listLocations []rowLocation
	listSlots     []int32
	segmentEnds   []int
	seen          []uint64 // all zeros between calls
}

func (s *searcher) assignWork(fromQuery, toQuery, partition, partitionCount int) {
	s.groupStart, s.partition, s.partitionCount, s.err = fromQuery, partition, partitionCount, nil
	s.topKs = matrix.Resize(s.topKs, toQuery-fromQuery)
	s.batchRows = pairwise.ChooseBatchRows(s.cols)
	s.isFiltered = s.Filter != nil || s.Only != nil
	s.distances = matrix.Resize(s.distances, matrix.RoundUp(s.batchRows, matrix.CacheLineFloats))
	s.queryCodes.Reset()
	threshold := maxSortKey
	if s.hasRadius {
		threshold = makeSortKey(s.getCostSign()*s.radius, noLocation)
	}
	for i := range s.topKs {
		s.topKs[i].resetKeys(s.k, threshold)
		s.topKs[i].selfLocation = noLocation
	}
}

// releaseJob drops every reference to the job, and returns the bytes of job-dependent scratch memory that it needed.
func (s *searcher) releaseJob() (neededBytes int) {
	neededBytes = s.peakKeyCount*keyBytes + len(s.listLocations)*8
	clear(s.scanOrder)
	s.queryCodes.Reset()
	s.queryGroup = matrix.Matrix{}
	s.sorter.ctx, s.sorter.tieBreaker = nil, nil
	s.peakKeyCount = 0
	s.listLocations = s.listLocations[:0]
	return neededBytes
}

func (s *searcher) runTask() {
	s.loadQueries()
	if s.hasIDList {
		s.searchIDList(s.idList[s.getPartitionStart(len(s.idList), s.partition):s.getPartitionStart(len(s.idList), s.partition+1)])
	} else {
		s.searchAllRows()
	}
	for i := range s.topKs {
		s.topKs[i].finalizeKeys(&s.sorter)
	}
}

// getPartitionStart returns the start of the given partition of n items.
func (s *searcher) getPartitionStart(n, partition int) int {
	return int(int64(n) * int64(partition) / int64(s.partitionCount))
}

func (s *searcher) loadQueries() {
	if !s.isSelfSearch {
		s.queryGroup = s.queries.Slice(s.groupStart, s.groupStart+len(s.topKs))
		return
	}
	s.queryGroup = s.selfQueries.Matrix(len(s.topKs), s.cols)
	for i := range s.topKs {
		s.topKs[i].selfLocation = s.findLocation(s.firstQuery + s.groupStart + i)
		s.readRow(s.queryGroup.Row(i), s.topKs[i].selfLocation)
	}
}

func (s *searcher) searchAllRows() {
	rows := s.planScanOrder()
	// Pruning is worthwhile only if most rows will be pruned.
	s.isPruning = (s.hasRadius || s.k <= rows/minRowsPerNeighbor) && s.cols > 0
	hasEstimates := s.isPruning && !s.hasRadius && s.estimateThresholds(rows)
	s.scanSegments(0, len(s.topKs))
	for i := 0; i < len(s.topKs) && hasEstimates; i++ {
		if b := &s.topKs[i]; len(b.keys) < s.k && b.threshold != maxSortKey {
			b.resetKeys(s.k, maxSortKey)
			s.scanSegments(i, i+1)
		}
	}
}

// estimateThresholds shortens the phase in which a search with large k has weak thresholds. It gives each query a threshold
// from a sample of the rows, which almost always admits k rows; searchAllRows repeats the queries for which it did not.
func (s *searcher) estimateThresholds(rows int) bool {
	const minExpected, maxExpected, minStep = 3, 64, 16
	// For a small batch and k up to maxSeededK, initializeThreshold is cheaper than a sample.
	const maxSeededK = 256
	if s.k < minExpected*minStep || s.k <= maxSeededK && len(s.topKs) < minTileQueries && s.quantizer.IsActive() {
		return false
	}
	step := max(minStep, s.k/maxExpected, rows/s.k/8)
	// Avoid aliasing with labels, which often repeat with a short period.
	for step%2 == 0 || step%3 == 0 || step%5 == 0 {
		step++
	}
	expected := float64(s.k) / float64(step)
	if expected < minExpected {
		return false
	}
	for i := range s.topKs {
		s.topKs[i].resetKeys(int(expected+3*math.Sqrt(expected)+2), maxSortKey)
	}
	for _, fullRange := range s.scanOrder {
		sample := slotRange{fullRange.segment, fullRange.from, (fullRange.size-1)/step + 1, step}
		if s.shouldUseTiles(len(s.topKs)) {
			s.forEachTileRow(0, len(s.topKs), sample, s.collectDistances)
		} else {
			s.scanExhaustively(0, len(s.topKs), sample)
		}
	}
	for i := range s.topKs {
		b := &s.topKs[i]
		b.finalizeKeys(&s.sorter)
		b.resetKeys(s.k, b.threshold)
	}
	return true
}

// appendResults appends each query's neighbours to dst. It returns early once the context is done.
func (s *searcher) appendResults(dst *Results) {
	keyCount := 0
	for i := range s.topKs {
		keyCount += len(s.topKs[i].keys)
		for chunk := range s.sorter.iterateChunks(s.topKs[i].keys) {
			dst.neighbors = s.appendNeighbors(dst.neighbors, chunk)
		}
		dst.ends = append(dst.ends, len(dst.neighbors))
	}
	s.peakKeyCount = max(s.peakKeyCount, keyCount)
}

func (snap *snapshot) appendNeighbors(dst []Neighbor, keys []sortKey) []Neighbor {
	dst = slices.Grow(dst, len(keys))
	added, sign, identityPrefix := dst[len(dst):][:len(keys)], snap.getCostSign(), rowLocation(snap.identityPrefix)
	for i, k := range keys {
		added[i] = Neighbor{Row: int(k.getLocation()), Distance: sign*k.getCost() + 0}
		if k.getLocation() >= identityPrefix {
			added[i].Row = snap.getID(k.getLocation())
		}
	}
	return dst[:len(dst)+len(keys)]
}
