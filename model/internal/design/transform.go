package design

import (
	"math"

	"github.com/hinge/hinge/internal/preprocess"
	"github.com/hinge/hinge/kernels"
	"github.com/hinge/hinge/model/linear"
)

// transformRows returns a copy of r scaled by s. r must have no duplicate columns in a row. In sparse rows, the implicit
// zeros of shifted columns become stored values. Results that overflow saturate at ±math.MaxFloat32.
func transformRows(r *linear.Rows, s preprocess.Scaling) linear.Rows {
	factors := make([]float64, len(s.Scale))
	var shiftedColumns []int32
	for j, columnScale := range s.Scale {
		factors[j] = 1 / columnScale
		if s.Shift[j] != 0 {
			shiftedColumns = append(shiftedColumns, int32(j))
		}
	}
	scaleValue := func(col int, v float32) float32 {
		scaled := float32((float64(v) - s.Shift[col]) * factors[col])
		if scaled-scaled != 0 {
			return float32(math.Copysign(math.MaxFloat32, float64(scaled)))
		}
		return scaled
	}
	if !r.IsSparse {
		scaled := kernels.NewMatrix(r.Len(), r.Cols())
		for i := range r.Len() {
			dst := scaled.Row(i)
			for j, v := range r.Dense.Row(i) {
				dst[j] = scaleValue(j, v)
			}
		}
		return linear.Dense(scaled)
	}
	capacity := r.Values() + r.Len()*len(shiftedColumns)/2
	scaled := kernels.Sparse{
		Cols: r.Cols(), Start: make([]int, 1, r.Len()+1), Index: make([]int32, 0, capacity), Value: make([]float32, 0, capacity),
	}
	lastRow := make([]int32, r.Cols()) // 1-based index of the last row that stored each column
	for i := range r.Len() {
		index, value := r.Sparse.Row(i)
		for k, col := range index {
			scaled.Value = append(scaled.Value, scaleValue(int(col), value[k]))
			lastRow[col] = int32(i + 1)
		}
		scaled.Index = append(scaled.Index, index...)
		for _, col := range shiftedColumns {
			if lastRow[col] != int32(i+1) {
				scaled.Index, scaled.Value = append(scaled.Index, col), append(scaled.Value, scaleValue(int(col), 0))
			}
		}
		scaled.Start = append(scaled.Start, len(scaled.Index))
	}
	return linear.Sparse(scaled)
}
