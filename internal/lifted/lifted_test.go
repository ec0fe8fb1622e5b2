package lifted

import (
	"slices"
	"testing"

	"github.com/hinge/hinge/internal/illconditioned"
	"github.com/hinge/hinge/internal/matrix"
)

// Package hinge compares the results with float64. These tests check the caching, and which strategy is chosen.

func findKind(name string) illconditioned.Kind {
	return illconditioned.Kinds[slices.IndexFunc(illconditioned.Kinds, func(k illconditioned.Kind) bool { return k.Name == name })]
}

func evaluateKind(t *testing.T, e *Evaluator, loss Loss, kind string, n, d int) (Result, []float32) {
	t.Helper()
	in := Input{Z: matrix.Matrix(findKind(kind).Rows(1, n, d)), Labels: make([]int, n)}
	for i := range in.Labels {
		in.Labels[i] = i % 7
	}
	grad := matrix.Matrix{Rows: n, Cols: d, Stride: d, Data: make([]float32, n*d)}
	result, err := e.Evaluate(t.Context(), loss, grad, &in, 1, nil)
	if err != nil {
		t.Fatal(err)
	}
	return result, grad.Data
}

func TestRecomputedBlocksMatchCachedBlocks(t *testing.T) {
	if testing.Short() {
		t.Skip("slow under emulation")
	}
	defer func(original int) { cacheFloats = original }(cacheFloats)
	for form := Smooth; form <= Generalized; form++ {
		for _, kind := range []string{"normal", "spread", "mixed-scales"} {
			var gradients [2][]float32
			var results [2]Result
			for i, blocks := range []int{2, 100} {
				cacheFloats = blocks * blockRows * (blockRows + 2*matrix.CacheLineFloats)
				results[i], gradients[i] = evaluateKind(t, new(Evaluator), Loss{Margin: 1, Scale: 1, Form: form}, kind, 600, 9)
			}
			if results[0] != results[1] || !slices.Equal(gradients[0], gradients[1]) {
				t.Errorf("form %d on %s rows: %+v with two blocks cached, %+v with all", form, kind, results[0], results[1])
			}
		}
	}
}

// The float64 fallback is many times slower, so ill-conditioned data must use it only if float32 cannot represent the differences.
func TestIllConditionedRowsStayInFloat32(t *testing.T) {
	for _, kind := range illconditioned.Kinds {
		for form := Smooth; form <= Generalized && kind.Finite; form++ {
			var e Evaluator
			evaluateKind(t, &e, Loss{Margin: 1, Scale: 1, Form: form}, kind.Name, 48, 16)
			beyondFloat32 := kind.Name == "mixed-scales" || kind.Name == "huge-column"
			if usedFloat64 := e.fallback.e != nil; usedFloat64 != beyondFloat32 {
				t.Errorf("form %d on %s rows: usedFloat64 = %v, expected %v", form, kind.Name, usedFloat64, beyondFloat32)
			}
			if kind.Name == "normal" && (e.gradient.strategy == byDifferences || e.negative.shifted != (form == HardMax)) {
				t.Errorf("form %d used direct differences or shifted sums on normal rows", form)
			}
		}
	}
}

func TestOversizedScratchIsReleased(t *testing.T) {
	if testing.Short() {
		t.Skip("slow under emulation")
	}
	var e Evaluator
	evaluateKind(t, &e, Loss{Margin: 1, Scale: 1}, "normal", 2500, 4)
	for call := 1; call <= 64; call++ {
		evaluateKind(t, &e, Loss{Margin: 1, Scale: 1}, "normal", 16, 4)
		if retained := cap(e.grid.slots) > 1<<20; retained != (call < 64) {
			t.Fatalf("after %d small calls, retained = %v, expected the large scratch to be released by call 64", call, retained)
		}
	}
}
