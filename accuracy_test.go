package hinge_test

import (
	"errors"
	"flag"
	"math"
	"runtime"
	"testing"

	"github.com/hinge/hinge"
	"github.com/hinge/hinge/internal/illconditioned"
	"github.com/hinge/hinge/internal/isa"
	"github.com/hinge/hinge/internal/isa/isatest"
	"github.com/hinge/hinge/internal/reference"
	"github.com/hinge/hinge/kernels"
)

var accuracySeeds = flag.Int("accuracy", 0, "seeds for TestWorstErrors")

// TestWorstErrors logs the figures of docs/accuracy.md.
func TestWorstErrors(t *testing.T) {
	if *accuracySeeds == 0 {
		t.Skip("run with -accuracy SEEDS")
	}
	type worstCase struct {
		errorRatio float64
		kind       string
	}
	isatest.Each(t, func(t *testing.T) {
		results := map[string]worstCase{}
		for seed := range uint64(*accuracySeeds) {
			for _, kind := range illconditioned.Kinds {
				recordError := func(result string, errorRatio float64) {
					if errorRatio > results[result].errorRatio {
						results[result] = worstCase{errorRatio, kind.Name}
					}
				}
				d := []int{3, 64, 128, 784, 4096}[seed%5]
				rows := kernels.Matrix(kind.Rows(seed, 72, d))
				a, b, dst := rows.Slice(0, 36), rows.Slice(36, 72), kernels.NewMatrix(36, 36)
				for metric := kernels.Euclidean; metric <= kernels.Dot && kind.Name != "denormal"; metric++ {
					isatest.ForEachTileKind(func() {
						err := kernels.Distances(dst, a, b, metric)
						errorRatio, violation := reference.CheckDistances(dst, a, b, metric)
						if err := errors.Join(err, violation); err != nil {
							t.Fatal(err)
						}
						recordError(metric.String(), errorRatio)
					})
				}
				recordError("logsumexp", reference.LogSumExpError(kernels.LogSumExp(rows.Data), rows.Data))
				for i := 0; i < len(forms) && kind.Finite; i++ {
					n, classes := 64, 8
					if d == 64 { // large enough for the int16 gradient kernel
						n, classes = 200, 64
					}
					l, batch := hinge.Lifted{Margin: 1, Form: forms[i]}, generateBatch(seed, kind, n, min(d, 784), classes, byLabels)
					lossError, gradientError := checkLifted(t, l, kernels.NewMatrix(n, batch.Z.Cols), batch, evaluateReference(l, batch))
					recordError("loss", lossError)
					recordError("gradient", gradientError)
				}
			}
		}
		for _, result := range []string{"euclidean", "squared", "cosine", "dot", "logsumexp", "loss", "gradient"} {
			t.Logf("%-10s %.3f of the bound, on %s rows", result, results[result].errorRatio, results[result].kind)
		}
		if results["logsumexp"].errorRatio > 1 {
			t.Error("the error of log-sum-exp exceeds its bound")
		}
	})
}

// Some kernels enable flush-to-zero while they run. If one did not restore the mode, the thread's own arithmetic would lose denormals.
func TestKernelsRestoreDenormalMode(t *testing.T) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	z := kernels.Matrix(illconditioned.Kinds[0].Rows(1, 9, 5))
	isatest.ForEachSupported(func(activeISA isa.ISA) {
		for _, form := range forms {
			_, err := hinge.Lifted{Margin: 1, Form: form}.LossGrad(kernels.NewMatrix(9, 5), z, makeLabels(9, labelByFours))
			err = errors.Join(err, kernels.Distances(kernels.NewMatrix(1, 9), z.Slice(0, 1), z, kernels.Euclidean), kernels.Softmax(make([]float32, 5), z.Row(0), 1))
			if err != nil {
				t.Fatal(err)
			}
		}
		if math.Float32bits(divideByTwo(0x1p-126)) != 1<<22 || math.Float32bits(divideByTwo(0x1p-147)) != 2 {
			t.Errorf("%v left flush-to-zero enabled", activeISA)
		}
	})
}

//go:noinline
func divideByTwo(x float32) float32 { return x / 2 }
