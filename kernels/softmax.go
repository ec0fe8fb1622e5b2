package kernels

import (
	"fmt"
	"math"

	"github.com/hinge/hinge/asm"
	"github.com/hinge/hinge/internal/matrix"
	"github.com/hinge/hinge/internal/vector"
)

// Softmax sets dst[i] to exp(x[i]/temperature) / Σ_j exp(x[j]/temperature), with absolute error at most 1e-6.
// dst must have the length of x, and either be x itself or not overlap it. temperature must be in [1e-30, 1e30].
//
// A value of −Inf gives 0, even if all values are −Inf. If n values are +Inf, each gives 1/n. A NaN makes every result NaN.
func Softmax(dst, x []float32, temperature float64) error {
	if !(temperature >= 1e-30 && temperature <= 1e30) {
		return fmt.Errorf("softmax: temperature %g is not between 1e-30 and 1e30", temperature)
	}
	out, in := matrix.Matrix(RowVector(dst)), matrix.Matrix(RowVector(x))
	if len(dst) > 0 && len(x) > 0 && &dst[0] == &x[0] {
		in = matrix.Matrix{}
	}
	if err := out.CheckOutput("dst", 1, len(x), in); err != nil {
		return err
	}
	rate, floor := vector.ComputeExpParams(1 / temperature)
	if len(x) <= maxShortRowLength {
		if maxValue, sum := asm.SumExpVector(x, rate, floor); sum >= 1 {
			asm.ComputeExpShort(dst, x, maxValue, rate, floor, float32(1/sum))
			return nil
		}
	}
	var l LSE
	l.addScaled(x, 1/temperature)
	switch {
	case !l.nonEmpty:
		matrix.Clear(dst)
	case math.IsNaN(l.tailSum):
		matrix.Fill(dst, float32(l.tailSum))
	case math.IsInf(l.maxValue, 1):
		for i, v := range x {
			dst[i] = 0
			if v > math.MaxFloat32 {
				dst[i] = float32(1 / (1 + l.tailSum))
			}
		}
	default:
		for from := 0; from < len(x); from += expChunkSize {
			asm.ComputeExp(dst[from:], x[from:min(from+expChunkSize, len(x))], float32(l.maxValue), rate, floor, float32(1/(1+l.tailSum)))
		}
	}
	return nil
}
