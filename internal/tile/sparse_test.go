package tile

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/hinge/hinge/internal/guard"
	"github.com/hinge/hinge/internal/isa"
	"github.com/hinge/hinge/internal/isa/isatest"
	"github.com/hinge/hinge/internal/matrix"
)

// zeroRandomElements keeps each element of m with probability density/256, and zeroes the others.
func zeroRandomElements(rng *rand.Rand, m matrix.Matrix, density int) matrix.Matrix {
	for i := range m.Rows {
		for j := range m.Cols {
			if rng.IntN(256) >= density {
				m.Row(i)[j] *= 0 // gives both +0 and −0
			}
		}
	}
	return m
}

func checkSparseMultiplier(t *testing.T, rng *rand.Rand, rows, cols, depth, density int, transposed bool) {
	t.Helper()
	side := guard.Sides[rng.IntN(2)]
	b, dst := newSmallIntegerMatrix(t, rng, side, depth, cols), newSmallIntegerMatrix(t, rng, side, rows, cols)
	var a LeftOperand
	if transposed {
		a = Trans(zeroRandomElements(rng, newSmallIntegerMatrix(t, rng, side, depth, rows), density))
	} else {
		a = NoTrans(zeroRandomElements(rng, newSmallIntegerMatrix(t, rng, side, rows, depth), density))
	}
	accumulate, initial := rng.IntN(2) == 0, slices.Clone(dst.Data)
	new(SparseMultiplier).Multiply(dst, a, b, accumulate)
	for i := range rows {
		expected := make([]float64, cols)
		for j := 0; accumulate && j < cols; j++ {
			expected[j] = float64(initial[i*dst.Stride+j])
		}
		for k := range depth {
			if x := float64(a.Data[i*a.RowStride+k*a.DepthStride]); x != 0 {
				for j, v := range b.Row(k) {
					expected[j] += x * float64(v)
				}
			}
		}
		for j, actual := range dst.Row(i) {
			if float64(actual) != expected[j] {
				t.Fatalf("%d×%d×%d, transposed %v, at (%d, %d): got %g, expected %g", rows, cols, depth, transposed, i, j, actual, expected[j])
			}
		}
	}
}

func TestSparseMultiplier(t *testing.T) {
	isatest.Each(t, func(t *testing.T) {
		rng := rand.New(rand.NewPCG(3, 4))
		for size := 1; size <= 68; size++ {
			cols := matrix.CacheLineFloats * (1 + size%9)
			checkSparseMultiplier(t, rng, 1+size%7, cols, size, []int{0, 60, 256}[size%3], false)
			checkSparseMultiplier(t, rng, size, matrix.CacheLineFloats, 31+size%3, 40, true)
		}
		for _, density := range []int{30, 256} {
			checkSparseMultiplier(t, rng, SparseBlockRows+1, matrix.CacheLineFloats, 66, density, false)
			checkSparseMultiplier(t, rng, 19, 9*matrix.CacheLineFloats, 85, density, false)
			checkSparseMultiplier(t, rng, 12, 5*matrix.CacheLineFloats, 130, density, true)
		}
	})
}

func TestSparseMultiplierKeepsNaN(t *testing.T) {
	isatest.Each(t, func(t *testing.T) {
		var buffers [3]matrix.Buffer
		a, b, dst := buffers[0].Matrix(64, 64), buffers[1].Matrix(64, matrix.CacheLineFloats), buffers[2].Matrix(64, matrix.CacheLineFloats)
		a.Row(40)[40] = float32(math.NaN())
		for _, operand := range []LeftOperand{NoTrans(a), Trans(a)} {
			new(SparseMultiplier).Multiply(dst, operand, b, false)
			for i := range dst.Rows {
				if actual := dst.Row(i)[0]; math.IsNaN(float64(actual)) != (i == 40) {
					t.Fatalf("row %d is %g, expected NaN in row 40 only", i, actual)
				}
			}
		}
	})
}

func FuzzSparseMultiplier(f *testing.F) {
	f.Add(uint64(1), uint8(9), uint8(2), uint8(70), uint8(100), true)
	f.Fuzz(func(t *testing.T, seed uint64, rows, cacheLines, depth, density uint8, transposed bool) {
		isatest.ForEachSupported(func(isa.ISA) {
			checkSparseMultiplier(t, rand.New(rand.NewPCG(seed, 0)), 1+int(rows), matrix.CacheLineFloats*(1+int(cacheLines%9)), 1+int(depth), int(density), transposed)
		})
	})
}

func BenchmarkSparseMultiplier(b *testing.B) {
	const rows, depth, cols = 128, 784, 256
	for _, density := range []int{32, 128, 176, 208, 256} {
		b.Run(fmt.Sprintf("%d%%", 100*density/256), func(b *testing.B) {
			var buffers [3]matrix.Buffer
			x, w, dst := buffers[0].Matrix(rows, depth), buffers[1].Matrix(depth, cols), buffers[2].Matrix(rows, cols)
			x.Fill(1)
			w.Fill(1)
			zeroRandomElements(rand.New(rand.NewPCG(1, 1)), x, density)
			var multiplier SparseMultiplier
			for b.Loop() {
				multiplier.Multiply(dst, NoTrans(x), w, false)
			}
			b.ReportMetric(2*rows*depth*cols*float64(b.N)/float64(b.Elapsed().Nanoseconds()), "dense-GFLOP/s")
		})
	}
}
