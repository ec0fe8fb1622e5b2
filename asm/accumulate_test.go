package asm_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/hinge/hinge/asm"
	"github.com/hinge/hinge/internal/guard"
	"github.com/hinge/hinge/internal/isa"
	"github.com/hinge/hinge/internal/isa/isatest"
)

// elementwiseChecker generates guarded inputs for the elementwise training kernels, and compares their results with float64.
type elementwiseChecker struct {
	*testing.T
	rng  *rand.Rand
	side guard.Side
	n    int
}

// generateValues returns n normally distributed values, about a quarter of which are 0.
func (r elementwiseChecker) generateValues() []float32 {
	x := guard.Slice[float32](r.T, r.side, r.n)
	for i := range x {
		x[i] = float32(r.rng.NormFloat64() * float64(min(r.rng.IntN(4), 1)))
	}
	return x
}

func (r elementwiseChecker) checkClose(name string, i int, actual, expected float64) {
	if !(math.Abs(actual-expected) <= 1e-6*(1+math.Abs(expected))) {
		r.Fatalf("%s[%d] of %d: got %g, expected %g", name, i, r.n, actual, expected)
	}
}

func (r elementwiseChecker) checkAdam() {
	const gain1, gain2, rate, epsilon = 0.125, 0.25, 0.01, 0.5
	w, firstMoment, secondMoment, g := r.generateValues(), r.generateValues(), r.generateValues(), r.generateValues()
	for i, v := range secondMoment {
		secondMoment[i] = v * v
	}
	oldW, oldFirstMoment, oldSecondMoment := slices.Clone(w), slices.Clone(firstMoment), slices.Clone(secondMoment)
	asm.ApplyAdamStep(w, firstMoment, secondMoment, g, gain1, gain2, rate, epsilon)
	for i := range w {
		gradient := float64(g[i])
		mean, square := (1-gain1)*float64(oldFirstMoment[i])+gain1*gradient, (1-gain2)*float64(oldSecondMoment[i])+gain2*gradient*gradient
		r.checkClose("firstMoment", i, float64(firstMoment[i]), mean)
		r.checkClose("secondMoment", i, float64(secondMoment[i]), square)
		r.checkClose("w", i, float64(w[i]), float64(oldW[i])-rate*mean/(math.Sqrt(square)+epsilon))
	}
}

func (r elementwiseChecker) checkElementwiseMaps() {
	x, y, offset := r.generateValues(), r.generateValues(), r.generateValues()
	interpolated, masked, affine := guard.Copy(r.T, r.side, y), guard.Copy(r.T, r.side, y), r.generateValues()
	asm.InterpolateLinear(interpolated, x, 0.25)
	asm.MaskReLU(masked, x)
	asm.ApplyAffine(affine, x, y, offset, nil)
	for i := range x {
		r.checkClose("interpolated", i, float64(interpolated[i]), 0.75*float64(y[i])+0.25*float64(x[i]))
		r.checkClose("affine", i, float64(affine[i]), float64(x[i])*float64(y[i])+float64(offset[i]))
		if x[i] <= 0 {
			y[i] = 0
		}
		r.checkClose("masked", i, float64(masked[i]), float64(y[i]))
	}
}

func checkTrainingKernels(t *testing.T, seed uint64, n int) {
	for _, side := range guard.Sides {
		r := elementwiseChecker{t, rand.New(rand.NewPCG(seed, 5)), side, n}
		r.checkAdam()
		r.checkElementwiseMaps()
	}
}

func TestTrainingKernels(t *testing.T) {
	isatest.Each(t, func(t *testing.T) {
		for n := range 5*asm.Lanes() + 1 {
			checkTrainingKernels(t, uint64(n), n)
		}
	})
}

func FuzzTrainingKernels(f *testing.F) {
	f.Add(uint64(1), uint8(77))
	f.Fuzz(func(t *testing.T, seed uint64, n uint8) {
		isatest.ForEachSupported(func(isa.ISA) { checkTrainingKernels(t, seed, int(n)) })
	})
}

func TestReLUPropagatesNaN(t *testing.T) {
	isatest.Each(t, func(t *testing.T) {
		x := []float32{float32(math.NaN()), float32(math.Inf(-1)), 2}
		asm.MaskReLU(x, x)
		if !math.IsNaN(float64(x[0])) || x[1] != 0 || x[2] != 2 {
			t.Errorf("got %v, expected [NaN 0 2]", x)
		}
	})
}

func TestAdamMomentsAreNeverDenormal(t *testing.T) {
	isatest.Each(t, func(t *testing.T) {
		if isa.Active == isa.NEON {
			t.Skip("NEON does not flush denormals, because it processes them at full speed")
		}
		w, firstMoment, secondMoment, g := []float32{1}, []float32{1e-30}, []float32{1e-30}, []float32{0}
		for range 1000 {
			asm.ApplyAdamStep(w, firstMoment, secondMoment, g, 0.1, 0.1, 1e-3, 1e-8)
		}
		// A decrement that is flushed to 0 can leave a moment at a small normal value, which has no speed penalty.
		for _, moment := range []float32{firstMoment[0], secondMoment[0]} {
			if !(moment == 0 || moment >= 0x1p-126 && moment <= 1e-36) {
				t.Errorf("moment = %g, expected 0 or a normal value up to 1e-36", moment)
			}
		}
	})
}
