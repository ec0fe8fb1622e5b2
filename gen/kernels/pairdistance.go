package kernels

import (
	"math"
	"slices"

	"github.com/hinge/hinge/gen/vm"
)

const pairLengthContract = "\nEach lane sums its terms in four float32 accumulators, so len(a) must be at most 512·Lanes."

func init() {
	const pairSignature = "func(a, b []float32) (sum float32)"
	registerGroup(vm.Group{
		Name: "pairdistance",
		Kernels: []vm.Kernel{
			{
				Name:          "ComputeSquaredDistance",
				Doc:           "returns ‖a − b‖²." + pairLengthContract,
				Signature:     pairSignature,
				Reads:         "a, b[:len(a)]",
				UseTrampoline: true,
				Body:          func(m *vm.Machine) { m.Return("sum", m.Reduce(m.Add, sumPairTerms(m, addSquaredDifference)[0])) },
			},
			{
				Name:          "ComputeDot",
				Doc:           "returns a·b." + pairLengthContract,
				Signature:     pairSignature,
				Reads:         "a, b[:len(a)]",
				UseTrampoline: true,
				Body:          func(m *vm.Machine) { m.Return("sum", m.Reduce(m.Add, sumPairTerms(m, addProduct)[0])) },
			},
			{
				Name:          "ComputeDotAndSquaredNorms",
				Doc:           "returns a·b, ‖a‖² and ‖b‖², all with the same arithmetic." + pairLengthContract,
				Signature:     "func(a, b []float32) (dot, aSquare, bSquare float32)",
				Reads:         "a, b[:len(a)]",
				UseTrampoline: true,
				Body:          computeDotAndSquaredNorms,
			},
			{
				Name: "ComputePairwiseBlock",
				Doc: `sets c(i, j) to the squared distance between row i of a and row j of b, or to their dot product if
dot is set.
With takeSqrt it stores the square root. It returns the bits of the minimum and maximum magnitude of the sums.
rows and cols must be at least 2, and depth at most 256·Lanes.`,
				Signature: "func(c []float32, cStride int, a []float32, aStride int, b []float32, bStride, rows, cols, depth int, dot, takeSqrt bool) (minBits, maxBits uint32)",
				Reads:     "matrix(a, rows, depth, aStride), matrix(b, cols, depth, bStride)",
				Writes:    "matrix(c, rows, cols, cStride)",
				Body:      computePairwiseBlock,
			},
		},
	})
}

// termAccumulator returns sum plus a term computed from a and b.
type termAccumulator func(m *vm.Machine, sum, a, b vm.Vec) vm.Vec

func addProduct(m *vm.Machine, sum, a, b vm.Vec) vm.Vec { return m.FMA(a, b, sum) }

func addSquaredDifference(m *vm.Machine, sum, a, b vm.Vec) vm.Vec {
	difference := m.Sub(a, b)
	return m.FMA(difference, difference, sum)
}

// sumPairTerms returns the per-lane sum of each term. Short rows skip the unrolled loop and its reduction.
func sumPairTerms(m *vm.Machine, terms ...termAccumulator) []vm.Vec {
	const streamCount = 4
	a, b, remaining := m.Slice("a"), m.Slice("b"), m.Len("a")
	totals := m.Zeros(len(terms))
	addTerms := func(sums []vm.Vec, s vm.Span, i int) {
		x, y := s.Load(a, i), s.Load(b, i)
		for t, term := range terms {
			m.Set(sums[t], term(m, sums[t], x, y))
		}
	}
	m.If(vm.GreaterEqual(remaining, vm.Imm(streamCount*m.Lanes)), func() {
		sums := [streamCount][]vm.Vec{totals}
		for i := 1; i < streamCount; i++ {
			sums[i] = m.Zeros(len(terms))
		}
		m.Repeat(remaining, streamCount*m.Lanes, func() {
			for i := range sums {
				addTerms(sums[i], m.Span(streamCount, nil), i)
			}
			m.Advance(a, vm.Imm(streamCount*m.Lanes))
			m.Advance(b, vm.Imm(streamCount*m.Lanes))
		})
		for t, total := range totals {
			m.Set(total, vm.ReduceTree(m.Add, []vm.Vec{total, sums[1][t], sums[2][t], sums[3][t]}))
		}
	})
	m.Sweep(remaining, 1, []vm.Ptr{a, b}, func(s vm.Span) { addTerms(totals, s, 0) })
	return totals
}

func computeDotAndSquaredNorms(m *vm.Machine) {
	sums := sumPairTerms(m, addProduct,
		func(m *vm.Machine, sum, a, _ vm.Vec) vm.Vec { return m.FMA(a, a, sum) },
		func(m *vm.Machine, sum, _, b vm.Vec) vm.Vec { return m.FMA(b, b, sum) })
	reduced := m.ReduceEach(m.Add, append(sums, sums[2]))
	m.Return("dot", reduced)
	m.Return("aSquare", m.SwapLanes(reduced, 1))
	m.Return("bSquare", m.SwapLanes(reduced, 2))
}

// forEachRowPair calls body with the first index of each pair of rows. If the count is odd, the last pair overlaps the previous one.
func forEachRowPair(m *vm.Machine, countName string, body func(first vm.Int)) {
	row := m.IntConst(0)
	m.While(vm.Less(row, m.Int(countName)), func() {
		m.SetInt(row, m.IntMin(row, m.IntAdd(m.Int(countName), vm.Imm(-2))))
		body(row)
		m.Inc(row, vm.Imm(2))
	})
}

func computePairwiseBlock(m *vm.Machine) {
	minBits, maxBits := m.ConstBits(math.MaxUint32), m.Zero()
	getRowPair := func(name string, first vm.Int) []vm.Ptr {
		stride := m.Int(name + "Stride")
		row := m.Offset(m.Slice(name), m.IntMul(first, stride))
		return []vm.Ptr{row, m.Offset(row, stride)}
	}
	computeBlock := func(add termAccumulator) {
		forEachRowPair(m, "rows", func(i vm.Int) {
			forEachRowPair(m, "cols", func(j vm.Int) {
				a, b := getRowPair("a", i), getRowPair("b", j)
				sums := [][]vm.Vec{m.Zeros(4), m.Zeros(4)}
				m.Sweep(m.Int("depth"), len(sums), slices.Concat(a, b), func(s vm.Span) {
					for v := range s.Vectors {
						x, y := []vm.Vec{s.Load(a[0], v), s.Load(a[1], v)}, []vm.Vec{s.Load(b[0], v), s.Load(b[1], v)}
						for k, sum := range sums[v] {
							m.Set(sum, add(m, sum, x[k/2], y[k%2]))
						}
					}
				})
				for k := range sums[0] {
					sums[0][k] = m.Add(sums[0][k], sums[1][k])
				}
				results := m.ReduceEach(m.Add, sums[0])
				magnitude := m.Abs(results)
				m.Set(minBits, m.MinU32(minBits, magnitude))
				m.Set(maxBits, m.MaxU32(maxBits, magnitude))
				m.If(vm.NonZero(m.Int("takeSqrt")), func() { m.Set(results, m.Sqrt(results)) })
				c := getRowPair("c", i)
				m.StoreFirst(m.Offset(c[0], j).At(0), results, 2)
				m.StoreFirst(m.Offset(c[1], j).At(0), m.SwapLanes(results, 2), 2)
			})
		})
	}
	m.IfElse(vm.NonZero(m.Int("dot")), func() { computeBlock(addProduct) }, func() { computeBlock(addSquaredDifference) })
	for distance := 1; distance < 4; distance *= 2 { // the other lanes duplicate these four
		minBits, maxBits = m.MinU32(minBits, m.SwapLanes(minBits, distance)), m.MaxU32(maxBits, m.SwapLanes(maxBits, distance))
	}
	m.Return("minBits", minBits)
	m.Return("maxBits", maxBits)
}
