package kernels_test

import (
	"context"
	"errors"
	"math"
	"slices"
	"testing"

	"github.com/hinge/hinge/internal/guard"
	"github.com/hinge/hinge/internal/illconditioned"
	"github.com/hinge/hinge/internal/isa/isatest"
	"github.com/hinge/hinge/internal/reference"
	"github.com/hinge/hinge/kernels"
)

func repeatValue(v float32, n int) []float32 { return slices.Repeat([]float32{v}, n) }

func TestLogSumExpCases(t *testing.T) {
	cases := []struct {
		x        []float32
		expected float64
	}{
		{nil, math.Inf(-1)},
		{repeatValue(-inf, 2), math.Inf(-1)},
		{append(repeatValue(-inf, 64), 2), 2},
		{repeatValue(inf, 2), math.Inf(1)},
		{repeatValue(-1000, 17), -997.1667866559438},
		{[]float32{-math.MaxFloat32}, -math.MaxFloat32},
		{[]float32{math.MaxFloat32, -math.MaxFloat32}, math.MaxFloat32},
		{[]float32{inf, nan}, math.NaN()},
		{[]float32{nan, -inf}, math.NaN()},
		{append([]float32{nan}, repeatValue(inf, 3000)...), math.NaN()},
	}
	isatest.Each(t, func(t *testing.T) {
		for _, c := range cases {
			split := max(len(c.x)-1, 0)
			var added, merged, last kernels.LSE
			added.Add(c.x[:split])
			added.Add(c.x[split:])
			merged.Add(c.x[:split])
			last.Add(c.x[split:])
			merged.Merge(last)
			for _, actual := range []float64{kernels.LogSumExp(c.x), added.Value(), merged.Value()} {
				if actual != c.expected && !(math.Abs(actual-c.expected) < 1e-12) && !(math.IsNaN(actual) && math.IsNaN(c.expected)) {
					t.Errorf("%d values ending in %v: got %v, expected %v", len(c.x), c.x[split:], actual, c.expected)
				}
			}
		}
	})
}

func TestLogSumExpAndSoftmaxAtEveryTail(t *testing.T) {
	isatest.Each(t, func(t *testing.T) {
		for n := 1; n <= 150; n++ {
			side, temperature := guard.Sides[n/16%2], []float64{1, 0.01, 40}[n%3]
			x, dst := guard.Copy(t, side, illconditioned.Kinds[[]int{0, 1, 7}[n/3%3]].Rows(uint64(n), n, 1).Data), guard.Slice[float32](t, side, n)
			if actual := kernels.LogSumExp(x); reference.LogSumExpError(actual, x) > 1 {
				t.Errorf("%d values: got %v, expected %v", n, actual, reference.LogSumExp(x))
			}
			scaled := make([]float64, n)
			for i, v := range x {
				scaled[i] = float64(v) / temperature
			}
			if err := errors.Join(kernels.Softmax(dst, x, temperature), kernels.Softmax(x, x, temperature)); err != nil {
				t.Fatal(err)
			}
			total := reference.LogSumExp(scaled)
			for i, actual := range dst {
				if expected := math.Exp(scaled[i] - total); !(math.Abs(float64(actual)-expected) <= 1e-6) || x[i] != actual {
					t.Fatalf("softmax %d of %d: got %g, and %g in place; expected %g", i, n, actual, x[i], expected)
				}
			}
		}
	})
}

func TestLogSumExpRowsAtEveryTail(t *testing.T) {
	const rows = 35
	isatest.Each(t, func(t *testing.T) {
		for cols := 1; cols <= 132; cols++ {
			side, values := guard.Sides[cols/16%2], kernels.Matrix(illconditioned.Kinds[cols%len(illconditioned.Kinds)].Rows(uint64(cols), rows, cols))
			values.Row(3)[cols-1], values.Row(4)[0] = inf, nan
			copy(values.Row(5), repeatValue(-inf, cols))
			x, dst := kernels.Matrix(guard.Matrix(t, side, rows-cols%4, cols, cols+cols%3, values.Data)), make([]float64, rows-cols%4)
			if err := kernels.LogSumExpRows(dst, x); err != nil {
				t.Fatal(err)
			}
			for i, actual := range dst {
				if reference.LogSumExpError(actual, x.Row(i)) > 1 {
					t.Fatalf("row %d of %d columns: got %v, expected %v", i, cols, actual, reference.LogSumExp(x.Row(i)))
				}
			}
		}
	})
}

// A float32 running sum absorbs small terms once it is large, and the tolerance is tightest for a result near 0.
func TestLogSumExpOfManySmallTerms(t *testing.T) {
	n := 3_000_000
	if testing.Short() {
		n = 10_000
	}
	uniform := repeatValue(float32(-math.Log(float64(n))), n)
	oneLarge := repeatValue(-17, n)
	oneLarge[0] = 0
	increasing := make([]float32, n)
	for i := range increasing {
		increasing[i] = float32(i-n) / 1000
	}
	isatest.Each(t, func(t *testing.T) {
		for _, x := range [][]float32{uniform, oneLarge, increasing} {
			var l kernels.LSE
			if added, err := l.AddContext(t.Context(), x); added != n || err != nil {
				t.Fatalf("added %d of %d: %v", added, n, err)
			}
			if reference.LogSumExpError(l.Value(), x) > 1 {
				t.Errorf("got %v, expected %v", l.Value(), reference.LogSumExp(x))
			}
		}
	})
}

func TestSoftmaxOfNonFiniteValues(t *testing.T) {
	isatest.Each(t, func(t *testing.T) {
		for _, c := range [][2][]float32{
			{{-inf, 3, 3}, {0, 0.5, 0.5}},
			{{-inf, -inf}, {0, 0}},
			{{inf, 1, inf}, {0.5, 0, 0.5}},
			{{1, nan}, {nan, nan}},
		} {
			actual := make([]float32, len(c[0]))
			if err := kernels.Softmax(actual, c[0], 1); err != nil || slices.Compare(actual, c[1]) != 0 {
				t.Errorf("softmax of %v: got %v and %v, expected %v", c[0], actual, err, c[1])
			}
		}
	})
}

func TestLogSumExpArguments(t *testing.T) {
	x := make([]float32, 4)
	if err := kernels.Softmax(x[1:], x[:3], 1); !errors.Is(err, kernels.ErrOverlap) {
		t.Errorf("shifted overlap: got %v, expected ErrOverlap", err)
	}
	if err := kernels.Softmax(x[:2], x, 1); !errors.Is(err, kernels.ErrShape) {
		t.Errorf("short dst: got %v, expected ErrShape", err)
	}
	if err := kernels.Softmax(x, x, 0); err == nil {
		t.Error("temperature 0 was accepted")
	}
	if err := kernels.LogSumExpRows(nil, kernels.RowVector(x)); !errors.Is(err, kernels.ErrShape) {
		t.Errorf("empty dst for one row: got %v, expected ErrShape", err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if added, err := new(kernels.LSE).AddContext(ctx, x); added != 0 || !errors.Is(err, context.Canceled) {
		t.Errorf("cancelled: got %d added and error %v, expected 0 and context.Canceled", added, err)
	}
}

func TestLogSumExpNearZero(t *testing.T) {
	isatest.Each(t, func(t *testing.T) {
		var accumulator kernels.LSE
		accumulator.Add([]float32{-40})
		accumulator.Add([]float32{0})
		byRow := make([]float64, 16)
		err := kernels.LogSumExpRows(byRow, repeatRows(newMatrixFromRows([]float32{-40, 0}), 16))
		for _, actual := range []float64{kernels.LogSumExp([]float32{0, -40}), accumulator.Value(), byRow[0]} {
			if err != nil || !(math.Abs(actual/math.Exp(-40)-1) <= 1e-5) {
				t.Errorf("got %g and %v, expected e^-40", actual, err)
			}
		}
	})
}
