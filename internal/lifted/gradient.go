package lifted

import (
	"math"

	"github.com/hinge/hinge/asm"
	"github.com/hinge/hinge/internal/matrix"
	"github.com/hinge/hinge/internal/vector"
)

const (
	// The error of the product for a row, relative to its weight L1 norm times ‖z − centre‖; and the error from normalisation,
	// which remains even with direct differences.
	productRelativeError, normalizeRelativeError = 3e-7, 6e-8
	// maxChunkCols bounds the columns per call of a kernel that processes a few rows.
	maxChunkCols = matrix.MaxValuesPerCall / groupRows
)

// strategy selects how Z is multiplied by the weights. Each is slower and more accurate than the one before it.
type strategy int

const (
	inInt16       strategy = iota // for the blocks whose quantisation error is within budget
	inFloat32                     // with a common centre subtracted
	byDifferences                 // with each row as its own centre, which avoids cancellation
)

// Indices of the three partial sums of the weights: negative pairs in the dense product, positive pairs in the dense product,
// and pairs that are added individually.
const negativePart, positivePart, sparsePart = 0, 1, 2

// gradientPass forms the weights W of each block, and accumulates Σ_j W(i, j)·(z_j − centre).
type gradientPass struct {
	e                *Evaluator
	strategy         strategy
	quantization     quantization
	buffer           matrix.Buffer
	sums             matrix.Matrix
	center           []float32
	weightSums       [3][]float64 // each row's sum, by part
	weightSumsBuffer []float64
	// For the current chunk of writeGradient: each row's sum of weights in the dense product, and its weight L1 norm.
	netWeights, weightL1Norms [maxChunkRows]float32
}

// computeGradient writes the gradient to grad, and reports whether its estimated error is within the contract.
func (e *Evaluator) computeGradient(grad matrix.Matrix, in *Input, r Result) (accurate bool, err error) {
	if r.Active == 0 || grad.Cols == 0 {
		return true, forEachChunk(e.ctx, grad.Rows, grad.Cols, func(from, to int) { grad.Slice(from, to).Fill(0) })
	}
	g, h := &e.gradient, &e.hinges
	g.e, g.sums = e, g.buffer.Matrix(countPaddedRows(e.grid.totalRows), grad.Cols)
	g.center = e.rows.computeCenter()
	// The gradient is computed times scoreScale. Its error includes the rounding of the scores as well as that of its own terms.
	factor := e.Scale / (float64(r.Pairs) * e.scoreScale)
	noise := e.scoreScale * (h.estimateScoreError()*math.Sqrt(float64(r.Active)) + 2*scoreRelativeError*math.Sqrt(h.sumSquares))
	if e.Form == Generalized {
		factor, noise = e.Scale/float64(r.Pairs), 2*scoreRelativeError*math.Sqrt(float64(r.Active))
		e.positive.computeCoefficients()
	}
	if e.Form != HardMax {
		e.negative.computeCoefficients()
	}
	g.strategy, err = g.quantization.chooseStrategy(g)
	if err != nil {
		return false, err
	}
	for {
		norm, cancelledNorm, err := g.tryStrategy(grad, in, factor)
		budget := gradientBudget * norm
		switch {
		case err != nil || e.Normalize && normalizeRelativeError*cancelledNorm > budget:
			return false, err
		case g.strategy != byDifferences && !(productRelativeError*cancelledNorm <= budget):
			g.strategy = byDifferences
		case g.strategy == inInt16 && !g.quantization.isAccurate(norm):
			g.strategy = inFloat32
		default:
			// A norm of 0 means that every pair is at distance 0, unless weights have cancelled.
			return norm <= math.MaxFloat64 && (noise <= 2*budget || norm == 0 && cancelledNorm == 0), nil
		}
	}
}

// tryStrategy writes the gradient using g.strategy, and returns the results of writeGradient.
func (g *gradientPass) tryStrategy(grad matrix.Matrix, in *Input, factor float64) (norm, cancelledNorm float64, err error) {
	e := g.e
	padded := matrix.RoundUp(e.grid.totalRows, matrix.CacheLineFloats)
	g.weightSumsBuffer = resizeZeroed(g.weightSumsBuffer, len(g.weightSums)*padded)
	for part := range g.weightSums {
		g.weightSums[part] = g.weightSumsBuffer[part*padded:][:padded]
	}
	err = e.runSweep(g, 0.98)
	if err == nil && e.Form == HardMax {
		err = forEachChunk(e.ctx, e.grid.totalRows, grad.Cols, g.addNearestNegatives)
	}
	if err != nil {
		return 0, 0, err
	}
	return g.writeGradient(grad, in, factor)
}

func (s *logSumExpState) computeCoefficients() {
	s.coefficients = resizeZeroed(s.coefficients, len(s.sums))
	for i, derivative := range s.e.hinges.rowLogSumExpGradient {
		if derivative > 0 && s.sums[i] > 0 {
			s.coefficients[i] = float32(-derivative / s.sums[i])
		}
	}
}

// writeGradient sets each row of grad to factor·((Σ W)·(z − centre) − sums). It returns the Frobenius norm of the gradient
// before factor is applied, and that of the terms which cancelled in it.
func (g *gradientPass) writeGradient(grad matrix.Matrix, in *Input, factor float64) (norm, cancelledNorm float64, err error) {
	e, z := g.e, g.e.rows.z
	// With Normalize, a row's gradient and its error both scale with its inverse norm. Both are taken relative to
	// the row of minimum norm.
	minNorm, scatterFactor := 0.0, float32(factor)
	if e.Normalize {
		minNorm, scatterFactor = e.rows.findMinNorm(grad.Rows), 1
	}
	err = forEachChunk(e.ctx, grad.Rows, z.Cols, func(from, to int) {
		source, weights, l1Norms := e.pairs.source[from:to], g.netWeights[:to-from], g.weightL1Norms[:to-from]
		negative, positive := g.weightSums[negativePart][from:to], g.weightSums[positivePart][from:to]
		sparse := g.weightSums[sparsePart][from:to]
		for i := range source {
			weights[i], l1Norms[i] = float32(negative[i]+positive[i]), float32(positive[i]-negative[i])
		}
		for i := 0; i < len(source) && e.Normalize; i++ { // the sparse pairs also subtract rounded unit vectors
			l1Norms[i] = float32((float64(l1Norms[i]) + sparse[i]) * minNorm * e.rows.getInverseNorm(int(source[i])))
		}
		if g.strategy == byDifferences {
			clear(weights)
		}
		for k, offset := 0, from*z.Stride; k < z.Cols; k += maxChunkCols {
			gSquare, zSquare := asm.ScatterGradient(grad.Data[k:], grad.Stride, source, g.sums.Data[offset+k:], z.Data[offset+k:], z.Stride,
				g.center[k:], weights, l1Norms, min(maxChunkCols, z.Cols-k), scatterFactor)
			cancelledNorm += float64(zSquare)
			if !e.Normalize {
				norm += float64(gSquare)
			}
		}
		for i := 0; i < len(source) && e.Normalize; i++ {
			row := int(source[i])
			tangential, radial := e.rows.backpropagateNormalization(grad.Row(row), in, row, factor)
			normRatio := minNorm * e.rows.getInverseNorm(row)
			flushError := float64(l1Norms[i]) * 2 * minUnitValue / normalizeRelativeError
			norm += tangential * normRatio * normRatio
			// Subtracting the radial component rounds three times.
			cancelledNorm += 9*radial*normRatio*normRatio + flushError*flushError*float64(z.Cols)
		}
	})
	return math.Sqrt(norm), math.Sqrt(cancelledNorm), err
}

// addNearestNegatives adds the gradient of HardMax's single negative pair, for positions [from, to).
func (g *gradientPass) addNearestNegatives(from, to int) {
	z, s := g.e.rows.z, &g.e.negative
	for i := from; i < to; i++ {
		derivative := g.e.hinges.rowLogSumExpGradient[i]
		if derivative == 0 || s.minima[i] == 0 {
			continue
		}
		j, weight := int(s.argmin[i]), derivative/float64(s.minima[i])
		g.weightSums[sparsePart][i] += weight
		g.weightSums[sparsePart][j] += weight
		for k := 0; k < z.Cols; k += maxChunkCols {
			asm.AddPairGradient(g.sums.Row(i)[k:], g.sums.Row(j)[k:], z.Row(i)[k:min(k+maxChunkCols, z.Cols)], z.Row(j)[k:], float32(-weight))
		}
	}
}

// needsPrivateSums reports whether w needs a private buffer for its column's sums. The first column to run has exclusive access
// to those rows, the last writes nothing before its turn, and the bank's columns get no gradient.
func (g *gradientPass) needsPrivateSums(w *worker) bool {
	return w.column > 0 && w.column < min(g.e.grid.columnCount-1, g.e.grid.batchBlocks)
}

// columnInitializesSums reports whether w's column is the first to write to w.columnSums.
func (g *gradientPass) columnInitializesSums(w *worker) bool {
	return w.column > 0 || g.e.grid.columnCount == 1
}

// getBlockSums returns the rows of g.sums for a block of positions. Padding rows follow the last block.
func (g *gradientPass) getBlockSums(block int) matrix.Matrix {
	rows, sums := g.e.grid.getBlockSpan(block), &g.sums
	data := sums.Data[int(rows.from)*sums.Stride : int(rows.to)*sums.Stride]
	return matrix.Matrix{Rows: int(rows.getLength()), Cols: sums.Cols, Stride: sums.Stride, Data: data}
}

// countParts returns how many of the partial weight sums are in use. The weights of positive pairs are too large to quantise, and
// are the only ones that HardMax has; in those two cases, a block with few positive pairs adds them individually (sparsePart).
func (g *gradientPass) countParts() int {
	if g.strategy == inInt16 || g.e.Form == HardMax {
		return sparsePart + 1
	}
	return sparsePart
}

func (g *gradientPass) startColumn(w *worker) {
	for part := range g.countParts() {
		w.accumulators[part].startColumn(w)
	}
	w.packedOperands[0].key, w.packedOperands[1].key = packKey{}, packKey{}
	if g.needsPrivateSums(w) {
		w.columnSums = w.columnGradient.Matrix(int(w.cols.getLength()), g.sums.Cols)
	} else {
		w.columnSums = g.getBlockSums(w.column)
	}
	if g.columnInitializesSums(w) {
		g.initializeSums(w.columnSums.Data)
	}
}

// initializeSums prepares sums for their first block. It clears them only for HardMax, where there may be no product to
// overwrite them.
func (g *gradientPass) initializeSums(sums []float32) {
	for g.e.Form == HardMax && len(sums) > 0 && g.e.ctx.Err() == nil {
		n := min(len(sums), matrix.MaxValuesPerCall)
		matrix.Clear(sums[:n])
		sums = sums[n:]
	}
}

func (g *gradientPass) processBlock(w *worker, b *block) {
	e := g.e
	p := blockProduct{g: g, w: w, b: b, rowSums: w.columnSums}
	b.initView(&p.weights, w.weights.Floats(e.grid.slotFloats))
	if !b.isDiagonal() {
		p.rowSums = g.getBlockSums(b.row)
		if w.column == e.grid.columnCount-1 {
			g.initializeSums(p.rowSums.Data)
		}
	}
	isSparse := b.maxPositives > 0 && 8*b.maxPositives <= b.estimatePairCount() && g.countParts() > sparsePart
	inProduct := b.maxPositives > 0 && !isSparse
	if inProduct || e.Form != HardMax {
		p.computeNegativeWeights()
		if inProduct {
			p.computePositiveWeights(positivePart)
		}
		p.multiplyWeights(g.strategy == inInt16 && !inProduct && w.quantizer.tryQuantize(&p))
		w.accumulators[negativePart].flushBlock(g.weightSums[negativePart], b)
		if inProduct {
			w.accumulators[positivePart].flushBlock(g.weightSums[positivePart], b)
		}
	}
	if isSparse {
		p.computePositiveWeights(sparsePart)
		w.waitForTurn()
		p.addSparsePositives()
		w.accumulators[sparsePart].flushBlock(g.weightSums[sparsePart], b)
	}
}

func (g *gradientPass) finishColumn(w *worker) {
	for part := range g.countParts() {
		w.accumulators[part].finishColumn(g.weightSums[part], w)
	}
	if g.needsPrivateSums(w) { // both have the same stride, so one call can add the rows with their padding
		vector.AddScaled(g.getBlockSums(w.column).Data, w.columnSums.Data, 1)
	}
}
