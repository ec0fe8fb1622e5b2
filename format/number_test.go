package format

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strconv"
	"testing"
)

func checkScanFloat(t *testing.T, text string) {
	t.Helper()
	got, end, ok := scanFloat(text, 0)
	if !ok {
		return
	}
	want, err := strconv.ParseFloat(text[:end], 64)
	if err != nil || math.Float32bits(got) != math.Float32bits(float32(want)) {
		t.Fatalf("%q: got %g, want %g, %v", text[:end], got, float32(want), err)
	}
}

func TestScanFloatRoundsAsStrconvDoes(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 2000 {
		low := math.Float32frombits(random.Uint32())
		midpoint := (float64(low) + float64(math.Nextafter32(low, 0))) / 2
		for _, verb := range []string{"%g", "%.6f", "%.15e", "%.18e", "%.30f"} {
			checkScanFloat(t, fmt.Sprintf(verb, low))
			checkScanFloat(t, fmt.Sprintf(verb, midpoint))
		}
	}
}

func FuzzScanFloat(f *testing.F) {
	for _, text := range []string{"-0", "1.", "16777217", "3.4028235e+38", "1.17549435e-38", "9999999999999999999", "1e+100"} {
		f.Add(text)
	}
	f.Fuzz(checkScanFloat)
}
