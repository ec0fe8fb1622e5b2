package kernels

import (
	"slices"

	"github.com/hinge/hinge/gen/vm"
)

// The register tile is tileRows rows of countPanelVectors vectors. With a row of b, a broadcast of a and one
// difference, it uses all 16 registers, or 30 of 32.
const tileRows = 6

func countPanelVectors(t vm.Target) int { return t.Registers / 8 }

const stripContract = `
The strip has 1 to StripRows rows. Columns are in panels of PanelWidth, panelStride apart in b, which must be
readable up to a multiple of Lanes. Each sum starts from 0, accumulates over k < depth in order, and is then added
to c if accumulate is set.`

func init() {
	registerGroup(vm.Group{
		Name: "tile",
		Sizes: []vm.Size{
			{Name: "StripRows", Doc: "returns the height of the register tile.", GetValue: func(vm.Target) int { return tileRows }},
			{Name: "PanelWidth", Doc: "returns the width of the register tile.", GetValue: func(t vm.Target) int { return countPanelVectors(t) * t.Lanes }},
		},
		Kernels: []vm.Kernel{
			{
				Name:      "MultiplyStrip",
				Doc:       "sets c(i, j) = Σ a[i·aStride + k·aStep]·b(k, j), where rows of b are bStride apart." + stripContract,
				Signature: "func(c []float32, cStride int, a []float32, aStride, aStep int, b []float32, bStride, panelStride, rows, cols, depth int, accumulate bool)",
				Reads:     "stridedMatrix(a, rows, aStride, depth, aStep), panels(b, depth, bStride, cols, panelStride)",
				Writes:    "matrix(c, rows, cols, cStride)",
				Body:      multiplyStrip,
			},
			{
				Name:      "ComputeDistanceStrip",
				Doc:       "sets c(i, j) = Σ (a[i·aStride + k] − b(k, j))², or its square root, where rows of b are PanelWidth apart." + stripContract,
				Signature: "func(c []float32, cStride int, a []float32, aStride int, b []float32, panelStride, rows, cols, depth int, accumulate, takeSqrt bool)",
				Reads:     "matrix(a, rows, depth, aStride), panels(b, depth, PanelWidth(), cols, panelStride)",
				Writes:    "matrix(c, rows, cols, cStride)",
				Body:      computeDistanceStrip,
			},
			{
				Name: "SumWeightedDifferenceStrip",
				Doc: `is MultiplyStrip with b(k, j) − origin[i·originStride + j] instead of b(k, j), which avoids
cancellation.
It takes at most one panel, and reads full vectors from StripRows rows of origin.`,
				Signature: "func(c []float32, cStride int, a []float32, aStride, aStep int, b []float32, bStride int, origin []float32, originStride, rows, cols, depth int, accumulate bool)",
				Reads:     "stridedMatrix(a, rows, aStride, depth, aStep), matrix(b, depth, cols, bStride), matrix(origin, rows, cols, originStride)",
				Writes:    "matrix(c, rows, cols, cStride)",
				Body:      sumWeightedDifferenceStrip,
			},
			{
				Name: "PackPanel",
				Doc: `sets dst[k·PanelWidth + j] = b[k·bStride + j] − origin[j] for k < rows and j < cols ≤ PanelWidth,
and zero-pads each row to a multiple of Lanes.`,
				Signature: "func(dst, b []float32, bStride int, origin []float32, rows, cols int)",
				Reads:     "matrix(b, rows, cols, bStride), origin[:cols]",
				Writes:    "matrix(dst, rows, cols, PanelWidth())",
				Body:      packPanel,
			},
		},
	})
}

// registerTile holds the accumulators of one tile, indexed by row and vector.
type registerTile [tileRows][]vm.Vec

func newRegisterTile(m *vm.Machine, vectors int) (t registerTile) {
	for i := range t {
		t[i] = m.Zeros(vectors)
	}
	return t
}

// forEachPanel calls emitTile for every full panel of b, and then for a partial one. remaining is the number of columns
// not yet processed.
func forEachPanel(m *vm.Machine, emitTile func(b vm.Ptr, remaining vm.Int, s vm.Span)) {
	b, remaining := m.Slice("b"), m.Int("cols")
	vectors := countPanelVectors(m.Target)
	m.Repeat(remaining, vectors*m.Lanes, func() {
		emitTile(b, remaining, m.Span(vectors, nil))
		m.Advance(b, m.Int("panelStride"))
	})
	m.If(vm.NonZero(remaining), func() { branchOnTileWidth(m, remaining, 1, func(s vm.Span) { emitTile(b, remaining, s) }) })
}

// branchOnTileWidth branches to the narrowest tile that covers cols. emitTile sets the span's tail
// only when it needs it, since the inner loop has no free register for a mask.
func branchOnTileWidth(m *vm.Machine, cols vm.Int, vectors int, emitTile func(vm.Span)) {
	emitCase := func() { emitTile(m.Span(vectors, &vm.Tail{})) }
	if vectors == countPanelVectors(m.Target) {
		emitCase()
		return
	}
	m.IfElse(vm.Less(cols, vm.Imm(vectors*m.Lanes+1)), emitCase, func() { branchOnTileWidth(m, cols, vectors+1, emitTile) })
}

// newColumnTail selects the 1 to Lanes columns in the last vector.
func newColumnTail(m *vm.Machine) vm.Tail {
	lastLane := m.IntAnd(m.IntAdd(m.Int("cols"), vm.Imm(-1)), m.Lanes-1)
	return m.Tail(m.IntAdd(lastLane, vm.Imm(1)))
}

// getClampedRows returns pointers to count rows. Row indices are clamped to validRows − 1, so no read is out of bounds.
func getClampedRows(m *vm.Machine, first vm.Ptr, stride, validRows vm.Int, count int) []vm.Ptr {
	lastOffset := m.IntMul(m.IntAdd(validRows, vm.Imm(-1)), stride)
	rows := []vm.Ptr{m.Offset(first, vm.Imm(0))}
	offset := m.IntConst(0)
	for len(rows) < count {
		m.SetInt(offset, m.IntMin(m.IntAdd(offset, stride), lastOffset))
		rows = append(rows, m.Offset(first, offset))
	}
	return rows
}

func getStripRows(m *vm.Machine) []vm.Ptr {
	return getClampedRows(m, m.Slice("a"), m.Int("aStride"), m.Int("rows"), tileRows)
}

func loadVectors(m *vm.Machine, p vm.Ptr, offset, vectors int) []vm.Vec {
	vs := make([]vm.Vec, vectors)
	for j := range vs {
		vs[j] = m.Load(p.At(offset + j*m.Lanes))
	}
	return vs
}

// unrollDepthLoop loops over the depth argument, calling body for unroll iterations at a time and then for single ones.
func unrollDepthLoop(m *vm.Machine, unroll int, body func(count int)) {
	depth := m.Int("depth")
	m.Repeat(depth, unroll, func() { body(unroll) })
	m.Repeat(depth, 1, func() { body(1) })
}

func getTileOrigin(m *vm.Machine, remaining vm.Int) vm.Ptr {
	return m.Offset(m.Slice("c"), m.IntSub(m.Int("cols"), remaining))
}

// prefetchTile prefetches the tile's part of c, so that the loads overlap the computation of the sums.
func prefetchTile(m *vm.Machine, remaining vm.Int, s vm.Span) {
	row, stride := getTileOrigin(m, remaining), m.Int("cStride")
	for range tileRows {
		for col := s.Vectors*m.Lanes - 1; col >= 0; col -= cacheLineFloats {
			m.Prefetch(row.At(col))
		}
		m.Advance(row, stride)
	}
}

// finishTile adds c to sums if the accumulate argument is set, applies epilogue, and stores the valid rows.
func finishTile(m *vm.Machine, sums registerTile, remaining vm.Int, s vm.Span, epilogue func()) {
	if s.Tail != nil {
		*s.Tail = newColumnTail(m)
	}
	c := getTileOrigin(m, remaining)
	rows, stride := m.Int("rows"), m.Int("cStride")
	forEachOutputVector := func(visit func(row vm.Ptr, j int, sum vm.Vec)) {
		row := m.Offset(c, vm.Imm(0))
		for i := range sums {
			m.If(vm.GreaterEqual(rows, vm.Imm(i+1)), func() {
				for j, sum := range sums[i] {
					visit(row, j, sum)
				}
				m.Advance(row, stride)
			})
		}
	}
	m.If(vm.NonZero(m.Int("accumulate")), func() {
		forEachOutputVector(func(row vm.Ptr, j int, sum vm.Vec) { m.Set(sum, m.Add(sum, s.Load(row, j))) })
	})
	epilogue()
	forEachOutputVector(s.Store)
}

// multiplyTile returns the accumulators of one tile of a·b. getSteps returns the depth strides of a and b, in elements.
func multiplyTile(m *vm.Machine, panel vm.Ptr, remaining vm.Int, s vm.Span, getSteps func() (aStep, bStride vm.Int)) registerTile {
	m.If(vm.Equal(m.Int("accumulate"), vm.Imm(0)), func() { prefetchTile(m, remaining, s) })
	sums := newRegisterTile(m, s.Vectors)
	a, b, aOffset := getStripRows(m), m.Offset(panel, vm.Imm(0)), m.IntConst(0)
	aStep, bStride := getSteps()
	aStep = m.ToBytes(a[0], aStep)
	unrollDepthLoop(m, 4, func(count int) {
		for range count {
			bs := loadVectors(m, b, 0, s.Vectors)
			for i, row := range sums {
				x := m.Broadcast(a[i].AtOffset(aOffset))
				for j, sum := range row {
					m.Set(sum, m.FMA(bs[j], x, sum))
				}
			}
			m.Inc(aOffset, aStep)
			m.Advance(b, bStride)
		}
	})
	return sums
}

func multiplyStrip(m *vm.Machine) {
	forEachPanel(m, func(panel vm.Ptr, remaining vm.Int, s vm.Span) {
		sums := multiplyTile(m, panel, remaining, s, func() (aStep, bStride vm.Int) { return m.Int("aStep"), m.Int("bStride") })
		finishTile(m, sums, remaining, s, func() {})
	})
}

func computeDistanceStrip(m *vm.Machine) {
	width := countPanelVectors(m.Target) * m.Lanes
	forEachPanel(m, func(panel vm.Ptr, remaining vm.Int, s vm.Span) {
		prefetchTile(m, remaining, s)
		sums := newRegisterTile(m, s.Vectors)
		a, b := getStripRows(m), m.Offset(panel, vm.Imm(0))
		unrollDepthLoop(m, 16/countPanelVectors(m.Target), func(count int) {
			for k := range count {
				bs := loadVectors(m, b, k*width, s.Vectors)
				for i, row := range sums {
					x := m.Broadcast(a[i].At(k))
					for j := 0; j < len(row); j += 2 {
						m.Interleave(min(2, len(row)-j), func(k int) {
							difference := m.Sub(x, bs[j+k])
							m.Set(row[j+k], m.FMA(difference, difference, row[j+k]))
						})
					}
				}
			}
			for _, row := range a {
				m.Advance(row, vm.Imm(count))
			}
			m.Advance(b, vm.Imm(count*width))
		})
		finishTile(m, sums, remaining, s, func() {
			m.If(vm.NonZero(m.Int("takeSqrt")), func() {
				for _, sum := range slices.Concat(sums[:]...) {
					m.Set(sum, m.Sqrt(sum))
				}
			})
		})
	})
}

func sumWeightedDifferenceStrip(m *vm.Machine) {
	branchOnTileWidth(m, m.Int("cols"), 1, func(s vm.Span) {
		sums := newRegisterTile(m, s.Vectors)
		a, b, origin := getStripRows(m), m.Slice("b"), m.Slice("origin")
		aOffset, originStride := m.IntConst(0), m.Int("originStride")
		m.Repeat(m.Int("depth"), 1, func() {
			bs := loadVectors(m, b, 0, s.Vectors)
			originRow := m.Offset(origin, vm.Imm(0))
			for i, row := range sums {
				weight := m.Broadcast(a[i].AtOffset(aOffset))
				for j, sum := range row {
					m.Set(sum, m.FMA(m.Sub(bs[j], m.Load(originRow.At(j*m.Lanes))), weight, sum))
				}
				m.Advance(originRow, originStride)
			}
			m.Inc(aOffset, m.ToBytes(a[0], m.Int("aStep")))
			m.Advance(b, m.Int("bStride"))
		})
		finishTile(m, sums, m.Int("cols"), s, func() {})
	})
}

func packPanel(m *vm.Machine) {
	width := countPanelVectors(m.Target) * m.Lanes
	dst, b, origin, stride, cols := m.Slice("dst"), m.Slice("b"), m.Slice("origin"), m.Int("bStride"), m.Int("cols")
	packRows := func(s vm.Span) {
		if s.Tail != nil {
			*s.Tail = newColumnTail(m)
		}
		origins := make([]vm.Vec, s.Vectors)
		for j := range origins {
			origins[j] = s.Load(origin, j)
		}
		m.Repeat(m.Int("rows"), 1, func() {
			for j := range origins {
				m.Store(dst.At(j*m.Lanes), m.Sub(s.Load(b, j), origins[j]))
			}
			m.Advance(b, stride)
			m.Advance(dst, vm.Imm(width))
		})
	}
	m.IfElse(vm.Equal(cols, vm.Imm(width)), func() { packRows(m.Span(width/m.Lanes, nil)) }, func() { branchOnTileWidth(m, cols, 1, packRows) })
}

func loadSpan(s vm.Span, p vm.Ptr) []vm.Vec {
	vectors := make([]vm.Vec, s.Vectors)
	for i := range vectors {
		vectors[i] = s.Load(p, i)
	}
	return vectors
}
