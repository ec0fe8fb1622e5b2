package kernels

import "github.com/hinge/hinge/gen/vm"

func init() {
	registerGroup(vm.Group{
		Name:        "quantize",
		ScratchOnly: true,
		Kernels: []vm.Kernel{
			{
				Name: "ComputeQuantizationStats",
				Doc: `treats y as four quarters of length words, each of which supplies one code to every word. It
returns the bits of the maximum magnitude, ‖y‖², and the maximum sum of squares over one chunk of chunkWords positions
in the first two quarters or the last two.`,
				Signature: "func(y []float32, words, chunkWords int) (maxBits uint32, square, halfSquare float32)",
				Body:      computeQuantizationStats,
			},
			{
				Name: "QuantizeInt8",
				Doc: `rounds y·inverseStep to codes within ±127, and packs code + bias into dst: quarter q of y fills byte q of each word.
It returns ‖codes‖² and ‖y − step·codes‖², and may flush denormals to 0.`,
				Signature: "func(dst []uint32, y []float32, step, inverseStep, bias float32) (codeSquare, residualSquare float32)",
				Body:      quantizeInt8,
			},
			{
				Name: "QuantizeInt4",
				Doc: `is QuantizeInt8 for odd codes, clamped to ±15. It packs (code + 15)/2 in four bits:
eighth e of y fills nibble e of each word.`,
				Signature: "func(dst []uint32, y []float32, step, inverseStep float32) (codeSquare, residualSquare float32)",
				Body:      quantizeInt4,
			},
		},
	})
}

// splitInput returns pointers to count consecutive parts of the y argument, each of length words.
func splitInput(m *vm.Machine, count int, words vm.Int) []vm.Ptr {
	ys := []vm.Ptr{m.Slice("y")}
	for len(ys) < count {
		ys = append(ys, m.Offset(ys[len(ys)-1], words))
	}
	return ys
}

func computeQuantizationStats(m *vm.Machine) {
	remaining := m.Int("words")
	ys := splitInput(m, 4, remaining)
	maxBits, square, halfSquare := m.Zero(), m.Zero(), m.Zero()
	m.While(vm.NonZero(remaining), func() {
		// Every chunk except the last is a multiple of Lanes, so Sweep leaves ys at the start of the next chunk.
		steps := m.IntMin(remaining, m.Int("chunkWords"))
		m.SetInt(remaining, m.IntSub(remaining, steps))
		squares := m.Zeros(len(ys))
		m.Sweep(steps, 1, ys, func(s vm.Span) {
			for i, y := range ys {
				value := s.Load(y, 0)
				m.Set(maxBits, m.MaxU32(maxBits, m.Abs(value)))
				m.Set(squares[i], m.FMA(value, value, squares[i]))
			}
		})
		halves := []vm.Vec{m.Add(squares[0], squares[1]), m.Add(squares[2], squares[3])}
		m.Set(square, m.Add(square, m.Add(halves[0], halves[1])))
		m.Set(halfSquare, m.Max(halfSquare, m.ReduceEach(m.Add, halves)))
	})
	m.Return("maxBits", m.Reduce(m.MaxU32, maxBits))
	m.Return("square", m.Reduce(m.Add, square))
	m.Return("halfSquare", m.Reduce(m.Max, halfSquare))
}

// Adding integerRoundingBias to a small value leaves the nearest integer in the low bits.
const integerRoundingBias = 0x1.8p23

func quantizeInt8(m *vm.Machine) {
	roundingBias, inverseStep := m.Add(m.Scalar("bias"), m.Const(integerRoundingBias)), m.Scalar("inverseStep")
	packCodes(m, 8, func(_ vm.Span, value vm.Vec) (code, stored vm.Vec) {
		rounded := m.FMA(value, inverseStep, roundingBias)
		return m.Sub(rounded, roundingBias), rounded
	})
}

func quantizeInt4(m *vm.Machine) {
	halfInverseStep := m.Mul(m.Scalar("inverseStep"), m.Const(0.5))
	packCodes(m, 4, func(s vm.Span, value vm.Vec) (code, stored vm.Vec) {
		clamped := m.Min(m.Max(m.FMA(value, halfInverseStep, m.Const(7.5)), m.Const(0)), m.Const(15))
		rounded := m.Add(clamped, m.Const(integerRoundingBias))
		nibble := m.Sub(rounded, m.Const(integerRoundingBias))
		return s.FillTail(0, m.Sub(m.Add(nibble, nibble), m.Const(15)), 0), rounded
	})
}

// packCodes packs the low bits of each stored value from quantize into dst, and returns ‖codes‖² and ‖y − step·codes‖².
func packCodes(m *vm.Machine, bits int, quantize func(s vm.Span, value vm.Vec) (code, stored vm.Vec)) {
	m.FlushDenormals()
	dst, words := m.Slice("dst"), m.Len("dst")
	ys := splitInput(m, 32/bits, words)
	negativeStep := m.Sub(m.Zero(), m.Scalar("step"))
	codeSquares, residualSquares := m.Zeros(2), m.Zeros(2)
	m.Sweep(words, 1, append(ys, dst), func(s vm.Span) {
		word := m.Zero()
		for i, y := range ys {
			value := s.Load(y, 0)
			code, stored := quantize(s, value)
			residual := m.FMA(code, negativeStep, value)
			m.Set(codeSquares[i%2], m.FMA(code, code, codeSquares[i%2]))
			m.Set(residualSquares[i%2], m.FMA(residual, residual, residualSquares[i%2]))
			word = m.Xor(word, m.ShiftLeft(m.And(stored, m.ConstBits(1<<bits-1)), bits*i))
		}
		s.Store(dst, 0, word)
	})
	m.Return("codeSquare", m.Reduce(m.Add, vm.ReduceTree(m.Add, codeSquares)))
	m.Return("residualSquare", m.Reduce(m.Add, vm.ReduceTree(m.Add, residualSquares)))
}
