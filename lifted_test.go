package hinge_test

import (
	"context"
	"errors"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/hinge/hinge"
	"github.com/hinge/hinge/internal/guard"
	"github.com/hinge/hinge/internal/illconditioned"
	"github.com/hinge/hinge/internal/isa"
	"github.com/hinge/hinge/internal/isa/isatest"
	"github.com/hinge/hinge/kernels"
)

func TestLiftedCases(t *testing.T) {
	cases := []struct {
		form     hinge.Form
		z        []float32
		loss     float64
		gradient [3]float64
	}{
		{hinge.Smooth, []float32{0, 1, 1.5}, 1.64395897371, [3]float64{-1.325600512, 3.138862199, -1.813261688}},
		{hinge.HardMax, []float32{0, 1, 1.5}, 1.125, [3]float64{-1.5, 3, -1.5}},
		{hinge.Smooth, []float32{0, 0, 1}, 0.240226506959, [3]float64{0.3465735903, 0.3465735903, -0.6931471806}},
		{hinge.HardMax, []float32{0, 0, 1}, 0, [3]float64{}},
		{hinge.Smooth, []float32{0, 2000, 999}, 502129.189922, [3]float64{-119.4564581, 882.67047, -763.2140119}},
		{hinge.HardMax, []float32{0, 2000, 999}, 502002, [3]float64{0, 1002, -1002}},
		{hinge.Smooth, []float32{0, 1, 1000}, 0, [3]float64{}},
		{hinge.HardMax, []float32{0, 1, 1000}, 0, [3]float64{}},
	}
	isatest.Each(t, func(t *testing.T) {
		for _, c := range cases {
			grad := newColumn(7, 7, 7)
			actual, err := hinge.Lifted{Margin: 1, Form: c.form}.LossGrad(grad, newColumn(c.z...), []int{0, 0, 1})
			if err != nil || !(math.Abs(actual.Loss-c.loss) <= 1e-6*c.loss) || actual.Pairs != 1 || (actual.Active == 1) != (c.loss > 0) {
				t.Errorf("%v of %v: got %+v and %v, expected %v", c.form, c.z, actual, err, c.loss)
			}
			for i, expected := range c.gradient {
				if !(math.Abs(float64(grad.Data[i])-expected) <= 1e-5*math.Abs(c.gradient[2])) {
					t.Errorf("%v of %v: gradient %v, expected %v", c.form, c.z, grad.Data, c.gradient)
				}
			}
		}
	})
}

func TestLiftedRejectsInvalidInput(t *testing.T) {
	z, labels := newColumn(0, 1, 2), []int{0, 0, 1}
	newPairBatch := func(positive, negative []hinge.Pair) hinge.Batch {
		return hinge.Batch{Z: z, Bank: newColumn(5, 6), Pairs: &hinge.Pairs{Positive: positive, Negative: negative}}
	}
	for _, c := range []struct {
		batch     hinge.Batch
		expected  error
		substring string
	}{
		{hinge.Batch{Z: z, Labels: []int{0, 1, 2}}, hinge.ErrNoPositivePair, ""},
		{hinge.Batch{Z: z, Labels: []int{7, 7, 7}}, hinge.ErrNoNegative, ""},
		{newPairBatch([]hinge.Pair{{I: 0, J: 1}}, []hinge.Pair{}), hinge.ErrNoNegative, ""},
		{hinge.Batch{Z: newColumn(0, 1, float32(math.NaN())), Labels: labels}, hinge.ErrNotFinite, "row 2"},
		{hinge.Batch{Z: z, Labels: labels, Bank: newColumn(0, float32(math.Inf(-1))), BankLabels: []int{0, 0}}, hinge.ErrNotFinite, "bank row 1"},
		{hinge.Batch{Z: z, Labels: labels[:2]}, kernels.ErrShape, "2 labels"},
		{hinge.Batch{Z: z, Labels: labels, Bank: z}, kernels.ErrShape, "bank"},
		{hinge.Batch{Z: newColumn(1, 2), Labels: labels[:2]}, kernels.ErrShape, "grad"},
		{newPairBatch([]hinge.Pair{{I: 0, J: 5}}, nil), hinge.ErrPair, "(0, 5)"},
		{newPairBatch([]hinge.Pair{{I: 1, J: 1}}, nil), hinge.ErrPair, "itself"},
		{newPairBatch([]hinge.Pair{{I: 3, J: 4}}, nil), hinge.ErrPair, "no row of the batch"},
		{newPairBatch([]hinge.Pair{{I: 0, J: 4}}, []hinge.Pair{{I: 4, J: 0}}), hinge.ErrPair, "both"},
	} {
		grad := newColumn(7, 7, 7)
		actual, err := hinge.Lifted{Margin: 1}.Evaluate(t.Context(), grad, c.batch, hinge.LiftedOptions{})
		if !errors.Is(err, c.expected) || !strings.Contains(err.Error(), c.substring) || actual.Loss != 0 {
			t.Errorf("got %+v and %v, expected %v naming %q", actual, err, c.expected, c.substring)
		}
		if c.substring == "" && !slices.Equal(grad.Data, []float32{0, 0, 0}) {
			t.Errorf("%v left the gradient %v", err, grad.Data)
		}
	}
	if _, err := (hinge.Lifted{}).LossGrad(z, z, labels); !errors.Is(err, kernels.ErrOverlap) {
		t.Errorf("grad overlapping z: got error %v, expected ErrOverlap", err)
	}
	for _, l := range []hinge.Lifted{{Margin: math.NaN()}, {Form: 3}, {Scale: -1}, {Scale: math.NaN()}, {Scale: 1e39}} {
		if _, err := l.Loss(z, labels); err == nil {
			t.Errorf("%+v was accepted", l)
		}
	}
}

// checkOnEveryISA checks one batch on every supported ISA, in strided buffers adjacent to guard pages.
func checkOnEveryISA(t *testing.T, l hinge.Lifted, batch hinge.Batch) {
	t.Helper()
	expected, z := evaluateReference(l, batch), batch.Z
	side := guard.Sides[z.Rows%2]
	batch.Z = guard.Matrix(t, side, z.Rows, z.Cols, z.Cols+z.Rows%3, z.Data)
	grad := guard.Matrix(t, side, z.Rows, z.Cols, z.Cols+z.Cols%2, nil)
	isatest.ForEachSupported(func(isa.ISA) { checkLifted(t, l, grad, batch, expected) })
}

func TestLiftedAtEveryTail(t *testing.T) {
	for size := 0; size <= 66; size++ {
		l := hinge.Lifted{Margin: 1, Form: forms[size%3]}
		checkOnEveryISA(t, l, generateBatch(uint64(size), illconditioned.Kinds[size%2*2], 7, size, 2, byLabels))
		checkOnEveryISA(t, hinge.Lifted{Margin: 1, Form: l.Form, Normalize: true}, generateBatch(uint64(size), illconditioned.Kinds[0], 4, size, 2, byLabels))
		if size < 36 || !testing.Short() {
			checkOnEveryISA(t, l, generateBatch(uint64(size), illconditioned.Kinds[0], size+3, 3, 1+size/3, byLabels))
		}
	}
}

func TestLiftedOnIllConditionedRows(t *testing.T) {
	shapes := [][2]int{{13, 5}, {4, 1}, {41, 35}}
	if testing.Short() {
		shapes = shapes[:1]
	}
	var seed uint64
	for _, kind := range illconditioned.Kinds {
		for _, form := range forms {
			for mode := range pairingModeCount {
				for _, shape := range shapes {
					seed++
					batch := generateBatch(seed, kind, shape[0], shape[1], 3, mode)
					if kind.Finite && !hasBankDuplicates(batch) && (mode == byLabels || seed%4 == 0 || !testing.Short()) {
						checkOnEveryISA(t, hinge.Lifted{Margin: 1, Form: form, Normalize: seed%7 < 2}, batch)
					}
				}
			}
		}
	}
}

func TestLiftedScale(t *testing.T) {
	scales := []float64{10, 0.3, 64.1, 1e-30, 1e4, 3e30, 1e-300}
	var seed uint64
	for _, kind := range illconditioned.Kinds {
		for i := 0; i < 21 && kind.Finite; i++ {
			seed++
			batch := generateBatch(seed, kind, 14, 5, 3, pairingMode(seed)%pairingModeCount)
			if !hasBankDuplicates(batch) && (seed%16 == 0 || !testing.Short()) {
				checkOnEveryISA(t, hinge.Lifted{Margin: 1, Scale: scales[i%7], Form: forms[i%3], Normalize: seed%4 == 0}, batch)
			}
		}
	}
	// A check that is independent of the reference: the rows of TestLiftedCases' first case, divided by 4.
	grad := newColumn(7, 7, 7)
	actual, err := hinge.Lifted{Margin: 1, Scale: 4}.LossGrad(grad, newColumn(0, 0.25, 0.375), []int{0, 0, 1})
	if err != nil || !(math.Abs(actual.Loss-1.64395897371) <= 1e-6) || !(math.Abs(float64(grad.Data[1])-4*3.138862199) <= 1e-4) {
		t.Errorf("got %+v, %v and the gradient %v", actual, err, grad.Data)
	}
}

func TestLiftedOnSeveralBlocks(t *testing.T) {
	if testing.Short() {
		checkOnEveryISA(t, hinge.Lifted{Margin: 1}, generateBatch(1, illconditioned.Kinds[0], 200, 2, 150, byLabels))
		return
	}
	for i := range 15 {
		l := hinge.Lifted{Margin: 1, Form: forms[i%3]}
		batch := generateBatch(uint64(i), illconditioned.Kinds[[]int{0, 2, 3, 7, 4}[i/3]], 410, 33, 120, pairingMode(i)%pairingModeCount)
		if !hasBankDuplicates(batch) {
			isatest.ForEachTileKind(func() { checkOnEveryISA(t, l, batch) })
		}
	}
	for _, d := range []int{200, 4100} {
		checkOnEveryISA(t, hinge.Lifted{Margin: 1}, generateBatch(1, illconditioned.Kinds[0], 9, d, 3, byLabels))
		checkOnEveryISA(t, hinge.Lifted{Margin: 1}, generateBatch(1, illconditioned.Kinds[2], 9, d, 3, byLabels))
	}
}

// A barely active hinge is a small difference of large distances, which float32 loses to cancellation.
func TestLiftedNearHingePoint(t *testing.T) {
	for _, form := range forms[:2] {
		batch := generateBatch(5, illconditioned.Kinds[0], 20, 6, 5, byLabels)
		low, high := -10.0, 10.0
		for high-low > 1e-5 {
			if middle := (low + high) / 2; evaluateReference(hinge.Lifted{Margin: middle, Form: form}, batch).Active > 0 {
				high = middle
			} else {
				low = middle
			}
		}
		checkOnEveryISA(t, hinge.Lifted{Margin: high, Form: form}, batch)
	}
}

// Unit rows within 1e-12 of each other count as equal on every code path, and those slightly further apart do not.
func TestNormalizedRowsThatAlmostCoincide(t *testing.T) {
	for i, separation := range []float64{3e-14, 3e-13, 3e-12, 3e-11, 1e-9, 1e-7} {
		for _, form := range forms {
			z := kernels.NewMatrix(6, 2)
			for r, angle := range []float64{0, separation, 1e-6, 2e-6, 5e-6, 1e-6 * float64(7+i%2*1e6)} {
				z.Row(r)[0], z.Row(r)[1] = 63000, float32(63000*angle)
			}
			for _, labels := range [][]int{{0, 0, 1, 1, 0, 1}, {0, 1, 0, 1, 0, 1}} {
				checkOnEveryISA(t, hinge.Lifted{Margin: 1, Form: form, Normalize: true}, hinge.Batch{Z: z, Labels: labels})
			}
		}
	}
}

// On batches of this size, the gradient's matrix product uses int16 on processors where that is faster.
func TestLiftedOnSmallClasses(t *testing.T) {
	if testing.Short() {
		t.Skip("slow under emulation")
	}
	for i := range 6 {
		l := hinge.Lifted{Margin: 1, Form: forms[i%3], Normalize: i >= 3, Scale: float64(i)}
		checkOnEveryISA(t, l, generateBatch(uint64(i), illconditioned.Kinds[i%2], 260, 64+i*3, 90, pairingMode(i)%pairingModeCount))
	}
}

func TestBankContainingBatch(t *testing.T) {
	for _, mode := range []pairingMode{withBank, listedPositives} {
		original := generateBatch(4, illconditioned.Kinds[0], 30, 4, 3, mode)
		withCopies := original
		withCopies.Bank = kernels.Matrix{Rows: 30, Cols: 4, Stride: 4, Data: slices.Concat(original.Bank.Data, original.Z.Data)}
		withCopies.BankLabels = slices.Concat(original.BankLabels, original.Labels)
		l := hinge.Lifted{Margin: 1}
		checkLifted(t, l, kernels.NewMatrix(original.Z.Rows, 4), withCopies, evaluateReference(l, original))
	}
}

func TestLiftedWorkersGiveTheSameBits(t *testing.T) {
	if testing.Short() && !guard.Race {
		t.Skip("slow under emulation")
	}
	for i, form := range forms {
		l, batch := hinge.Lifted{Margin: 1, Form: form}, generateBatch(3, illconditioned.Kinds[i%2*4], 1000, 64, []int{250, 7, 250}[i], pairingMode(i%2))
		serialGrad, parallelGrad := kernels.NewMatrix(batch.Z.Rows, 64), kernels.NewMatrix(batch.Z.Rows, 64)
		var reports []float64
		expected, err := l.Evaluate(t.Context(), serialGrad, batch, hinge.LiftedOptions{})
		actual, parallelErr := l.Evaluate(t.Context(), parallelGrad, batch, hinge.LiftedOptions{Workers: 4, Progress: func(done float64) { reports = append(reports, done) }})
		if err != nil || parallelErr != nil || actual != expected || !slices.Equal(serialGrad.Data, parallelGrad.Data) {
			t.Errorf("%v: %+v and %v with 1 worker, %+v and %v with 4", form, expected, err, actual, parallelErr)
		}
		if !slices.IsSorted(reports) || reports[len(reports)-1] != 1 {
			t.Errorf("%v: progress was %v, expected a non-decreasing sequence that ends in 1", form, reports)
		}
	}
}

func TestLiftedStopsWhenCancelled(t *testing.T) {
	if testing.Short() && !guard.Race {
		t.Skip("slow under emulation")
	}
	batch, grad := generateBatch(1, illconditioned.Kinds[0], 1000, 40, 7, byLabels), kernels.NewMatrix(1000, 40)
	for _, stopAt := range []float64{0, 0.3} {
		for _, workers := range []int{1, 2} {
			ctx, cancel := context.WithCancel(t.Context())
			cancelled := false
			_, err := hinge.Lifted{Margin: 1}.Evaluate(ctx, grad, batch, hinge.LiftedOptions{Workers: workers, Progress: func(done float64) {
				if done > stopAt && done < 1 {
					cancelled = true
					cancel()
				}
			}})
			if cancelled != errors.Is(err, context.Canceled) || workers == 1 && !cancelled {
				t.Errorf("cancelled %v at %g with %d workers: %v", cancelled, stopAt, workers, err)
			}
			cancel()
		}
	}
}

func TestLiftedWorkspaceIsReusableAfterProgressPanic(t *testing.T) {
	if testing.Short() && !guard.Race {
		t.Skip("slow under emulation")
	}
	l, batch := hinge.Lifted{Margin: 1}, generateBatch(1, illconditioned.Kinds[0], 800, 64, 200, byLabels)
	expected, actual := kernels.NewMatrix(800, 64), kernels.NewMatrix(800, 64)
	opts := hinge.LiftedOptions{Workers: 3, Workspace: new(hinge.LiftedWorkspace)}
	if _, err := l.Evaluate(t.Context(), expected, batch, opts); err != nil {
		t.Fatal(err)
	}
	for _, stopAt := range []float64{0, 0.1, 0.5} {
		failing := opts
		failing.Progress = func(done float64) {
			if done > stopAt {
				panic("from Progress")
			}
		}
		func() {
			defer func() {
				if r := recover(); r != "from Progress" {
					t.Errorf("at %g: recovered %v", stopAt, r)
				}
			}()
			_, _ = l.Evaluate(t.Context(), actual, batch, failing)
		}()
		if _, err := l.Evaluate(t.Context(), actual, batch, opts); err != nil || !slices.Equal(actual.Data, expected.Data) {
			t.Errorf("after a panic at %g, the gradient differs or the error is not nil: %v", stopAt, err)
		}
	}
}

func TestLiftedDoesNotAllocate(t *testing.T) {
	if guard.Race {
		t.Skip("the race detector empties pools")
	}
	for mode := range pairingModeCount {
		batch := generateBatch(2, illconditioned.Kinds[2], 12, 3, 3, mode)
		grad := kernels.NewMatrix(batch.Z.Rows, 3)
		allocations := testing.AllocsPerRun(2, func() {
			for i, form := range forms {
				z, g, labels := [3]float32{0, 1, 1.5}, [3]float32{}, [3]int{0, 0, 1} // these must stay on the stack
				l := hinge.Lifted{Margin: 1, Form: form, Normalize: i == 1}
				_, err := l.LossGrad(newColumn(g[:]...), newColumn(z[:]...), labels[:])
				_, batchErr := l.Evaluate(t.Context(), grad, batch, hinge.LiftedOptions{})
				if err != nil || batchErr != nil {
					t.Fatal(err, batchErr)
				}
			}
		})
		if allocations != 0 {
			t.Errorf("pairing %d: %g allocations", mode, allocations)
		}
	}
}
