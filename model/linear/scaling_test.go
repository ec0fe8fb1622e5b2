package linear_test

import (
	"slices"
	"testing"

	"github.com/hinge/hinge/kernels"
	"github.com/hinge/hinge/model/internal/lineartest"
	"github.com/hinge/hinge/model/linear"
)

func TestRobustScalingIgnoresOutliers(t *testing.T) {
	x := kernels.NewMatrix(9, 4)
	for i := range x.Rows {
		copy(x.Row(i), []float32{100 + float32(i), float32(i / 7), 5, 0}) // varying, a rare indicator, constant, all zero
	}
	for _, lastValue := range []float32{108, 1e30} {
		x.Row(8)[0] = lastValue
		for _, rows := range []linear.Rows{linear.Dense(x), linear.Sparse(lineartest.ConvertToSparse(x))} {
			shift, scale := linear.FitRobustScaling(rows, true)
			if !slices.Equal(shift, []float64{104, 0, 5, 0}) || !slices.Equal(scale[:2], []float64{3, 1}) || !(slices.Min(scale) >= 1) {
				t.Errorf("last value %v: unexpected shift %v and scale %v", lastValue, shift, scale)
			}
			if shift, scale := linear.FitRobustScaling(rows, false); slices.Max(shift) != 0 || scale[0] != 106 {
				t.Errorf("last value %v, without centring: unexpected shift %v and scale %v", lastValue, shift, scale)
			}
		}
	}
}

func TestComputeBalancedWeights(t *testing.T) {
	actual, err := linear.ComputeBalancedWeights([]int{0, 0, 0, 7, 2}, []float64{1, 2, 3, 2, 0})
	if err != nil || !slices.Equal(actual[2:], []float64{2, 4, 0}) {
		t.Errorf("got weights %v and error %v, expected the last three to be [2 4 0]", actual, err)
	}
}
