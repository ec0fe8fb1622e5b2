package lifted

import (
	"math"
	"testing"

	"github.com/hinge/hinge/internal/illconditioned"
	"github.com/hinge/hinge/internal/isa"
	"github.com/hinge/hinge/internal/isa/isatest"
	"github.com/hinge/hinge/internal/matrix"
)

// compareStrategies evaluates the gradient without and with int16. It returns the final strategy of the int16 run, and the
// difference between the gradients in relative Frobenius norm.
func compareStrategies(t *testing.T, loss Loss, in *Input) (finalStrategy strategy, relativeError float64) {
	t.Helper()
	defer func(original func() bool) { isInt16Faster = original }(isInt16Faster)
	var e Evaluator
	var gradients [2][]float32
	for i := range gradients {
		isInt16Faster = func() bool { return i == 1 && (isa.Active != isa.AVX512 || isa.HasInt8Dot[isa.AVX512]) }
		gradients[i] = make([]float32, in.Z.Rows*in.Z.Cols)
		grad := matrix.Matrix{Rows: in.Z.Rows, Cols: in.Z.Cols, Stride: in.Z.Cols, Data: gradients[i]}
		if _, err := e.Evaluate(t.Context(), loss, grad, in, 1, nil); err != nil {
			t.Fatal(err)
		}
	}
	var errorNorm, expectedNorm float64
	for k, expected := range gradients[0] {
		if actual := gradients[1][k]; actual != expected {
			errorNorm = math.Hypot(errorNorm, float64(actual)-float64(expected))
		}
		expectedNorm = math.Hypot(expectedNorm, float64(expected))
	}
	return e.gradient.strategy, errorNorm / (expectedNorm + 1e-37)
}

func newLabeledInput(classSize int, z matrix.Matrix) *Input {
	in := &Input{Z: z, Labels: make([]int, z.Rows)}
	for i := range in.Labels {
		in.Labels[i] = i / classSize
	}
	return in
}

func TestNormalRowsAreQuantized(t *testing.T) {
	z := matrix.Matrix(findKind("normal").Rows(1, 210, 65))
	isatest.Each(t, func(t *testing.T) {
		if isa.Active == isa.AVX512 && !isa.HasInt8Dot[isa.AVX512] || isa.Active == isa.Generic && testing.Short() {
			t.Skip("avx512 needs VNNI, and generic is too slow for -short")
		}
		finalStrategy, relativeError := compareStrategies(t, Loss{Margin: 1, Scale: 1}, newLabeledInput(4, z))
		if finalStrategy != inInt16 || !(relativeError >= 3e-6 && relativeError <= 3e-5) {
			t.Errorf("got strategy %d and relative error %.2g, expected inInt16 and an error in [3e-6, 3e-5]", finalStrategy, relativeError)
		}
	})
}

// If each class consists of rows and their negations, the positive pairs' terms cancel, and the gradient norm is far below
// its estimate.
func TestQuantizationFallsBackForSmallGradient(t *testing.T) {
	if testing.Short() || isa.Active == isa.Generic || isa.Active == isa.AVX512 && !isa.HasInt8Dot[isa.AVX512] {
		t.Skip("slow under emulation and without SIMD; avx512 needs VNNI")
	}
	z := matrix.Matrix(findKind("normal").Rows(1, 768, 128))
	for i := 1; i < z.Rows; i += 2 {
		for k, v := range z.Row(i - 1) {
			z.Row(i)[k] = -v
		}
	}
	finalStrategy, relativeError := compareStrategies(t, Loss{Margin: 1, Scale: 1}, newLabeledInput(16, z))
	if finalStrategy != inFloat32 || relativeError != 0 {
		t.Errorf("got strategy %d and relative error %.2g, expected inFloat32 and 0", finalStrategy, relativeError)
	}
}

// FuzzQuantization checks the int16 product against its error budget. With few distinct rows, the errors would be correlated
// without the dither.
func FuzzQuantization(f *testing.F) {
	for kind := range uint8(len(illconditioned.Kinds)) {
		if kind == 0 || !testing.Short() { // the first seed is the smallest, and is fast under emulation
			f.Add(uint64(kind), kind, uint16(kind)*29, kind*3, kind%5, kind%4*5, kind%3*70, float32(1+kind%2), kind%3 == 1, kind%4 == 1)
		}
	}
	f.Fuzz(func(t *testing.T, seed uint64, kindIndex uint8, n uint16, d, size, distinct, bank uint8, scale float32, generalized, normalize bool) {
		kind := illconditioned.Kinds[int(kindIndex)%len(illconditioned.Kinds)]
		if !kind.Finite || !(scale > 0 && scale < 1e30) {
			return
		}
		z := matrix.Matrix(kind.Rows(seed, minQuantizedRows+int(n%500)+int(bank), minQuantizedCols+int(d%90)))
		for i := int(distinct); i < z.Rows && distinct > 0; i++ {
			copy(z.Row(i), z.Row(i%int(distinct)))
		}
		in, batch := newLabeledInput(2+int(size%30), z), z.Rows-int(bank)
		in.Z, in.Bank, in.Labels, in.BankLabels = z.Slice(0, batch), z.Slice(batch, z.Rows), in.Labels[:batch], in.Labels[:bank]
		loss := Loss{Margin: 1, Scale: float64(scale), Normalize: normalize}
		if generalized {
			loss.Form = Generalized
		}
		isatest.ForEachSupported(func(instructionSet isa.ISA) {
			if instructionSet == isa.Generic {
				return // slow; TestNormalRowsAreQuantized covers it
			}
			if _, relativeError := compareStrategies(t, loss, in); !(relativeError <= 6e-5) {
				t.Errorf("%v: relative error %.2g against float32, expected at most 6e-5", instructionSet, relativeError)
			}
		})
	})
}
