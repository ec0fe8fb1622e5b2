package kernels

import (
	"cmp"
	"fmt"
	"math"

	"github.com/hinge/hinge/asm"
	"github.com/hinge/hinge/internal/matrix"
	"github.com/hinge/hinge/internal/vector"
)

// LogSumExpRows sets dst[i] to the log-sum-exp of row i of x, with LogSumExp's bound and special cases.
// len(dst) must be x.Rows.
func LogSumExpRows(dst []float64, x Matrix) error { return LogSumExpRowsScaled(dst, x, 1) }

// LogSumExpRowsScaled is LogSumExpRows of scale·x, without storing or rounding that product. scale may have either sign,
// and |scale| must be in [1e-30, 1e30].
func LogSumExpRowsScaled(dst []float64, x Matrix, scale float64) error {
	if err := cmp.Or(x.Check(), checkLength("dst", len(dst), x.Rows)); err != nil {
		return err
	}
	if absScale := math.Abs(scale); !(absScale >= 1e-30 && absScale <= 1e30) {
		return fmt.Errorf("log-sum-exp: the magnitude of scale %g is not between 1e-30 and 1e30", scale)
	}
	rowsDone := 0
	if x.Cols > 0 && x.Cols <= maxShortRowLength && x.Rows >= asm.Lanes() {
		rowsDone = computeLogSumExpPerLane(dst, x, scale)
	}
	for i := rowsDone; i < len(dst); i++ {
		dst[i] = computeScaledLogSumExp(x.Row(i), scale)
	}
	return nil
}

func computeScaledLogSumExp(x []float32, scale float64) float64 {
	if scale == 1 {
		return LogSumExp(x)
	}
	var l LSE
	if scale > 0 {
		l.addScaled(x, scale)
		return l.maxValue*scale + l.computeShiftedLog()
	}
	var negated [expChunkSize / 2]float32
	for from := 0; from < len(x); from += len(negated) {
		chunk := x[from:min(from+len(negated), len(x))]
		asm.ScaleVector(negated[:], chunk, -1)
		l.addScaled(negated[:len(chunk)], -scale)
	}
	return l.maxValue*-scale + l.computeShiftedLog()
}

// For a row of up to maxShortRowLength values, the horizontal reduction takes longer than the exponentials.
const maxShortRowLength = 128

// computeLogSumExpPerLane processes one row per SIMD lane, in full vectors of rows, and returns the number of rows processed.
func computeLogSumExpPerLane(dst []float64, x Matrix, scale float64) (rowsDone int) {
	var buffer [maxShortRowLength * matrix.CacheLineFloats]float32
	lanes, inverseTemperature := asm.Lanes(), math.Abs(scale)
	columns := buffer[:x.Cols*lanes]
	rate, floor := vector.ComputeExpParams(inverseTemperature)
	for ; rowsDone+lanes <= x.Rows; rowsDone += lanes {
		asm.TransposeBand(columns, lanes, x.Data[rowsDone*x.Stride:], x.Stride, lanes, x.Cols, false)
		if scale < 0 {
			asm.ScaleVector(columns, columns, -1)
		}
		out := dst[rowsDone:][:lanes]
		asm.ComputeLogSumExpLanes(out, columns, rate, floor, inverseTemperature)
		for i, result := range out {
			if !(math.Abs(result) > nearZero) {
				out[i] = computeScaledLogSumExp(x.Row(rowsDone+i), scale)
			}
		}
	}
	return rowsDone
}
