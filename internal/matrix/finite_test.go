package matrix

import (
	"errors"
	"math"
	"slices"
	"testing"

	"github.com/hinge/hinge/internal/isa/isatest"
)

var (
	nan, inf        = float32(math.NaN()), float32(math.Inf(1))
	nonFiniteValues = []float32{nan, -nan, inf, -inf}
)

func TestIsFinite(t *testing.T) {
	for _, v := range []float32{0, -1, math.SmallestNonzeroFloat32, math.MaxFloat32, -math.MaxFloat32} {
		if !IsFinite(v) || !IsFinite(float64(v)) {
			t.Errorf("IsFinite(%g) = false, expected true", v)
		}
	}
	for _, v := range nonFiniteValues {
		if IsFinite(v) || IsFinite(float64(v)) {
			t.Errorf("IsFinite(%g) = true, expected false", v)
		}
	}
	if !IsFinite(math.MaxFloat64) {
		t.Error("IsFinite(MaxFloat64) = false, expected true")
	}
}

func TestFindNonFiniteAtEveryIndex(t *testing.T) {
	isatest.Each(t, func(t *testing.T) {
		for n := range 70 {
			x := slices.Repeat([]float32{-math.MaxFloat32}, n+1)
			x[n] = nan // past the end of the argument
			if actual := FindNonFinite(x[:n]); actual != -1 {
				t.Fatalf("%d finite values: got index %d, expected -1", n, actual)
			}
			// Earlier iterations leave later non-finite values, so the result must be the first of several.
			for expected := n - 1; expected >= 0; expected-- {
				x[expected] = nonFiniteValues[(n+expected)%len(nonFiniteValues)]
				if actual := FindNonFinite(x[:n]); actual != expected {
					t.Fatalf("%g in %d values: got index %d, expected %d", x[expected], n, actual, expected)
				}
			}
		}
	})
}

func TestFindNonFiniteAcrossChunks(t *testing.T) {
	isatest.Each(t, func(t *testing.T) {
		for i, expected := range []int{MaxValuesPerCall - 1, MaxValuesPerCall, 2 * MaxValuesPerCall, 2*MaxValuesPerCall + 2} {
			x := newSequence(2*MaxValuesPerCall + 3)
			x[expected] = nonFiniteValues[i]
			if actual := FindNonFinite(x); actual != expected {
				t.Errorf("%g: got index %d, expected %d", x[expected], actual, expected)
			}
		}
	})
}

func TestCheckFinite(t *testing.T) {
	for name, c := range map[string]struct {
		m        Matrix
		expected string
	}{
		"empty":              {Matrix{}, ""},
		"no columns":         {Matrix{3, 0, 2, nil}, ""},
		"NaN after the end":  {Matrix{2, 2, 2, []float32{1, 2, 3, 4, nan}}, ""},
		"NaN between rows":   {Matrix{2, 2, 3, []float32{1, 2, nan, 3, 4}}, ""},
		"contiguous":         {Matrix{2, 3, 3, []float32{1, 2, 3, 4, 5, inf}}, "row 1 is not finite: column 2 is +Inf"},
		"strided":            {Matrix{2, 2, 3, []float32{1, 2, nan, -inf, 4}}, "row 1 is not finite: column 0 is -Inf"},
		"first in row order": {Matrix{2, 2, 2, []float32{1, nan, inf, 4}}, "row 0 is not finite: column 1 is NaN"},
	} {
		t.Run(name, func(t *testing.T) { checkError(t, c.m.CheckFinite(), ErrNotFinite, c.expected) })
	}
}

// checkError requires nil if expectedMessage is empty, and otherwise an error with that message that wraps sentinel.
func checkError(t *testing.T, err, sentinel error, expectedMessage string) {
	t.Helper()
	switch {
	case expectedMessage == "":
		if err != nil {
			t.Errorf("got %q, expected no error", err)
		}
	case !errors.Is(err, sentinel) || err.Error() != expectedMessage:
		t.Errorf("got %v, expected %q wrapping %q", err, expectedMessage, sentinel)
	}
}
