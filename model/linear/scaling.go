package linear

import "github.com/hinge/hinge/internal/preprocess"

// FitRobustScaling returns an outlier-resistant scaling, (x − shift[j]) / scale[j] in column j, for dense or sparse rows
// that have passed Check and CheckFinite.
// A column's shift is its median if center is true, and 0 otherwise. Its scale is the upper quartile of the nonzero
// absolute deviations from the shift, so that indicators and rare counts keep their magnitude. Large inputs are sampled.
func FitRobustScaling(rows Rows, center bool) (shift, scale []float64) {
	scaling := preprocess.SampleColumns(&rows).FitRobustScaling(center)
	return scaling.Shift, scaling.Scale
}
