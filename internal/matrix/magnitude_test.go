package matrix

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/hinge/hinge/internal/isa/isatest"
)

func computeRange(x ...float32) MagnitudeRange {
	r := EmptyMagnitudeRange
	r.Include(Matrix{1, len(x), len(x), x})
	return r
}

func TestChooseScaleAndResolution(t *testing.T) {
	isatest.Each(t, func(t *testing.T) {
		for _, c := range []struct {
			values             []float32
			expectedScale      float32
			expectedTooWide    bool
			expectedResolution float64
		}{
			{nil, 1, false, 1},
			{[]float32{0, 0}, 1, false, 1},
			{[]float32{nan, inf}, 1, false, 1},
			{[]float32{0, -2, 8}, 1, false, 0x1p-23},
			{[]float32{0x1p-38, -0x1p40}, 1, false, 0x1p-62}, // both ends of the safe range
			{[]float32{0x1p-39}, 0x1p78, false, 0x1p-63},
			{[]float32{1, 0x1p41}, 0x1p-2, false, 0x1p-24},
			{[]float32{inf, 1, 0x1p41, nan}, 0x1p-2, false, 0x1p-24},
			{[]float32{0x1p23, 0x1p100}, 0x1p-61, false, 0x1p-1},
			{[]float32{0x1p22, 0x1p100}, 0x1p-61, true, 0x1p-2},
			{[]float32{math.MaxFloat32}, 0x1p-88, false, math.MaxFloat32 * 0x1p-24},
			{[]float32{0x1p-149}, 0x1p112, false, 0x1p-149},
		} {
			r := computeRange(c.values...)
			if scale, tooWide := r.ChooseScale(); scale != c.expectedScale || tooWide != c.expectedTooWide {
				t.Errorf("%x: got scale %x and rangeTooWide %v, expected %x and %v",
					c.values, scale, tooWide, c.expectedScale, c.expectedTooWide)
			}
			if actual := r.Resolution(); actual != c.expectedResolution {
				t.Errorf("%x: got resolution %x, expected %x", c.values, actual, c.expectedResolution)
			}
		}
	})
}

// checkRange compares r with a scalar scan of the elements of m.
func checkRange(t *testing.T, r MagnitudeRange, m Matrix) {
	t.Helper()
	expectedMin, expectedMax, expectedNonFinite := math.Inf(1), 0.0, false
	for _, offset := range listOffsets(0, m) {
		magnitude := math.Abs(float64(m.Data[offset]))
		if math.IsNaN(magnitude) || math.IsInf(magnitude, 0) {
			expectedNonFinite = true
		} else if magnitude != 0 {
			expectedMin, expectedMax = min(expectedMin, magnitude), max(expectedMax, magnitude)
		}
	}
	actualMin, actualMax := float64(math.Float32frombits(r.minBitsMinusOne+1)), float64(math.Float32frombits(r.maxBits))
	// The minimum is undefined without a finite, non-zero value.
	if actualMax != expectedMax || expectedMax > 0 && actualMin != expectedMin || r.HasNonFinite != expectedNonFinite {
		t.Fatalf("%d×%d with stride %d: got [%g, %g] and HasNonFinite %v, expected [%g, %g] and %v",
			m.Rows, m.Cols, m.Stride, actualMin, actualMax, r.HasNonFinite, expectedMin, expectedMax, expectedNonFinite)
	}
}

func TestIncludeAndMergeMatchScalarScan(t *testing.T) {
	isatest.Each(t, func(t *testing.T) {
		rng := rand.New(rand.NewPCG(1, 2))
		for range 300 {
			m := Matrix{Rows: 1 + rng.IntN(4), Cols: 1 + rng.IntN(40)}
			m.Stride = m.Cols + rng.IntN(3)
			m.Data = make([]float32, m.Rows*m.Stride+1)
			for i := range m.Data {
				if rng.IntN(4) > 0 {
					m.Data[i] = math.Float32frombits(rng.Uint32())
				}
			}
			m.Data[rng.IntN(len(m.Data))] = []float32{0, nan, -inf}[rng.IntN(3)]

			whole, head, tail := EmptyMagnitudeRange, EmptyMagnitudeRange, EmptyMagnitudeRange
			whole.Include(m)
			checkRange(t, whole, m)

			boundary := rng.IntN(m.Rows + 1)
			head.Include(m.Slice(0, boundary))
			tail.Include(m.Slice(boundary, m.Rows))
			head.Merge(tail)
			checkRange(t, head, m)
		}
	})
}

func TestIncludeAcrossChunks(t *testing.T) {
	isatest.Each(t, func(t *testing.T) {
		x := newSequence(2*MaxValuesPerCall + 3)
		x[MaxValuesPerCall-1], x[MaxValuesPerCall], x[len(x)-1] = -0x1p60, nan, 0x1p-60
		checkRange(t, computeRange(x...), Matrix{1, len(x), len(x), x})
	})
}
