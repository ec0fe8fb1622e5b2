package multiclass_test

import (
	"os"
	"strconv"
	"testing"

	"github.com/hinge/hinge/format"
	"github.com/hinge/hinge/internal/modeltest"
	"github.com/hinge/hinge/kernels"
	"github.com/hinge/hinge/model/internal/datatest"
	"github.com/hinge/hinge/model/internal/lineartest"
	"github.com/hinge/hinge/model/multiclass"
)

func newOptionsWithoutBias(c float64) multiclass.Options {
	opts := newOptionsWithC(c)
	opts.NoBias = true
	return opts
}

// The dual objectives are from LIBLINEAR 2.3 with -s 4 -e 0.01.
var liblinearRuns = []struct {
	name    string
	c, dual float64
}{{"dna", 0.1, 18.5407}, {"dna", 1, 50.6681}, {"pendigits", 0.1, 238.161}, {"pendigits", 1, 1370.99}}

func TestObjectivesMatchLIBLINEAR(t *testing.T) {
	for _, run := range liblinearRuns {
		data, _ := datatest.LoadSplit(t, run.name)
		_, actual := trainModel(t, data.Sparse, data.IDs, newOptionsWithoutBias(run.c))
		if !(actual.Primal >= run.dual && actual.Primal <= run.dual*1.0011 && actual.Dual <= run.dual*1.0001) {
			t.Errorf("%+v: got %+v", run, actual.Certificate)
		}
	}
}

func TestPendigitsAtAnyScale(t *testing.T) {
	data, test := datatest.LoadSplit(t, "pendigits")
	checkAccuracy := func(opts multiclass.Options, expected float64) {
		m, _ := trainModel(t, data.Sparse, data.IDs, opts)
		predicted := modeltest.Must[[]int](t)(m.PredictBatchSparse(t.Context(), nil, test.Sparse, 1))
		if actual := lineartest.ComputeAccuracy(predicted, test.IDs); actual < expected {
			t.Errorf("C %v: accuracy %v, expected at least %v", opts.C, actual, expected)
		}
	}
	checkAccuracy(newOptionsWithC(1), 0.908)
	for _, values := range [][]float32{data.Sparse.Value, test.Sparse.Value} {
		for k := range values {
			values[k] *= 100 // restores the original, unscaled coordinates
		}
	}
	checkAccuracy(multiclass.Options{}, 0.905)
	checkAccuracy(newOptionsWithC(1), 0.89)
}

func loadFashion(tb testing.TB, split string) (kernels.Matrix, []int) {
	const directory = "/usr/share/datasets/fashion-mnist/"
	if _, err := os.Stat(directory); err != nil || testing.Short() {
		tb.Skip("requires Debian's dataset-fashion-mnist; skipped with -short")
	}
	images := modeltest.Must[*format.Data](tb)(format.Load(directory+split+"-images-idx3-ubyte.gz", format.Options{}))
	_, labels := format.Classes(modeltest.Must[[]string](tb)(format.LoadLabels(directory+split+"-labels-idx1-ubyte.gz", images.Rows(), "")))
	return images.Dense, labels
}

func TestFashionMNIST(t *testing.T) {
	x, labels := loadFashion(t, "train")
	m, result := trainModel(t, x, labels, newOptionsWithoutBias(0.01))
	x, labels = loadFashion(t, "t10k")
	const liblinearPrimal = 218.98
	accuracy := lineartest.ComputeAccuracy(predictClasses(t, m, x), labels)
	if !(result.Dual <= liblinearPrimal && result.Dual >= 0.998*liblinearPrimal && accuracy >= 0.842) {
		t.Errorf("%+v with accuracy %v", result.Certificate, accuracy)
	}
}

func BenchmarkTrain(b *testing.B) {
	for _, run := range liblinearRuns {
		b.Run(run.name+"/C="+strconv.FormatFloat(run.c, 'g', -1, 64), func(b *testing.B) {
			data, _ := datatest.LoadSplit(b, run.name)
			for b.Loop() {
				trainModel(b, data.Sparse, data.IDs, newOptionsWithoutBias(run.c))
			}
		})
	}
	b.Run("fashion", func(b *testing.B) {
		x, labels := loadFashion(b, "train")
		for b.Loop() {
			trainModel(b, x, labels, newOptionsWithoutBias(0.01))
		}
	})
}
