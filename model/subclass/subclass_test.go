package subclass_test

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/hinge/hinge"
	"github.com/hinge/hinge/format"
	"github.com/hinge/hinge/internal/modeltest"
	"github.com/hinge/hinge/kernels"
	"github.com/hinge/hinge/model/internal/lineartest"
	"github.com/hinge/hinge/model/subclass"
	"github.com/hinge/hinge/modelfile"
)

// generateXOR returns rows around the corners (±5, ±5), with label 1 where the signs differ.
func generateXOR(seed uint64, n int) (kernels.Matrix, []int) {
	x, labels := lineartest.GenerateRows(seed, n, 2), make([]int, n)
	for i := range labels {
		x.Row(i)[0] += float32(10*(i&1) - 5)
		x.Row(i)[1] += float32(5*(i&2) - 5)
		labels[i] = (i ^ i>>1) & 1
	}
	return x, labels
}

func trainModel(tb testing.TB, x kernels.Matrix, labels []int, opts subclass.Options) *subclass.Model {
	tb.Helper()
	m, result, err := subclass.Train(tb.Context(), x, labels, opts)
	if err != nil || result.Stop != hinge.Converged {
		tb.Fatalf("training: %v, error %v", result.Stop, err)
	}
	return m
}

func computeAccuracy(predictions []subclass.Prediction, labels []int) float64 {
	correctCount := 0
	for i, p := range predictions {
		if p.Class == labels[i] {
			correctCount++
		}
	}
	return float64(correctCount) / float64(len(labels))
}

func TestLearnsXOR(t *testing.T) {
	x, labels := generateXOR(1, 80)
	test, testLabels := generateXOR(2, 40)
	requirePredictions := modeltest.Must[[]subclass.Prediction](t)
	opts := subclass.Options{Subclasses: 2}
	opts.WarmStart = trainModel(t, x, labels, opts)
	dense := requirePredictions(opts.WarmStart.PredictBatch(t.Context(), nil, test, 2))
	if computeAccuracy(dense, testLabels) < 1 || dense[0] == dense[3] || !slices.Equal(dense[:36], dense[4:]) {
		t.Errorf("each corner should have its own subclass: %v", dense)
	}
	m, _, err := subclass.TrainSparse(t.Context(), lineartest.ConvertToSparse(x), labels, opts)
	if err != nil {
		t.Fatal(err)
	}
	if sparse := requirePredictions(m.PredictBatchSparse(t.Context(), nil, lineartest.ConvertToSparse(test), 1)); !slices.Equal(sparse, dense) {
		t.Errorf("a warm start on sparse rows gives %v", sparse)
	}
}

func TestTrainRejectsInvalidInput(t *testing.T) {
	x, labels := generateXOR(1, 8)
	for message, opts := range map[string]subclass.Options{
		"-1 subclasses":   {Subclasses: -1},
		"1 feature names": {FeatureNames: []string{"x"}},
		"has label 1":     {ClassNames: []string{"only"}},
	} {
		if _, _, err := subclass.Train(t.Context(), x, labels, opts); err == nil || !strings.Contains(err.Error(), message) {
			t.Errorf("got %v, expected %q", err, message)
		}
	}
	if _, _, err := subclass.Train(t.Context(), kernels.NewMatrix(8, 2), labels, subclass.Options{}); !errors.Is(err, hinge.ErrDegenerate) {
		t.Errorf("identical rows: got error %v, expected ErrDegenerate", err)
	}
}

func TestSavedModel(t *testing.T) {
	m := modeltest.LoadSavedModel(t, modelfile.Parse, modelfile.New, subclass.FromFile)
	if actual, err := m.PredictSparse([]int32{0, 1, 7}, []float32{5, -5, 100}); err != nil || m.ClassNames()[actual.Class] != "differ" {
		t.Errorf("got %v, error %v", actual, err)
	}
	x, _ := generateXOR(3, 8)
	modeltest.CheckConcurrentPrediction(t, x.Rows, func() func(int) (*[]subclass.Prediction, error) {
		var predictions []subclass.Prediction
		return func(i int) (*[]subclass.Prediction, error) {
			prediction, err := m.Predict(x.Row(i))
			if err == nil {
				predictions, err = m.PredictBatch(t.Context(), append(predictions[:0], prediction), x, 1)
			}
			return &predictions, err
		}
	})
}

func readPendigits(tb testing.TB, split string) (kernels.Matrix, []int) {
	data := modeltest.Must[*format.Data](tb)(format.Load(modeltest.GetDataPath(tb, "pendigits/"+split+".svm"), format.Options{Labelled: true}))
	_, labels := format.Classes(data.Labels)
	return modeltest.Must[kernels.Matrix](tb)(data.Matrix()), labels
}

func TestPendigits(t *testing.T) {
	x, labels := readPendigits(t, "train")
	m := trainModel(t, x, labels, subclass.Options{})
	x, labels = readPendigits(t, "test")
	actual := computeAccuracy(modeltest.Must[[]subclass.Prediction](t)(m.PredictBatch(t.Context(), nil, x, 1)), labels)
	t.Logf("accuracy %.4f", actual)
	if actual < 0.965 {
		t.Errorf("accuracy is %.4f, expected at least 0.965", actual)
	}
}

func BenchmarkPredict(b *testing.B) {
	x, labels := lineartest.GenerateBlobs(1, 400, 16, 10, 4)
	m := trainModel(b, x, labels, subclass.Options{})
	b.ReportAllocs()
	for b.Loop() {
		_, _ = m.Predict(x.Row(0))
	}
}

func BenchmarkTrainPendigits(b *testing.B) {
	x, labels := readPendigits(b, "train")
	for b.Loop() {
		trainModel(b, x, labels, subclass.Options{})
	}
}
