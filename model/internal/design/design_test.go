package design_test

import (
	"math"
	"slices"
	"testing"

	"github.com/hinge/hinge"
	"github.com/hinge/hinge/internal/modeltest"
	"github.com/hinge/hinge/internal/weightlayout"
	"github.com/hinge/hinge/model/internal/design"
	"github.com/hinge/hinge/model/internal/lineartest"
	"github.com/hinge/hinge/model/linear"
)

// Clipping a row's norm multiplies all its scores by its bias feature.
func TestExportedWeightsMatchDesignScores(t *testing.T) {
	x := lineartest.GenerateRows(1, 40, 6)
	for i := range x.Rows {
		x.Row(i)[0] += float32(30 * (i % 4)) // usually far from 0, and sometimes absent
		for j := range x.Cols {
			x.Row(i)[j] *= float32(10 + 60*(i%8/7))
		}
	}
	x.Row(5)[2] = 2000
	var scalingNames []string
	for _, rows := range []linear.Rows{linear.Dense(x), linear.Sparse(lineartest.ConvertToSparse(x))} {
		designs := modeltest.Must[[]*design.Design](t)(design.NewDesigns(rows, 3, true, hinge.TrainOptions{}))
		for _, d := range append(designs, designs[1].ClipRowNormsToMedian()) {
			scalingNames = append(scalingNames, d.Scaling)
			w := modeltest.Must[[]float32](t)(d.ImportWeights(linear.NewWeights(lineartest.GenerateRows(2, 3, 6), []float32{1, -2, 3})))
			weights := d.ExportWeights(w)
			if !(math.Abs(float64(weights.Bias(1)+2)) <= 0.01) {
				t.Fatalf("%s: got bias %v after import and export, expected -2", d.Scaling, weights.Bias(1))
			}
			rawScores, designScores := make([]float32, weightlayout.AlignLength(3)), make([]float32, weightlayout.AlignLength(3))
			for i := range x.Rows {
				d.Scores(designScores, w, i)
				err := weights.WithRow(&rows, i, func(scores []float32) { copy(rawScores, scores) })
				for k := range 3 {
					if err != nil || !(math.Abs(float64(rawScores[k]*d.BiasFeature(i)-designScores[k])) <= 0.01) {
						t.Fatalf("%s, row %d: exported scores %v times bias feature %v, design scores %v, error %v",
							d.Scaling, i, rawScores, d.BiasFeature(i), designScores, err)
					}
				}
			}
		}
	}
	if expected := slices.Repeat([]string{"robust", "uniform", "standard", "length"}, 2); !slices.Equal(scalingNames, expected) {
		t.Errorf("got scalings %v, expected %v", scalingNames, expected)
	}
}
