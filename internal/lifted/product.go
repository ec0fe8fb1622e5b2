package lifted

import (
	"github.com/hinge/hinge/asm"
	"github.com/hinge/hinge/internal/matrix"
	"github.com/hinge/hinge/internal/tile"
)

// productCols packed columns of a block's rows fit in the L2 cache together with the block's weights.
const productCols = 192

// packedOperand is a centred and packed submatrix of Z. key identifies the submatrix.
type packedOperand struct {
	tile.Panels
	key packKey
}

type packKey struct {
	rows     span
	firstCol int
}

// blockProduct forms a block's weights, and multiplies them and their transpose by rows of Z.
type blockProduct struct {
	g       *gradientPass
	w       *worker
	b       *block
	weights matrix.Matrix
	rowSums matrix.Matrix // for the block's rows; those for its columns are in w.columnSums
}

// computeNegativeWeights sets every weight of the block; pairs that are not negative get 0.
func (p *blockProduct) computeNegativeWeights() {
	e, t := p.g.e, &p.w.accumulators[negativePart]
	s := &e.negative
	rate, floor := computeExpParams(e.distanceScale)
	t.startBlock(p.b)
	p.b.forEachBand(p.w, func(b *band) {
		switch weights := p.weights.DataAt(b.rowOffset, 0); {
		case e.Form == HardMax:
			matrix.Clear(weights[:len(b.fullSpans)/2*groupRows*p.weights.Stride])
		case s.shifted:
			s.computeWeights(b, t, weights, false)
		default:
			asm.ComputeNegativeWeights(b.d, b.fullSpans, t.rowSums[b.rowOffset:], t.colSums[:], weights, s.coefficients[b.row:], s.coefficients[b.col:], rate, floor)
		}
	})
}

// computePositiveWeights adds the weights of the positive pairs to the block if part is positivePart. For sparsePart it
// overwrites the SIMD vectors that contain them.
func (p *blockProduct) computePositiveWeights(part int) {
	e, t := p.g.e, &p.w.accumulators[part]
	accumulate := part == positivePart
	s := e.getScoringParams()
	t.startBlock(p.b)
	p.b.forEachBand(p.w, func(b *band) {
		weights := p.weights.DataAt(b.rowOffset, 0)
		if e.Form == Generalized {
			e.positive.computeWeights(b, t, weights, accumulate)
			return
		}
		asm.ComputePositiveWeights(b.d, b.positiveSpans, t.rowSums[b.rowOffset:], t.colSums[:], weights, e.rowLogSumExp[b.row:], e.rowLogSumExp[b.col:],
			s.rate, s.floor, s.distanceToScore, s.margin, s.logSumExpToScore, s.scoreScale, s.smooth, accumulate)
	})
}

func (s *logSumExpState) computeWeights(b *band, t *sumAccumulator, weights []float32, accumulate bool) {
	rate, floor := computeExpParams(s.e.distanceScale)
	asm.ComputeShiftedWeights(b.d, s.getSpans(b), t.rowSums[b.rowOffset:], t.colSums[:], weights,
		s.coefficients[b.row:], s.coefficients[b.col:], s.minima[b.row:], s.minima[b.col:], rate, floor, s.sign, accumulate)
}

// addSparsePositives adds the gradient of each positive pair individually. Call it after waitForTurn.
func (p *blockProduct) addSparsePositives() {
	e, b := p.g.e, p.b
	z, step := &e.rows.z, matrix.RoundUp(8*matrix.MaxValuesPerCall/b.maxPositives, matrix.CacheLineFloats)
	for k := 0; k < z.Cols && e.ctx.Err() == nil; k += step {
		asm.AddBlockPairGradients(p.weights.Data, b.positiveSpans[:getSpanOffset(p.weights.Rows)], p.rowSums.Data[k:], p.w.columnSums.Data[k:],
			z.DataAt(int(b.rows.from), k), z.DataAt(int(b.cols.from), k), z.Stride, min(step, z.Cols-k))
	}
}

// multiplyWeights adds the block's product to the sums of its columns and then, after waitForTurn, to those of its rows.
// The first product to reach a range of sums overwrites it.
func (p *blockProduct) multiplyWeights(quantized bool) {
	e, b, w, weights := p.g.e, p.b, p.w, p.weights
	addToColumns := b.row > 0 || !p.g.columnInitializesSums(w) || e.Form == HardMax
	addToRows := b.column < e.grid.columnCount-1 || e.Form == HardMax
	switch {
	case b.isDiagonal():
		if b.cols.to > b.rows.to { // mirroring must not change the weights in the bank's columns
			clear(weights.Data[weights.Rows*weights.Stride : b.rows.getPaddedLength()*weights.Stride])
		}
		asm.MirrorBlock(weights.Data, weights.Rows)
		addToRows = addToColumns
	case !p.needsColumnProduct():
	case quantized:
		w.quantizer.multiplyColumns(p, addToColumns)
	default:
		p.multiplyFloat32(w.columnSums, tile.Trans(weights), b.cols, b.rows, addToColumns)
	}
	w.waitForTurn()
	if quantized {
		w.quantizer.multiplyRows(p, addToRows)
	} else {
		p.multiplyFloat32(p.rowSums, tile.NoTrans(weights), b.rows, b.cols, addToRows)
	}
}

// needsColumnProduct reports whether the block's columns need a separate product with the transposed weights.
func (p *blockProduct) needsColumnProduct() bool {
	return !p.b.isDiagonal() && p.b.column < p.g.e.grid.batchBlocks
}

// multiplyFloat32 stores weights·(Z[partners] − centre) in sums or, with accumulate, adds it. The rows of sums correspond to
// the positions in targets.
func (p *blockProduct) multiplyFloat32(sums matrix.Matrix, weights tile.LeftOperand, targets, partners span, accumulate bool) {
	e, height, depth := p.g.e, asm.StripRows(), int(partners.getLength())
	z, packed := &e.rows.z, &p.w.packedOperands[0]
	direct := p.g.strategy == byDifferences
	if partners == p.b.cols && z.Cols <= productCols {
		packed = &p.w.packedOperands[1] // reused by every block of the column
	}
	step, _ := matrix.SplitEvenly(z.Cols, productCols, asm.PanelWidth())
	if direct {
		step = asm.PanelWidth()
	}
	for k := 0; k < z.Cols && e.ctx.Err() == nil; k += step {
		end := min(k+step, z.Cols)
		out := sums.SliceColumns(k, end)
		if key := (packKey{partners, k}); !direct && packed.key != key {
			packed.Pack(z.Slice(int(partners.from), int(partners.to)).SliceColumns(k, end), p.g.center[k:])
			packed.key = key
		}
		for i := 0; i < weights.Rows; i += height {
			if !direct {
				packed.MultiplyStrip(out, weights, i, depth, accumulate)
				continue
			}
			asm.SumWeightedDifferenceStrip(out.DataAt(i, 0), out.Stride, weights.Data[i*weights.RowStride:], weights.RowStride, weights.DepthStride,
				z.DataAt(int(partners.from), k), z.Stride, z.DataAt(int(targets.from)+i, k), z.Stride, min(height, weights.Rows-i), out.Cols, depth, accumulate)
		}
	}
}
