package vector

import (
	"math"
	"slices"
	"testing"

	"github.com/hinge/hinge/internal/matrix"
)

// Each operation runs on constant operands that span several chunks, and then with a second operand that is one value short.
func TestElementwiseOperationsCoverEveryChunkAndRejectShortOperands(t *testing.T) {
	const length = 2*matrix.MaxValuesPerCall + 3
	newVector := func(value float32) []float32 { return slices.Repeat([]float32{value}, length) }
	for name, c := range map[string]struct {
		apply    func(dst, operand []float32) // dst holds 5, and operand −3
		expected float32
	}{
		"ApplyAdamStep":      {func(dst, operand []float32) { ApplyAdamStep(dst, newVector(0), newVector(0), operand, 1, 1, 2, 0) }, 7},
		"InterpolateLinear":  {func(dst, operand []float32) { InterpolateLinear(operand, dst, 0.25); copy(dst, operand) }, -1},
		"MaskReLU":           {func(dst, operand []float32) { MaskReLU(dst, operand) }, 0},
		"ApplyAffine":        {func(dst, operand []float32) { ApplyAffine(dst, newVector(2), operand, newVector(1), dst) }, -5},
		"ComputeWeightedExp": {func(dst, operand []float32) { ComputeWeightedExp(dst, operand, newVector(9)) }, -3},
	} {
		t.Run(name, func(t *testing.T) {
			dst := newVector(5)
			c.apply(dst, newVector(-3))
			if low, high := slices.Min(dst), slices.Max(dst); !(math.Abs(float64(low-c.expected))+float64(high-low) < 1e-5) {
				t.Errorf("got values from %v to %v, expected %v", low, high, c.expected)
			}
			defer func() {
				if recover() == nil {
					t.Error("a short operand did not panic")
				}
			}()
			c.apply(dst, make([]float32, length-1))
		})
	}
}

func TestClampMagnitude(t *testing.T) {
	x := slices.Repeat([]float32{-9, -1, 3}, matrix.MaxValuesPerCall)
	ClampMagnitude(x, 2)
	if !slices.Equal(x, slices.Repeat([]float32{-2, -1, 2}, matrix.MaxValuesPerCall)) {
		t.Errorf("got %v ... %v, expected -2, -1, 2 throughout", x[:3], x[len(x)-3:])
	}
}
