package preprocess

import (
	"github.com/hinge/hinge/asm"
	"github.com/hinge/hinge/internal/matrix"
)

// The block size of one call of the column kernels.
const columnBlockRows, columnBlockCols = 64, 128

// Within these bounds, the reciprocal of a column's range is a normal float32.
const minColumnRange, maxColumnRange = 0x1p-125, 0x1p125

// MinMaxScaleColumns sets dst to x with each column mapped to [0, 1]. A column that is constant, or whose range is
// below 2⁻¹²⁵ or above 2¹²⁵, becomes 0. A non-finite element of x gives a non-finite element of dst,
// and the rest of that column is unspecified. dst may be x.
func MinMaxScaleColumns(dst, x matrix.Matrix) {
	if x.Rows == 0 || x.Cols == 0 {
		return
	}
	_, _ = x.Row(x.Rows-1), dst.Row(x.Rows - 1)[x.Cols-1] // a short operand panics here, before any assembly runs
	var lows, highs [columnBlockCols]float32
	for col := 0; col < x.Cols; col += columnBlockCols {
		cols := min(x.Cols-col, columnBlockCols)
		low, high := lows[:cols], highs[:cols]
		copy(low, x.Data[col:])
		copy(high, low)
		for row := 0; row < x.Rows; row += columnBlockRows {
			asm.UpdateColumnRanges(low, high, x.Data[row*x.Stride+col:], x.Stride, min(x.Rows-row, columnBlockRows))
		}
		factor := high
		for j := range factor {
			if extent := high[j] - low[j]; extent >= minColumnRange && extent <= maxColumnRange {
				factor[j] = 1 / extent
			} else {
				low[j], factor[j] = 0, 0
			}
		}
		for row := 0; row < x.Rows; row += columnBlockRows {
			rows := min(x.Rows-row, columnBlockRows)
			asm.ShiftScaleColumns(dst.Data[row*dst.Stride+col:], dst.Stride, x.Data[row*x.Stride+col:], x.Stride, rows, low, factor)
		}
	}
}
