package vector_test

import (
	"slices"
	"testing"

	"github.com/hinge/hinge/internal/isa/isatest"
	"github.com/hinge/hinge/internal/vector"
)

func checkProximalStep(t *testing.T, seed uint64, n int) {
	const inverseStep, relaxation, theta, meanWeight = 4, 0.125, 0.375, 0.75
	c := newRandomCase(t, seed, n)
	w, anchor, mean := c.generateFloats(n), c.generateFloats(n), c.generateFloats(n)
	if n > 0 {
		w[n-1], anchor[n-1] = 1e-33, 0
	}
	oldW, oldAnchor, oldMean := slices.Clone(w), slices.Clone(anchor), slices.Clone(mean)
	actualNorm, actualResidual := vector.ApplyProximalStep(w, anchor, mean, inverseStep, relaxation, theta, meanWeight)
	var expectedNorm, expectedResidual float64
	for i := range w {
		old := float64(oldW[i])
		v := (old - float64(oldAnchor[i])) * inverseStep
		expectedNorm, expectedResidual = expectedNorm+v*v, expectedResidual+(v-old)*(v-old)
		c.checkClose("w", float64(w[i]), old+relaxation*(v-old), 1e-6)
		c.checkClose("anchor", float64(anchor[i]), old+relaxation*(v-old)-theta*v, 2e-6)
		c.checkClose("mean", float64(mean[i]), meanWeight*old+(1-meanWeight)*float64(oldMean[i]), 1e-6)
	}
	c.checkClose("squaredNorm", actualNorm, expectedNorm, 1e-5*expectedNorm+1e-30)
	c.checkClose("squaredResidual", actualResidual, expectedResidual, 1e-5*expectedResidual+1e-30)
	if n > 0 {
		c.checkClose("weight flushed to zero", float64(w[n-1]), 0, 0)
	}
}

func TestProximalStep(t *testing.T) {
	isatest.Each(t, func(t *testing.T) {
		for n := range 40 {
			checkProximalStep(t, uint64(n/3), n)
		}
		checkProximalStep(t, 1, 4100)
	})
}

func FuzzProximalStep(f *testing.F) {
	f.Add(uint64(0), uint16(17))
	f.Fuzz(func(t *testing.T, seed uint64, n uint16) {
		isatest.Each(t, func(t *testing.T) { checkProximalStep(t, seed, int(n%9000)) })
	})
}
