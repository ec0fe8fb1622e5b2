package design

import (
	"slices"

	"github.com/hinge/hinge/kernels"
	"github.com/hinge/hinge/model/linear"
)

// canonicalizeSparse returns s, or a copy of it, without duplicate columns in any row. If most columns are empty, as with
// feature hashing, it drops them, and columns holds the original index of each remaining one. Otherwise columns is nil.
func canonicalizeSparse(s kernels.Sparse) (canonical kernels.Sparse, columns []int32) {
	lastRow := make([]int32, s.Cols) // 1-based index of the last row that stored each column
	usedCount, hasDuplicates := 0, false
	for i := range s.Rows() {
		index, _ := s.Row(i)
		for _, col := range index {
			switch lastRow[col] {
			case 0:
				usedCount++
			case int32(i + 1):
				hasDuplicates = true
			}
			lastRow[col] = int32(i + 1)
		}
	}
	if usedCount < s.Cols/2 {
		s, columns = dropEmptyColumns(s)
	}
	if hasDuplicates {
		s = sumDuplicates(s)
	}
	return s, columns
}

// dropEmptyColumns renumbers the nonempty columns in order of first occurrence. columns holds their original indices.
func dropEmptyColumns(s kernels.Sparse) (compact kernels.Sparse, columns []int32) {
	compact, columns = s, []int32{}
	compact.Index = make([]int32, len(s.Index))
	newColumnOf := make([]int32, s.Cols) // 1-based; 0 means not seen yet
	for k := s.Start[0]; k < s.Start[s.Rows()]; k++ {
		col := s.Index[k]
		if newColumnOf[col] == 0 {
			columns = append(columns, col)
			newColumnOf[col] = int32(len(columns))
		}
		compact.Index[k] = newColumnOf[col] - 1
	}
	compact.Cols = len(columns)
	return compact, columns
}

// sumDuplicates returns a copy of s in which the entries of a row that have the same column are summed.
func sumDuplicates(s kernels.Sparse) kernels.Sparse {
	entryCount := s.Start[s.Rows()] - s.Start[0]
	merged := kernels.Sparse{Cols: s.Cols, Start: []int{0}, Index: make([]int32, 0, entryCount), Value: make([]float32, 0, entryCount)}
	entryEnd := make([]int, s.Cols) // index in merged of each column's latest entry, plus one
	for i := range s.Rows() {
		index, value := s.Row(i)
		for k, col := range index {
			if entryEnd[col] > merged.Start[i] {
				merged.Value[entryEnd[col]-1] += value[k]
				continue
			}
			merged.Index, merged.Value = append(merged.Index, col), append(merged.Value, value[k])
			entryEnd[col] = len(merged.Index)
		}
		merged.Start = append(merged.Start, len(merged.Index))
	}
	return merged
}

// findSharedOnes returns the values of the longest row if the rows are sparse and every stored value is 1, and nil otherwise.
func findSharedOnes(r *linear.Rows) (longest []float32) {
	for i := 0; r.IsSparse && i < r.Len(); i++ {
		_, value := r.Sparse.Row(i)
		if slices.ContainsFunc(value, func(v float32) bool { return v != 1 }) {
			return nil
		}
		if len(value) > len(longest) {
			longest = value
		}
	}
	return longest
}
