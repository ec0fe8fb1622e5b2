package lifted

import (
	"math"
	"math/rand/v2"
	"unsafe"

	"github.com/hinge/hinge/asm"
	"github.com/hinge/hinge/internal/isa"
	"github.com/hinge/hinge/internal/matrix"
)

// With AVX-512 VNNI, an int16 product runs at twice the rate of float32. Within a block, each row of weights and each column of Z
// is quantised with its own step. Dither makes the errors independent for any data, which gives a bound on their norm.
// A block is quantised only if its bound is small relative to the estimated gradient norm, and the result is accepted only if
// the combined bound is small relative to the actual norm.
const (
	// The L2 norms of quantised vectors, in steps. Their product bounds every dot product, and fits in an int32.
	quantizedWeightNorm, quantizedColumnNorm = 32700, 65400
	// The limits on the error bound, relative to the estimated gradient norm and to the actual one.
	plannedQuantizationError, quantizationBudget = 6e-5, 8e-5
	// The bound is this many standard deviations above the largest root-mean-square error.
	boundDeviations = 4

	// The depth is padded to a multiple of depthMultiple, and packed as two int16 values per word.
	depthMultiple = 32
	blockWords    = blockRows / 2

	ditherPeriod = 1024
	// With fewer rows there are too few terms for the errors to average out, and with fewer columns the gain is too small.
	minQuantizedRows, minQuantizedCols = 128, 64
)

// dither holds ditherPeriod evenly spaced values in (−1/2, 1/2) in a fixed random order, followed by the first blockRows again.
var dither = func() (table [ditherPeriod + blockRows]float32) {
	order := rand.New(rand.NewPCG(1, 2)).Perm(ditherPeriod)
	for i := range table {
		table[i] = (float32(order[i%ditherPeriod])+0.5)/ditherPeriod - 0.5
	}
	return table
}()

// isInt16Faster reports whether the processor multiplies int16 at twice the rate of float32. Tests replace it.
var isInt16Faster = func() bool { return isa.Active == isa.AVX512 && isa.HasInt8Dot[isa.AVX512] }

// wordBuffer is reusable memory for pairs of int16, aligned to a cache line.
type wordBuffer struct{ matrix.Buffer }

func (b *wordBuffer) getWords(n int) []int32 {
	return unsafe.Slice((*int32)(unsafe.Pointer(&b.Floats(n)[0])), n)
}

// quantization is the state that the workers share: Z in int16, and the accumulated error bounds.
type quantization struct {
	g *gradientPass
	// Ordered by block of positions, and then by panel of columns.
	words  wordBuffer
	panels []int32
	steps  []float32
	blocks []quantizedBlockStats
	cols   int // rounded up to full panels

	errorBudgetPerPair float64   // the squared error allowed for each pair of a block
	columnErrors       []float64 // squared error bounds, by block column
}

// quantizedBlockStats describes one block of the centred Z.
type quantizedBlockStats struct {
	squaredNorm float64 // Frobenius
	steps       stepStats
}

// stepStats holds the sum and the maximum of squared quantisation steps.
type stepStats struct{ sumSquares, maxSquare float64 }

func (s *stepStats) addStep(step float32) {
	square := float64(step) * float64(step)
	s.sumSquares += square
	if square > s.maxSquare {
		s.maxSquare = square
	}
}

// chooseStrategy returns the strategy to try first. For inInt16 it also quantises Z.
func (r *quantization) chooseStrategy(g *gradientPass) (strategy, error) {
	e := g.e
	z, grid := &e.rows.z, &e.grid
	if !isInt16Faster() || e.Form == HardMax || grid.totalRows < minQuantizedRows || z.Cols < minQuantizedCols {
		return inFloat32, nil
	}
	pairs := float64(grid.batchRows) * (float64(grid.totalRows) - float64(grid.batchRows)/2)
	r.g = g
	r.errorBudgetPerPair = plannedQuantizationError * plannedQuantizationError * e.estimateSquaredGradientNorm() / pairs
	r.cols = matrix.RoundUp(z.Cols, asm.PanelWidth())
	r.panels, r.steps = r.words.getWords(grid.columnCount*blockWords*r.cols), matrix.Resize(r.steps, grid.columnCount*r.cols)
	r.blocks, r.columnErrors = matrix.Resize(r.blocks, grid.columnCount), resizeZeroed(r.columnErrors, grid.columnCount)
	for position := z.Rows; position%depthMultiple != 0; position++ { // padding rows equal the centre, so they quantise to 0
		matrix.Copy(z.DataAt(position, 0), g.center)
	}
	return inInt16, e.pool.Run(e.ctx, grid.columnCount, r)
}

// estimateSquaredGradientNorm predicts the square of the norm that writeGradient returns. The estimate is that of the positive
// pairs' terms, assuming that their directions are uncorrelated.
func (e *Evaluator) estimateSquaredGradientNorm() float64 {
	square := e.hinges.sumSquares * e.scoreScale * e.scoreScale
	if e.Form == Generalized {
		square = float64(e.hinges.activeCount) * float64(e.grid.batchRows) / float64(e.pairs.positiveCount)
	}
	if e.Normalize {
		var sumSquaredRatios float64
		for row, minNorm := 0, e.rows.findMinNorm(e.grid.batchRows); row < e.grid.batchRows; row++ {
			normRatio := minNorm * e.rows.getInverseNorm(row)
			sumSquaredRatios += normRatio * normRatio
		}
		square *= sumSquaredRatios / float64(e.grid.batchRows)
	}
	return square
}

// Do quantises one block of Z. It implements parallel.Job.
func (r *quantization) Do(_, block int) {
	e, width := r.g.e, asm.PanelWidth()
	z, rows := &e.rows.z, e.grid.getBlockSpan(block)
	depth := matrix.RoundUp(int(rows.getLength()), depthMultiple)
	var factors, squares [4 * matrix.CacheLineFloats]float32
	var stats quantizedBlockStats
	for k := 0; k < z.Cols && e.ctx.Err() == nil; k += width {
		panel, steps := r.getPanel(block, k)
		x, center, cols := z.DataAt(int(rows.from), k), r.g.center[k:], min(width, z.Cols-k)
		asm.ComputeColumnSteps(steps, factors[:], squares[:], x, z.Stride, center, depth, cols, quantizedColumnNorm)
		asm.QuantizeColumnsInt16(panel, width, x, z.Stride, center, factors[:], dither[:], computeDitherPhase(int(rows.from), k), depth/2, cols)
		for j, step := range steps[:cols] {
			stats.squaredNorm += float64(squares[j])
			stats.steps.addStep(step)
		}
	}
	r.blocks[block] = stats
}

// computeDitherPhase returns the starting offset in dither, such that the kernels' offsets continue from block to block.
func computeDitherPhase(row, col int) int { return (389*(row%ditherPeriod) + col) % ditherPeriod }

func (r *quantization) getPanel(block, firstCol int) (words []int32, steps []float32) {
	offset := block*r.cols + firstCol
	return r.panels[offset*blockWords:], r.steps[offset:]
}

// isAccurate reports whether the accumulated error bound is within quantizationBudget of gradientNorm.
func (r *quantization) isAccurate(gradientNorm float64) bool {
	var square float64
	for _, columnError := range r.columnErrors {
		square += columnError
	}
	return math.Sqrt(square) <= quantizationBudget*gradientNorm
}

// weightQuantizer is one worker's scratch for quantising a block's weights.
type weightQuantizer struct {
	words      wordBuffer
	rows, cols weightSteps
}

// weightSteps holds the squared norm, the step and the inverse step of each row, or each column, of a block's weights.
type weightSteps struct{ squares, steps, factors [blockRows]float32 }

// tryQuantize chooses the steps for a block, and reports whether its error bound is within budget. If so, it adds the bound
// to columnErrors.
func (u *weightQuantizer) tryQuantize(p *blockProduct) bool {
	r, b := &p.g.quantization, p.b
	rows := p.weights.Rows
	clear(u.cols.squares[:b.cols.getPaddedLength()])
	asm.SumBlockSquares(p.weights.Data, b.fullSpans[:getSpanOffset(rows)], u.rows.squares[:], u.cols.squares[:])
	if b.isDiagonal() {
		asm.AddScaledVector(u.rows.squares[:], u.cols.squares[:rows], 1)
	}
	square := u.rows.chooseSteps(rows, &r.blocks[b.column])
	if p.needsColumnProduct() {
		square += u.cols.chooseSteps(p.weights.Cols, &r.blocks[b.row])
	}
	if !(square <= r.errorBudgetPerPair*float64(b.estimatePairCount())) {
		return false
	}
	r.columnErrors[b.column] += square
	return true
}

// chooseSteps sets the steps of count weight vectors, and returns the squared error bound of their product with block z.
func (w *weightSteps) chooseSteps(count int, z *quantizedBlockStats) float64 {
	const minSquare = 1e-30 // compensates for squares that underflowed
	var steps stepStats
	for i, square := range w.squares[:count] {
		step := float32(math.Sqrt(float64(square+minSquare))) * (1.0 / quantizedWeightNorm)
		w.steps[i], w.factors[i] = step, 1/step
		steps.addStep(step)
	}
	// A quantisation error has a variance of at most step²/4. The errors of the weights are multiplied by z,
	// and those of z by the weights.
	weights := steps.sumSquares * quantizedWeightNorm * quantizedWeightNorm
	variance := steps.sumSquares*z.squaredNorm + weights*z.steps.sumSquares
	directionalVariance := steps.maxSquare*z.squaredNorm + weights*z.steps.maxSquare
	bound := (math.Sqrt(variance) + boundDeviations*math.Sqrt(directionalVariance)) / 2
	return bound * bound
}

func (u *weightQuantizer) multiplyRows(p *blockProduct, accumulate bool) {
	const stride = blockWords + matrix.CacheLineFloats
	b, q := p.b, u.words.getWords(blockRows*stride)
	depth := matrix.RoundUp(p.weights.Cols, depthMultiple) / 2
	asm.QuantizeRowsInt16(q, stride, p.weights.Data, u.rows.factors[:], dither[:], computeDitherPhase(int(b.rows.from), int(b.cols.from)), p.weights.Rows, depth)
	p.multiplyInt16(p.rowSums, q, stride, 1, u.rows.steps[:p.weights.Rows], b.column, depth, accumulate)
}

var zeroOrigin [blockRows]float32

// multiplyColumns multiplies by the transposed weights. The block must be off the diagonal, and so has blockRows rows.
func (u *weightQuantizer) multiplyColumns(p *blockProduct, accumulate bool) {
	b, stride := p.b, p.weights.Stride
	q := u.words.getWords(blockWords * stride)
	asm.QuantizeColumnsInt16(q, stride, p.weights.Data, stride, zeroOrigin[:], u.cols.factors[:], dither[:],
		computeDitherPhase(int(b.rows.from), int(b.cols.from)), blockWords, p.weights.Cols)
	p.multiplyInt16(p.w.columnSums, q, 1, stride, u.cols.steps[:p.weights.Cols], b.row, blockWords, accumulate)
}

// multiplyInt16 stores in sums the product of the quantised weights q and a block of Z or, with accumulate, adds it.
func (p *blockProduct) multiplyInt16(sums matrix.Matrix, q []int32, rowStride, depthStride int, steps []float32, block, depth int, accumulate bool) {
	// Zero steps make the padding rows of the last strip add nothing.
	clear(steps[len(steps):matrix.RoundUp(len(steps), asm.StripRows())])
	for k, width := 0, asm.PanelWidth(); k < sums.Cols && p.g.e.ctx.Err() == nil; k += width {
		panel, colSteps := p.g.quantization.getPanel(block, k)
		asm.MultiplyPanelInt16(sums.Data[k:], sums.Stride, q, rowStride, depthStride, panel, steps, colSteps, len(steps), min(width, sums.Cols-k), depth, accumulate)
	}
}
