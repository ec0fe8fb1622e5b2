package lifted

import (
	"github.com/hinge/hinge/asm"
	"github.com/hinge/hinge/internal/matrix"
	"github.com/hinge/hinge/internal/pairwise"
)

const (
	// blockRows is a multiple of the register tile on every ISA, and a block fits in the L2 cache.
	blockRows = 192
	// An elementwise kernel processes one band of bandRows rows per call, in groups of groupRows rows.
	bandRows, groupRows = 96, 4
	// cacheBytes bounds the distance blocks that are cached between sweeps.
	cacheBytes = 48 << 20
)

// blockGrid is the upper triangle of blocks. Pairs within the bank are ignored, so it has block rows only for the batch.
type blockGrid struct {
	batchRows, totalRows                 int // totalRows includes the bank
	batchBlocks, columnCount, blockCount int
	cachedBlocks, slotFloats             int
	cache                                matrix.Buffer
	slots                                []float32
	cacheFilled                          bool
}

// cacheFloats is a variable so that tests can lower it, to exercise uncached blocks.
var cacheFloats = cacheBytes / 4

func (g *blockGrid) planBlocks(batchRows, totalRows int) {
	g.batchRows, g.totalRows, g.cacheFilled = batchRows, totalRows, false
	g.batchBlocks, g.columnCount = matrix.CeilDiv(batchRows, blockRows), matrix.CeilDiv(totalRows, blockRows)
	g.blockCount = g.getBlockIndex(0, g.columnCount)
	g.slotFloats = matrix.RoundUp(min(batchRows, blockRows), matrix.CacheLineFloats) * asm.BlockStride()
	g.cachedBlocks = min(g.blockCount, cacheFloats/g.slotFloats)
	g.slots = g.cache.Floats(g.cachedBlocks * g.slotFloats)
}

// getBlockIndex numbers the blocks in column-major order. The first cachedBlocks indices are slots of the cache.
func (g *blockGrid) getBlockIndex(row, column int) int {
	triangleColumns := min(column, g.batchBlocks)
	return triangleColumns*(triangleColumns+1)/2 + (column-triangleColumns)*g.batchBlocks + row
}

// getBlockSpan returns the positions that a block column covers.
func (g *blockGrid) getBlockSpan(column int) span {
	return span{int32(column * blockRows), int32(min((column+1)*blockRows, g.totalRows))}
}

// block is the block of the grid that a worker is processing.
type block struct {
	e           *Evaluator
	row, column int
	rows, cols  span
	d           matrix.Matrix // signed distances, once loaded
	// For each group of rows, a [from, to) pair of columns for the kernels: all the group's columns, those that contain its
	// positive pairs, those at the diagonal, and those at the right edge.
	fullSpans, positiveSpans, diagonalSpans, edgeSpans [2 * blockRows / groupRows]int32
	maxPositives                                       int  // upper bound on the number of positive pairs
	hasDistances                                       bool // whether d is loaded
	band                                               band
}

// getSpanOffset returns the offset, in a block's span arrays, of the first group that starts at or after row.
func getSpanOffset(row int) int { return 2 * matrix.CeilDiv(row, groupRows) }

// moveTo selects block (row, column). It reuses the spans if the block is unchanged; planWorkers resets b.e between calls.
func (b *block) moveTo(e *Evaluator, row, column int) {
	b.hasDistances = false
	if b.e != nil && b.row == row && b.column == column {
		return
	}
	b.e, b.row, b.column = e, row, column
	b.rows, b.cols = e.grid.getBlockSpan(row).clipTo(0, e.grid.batchRows), e.grid.getBlockSpan(column)
	cols, spanCount := int32(b.cols.getLength()), getSpanOffset(int(b.rows.getLength()))
	for k := 0; k < spanCount; k += 2 {
		var from int32
		if b.isDiagonal() {
			from = int32(k / 2 * groupRows)
		}
		b.fullSpans[k], b.fullSpans[k+1] = from, cols
		b.diagonalSpans[k], b.diagonalSpans[k+1] = from, from+1
		b.edgeSpans[k], b.edgeSpans[k+1] = cols-1, cols
	}
	b.maxPositives = e.pairs.findPositiveSpans(b.positiveSpans[:spanCount], b.rows, b.cols)
}

func (b *block) isDiagonal() bool { return b.row == b.column }

// estimatePairCount returns the approximate number of pairs in the block.
func (b *block) estimatePairCount() int {
	rows, cols := int(b.rows.getLength()), int(b.cols.getLength())
	if b.isDiagonal() {
		return rows*cols - rows*rows/2
	}
	return rows * cols
}

// initView sets m to a matrix of this block's shape over data, which has the size of a cache slot. Returning the struct would
// cause a store-forwarding stall.
func (b *block) initView(m *matrix.Matrix, data []float32) {
	m.Rows, m.Cols, m.Stride, m.Data = int(b.rows.getLength()), int(b.cols.getLength()), asm.BlockStride(), data
}

// band is a range of a block's rows, in the form that the kernels take.
type band struct {
	rowOffset                int // within the block
	row, col                 int // the positions of its top left corner
	d                        []float32
	fullSpans, positiveSpans []int32
}

// forEachBand calls processBand with the signed distances of each band, which it computes unless they are cached.
func (b *block) forEachBand(w *worker, processBand func(*band)) {
	g := &b.e.grid
	slot := g.getBlockIndex(b.row, b.column)
	isCached := slot < g.cachedBlocks
	if isCached {
		b.initView(&b.d, g.slots[slot*g.slotFloats:])
	} else {
		b.initView(&b.d, w.distances.Floats(g.slotFloats))
	}
	for from := 0; from < b.d.Rows; from += bandRows {
		to := min(from+bandRows, b.d.Rows)
		if !b.hasDistances && (!isCached || !g.cacheFilled) {
			if b.computeDistances(w, from, to) != nil {
				return
			}
			b.encodePairTypes(from, to)
		}
		first, end := getSpanOffset(from), getSpanOffset(to)
		current := &b.band
		current.rowOffset, current.row, current.col = from, int(b.rows.from)+from, int(b.cols.from)
		current.d, current.fullSpans, current.positiveSpans = b.d.DataAt(from, 0), b.fullSpans[first:end], b.positiveSpans[first:end]
		processBand(current)
	}
	b.hasDistances = true
}

// getUpperRow returns the distances of row r that lie above the diagonal, and the position of the first one's column.
func (b *block) getUpperRow(r int) (distances []float32, firstPartner int) {
	firstPartner = int(max(b.cols.from, b.rows.from+int32(r)+1))
	return b.d.Row(r)[firstPartner-int(b.cols.from):], firstPartner
}

// computeDistances computes rows [from, to) of the block.
func (b *block) computeDistances(w *worker, from, to int) error {
	e, first := b.e, int(b.rows.from)
	if w.packedColumn != b.column {
		w.distanceBlock.InvalidatePanels()
		w.packedColumn = b.column
	}
	rows, cols := &e.rows.operand, &e.rows.operand
	if to-from < e.grid.totalRows { // for speed, a batch that is a single band is not sliced
		rows, cols = new(rows.Slice(first+from, first+to)), new(cols.Slice(int(b.cols.from), int(b.cols.to)))
	}
	// The offset of 1 excludes the diagonal.
	opts := pairwise.BlockOptions{Metric: pairwise.Euclidean, UpperTriangle: b.isDiagonal(), DiagonalOffset: from + 1}
	if err := w.distanceBlock.ComputeDistances(e.ctx, b.d.Slice(from, to), rows, cols, opts); err != nil {
		return err
	}
	for r := from; r < to && e.rows.rangeTooWide; r++ {
		distances, firstPartner := b.getUpperRow(r)
		w.scanner.RecomputeUnderflows(e.ctx, distances, e.rows.z.Row(first+r), e.rows.z.Slice(firstPartner, int(b.cols.to)), pairwise.Euclidean, 1)
	}
	return nil
}

// encodePairTypes converts rows [from, to) to signed distances: it negates those of positive pairs, and sets every other entry
// that the kernels read, except for negative pairs, to +Inf.
func (b *block) encodePairTypes(from, to int) {
	pairs, d := &b.e.pairs, b.d.Data[from*b.d.Stride:]
	first, end := getSpanOffset(from), getSpanOffset(to)
	if pairs.listed {
		for r := from; r < to; r++ {
			distances, partner := b.getUpperRow(r)
			pairs.encodePairTypes(int(b.rows.from)+r, partner, distances)
		}
	} else if b.maxPositives > 0 {
		asm.MarkPositivePairs(d, b.positiveSpans[first:end], pairs.classIDs[int(b.rows.from)+from:], pairs.classIDs[b.cols.from:])
	}
	if b.isDiagonal() {
		asm.MaskInvalidPairs(d, b.diagonalSpans[first:end], from, b.d.Cols)
	}
	if b.d.Cols%matrix.CacheLineFloats != 0 {
		asm.MaskInvalidPairs(d, b.edgeSpans[first:end], -blockRows, b.d.Cols)
	}
	for r := to; r%groupRows != 0; r++ {
		matrix.Fill(b.d.Data[r*b.d.Stride:][:matrix.RoundUp(b.d.Cols, matrix.CacheLineFloats)], ignoredPair)
	}
}
