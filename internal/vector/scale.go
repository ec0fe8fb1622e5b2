package vector

import (
	"math"

	"github.com/hinge/hinge/asm"
	"github.com/hinge/hinge/internal/matrix"
)

// ScaleRow sets dst to x·factor. A factor outside the range of float32 is applied in two steps.
func ScaleRow(dst, x []float32, factor float64) {
	if magnitude := math.Abs(factor); magnitude != 0 && (magnitude < 0x1p-125 || magnitude > 0x1p125) {
		firstFactor := math.Ldexp(1, math.Ilogb(factor)/2)
		scaleInChunks(dst, x, float32(firstFactor))
		x, factor = dst[:len(x)], factor/firstFactor
	}
	scaleInChunks(dst, x, float32(factor))
}

func scaleInChunks(dst, x []float32, factor float32) {
	for from := 0; from < len(x); from += matrix.MaxValuesPerCall {
		to := min(from+matrix.MaxValuesPerCall, len(x))
		asm.ScaleVector(dst[from:to], x[from:to], factor)
	}
}
