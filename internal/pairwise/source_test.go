package pairwise

import (
	"errors"
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"testing"

	"github.com/hinge/hinge/internal/guard"
	"github.com/hinge/hinge/internal/isa"
	"github.com/hinge/hinge/internal/isa/isatest"
	"github.com/hinge/hinge/internal/matrix"
)

// decodeHalf decodes a 16-bit IEEE 754-style value that has fractionBits bits of fraction.
func decodeHalf(half uint16, fractionBits int) float64 {
	maxExponent := 1<<(15-fractionBits) - 1
	exponent, fraction := int(half>>fractionBits)&maxExponent, float64(half&(1<<fractionBits-1))
	magnitude := math.Ldexp(fraction+math.Ldexp(1, fractionBits), exponent-maxExponent/2-fractionBits)
	switch {
	case exponent == 0:
		magnitude = math.Ldexp(fraction, 1-maxExponent/2-fractionBits)
	case exponent == maxExponent && fraction == 0:
		magnitude = math.Inf(1)
	case exponent == maxExponent:
		magnitude = math.NaN()
	}
	return math.Copysign(magnitude, float64(int16(half)))
}

// Every 16-bit value must round-trip exactly, and the midpoint of two adjacent values must round to the even one.
func TestWidenAndNarrowEveryHalf(t *testing.T) {
	const count = 1<<16 - 3                                        // not a multiple of the vector length
	allowsTiesUp := os.Getenv("HINGE_FLOAT16_ALLOW_TIES_UP") != "" // for Bochs 2.7, whose VCVTPS2PH rounds ties away from zero
	isatest.Each(t, func(t *testing.T) {
		for element, fractionBits := range map[ElementType]int{Float16: 10, BFloat16: 7} {
			halves, narrowed := guard.Slice[uint16](t, guard.After, count), guard.Slice[uint16](t, guard.After, count)
			widened := guard.Slice[float32](t, guard.After, count)
			for i := range halves {
				halves[i] = uint16(i)
			}
			element.Widen(widened, halves)
			if overflow := element.Narrow(narrowed, widened); overflow != -1 {
				t.Fatalf("element %d: %g overflows", element, widened[overflow])
			}
			for i, v := range widened {
				expected := decodeHalf(uint16(i), fractionBits)
				if math.IsNaN(expected) != (v != v) || v == v && (float64(v) != expected || narrowed[i] != uint16(i)) ||
					v != v && !math.IsNaN(decodeHalf(narrowed[i], fractionBits)) {
					t.Fatalf("element %d: %#x widens to %g and narrows to %#x, expected %g", element, i, v, narrowed[i], expected)
				}
			}
			maxFinite := int(0x7fff&^(1<<fractionBits-1)) - 1
			for i := range maxFinite + 1 {
				widened[i] += float32((decodeHalf(uint16(i|1), fractionBits) - decodeHalf(uint16(i&^1), fractionBits)) / 2)
			}
			if overflow := element.Narrow(narrowed, widened[:maxFinite+1]); overflow != maxFinite {
				t.Fatalf("element %d: the first overflow is at %#x, expected %#x", element, overflow, maxFinite)
			}
			for i, actual := range narrowed[:maxFinite+1] {
				if actual != uint16(i+i&1) && (element != Float16 || !allowsTiesUp || actual != uint16(i+1)) {
					t.Fatalf("element %d: the midpoint above %#x narrows to %#x, expected the even neighbour", element, i, actual)
				}
			}
		}
	})
}

func FuzzNarrow(f *testing.F) {
	for _, v := range []float32{0.1, 65520, -math.MaxFloat32, float32(math.Inf(1)), float32(math.NaN())} {
		f.Add(v)
	}
	f.Fuzz(func(t *testing.T, v float32) {
		isatest.ForEachSupported(func(instructionSet isa.ISA) {
			for element, fractionBits := range map[ElementType]int{Float16: 10, BFloat16: 7} {
				var halves [17]uint16
				overflowIndex := element.Narrow(halves[:], slices.Repeat([]float32{v}, 17))
				decoded := decodeHalf(halves[0], fractionBits)
				if math.IsNaN(decoded) != (v != v) || (overflowIndex >= 0) != (matrix.IsFinite(v) && math.IsInf(decoded, 0)) {
					t.Fatalf("%v, element %d: %g narrows to %g with overflowIndex %d", instructionSet, element, v, decoded, overflowIndex)
				}
				if overflowIndex >= 0 || !matrix.IsFinite(v) {
					continue
				}
				computeError := func(half uint16) float64 { return math.Abs(decodeHalf(half, fractionBits) - float64(v)) }
				if actual := halves[0]; actual != halves[16] || computeError(actual+1) < computeError(actual) || computeError(actual-1) < computeError(actual) {
					t.Fatalf("%v, element %d: %g narrows to %#x and %#x", instructionSet, element, v, actual, halves[16])
				}
			}
		})
	})
}

func TestFloat16SourceMatchesFloat32Source(t *testing.T) {
	const queries, rows, cols = 33, 40, 19
	rng := rand.New(rand.NewPCG(1, 0))
	b := Source{Rows: rows, Cols: cols, Stride: cols + 1, Element: Float16, Halves: make([]uint16, rows*(cols+1))}
	for i := range b.Halves {
		b.Halves[i] = uint16(0x3000 + rng.IntN(0x1000))
	}
	isatest.Each(t, func(t *testing.T) {
		var (
			scratch matrix.Buffer
			engine  Engine
			scanner RowScanner
			results [2][]float32
		)
		widened := b.View(&scratch, 0, rows)
		for i, source := range []Source{b, NewSource(widened)} {
			out := make([]float32, rows+2)
			scanner.ScanIndexed(t.Context(), out[rows:], widened.Row(1), &source, []int32{7, 3}, Cosine)
			err := errors.Join(scanner.Scan(t.Context(), out, widened.Row(1), &source, Euclidean),
				engine.Sweep(t.Context(), widened.Slice(0, queries), source, Euclidean, func(_, _ int, band matrix.Matrix) {
					out = append(out, band.Row(band.Rows-1)...)
				}))
			results[i] = out
			if err != nil || len(out) != 2*rows+2 {
				t.Fatalf("got %d results and error %v, expected %d results", len(out), err, 2*rows+2)
			}
		}
		if !slices.Equal(results[0], results[1]) {
			t.Errorf("got %v, expected %v", results[0], results[1])
		}
	})
}
