package pairwise

import (
	"context"
	"slices"

	"github.com/hinge/hinge/asm"
	"github.com/hinge/hinge/internal/isa"
	"github.com/hinge/hinge/internal/matrix"
	"github.com/hinge/hinge/internal/vector"
)

// The unit of work is a band of rows times a block of columns. Each holds at most MaxBlockFloats values, which bounds
// a worker's scratch.
const (
	MaxBlockCols   = 512
	MaxBlockFloats = 256 << 10
	// BandRows is a multiple of asm.Lanes on every ISA: if two bands shared a vector, the later would overwrite mirrored results.
	BandRows = 96
	// Rows longer than MaxTileDepth are repacked for each band, so their bands and blocks are square, with this size.
	stagedBlockSize = 192
)

// Engine is one worker's scratch, at most a few MiB. The zero value is ready to use.
type Engine struct {
	scanner RowScanner
	a, b    operandScratch
	block   Block
	// Cached state of the current columns. A colScale of 0 means that they are not loaded.
	hasColStats bool
	colScale    float32
	// diagonalIsSymmetric means that the last band's lanes×lanes tiles on the diagonal are complete and symmetric.
	diagonalIsSymmetric bool
	// Scratch for Sweep.
	widened, band matrix.Buffer
}

// jobPlan holds the choices that are fixed for a whole job, so that a result is bitwise independent of the worker that computes it.
type jobPlan struct {
	metric                                      Metric
	useRowKernels, useExpansion, batchInvariant bool
	// colsAreQueries means that there are fewer columns than rows, so the row kernels take each column as the query.
	colsAreQueries bool
	// The maximum rows per band and columns per block, and the preferred multiple of the columns per block.
	maxRows, maxCols, colMultiple int
}

func (p *jobPlan) chooseBlocking(rows, cols, depth int, metric Metric) {
	depth = max(depth, 1)
	rowCapacity := MaxBlockFloats / depth
	p.metric = metric
	p.useRowKernels = !isPackingFaster(rows, cols, depth)
	p.colsAreQueries = cols < rows
	p.useExpansion = metric != Dot && IsExpansionFaster(rows, cols, depth)
	p.maxRows, p.maxCols = min(BandRows, rowCapacity&-matrix.CacheLineFloats), min(MaxBlockCols, rowCapacity)
	p.colMultiple = asm.PanelWidth()
	if p.useRowKernels {
		p.maxRows, p.maxCols = max(rowCapacity/4, rowGroupSize), rowCapacity/4
		p.colMultiple = rowGroupSize
	} else if depth > MaxTileDepth {
		p.maxRows, p.maxCols = stagedBlockSize, stagedBlockSize
	}
}

// isPackingFaster reports whether the register tile is faster than the row kernels, which need a horizontal sum for each pair.
func isPackingFaster(aRows, bRows, depth int) bool {
	if depth < 2*matrix.CacheLineFloats {
		return min(aRows, bRows) > 1
	}
	const minPairs, maxShortDepth = 200, 128
	minRows := 8
	if depth > maxShortDepth && !isa.HasSeparateAddPipes {
		minRows = 13 // the difference tile runs at half speed without separate adders
	}
	return aRows >= minRows && bRows >= max(4, asm.Lanes()/2) &&
		(depth <= maxShortDepth || min(aRows, minPairs)*min(bRows, minPairs) >= minPairs)
}

// Sweep passes the distances from the rows of a to the rows of b to consume, one band at a time: band(r, c) is the distance from
// row i + r of a to row j + c of b. A band's rows are padded to cache lines, and it is valid until consume returns.
// For each row of a, the rows of b arrive in increasing order.
func (e *Engine) Sweep(ctx context.Context, a matrix.Matrix, b Source, metric Metric, consume func(i, j int, band matrix.Matrix)) error {
	var p jobPlan
	p.chooseBlocking(a.Rows, b.Rows, a.Cols, metric)
	return e.sweepWithPlan(ctx, &p, &a, &b, consume)
}

func (e *Engine) sweepWithPlan(ctx context.Context, p *jobPlan, a *matrix.Matrix, b *Source, consume func(i, j int, band matrix.Matrix)) error {
	width, _ := matrix.SplitEvenly(b.Rows, min(p.maxCols, MaxBlockCols), p.colMultiple)
	height := min(p.maxRows, BandRows*MaxBlockCols/matrix.RoundUp(width, matrix.CacheLineFloats))
	for j := 0; j < b.Rows; j += width {
		cols := b.View(&e.widened, j, min(j+width, b.Rows))
		e.invalidateColumns()
		for i := 0; i < a.Rows; i += height {
			rows := a.Slice(i, min(i+height, a.Rows))
			band := e.band.Matrix(rows.Rows, cols.Rows)
			e.computeBand(ctx, p, &band, &rows, &cols, -1)
			if ctx.Err() != nil {
				return ctx.Err()
			}
			consume(i, j, band)
		}
	}
	return nil
}

// invalidateColumns must be called between calls of computeBand with different columns.
func (e *Engine) invalidateColumns() { e.hasColStats, e.colScale = false, 0 }

// computeBand fills dst with the distances from a to b. If diagonalOffset ≥ 0, row i of a is row diagonalOffset + i of b, and
// needs only the columns from that index on. It returns early once ctx is done.
func (e *Engine) computeBand(ctx context.Context, p *jobPlan, dst, a, b *matrix.Matrix, diagonalOffset int) {
	e.diagonalIsSymmetric = false
	switch {
	case a.Cols == 0:
		dst.Fill(ComputeDistance(nil, nil, p.metric))
	case p.useRowKernels:
		e.computeByRows(ctx, p, dst, a, b, diagonalOffset)
	default:
		e.computeByTiles(ctx, p, dst, a, b, BlockOptions{
			Metric: p.metric, UpperTriangle: diagonalOffset >= 0, DiagonalOffset: diagonalOffset, BatchInvariant: p.batchInvariant,
		})
	}
}

func (e *Engine) computeByRows(ctx context.Context, p *jobPlan, dst, queries, rows *matrix.Matrix, diagonalOffset int) {
	queryStep, rowStep := dst.Stride, 1
	if p.colsAreQueries {
		queries, rows, queryStep, rowStep = rows, queries, rowStep, queryStep
	}
	for i := range queries.Rows {
		from := 0
		if diagonalOffset >= 0 {
			from = diagonalOffset + i
		}
		out, q := dst.Data[i*queryStep+from*rowStep:], queries.DataAt(i, 0)[:queries.Cols]
		targets := matrix.Matrix{Rows: rows.Rows - from, Cols: rows.Cols, Stride: rows.Stride, Data: rows.DataAt(from, 0)}
		if e.scanner.ComputeDistances(ctx, out, rowStep, q, targets, p.metric) != nil {
			return
		}
	}
}

func (e *Engine) computeByTiles(ctx context.Context, p *jobPlan, dst, a, b *matrix.Matrix, opts BlockOptions) {
	if !e.hasColStats {
		e.b.computeStats(ctx, &e.scanner, *b, p.metric)
		e.hasColStats = true
	}
	e.a.computeStats(ctx, &e.scanner, *a, p.metric)
	magnitudes := e.a.magnitudes
	magnitudes.Merge(e.b.magnitudes)
	scale, rangeTooWide := magnitudes.ChooseScale()
	var err error
	if a.Cols > MaxTileDepth {
		for from := 0; from < a.Cols && err == nil; from += stageDepth {
			to := min(from+stageDepth, a.Cols)
			x, y := e.a.scaleRows(a.SliceColumns(from, to), p.metric, scale), e.b.scaleRows(b.SliceColumns(from, to), p.metric, scale)
			err = e.block.accumulateStage(ctx, x, y, opts, from == 0)
		}
		e.block.finishStages(*dst, opts)
	} else {
		if e.colScale != scale {
			e.b.loadOperand(*b, p.metric, scale, p.useExpansion, nil)
			e.block.InvalidatePanels()
			e.colScale = scale
		}
		e.a.loadOperand(*a, p.metric, scale, p.useExpansion, &e.b)
		rows, cols := e.a.getOperand(a), e.b.getOperand(b)
		err = e.block.ComputeDistances(ctx, *dst, &rows, &cols, opts)
	}
	if err == nil && (p.metric == Cosine || scale != 1 || rangeTooWide) {
		e.undoScaling(ctx, dst, a, b, opts, scale, rangeTooWide)
	} else {
		e.diagonalIsSymmetric = !p.useExpansion && !magnitudes.HasNonFinite && a.Cols <= MaxTileDepth
	}
}

// undoScaling converts the distances between the outputs of scaleRows into distances between the original rows.
func (e *Engine) undoScaling(ctx context.Context, dst, a, b *matrix.Matrix, opts BlockOptions, scale float32, rangeTooWide bool) {
	anyZeroInB := opts.Metric == Cosine && slices.Contains(e.b.squaredNorms, 0)
	inverseScale := 1 / float64(scale)
	if opts.Metric != Euclidean {
		inverseScale *= inverseScale
	}
	for i := range dst.Rows {
		firstCol := 0
		if opts.UpperTriangle {
			firstCol = opts.DiagonalOffset + i
		}
		out := dst.Row(i)[firstCol:]
		if opts.Metric == Cosine {
			finishCosines(out, e.a.squaredNorms[i], e.b.squaredNorms[firstCol:], anyZeroInB)
			continue
		}
		vector.ScaleRow(out, out, inverseScale)
		if rangeTooWide {
			e.scanner.RecomputeUnderflows(ctx, out, a.Row(i), b.Slice(firstCol, b.Rows), opts.Metric, scale)
		}
	}
}
