package vector

import (
	"github.com/hinge/hinge/asm"
	"github.com/hinge/hinge/internal/matrix"
)

// SubtractAndDot computes a −= b, and returns a·x and b·x for the original a.
func SubtractAndDot(a, b, x []float32) (ax, bx float64) {
	b, x = b[:len(a)], x[:len(a)]
	for offset := 0; offset < len(a); offset += matrix.MaxValuesPerCall {
		partialAX, partialBX := asm.ComputeDotsAndSubtract(a[offset:min(offset+matrix.MaxValuesPerCall, len(a))], b[offset:], x[offset:])
		ax, bx = ax+partialAX, bx+partialBX
	}
	return ax, bx
}

// AddScaledAndRescale computes dst += coefficient·delta, and then delta *= factor.
// Tiny values of dst are flushed to zero; otherwise they would decay into slow subnormal numbers.
func AddScaledAndRescale(dst, delta []float32, coefficient, factor float32) {
	dst = dst[:len(delta)]
	for offset := 0; offset < len(delta); offset += matrix.MaxValuesPerCall {
		asm.AddScaledAndRescale(dst[offset:], delta[offset:min(offset+matrix.MaxValuesPerCall, len(delta))], coefficient, factor)
	}
}
