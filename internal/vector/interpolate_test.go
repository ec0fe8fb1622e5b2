package vector_test

import (
	"slices"
	"testing"

	"github.com/hinge/hinge/asm"
	"github.com/hinge/hinge/internal/guard"
	"github.com/hinge/hinge/internal/isa"
	"github.com/hinge/hinge/internal/isa/isatest"
	"github.com/hinge/hinge/internal/vector"
)

func toFloat64(x []float32) (x64 []float64) {
	for _, v := range x {
		x64 = append(x64, float64(v))
	}
	return x64
}

func checkInterpolation(t *testing.T, seed uint64, n int) {
	c := newRandomCase(t, seed, n)
	a, b, x := c.generateFloats(n), c.generateFloats(n), c.generateFloats(n)
	oldA, oldB := toFloat64(a), toFloat64(b)
	ax, bx := vector.SubtractAndDot(a, b, x)
	vector.AddScaledAndRescale(b, a, 0.25, -3)
	for i := range n {
		ax, bx = ax-oldA[i]*float64(x[i]), bx-oldB[i]*float64(x[i])
		c.checkClose("interpolated b", float64(b[i]), 0.75*oldB[i]+0.25*oldA[i], 2e-7)
		c.checkClose("rescaled delta", float64(a[i]), -3*(oldA[i]-oldB[i]), 1e-6)
	}
	c.checkClose("a·x", ax, 0, 6e-8*float64(n))
	c.checkClose("b·x", bx, 0, 6e-8*float64(n))
}

func checkProximalCenterUpdate(t *testing.T, seed uint64, n int) {
	c := newRandomCase(t, seed, n)
	w, center, previous := c.generateFloats(n), c.generateFloats(n), c.generateFloats(n)
	oldW, oldCenter, oldPrevious := toFloat64(w), toFloat64(center), toFloat64(previous)
	const oldTheta, theta, momentum = 0.25, 0.125, 0.5
	squaredNorm, squaredResidual, residualDotStep := asm.UpdateProximalCenter(w, center, previous, 1/oldTheta, theta/oldTheta, theta, momentum)
	var expected [3]float64
	for i, weight := range oldW {
		residual := weight - oldCenter[i]
		v, newCenter := oldCenter[i]+residual/oldTheta, weight+momentum*(weight-oldPrevious[i])
		c.checkClose("previous", float64(previous[i]), weight, 0)
		c.checkClose("center", float64(center[i]), newCenter, 3e-7)
		c.checkClose("w", float64(w[i]), theta*v+(1-theta)*newCenter, 1e-6)
		expected = [3]float64{expected[0] + v*v, expected[1] + residual*residual, expected[2] + residual*(weight-oldPrevious[i])}
	}
	for k, actual := range []float32{squaredNorm, squaredResidual, residualDotStep} {
		c.checkClose("returned sum", float64(actual), expected[k], 5e-5*float64(n))
	}
}

func checkScatter(t *testing.T, seed uint64, count, cols int) {
	c := newRandomCase(t, seed, count, cols)
	const rows = 5
	stride := cols + c.rng.IntN(3)
	table, value, x := c.generateFloats((rows-1)*stride+cols), c.generateFloats(count), c.generateFloats(cols)
	index := guard.Slice[int32](t, c.side, count)
	outer := c.generateFloats(max(count-1, 0)*stride + cols)
	expected, expectedOuter := toFloat64(table), toFloat64(outer)
	for k := range index {
		index[k] = c.rng.Int32N(rows)
		for j := range x {
			expected[int(index[k])*stride+j] += float64(value[k]) * float64(x[j])
			expectedOuter[k*stride+j] += float64(value[k]) * float64(x[j])
		}
	}
	vector.ScatterRows(table, stride, index, value, x)
	vector.AddOuterProduct(outer, stride, value, x)
	for offset, actual := range slices.Concat(table, outer) {
		if offset < len(table) {
			c.checkClose("ScatterRows", float64(actual), expected[offset], 2e-7*float64(count))
		} else {
			c.checkClose("AddOuterProduct", float64(actual), expectedOuter[offset-len(table)], 2e-7)
		}
	}
}

func TestInterpolationAndScatter(t *testing.T) {
	isatest.Each(t, func(t *testing.T) {
		for n := range 82 {
			checkInterpolation(t, uint64(n), n)
			checkProximalCenterUpdate(t, uint64(n), n)
			checkScatter(t, uint64(n), (n+1)%7, n)
		}
		checkInterpolation(t, 0, 33_003)
		checkScatter(t, 0, 1_100, 8)
		checkScatter(t, 1, 2, 33_003)
	})
}

func FuzzInterpolationAndScatter(f *testing.F) {
	f.Add(uint64(1), uint8(20), uint8(24))
	f.Fuzz(func(t *testing.T, seed uint64, count, n uint8) {
		isatest.ForEachSupported(func(isa.ISA) {
			checkInterpolation(t, seed, int(n))
			checkProximalCenterUpdate(t, seed, int(n))
			checkScatter(t, seed, int(count), int(n))
		})
	})
}
