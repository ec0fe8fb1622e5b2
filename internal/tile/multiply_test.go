package tile

import (
	"math/rand/v2"
	"testing"

	"github.com/hinge/hinge/internal/guard"
	"github.com/hinge/hinge/internal/isa/isatest"
	"github.com/hinge/hinge/internal/matrix"
)

// newSmallIntegerMatrix returns a guarded matrix of integers in [−4, 4], whose products are exact and can be compared with ==.
func newSmallIntegerMatrix(t *testing.T, rng *rand.Rand, side guard.Side, rows, cols int) matrix.Matrix {
	var m matrix.Matrix = guard.Matrix(t, side, rows, cols, cols+rng.IntN(3), nil)
	for i := range rows {
		for j := range cols {
			m.Row(i)[j] = float32(rng.IntN(9) - 4)
		}
	}
	return m
}

func TestMultiply(t *testing.T) {
	shapes := [][3]int{{7, 200, 3}, {2, 3, 270}}
	for size := 1; size <= 66; size++ {
		shapes = append(shapes, [3]int{1 + size%8, size, 1 + size%11})
	}
	isatest.Each(t, func(t *testing.T) {
		rng := rand.New(rand.NewPCG(1, 2))
		var multiplier Multiplier
		for _, shape := range shapes {
			rows, cols, depth := shape[0], shape[1], shape[2]
			side := guard.Sides[rng.IntN(2)]
			a, b := newSmallIntegerMatrix(t, rng, side, rows, depth), newSmallIntegerMatrix(t, rng, side, depth, cols)
			aT, bT := newSmallIntegerMatrix(t, rng, side, depth, rows), newSmallIntegerMatrix(t, rng, side, cols, depth)
			dst := newSmallIntegerMatrix(t, rng, side, rows, cols)
			multiplier.Multiply(dst, NoTrans(a), b, false)
			multiplier.MultiplyTransposed(dst, Trans(aT), bT, true)
			for i := range rows {
				for j, actual := range dst.Row(i) {
					var expected float32
					for k := range depth {
						expected += a.Row(i)[k]*b.Row(k)[j] + aT.Row(k)[i]*bT.Row(j)[k]
					}
					if actual != expected {
						t.Fatalf("%v at (%d, %d): got %g, expected %g", shape, i, j, actual, expected)
					}
				}
			}
		}
	})
}
