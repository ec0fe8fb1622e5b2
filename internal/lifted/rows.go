package lifted

import (
	"cmp"
	"context"
	"fmt"

	"github.com/hinge/hinge/asm"
	"github.com/hinge/hinge/internal/matrix"
	"github.com/hinge/hinge/internal/pairwise"
)

const (
	centerSamples = 8
	// With fewer than minExpansionRows rows, the dot-product expansion saves less time than centring costs.
	minExpansionRows = 48
)

// workingRows is the working copy of the input: ordered by position, normalised if requested, and scaled into the safe range
// of float32.
type workingRows struct {
	buffer matrix.Buffer
	z      matrix.Matrix
	scale  float64
	// rangeTooWide means that small distances must be recomputed in float64. needsFloat64 means that the copy itself may have lost
	// differences between rows.
	rangeTooWide, needsFloat64 bool

	scanner      pairwise.RowScanner
	centerer     pairwise.Centerer
	operand      pairwise.Operand
	centered     matrix.Buffer
	squaredNorms []float32
	normalizer
}

func (r *workingRows) loadRows(ctx context.Context, in *Input, pairs *pairIndex, normalize bool) (err error) {
	n := len(pairs.source)
	// A matrix without columns is equivalent to one column of zeros.
	r.z = r.buffer.Matrix(countPaddedRows(n), max(in.Z.Cols, 1))
	r.z.Rows = n
	if in.Z.Cols == 0 {
		r.z.Fill(0)
	}
	r.scale, r.rangeTooWide, r.needsFloat64 = 1, false, false
	if normalize {
		err = r.loadUnitRows(ctx, in, pairs)
	} else {
		err = r.loadScaledRows(ctx, in, pairs)
	}
	if err != nil || r.needsFloat64 {
		return err
	}
	r.centerer.Center = matrix.Resize(r.centerer.Center, r.z.Stride) // the gradient kernels read full vectors
	r.operand.Rows, r.operand.SquaredNorms = r.z, nil
	if n >= minExpansionRows && r.z.Cols <= pairwise.MaxTileDepth && pairwise.IsExpansionFaster(pairs.batchRows, n, r.z.Cols) {
		return r.prepareExpansion(ctx)
	}
	return nil
}

// computeCenter returns the point that the gradient's product subtracts from the rows. Unless prepareExpansion has chosen
// one, it is the mean of a sample, which for a small batch is faster than Centerer.EstimateCenter.
func (r *workingRows) computeCenter() []float32 {
	z, center := &r.z, r.centerer.Center
	samples := min(z.Rows, centerSamples)
	sampleWeight := [1]float32{1 / float32(samples)}
	for k := 0; k < z.Cols && r.operand.SquaredNorms == nil; k += maxChunkCols / 4 {
		asm.MultiplyStrip(center[k:], 0, sampleWeight[:], 0, 0, z.Data[k:], z.Rows/samples*z.Stride, asm.PanelWidth(),
			1, min(maxChunkCols/4, z.Cols-k), samples, false)
	}
	return center
}

// prepareExpansion sets the centred rows of r.operand, and their squared norms. If the centre is negligible, it uses 0
// and makes no copy.
func (r *workingRows) prepareExpansion(ctx context.Context) error {
	z, centered := &r.z, r.z
	r.centerer.EstimateCenter(r.z)
	if r.centerer.IsCenterNegligible(z) {
		clear(r.centerer.Center)
	} else {
		centered = r.centered.Matrix(z.Rows, z.Cols)
	}
	r.squaredNorms = matrix.Resize(r.squaredNorms, z.Rows)
	r.operand.Centered, r.operand.SquaredNorms = centered, r.squaredNorms
	return forEachChunk(ctx, z.Rows, z.Cols, func(from, to int) {
		asm.CenterRows(centered.DataAt(from, 0), centered.Stride, z.DataAt(from, 0), z.Stride, r.centerer.Center, r.squaredNorms[from:to])
	})
}

// countPaddedRows returns n plus padding for the kernels, which process full strips and multiples of depthMultiple rows.
func countPaddedRows(n int) int { return matrix.RoundUp(n, depthMultiple) + asm.StripRows() }

func (r *workingRows) loadScaledRows(ctx context.Context, in *Input, pairs *pairIndex) error {
	magnitudes := matrix.EmptyMagnitudeRange
	for _, m := range [2]*matrix.Matrix{&in.Z, &in.Bank} {
		if err := forEachChunk(ctx, m.Rows, m.Cols, func(from, to int) { magnitudes.Include(m.Slice(from, to)) }); err != nil {
			return err
		}
	}
	if magnitudes.HasNonFinite {
		return in.locateNonFinite()
	}
	scale, rangeTooWide := magnitudes.ChooseScale()
	r.scale, r.rangeTooWide = float64(scale), rangeTooWide
	r.needsFloat64 = magnitudes.Resolution()*r.scale < 0x1p-126
	if r.needsFloat64 {
		return nil
	}
	return cmp.Or(r.gatherRows(ctx, &in.Z, pairs.source[:pairs.batchRows], 0),
		r.gatherRows(ctx, &in.Bank, pairs.source[pairs.batchRows:], pairs.batchRows))
}

// gatherRows copies and scales the rows of m that source lists. Their row indices and their positions both start at first.
func (r *workingRows) gatherRows(ctx context.Context, m *matrix.Matrix, source []int32, first int) error {
	return forEachChunk(ctx, len(source), m.Cols, func(from, to int) {
		for k := 0; k < m.Cols; k += maxChunkCols {
			asm.GatherScaledRows(r.z.Data[(first+from)*r.z.Stride+k:], r.z.Stride, m.Data[k:], m.Stride, source[from:to], first,
				min(maxChunkCols, m.Cols-k), float32(r.scale))
		}
	})
}

// maxChunkRows is the maximum number of rows in a chunk of forEachChunk.
const maxChunkRows = 256

// forEachChunk divides n rows of cols values into chunks that are small enough for one kernel call. It stops once ctx is done.
func forEachChunk(ctx context.Context, n, cols int, processChunk func(from, to int)) error {
	step := min(max(1, matrix.MaxValuesPerCall/(cols+1)), maxChunkRows)
	for from := 0; from < n && ctx.Err() == nil; from += step {
		processChunk(from, min(from+step, n))
	}
	return ctx.Err()
}

// locateNonFinite returns the error that names the first NaN or infinity in Z or Bank, which must contain one.
func (in *Input) locateNonFinite() error {
	if err := in.Z.CheckFinite(); err != nil {
		return err
	}
	return fmt.Errorf("bank %w", in.Bank.CheckFinite())
}
