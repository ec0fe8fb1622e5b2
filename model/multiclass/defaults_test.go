package multiclass_test

import (
	"errors"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/hinge/hinge"
	"github.com/hinge/hinge/internal/guard"
	"github.com/hinge/hinge/internal/modeltest"
	"github.com/hinge/hinge/kernels"
	"github.com/hinge/hinge/model/internal/datatest"
	"github.com/hinge/hinge/model/internal/lineartest"
	"github.com/hinge/hinge/model/linear"
	"github.com/hinge/hinge/model/multiclass"
)

// generateSignalAndIndicator returns rows whose first column, before distort is applied, separates two classes with
// accuracy 0.977. The second column is a random indicator.
func generateSignalAndIndicator(seed uint64, rows int, distort func(i int, x float64) float64) (kernels.Matrix, []int) {
	rng := rand.New(rand.NewPCG(seed, 0))
	x, labels := kernels.NewMatrix(rows, 2), make([]int, rows)
	for i := range labels {
		labels[i] = i % 2
		copy(x.Row(i), []float32{float32(distort(i, rng.NormFloat64()+float64(4*labels[i]-2))), float32(rng.IntN(2))})
	}
	return x, labels
}

// replaceEvery returns a distortion that sets every period-th row to value.
func replaceEvery(period int, value float64) func(int, float64) float64 {
	return func(i int, x float64) float64 {
		if i%period == 0 {
			return value
		}
		return x
	}
}

func TestDefaultsHandleIllConditionedColumns(t *testing.T) {
	for name, distort := range map[string]func(i int, x float64) float64{
		"outlier with the wrong sign": replaceEvery(1000, 999),
		"MaxFloat32":                  replaceEvery(1000, math.MaxFloat32),
		"sentinels":                   replaceEvery(49, -9999),
		"log-normal":                  func(_ int, x float64) float64 { return math.Exp(1.5 * x) },
		"small":                       func(_ int, x float64) float64 { return x / 1000 },
		"low variance":                func(_ int, x float64) float64 { return 3 + x/100 },
		"timestamp":                   func(_ int, x float64) float64 { return 1.7e9 + 1e5*x },
	} {
		x, labels := generateSignalAndIndicator(1, 200, distort)
		test, testLabels := generateSignalAndIndicator(2, 1000, distort)
		for _, rows := range []any{x, lineartest.ConvertToSparse(x)} {
			m, result := trainModel(t, rows, labels, multiclass.Options{})
			actual, tuning := lineartest.ComputeAccuracy(predictClasses(t, m, test.Slice(1, 1000)), testLabels[1:]), result.Tuning
			if actual < 0.95 || !(math.Abs(tuning.Score-actual) <= 0.04) || tuning.Baseline != 0.5 || tuning.C != result.C {
				t.Errorf("%s, %T: accuracy %v after %+v", name, rows, actual, tuning)
			}
			if testing.Short() {
				break
			}
		}
	}
}

func TestDefaultsHandleFrequentSentinels(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 0))
	x, labels := lineartest.GenerateRows(1, 1100, 31), make([]int, 1100)
	for i := range labels {
		row := x.Row(i)
		labels[i], row[0] = i%2, 1.7e9+1e6*(row[0]+float32(4*(i%2)))
		for j := 1; j < len(row); j++ {
			row[j] *= 1e-2
			if rng.IntN(20) == 0 {
				row[j] = -9999
			}
		}
	}
	m, result := trainModel(t, x.Slice(0, 100), labels[:100], multiclass.Options{})
	if actual := lineartest.ComputeAccuracy(predictClasses(t, m, x.Slice(100, 1100)), labels[100:]); actual < 0.85 {
		t.Errorf("accuracy %v after %+v", actual, result.Tuning)
	}
}

func TestDefaultsTuneOnEightRows(t *testing.T) {
	x := kernels.Matrix{Rows: 8, Cols: 2, Stride: 2, Data: []float32{.001, 1, .005, 1, .002, 0, .006, 0, .001, 0, .005, 0, .002, 1, .006, 1}}
	labels := []int{0, 1, 0, 1, 0, 1, 0, 1}
	if m, result := trainModel(t, x, labels, multiclass.Options{}); !slices.Equal(predictClasses(t, m, x), labels) || result.Tuning.HeldOut != 8 {
		t.Errorf("predictions %v after %+v", predictClasses(t, m, x), result.Tuning)
	}
}

func TestOverlappingClassesFallBackToLogisticLoss(t *testing.T) {
	if testing.Short() {
		t.Skip("skipped with -short")
	}
	rng := rand.New(rand.NewPCG(1, 0))
	x, labels := kernels.NewMatrix(4000, 1), make([]int, 4000)
	for i := range labels {
		labels[i] = i % 5
		x.Data[i] = float32(rng.NormFloat64() + 0.4*float64(labels[i])) // the Bayes accuracy is 0.327
	}
	m, result := trainModel(t, x.Slice(0, 1000), labels[:1000], multiclass.Options{})
	if actual := lineartest.ComputeAccuracy(predictClasses(t, m, x.Slice(1000, 4000)), labels[1000:]); actual < 0.31 || m.Loss() != hinge.Logistic {
		t.Errorf("accuracy %v with the %v loss after %+v", actual, m.Loss(), result.Tuning)
	}
	if m, _ := trainModel(t, x.Slice(0, 1000), labels[:1000], multiclass.Options{Loss: hinge.MaxMargin}); m.Loss() != hinge.MaxMargin {
		t.Errorf("Options.Loss is MaxMargin, but the model's loss is %v", m.Loss())
	}
	if m, _ := trainModel(t, x.Slice(0, 100), labels[:100], newOptionsWithC(0.1)); m.Loss() != hinge.MaxMargin {
		t.Errorf("with C set, got loss %v, expected MaxMargin", m.Loss())
	}
}

func TestBalanceImprovesMinorityRecall(t *testing.T) {
	rng := rand.New(rand.NewPCG(3, 0))
	x, labels := kernels.NewMatrix(500, 1), make([]int, 500)
	for i := range labels {
		labels[i] = i / 480
		x.Data[i] = float32(rng.NormFloat64() + 1.7*float64(labels[i]))
	}
	unbalanced, _ := trainModel(t, x, labels, multiclass.Options{})
	balanced, result := trainModel(t, x, labels, multiclass.Options{Balance: true})
	computeRecall := func(m *multiclass.Model, from, to int) float64 {
		return lineartest.ComputeAccuracy(predictClasses(t, m, x.Slice(from, to)), labels[from:to])
	}
	unbalancedRecall := computeRecall(unbalanced, 480, 500)
	majorityRecall, minorityRecall := computeRecall(balanced, 0, 480), computeRecall(balanced, 480, 500)
	if unbalancedRecall > 0.4 || min(majorityRecall, minorityRecall) < 0.7 || !(math.Abs(result.Tuning.Baseline-0.5) <= 1e-9) {
		t.Errorf("minority recall is %v without Balance and %v with it; tuning %+v", unbalancedRecall, minorityRecall, result.Tuning)
	}
}

func TestNamedRows(t *testing.T) {
	rows := linear.Named([][]string{{"goal", "match"}, {"vote"}, {"match"}, {"vote", "law"}})
	trained, _, err := multiclass.TrainRows(t.Context(), rows, []int{0, 1, 0, 1}, multiclass.Options{})
	if err != nil {
		t.Fatal(err)
	}
	m := modeltest.Must[*multiclass.Model](t)(multiclass.FromFile(trained.File()))
	unseen := linear.Named([][]string{append(slices.Repeat([]string{"unknown"}, 70), "vote"), {"match", "new"}})
	actual, err := m.PredictRows(t.Context(), nil, unseen, 1)
	if err != nil || !slices.Equal(actual, []int{1, 0}) || !slices.Equal(m.FeatureNames(), []string{"goal", "match", "vote", "law"}) {
		t.Errorf("got %v and error %v, with the features %v", actual, err, m.FeatureNames())
	}
	if !guard.Race {
		if allocs := testing.AllocsPerRun(10, func() { actual, _ = m.PredictRows(t.Context(), actual[:0], unseen, 1) }); allocs > 0 {
			t.Errorf("got %v allocations, expected 0", allocs)
		}
	}
	if _, err := m.BestRow(nil, unseen, 2, 1); !errors.Is(err, kernels.ErrShape) {
		t.Errorf("row index out of range: got error %v, expected ErrShape", err)
	}
	unnamedModel, _ := trainModel(t, kernels.NewMatrix(2, 1), []int{0, 1}, newOptionsWithC(1))
	if _, err := unnamedModel.PredictRows(t.Context(), nil, unseen, 1); !errors.Is(err, kernels.ErrShape) {
		t.Errorf("model without feature names: got error %v, expected ErrShape", err)
	}
}

func TestDefaultsOnPublicData(t *testing.T) {
	for name, expected := range map[string]float64{"dna": 0.95, "pendigits": 0.915, "reuters": 0.935} {
		data, test := datatest.LoadSplit(t, name)
		m, result := trainModel(t, data.Sparse, data.IDs, multiclass.Options{})
		predicted := modeltest.Must[[]int](t)(m.PredictBatchSparse(t.Context(), nil, test.Sparse, 1))
		if actual := lineartest.ComputeAccuracy(predicted, test.IDs); actual < expected {
			t.Errorf("%s: accuracy %v, expected at least %v, after %+v", name, actual, expected, result.Tuning)
		}
	}
}
