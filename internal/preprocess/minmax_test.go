package preprocess

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/hinge/hinge/internal/guard"
	"github.com/hinge/hinge/internal/isa"
	"github.com/hinge/hinge/internal/isa/isatest"
	"github.com/hinge/hinge/internal/matrix"
)

func checkScaleColumns(t *testing.T, seed uint64, rows, cols int) {
	t.Helper()
	rng, values := rand.New(rand.NewPCG(seed, 0)), make([]float32, rows*cols)
	for index := range values {
		values[index] = float32(float64(index%cols%3-1)*1000 + rng.NormFloat64())
	}
	for _, side := range guard.Sides {
		var x, dst matrix.Matrix = guard.Matrix(t, side, rows, cols, cols+3, values), guard.Matrix(t, side, rows, cols, cols+1, nil)
		MinMaxScaleColumns(dst, x)
		column := make([]float64, rows)
		for j := range cols {
			for i := range column {
				column[i] = float64(x.Row(i)[j])
			}
			low, high := slices.Min(column), slices.Max(column)
			for i, value := range column {
				if actual, expected := dst.Row(i)[j], (value-low)/max(high-low, 1e-300); !(math.Abs(float64(actual)-expected) < 1e-6) {
					t.Fatalf("%v: (%d, %d) of %d×%d is %v, expected %v", isa.Active, i, j, rows, cols, actual, expected)
				}
			}
		}
	}
}

func TestMinMaxScaleColumns(t *testing.T) {
	isatest.Each(t, func(t *testing.T) {
		for cols := 1; cols <= 6*16; cols++ {
			checkScaleColumns(t, uint64(cols), 1+cols%4, cols)
		}
		checkScaleColumns(t, 0, 66, 131)

		inf, nan := float32(math.Inf(1)), float32(math.NaN())
		x := matrix.Matrix{Rows: 2, Cols: 5, Stride: 5, Data: []float32{-3e38, 1e-45, 1, 1, 1, 3e38, 0, nan, inf, -inf}}
		MinMaxScaleColumns(x, x)
		for j, actual := range x.Row(1) {
			if j < 2 && (actual != 0 || x.Row(0)[j] != 0) || j >= 2 && actual-actual == 0 {
				t.Errorf("extreme column %d becomes %v", j, actual)
			}
		}
	})
}

func FuzzMinMaxScaleColumns(f *testing.F) {
	f.Add(uint64(1), uint8(9), uint8(44))
	f.Fuzz(func(t *testing.T, seed uint64, rows, cols uint8) {
		isatest.ForEachSupported(func(isa.ISA) { checkScaleColumns(t, seed, 1+int(rows), 1+int(cols)) })
	})
}
