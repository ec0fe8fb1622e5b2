package lifted

import (
	"math"
	"sync/atomic"

	"github.com/hinge/hinge/asm"
	"github.com/hinge/hinge/internal/matrix"
	"github.com/hinge/hinge/internal/pairwise"
	"github.com/hinge/hinge/internal/parallel"
)

// pass is the computation of one sweep. Block (I, J) of the triangle contributes to the rows of block I and to those of
// block J. One worker processes a whole column J, and accumulates the latter contributions privately.
type pass interface {
	startColumn(w *worker)
	// processBlock must call w.waitForTurn before it accesses shared state of the block's rows.
	processBlock(w *worker, b *block)
	// finishColumn adds the private sums to the shared ones. By then every other column has finished with these rows.
	finishColumn(w *worker)
}

// sweep runs a pass over the columns, longest first, as a wavefront: each column stays one block behind the previous one.
// Every row therefore receives its terms in the same order for any worker count.
type sweep struct {
	e    *Evaluator
	pass pass

	progressChanged parallel.SpinCond
	doneBlocks      []atomic.Int32 // by column; allBlocks once the column has finished
}

const allBlocks = math.MaxInt32

// worker is one goroutine's scratch.
type worker struct {
	sweep  *sweep
	column int
	cols   span
	block  block

	scanner              pairwise.RowScanner
	distanceBlock        pairwise.Block
	packedOperands       [2]packedOperand
	packedColumn         int
	distances, weights   matrix.Buffer
	columnGradient       matrix.Buffer
	columnSums           matrix.Matrix
	accumulators         [3]sumAccumulator
	quantizer            weightQuantizer
	rowMinima, colMinima [blockRows]float32
	rowArgmin, colArgmin [blockRows]int32
}

func (e *Evaluator) planWorkers(workers, cols int, withGradient bool) {
	e.grid.planBlocks(e.pairs.batchRows, len(e.pairs.source))
	work := float64(e.pairs.batchRows) * float64(len(e.pairs.source)) * float64(cols+matrix.CacheLineFloats) / 4
	workers = parallel.ChooseWorkerCount(workers, e.grid.columnCount, work)
	e.workers = e.workers[:min(workers, cap(e.workers))]
	for len(e.workers) < workers {
		e.workers = append(e.workers, nil)
	}
	for i, w := range e.workers {
		if w == nil {
			e.workers[i] = &worker{sweep: &e.sweep}
		}
		e.workers[i].packedColumn, e.workers[i].block.e = -1, nil
	}
	e.progress.startCall(e.grid.blockCount, withGradient)
}

// runSweep runs p over all blocks. timeFraction is its estimated fraction of the remaining time, for progress reports.
func (e *Evaluator) runSweep(p pass, timeFraction float64) error {
	s := &e.sweep
	s.e, s.pass = e, p
	if len(e.workers) > 1 {
		s.doneBlocks = matrix.Resize(s.doneBlocks, e.grid.columnCount+1)
		clear(s.doneBlocks)
		s.doneBlocks[e.grid.columnCount].Store(allBlocks)
	}
	e.progress.startSweep(timeFraction)
	err := e.pool.Run(e.ctx, e.grid.columnCount, s)
	e.grid.cacheFilled = true
	return err
}

// Do runs the pass over one column. It implements parallel.Job.
func (s *sweep) Do(workerIndex, task int) {
	e, w := s.e, s.e.workers[workerIndex]
	w.column = e.grid.columnCount - 1 - task
	w.cols = e.grid.getBlockSpan(w.column)
	if len(e.workers) > 1 {
		defer w.releaseColumn()
	}
	s.pass.startColumn(w)
	for row := 0; row <= min(w.column, e.grid.batchBlocks-1) && e.ctx.Err() == nil; row++ {
		w.block.moveTo(e, row, w.column)
		s.pass.processBlock(w, &w.block)
		w.waitForTurn() // even if the pass skipped this block, the next column must not overtake the previous one
		s.publishProgress(w.column, row+1)
		e.progress.reportBlock(workerIndex == 0)
	}
	if e.ctx.Err() == nil {
		s.pass.finishColumn(w)
		s.publishProgress(w.column, allBlocks)
	}
}

// releaseColumn unblocks the next column, after the previous one has finished, if this column was cancelled or has panicked.
func (w *worker) releaseColumn() {
	if s := w.sweep; s.doneBlocks[w.column].Load() != allBlocks {
		s.waitForBlocks(w.column+1, allBlocks)
		s.publishProgress(w.column, allBlocks)
	}
}

// waitForTurn blocks until the previous column of the sweep has finished the current block row.
func (w *worker) waitForTurn() { w.sweep.waitForBlocks(w.column+1, w.block.row+1) }

func (s *sweep) waitForBlocks(column, blocks int) {
	if len(s.e.workers) > 1 {
		s.progressChanged.WaitUntil(func() bool { return s.doneBlocks[column].Load() >= int32(blocks) })
	}
}

func (s *sweep) publishProgress(column, blocks int) {
	if len(s.e.workers) > 1 {
		s.doneBlocks[column].Store(int32(blocks))
		s.progressChanged.Broadcast()
	}
}

// sumAccumulator accumulates a kernel's float32 row and column sums in float64.
type sumAccumulator struct {
	rowSums, colSums [blockRows]float32
	columnTotals     [blockRows]float64
}

func (t *sumAccumulator) startColumn(w *worker) { clear(t.columnTotals[:w.cols.getPaddedLength()]) }

func (t *sumAccumulator) startBlock(b *block) {
	clear(t.rowSums[:b.rows.getPaddedLength()])
	clear(t.colSums[:b.cols.getPaddedLength()])
}

// flushBlock adds a block's row sums to totals, and its column sums to t.columnTotals. Call it after waitForTurn.
func (t *sumAccumulator) flushBlock(totals []float64, b *block) {
	asm.AddScaledVector64(totals[b.rows.from:], t.rowSums[:b.rows.getPaddedLength()], 1)
	asm.AddScaledVector64(t.columnTotals[:], t.colSums[:b.cols.getPaddedLength()], 1)
}

func (t *sumAccumulator) finishColumn(totals []float64, w *worker) {
	totals = totals[w.cols.from:w.cols.to]
	for j, sum := range t.columnTotals[:len(totals)] {
		totals[j] += sum
	}
}

// resizeZeroed returns n zeros, reusing s if possible. It pads the length to full cache lines, because the kernels process
// full vectors.
func resizeZeroed[T float32 | float64](s []T, n int) []T {
	s = matrix.Resize(s, matrix.RoundUp(n, matrix.CacheLineFloats))
	matrix.Clear(s)
	return s
}
