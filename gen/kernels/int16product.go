package kernels

import "github.com/hinge/hinge/gen/vm"

// Two int16 values share a word when their depth indices differ by pairDepthGap, so that packing needs no shuffle.
const pairDepthGap = 16

// Consecutive rows start ditherRowStride apart in the dither table, which repeats after ditherPeriod.
const ditherPeriod, ditherRowStride = 1024, 389

const quantizeContract = `
Entry (i, j) becomes the integer nearest to its scaled value plus dither[(phase + 389·i) mod 1024 + j], and must fit in an int16.
Word k holds depth k + 16·⌊k/16⌋ in its low half, and the depth 16 after that in its high half.`

// Kernels for a matrix product quantized to int16.
func init() {
	registerGroup(vm.Group{
		Name:        "int16product",
		ScratchOnly: true,
		Kernels: []vm.Kernel{
			{
				Name:      "SumBlockSquares",
				Doc:       "is SumNegativeTerms for the squares of all entries. It may flush denormals to 0.",
				Signature: "func(d []float32, spans []int32, rowSums, colSums []float32)",
				Body:      sumBlockSquares,
			},
			{
				Name: "ComputeColumnSteps",
				Doc: `sets squares[j] = Σ (x[i·stride + j] − origin[j])² + 2^-100 over i < rows, a multiple of 4,
for j < cols rounded up to a multiple of Lanes. It sets steps[j] to the smallest quantization step that gives the column a norm
of at most maxNorm and no entry above 32,700, and factors[j] to 1/steps[j].`,
				Signature: "func(steps, factors, squares, x []float32, stride int, origin []float32, rows, cols int, maxNorm float32)",
				Body:      computeColumnSteps,
			},
			{
				Name: "QuantizeRowsInt16",
				Doc: `quantizes w[i·BlockStride + j]·factors[i] into q[i·qStride + k], where j is the depth and words is a
multiple of 16.` + quantizeContract,
				Signature: "func(q []int32, qStride int, w, factors, dither []float32, phase, rows, words int)",
				Body:      quantizeRowsInt16,
			},
			{
				Name: "QuantizeColumnsInt16",
				Doc: `quantizes (x[i·stride + j] − origin[j])·factors[j] into q[k·qStride + j], where i is the depth,
for j < cols rounded up to a multiple of Lanes.` + quantizeContract,
				Signature: "func(q []int32, qStride int, x []float32, stride int, origin, factors, dither []float32, phase, words, cols int)",
				Body:      quantizeColumnsInt16,
			},
			{
				Name: "MultiplyPanelInt16",
				Doc: `sets c[i·cStride + j] to rowSteps[i]·colSteps[j]·Σ a[i·aStride + k·aStep]·b[k·PanelWidth + j]
over k < depth, or adds that to it if add is set. The product of two words is the dot product of their int16 halves. Each sum
must fit in an int32.
It rounds rows up to a multiple of StripRows, and cols ≤ PanelWidth to a multiple of Lanes. On AVX-512 it needs isa.HasInt8Dot.`,
				Signature: "func(c []float32, cStride int, a []int32, aStride, aStep int, b []int32, rowSteps, colSteps []float32, rows, cols, depth int, add bool)",
				Body:      multiplyPanelInt16,
			},
		},
	})
}

func sumBlockSquares(m *vm.Machine) {
	m.FlushDenormals()
	forEachBlockRow(m, groupRows, func(group blockRow) {
		group.sumTerms(2, func(x vm.Vec, _ blockVector) (vm.Vec, vm.Vec) {
			square := m.Mul(x, x)
			return square, square
		})
	})
}

func computeColumnSteps(m *vm.Machine) {
	const accumulatorCount = 4
	offset, stride := m.IntConst(0), m.Int("stride")
	forEachVector(m, offset, m.IntShift(m.Int("cols"), 2), func() {
		x, origin, squares, maxAbs := m.Slice("x"), m.Load(m.Slice("origin").AtOffset(offset)), m.Zeros(accumulatorCount), m.Zeros(accumulatorCount)
		m.Repeat(m.Int("rows"), accumulatorCount, func() {
			for i := range accumulatorCount {
				v := m.Sub(origin, m.Load(x.AtOffset(offset)))
				m.Set(squares[i], m.FMA(v, v, squares[i]))
				m.Set(maxAbs[i], m.Max(maxAbs[i], m.Abs(v)))
				m.Advance(x, stride)
			}
		})
		square := m.Add(vm.ReduceTree(m.Add, squares), m.Const(0x1p-100))
		step := m.Max(m.Div(m.Sqrt(square), m.Scalar("maxNorm")), m.Mul(vm.ReduceTree(m.Max, maxAbs), m.Const(1.0/32700)))
		m.Store(m.Slice("squares").AtOffset(offset), square)
		m.Store(m.Slice("steps").AtOffset(offset), step)
		m.Store(m.Slice("factors").AtOffset(offset), m.Div(m.Const(1), step))
	})
}

// packInt16Pair rounds low and high to int16, and packs them into the low and high halves of each lane.
func packInt16Pair(m *vm.Machine, low, high vm.Vec) vm.Vec {
	const roundingBias = 1.5 * (1 << 23) // adding it leaves the nearest integer in the low bits
	return m.Xor(m.And(m.Add(low, m.Const(roundingBias)), m.ConstBits(0xffff)), m.ShiftLeft(m.Add(high, m.Const(roundingBias)), 16))
}

func getRowDither(m *vm.Machine, row vm.Int) vm.Ptr {
	position := m.IntAdd(m.IntMul(row, m.IntConst(ditherRowStride)), m.Int("phase"))
	return m.Offset(m.Slice("dither"), m.IntAnd(position, ditherPeriod-1))
}

func quantizeRowsInt16(m *vm.Machine) {
	m.FlushDenormals()
	forEachRow(m, m.Int("rows"), 1, func(row blockRow) {
		q, w, factor, dither := row.getRowPtr("q", m.Int("qStride")), row.getBlockRowPtr("w"), row.broadcastElement("factors"), getRowDither(m, row.i)
		loadScaled := func(j int) vm.Vec { return m.FMA(m.Load(w.At(j)), factor, m.Load(dither.At(j))) }
		m.Repeat(m.Int("words"), pairDepthGap, func() {
			for j := 0; j < pairDepthGap; j += m.Lanes {
				m.Store(q.At(j), packInt16Pair(m, loadScaled(j), loadScaled(j+pairDepthGap)))
			}
			m.Advance(q, vm.Imm(pairDepthGap))
			m.Advance(w, vm.Imm(2*pairDepthGap))
			m.Advance(dither, vm.Imm(2*pairDepthGap))
		})
	})
}

func quantizeColumnsInt16(m *vm.Machine) {
	m.FlushDenormals()
	origins, factors, end := m.Slice("origin"), m.Slice("factors"), m.IntShift(m.Int("cols"), 2)
	forEachRow(m, m.Int("words"), 1, func(word blockRow) {
		q, row := word.getRowPtr("q", m.Int("qStride")), blockRow{m, m.IntAdd(word.i, m.IntAnd(word.i, -pairDepthGap))}
		var x, dither [2]vm.Ptr
		for half := range x {
			x[half], dither[half] = row.getRowPtr("x", m.Int("stride")), getRowDither(m, row.i)
			m.Inc(row.i, vm.Imm(pairDepthGap))
		}
		offset := m.IntConst(0)
		forEachVector(m, offset, end, func() {
			origin, factor := m.Load(origins.AtOffset(offset)), m.Load(factors.AtOffset(offset))
			loadScaled := func(half int) vm.Vec {
				return m.FMA(m.Sub(m.Load(x[half].AtOffset(offset)), origin), factor, m.Load(dither[half].AtOffset(offset)))
			}
			m.Store(q.AtOffset(offset), packInt16Pair(m, loadScaled(0), loadScaled(1)))
		})
	})
}

func multiplyPanelInt16(m *vm.Machine) {
	width := countPanelVectors(m.Target) * m.Lanes
	branchOnTileWidth(m, m.Int("cols"), 1, func(s vm.Span) {
		forEachRow(m, m.Int("rows"), tileRows, func(strip blockRow) {
			forEachOutputRow := func(visit func(i int, c vm.Ptr)) {
				c := strip.getRowPtr("c", m.Int("cStride"))
				for i := range tileRows {
					visit(i, c)
					m.Advance(c, m.Int("cStride"))
				}
			}
			forEachOutputRow(func(_ int, c vm.Ptr) {
				for j := 0; j < s.Vectors*m.Lanes; j += cacheLineFloats {
					m.Prefetch(c.At(j))
				}
			})
			sums, a := newRegisterTile(m, s.Vectors), []vm.Ptr{strip.getRowPtr("a", m.Int("aStride"))}
			for len(a) < tileRows {
				a = append(a, m.Offset(a[len(a)-1], m.Int("aStride")))
			}
			b, offset, aStep := m.Slice("b"), m.IntConst(0), m.ToBytes(a[0], m.Int("aStep"))
			unrollDepthLoop(m, 4, func(count int) {
				for k := range count {
					bs := loadVectors(m, b, k*width, s.Vectors)
					for i, row := range sums {
						x := m.Broadcast(a[i].AtOffset(offset))
						for j, sum := range row {
							m.Set(sum, m.DotInt16(bs[j], x, sum))
						}
					}
					m.Inc(offset, aStep)
				}
				m.Advance(b, vm.Imm(count*width))
			})
			colSteps, rowSteps := loadVectors(m, m.Slice("colSteps"), 0, s.Vectors), strip.getElementPtr("rowSteps")
			newEpilogue := func(loadAddend func(addr vm.Addr) vm.Vec) func() {
				return func() {
					forEachOutputRow(func(i int, c vm.Ptr) {
						for j, sum := range sums[i] {
							addr := c.At(j * m.Lanes)
							m.Store(addr, m.FMA(m.Mul(m.IntToFloat(sum), colSteps[j]), m.Broadcast(rowSteps.At(i)), loadAddend(addr)))
						}
					})
				}
			}
			m.IfElse(vm.NonZero(m.Int("add")), newEpilogue(m.Load), newEpilogue(func(vm.Addr) vm.Vec { return m.Zero() }))
		})
	})
}
