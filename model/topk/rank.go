package topk

import (
	"cmp"
	"fmt"
	"slices"
	"sync"

	"github.com/hinge/hinge/internal/best"
	"github.com/hinge/hinge/internal/matrix"
	"github.com/hinge/hinge/internal/preprocess"
	"github.com/hinge/hinge/internal/vector"
	"github.com/hinge/hinge/kernels"
)

// scratch is the workspace for ranking one query.
type scratch struct {
	scaled, scores []float32
	rows, ranking  []int
}

var scratchPool = sync.Pool{New: func() any { return new(scratch) }}

// scaleColumns maps each column of x to [0, 1], and a constant column to 0. The result aliases s.scaled.
func (s *scratch) scaleColumns(x kernels.Matrix) kernels.Matrix {
	s.scaled = matrix.Resize(s.scaled, x.Rows*x.Cols)
	scaled := kernels.Matrix{Rows: x.Rows, Cols: x.Cols, Stride: x.Cols, Data: s.scaled}
	preprocess.MinMaxScaleColumns(matrix.Matrix(scaled), matrix.Matrix(x))
	return scaled
}

// computeScores stores x·w in s.scores and returns it.
func (s *scratch) computeScores(w []float32, x kernels.Matrix) []float32 {
	s.scores = matrix.Resize(s.scores, x.Rows)
	vector.MulMatVec(s.scores, x.Data, x.Stride, w)
	return s.scores
}

// appendBest appends the k rows in [from, to) with the highest s.scores to dst, best first, with ties broken by row index.
func (s *scratch) appendBest(dst []int, from, to, k int) []int {
	// For a larger k, sorting all rows is faster than insertion into a sorted list.
	const maxInsertionSortK = 64
	if k <= 0 {
		return dst
	}
	scores, start := s.scores, len(dst)
	if k > maxInsertionSortK {
		s.rows = s.rows[:0]
		for row := from; row < to; row++ {
			s.rows = append(s.rows, row)
		}
		slices.SortFunc(s.rows, func(a, b int) int { return cmp.Or(cmp.Compare(scores[b], scores[a]), a-b) })
		return append(dst, s.rows[:min(k, to-from)]...)
	}
	for row := from; row < to; row++ {
		if len(dst)-start < k || scores[row] > scores[dst[len(dst)-1]] {
			dst = best.Keep(dst, start, k, row, func(a, b int) bool { return scores[a] > scores[b] })
		}
	}
	return dst
}

func checkShape(x kernels.Matrix, cols int) error {
	if err := x.Check(); err != nil {
		return err
	}
	if x.Cols != cols && x.Rows > 0 {
		return fmt.Errorf("%w: %d features, expected %d", kernels.ErrShape, x.Cols, cols)
	}
	return nil
}
