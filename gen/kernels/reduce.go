package kernels

import (
	"math"

	"github.com/hinge/hinge/gen/vm"
)

func init() {
	registerGroup(vm.Group{
		Name: "reduce",
		Kernels: []vm.Kernel{
			{
				Name: "FindMagnitudeRange",
				Doc: `returns the bits of the minimum non-zero magnitude in x, minus 1, and the bits of the maximum magnitude.
NaN compares above Inf. If x is all zeros, the result is (MaxUint32, 0).`,
				Signature: "func(x []float32) (minBitsMinusOne, maxBits uint32)",
				Reads:     "x",
				Body:      findMagnitudeRange,
			},
			{
				Name: "UpdateColumnRanges",
				Doc: `extends the range [low[j], high[j]] to include x[i·stride+j], for every j in low and i < rows.
The range of a column that holds NaN is unspecified.`,
				Signature: "func(low, high, x []float32, stride, rows int)",
				Reads:     "matrix(x, rows, len(low), stride)",
				Writes:    "low, high[:len(low)]",
				Body:      updateColumnRanges,
			},
		},
	})
}

func findMagnitudeRange(m *vm.Machine) {
	x := m.Slice("x")
	minusOne, magnitudeMask := m.ConstBits(math.MaxUint32), m.ConstBits(math.MaxInt32)
	minBits, maxBits := m.Copy(minusOne), m.Zero()
	m.Sweep(m.Len("x"), 4, []vm.Ptr{x}, func(s vm.Span) {
		const prefetchDistance = 32 * cacheLineFloats // this kernel is the first to read an operand, which may be uncached
		for offset := 0; offset < s.Vectors*m.Lanes && s.Vectors > 1; offset += cacheLineFloats {
			m.Prefetch(x.At(prefetchDistance + offset))
		}
		var magnitudes, decremented []vm.Vec
		for i := range s.Vectors {
			magnitude := m.And(magnitudeMask, s.Load(x, i))
			magnitudes = append(magnitudes, magnitude)
			decremented = append(decremented, m.AddI32(magnitude, minusOne)) // 0 wraps to MaxUint32, so the minimum ignores it
		}
		m.Set(minBits, m.MinU32(minBits, vm.ReduceTree(m.MinU32, decremented)))
		m.Set(maxBits, m.MaxU32(maxBits, vm.ReduceTree(m.MaxU32, magnitudes)))
	})
	m.Return("minBitsMinusOne", m.Reduce(m.MinU32, minBits))
	m.Return("maxBits", m.Reduce(m.MaxU32, maxBits))
}

func updateColumnRanges(m *vm.Machine) {
	low, high, x, stride := m.Slice("low"), m.Slice("high"), m.Slice("x"), m.Int("stride")
	m.Sweep(m.Len("low"), 4, []vm.Ptr{low, high, x}, func(s vm.Span) {
		lows, highs, row := loadSpan(s, low), loadSpan(s, high), m.Offset(x, vm.Imm(0))
		m.Repeat(m.Int("rows"), 1, func() {
			for i := range s.Vectors {
				value := s.Load(row, i)
				m.Set(lows[i], m.Min(value, lows[i]))
				m.Set(highs[i], m.Max(value, highs[i]))
			}
			m.Advance(row, stride)
		})
		for i := range s.Vectors {
			s.Store(low, i, lows[i])
			s.Store(high, i, highs[i])
		}
	})
}
