package vector

import (
	"math"
	"math/rand/v2"
	"testing"
)

func TestLog(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	for range 5000 {
		x := math.Exp((rng.Float64() - 0.5) * 1400)
		if actual, expected := Log(x), math.Log(x); !(math.Abs(actual-expected) <= 1e-11) {
			t.Fatalf("Log(%g) = %v, expected %v", x, actual, expected)
		}
	}
	if Log(1) != 0 || !math.IsInf(Log(0), -1) || !math.IsInf(Log(math.Inf(1)), 1) || !math.IsNaN(Log(-1)) || !math.IsNaN(Log(math.NaN())) {
		t.Errorf("Log of 1, 0, +Inf, -1 and NaN: got %g, %g, %g, %g and %g, expected 0, -Inf, +Inf, NaN and NaN",
			Log(1), Log(0), Log(math.Inf(1)), Log(-1), Log(math.NaN()))
	}
}
