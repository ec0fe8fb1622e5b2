package pairwise

import (
	"context"
	"math"

	"github.com/hinge/hinge/asm"
	"github.com/hinge/hinge/internal/matrix"
	"github.com/hinge/hinge/internal/vector"
)

// accumulateStage adds the contribution of x and y, which are one column range of long rows, to b.stageTotals.
func (b *Block) accumulateStage(ctx context.Context, x, y matrix.Matrix, opts BlockOptions, isFirst bool) error {
	results := b.stageResults.Matrix(x.Rows, y.Rows)
	if isFirst {
		b.stageTotals = matrix.Resize(b.stageTotals, len(results.Data))
		clear(results.Data)
		clear(b.stageTotals)
	}
	if opts.Metric == Euclidean {
		opts.Metric = SquaredEuclidean
	}
	rows, cols := Operand{Rows: x}, Operand{Rows: y}
	if opts.Metric == SquaredEuclidean && !opts.BatchInvariant && IsExpansionFaster(x.Rows, y.Rows, x.Cols) {
		b.colCenterer.EstimateCenter(y)
		b.rowCenterer.Center = b.colCenterer.Center
		rows, cols = b.rowCenterer.CenterOperand(x), b.colCenterer.CenterOperand(y)
	}
	b.InvalidatePanels()
	err := b.computeStrips(ctx, results, &rows, &cols, opts)
	vector.AddScaled64(b.stageTotals, results.Data, 1)
	return err
}

// finishStages converts b.stageTotals to distances in dst.
func (b *Block) finishStages(dst matrix.Matrix, opts BlockOptions) {
	stride := len(b.stageTotals) / dst.Rows
	for i := range dst.Rows {
		firstCol := 0
		if opts.UpperTriangle {
			firstCol = min((opts.DiagonalOffset+i)&-asm.Lanes(), dst.Cols)
		}
		out := dst.Row(i)[firstCol:]
		for j, total := range b.stageTotals[i*stride+firstCol:][:len(out)] {
			if opts.Metric == Euclidean {
				total = math.Sqrt(total)
			}
			out[j] = float32(total)
		}
	}
}
