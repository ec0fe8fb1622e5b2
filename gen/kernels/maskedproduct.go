package kernels

import "github.com/hinge/hinge/gen/vm"

const wordBits = 32

// maxMaskedCols gives each row at least eight accumulators, which hide the FMA latency.
func maxMaskedCols(t vm.Target) int { return max(64, 8*t.Lanes) }

const maskedSignature = "func(c []float32, cStride int, a []float32, aStride, aStep int, b []float32, bStride int, masks []uint64, cols int, accumulate bool)"

func init() {
	registerGroup(vm.Group{
		Name:  "maskedproduct",
		Sizes: []vm.Size{{Name: "MaxMaskedCols", Doc: "returns the maximum value of cols for MultiplyMasked.", GetValue: maxMaskedCols}},
		Kernels: []vm.Kernel{
			{
				Name: "MultiplyMasked",
				Doc: `sets c(i, j) = Σ a[i·aStride + k·aStep]·b[k·bStride + j] over the set bits k of masks[i], for j < cols, a
multiple of 16 up to MaxMaskedCols. Each sum starts from 0, accumulates in order of k, and is then added to c if
accumulate is set.`,
				Signature: maskedSignature,
				Reads:     "maskedRows(a, masks, 1, aStride, aStep), b[:cols], masks",
				Writes:    "matrix(c, len(masks), cols, cStride)",
				Body:      func(m *vm.Machine) { multiplyMasked(m, 1, maxMaskedCols(m.Target)) },
			},
			{
				Name:      "MultiplyMaskedTriples",
				Doc:       "is MultiplyMasked where masks[i] applies to rows 3i to 3i+2, which share each load of b.",
				Signature: maskedSignature,
				Reads:     "maskedRows(a, masks, 3, aStride, aStep), b[:cols], masks",
				Writes:    "matrix(c, 3*len(masks), cols, cStride)",
				Body:      func(m *vm.Machine) { multiplyMasked(m, 3, maxMaskedCols(m.Target)) },
			},
			{
				Name: "MultiplyDenseStrips",
				Doc: `is MultiplyMasked with aStep = 1 and every k < depth, for strips·StripRows rows and PanelWidth columns.
It prefetches the next strip of a while it computes the current one.`,
				Signature: "func(c []float32, cStride int, a []float32, aStride int, b []float32, bStride, strips, depth int, accumulate bool)",
				Reads:     "matrix(a, strips*StripRows(), depth, aStride), matrix(b, depth, PanelWidth(), bStride)",
				Writes:    "matrix(c, strips*StripRows(), PanelWidth(), cStride)",
				Body:      multiplyDenseStrips,
			},
			{
				Name:      "MarkRowZeros",
				Doc:       "sets bit k of zeros[i] if a[i·stride + k] is 0, for k < 32.",
				Signature: "func(zeros []uint32, a []float32, stride int)",
				Reads:     "matrix(a, len(zeros), 32, stride)",
				Writes:    "zeros",
				Body:      markRowZeros,
			},
			{
				Name:      "MarkColumnZeros",
				Doc:       "sets bit k of zeros[i] if a[k·stride + i] is 0, for k < 32.",
				Signature: "func(zeros []uint32, a []float32, stride int)",
				Reads:     "matrix(a, 32, len(zeros), stride)",
				Writes:    "zeros",
				Body:      markColumnZeros,
			},
		},
	})
}

// multiplyMasked branches to the specialisation for the cols argument, which is at most maxCols.
func multiplyMasked(m *vm.Machine, rowsPerMask, maxCols int) {
	emitCase := func() { multiplyMaskedRows(m, rowsPerMask, maxCols) }
	if maxCols == cacheLineFloats {
		emitCase()
		return
	}
	m.IfElse(vm.Equal(m.Int("cols"), vm.Imm(maxCols)), emitCase, func() { multiplyMasked(m, rowsPerMask, maxCols-cacheLineFloats) })
}

func multiplyMaskedRows(m *vm.Machine, rowsPerMask, cols int) {
	c, masks, a := m.Slice("c"), m.Slice("masks"), []vm.Ptr{m.Slice("a")}
	for i := 1; i < rowsPerMask; i++ {
		a = append(a, m.Offset(a[i-1], m.Int("aStride")))
	}
	// The accumulators leave one register for each row's multiplier, and one for b.
	width := (m.Registers - rowsPerMask - 1) / rowsPerMask * m.Lanes / cacheLineFloats * cacheLineFloats
	m.Repeat(m.Len("masks"), 1, func() {
		prefetchOffset := m.IntMul(m.Int("aStride"), m.IntConst(rowsPerMask))
		for _, row := range a {
			prefetchPtr := m.Offset(row, prefetchOffset)
			for k := 0; k < 2*wordBits; k += cacheLineFloats {
				m.Prefetch(prefetchPtr.At(k))
			}
		}
		for firstCol := 0; firstCol < cols; firstCol += width {
			multiplyMaskedTile(m, c, a, m.LoadInt(masks, 0), firstCol, min(width, cols-firstCol)/m.Lanes)
		}
		for _, row := range a {
			m.Advance(row, m.IntMul(m.Int("aStride"), m.IntConst(rowsPerMask)))
		}
		m.Advance(c, m.IntMul(m.Int("cStride"), m.IntConst(rowsPerMask)))
		m.Advance(masks, vm.Imm(1))
	})
}

// multiplyMaskedTile computes the given number of vectors of each row of c, starting at column firstCol.
func multiplyMaskedTile(m *vm.Machine, c vm.Ptr, a []vm.Ptr, mask vm.Int, firstCol, vectors int) {
	sums := make([][]vm.Vec, len(a))
	for i := range sums {
		sums[i] = m.Zeros(vectors)
	}
	forEachSum := func(visit func(addr vm.Addr, sum vm.Vec)) {
		row := m.Offset(c, vm.Imm(firstCol))
		for i := range sums {
			for j, sum := range sums[i] {
				visit(row.At(j*m.Lanes), sum)
			}
			m.Advance(row, m.Int("cStride"))
		}
	}
	forEachSum(func(addr vm.Addr, _ vm.Vec) {
		if addr.Offset%(4*cacheLineFloats) == 0 {
			m.Prefetch(addr)
		}
	})
	b, aStep, bStride := m.Offset(m.Slice("b"), vm.Imm(firstCol)), m.ToBytes(c, m.Int("aStep")), m.Int("bStride")
	m.While(vm.NonZero(mask), func() {
		k := m.PopLowestBit(mask)
		aOffset, xs := m.IntMul(k, aStep), make([]vm.Vec, len(a))
		for i := range xs {
			xs[i] = m.Broadcast(a[i].AtOffset(aOffset))
		}
		row := m.Offset(b, m.IntMul(k, bStride))
		for j := range vectors {
			y := m.Load(row.At(j * m.Lanes))
			for i, x := range xs {
				m.Set(sums[i][j], m.FMA(x, y, sums[i][j]))
			}
		}
	})
	m.If(vm.NonZero(m.Int("accumulate")), func() {
		forEachSum(func(addr vm.Addr, sum vm.Vec) { m.Set(sum, m.Add(sum, m.Load(addr))) })
	})
	forEachSum(m.Store)
}

func multiplyDenseStrips(m *vm.Machine) {
	c, nextRow, vectors := m.Slice("c"), m.Slice("a"), countPanelVectors(m.Target)
	m.Repeat(m.Int("strips"), 1, func() {
		var a [tileRows]vm.Ptr
		for i := range a {
			a[i] = m.Offset(nextRow, vm.Imm(0))
			m.Advance(nextRow, m.Int("aStride"))
		}
		sums := newRegisterTile(m, vectors)
		b, bStride := m.Slice("b"), m.Int("bStride")
		prefetchOffset := m.ToBytes(nextRow, m.IntMul(m.Int("aStride"), m.IntConst(tileRows)))
		unrollDepthLoop(m, cacheLineFloats, func(count int) {
			for k := range count {
				if count > 1 && k%2 == 0 && k/2 < tileRows {
					m.Prefetch(a[k/2].AtOffset(prefetchOffset))
				}
				bs := loadVectors(m, b, 0, vectors)
				for i, row := range sums {
					x := m.Broadcast(a[i].At(k))
					for j, sum := range row {
						m.Set(sum, m.FMA(bs[j], x, sum))
					}
				}
				m.Advance(b, bStride)
			}
			for _, row := range a {
				m.Advance(row, vm.Imm(count))
			}
		})
		stride := m.Int("cStride")
		forEachSum := func(row vm.Ptr, visit func(addr vm.Addr, sum vm.Vec)) {
			for i := range sums {
				for j, sum := range sums[i] {
					visit(row.At(j*m.Lanes), sum)
				}
				m.Advance(row, stride)
			}
		}
		m.If(vm.NonZero(m.Int("accumulate")), func() {
			forEachSum(m.Offset(c, vm.Imm(0)), func(addr vm.Addr, sum vm.Vec) { m.Set(sum, m.Add(sum, m.Load(addr))) })
		})
		forEachSum(c, m.Store)
	})
}

func markRowZeros(m *vm.Machine) {
	zeros, a, stride, zero := m.Slice("zeros"), m.Slice("a"), m.Int("stride"), m.Zero()
	m.Repeat(m.Len("zeros"), 1, func() {
		word := m.MaskBits(m.Equal(zero, m.Load(a.At(0))))
		for k := m.Lanes; k < wordBits; k += m.Lanes {
			word = m.IntAdd(word, m.IntShift(m.MaskBits(m.Equal(zero, m.Load(a.At(k)))), k))
		}
		m.StoreInt32(zeros.At(0), word)
		m.Advance(zeros, vm.Imm(1))
		m.Advance(a, stride)
	})
}

func markColumnZeros(m *vm.Machine) {
	zeros, a, stride := m.Slice("zeros"), m.Slice("a"), m.Int("stride")
	m.Sweep(m.Len("zeros"), 4, []vm.Ptr{zeros, a}, func(s vm.Span) {
		words, zero, bit, row := m.Zeros(s.Vectors), m.Zero(), m.ConstBits(1), m.Offset(a, vm.Imm(0))
		m.Repeat(m.IntConst(wordBits), 1, func() {
			for i, word := range words {
				m.Set(word, m.Xor(word, m.SelectOrZero(m.Equal(zero, s.Load(row, i)), bit)))
			}
			m.Set(bit, m.AddI32(bit, bit))
			m.Advance(row, stride)
		})
		for i, word := range words {
			s.Store(zeros, i, word)
		}
	})
}
