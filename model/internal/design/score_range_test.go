package design_test

import (
	"math"
	"testing"

	"github.com/hinge/hinge"
	"github.com/hinge/hinge/internal/weightlayout"
	"github.com/hinge/hinge/model/internal/design"
	"github.com/hinge/hinge/model/internal/lineartest"
	"github.com/hinge/hinge/model/linear"
)

func TestScoreRangeMatchesExactScores(t *testing.T) {
	x := lineartest.GenerateRows(1, 30, 5)
	x.Row(0)[0] = 999 // an outlier, so the robust design clips this row's norm
	for _, rows := range []linear.Rows{linear.Dense(x), linear.Sparse(lineartest.ConvertToSparse(x))} {
		for _, outputs := range []int{3, 37} {
			designs, err := design.NewDesigns(rows, outputs, true, hinge.TrainOptions{})
			if err != nil {
				t.Fatal(err)
			}
			for _, d := range designs {
				w := lineartest.GenerateRows(2, 1, d.Dim()).Data
				expected, actual := make([]float64, outputs), make([]float32, weightlayout.AlignLength(1))
				d.ExactScores(expected, w, 0)
				for output := range outputs {
					if output%len(actual) == 0 {
						d.ScoreRange(actual, w, 0, output)
					}
					if score := float64(actual[output%len(actual)]); !(math.Abs(score-expected[output]) <= 1e-5*(1+math.Abs(expected[output]))) {
						t.Errorf("%s, output %d of %d: got %v, expected %v", d.Scaling, output, outputs, score, expected[output])
					}
				}
			}
		}
	}
}
