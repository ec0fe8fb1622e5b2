package metric

import (
	"math"
	"math/rand/v2"
	"slices"

	"github.com/hinge/hinge/internal/matrix"
	"github.com/hinge/hinge/internal/preprocess"
	"github.com/hinge/hinge/internal/vector"
	"github.com/hinge/hinge/kernels"
	"github.com/hinge/hinge/model/linear"
)

// scaling maps column j to x·scale[j] + offset[j], so that training does not depend on the scales of the columns.
// It is only a preconditioner: the weights determine the geometry.
type scaling struct{ scale, offset []float32 }

// standardizeRow sets dst to the scaled row followed by a 1 for the bias, and prefetches prefetchRow.
func (s scaling) standardizeRow(dst, row, prefetchRow []float32) {
	vector.ApplyAffine(dst, row, s.scale, s.offset, prefetchRow)
	dst[len(row)] = 1
}

func (s scaling) isIdentity() bool {
	return slices.Min(s.scale) == 1 && slices.Max(s.scale) == 1 && slices.Min(s.offset) == 0 && slices.Max(s.offset) == 0
}

// getPrefetchDistance returns the prefetch distance in rows. About 12 KiB saturates the memory bandwidth.
func (s scaling) getPrefetchDistance() int { return min(3<<10/(len(s.scale)+1)+1, 16) }

// clipOutliers clips a scaled row to [−bound, bound], so that outliers cannot dominate the gradient.
func clipOutliers(row []float32) {
	const bound = 8
	vector.ClampMagnitude(row, bound)
}

// columnStats holds each column's scale, offset and mean, estimated from a sample.
type columnStats struct {
	scaling
	columnScales    []float64     // the robust dispersion of each raw column
	sample          matrix.Matrix // scaled, clipped and centred
	center          []float32     // the mean of the scaled rows
	meanSquaredNorm float64       // of the sample's rows, plus 1 for the bias
	density         float64       // the fraction of scaled values that are nonzero
	// commonNorm is the norm of the rows if all have the same, as normalised pretrained embeddings do. Otherwise it is 0.
	commonNorm float64
}

func newColumnStats(x dataset, rows []int, rng *rand.Rand) *columnStats {
	const maxSampleValues, minSampleRows, maxSampleRows = 1 << 22, 128, 1024
	raw := x.gatherRows(sampleValues(rng, rows, min(max(maxSampleValues/x.countColumns(), minSampleRows), maxSampleRows)))
	s := &columnStats{sample: newLayer(raw.Rows, raw.Cols+1).SliceColumns(0, raw.Cols), commonNorm: findCommonNorm(raw)}
	s.fitScaling(raw)
	s.center = make([]float32, raw.Cols)
	for i := range raw.Rows {
		row := s.sample.Row(i)
		s.standardizeRow(s.sample.Data[i*s.sample.Stride:], raw.Row(i), raw.Row(i))
		clipOutliers(row)
		vector.AddScaled(s.center, row, 1/float32(raw.Rows))
		for _, v := range row {
			if v != 0 {
				s.density++
			}
		}
	}
	for i := range raw.Rows {
		vector.AddScaled(s.sample.Row(i), s.center, -1)
	}
	s.meanSquaredNorm = preprocess.ComputeMeanSquaredNorm(s.sample) + 1
	s.density /= float64(raw.Rows * raw.Cols)
	return s
}

// fitScaling scales each column to median 0 and a dispersion of about 1. A sparse column is not shifted, so that
// products can skip its zeros. Columns of similar scale get one common scale, because amplifying the low-variance
// ones would fit noise.
func (s *columnStats) fitScaling(x kernels.Matrix) {
	const (
		sparseColumnDivisor = 8  // a column is sparse if at least 1/8 of its values are 0
		maxSharedScaleRatio = 32 // of the largest column scale to the smallest
	)
	zeroCounts := make([]int, x.Cols)
	for i := range x.Rows {
		for j, v := range x.Row(i) {
			if v == 0 {
				zeroCounts[j]++
			}
		}
	}
	shifts, scales := linear.FitRobustScaling(linear.Dense(x), true)
	for j, shift := range shifts {
		if zeroCounts[j]*sparseColumnDivisor >= x.Rows {
			shifts[j], scales[j] = 0, max(scales[j], math.Abs(shift))
		}
	}
	s.scaling = scaling{make([]float32, x.Cols), make([]float32, x.Cols)}
	s.columnScales = scales
	maxScale := slices.Max(s.columnScales)
	isScaleShared := s.commonNorm > 0 || maxScale <= maxSharedScaleRatio*slices.Min(s.columnScales)
	for j, columnScale := range s.columnScales {
		if isScaleShared {
			columnScale = maxScale
		}
		s.scale[j] = float32(max(1/columnScale, 0x1p-126))
		s.offset[j] = float32(0 - shifts[j]*float64(s.scale[j]))
	}
}

// findCommonNorm returns the maximum row norm if all norms are within 2% of each other, and otherwise 0.
// It ignores zero rows, which represent missing embeddings.
func findCommonNorm(x kernels.Matrix) float64 {
	minNorm, maxNorm := math.Inf(1), 0.0
	for i := range x.Rows {
		if norm := math.Sqrt(vector.Dot64(x.Row(i), x.Row(i))); norm > 0 {
			minNorm, maxNorm = min(minNorm, norm), max(maxNorm, norm)
		}
	}
	if maxNorm > 1.02*minNorm {
		return 0
	}
	return maxNorm
}
