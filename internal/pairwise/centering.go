package pairwise

import (
	"github.com/hinge/hinge/asm"
	"github.com/hinge/hinge/internal/isa"
	"github.com/hinge/hinge/internal/matrix"
)

// Operand is one of the two inputs of a Block. Centered and SquaredNorms may be empty in both. Otherwise they hold the rows minus
// a centre that is common to both operands, and the squared norms of the centred rows; most distances then use the
// expansion ‖a‖² + ‖b‖² − 2a·b.
type Operand struct {
	Rows, Centered matrix.Matrix
	SquaredNorms   []float32
}

// Slice returns rows [from, to).
func (o *Operand) Slice(from, to int) Operand {
	if len(o.SquaredNorms) == 0 {
		return Operand{Rows: o.Rows.Slice(from, to)}
	}
	return Operand{o.Rows.Slice(from, to), o.Centered.Slice(from, to), o.SquaredNorms[from:to]}
}

// IsExpansionFaster reports whether a rows×cols block of the given depth is faster by dot products than by differences.
func IsExpansionFaster(rows, cols, depth int) bool {
	const minRows, minDepth = 32, 16
	return (!isa.HasSeparateAddPipes || isa.Active == isa.Generic) && min(rows, cols) >= minRows && depth >= minDepth
}

// Centerer is the scratch for building a centred Operand. The zero value is ready to use.
type Centerer struct {
	Center       []float32
	buffer       matrix.Buffer
	squaredNorms []float32
}

// EstimateCenter sets Center to the per-column median of three sample means of rows, which must not be empty. Any centre gives
// correct results; one near the mean minimises cancellation, and the median of means is robust to an outlier.
func (c *Centerer) EstimateCenter(rows matrix.Matrix) {
	const samplesPerMean = 8
	c.Center = matrix.Resize(c.Center, rows.Cols)
	means := c.buffer.Matrix(3, min(rows.Cols, matrix.MaxValuesPerCall))
	for from := 0; from < rows.Cols; from += means.Cols {
		n := min(means.Cols, rows.Cols-from)
		clear(means.Data)
		for k := range 3 * samplesPerMean {
			row := int(int64(2*k+1) * int64(rows.Rows) / (6 * samplesPerMean))
			asm.AddScaledVector(means.Row(k%3), rows.DataAt(row, from)[:n], 1.0/samplesPerMean)
		}
		asm.ComputeMedianOfThree(c.Center[from:from+n], means.Row(0), means.Row(1), means.Row(2))
	}
}

// IsCenterNegligible reports whether Center is so small relative to the rows that centring them is not worth a copy.
func (c *Centerer) IsCenterNegligible(rows *matrix.Matrix) bool {
	computeSquaredNorm := func(x []float32) float32 { return sumInChunks(x, x, true) }
	return 6*computeSquaredNorm(c.Center) <= min(computeSquaredNorm(rows.Row(0)), computeSquaredNorm(rows.Row(rows.Rows/2)))
}

// CenterOperand returns an Operand for rows of at most MaxTileDepth values, centred on Center. It is valid until the next call
// of CenterOperand or EstimateCenter.
func (c *Centerer) CenterOperand(rows matrix.Matrix) Operand {
	centered, squaredNorms := c.centerRows(&rows, true)
	return Operand{rows, centered, squaredNorms}
}

// centerRows subtracts Center from each row, and returns the squared norms. The centred rows are valid only with storeRows.
func (c *Centerer) centerRows(rows *matrix.Matrix, storeRows bool) (centered matrix.Matrix, squaredNorms []float32) {
	if storeRows {
		centered = c.buffer.Matrix(rows.Rows, rows.Cols)
	} else {
		centered = matrix.Matrix{Cols: rows.Cols, Data: c.buffer.Floats(matrix.RoundUp(rows.Cols, matrix.CacheLineFloats))}
	}
	c.squaredNorms = matrix.Resize(c.squaredNorms, rows.Rows)
	for i, step := 0, max(matrix.MaxValuesPerCall/rows.Cols, 1); i < rows.Rows; i += step {
		asm.CenterRows(centered.DataAt(i, 0), centered.Stride, rows.DataAt(i, 0), rows.Stride, c.Center, c.squaredNorms[i:min(i+step, rows.Rows)])
	}
	return centered, c.squaredNorms
}
