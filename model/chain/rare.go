package chain

import (
	"github.com/hinge/hinge/internal/matrix"
	"github.com/hinge/hinge/kernels"
)

// rareColumns holds the indicator features that have weights only for the tags with which they occur in training, as
// CRFsuite's state features do by default. Most text features occur once or twice, and their other weights cost much
// time and memory for little accuracy.
type rareColumns struct {
	// columns is nil if no column is rare. Otherwise a rare column's extent is its range in tags. A frequent column's has
	// to < 0, and from is its index among the frequent columns.
	columns       []extent
	frequentCount int
	// tags holds the tag of each weight, in ascending order within a column.
	tags []uint16
	// extents[starts[i]:starts[i+1]] are the rare columns of token i.
	starts  []int
	extents []extent
}

func (r *rareColumns) getExtents(i int) []extent {
	if r.starts == nil {
		return nil
	}
	return r.extents[r.starts[i]:r.starts[i+1]]
}

// findWeightIndex returns the index of column c's weight for tag, or -1.
func (r *rareColumns) findWeightIndex(c extent, tag int) int {
	for index, storedTag := range r.tags[c.from:c.to] {
		if int(storedTag) == tag {
			return int(c.from) + index
		}
	}
	return -1
}

// columnStats holds the counts that decide whether a column is rare.
type columnStats struct {
	tokenCount, tagCount int32
	// These are 1-based. A negative lastToken marks a column that is not an indicator.
	lastToken, lastTag int32
}

// computeMaxFrequentColumns returns the number of columns that can have a weight for every tag before the solver's
// work on the weights is comparable to its work on the tokens.
func computeMaxFrequentColumns(x kernels.Sparse, tagCount int) int {
	return max((x.Start[x.Rows()]-x.Start[0])/2, minWeightBudget) / tagCount
}

// splitRareColumns splits the validated rows x into their frequent and their rare columns.
// An indicator column that occurs in fewer than minFrequency tokens is always rare.
func splitRareColumns(x kernels.Sparse, labels []uint16, tagCount, minFrequency int) (kernels.Sparse, *rareColumns) {
	// Visiting the tokens in order of label lists each column's tags once, and in ascending order.
	order := sortTokensByTag(labels, tagCount)
	stats := make([]columnStats, x.Cols)
	for _, i := range order {
		index, value := x.Row(i)
		token, tag := int32(i+1), int32(labels[i])+1
		for k, col := range index {
			stat := &stats[col]
			stat.tokenCount++
			if stat.lastTag != tag {
				stat.tagCount, stat.lastTag = stat.tagCount+1, tag
			}
			if value[k] != 1 || stat.lastToken == token {
				stat.lastToken = -1
			} else if stat.lastToken >= 0 {
				stat.lastToken = token
			}
		}
	}
	r := &rareColumns{columns: make([]extent, x.Cols), starts: make([]int, 1, x.Rows()+1)}
	threshold := max(computeFrequencyThreshold(stats, computeMaxFrequentColumns(x, tagCount), x.Rows()), int32(minFrequency))
	var weightCount int32
	var occurrences int
	for col, stat := range stats {
		if stat.lastToken < 0 || stat.tokenCount >= threshold {
			r.columns[col] = extent{int32(r.frequentCount), -1}
			r.frequentCount++
			continue
		}
		r.columns[col] = extent{weightCount, weightCount} // the next loop extends the range by one for each tag
		weightCount += stat.tagCount
		occurrences += int(stat.tokenCount)
	}
	r.tags, r.extents = make([]uint16, weightCount), make([]extent, 0, occurrences)
	for _, i := range order {
		index, _ := x.Row(i)
		for _, col := range index {
			if c := &r.columns[col]; c.to == c.from || c.to > 0 && r.tags[c.to-1] != labels[i] {
				r.tags[c.to] = labels[i]
				c.to++
			}
		}
	}
	return r.partitionRows(x, x.Start[x.Rows()]-x.Start[0]-occurrences), r
}

// partitionRows records each token's rare columns in r, and returns the rows of frequent columns, which have valueCount values.
func (r *rareColumns) partitionRows(x kernels.Sparse, valueCount int) kernels.Sparse {
	frequent := kernels.Sparse{
		Cols:  r.frequentCount,
		Start: make([]int, 1, x.Rows()+1),
		Index: make([]int32, 0, valueCount),
		Value: make([]float32, 0, valueCount),
	}
	for i := range x.Rows() {
		index, value := x.Row(i)
		for k, col := range index {
			if c := r.columns[col]; c.to < 0 {
				frequent.Index, frequent.Value = append(frequent.Index, c.from), append(frequent.Value, value[k])
			} else {
				r.extents = append(r.extents, c)
			}
		}
		frequent.Start = append(frequent.Start, len(frequent.Index))
		r.starts = append(r.starts, len(r.extents))
	}
	return frequent
}

// computeFrequencyThreshold returns the smallest positive token count that at most capacity columns reach.
func computeFrequencyThreshold(stats []columnStats, capacity, tokenCount int) int32 {
	histogram := make([]int, tokenCount+1)
	for _, stat := range stats {
		histogram[min(int(stat.tokenCount), tokenCount)]++
	}
	threshold := tokenCount + 1
	for ; threshold > 1 && histogram[threshold-1] <= capacity; threshold-- {
		capacity -= histogram[threshold-1]
	}
	return int32(threshold)
}

// sortTokensByTag returns the token indices in order of label, by a counting sort.
func sortTokensByTag(labels []uint16, tagCount int) []int {
	offsets := make([]int, tagCount+1)
	for _, tag := range labels {
		offsets[tag+1]++
	}
	for tag := range tagCount {
		offsets[tag+1] += offsets[tag]
	}
	order := make([]int, len(labels))
	for i, tag := range labels {
		order[offsets[tag]] = i
		offsets[tag]++
	}
	return order
}

// rareAccumulator is one goroutine's workspace for the rare columns' term of the squared distance between two paths.
type rareAccumulator struct {
	// counts has an element for each weight, and is all zeros between calls.
	counts  []int32
	touched []int32
}

// computeSquaredDistance returns that term for paths a and b, which start at token firstToken and differ at the
// positions in differing.
func (k *rareAccumulator) computeSquaredDistance(r *rareColumns, firstToken int, differing []int, a, b []uint16) float64 {
	k.counts = matrix.Resize(k.counts, len(r.tags))
	touched, distance := k.touched[:0], 0
	for _, t := range differing {
		for _, c := range r.getExtents(firstToken + t) {
			for index := c.from; index < c.to; index++ {
				if step := indicateEqual(r.tags[index], a[t]) - indicateEqual(r.tags[index], b[t]); step != 0 {
					distance += 2*step*int(k.counts[index]) + 1
					k.counts[index] += int32(step)
					touched = append(touched, index)
				}
			}
		}
	}
	for _, index := range touched {
		k.counts[index] = 0
	}
	k.touched = touched
	return float64(distance)
}
