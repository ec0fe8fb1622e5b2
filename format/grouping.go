package format

import "github.com/hinge/hinge/kernels"

// Grouping sorts a file's rows into documents or queries.
type Grouping struct {
	Rows   [][]int // each group's rows in Source, rising
	source *Data
}

// Source returns the rows as the file has them.
func (g Grouping) Source() *Data { return g.source }

// groupRows returns the rows of each distinct key, in order of first appearance.
func groupRows[Key comparable](keys []Key) [][]int {
	var groups [][]int
	places := map[Key]int{}
	for row, key := range keys {
		place, seen := places[key]
		if !seen {
			place, groups = len(groups), append(groups, nil)
			places[key] = place
		}
		groups[place] = append(groups[place], row)
	}
	return groups
}

// adjacent reports whether rising rows have no gap.
func adjacent(rows []int) bool { return rows[len(rows)-1]-rows[0] == len(rows)-1 }

// gatherSparse returns some rising rows of s, sharing its memory if they are adjacent.
func gatherSparse(s kernels.Sparse, rows []int) kernels.Sparse {
	if adjacent(rows) {
		return s.Slice(rows[0], rows[0]+len(rows))
	}
	out := kernels.Sparse{Cols: s.Cols, Start: []int{0}}
	for _, row := range rows {
		index, value := s.Row(row)
		out.Index, out.Value = append(out.Index, index...), append(out.Value, value...)
		out.Start = append(out.Start, len(out.Index))
	}
	return out
}

// gatherDense is gatherSparse for a dense matrix.
func gatherDense(m kernels.Matrix, rows []int) kernels.Matrix {
	if adjacent(rows) {
		return m.Slice(rows[0], rows[0]+len(rows))
	}
	out := kernels.NewMatrix(len(rows), m.Cols)
	for i, row := range rows {
		copy(out.Row(i), m.Row(row))
	}
	return out
}
