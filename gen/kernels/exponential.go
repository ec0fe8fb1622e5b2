package kernels

import (
	"math"

	"github.com/hinge/hinge/gen/vm"
)

func init() {
	registerGroup(vm.Group{
		Name: "exponential",
		Kernels: []vm.Kernel{
			{
				Name: "SumExpVector",
				Doc: `returns maxValue, the maximum of x and −MaxFloat32, and Σ 2^((x[i] − maxValue)·rate). floor is −127/rate.
The sum is NaN if x holds NaN or +Inf. It prefetches len(x) values, starting 2·len(x) past the start of x.`,
				Signature: "func(x []float32, rate, floor float32) (maxValue float32, sum float64)",
				Reads:     "x",
				Body:      sumExpVector,
			},
			{
				Name: "ComputeLogSumExpLanes",
				Doc: `sets dst[j] = m·scale + log Σ 2^((x − m)·rate) for each of the Lanes columns of x, where m is the
column's maximum.
floor is −127/rate. The result is NaN unless m is finite and the column holds no NaN.`,
				Signature: "func(dst []float64, x []float32, rate, floor float32, scale float64)",
				Reads:     "x",
				Writes:    "dst[:Lanes()]",
				Body:      computeLogSumExpLanes,
			},
			{
				Name:      "ComputeExp",
				Doc:       "sets dst[i] = 2^((x[i] − maxValue)·rate)·factor, for x[i] ≤ maxValue. floor is −127/rate. dst may be x.",
				Signature: "func(dst, x []float32, maxValue, rate, floor, factor float32)",
				Reads:     "x",
				Writes:    "dst[:len(x)]",
				Body: func(m *vm.Machine) {
					m.FlushDenormals()
					computeExp(m)
				},
			},
			{
				Name: "ComputeExpShort",
				Doc: `is ComputeExp without flushing denormals. For a few vectors, enabling the flush would cost more than the
computation.`,
				Signature: "func(dst, x []float32, maxValue, rate, floor, factor float32)",
				Reads:     "x",
				Writes:    "dst[:len(x)]",
				Body:      computeExp,
			},
		},
	})
}

var minusInfinity = float32(math.Inf(-1))

// findLaneMaxima returns the maximum of the x argument in each lane.
func findLaneMaxima(m *vm.Machine) vm.Vec {
	x, maxValue := m.Slice("x"), m.Const(-math.MaxFloat32)
	m.Sweep(m.Len("x"), 8, []vm.Ptr{x}, func(s vm.Span) {
		values := make([]vm.Vec, s.Vectors)
		for i := range values {
			values[i] = s.FillTail(i, s.Load(x, i), minusInfinity)
		}
		m.Set(maxValue, m.Max(maxValue, vm.ReduceTree(m.Max, values)))
	})
	return maxValue
}

// forEachExpSum calls add with per-lane sums of a few terms. Accumulating those in higher precision bounds the error at any length.
// This is the second pass over x, which is in the L1 cache: an earlier call has prefetched it.
func forEachExpSum(m *vm.Machine, maxValue vm.Vec, streamCount int, add func(sum vm.Vec)) {
	const unroll = 8
	// This offset is too small to change a term, but keeps differences of denormals normal. Intel multiplies denormals slowly.
	maxValue = m.FNMA(m.Scalar("floor"), m.Const(0x1p-60), maxValue)
	x := m.Slice("x")
	prefetchPtr := m.Offset(x, m.IntShift(m.Len("x"), 1))
	m.Sweep(m.Len("x"), unroll, []vm.Ptr{x, prefetchPtr}, func(s vm.Span) {
		sum := m.Zero()
		for first := 0; first < s.Vectors; first += streamCount {
			for offset := 0; s.Vectors == unroll && offset < streamCount*m.Lanes; offset += cacheLineFloats {
				m.Prefetch(prefetchPtr.At(first*m.Lanes + offset))
			}
			m.Interleave(min(streamCount, s.Vectors), func(i int) {
				value := s.FillTail(first+i, s.Load(x, first+i), minusInfinity)
				fraction, power := computeScaledExp2Factors(m, m.Max(m.Scalar("floor"), m.Sub(value, maxValue)), m.Scalar("rate"))
				m.Set(sum, m.FMA(fraction, power, sum))
			})
		}
		add(sum)
	})
}

func sumExpVector(m *vm.Machine) {
	maxValue := m.Reduce(m.Max, findLaneMaxima(m))
	m.Return("maxValue", maxValue)
	total := m.Zero()
	forEachExpSum(m, maxValue, 4, func(sum vm.Vec) { m.Set(total, m.Add64(total, m.Add64(m.Widen(sum, 0), m.Widen(sum, 1)))) })
	m.Return("sum", m.Sum64(total))
}

func computeLogSumExpLanes(m *vm.Machine) {
	maxValue, total, compensation := findLaneMaxima(m), m.Zero(), m.Zero()
	forEachExpSum(m, maxValue, m.Registers/8, func(sum vm.Vec) { // Knuth's TwoSum
		newTotal := m.Add(total, sum)
		roundedSum := m.Sub(newTotal, total)
		m.Set(compensation, m.Add(compensation, m.Add(m.Sub(total, m.Sub(newTotal, roundedSum)), m.Sub(sum, roundedSum))))
		m.Set(total, m.Copy(newTotal))
	})
	total = m.Add(total, compensation)
	// ln2Head has few enough significant bits for its product with the exponent to be exact.
	const mantissaBits, one, ln2Head = 23, 127 << 23, 0.693359375
	exponent := m.Sub(m.IntToFloat(m.ShiftRight(total, mantissaBits)), m.Const(127))
	fraction := m.Sub(m.Xor(m.And(total, m.ConstBits(1<<mantissaBits-1)), m.ConstBits(one)), m.Const(1))
	logTail := m.FMA(exponent, m.Const(math.Ln2-ln2Head), computeLog1p(m, fraction))
	logHead := m.Select(m.Less(m.Const(0.5), total), m.Mul(exponent, m.Const(ln2Head)), m.Const(float32(math.NaN())))
	for half := range 2 {
		log := m.Add64(m.Widen(logHead, half), m.Widen(logTail, half))
		m.Store(m.Slice("dst").At(half*m.Lanes/2), m.FMA64(m.Widen(maxValue, half), m.Scalar("scale"), log))
	}
}

func computeExp(m *vm.Machine) {
	dst, x := m.Slice("dst"), m.Slice("x")
	maxValue, rate, floor, factor := m.Scalar("maxValue"), m.Scalar("rate"), m.Scalar("floor"), m.Scalar("factor")
	m.Sweep(m.Len("x"), 3, []vm.Ptr{dst, x}, func(s vm.Span) {
		m.Interleave(s.Vectors, func(i int) {
			s.Store(dst, i, m.Mul(factor, computeScaledExp2(m, m.Max(floor, m.Sub(s.Load(x, i), maxValue)), rate)))
		})
	})
}
