package kernels

import (
	"fmt"
	"slices"

	"github.com/hinge/hinge/gen/vm"
)

const columnsContract = `
Row i starts at d[i·stride]. The column count, len(%s), must be a multiple of Lanes.`

func init() {
	registerGroup(vm.Group{
		Name:        "columnreduce",
		ScratchOnly: true,
		Kernels: []vm.Kernel{
			{
				Name: "SumExpColumns",
				Doc: `adds Σ_i 2^(d(i, j)·rate + offsets[i]) to sums[j]·2^maxExponents[j], over every i in offsets.
It increases maxExponents[j] to about the maximum exponent, in integer steps, so that rescaling a sum is exact.
A NaN or +Inf makes the sum NaN.` + fmt.Sprintf(columnsContract, "maxExponents"),
				Signature: "func(maxExponents []float32, sums []float64, d []float32, stride int, offsets []float32, rate float32)",
				Body:      sumExpColumns,
			},
			{
				Name: "UpdateColumnMinima",
				Doc: `sets minima[j] to the minimum of itself and d(i, j), or −d(i, j) if negated, over i < rows.
If minima[j] decreases, it sets argMin[j] to firstRow plus the first i with that value. It ignores NaN.` + fmt.Sprintf(columnsContract, "minima"),
				Signature: "func(minima []float32, argMin []int32, d []float32, stride, rows, firstRow int, negated bool)",
				Body:      updateColumnMinima,
			},
		},
	})
}

func sumExpColumns(m *vm.Machine) {
	const groupSize, streamCount = 8, 4
	maxExponents, sums, column, stride := m.Slice("maxExponents"), m.Slice("sums"), m.Slice("d"), m.Int("stride")
	// forEachGroup calls body for each group of rows, with one function for each row that loads its exponents.
	forEachGroup := func(body func(loadExponents []func() vm.Vec)) {
		d, offsets, remaining := m.Offset(column, vm.Imm(0)), m.Slice("offsets"), m.Len("offsets")
		for _, count := range []int{groupSize, 1} {
			m.Repeat(remaining, count, func() {
				loadExponents := make([]func() vm.Vec, count)
				for i := range loadExponents {
					loadExponents[i] = func() vm.Vec {
						row := m.Offset(d, vm.Imm(0))
						m.Advance(d, stride)
						return m.FMA(m.Load(row.At(0)), m.Scalar("rate"), m.Broadcast(offsets.At(i)))
					}
				}
				body(loadExponents)
				m.Advance(offsets, vm.Imm(count))
			})
		}
	}
	m.Repeat(m.Len("maxExponents"), m.Lanes, func() {
		maxExponent := m.Load(maxExponents.At(0))
		forEachGroup(func(loadExponents []func() vm.Vec) {
			values := make([]vm.Vec, len(loadExponents))
			for i, loadExponent := range loadExponents {
				values[i] = loadExponent()
			}
			m.Set(maxExponent, m.Max(maxExponent, vm.ReduceTree(m.Max, values)))
		})
		// A large maxExponent is effectively an integer already, and rounding could move it far below the largest exponent.
		isSmall := m.Less(m.Abs(maxExponent), m.Const(1<<21))
		rounded := m.Sub(m.Add(maxExponent, m.Const(exponentRoundingBias)), m.Const(exponentRoundingBias))
		m.Set(maxExponent, m.Select(isSmall, rounded, maxExponent))
		subtractMax := func(x vm.Vec) vm.Vec { return m.Max(m.Const(-127), m.Sub(x, maxExponent)) }
		rescale := m.Mul(computeExp2Factors(m, subtractMax(m.Load(maxExponents.At(0)))))
		m.Store(maxExponents.At(0), maxExponent)
		totals := make([]vm.Vec, 2)
		for half := range totals {
			totals[half] = m.Mul64(m.Widen(rescale, half), m.Load(sums.At(half*m.Lanes/2)))
		}
		forEachGroup(func(loadExponents []func() vm.Vec) {
			sum := m.Zero()
			for part := range slices.Chunk(loadExponents, min(streamCount, m.Registers/8)) {
				values := make([]vm.Vec, len(part))
				for i, loadExponent := range part {
					values[i] = loadExponent()
				}
				m.Interleave(len(part), func(i int) {
					fraction, power := computeExp2Factors(m, subtractMax(values[i]))
					m.Set(sum, m.FMA(fraction, power, sum))
				})
			}
			for half, total := range totals {
				m.Set(total, m.Add64(total, m.Widen(sum, half)))
			}
		})
		for half, total := range totals {
			m.Store(sums.At(half*m.Lanes/2), total)
		}
		for _, p := range []vm.Ptr{maxExponents, sums, column} {
			m.Advance(p, vm.Imm(m.Lanes))
		}
	})
}

func updateColumnMinima(m *vm.Machine) {
	scanColumns := func(applySign func(vm.Vec) vm.Vec) {
		minima, argMin, column, stride, remaining := m.Slice("minima"), m.Slice("argMin"), m.Slice("d"), m.Int("stride"), m.Len("minima")
		for _, vectors := range []int{4, 1} {
			m.Repeat(remaining, vectors*m.Lanes, func() {
				values, indices := loadVectors(m, minima, 0, vectors), loadVectors(m, argMin, 0, vectors)
				d, rowIndex := m.Offset(column, vm.Imm(0)), m.Splat(m.Int("firstRow"))
				m.Repeat(m.Int("rows"), 1, func() {
					for j, value := range values {
						x := applySign(m.Load(d.At(j * m.Lanes)))
						isLower := m.Less(x, value)
						m.Set(value, m.Select(isLower, x, value))
						m.Set(indices[j], m.Select(isLower, rowIndex, indices[j]))
					}
					m.Set(rowIndex, m.AddI32(rowIndex, m.ConstBits(1)))
					m.Advance(d, stride)
				})
				for j := range values {
					m.Store(minima.At(j*m.Lanes), values[j])
					m.Store(argMin.At(j*m.Lanes), indices[j])
				}
				for _, p := range []vm.Ptr{minima, argMin, column} {
					m.Advance(p, vm.Imm(vectors*m.Lanes))
				}
			})
		}
	}
	m.IfElse(vm.NonZero(m.Int("negated")),
		func() { scanColumns(func(x vm.Vec) vm.Vec { return m.Xor(x, m.ConstBits(1<<31)) }) },
		func() { scanColumns(func(x vm.Vec) vm.Vec { return x }) })
}
