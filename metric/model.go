package metric

import (
	"context"
	"math"
	"slices"
	"sync"

	"github.com/hinge/hinge/internal/matrix"
	"github.com/hinge/hinge/internal/pairwise"
	"github.com/hinge/hinge/internal/parallel"
	"github.com/hinge/hinge/internal/tile"
	"github.com/hinge/hinge/internal/vector"
	"github.com/hinge/hinge/kernels"
)

// Model maps rows to embeddings. It is immutable, and safe for concurrent use.
type Model struct {
	head
	hasIdentityScaling bool      // if set, input rows are multiplied without a scaled copy
	scratch            sync.Pool // of *projectionJob
}

// foldScaling returns a model with the scaling of m folded into its weights, or m if that would lose precision or range.
func (m *Model) foldScaling() *Model {
	const maxOffset, maxScale = 16, 1 << 20
	for j, scale := range m.scale {
		if math.Abs(float64(m.offset[j])) > maxOffset || max(scale, 1/scale) > maxScale {
			return m
		}
	}
	folded := &Model{head: m.cloneWithWeights(m.layers), hasIdentityScaling: true}
	folded.scaling = scaling{slices.Repeat([]float32{1}, m.Cols()), make([]float32, m.Cols())}
	for _, layer := range folded.layers[:outputLayer] {
		for j := range layer.Rows - 1 {
			vector.AddScaled(layer.Row(m.Cols()), layer.Row(j), m.offset[j])
			vector.ScaleRow(layer.Row(j), layer.Row(j), float64(m.scale[j]))
		}
	}
	return folded
}

// Cols returns the number of input columns.
func (m *Model) Cols() int { return len(m.scale) }

// Dim returns the embedding dimension.
func (m *Model) Dim() int { return m.shape.Dim }

// Hidden returns the number of hidden units, which is 0 for a linear model.
func (m *Model) Hidden() int { return m.shape.Hidden }

// Normalized reports whether embeddings are L2-normalised, in which case all metrics give the same ranking.
func (m *Model) Normalized() bool { return m.shape.Normalize }

// Project sets each row of dst, which is x.Rows×Dim, to the embedding of that row of x. A row's embedding does not
// depend on the rest of the batch, and a NaN affects only its own row.
//
// Project runs on the calling goroutine, and does not allocate in the steady state.
func (m *Model) Project(dst, x kernels.Matrix) error {
	return m.ProjectContext(context.Background(), dst, x, 1)
}

// ProjectContext is Project on up to workers goroutines, with the same result. Once ctx is done
// it returns ctx.Err(), and dst is incomplete.
func (m *Model) ProjectContext(ctx context.Context, dst, x kernels.Matrix, workers int) error {
	in, out := matrix.Matrix(x), matrix.Matrix(dst)
	if err := checkColumnCount("x", x, m.Cols()); err != nil {
		return err
	}
	if err := out.CheckOutput("dst", x.Rows, m.Dim(), in); err != nil {
		return err
	}

	p, _ := m.scratch.Get().(*projectionJob)
	if p == nil {
		p = &projectionJob{model: m}
	}
	chunkRowCount, taskCount := matrix.SplitEvenly(x.Rows, m.getChunkRowCount(), min(tile.GetStripRows(), m.getChunkRowCount()))
	workers = parallel.ChooseWorkerCount(workers, taskCount, float64(x.Rows)*float64(m.countWeights()))
	p.dst, p.x, p.chunkRowCount = out, in, chunkRowCount
	p.workers = matrix.Resize(p.workers, workers)
	err := parallel.Run(ctx, workers, taskCount, p)
	p.dst, p.x = matrix.Matrix{}, matrix.Matrix{} // the pool must not retain the caller's memory
	m.scratch.Put(p)
	return err
}

// projectionJob is the parallel job of one ProjectContext call. Each task projects chunkRowCount rows.
type projectionJob struct {
	model         *Model
	dst, x        matrix.Matrix
	chunkRowCount int
	workers       []struct {
		activations
		multiplier tile.SparseMultiplier
		scanner    pairwise.RowScanner
		factors    [tile.SparseBlockRows]float64
	}
}

func (p *projectionJob) Do(worker, task int) {
	m, w, firstRow := p.model, &p.workers[worker], task*p.chunkRowCount
	rowCount := min(p.chunkRowCount, p.x.Rows-firstRow)
	w.resizeBuffers(&m.head, rowCount)
	input := p.x.Slice(firstRow, firstRow+rowCount)
	if !m.hasIdentityScaling {
		input = w.input
		for i, prefetchDistance := 0, m.getPrefetchDistance(); i < rowCount; i++ {
			m.standardizeRow(input.Row(i), p.x.Row(firstRow+i), p.x.Row(min(firstRow+i+prefetchDistance, p.x.Rows-1)))
		}
	}
	dst, z := p.dst.Slice(firstRow, firstRow+rowCount), w.output
	if z.Cols == dst.Cols {
		z = dst // write to dst directly, so that its cache misses overlap with the product
	}
	m.runForward(&w.multiplier, input, w.hidden, z)
	z = z.SliceColumns(0, dst.Cols)
	factors := w.factors[:rowCount]
	if m.Normalized() {
		w.scanner.ComputeSums64(context.Background(), factors, z.Row(0), z, pairwise.SumSquares)
	}
	for i, squaredNorm := range factors {
		factors[i] = 1
		if m.Normalized() {
			factors[i] = vector.ComputeInverseNorm(squaredNorm)
		}
	}
	for i, factor := range factors {
		vector.ScaleRow(dst.Data[i*dst.Stride:], z.Data[i*z.Stride:][:z.Cols], factor)
	}
}
