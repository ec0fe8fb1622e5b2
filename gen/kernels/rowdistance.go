package kernels

import (
	"math"

	"github.com/hinge/hinge/gen/vm"
)

// rowsPerGroup rows share each load of the query, and their independent accumulators hide the FMA latency.
const rowsPerGroup = 4

const rowsContract = `
Row j starts at b[j·stride] and has length len(q). Rows are processed four at a time, so dst and any other output need
capacity for rows rounded up to a multiple of 4.`

const indexedContract = ", bit for bit, with row j at b[indices[j]·stride]."

func init() {
	const indexedSignature = "func(dst, q, b []float32, stride int, indices []int32)"
	const signature32 = "func(dst, q, b []float32, stride, rows int)"
	const signature64 = "func(dst []float64, q, b []float32, stride, rows int)"
	registerGroup(vm.Group{
		Name: "rowdistance",
		Kernels: []vm.Kernel{
			{
				Name:      "ComputeRowSquaredDistances",
				Doc:       "sets dst[j] = ‖q − row j‖², and may flush denormals to 0." + rowsContract,
				Signature: signature32,
				Reads:     "q, matrix(b, rows, len(q), stride)",
				Writes:    "dst[:rows]",
				Body:      func(m *vm.Machine) { computeRowSquaredDistances(m, false) },
			},
			{
				Name:      "ComputeRowDots",
				Doc:       "sets dst[j] = q · row j." + rowsContract,
				Signature: signature32,
				Reads:     "q, matrix(b, rows, len(q), stride)",
				Writes:    "dst[:rows]",
				Body:      func(m *vm.Machine) { computeRowDots(m, false) },
			},
			{
				Name:      "ComputeRowDotsAndSquaredNorms",
				Doc:       "is ComputeRowDots that also sets squares[j] = ‖row j‖², with the same arithmetic." + rowsContract,
				Signature: "func(dst, squares, q, b []float32, stride, rows int)",
				Reads:     "q, matrix(b, rows, len(q), stride)",
				Writes:    "dst[:rows], squares[:rows]",
				Body:      func(m *vm.Machine) { computeRowDotsAndSquaredNorms(m, false) },
			},
			{
				Name:      "ComputeIndexedSquaredDistances",
				Doc:       "is ComputeRowSquaredDistances" + indexedContract,
				Signature: indexedSignature,
				Reads:     "q, indices, indexedRows(b, indices, 0, len(q), stride)",
				Writes:    "dst[:len(indices)]",
				Body:      func(m *vm.Machine) { computeRowSquaredDistances(m, true) },
			},
			{
				Name:      "ComputeIndexedDots",
				Doc:       "is ComputeRowDots" + indexedContract,
				Signature: indexedSignature,
				Reads:     "q, indices, indexedRows(b, indices, 0, len(q), stride)",
				Writes:    "dst[:len(indices)]",
				Body:      func(m *vm.Machine) { computeRowDots(m, true) },
			},
			{
				Name:      "ComputeIndexedDotsAndSquaredNorms",
				Doc:       "is ComputeRowDotsAndSquaredNorms" + indexedContract,
				Signature: "func(dst, squares, q, b []float32, stride int, indices []int32)",
				Reads:     "q, indices, indexedRows(b, indices, 0, len(q), stride)",
				Writes:    "dst[:len(indices)], squares[:len(indices)]",
				Body:      func(m *vm.Machine) { computeRowDotsAndSquaredNorms(m, true) },
			},
			{
				Name:      "FinalizeDistances",
				Doc:       "copies x, or its square roots, to dst, and returns the bits of the minimum and maximum magnitude in x.",
				Signature: "func(dst, x []float32, takeSqrt bool) (minBits, maxBits uint32)",
				Reads:     "x",
				Writes:    "dst[:len(x)]",
				Body:      finalizeDistances,
			},
			{
				Name:      "ComputeRowSquaredDistances64",
				Doc:       "is ComputeRowSquaredDistances in float64, where nothing overflows or underflows.",
				Signature: signature64,
				Reads:     "q, matrix(b, rows, len(q), stride)",
				Writes:    "dst[:rows]",
				Body: func(m *vm.Machine) {
					sumRows64(m, true, func(sum, q, x vm.Vec) vm.Vec {
						difference := m.Sub64(q, x)
						return m.FMA64(difference, difference, sum)
					})
				},
			},
			{
				Name:      "ComputeRowDots64",
				Doc:       "is ComputeRowDots in float64.",
				Signature: signature64,
				Reads:     "q, matrix(b, rows, len(q), stride)",
				Writes:    "dst[:rows]",
				Body: func(m *vm.Machine) {
					sumRows64(m, true, func(sum, q, x vm.Vec) vm.Vec { return m.FMA64(q, x, sum) })
				},
			},
			{
				Name:      "ComputeRowSquaredNorms64",
				Doc:       "sets dst[j] = ‖row j‖² with the same arithmetic as ComputeRowDots64. q is used only for its length.",
				Signature: signature64,
				Reads:     "q, matrix(b, rows, len(q), stride)",
				Writes:    "dst[:rows]",
				Body: func(m *vm.Machine) {
					sumRows64(m, false, func(sum, _, x vm.Vec) vm.Vec { return m.FMA64(x, x, sum) })
				},
			},
		},
	})
}

// forEachRowGroup calls body with the query and rowsPerGroup rows. A partial last group repeats the last row.
func forEachRowGroup(m *vm.Machine, body func(q vm.Ptr, rows []vm.Ptr)) {
	b, remaining := m.Slice("b"), m.Int("rows")
	m.While(vm.GreaterEqual(remaining, vm.Imm(1)), func() {
		stride := m.Int("stride")
		rows := getClampedRows(m, b, stride, remaining, rowsPerGroup)
		m.Advance(b, m.IntMul(stride, m.IntConst(rowsPerGroup)))
		body(m.Slice("q"), rows)
		m.Inc(remaining, vm.Imm(-rowsPerGroup))
	})
}

// forEachIndexedGroup is forEachRowGroup for the rows listed in the indices argument.
func forEachIndexedGroup(m *vm.Machine, body func(q vm.Ptr, rows []vm.Ptr)) {
	indices, remaining := m.Slice("indices"), m.Len("indices")
	m.While(vm.GreaterEqual(remaining, vm.Imm(1)), func() {
		b, stride := m.Slice("b"), m.Int("stride")
		var rows []vm.Ptr
		for _, indexPtr := range getClampedRows(m, indices, m.IntConst(1), remaining, rowsPerGroup) {
			rows = append(rows, m.Offset(b, m.IntMul(m.LoadInt(indexPtr, 0), stride)))
		}
		m.Advance(indices, vm.Imm(rowsPerGroup))
		body(m.Slice("q"), rows)
		m.Inc(remaining, vm.Imm(-rowsPerGroup))
	})
}

func computeRowSquaredDistances(m *vm.Machine, indexed bool) {
	m.FlushDenormals()
	sumRows32(m, indexed, []string{"dst"}, func(sums []vm.Vec, q, x vm.Vec) {
		difference := m.Sub(q, x)
		m.Set(sums[0], m.FMA(difference, difference, sums[0]))
	})
}

func computeRowDots(m *vm.Machine, indexed bool) {
	sumRows32(m, indexed, []string{"dst"}, func(sums []vm.Vec, q, x vm.Vec) { m.Set(sums[0], m.FMA(q, x, sums[0])) })
}

func computeRowDotsAndSquaredNorms(m *vm.Machine, indexed bool) {
	sumRows32(m, indexed, []string{"dst", "squares"}, func(sums []vm.Vec, q, x vm.Vec) {
		m.Set(sums[0], m.FMA(q, x, sums[0]))
		m.Set(sums[1], m.FMA(x, x, sums[1]))
	})
}

// sumRows32 computes one float32 sum for each row and each output.
func sumRows32(m *vm.Machine, indexed bool, outputs []string, add func(sums []vm.Vec, q, x vm.Vec)) {
	var dsts []vm.Ptr
	for _, name := range outputs {
		dsts = append(dsts, m.Slice(name))
	}
	forEachGroup := forEachRowGroup
	if indexed {
		forEachGroup = forEachIndexedGroup
	}
	forEachGroup(m, func(q vm.Ptr, rows []vm.Ptr) {
		// A single output uses two accumulators for each row, so that eight additions are always in flight.
		sums := make([][]vm.Vec, len(rows))
		for r := range sums {
			sums[r] = m.Zeros(2)
		}
		// Short rows create too many streams for the hardware prefetcher.
		var prefetchOffset vm.Int
		if !indexed {
			prefetchOffset = m.ToBytes(q, m.IntMul(m.Int("stride"), m.IntConst(2*rowsPerGroup)))
		}
		unroll := max(2, cacheLineFloats/m.Lanes)
		m.Sweep(m.Len("q"), unroll, append(rows, q), func(s vm.Span) {
			for i := range s.Vectors {
				query := s.Load(q, i)
				for r, row := range rows {
					if i == 0 && s.Vectors == unroll && !indexed {
						m.Prefetch(row.AtOffset(prefetchOffset))
					}
					add(sums[r][i*len(outputs)%2:], query, s.Load(row, i))
				}
			}
		})
		for o, dst := range dsts {
			totals := make([]vm.Vec, len(rows))
			for r := range totals {
				totals[r] = vm.ReduceTree(m.Add, sums[r][o:][:2/len(outputs)])
			}
			m.StoreFirst(dst.At(0), m.ReduceEach(m.Add, totals), rowsPerGroup)
			m.Advance(dst, vm.Imm(rowsPerGroup))
		}
	})
}

// sumRows64 computes one float64 sum for each row.
func sumRows64(m *vm.Machine, withQuery bool, add func(sum, q, x vm.Vec) vm.Vec) {
	dst := m.Slice("dst")
	forEachRowGroup(m, func(q vm.Ptr, rows []vm.Ptr) {
		sums := [2][]vm.Vec{m.Zeros(len(rows)), m.Zeros(len(rows))}
		m.Sweep(m.Len("q"), 1, append(rows, q), func(s vm.Span) {
			for half := range 2 {
				loadHalf := func(p vm.Ptr) vm.Vec {
					if s.Tail != nil {
						return m.Widen(s.Load(p, 0), half)
					}
					return m.LoadWide(p.At(half * m.Lanes / 2))
				}
				var query vm.Vec
				if withQuery {
					query = loadHalf(q)
				}
				for r, sum := range sums[half] {
					m.Set(sum, add(sum, query, loadHalf(rows[r])))
				}
			}
		})
		for r := 0; r < len(rows); r += 2 {
			m.StoreFirst(dst.At(r), m.SumEach64(m.Add64(sums[0][r], sums[1][r]), m.Add64(sums[0][r+1], sums[1][r+1])), 4)
		}
		m.Advance(dst, vm.Imm(rowsPerGroup))
	})
}

// branchOnSqrt branches on the takeSqrt argument between two specialisations of body.
func branchOnSqrt(m *vm.Machine, body func(transform func(vm.Vec) vm.Vec)) {
	m.IfElse(vm.NonZero(m.Int("takeSqrt")), func() { body(m.Sqrt) }, func() { body(func(v vm.Vec) vm.Vec { return v }) })
}

func finalizeDistances(m *vm.Machine) {
	dst, x := m.Slice("dst"), m.Slice("x")
	minBits, maxBits := m.ConstBits(math.MaxUint32), m.Zero()
	branchOnSqrt(m, func(transform func(vm.Vec) vm.Vec) {
		m.Sweep(m.Len("x"), 1, []vm.Ptr{dst, x}, func(s vm.Span) {
			value := s.Load(x, 0)
			magnitude := m.Abs(value)
			m.Set(minBits, m.MinU32(minBits, s.FillTail(0, magnitude, math.MaxFloat32)))
			m.Set(maxBits, m.MaxU32(maxBits, magnitude))
			s.Store(dst, 0, transform(value))
		})
	})
	m.Return("minBits", m.Reduce(m.MinU32, minBits))
	m.Return("maxBits", m.Reduce(m.MaxU32, maxBits))
}
