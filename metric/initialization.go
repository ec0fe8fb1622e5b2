package metric

import (
	"cmp"
	"context"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/hinge/hinge/internal/matrix"
	"github.com/hinge/hinge/internal/preprocess"
	"github.com/hinge/hinge/internal/tile"
	"github.com/hinge/hinge/internal/vector"
)

// initialization configures the initial model. The zero value preserves the rows' geometry, and L2-normalises.
type initialization struct {
	// Standardized scales every column to the same dispersion, as tabular data with mixed scales requires.
	Standardized bool `json:"standardized"`
	// Principal projects on the principal components instead of random directions, if Dim is below the column count.
	Principal bool `json:"principal"`
	// Plain disables L2 normalisation.
	Plain bool `json:"plain"`
}

const (
	// Distances between normalised rows are at most 2, and the loss needs them about ten times as large.
	normalizedLossScale, maxNormalizedLossScale = 10, 40
	// plainRadius is the initial RMS distance from the centre without normalisation, after the loss's scale is applied.
	plainRadius = 5
)

// initialModel is the head that an initialization gives for the training data, with its hyperparameters and scores.
type initialModel struct {
	initialization
	head
	lossScale float64
	rates     [3]float64
	scores    *queryScores
}

func (t *trainer) buildInitialModel(ctx context.Context, config initialization) (*initialModel, error) {
	s, rng := t.stats, rand.New(rand.NewPCG(t.Seed, 1))
	initial := &initialModel{initialization: config, scaling: s.scaling, shape: shape{t.Hidden, t.Dim, !config.Plain, t.Hidden > 0}}
	initial.layers = initial.newZeroLayers()
	// The weights invert the scaling, up to a common factor that keeps them in the float32 range.
	gains, minScale := make([]float32, len(s.scale)), slices.Min(s.scale)
	for j, scale := range s.scale {
		gains[j] = minScale / scale
		if config.Standardized {
			gains[j] = float32(1 / (s.columnScales[j] * float64(scale)))
		}
	}
	weights := initial.layers[linearLayer].Slice(0, len(gains)).SliceColumns(0, t.Dim)
	if err := s.initializeWeights(ctx, weights, gains, config.Principal, rng); err != nil {
		return nil, err
	}
	radius := 1.0
	initial.lossScale = cmp.Or(t.Scale, normalizedLossScale)
	if config.Plain {
		initial.lossScale = cmp.Or(t.Scale, 1)
		radius = plainRadius / initial.lossScale
	}
	center, measuredRadius := s.center, s.computeProjectedRMS(weights)
	if s.commonNorm > 0 && !config.Standardized && !config.Plain {
		// Rows with a common norm are not centred. If they are close together, a larger loss scale compensates.
		center = s.offset
		fullRadius := measuredRadius * math.Sqrt(max(float64(len(gains))/float64(t.Dim), 1))
		compensatedScale := normalizedLossScale * s.commonNorm * float64(minScale) / fullRadius
		initial.lossScale = cmp.Or(t.Scale, min(max(compensatedScale, normalizedLossScale), maxNormalizedLossScale))
	}
	for j := range gains {
		vector.ScaleRow(weights.Row(j), weights.Row(j), radius/measuredRadius)
		vector.AddScaled(initial.layers[linearLayer].Row(len(gains)), weights.Row(j), -center[j])
	}
	for j := range initial.layers[hiddenLayer].Rows {
		for unit := range t.Hidden {
			initial.layers[hiddenLayer].Row(j)[unit] = (2*rng.Float32() - 1) * float32(0.5/math.Sqrt(s.meanSquaredNorm))
		}
	}
	initial.rates = t.computeLayerRates(radius)
	return initial, nil
}

// computeLayerRates returns Adam's learning rate for each layer, such that a step moves the embeddings by about the same
// fraction of their RMS radius for any layer size.
func (t *trainer) computeLayerRates(radius float64) (rates [3]float64) {
	const linearCoefficient, hiddenCoefficient, outputCoefficient = 0.1, 0.012, 0.14
	rateFactor, dim := t.LearningRate/getDefaultLearningRate(t.x.countColumns()), float64(t.Dim)
	rates[linearLayer] = rateFactor * linearCoefficient * radius / math.Sqrt(t.stats.meanSquaredNorm*dim)
	rates[hiddenLayer] = rateFactor * hiddenCoefficient / math.Sqrt(t.stats.meanSquaredNorm)
	rates[outputLayer] = rateFactor * outputCoefficient * radius / math.Sqrt(float64(max(t.Hidden, 1))*dim)
	return rates
}

// computeProjectedRMS returns the root mean square row norm of sample·weights, or 1 if that is 0.
func (s *columnStats) computeProjectedRMS(weights matrix.Matrix) float64 {
	const maxRows = 256
	rows := s.sample.Slice(0, min(s.sample.Rows, maxRows))
	z := newLayer(rows.Rows, weights.Cols).SliceColumns(0, weights.Cols)
	new(tile.Multiplier).Multiply(z, tile.NoTrans(rows), weights, false)
	return cmp.Or(math.Sqrt(preprocess.ComputeMeanSquaredNorm(z)), 1)
}

// initializeWeights sets weights, which must be zero, to the identity or to an orthonormal projection,
// and multiplies row j by gains[j].
func (s *columnStats) initializeWeights(ctx context.Context, weights matrix.Matrix, gains []float32, principal bool, rng *rand.Rand) (err error) {
	switch cols, dim := weights.Rows, weights.Cols; {
	case dim == cols:
		for j := range cols {
			weights.Row(j)[j] = 1
		}
	case dim > cols:
		err = preprocess.OrthonormalizeRows(ctx, preprocess.FillGaussian(weights, rng))
	default:
		basis := preprocess.FillGaussian(newLayer(dim, cols).SliceColumns(0, cols), rng)
		err = preprocess.OrthonormalizeRows(ctx, basis)
		if err == nil && principal {
			err = s.fitPrincipalComponents(ctx, basis, gains)
		}
		tile.Transpose(weights, basis)
	}
	for j, gain := range gains {
		vector.ScaleRow(weights.Row(j), weights.Row(j), float64(gain))
	}
	return err
}

// fitPrincipalComponents rotates basis towards the principal components of the sample, with column j scaled by gains[j].
func (s *columnStats) fitPrincipalComponents(ctx context.Context, basis matrix.Matrix, gains []float32) error {
	const shift = 1e-4
	rows := newLayer(s.sample.Rows, basis.Cols).SliceColumns(0, basis.Cols)
	for i := range rows.Rows {
		row := rows.Row(i)
		for j, v := range s.sample.Row(i) {
			row[j] = v * gains[j]
		}
	}
	return preprocess.IterateSubspace(ctx, basis, rows, shift)
}
