package asm_test

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/hinge/hinge/asm"
	"github.com/hinge/hinge/internal/guard"
	"github.com/hinge/hinge/internal/isa"
	"github.com/hinge/hinge/internal/isa/isatest"
)

func checkScanWindows(t *testing.T, seed uint64, windows, width, kmerCount int) {
	t.Helper()
	rng := rand.New(rand.NewPCG(seed, 0))
	for _, side := range guard.Sides {
		generateValues := func(n int) []float32 {
			values := guard.Slice[float32](t, side, n)
			for i := range values {
				values[i] = 2*rng.Float32() - 1
			}
			return values
		}
		stride := windows + width - 1
		planes, taps, costs, scores := generateValues(3*stride), generateValues(6*width), generateValues(windows+kmerCount-1), generateValues(windows)
		for i := range costs {
			costs[i] += 4 // makes real scores negative, so that an unmasked zero tail lane would be the maximum
			if rng.IntN(8*kmerCount) == 0 {
				costs[i] = float32(math.Inf(1))
			}
		}
		actualMax := asm.ScanWindows(scores, planes, stride, taps, costs, kmerCount)

		expectedMax := float32(math.Inf(-1))
		for p, actual := range scores {
			var strands [2]float64
			for index, tap := range taps {
				strands[index/3%2] += float64(tap) * float64(planes[index%3*stride+p+index/6])
			}
			expected := max(strands[0], strands[1])
			for _, cost := range costs[p:][:kmerCount] {
				expected -= float64(cost)
			}
			if float64(actual) != expected && (math.IsInf(expected, 0) || !(math.Abs(float64(actual)-expected) <= 1e-5*float64(width+kmerCount))) {
				t.Fatalf("%v: window %d of %d, width %d, %d k-mers: got %v, expected %v", isa.Active, p, windows, width, kmerCount, actual, expected)
			}
			expectedMax = max(expectedMax, actual)
		}
		if actualMax != expectedMax {
			t.Fatalf("%v: %d windows, width %d: maximum score %v, expected %v", isa.Active, windows, width, actualMax, expectedMax)
		}
	}
}

func TestScanWindows(t *testing.T) {
	isatest.Each(t, func(t *testing.T) {
		for windows := range 6*16 + 1 {
			checkScanWindows(t, uint64(windows), windows, 1+windows%7, 1+windows%5)
		}
	})
}

func FuzzScanWindows(f *testing.F) {
	f.Add(uint64(1), uint8(200), uint8(11), uint8(9))
	f.Fuzz(func(t *testing.T, seed uint64, windows, width, kmerCount uint8) {
		isatest.ForEachSupported(func(isa.ISA) { checkScanWindows(t, seed, int(windows), 1+int(width%128), 1+int(kmerCount%128)) })
	})
}
