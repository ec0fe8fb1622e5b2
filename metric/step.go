package metric

import (
	"context"

	"github.com/hinge/hinge"
	"github.com/hinge/hinge/internal/matrix"
	"github.com/hinge/hinge/internal/parallel"
	"github.com/hinge/hinge/internal/tile"
	"github.com/hinge/hinge/kernels"
)

// stepExecutor runs the forward pass, the backward pass and the optimizer update of a head.
type stepExecutor struct {
	head
	x          dataset
	density    float64 // the fraction of x that is nonzero after scaling
	loss       hinge.Lifted
	adam       adam
	workerPool parallel.Pool
	scratch    []stepScratch // one for each worker

	activations
	// deltas holds the gradient of the loss with respect to the hidden units and the output. Its input is unused.
	deltas     activations
	workspace  hinge.LiftedWorkspace
	multiplier tile.Multiplier
}

type stepScratch struct {
	multiplier tile.SparseMultiplier
	gradients  [3]matrix.Buffer // one for each layer, so that the row padding stays 0
	transposed matrix.Buffer
}

func (s *stepExecutor) runTasks(taskCount int, runTask func(scratch *stepScratch, task int)) {
	job := parallel.JobFunc(func(worker, task int) { runTask(&s.scratch[worker], task) })
	_ = s.workerPool.Run(context.Background(), taskCount, job) // fails only if its context is cancelled
}

// embedRows returns the unnormalised embeddings of the given rows of x. They are valid until the next call.
func (s *stepExecutor) embedRows(rows []int) kernels.Matrix {
	s.resizeBuffers(&s.head, len(rows))
	chunkRowCount, taskCount := matrix.SplitEvenly(len(rows), min(matrix.CeilDiv(len(rows), len(s.scratch)), tile.SparseBlockRows), 1)
	s.runTasks(taskCount, func(scratch *stepScratch, task int) {
		from, to := task*chunkRowCount, min((task+1)*chunkRowCount, len(rows))
		for i := from; i < to; i++ {
			s.standardizeRow(s.input.Row(i), s.x.getRow(rows[i]), s.x.getRow(rows[min(i+1, to-1)]))
			clipOutliers(s.input.Row(i))
		}
		s.runForward(&scratch.multiplier, s.input.Slice(from, to), s.hidden.Slice(from, to), s.output.Slice(from, to))
	})
	return kernels.Matrix(s.output.SliceColumns(0, s.shape.Dim))
}

// runBackward runs the forward and backward passes on batch, fills activations and deltas, and returns the loss.
func (s *stepExecutor) runBackward(batch Batch) (float64, error) {
	z := s.embedRows(batch.Rows)
	// The padding of the deltas is never written, and stays 0.
	s.deltas.hidden = s.deltas.buffers[1].Matrix(z.Rows, s.hidden.Cols)
	s.deltas.output = s.deltas.buffers[2].Matrix(z.Rows, s.output.Cols)
	outputDelta := s.deltas.output.SliceColumns(0, z.Cols)
	result, err := s.loss.Evaluate(context.Background(), kernels.Matrix(outputDelta),
		hinge.Batch{Z: z, Labels: batch.Labels, Pairs: batch.Pairs}, hinge.LiftedOptions{Workspace: &s.workspace})
	if err == nil && s.shape.Hidden > 0 {
		s.multiplier.MultiplyTransposed(s.deltas.hidden.SliceColumns(0, s.shape.Hidden), tile.NoTrans(outputDelta),
			s.layers[outputLayer].SliceColumns(0, z.Cols), false)
		maskReLU(s.deltas.hidden, s.hidden)
	}
	return result.Loss, err
}

// Up to this density, skipping the zeros of the input saves more than skipping inactive ReLU units.
const maxSparseInputDensity = 0.3

// computeGradient returns the gradient of rows [from, to) of layer l, with the layer's stride.
func (s *stepExecutor) computeGradient(scratch *stepScratch, l, from, to int) matrix.Matrix {
	g := s.layers[l]
	g.Rows, g.Data = to-from, scratch.gradients[l].Floats((to-from)*g.Stride)
	input, delta := s.input, s.deltas.output
	switch {
	case l == outputLayer:
		input = s.hidden
	case l == hiddenLayer && s.density > maxSparseInputDensity:
		// Compute the transposed product, so that the sparse multiplier skips the inactive hidden units.
		t := scratch.transposed.Matrix(g.Cols, matrix.RoundUp(g.Rows, matrix.CacheLineFloats))
		scratch.multiplier.Multiply(t, tile.Trans(s.deltas.hidden), input.SliceColumns(from, from+t.Cols), false)
		tile.Transpose(g, t.SliceColumns(0, g.Rows))
		return g
	case l == hiddenLayer:
		delta = s.deltas.hidden
	}
	scratch.multiplier.Multiply(g, tile.Trans(input.SliceColumns(from, to)), delta, false)
	return g
}

// optimizeBatch runs one Adam step on batch, and returns its loss. The gradient is computed and applied one band of rows
// at a time, so that it stays in the cache.
func (s *stepExecutor) optimizeBatch(batch Batch, rates [3]float64) (float64, error) {
	loss, err := s.runBackward(batch)
	if err != nil {
		return 0, err
	}
	s.adam.beginUpdate(rates)
	const bandRows = tile.SparseBlockRows / matrix.CacheLineFloats * matrix.CacheLineFloats
	countBands := func(l int) int { return matrix.CeilDiv(s.layers[l].Rows, bandRows) }
	s.runTasks(countBands(linearLayer)+countBands(hiddenLayer)+countBands(outputLayer), func(scratch *stepScratch, task int) {
		l := 0
		for ; task >= countBands(l); l++ {
			task -= countBands(l)
		}
		from := task * bandRows
		s.adam.updateRows(l, s.layers[l], from, s.computeGradient(scratch, l, from, min(from+bandRows, s.layers[l].Rows)))
	})
	return loss, nil
}
