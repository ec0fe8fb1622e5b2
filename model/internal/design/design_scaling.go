package design

import (
	"fmt"
	"math"
	"slices"

	"github.com/hinge/hinge"
	"github.com/hinge/hinge/internal/matrix"
	"github.com/hinge/hinge/internal/preprocess"
	"github.com/hinge/hinge/internal/vector"
	"github.com/hinge/hinge/model/linear"
)

const (
	// Rows whose pooled scale is in this range, as with counts and values in [0, 1], need no uniform scaling.
	minPooledScale, maxPooledScale = 0.25, 4
	// If the root mean square of all values exceeds the median column scale by more than maxScaleRatio, the large values
	// dominate, and no design that preserves the columns' relative scales is tried.
	maxScaleRatio = 100
	// maxNormRatio is the multiple of the median row norm at which the robust design clips row norms.
	maxNormRatio = 4
	// A row is an outlier if clipping divides its norm by more than outlierClipRatio. The "standard" scaling is tried
	// if at least minOutlierFraction of the rows are outliers.
	outlierClipRatio, minOutlierFraction = 2, 0.01
)

// NewDesigns prepares dense or sparse rows for training one weight vector for each output.
// All the designs have the same layout, and ExportWeights inverts their scaling.
//
// If opts.C or opts.Cs is set, it returns one design with unscaled rows. Otherwise it returns up to three candidates for
// hinge.Tune. One preserves the columns' relative scales: "none", or "uniform" if all columns are divided by one
// scale. "robust" applies the scaling of linear.FitRobustScaling, and clips the norms of outlier rows. If outliers are
// frequent, "standard" scales each column by its root mean square.
func NewDesigns(rows linear.Rows, outputs int, bias bool, opts hinge.TrainOptions) ([]*Design, error) {
	unscaled, err := newDesign(rows, outputs, bias)
	if err != nil {
		return nil, err
	}
	if opts.C != 0 || len(opts.Cs) > 0 {
		if i := unscaled.findOverflowingRow(); i >= 0 {
			return nil, fmt.Errorf("row %d is too large for a float32 squared norm: scale the features, or leave C unset", i)
		}
		unscaled.C = opts.C
		return []*Design{unscaled}, nil
	}
	designs := []*Design{unscaled}
	if !isBinary(&unscaled.Rows) {
		designs = unscaled.newScaledDesigns()
	}
	designs = slices.DeleteFunc(designs, func(d *Design) bool { return d.findOverflowingRow() >= 0 })
	for _, d := range designs {
		d.C = d.estimateInitialC()
	}
	return designs, nil
}

// newScaledDesigns returns the candidate scalings of the unscaled design d; see NewDesigns.
func (d *Design) newScaledDesigns() []*Design {
	sample := preprocess.SampleColumns(&d.Rows)
	robust := d.newScaledDesign("robust", sample.FitRobustScaling(d.HasBias()))
	outlierCount := robust.clipRowNorms(maxNormRatio * maxNormRatio * robust.estimateInlierSquaredNorm())
	designs := []*Design{robust}
	switch scale := sample.ComputePooledScale(); {
	case sample.ComputeRootMeanSquare() > maxScaleRatio*sample.ComputeMedianScale(robust.scaling):
	case scale < minPooledScale || scale > maxPooledScale:
		designs = append(designs, d.newScaledDesign("uniform", preprocess.NewUniformScaling(d.Rows.Cols(), scale)))
	default:
		designs = []*Design{d, robust}
	}
	if float64(outlierCount) >= minOutlierFraction*float64(d.Rows.Len()) {
		designs = append(designs, d.newScaledDesign("standard", sample.FitStandardScaling(robust.scaling)))
	}
	return designs
}

// estimateInlierSquaredNorm returns the median squared row norm of a robust design. If the median row is itself an
// outlier, as when many columns each contain a few −9999 sentinels, it returns the squared norm of a row of average
// length whose values are all 1, the typical magnitude after robust scaling.
func (d *Design) estimateInlierSquaredNorm() float64 {
	const outlierSquaredRatio = 16
	nonemptyCount := 0
	for _, squaredNorm := range d.squaredNorms {
		if squaredNorm > d.bias {
			nonemptyCount++
		}
	}
	expectedSquaredNorm := 1 + float64(d.Rows.Values())/float64(max(nonemptyCount, 1))
	if median := d.estimateSquaredNormQuantile(0.5); median <= outlierSquaredRatio*expectedSquaredNorm {
		return median
	}
	return expectedSquaredNorm
}

func (d *Design) newScaledDesign(name string, scaling preprocess.Scaling) *Design {
	scaled := *d
	scaled.Scaling, scaled.scaling = name, scaling
	scaled.setRows(transformRows(&d.Rows, scaling))
	return &scaled
}

// findOverflowingRow returns the first row whose squared norm is NaN or within a factor of 1e6 of float32 overflow, or −1.
func (d *Design) findOverflowingRow() int {
	return slices.IndexFunc(d.squaredNorms, func(squaredNorm float32) bool { return !(squaredNorm < math.MaxFloat32/1e6) })
}

// ClipRowNormsToMedian returns a copy of d with the row norms clipped at their median if the norms vary widely, as
// document lengths do, and d otherwise. This suits a classifier, whose prediction depends only on a row's direction.
func (d *Design) ClipRowNormsToMedian() *Design {
	const upperQuantile, minNormRatio = 0.9, 2
	median := d.estimateSquaredNormQuantile(0.5)
	if d.estimateSquaredNormQuantile(upperQuantile) <= minNormRatio*minNormRatio*median {
		return d
	}
	clipped := d.newScaledDesign("length", preprocess.NewUniformScaling(d.Rows.Cols(), 1))
	clipped.scaling = d.scaling
	clipped.clipRowNorms(median)
	clipped.C = clipped.estimateInitialC()
	return clipped
}

// estimateSquaredNormQuantile returns a quantile of the squared norms of a sample of the nonempty rows, or 0 if it has none.
func (d *Design) estimateSquaredNormQuantile(quantile float64) float64 {
	const maxSamples = 4096
	var sample []float32
	for i := 0; i < len(d.squaredNorms); i += len(d.squaredNorms)/maxSamples + 1 {
		if d.squaredNorms[i] > d.bias {
			sample = append(sample, d.squaredNorms[i])
		}
	}
	slices.Sort(sample)
	if len(sample) == 0 {
		return 0
	}
	return min(float64(sample[int(quantile*float64(len(sample)))]), math.MaxFloat32/1e9)
}

// clipRowNorms scales down each row whose squared norm exceeds maxSquaredNorm, together with its bias feature. This
// preserves the order of the row's scores and bounds its influence on the weights, which otherwise grows with its norm.
// It returns the number of outlier rows. If maxSquaredNorm is 0, no row is clipped.
func (d *Design) clipRowNorms(maxSquaredNorm float64) (outlierCount int) {
	for i, squaredNorm := range d.squaredNorms {
		if float64(squaredNorm) <= maxSquaredNorm || maxSquaredNorm == 0 {
			continue
		}
		if d.biasFeatures == nil {
			d.biasFeatures = make([]float32, len(d.squaredNorms))
			matrix.Fill(d.biasFeatures, d.bias)
		}
		_, value := d.Rows.Row(i)
		factor := math.Sqrt(maxSquaredNorm / (vector.Dot64(value, value) + float64(d.bias)))
		vector.ScaleRow(value, value, factor)
		d.biasFeatures[i] = d.bias * float32(factor)
		d.squaredNorms[i] = float32(maxSquaredNorm)
		d.ones = nil
		if factor*outlierClipRatio < 1 {
			outlierCount++
		}
	}
	return outlierCount
}

// estimateInitialC returns a C inversely proportional to the mean squared row norm, which makes the problem invariant to
// uniform feature scaling. It falls to a third as the column count approaches the row count, since wide data overfits sooner.
func (d *Design) estimateInitialC() float64 {
	var total float64
	for _, squaredNorm := range d.squaredNorms {
		total += float64(squaredNorm)
	}
	rowCount := float64(len(d.squaredNorms))
	aspectRatio := min(float64(d.Rows.Cols())/rowCount, 1)
	return 6 / (1 + 2*aspectRatio) / max(total/rowCount, 1e-3)
}

// isBinary reports whether every stored value is 0 or 1.
func isBinary(r *linear.Rows) bool {
	for i := range r.Len() {
		if _, value := r.Row(i); slices.ContainsFunc(value, func(v float32) bool { return v*v != v }) {
			return false
		}
	}
	return true
}
