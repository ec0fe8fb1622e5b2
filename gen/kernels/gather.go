package kernels

import "github.com/hinge/hinge/gen/vm"

func init() {
	registerGroup(vm.Group{
		Name: "gather",
		Kernels: []vm.Kernel{
			{
				Name: "GatherAddRows",
				Doc: `sets dst[j] = base[j] + Σ value[k]·rows[index[k]·stride + j] over every k in index.
len(dst) must be 8, 16, 24 or 32. dst may be the same slice as base.`,
				Signature: "func(dst, base, rows []float32, stride int, index []int32, value []float32)",
				Reads:     "base[:len(dst)], indexedRows(rows, index, 0, len(dst), stride), index, value[:len(index)]",
				Writes:    "dst",
				Body:      gatherAddRows,
			},
			{
				Name:      "GatherScaledRows",
				Doc:       "sets row i of dst to factor times row rowIndices[i] − firstRow of src, zero-padded to a multiple of Lanes.",
				Signature: "func(dst []float32, stride int, src []float32, srcStride int, rowIndices []int32, firstRow, cols int, factor float32)",
				Reads:     "indexedRows(src, rowIndices, firstRow, cols, srcStride), rowIndices",
				Writes:    "matrix(dst, len(rowIndices), cols, stride)",
				Body:      gatherScaledRows,
			},
			{
				Name: "ScatterGradient",
				Doc: `sets row rowIndices[i] of dst to factor·g, where g = weights[i]·(z_i − center) − sums_i, and the rows of
z and sums are stride apart. It returns Σ ‖g‖² and Σ ‖weightL1Norms[i]·(z_i − center)‖².`,
				Signature: "func(dst []float32, dstStride int, rowIndices []int32, sums, z []float32, stride int, center, weights, weightL1Norms []float32, cols int, factor float32) (gSquare, zSquare float32)",
				Reads:     "rowIndices, matrix(sums, len(rowIndices), cols, stride), matrix(z, len(rowIndices), cols, stride), center[:cols], weights[:len(rowIndices)], weightL1Norms[:len(rowIndices)]",
				Writes:    "indexedRows(dst, rowIndices, 0, cols, dstStride)",
				Body:      scatterGradient,
			},
			{
				Name:      "PrefetchBytes",
				Doc:       "prefetches every cache line of x, which must not be empty.",
				Signature: "func(x []uint8)",
				Reads:     "x[:0]",
				Body:      prefetchBytes,
			},
		},
	})
}

func gatherAddRows(m *vm.Machine) {
	branchOnBlockWidth(m, m.Len("dst"), scoreAlignment, func(s vm.Span) {
		rows, stride := m.Slice("rows"), m.Int("stride")
		index, value, remaining := m.Slice("index"), m.Slice("value"), m.Len("index")
		// Alternate rows use separate accumulators, which halves the dependency chain.
		sums := [2][]vm.Vec{m.Zeros(s.Vectors), m.Zeros(s.Vectors)}
		for _, count := range []int{2, 1} {
			m.Repeat(remaining, count, func() {
				for k := range count {
					row, factor := m.Offset(rows, m.IntMul(m.LoadInt(index, k), stride)), m.Broadcast(value.At(k))
					for j, sum := range sums[k] {
						m.Set(sum, m.FMA(factor, s.Load(row, j), sum))
					}
				}
				m.Advance(index, vm.Imm(count))
				m.Advance(value, vm.Imm(count))
			})
		}
		dst, base := m.Slice("dst"), m.Slice("base")
		for j := range s.Vectors {
			s.Store(dst, j, m.Add(m.Add(sums[0][j], sums[1][j]), s.Load(base, j)))
		}
	})
}

func gatherScaledRows(m *vm.Machine) {
	factor := m.Scalar("factor")
	forEachRow(m, m.Len("rowIndices"), 1, func(row blockRow) {
		dst := row.getRowPtr("dst", m.Int("stride"))
		src := m.Offset(m.Slice("src"), m.IntMul(m.IntSub(row.loadRowIndex(), m.Int("firstRow")), m.Int("srcStride")))
		m.Sweep(m.Int("cols"), 4, []vm.Ptr{dst, src}, func(s vm.Span) {
			for i := range s.Vectors {
				m.Store(dst.At(i*m.Lanes), m.Mul(factor, s.Load(src, i)))
			}
		})
	})
}

// prefetchDistance is the number of float32 values that covers the latency of the last-level cache.
const prefetchDistance = 384

func scatterGradient(m *vm.Machine) {
	factor := negateVector(m, m.Scalar("factor")) // computing −g avoids negating sums
	gSquares, zSquares := m.Zeros(4), m.Zeros(4)
	forEachRow(m, m.Len("rowIndices"), 1, func(row blockRow) {
		dst := m.Offset(m.Slice("dst"), m.IntMul(row.loadRowIndex(), m.Int("dstStride")))
		sums, z := row.getRowPtr("sums", m.Int("stride")), row.getRowPtr("z", m.Int("stride"))
		center := m.Slice("center")
		weight, weightL1Norm := row.broadcastElement("weights"), row.broadcastElement("weightL1Norms")
		m.Sweep(m.Int("cols"), 4, []vm.Ptr{dst, sums, z, center}, func(s vm.Span) {
			for i := range s.Vectors {
				if i*m.Lanes%cacheLineFloats == 0 {
					for _, p := range []vm.Ptr{dst, sums, z} {
						m.Prefetch(p.At(i*m.Lanes + prefetchDistance))
					}
				}
				offset := m.Sub(s.Load(center, i), s.Load(z, i))
				g, weighted := m.FMA(weight, offset, s.Load(sums, i)), m.Mul(offset, weightL1Norm)
				m.Set(gSquares[i], m.FMA(g, g, gSquares[i]))
				m.Set(zSquares[i], m.FMA(weighted, weighted, zSquares[i]))
				s.Store(dst, i, m.FMA(g, factor, m.Zero())) // adding 0 turns −0 into 0
			}
		})
	})
	m.Return("gSquare", m.Reduce(m.Add, vm.ReduceTree(m.Add, gSquares)))
	m.Return("zSquare", m.Reduce(m.Add, vm.ReduceTree(m.Add, zSquares)))
}

func prefetchBytes(m *vm.Machine) {
	const cacheLineBytes = 64
	x, remaining := m.Slice("x"), m.Len("x")
	m.Prefetch(m.Offset(x, remaining).At(-1))
	m.While(vm.GreaterEqual(remaining, vm.Imm(1)), func() {
		m.Prefetch(x.At(0))
		m.Advance(x, vm.Imm(cacheLineBytes))
		m.Inc(remaining, vm.Imm(-cacheLineBytes))
	})
}

// loadRowIndex returns this row's element of the rowIndices argument.
func (r blockRow) loadRowIndex() vm.Int { return r.m.LoadInt(r.getElementPtr("rowIndices"), 0) }

// Rows of scores are padded to a multiple of scoreAlignment, and processed scoreBlockWidth columns at a time.
const (
	scoreAlignment  = 8
	scoreBlockWidth = 32
)

// branchOnBlockWidth branches on cols to a copy of body for each multiple of scoreAlignment from width to scoreBlockWidth.
func branchOnBlockWidth(m *vm.Machine, cols vm.Int, width int, body func(vm.Span)) {
	emitCase := func() {
		var tail *vm.Tail
		if tailLanes := width % m.Lanes; tailLanes != 0 {
			tail = new(m.Tail(m.IntConst(tailLanes)))
		}
		body(m.Span((width+m.Lanes-1)/m.Lanes, tail))
	}
	if width == scoreBlockWidth {
		emitCase()
		return
	}
	m.IfElse(vm.Equal(cols, vm.Imm(width)), emitCase, func() { branchOnBlockWidth(m, cols, width+scoreAlignment, body) })
}
