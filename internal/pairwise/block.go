package pairwise

import (
	"context"

	"github.com/hinge/hinge/asm"
	"github.com/hinge/hinge/internal/matrix"
	"github.com/hinge/hinge/internal/tile"
)

// A float32 sum of n terms has an error of up to n·2^-24 times the sum of their magnitudes. The accuracy contract allows 167
// such units for a dot product or a cosine, and 335 for a squared distance. So the accumulators restart after each chunk of
// terms, and MaxTileDepth bounds the number of chunks. Longer rows are processed in stages of stageDepth columns, whose
// results are accumulated in float64.
const (
	dotChunkDepth        = 128
	differenceChunkDepth = 256
	MaxTileDepth         = 4096
	stageDepth           = 1024
)

// panelGroupFloats is the number of packed values that one strip reads: half of a small L2 cache.
const panelGroupFloats = 64 << 10

// BlockOptions specifies which distances a Block computes.
type BlockOptions struct {
	// Metric has its usual meaning, except that Cosine gives the squared distance of rows that are already normalised.
	Metric Metric
	// With UpperTriangle, row i needs only the columns from DiagonalOffset + i on. Up to one vector before them may be overwritten.
	UpperTriangle  bool
	DiagonalOffset int
	// BatchInvariant makes each distance bitwise independent of the other rows of the band, so that equal rows tie.
	BatchInvariant bool
}

// Block is one worker's scratch for distances between rows whose magnitudes are in the safe range (see matrix.MagnitudeRange).
// It caches the packed columns from one band of rows to the next. The zero value is ready to use.
type Block struct {
	panels, centeredPanels       tile.Panels
	hasPanels, hasCenteredPanels bool
	// accurateMasks has one bit per pair of a strip, which is set if the expansion met the error bound.
	accurateMasks []uint64
	// For rows longer than MaxTileDepth: the operands of one stage, its results, and the sums over the stages so far.
	rowCenterer, colCenterer Centerer
	stageResults             matrix.Buffer
	stageTotals              []float64
}

// InvalidatePanels discards the packed columns. Call it between calls of ComputeDistances with different cols.
func (b *Block) InvalidatePanels() { b.hasPanels, b.hasCenteredPanels = false, false }

// ComputeDistances sets dst(i, j) to the distance from row i of rows to row j of cols. The result depends only on the arguments.
func (b *Block) ComputeDistances(ctx context.Context, dst matrix.Matrix, rows, cols *Operand, opts BlockOptions) error {
	if rows.Rows.Cols <= MaxTileDepth {
		return b.computeStrips(ctx, dst, rows, cols, opts)
	}
	for from := 0; from < rows.Rows.Cols; from += stageDepth {
		to := min(from+stageDepth, rows.Rows.Cols)
		if err := b.accumulateStage(ctx, rows.Rows.SliceColumns(from, to), cols.Rows.SliceColumns(from, to), opts, from == 0); err != nil {
			return err
		}
	}
	b.finishStages(dst, opts)
	return nil
}

func (b *Block) computeStrips(ctx context.Context, dst matrix.Matrix, rows, cols *Operand, opts BlockOptions) error {
	depth := rows.Rows.Cols
	width, height, lanes := asm.PanelWidth(), asm.StripRows(), asm.Lanes()
	groupCols, _ := matrix.SplitEvenly(dst.Cols, panelGroupFloats/depth, width)
	current := chooseInitialStrategy(rows, opts)
	s := strip{BlockOptions: opts, dst: dst, a: rows, b: cols, depth: depth}
	for j := 0; j < dst.Cols; j += groupCols {
		end := min(j+groupCols, dst.Cols)
		for s.row = 0; s.row < dst.Rows; s.row += height {
			s.rows, s.col = min(height, dst.Rows-s.row), j
			if opts.UpperTriangle {
				s.col = max(j, (opts.DiagonalOffset+s.row)&-lanes)
			}
			for ; s.col < end; s.col += s.cols {
				s.cols = end - s.col
				if s.col%width != 0 { // the remainder of a partial panel is a narrower tile
					s.cols = min(s.cols, width-s.col%width)
				}
				current = s.computeDistances(b, current)
			}
			if err := ctx.Err(); err != nil {
				return err
			}
		}
	}
	return nil
}
