package preprocess

import (
	"math"
	"math/rand/v2"
	"slices"

	"github.com/hinge/hinge/internal/matrix"
	"github.com/hinge/hinge/internal/vector"
)

// Scaling maps a value x in column j to (x − Shift[j]) / Scale[j]. The zero value is the identity.
type Scaling struct{ Shift, Scale []float64 }

// GetColumn returns the shift and scale of one column.
func (s Scaling) GetColumn(col int) (shift, scale float64) {
	if s.Scale == nil {
		return 0, 1
	}
	return s.Shift[col], s.Scale[col]
}

const (
	// A sample has about targetSampleValues values, and at least minSampleRows rows.
	targetSampleValues, minSampleRows = 1 << 18, 512
	// minScale keeps the weights for unscaled rows within the range of float32.
	minScale = 1e-30
	// minScaleToShiftRatio bounds scale/|shift| from below. At smaller ratios, rounding error would dominate the
	// float32 scores of unscaled rows.
	minScaleToShiftRatio = 0x1p-17
)

// ColumnSample holds the nonzero values of a sample of rows, by column: column j has values[starts[j]:starts[j+1]].
type ColumnSample struct {
	rowCount int
	starts   []int
	values   []float32
}

// Rows is a dense or sparse matrix. For a dense row, index is nil.
type Rows interface {
	Len() int
	Cols() int
	// Values returns the number of stored values.
	Values() int
	Row(i int) (index []int32, value []float32)
}

// SampleColumns collects the nonzero values of r, or of a deterministic sample of its rows if r is large.
func SampleColumns(r Rows) ColumnSample {
	count := r.Len()
	if values := r.Values(); values > targetSampleValues {
		count = min(count, max(int(float64(count)*targetSampleValues/float64(values)), minSampleRows))
	}
	// Stratified sampling: one random row from each of count equal ranges, which avoids aliasing with periodic data.
	rng := rand.New(rand.NewPCG(0, 0))
	sampledRows := make([]int, count)
	for k := range sampledRows {
		from, to := int64(k)*int64(r.Len())/int64(count), int64(k+1)*int64(r.Len())/int64(count)
		sampledRows[k] = int(from + rng.Int64N(to-from))
	}
	forEachNonzero := func(visit func(col int, v float32)) {
		for _, i := range sampledRows {
			index, value := r.Row(i)
			for k, v := range value {
				if v != 0 {
					visit(matrix.GetColumnIndex(index, k), v)
				}
			}
		}
	}
	starts := make([]int, r.Cols()+2)
	forEachNonzero(func(col int, _ float32) { starts[col+2]++ })
	for j := range r.Cols() {
		starts[j+2] += starts[j+1]
	}
	values := make([]float32, starts[r.Cols()+1])
	forEachNonzero(func(col int, v float32) {
		values[starts[col+1]] = v
		starts[col+1]++
	})
	return ColumnSample{rowCount: count, starts: starts[:r.Cols()+1], values: values}
}

// ComputePooledScale returns the upper quartile of the magnitudes pooled over all columns, or 1 if that is below minScale.
func (s ColumnSample) ComputePooledScale() float64 {
	const maxSamples = 4096
	var subsample []float32
	for k := 0; k < len(s.values); k += len(s.values)/maxSamples + 1 {
		subsample = append(subsample, s.values[k])
	}
	slices.Sort(subsample)
	if scale := computeUpperQuartile(subsample, 0); scale >= minScale {
		return scale
	}
	return 1
}

// ComputeRootMeanSquare returns the root mean square of the nonzero values of all columns.
func (s ColumnSample) ComputeRootMeanSquare() float64 {
	return math.Sqrt(vector.Dot64(s.values, s.values) / float64(max(len(s.values), 1)))
}

// ComputeMedianScale returns the lower median of the column scales, weighting each column by its count of nonzero values.
func (s ColumnSample) ComputeMedianScale(scaling Scaling) float64 {
	const maxSamples = 256
	var scales []float64
	for k := 0; k < len(s.values); k += len(s.values)/maxSamples + 1 {
		nextColumn, _ := slices.BinarySearch(s.starts, k+1)
		scales = append(scales, scaling.Scale[nextColumn-1])
	}
	slices.Sort(scales)
	if len(scales) == 0 {
		return 1
	}
	return scales[(len(scales)-1)/2]
}

// FitRobustScaling shifts each column by its median if center is true, and scales it by the upper quartile of its nonzero
// absolute deviations.
func (s ColumnSample) FitRobustScaling(center bool) Scaling {
	cols, pooledScale := len(s.starts)-1, s.ComputePooledScale()
	scaling := Scaling{Shift: make([]float64, cols), Scale: make([]float64, cols)}
	var sorted []float32
	for j := range cols {
		sorted = append(sorted[:0], s.values[s.starts[j]:s.starts[j+1]]...)
		mostlyNonzero := center && 2*len(sorted) > s.rowCount // otherwise the median is 0
		for mostlyNonzero && len(sorted) < s.rowCount {
			sorted = append(sorted, 0)
		}
		slices.Sort(sorted)
		var shift float64
		if mostlyNonzero {
			shift = float64(sorted[len(sorted)/2])
		}
		scale := computeUpperQuartile(sorted, shift)
		if scale < minScale {
			scale = max(pooledScale, math.Abs(shift))
		}
		scaling.Shift[j], scaling.Scale[j] = shift, max(scale, minScaleToShiftRatio*math.Abs(shift))
	}
	return scaling
}

// computeUpperQuartile returns the upper quartile of the nonzero absolute deviations of sorted from center.
func computeUpperQuartile(sorted []float32, center float64) (distance float64) {
	deviationCount := 0
	for _, v := range sorted {
		if float64(v) != center {
			deviationCount++
		}
	}
	for low, high, remaining := 0, len(sorted)-1, (deviationCount+4)/4; deviationCount > 0 && remaining > 0; remaining-- {
		below, above := center-float64(sorted[low]), float64(sorted[high])-center
		distance = max(below, above)
		if below > above {
			low++
		} else {
			high--
		}
	}
	return distance
}

// FitStandardScaling returns robust with each scale raised to at least the root mean square deviation from the shift, over
// the column's values other than 0 and the shift. This downweights a column with frequent outliers, which is necessary
// because prediction does not clip them.
func (s ColumnSample) FitStandardScaling(robust Scaling) Scaling {
	scales := slices.Clone(robust.Scale)
	for j, shift := range robust.Shift {
		var sumSquares, deviationCount float64
		for _, v := range s.values[s.starts[j]:s.starts[j+1]] {
			if distance := float64(v) - shift; distance != 0 {
				sumSquares += distance * distance
				deviationCount++
			}
		}
		scales[j] = max(scales[j], math.Sqrt(sumSquares/max(deviationCount, 1)))
	}
	return Scaling{Shift: robust.Shift, Scale: scales}
}

// NewUniformScaling divides every column by scale.
func NewUniformScaling(cols int, scale float64) Scaling {
	return Scaling{Shift: make([]float64, cols), Scale: slices.Repeat([]float64{scale}, cols)}
}
