package prefilter

import (
	"context"
	"math"

	"github.com/hinge/hinge/asm"
	"github.com/hinge/hinge/internal/matrix"
	"github.com/hinge/hinge/internal/pairwise"
	"github.com/hinge/hinge/internal/tile"
	"github.com/hinge/hinge/internal/vector"
)

// Limits for codes that are accumulated in int16. A biased row code is below 256, so the sum of two products with query codes
// within ±64 cannot saturate. Partial sums may wrap, but by Cauchy–Schwarz the total is within ±181² < 2^15 if the 64 codes
// of each side have a norm of at most 181. Rounding can contribute 4 to that norm.
const (
	int16ChunkWords   = 32
	int16MaxQueryCode = 64
	int16MaxCodeNorm  = 176.9
	maxInt8Code       = 127
	maxInt4Code       = 15
)

// Within these limits the pruning test cannot overflow, and underflow loses less than minErrorBound.
const (
	maxMagnitude  = 0x1p30
	minStep       = 0x1p-40
	minErrorBound = 0x1p-50
)

const (
	// sumRounding covers a float32 sum of squares, relative to its square root, and the arithmetic of the pruning test.
	sumRounding = 0x1p-11
	// centeringRounding covers the rounding error of centring a row, relative to its norm.
	centeringRounding = 0x1p-22
)

// codeStats describes the quantization of a vector y to ỹ = step·codes: reconstructedNorm is ‖ỹ‖, errorBound ≥ ‖y − ỹ‖ and
// minNorm ≤ ‖y‖. All fields are NaN if y cannot be quantized, so that no comparison prunes it.
type codeStats struct{ step, reconstructedNorm, errorBound, minNorm float64 }

var unquantizedStats = codeStats{math.NaN(), math.NaN(), math.NaN(), math.NaN()}

// Encoder holds the scratch memory for quantizing rows. The zero value is ready to use.
type Encoder struct {
	scanner          pairwise.RowScanner
	factors, squares []float64
	// centered holds the current rows, each zero-padded to a multiple of 8 values. projected holds their principal components.
	centered, projected matrix.Matrix
	buffers             [2]matrix.Buffer
	reduced             []float32
	records             []uint32
}

func computeSquaredNorm(x []float32) float64 { return vector.Dot64(x, x) }

// centerRows sets c.centered to x·factor + shift for each of at most MarkBits rows x. The factor normalises x for Cosine,
// and is 1 otherwise. A nil shift means 0.
func (c *Encoder) centerRows(rows matrix.Matrix, metric pairwise.Metric, shift []float32) {
	c.factors = matrix.Resize(c.factors, rows.Rows)
	if metric == pairwise.Cosine {
		c.scanner.ComputeSums64(context.Background(), c.factors, rows.Row(0), rows, pairwise.SumSquares)
	}
	c.centered = c.buffers[0].Matrix(rows.Rows, rows.Cols)
	for i, squaredNorm := range c.factors {
		switch {
		case metric != pairwise.Cosine:
			c.factors[i] = 1
		case squaredNorm == 0:
		case squaredNorm < 0x1p-200 || squaredNorm > 0x1p200:
			c.factors[i] = math.NaN()
		default:
			c.factors[i] = 1 / math.Sqrt(squaredNorm)
		}
		y := c.getPaddedRow(i, matrix.RoundUp(rows.Cols, 8))
		clear(y[copy(y, shift):])
		asm.AddScaledVector(y, rows.Row(i), float32(c.factors[i]))
	}
}

func (c *Encoder) getPaddedRow(i, length int) []float32 { return c.centered.DataAt(i, 0)[:length] }

// projectRows computes the principal components and the squared norms of the centred rows.
func (c *Encoder) projectRows(qz *Quantizer) {
	c.projected = c.buffers[1].Matrix(c.centered.Rows, qz.basis.Rows)
	for i := 0; i < c.centered.Rows; i += asm.StripRows() {
		qz.panels.MultiplyStrip(c.projected, tile.NoTrans(c.centered), i, c.centered.Cols, false)
	}
	c.squares = matrix.Resize(c.squares, c.centered.Rows)
	c.scanner.ComputeSums64(context.Background(), c.squares, c.centered.Row(0), c.centered, pairwise.SumSquares)
}

// reduceRow returns the leading components of centred row i followed by the norm of its residual. rounding bounds
// their distance from the values that an exactly orthonormal basis would give.
func (c *Encoder) reduceRow(qz *Quantizer, i, components int) (reduced []float32, rounding float64) {
	c.reduced = append(c.reduced[:0], c.projected.Row(i)[:components]...)
	residualNorm := math.Sqrt(max(c.squares[i]-computeSquaredNorm(c.reduced), 0))
	c.reduced = append(c.reduced, float32(residualNorm))
	relativeError := qz.orthogonalityError + float64(c.centered.Cols+16)*0x1p-24*math.Sqrt(float64(components))*1.01
	squaredResidualError := 3 * relativeError * c.squares[i] // bounds the error in residualNorm²
	return c.reduced, (relativeError+centeringRounding)*math.Sqrt(c.squares[i]) +
		squaredResidualError/max(residualNorm, math.Sqrt(squaredResidualError), minErrorBound)
}

// quantizeRow writes the codes of centred row i at level l to dst. A query's codes are always unbiased int8.
func (c *Encoder) quantizeRow(dst []uint32, qz *Quantizer, l level, i int, isQuery bool) codeStats {
	var y []float32
	var rounding float64
	if l.pca {
		y, rounding = c.reduceRow(qz, i, l.componentCount())
	} else {
		y = c.getPaddedRow(i, 4*l.queryWords())
	}
	maxAbsBits, squaredNorm, halfSquare := asm.ComputeQuantizationStats(y, len(y)/4, qz.getChunkWords(l))
	if maxAbsBits > math.Float32bits(maxMagnitude) {
		clear(dst)
		return unquantizedStats
	}
	maxAbs, norm := math.Float32frombits(maxAbsBits), math.Sqrt(float64(squaredNorm))
	var step, codeSquare, residualSquare float32
	if l.nibbles && !isQuery {
		step, codeSquare, residualSquare = quantizeInt4(dst, y, maxAbs, norm)
	} else {
		step = max(maxAbs/maxInt8Code, minStep)
		if !qz.format.Int8Dot && !l.nibbles {
			step = max(step, float32(math.Sqrt(float64(halfSquare))/int16MaxCodeNorm))
			if isQuery {
				step = max(step, maxAbs/int16MaxQueryCode)
			}
		}
		bias := float32(qz.format.ByteBias)
		if isQuery {
			bias = 0
		}
		codeSquare, residualSquare = asm.QuantizeInt8(dst, y, step, 1/step, bias)
	}
	reconstructedNorm := float64(step) * math.Sqrt(float64(codeSquare))
	errorBound := math.Sqrt(float64(residualSquare))*(1+2*sumRounding) + reconstructedNorm*centeringRounding + rounding + minErrorBound
	return codeStats{float64(step), reconstructedNorm, errorBound, norm * (1 - sumRounding)}
}

// quantizeInt4 uses the step that is optimal for Gaussian values and clips outliers, unless that gives a larger error than
// unclippedStep, which covers every value.
func quantizeInt4(dst []uint32, y []float32, maxAbs float32, norm float64) (step, codeSquare, residualSquare float32) {
	const normalStep = 0.168 // in standard deviations
	unclippedStep := max(maxAbs/(maxInt4Code+1), minStep)
	step = min(max(float32(normalStep*norm/math.Sqrt(float64(len(y)))), minStep), unclippedStep)
	codeSquare, residualSquare = asm.QuantizeInt4(dst, y, step, 1/step)
	if step < unclippedStep && 3*residualSquare > unclippedStep*unclippedStep*float32(len(y)) {
		step = unclippedStep
		codeSquare, residualSquare = asm.QuantizeInt4(dst, y, step, 1/step)
	}
	return step, codeSquare, residualSquare
}

// getChunkWords returns the number of code words that one accumulator of a strip sums before it is widened.
func (qz *Quantizer) getChunkWords(l level) int {
	if qz.format.Int8Dot {
		return l.queryWords()
	}
	return int16ChunkWords
}
