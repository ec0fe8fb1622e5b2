package chain

import (
	"fmt"

	"github.com/hinge/hinge/internal/matrix"
	"github.com/hinge/hinge/internal/vector"
	"github.com/hinge/hinge/kernels"
)

// scorer is one goroutine's workspace for the emission scores of sparse rows. It writes scores to a padded row,
// and ignores columns that the weights do not have.
type scorer struct {
	rows    []int32
	ranges  []extent
	entries []byte
	ones    []float32
	extents []extent
}

func (s *scorer) getOnes(n int) []float32 {
	for len(s.ones) < n {
		s.ones = append(s.ones, 1)
	}
	return s.ones[:n]
}

var errNonFiniteScore = fmt.Errorf("a score is %w", kernels.ErrNotFinite)

func (s *scorer) scoreSparseRow(dst []float32, w *weights, index []int32, value []float32) error {
	if w.dense != nil {
		return w.dense.SparseScores(dst, index, value)
	}
	copy(dst, w.bias[:len(dst)])
	for k, col := range index {
		if uint(col) >= uint(len(w.columns)) {
			continue
		}
		if c := w.columns[col]; !matrix.IsFinite(value[k]) {
			return errNonFiniteScore
		} else if c.to < 0 {
			vector.AddScaled(dst, w.rows[int(c.from)*len(dst):][:len(dst)], value[k])
		} else {
			for offset := int(c.from); offset < int(c.to); offset += w.entries.size {
				e := w.entries.getEntry(offset)
				dst[e.tag] += e.value * value[k]
			}
		}
	}
	if matrix.FindNonFinite(dst) >= 0 {
		return errNonFiniteScore
	}
	return nil
}

// gatherExtents returns the extent of each column in index, for many tokens at once; column -1 gets an empty one.
// The loop is short and no branch depends on the loaded extents, so its cache misses overlap.
func (s *scorer) gatherExtents(w *weights, index []int32) []extent {
	s.extents = matrix.Resize(s.extents, len(index))
	extents, columns := s.extents[:len(index)], w.columns
	if len(columns) == 0 {
		matrix.Clear(extents)
		return extents
	}
	for k, col := range index {
		knownMask := ^(col >> 31) // the compiler would compile max(col, 0) to a branch, since it feeds an address
		c := columns[col&knownMask]
		extents[k] = extent{c.from & knownMask, c.to & knownMask}
	}
	return extents
}

// addIndicators is scoreSparseRow for columns of value 1, given by their extents.
func (s *scorer) addIndicators(dst []float32, w *weights, extents []extent) {
	s.rows, s.ranges = matrix.Resize(s.rows, len(extents)), matrix.Resize(s.ranges, len(extents))
	rows, ranges := partitionColumns(s.rows, s.ranges, extents)

	// One loop over the concatenated entries causes fewer branch mispredictions than a loop for each column.
	s.entries = matrix.Resize(s.entries, len(ranges)*(2+len(dst)/4)*w.entries.size+copyBlockSize)
	gathered, packed, byteCount := s.entries, w.entries.bytes, 0
	for _, c := range ranges {
		block := [copyBlockSize]byte(packed[c.from:])
		*(*[copyBlockSize]byte)(gathered[byteCount:]) = block
		if c.to-c.from > copyBlockSize {
			copy(gathered[byteCount:], packed[c.from:c.to])
		}
		byteCount += int(c.to - c.from)
	}
	vector.GatherRows(dst, w.bias[:len(dst)], w.rows, len(dst), rows, s.getOnes(len(rows)))
	packedEntries{gathered, w.entries.size}.addTo(dst, extent{0, int32(byteCount)})
}

// partitionColumns splits extents into dense row indices and non-empty entry ranges. To avoid branches it writes each
// extent to both lists, and advances only the matching one, if any. If inlined, its loop would spill registers.
//
//go:noinline
func partitionColumns(rows []int32, ranges, extents []extent) ([]int32, []extent) {
	var rowCount, rangeCount uint32
	for _, c := range extents {
		rows[rowCount], ranges[rangeCount] = c.from, c
		rowCount, rangeCount = rowCount+uint32(c.to)>>31, rangeCount+uint32(c.from-c.to)>>31
	}
	return rows[:rowCount], ranges[:rangeCount]
}
