package pairwise

import (
	"context"
	"math"

	"github.com/hinge/hinge/asm"
	"github.com/hinge/hinge/internal/matrix"
	"github.com/hinge/hinge/internal/vector"
)

// operandScratch holds one operand of a Block, scaled into the safe range and centred if necessary.
type operandScratch struct {
	scaled       matrix.Buffer
	magnitudes   matrix.MagnitudeRange
	squaredNorms []float64 // for Cosine, of the original rows
	centerer     Centerer
	isCentered   bool // whether the centre is non-zero
	// loaded is the operand without any view of the caller's rows, which the scratch must not retain.
	loaded Operand
}

// computeStats finds what scaleRows and the choice of scale need: the magnitude range of m or, for Cosine, its squared row norms.
func (o *operandScratch) computeStats(ctx context.Context, scanner *RowScanner, m matrix.Matrix, metric Metric) {
	o.magnitudes = matrix.EmptyMagnitudeRange
	if metric != Cosine {
		for k := 0; k < m.Cols && ctx.Err() == nil; k += MaxTileDepth {
			o.magnitudes.Include(m.SliceColumns(k, min(k+MaxTileDepth, m.Cols)))
		}
		return
	}
	o.squaredNorms = matrix.Resize(o.squaredNorms, m.Rows)
	scanner.ComputeSums64(ctx, o.squaredNorms, m.Row(0), m, SumSquares)
}

// scaleRows returns m times scale or, for Cosine, m with its rows normalised to unit length.
func (o *operandScratch) scaleRows(m matrix.Matrix, metric Metric, scale float32) matrix.Matrix {
	if metric != Cosine && scale == 1 {
		return m
	}
	scaled := o.scaled.Matrix(m.Rows, m.Cols)
	for i := range m.Rows {
		factor := float64(scale)
		if metric == Cosine && o.squaredNorms[i] != 0 {
			factor = 1 / math.Sqrt(o.squaredNorms[i])
		}
		vector.ScaleRow(scaled.Row(i), m.Row(i), factor)
	}
	return scaled
}

// loadOperand scales m and, with useExpansion, centres it. cols is the loaded column operand, whose centre is reused,
// or nil if m is the column operand.
func (o *operandScratch) loadOperand(m matrix.Matrix, metric Metric, scale float32, useExpansion bool, cols *operandScratch) {
	rows := o.scaleRows(m, metric, scale)
	o.loaded = Operand{}
	if metric == Cosine || scale != 1 {
		o.loaded.Rows = o.scaled.Matrix(m.Rows, m.Cols)
	}
	switch {
	case !useExpansion:
	case metric == Cosine:
		o.centerer.squaredNorms = matrix.Resize(o.centerer.squaredNorms, m.Rows)
		matrix.Fill(o.centerer.squaredNorms, 1)
		o.loaded.SquaredNorms = o.centerer.squaredNorms
	default:
		if cols == nil {
			o.centerer.EstimateCenter(rows)
			o.isCentered = !o.centerer.IsCenterNegligible(&rows)
			if !o.isCentered {
				clear(o.centerer.Center)
			}
		} else {
			o.centerer.Center, o.isCentered = cols.centerer.Center, cols.isCentered
		}
		o.loaded.Centered, o.loaded.SquaredNorms = o.centerer.centerRows(&rows, o.isCentered)
	}
}

// getOperand returns the Operand that loadOperand built from m.
func (o *operandScratch) getOperand(m *matrix.Matrix) Operand {
	operand := o.loaded
	if operand.Rows.Rows == 0 {
		operand.Rows = *m
	}
	if operand.Centered.Rows == 0 {
		operand.Centered = operand.Rows
	}
	return operand
}

// finishCosines converts squared distances between unit rows to cosine distances. A zero row is at distance 1 from every row.
func finishCosines(out []float32, aSquaredNorm float64, bSquaredNorms []float64, anyZeroInB bool) {
	asm.ClampMax(out, 0.5, 2)
	if aSquaredNorm != 0 && !anyZeroInB {
		return
	}
	for j, bSquaredNorm := range bSquaredNorms[:len(out)] {
		if aSquaredNorm*bSquaredNorm == 0 {
			out[j] = 1
		}
	}
}
