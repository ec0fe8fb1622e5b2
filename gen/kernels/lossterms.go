package kernels

import (
	"math"

	"github.com/hinge/hinge/gen/vm"
)

const blockContract = `
Row i of the block starts at d[i·BlockStride]. Rows are in groups of four: group g covers the full vectors that contain
columns [spans[2g], spans[2g+1]), where an empty span is (0, 0).
An entry is the distance D for a negative pair, −D for a positive pair and +Inf for neither. Slices named row… have an element
for each row, and those named col… for each column. Results overwrite rowSums, and are added to colSums.`

const signContract = `
It processes the negative pairs if sign is 0, and the positive pairs if sign is the sign bit.`

const addContract = `
If add is set, it adds the weights to w.`

const pairContract = `
A positive pair's score is J = D·distanceToScore + margin + max(l, l′)·logSumExpToScore + scoreScale·log(1 + e), where
l = rowLogSumExp[i], l′ = colLogSumExp[j], and e is 2^(−|l − l′|·rate) if smooth and 0 otherwise.
floor is −127/rate. l and l′ may be −Inf.`

func init() {
	const blockParams = "func(d []float32, spans []int32, "
	const sumParams = "rowSums, colSums []float32, "
	const scoreParams = "rowLogSumExp, colLogSumExp []float32, rate, floor, distanceToScore, margin, logSumExpToScore, scoreScale float32, smooth bool"
	registerGroup(vm.Group{
		Name:        "lossterms",
		ScratchOnly: true,
		Kernels: []vm.Kernel{
			{
				Name:      "SumNegativeTerms",
				Doc:       "sums 2^(−D·rate) over the negative pairs, by row and by column. floor is −127/rate, and must be finite." + blockContract,
				Signature: blockParams + sumParams + "rate, floor float32)",
				Body:      sumNegativeTerms,
			},
			{
				Name: "ComputeNegativeWeights",
				Doc: `sets w, laid out as d, to (rowCoefficients[i] + colCoefficients[j])/D times the terms of SumNegativeTerms,
or to 0 where D is 0, and sums w by row and by column.`,
				Signature: blockParams + sumParams + "w, rowCoefficients, colCoefficients []float32, rate, floor float32)",
				Body:      computeNegativeWeights,
			},
			{
				Name: "UpdatePairMinima",
				Doc: `updates rowMin and colMin with the minimum entries of d, which has the block layout of SumNegativeTerms.
rowArgMin and colArgMin receive the first index of each new minimum, offset by firstCol and firstRow respectively.` + signContract,
				Signature: blockParams + "rowMin, colMin []float32, rowArgMin, colArgMin []int32, firstRow, firstCol int, sign uint32)",
				Body:      updatePairMinima,
			},
			{
				Name:      "SumShiftedTerms",
				Doc:       "is SumNegativeTerms with terms 2^((rowMin[i] − d)·rate) for rows and 2^((colMin[j] − d)·rate) for columns." + signContract,
				Signature: blockParams + sumParams + "rowMin, colMin []float32, rate, floor float32, sign uint32)",
				Body:      sumShiftedTerms,
			},
			{
				Name: "ComputeShiftedWeights",
				Doc: `is ComputeNegativeWeights for the terms of SumShiftedTerms, divided by the signed entry of d.
It may round weights below 2^-56.` + addContract,
				Signature: blockParams + sumParams + "w, rowCoefficients, colCoefficients, rowMin, colMin []float32, rate, floor float32, sign uint32, add bool)",
				Body:      computeShiftedWeights,
			},
			{
				Name: "SumPairHinges",
				Doc: `splits h = max(J, 0) between row and column in the ratio 1 : e, with the larger part on the side of the
larger log-sum-exp, and sums the parts. It returns Σ h², the count of h > 0 and the maximum J. d has the block layout of
SumNegativeTerms.` + pairContract,
				Signature: blockParams + sumParams + scoreParams + ") (squares float64, activeCount, maxScore float32)",
				Body:      sumPairHinges,
			},
			{
				Name:      "ComputePositiveWeights",
				Doc:       "is ComputeNegativeWeights with weights h/D for the positive pairs, where h is as in SumPairHinges." + addContract,
				Signature: blockParams + sumParams + "w, " + scoreParams + ", add bool)",
				Body:      computePositiveWeights,
			},
		},
	})
}

var infinity = float32(math.Inf(1))

func negateVector(m *vm.Machine, v vm.Vec) vm.Vec { return m.Xor(v, m.ConstBits(1<<31)) }

// newUnshiftedTermFunc returns a function that maps entries of d to their terms and clamped distances. Compared as unsigned
// integers, all entries other than negative pairs exceed the clamp, at which the term is 0.
func newUnshiftedTermFunc(m *vm.Machine) func(x vm.Vec) (term, distance vm.Vec) {
	rate, limit := negateVector(m, m.Scalar("rate")), m.Abs(m.Scalar("floor"))
	return func(x vm.Vec) (term, distance vm.Vec) {
		distance = m.MinU32(limit, x)
		return computeScaledExp2(m, distance, rate), distance
	}
}

func sumNegativeTerms(m *vm.Machine) {
	m.FlushDenormals()
	computeTerm := newUnshiftedTermFunc(m)
	forEachBlockRow(m, groupRows, func(group blockRow) {
		group.sumTerms(3, func(x vm.Vec, _ blockVector) (vm.Vec, vm.Vec) {
			term, _ := computeTerm(x)
			return term, term
		})
	})
}

// divideOrZero returns v/x, or 0 where magnitude, which is |x|, is 0.
func divideOrZero(m *vm.Machine, v, x, magnitude vm.Vec) vm.Vec {
	return m.SelectOrZero(m.Less(m.Zero(), magnitude), m.Div(v, x))
}

func computeNegativeWeights(m *vm.Machine) {
	m.FlushDenormals()
	computeTerm, colCoefficients := newUnshiftedTermFunc(m), m.Slice("colCoefficients")
	forEachBlockRow(m, groupRows, func(group blockRow) {
		w, rowCoefficients := group.getBlockRowPtr("w"), group.getElementPtr("rowCoefficients")
		group.sumTerms(4, func(x vm.Vec, c blockVector) (vm.Vec, vm.Vec) {
			term, distance := computeTerm(x)
			// The division is independent of the exponential, so their latencies overlap.
			weight := m.Mul(term, divideOrZero(m, m.Add(c.broadcastRowValue(rowCoefficients), c.loadColValues(colCoefficients)), distance, distance))
			m.Store(c.getAddr(w), weight)
			return weight, weight
		})
	})
}

// filterBySign replaces the entries of x whose sign bit differs from sign by +Inf.
func filterBySign(m *vm.Machine, x, sign vm.Vec) vm.Vec {
	return m.Select(m.LessI32(m.Xor(x, sign), m.Zero()), m.Const(infinity), x)
}

func updatePairMinima(m *vm.Machine) {
	sign, colMin, colArgMin := m.Scalar("sign"), m.Slice("colMin"), m.Slice("colArgMin")
	forEachBlockRow(m, 1, func(row blockRow) {
		offset, end := row.getSpanOffsets()
		d, rowIndex := row.getBlockRowPtr("d"), m.Splat(m.IntAdd(row.i, m.Int("firstRow")))
		columns := m.AddI32(m.Iota(), m.Splat(m.IntAdd(m.IntShift(offset, -2), m.Int("firstCol"))))
		minValue, argMin := row.broadcastElement("rowMin"), row.broadcastElement("rowArgMin")
		forEachVector(m, offset, end, func() {
			x := filterBySign(m, m.Load(d.AtOffset(offset)), sign)
			m.Set(argMin, m.Select(m.Less(x, minValue), columns, argMin))
			m.Set(minValue, m.Min(minValue, x))
			oldColMin := m.Load(colMin.AtOffset(offset))
			m.Store(colArgMin.AtOffset(offset), m.Select(m.Less(x, oldColMin), rowIndex, m.Load(colArgMin.AtOffset(offset))))
			m.Store(colMin.AtOffset(offset), m.Min(oldColMin, x))
			m.Set(columns, m.AddI32(columns, m.ConstBits(uint32(m.Lanes))))
		})
		reducedMin := m.Reduce(m.Min, minValue)
		m.StoreFirst(row.getElementPtr("rowMin").At(0), reducedMin, 1)
		m.StoreFirst(row.getElementPtr("rowArgMin").At(0), m.Reduce(m.MinU32, m.Select(m.Equal(minValue, reducedMin), argMin, m.ConstBits(math.MaxUint32))), 1)
	})
}

// newClampedExp2 returns a function that computes 2^(max(x, floor)·rate) for x ≤ 0.
func newClampedExp2(m *vm.Machine) func(x vm.Vec) vm.Vec {
	rate, floor := m.Scalar("rate"), m.Scalar("floor")
	return func(x vm.Vec) vm.Vec { return computeScaledExp2(m, m.Max(floor, x), rate) }
}

func sumShiftedTerms(m *vm.Machine) {
	m.FlushDenormals()
	clampedExp2, sign, colMin := newClampedExp2(m), m.Scalar("sign"), m.Slice("colMin")
	forEachBlockRow(m, groupRows, func(group blockRow) {
		rowMin := group.getElementPtr("rowMin")
		group.sumTerms(5, func(x vm.Vec, c blockVector) (vm.Vec, vm.Vec) {
			x = filterBySign(m, x, sign)
			return clampedExp2(m.Sub(c.broadcastRowValue(rowMin), x)), clampedExp2(m.Sub(c.loadColValues(colMin), x))
		})
	})
}

// newWeightStore returns a function that stores a weight, or adds it if the add argument is set.
func newWeightStore(m *vm.Machine) func(addr vm.Addr, weight vm.Vec) {
	keepMask := m.Splat(m.IntSub(m.IntConst(0), m.Int("add")))
	return func(addr vm.Addr, weight vm.Vec) { m.Store(addr, m.Add(weight, m.And(keepMask, m.Load(addr)))) }
}

func computeShiftedWeights(m *vm.Machine) {
	storeWeight := newWeightStore(m)
	m.FlushDenormals()
	clampedExp2, sign, colMin, colCoefficients := newClampedExp2(m), m.Scalar("sign"), m.Slice("colMin"), m.Slice("colCoefficients")
	forEachBlockRow(m, groupRows, func(group blockRow) {
		w, rowMin, rowCoefficients := group.getBlockRowPtr("w"), group.getElementPtr("rowMin"), group.getElementPtr("rowCoefficients")
		group.sumTerms(5, func(x vm.Vec, c blockVector) (vm.Vec, vm.Vec) {
			x = filterBySign(m, x, sign)
			rowTerm := m.Mul(clampedExp2(m.Sub(c.broadcastRowValue(rowMin), x)), c.broadcastRowValue(rowCoefficients))
			termSum := m.FMA(clampedExp2(m.Sub(c.loadColValues(colMin), x)), c.loadColValues(colCoefficients), rowTerm)
			// Rounding the smallest weights to 0 keeps denormals out of the matrix product that follows.
			const roundingBias = 0x1p-56
			weight := m.Sub(m.Add(divideOrZero(m, termSum, x, m.Abs(x)), m.Const(roundingBias)), m.Const(roundingBias))
			storeWeight(c.getAddr(w), weight)
			return weight, weight
		})
	})
}

// pairScoreFunc returns J and e, as pairContract defines them. J is −MaxFloat32 where x is not a positive pair.
type pairScoreFunc func(x, rowValue, colValue vm.Vec) (score, e vm.Vec)

// branchOnSmooth branches on the smooth argument between two specialisations of body.
func branchOnSmooth(m *vm.Machine, body func(pairScoreFunc)) {
	m.FlushDenormals()
	emitVariant := func(smooth bool) {
		body(func(x, rowValue, colValue vm.Vec) (score, e vm.Vec) {
			higher := m.Max(rowValue, colValue)
			if smooth {
				e = newClampedExp2(m)(m.Sub(m.Min(rowValue, colValue), m.Max(higher, m.Const(-math.MaxFloat32))))
			} else {
				e = m.Zero()
			}
			score = m.FMA(higher, m.Scalar("logSumExpToScore"), m.Scalar("margin"))
			score = m.FMA(m.Abs(x), m.Scalar("distanceToScore"), score)
			if smooth {
				score = m.FMA(computeLog1p(m, e), m.Scalar("scoreScale"), score)
			}
			return m.Select(m.LessI32(x, m.Zero()), score, m.Const(-math.MaxFloat32)), e
		})
	}
	m.IfElse(vm.NonZero(m.Int("smooth")), func() { emitVariant(true) }, func() { emitVariant(false) })
}

func sumPairHinges(m *vm.Machine) {
	colLogSumExp := m.Slice("colLogSumExp")
	total, activeCount, maxScore := m.Zero(), m.Zero(), m.Const(-math.MaxFloat32)
	branchOnSmooth(m, func(computeScore pairScoreFunc) {
		forEachBlockRow(m, groupRows, func(group blockRow) {
			rowLogSumExp, squares := group.getElementPtr("rowLogSumExp"), m.Zero()
			group.sumTerms(5, func(x vm.Vec, c blockVector) (vm.Vec, vm.Vec) {
				score, e := computeScore(x, c.broadcastRowValue(rowLogSumExp), c.loadColValues(colLogSumExp))
				m.Set(maxScore, m.Max(maxScore, score))
				h := m.Max(score, m.Zero())
				m.Set(squares, m.FMA(h, h, squares))
				m.Set(activeCount, m.Add(activeCount, m.SelectOrZero(m.Less(m.Zero(), h), m.Const(1))))
				larger := m.Div(h, m.Add(e, m.Const(1)))
				smaller, colIsHigher := m.Mul(larger, e), m.Less(c.broadcastRowValue(rowLogSumExp), c.loadColValues(colLogSumExp))
				return m.Select(colIsHigher, smaller, larger), m.Select(colIsHigher, larger, smaller)
			})
			m.Set(total, m.Add64(total, m.Add64(m.Widen(squares, 0), m.Widen(squares, 1))))
		})
	})
	m.Return("squares", m.Sum64(total))
	m.Return("activeCount", m.Reduce(m.Add, activeCount))
	m.Return("maxScore", m.Reduce(m.Max, maxScore))
}

func computePositiveWeights(m *vm.Machine) {
	colLogSumExp, storeWeight := m.Slice("colLogSumExp"), newWeightStore(m)
	branchOnSmooth(m, func(computeScore pairScoreFunc) {
		forEachBlockRow(m, groupRows, func(group blockRow) {
			w, rowLogSumExp := group.getBlockRowPtr("w"), group.getElementPtr("rowLogSumExp")
			group.sumTerms(5, func(x vm.Vec, c blockVector) (vm.Vec, vm.Vec) {
				score, _ := computeScore(x, c.broadcastRowValue(rowLogSumExp), c.loadColValues(colLogSumExp))
				distance := m.Abs(x)
				weight := divideOrZero(m, m.Max(score, m.Zero()), distance, distance)
				storeWeight(c.getAddr(w), weight)
				return weight, weight
			})
		})
	})
}
