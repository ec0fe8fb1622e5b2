package linear

import (
	"context"
	"fmt"
	"slices"

	"github.com/hinge/hinge/internal/matrix"
	"github.com/hinge/hinge/internal/parallel"
	"github.com/hinge/hinge/kernels"
)

// ArgMaxRows appends the highest-scoring output of each row to dst. On error it returns dst at its original length.
func (w *Weights) ArgMaxRows(ctx context.Context, dst []int, rows Rows, workers int) ([]int, error) {
	if err := rows.Check(); err != nil {
		return dst, err
	}
	extended := slices.Grow(dst, rows.Len())[:len(dst)+rows.Len()]
	best := extended[len(dst):]
	var err error
	if workers > 1 {
		rowsCopy := rows // copied so that rows escapes to the heap only in this branch
		err = parallel.ForEachRange(workers, len(best), func(from, to int) error {
			return w.computeArgMaxRange(ctx, best, &rowsCopy, from, to)
		})
	} else {
		err = w.computeArgMaxRange(ctx, best, &rows, 0, len(best))
	}
	if err != nil {
		return dst, err
	}
	return extended, nil
}

func (w *Weights) computeArgMaxRange(ctx context.Context, best []int, rows *Rows, from, to int) error {
	scores := w.getScoreBuffer()
	defer w.buffers.Put(scores)
	for i := from; i < to; i++ {
		if err := ctx.Err(); err != nil {
			return err
		}
		if err := w.computeRowScores(scores.padded, rows, i); err != nil {
			return err
		}
		best[i] = ArgMax(scores.padded[:w.Outputs()])
	}
	return nil
}

// ScoreRows writes the score of every row to dst, whose length must be rows.Len(). w must have a single output, and the
// rows must be dense or sparse and have passed Check. It ignores sparse indices outside [0, w.Cols()).
func (w *Weights) ScoreRows(dst []float32, rows *Rows) error {
	if !rows.IsSparse && rows.Len() > 0 && rows.Cols() != w.Cols() {
		return fmt.Errorf("%w: the rows have %d columns, but the model has %d", kernels.ErrShape, rows.Cols(), w.Cols())
	}
	if rows.IsSparse {
		w.layout.ScoreSparseRows(dst, w.values, rows.Sparse.Start, rows.Sparse.Index, rows.Sparse.Value)
	} else {
		w.layout.ScoreDenseRows(dst, w.values, matrix.Matrix(rows.Dense), 0)
	}
	if row := matrix.FindNonFinite(dst); row >= 0 {
		return fmt.Errorf("row %d: %w", row, errScoreNotFinite)
	}
	return nil
}
