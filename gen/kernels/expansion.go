package kernels

import (
	"math/bits"
	"slices"

	"github.com/hinge/hinge/gen/vm"
)

func init() {
	registerGroup(vm.Group{
		Name: "expansion",
		Kernels: []vm.Kernel{
			{
				Name: "ComputeExpandedDistanceStrip",
				Doc: `is ComputeDistanceStrip computed as S − 2a·b, where S = aSquares[i] + bSquares[j].
accumulate adds c to a·b.
A result is valid only if it exceeds minFraction·S before the square root. Row i of validBits has a set bit for each
valid result: 16 bits for each vector of columns, of which the lowest Lanes are used. validBits must have capacity for
StripRows rows.`,
				Signature: "func(c []float32, cStride int, a []float32, aStride int, b []float32, panelStride, rows, cols, depth int, aSquares, bSquares []float32, validBits []uint64, validStride int, minFraction float32, accumulate, takeSqrt bool)",
				Reads:     "matrix(a, rows, depth, aStride), panels(b, depth, PanelWidth(), cols, panelStride), aSquares[:rows], bSquares[:cols]",
				Writes:    "matrix(c, rows, cols, cStride), validBits[:rows*validStride]",
				Body:      computeExpandedDistanceStrip,
			},
			{
				Name: "CenterRows",
				Doc: `sets row i of dst to row i of x minus center, and squares[i] to its squared norm within 6·2^-24.
It zero-pads each row of dst to a multiple of Lanes.`,
				Signature: "func(dst []float32, dstStride int, x []float32, stride int, center, squares []float32)",
				Reads:     "matrix(x, len(squares), len(center), stride), center",
				Writes:    "matrix(dst, len(squares), len(center), dstStride), squares",
				Body:      centerRows,
			},
			{
				Name: "ComputeMedianOfThree",
				Doc: `sets dst[i] to the median of a[i], b[i] and c[i], or to 0 where that is not finite.
The rank of a NaN input is unspecified.`,
				Signature: "func(dst, a, b, c []float32)",
				Reads:     "a[:len(dst)], b[:len(dst)], c[:len(dst)]",
				Writes:    "dst",
				Body:      computeMedianOfThree,
			},
		},
	})
}

func computeExpandedDistanceStrip(m *vm.Machine) {
	forEachPanel(m, func(panel vm.Ptr, remaining vm.Int, s vm.Span) {
		sums := multiplyTile(m, panel, remaining, s, func() (aStep, bStride vm.Int) {
			return m.IntConst(1), m.IntConst(countPanelVectors(m.Target) * m.Lanes)
		})
		finishTile(m, sums, remaining, s, func() {
			column := m.IntSub(m.Int("cols"), remaining)
			aSquares := m.Slice("aSquares")
			bSquares := m.Offset(m.Slice("bSquares"), column)
			validBits := m.Offset(m.Slice("validBits").WithElementSize(2), m.IntShift(column, -bits.TrailingZeros(uint(m.Lanes))))
			for i, row := range sums {
				for j, sum := range row {
					normSum := m.Add(m.Broadcast(aSquares.At(0)), s.Load(bSquares, j))
					m.Set(sum, m.FNMA(sum, m.Const(2), normSum))
					m.StoreInt16(validBits.At(j), m.MaskBits(m.Less(m.Mul(normSum, m.Scalar("minFraction")), sum)))
				}
				m.Advance(validBits.WithElementSize(8), m.Int("validStride"))
				m.If(vm.GreaterEqual(m.Int("rows"), vm.Imm(i+2)), func() { m.Advance(aSquares, vm.Imm(1)) })
			}
			m.If(vm.NonZero(m.Int("takeSqrt")), func() {
				for _, sum := range slices.Concat(sums[:]...) {
					m.Set(sum, m.FastSqrt(sum))
				}
			})
		})
	})
}

func centerRows(m *vm.Machine) {
	dstRow, srcRow, squares := m.Slice("dst"), m.Slice("x"), m.Slice("squares")
	m.Repeat(m.Len("squares"), 1, func() {
		dst, x, center, total := m.Offset(dstRow, vm.Imm(0)), m.Offset(srcRow, vm.Imm(0)), m.Slice("center"), m.Zero()
		m.Sweep(m.Len("center"), 4, []vm.Ptr{dst, x, center}, func(s vm.Span) {
			sum := m.Zero()
			for i := range s.Vectors {
				offset := m.Sub(s.Load(x, i), s.Load(center, i))
				m.Store(dst.At(i*m.Lanes), offset)
				sum = m.FMA(offset, offset, sum)
			}
			m.Set(total, m.Add64(total, m.Add64(m.Widen(sum, 0), m.Widen(sum, 1))))
		})
		m.StoreFirst(squares.At(0), m.Narrow(m.Sum64(total)), 1)
		m.Advance(squares, vm.Imm(1))
		m.Advance(dstRow, m.Int("dstStride"))
		m.Advance(srcRow, m.Int("stride"))
	})
}

func computeMedianOfThree(m *vm.Machine) {
	dst, a, b, c := m.Slice("dst"), m.Slice("a"), m.Slice("b"), m.Slice("c")
	m.Sweep(m.Len("dst"), 1, []vm.Ptr{dst, a, b, c}, func(s vm.Span) {
		x, y := s.Load(a, 0), s.Load(b, 0)
		median := m.Max(m.Min(x, y), m.Min(m.Max(x, y), s.Load(c, 0)))
		s.Store(dst, 0, m.SelectOrZero(m.Less(m.Abs(median), m.Const(-minusInfinity)), median))
	})
}
