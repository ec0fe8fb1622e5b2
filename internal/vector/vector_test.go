package vector_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/hinge/hinge/internal/guard"
	"github.com/hinge/hinge/internal/isa"
	"github.com/hinge/hinge/internal/isa/isatest"
	"github.com/hinge/hinge/internal/vector"
)

// randomCase generates the random inputs of one test case, next to guard pages.
type randomCase struct {
	t    *testing.T
	side guard.Side
	rng  *rand.Rand
	name string
}

func newRandomCase(t *testing.T, seed uint64, sizes ...int) randomCase {
	name := fmt.Sprintf("%v, seed %d, sizes %v", isa.Active, seed, sizes)
	return randomCase{t, guard.Sides[seed%2], rand.New(rand.NewPCG(seed, 0)), name}
}

func (c randomCase) generateFloats(n int) []float32 {
	values := guard.Slice[float32](c.t, c.side, n)
	for i := range values {
		values[i] = c.rng.Float32()*2 - 1
	}
	return values
}

func (c randomCase) checkClose(label string, actual, expected, tolerance float64) {
	if actual != expected && !(math.Abs(actual-expected) <= tolerance) {
		c.t.Fatalf("%s (%s): got %v, expected %v", label, c.name, actual, expected)
	}
}

func checkAddScaledAndDot(t *testing.T, seed uint64, n int) {
	c := newRandomCase(t, seed, n)
	x, x32, x64 := c.generateFloats(n), c.generateFloats(n), guard.Slice[float64](t, c.side, n)
	expected := make([]float64, n)
	for i := range x {
		x64[i] = float64(x32[i])
		expected[i] = x64[i] + 0.375*float64(x[i])
	}
	vector.AddScaled(x32, x, 0.375)
	vector.AddScaled64(x64, x, 0.375)
	var dot float64
	for i := range x {
		c.checkClose("AddScaled", float64(x32[i]), expected[i], 2e-7)
		c.checkClose("AddScaled64", x64[i], expected[i], 1e-15)
		dot += float64(x[i]) * float64(x32[i])
	}
	c.checkClose("Dot64", vector.Dot64(x, x32), dot, 1e-13*float64(n))
}

func checkMulMatVec(t *testing.T, seed uint64, rows, cols int) {
	c := newRandomCase(t, seed, rows, cols)
	stride := cols + 3
	x, table, dst := c.generateFloats(cols), c.generateFloats((rows-1)*stride+cols), c.generateFloats(rows)
	vector.MulMatVec(dst, table, stride, x)
	for k, actual := range dst {
		var expected float64
		for j := range x {
			expected += float64(x[j]) * float64(table[k*stride+j])
		}
		c.checkClose("MulMatVec", float64(actual), expected, 1e-7*float64(cols))
	}
}

func checkGatherRows(t *testing.T, seed uint64, width, count int) {
	const rows, stride = 5, 3
	c := newRandomCase(t, seed, width, count)
	dst, base, table, value := c.generateFloats(width), c.generateFloats(width), c.generateFloats((rows-1)*stride+width), c.generateFloats(count)
	index := guard.Slice[int32](t, c.side, count)
	for k := range index {
		index[k] = c.rng.Int32N(rows)
	}
	vector.GatherRows(dst, base, table, stride, index, value)
	for j, actual := range dst {
		expected := float64(base[j])
		for k, row := range index {
			expected += float64(value[k]) * float64(table[int(row)*stride+j])
		}
		c.checkClose("GatherRows", float64(actual), expected, 2e-7*float64(count))
	}
}

func TestLinearKernels(t *testing.T) {
	isatest.Each(t, func(t *testing.T) {
		for seed := range uint64(2) {
			for n := range 82 {
				checkAddScaledAndDot(t, seed, n)
				checkMulMatVec(t, seed, 1+n%9, n)
				checkGatherRows(t, seed, vector.RowLengthMultiple*(1+n%9), n/9)
			}
		}
	})
}

func TestLinearKernelsSplitLongCalls(t *testing.T) {
	isatest.Each(t, func(t *testing.T) {
		checkAddScaledAndDot(t, 0, 33_003)
		checkMulMatVec(t, 0, 5, 9_001)
		checkMulMatVec(t, 0, 203, 5)
		checkGatherRows(t, 0, 40, 1_100)
	})
}

func FuzzLinearKernels(f *testing.F) {
	f.Add(uint64(1), uint8(26), uint16(30))
	f.Fuzz(func(t *testing.T, seed uint64, a uint8, b uint16) {
		rows, n := 1+int(a), int(b%1200)
		isatest.ForEachSupported(func(isa.ISA) {
			checkAddScaledAndDot(t, seed, int(b))
			checkMulMatVec(t, seed, rows, n)
			checkGatherRows(t, seed, vector.RowLengthMultiple*(1+rows/8), n)
		})
	})
}
