package metric

import (
	"bytes"
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"

	"github.com/hinge/hinge"
	"github.com/hinge/hinge/internal/modeltest"
	"github.com/hinge/hinge/internal/preprocess"
	"github.com/hinge/hinge/kernels"
	"github.com/hinge/hinge/modelfile"
)

func TestTrainingSeparatesNoisyClasses(t *testing.T) {
	skipIfShort(t)
	x, labels := makeNoisyClasses(1, 400, 20)
	testRows, testLabels := makeNoisyClasses(2, 200, 20)
	if before := mustScoreRetrieval(t, testRows, testLabels).Recall[1]; !(before <= 0.4) {
		t.Fatalf("Recall@1 is %g before training", before)
	}
	for name, opts := range map[string]Options{
		"linear": {}, "hidden": {Hidden: 70}, "mined": {HardNegatives: true}, "normalized": {Loss: hinge.Lifted{Normalize: true}}, "plain": {Plain: true},
		"hardmax": {Loss: hinge.Lifted{Form: hinge.HardMax}}, "generalized": {Loss: hinge.Lifted{Form: hinge.Generalized}},
	} {
		opts.Dim, opts.BatchSize = 5, 32
		m, result := mustTrain(t, x, labels, opts)
		r := mustScoreRetrieval(t, mustProject(t, m, testRows), testLabels)
		if !(r.MAPAtR >= 0.95 && result.Loss < result.Losses[0]) || opts.Plain && m.Normalized() {
			t.Errorf("%s: %+v, with losses from %g to %g", name, r, result.Losses[0], result.Loss)
		}
	}
}

func TestTrainingIsInvariantToColumnScale(t *testing.T) {
	skipIfShort(t)
	for _, affine := range [][2]float64{{1e-25, 0}, {1e30, 0}, {1, 1e4}, {1e-6, 1e-3}, {1e38, -2e38}} {
		x, labels := makeNoisyClasses(1, 600, 20)
		for i := range x.Rows {
			row := x.Row(i)
			for j := range 2 {
				row[j] = float32(float64(row[j])*affine[0] + affine[1])
			}
			row[2], row[3], row[4], row[5] = row[2]*1e12, 7, 0, max(row[5], 0)*1e9
		}
		m, _ := mustTrain(t, x.Slice(0, 400), labels[:400], Options{Dim: 4, BatchSize: 32})
		if r := mustScoreRetrieval(t, mustProject(t, m, x.Slice(400, 600)), labels[400:]); !(r.MAPAtR >= 0.95) {
			t.Errorf("scale and offset %v: %+v", affine, r)
		}
	}
}

// makeClickPairs pairs each row of makeNoisyClasses with a later row of its class, wrapping around.
func makeClickPairs(rows int) (pairs []hinge.Pair) {
	for i := range rows {
		pairs = append(pairs, hinge.Pair{I: i, J: (i + 4*(1+i%7)) % rows})
	}
	return pairs
}

func TestTrainingFromPairs(t *testing.T) {
	skipIfShort(t)
	x, labels := makeNoisyClasses(1, 1200, 20)
	for _, mined := range []bool{false, true} {
		m, _, err := TrainPairs(t.Context(), x.Slice(0, 1000), makeClickPairs(1000), Options{Dim: 4, BatchSize: 32, HardNegatives: mined})
		if err != nil {
			t.Fatal(err)
		}
		if r := mustScoreRetrieval(t, mustProject(t, m, x.Slice(1000, 1200)), labels[1000:]); !(r.Recall[1] >= 0.95) {
			t.Errorf("mined %v: %+v", mined, r)
		}
	}
}

func TestGradientMatchesFiniteDifferences(t *testing.T) {
	x, labels := makeNoisyClasses(3, 12, 5)
	for _, c := range []struct {
		hidden  int
		density float64 // selects the code path for the hidden layer's gradient
	}{{0, 1}, {7, 0}, {7, 1}} {
		hidden := c.hidden
		opts := Options{Dim: 3, Hidden: hidden, Loss: hinge.Lifted{Scale: 2}}
		trainer := modeltest.Must[*trainer](t)(newTrainer(t.Context(), modeltest.Must[dataSplit](t)(splitLabeled(dataset{queries: x}, labels, opts)), opts))
		s := trainer.newRun(modeltest.Must[*initialModel](t)(trainer.buildInitialModel(t.Context(), initialization{})), trainer.full)
		preprocess.FillGaussian(s.layers[outputLayer].SliceColumns(0, min(3, hidden)), rand.New(rand.NewPCG(1, 1)))
		s.density = c.density
		batch := s.sampler.Batch(0)
		computeLoss := func() float64 { return modeltest.Must[float64](t)(s.runBackward(batch)) }
		s.forEachLayer("", func(l int, _ string, _, cols int) {
			layer := s.layers[l]
			computeLoss()
			g := s.computeGradient(new(stepScratch), l, 0, layer.Rows)
			for i := range layer.Rows {
				for j := range cols {
					const h = 1. / 8192
					w := &layer.Row(i)[j]
					*w += h
					lossPlus := computeLoss()
					*w -= 2 * h
					expected := (lossPlus - computeLoss()) / (2 * h)
					*w += h
					if actual := float64(g.Row(i)[j]); !(math.Abs(actual-expected) <= 1e-2) {
						t.Errorf("hidden %d, layer %d, (%d, %d): got %g, expected %g", hidden, l, i, j, actual, expected)
					}
				}
			}
		})
	}
}

func TestAdamMatchesReference(t *testing.T) {
	h := head{scale: make([]float32, 1), shape: shape{Dim: 1}}
	h.layers = h.newZeroLayers()
	a, g := newAdam(&h), newLayer(2, 1)
	var w, first, second float64
	for step := 1.; step <= 20; step++ {
		gradient := math.Sin(step)
		first, second = 0.9*first+0.1*gradient, 0.999*second+0.001*gradient*gradient
		w -= 0.01 * first / (1 - math.Pow(0.9, step)) / (math.Sqrt(second/(1-math.Pow(0.999, step))) + 1e-8)
		g.Data[0] = float32(gradient)
		a.beginUpdate([3]float64{0.01})
		a.updateRows(0, h.layers[0], 0, g)
		if !(math.Abs(float64(h.layers[0].Data[0])-w) <= 1e-6) {
			t.Fatalf("step %g: got %g, expected %g", step, h.layers[0].Data[0], w)
		}
	}
}

func TestWorkersAndSeeds(t *testing.T) {
	skipIfShort(t)
	x, labels := makeNoisyClasses(1, 300, 300)
	trainAndSerialize := func(seed uint64, workers int) []byte {
		m, _ := mustTrain(t, x, labels, Options{Dim: 20, Hidden: 200, Epochs: 4, Seed: seed, Workers: workers})
		return mustSerialize(t, m)
	}
	singleWorker := trainAndSerialize(1, 1)
	if !bytes.Equal(singleWorker, trainAndSerialize(1, 3)) || bytes.Equal(singleWorker, trainAndSerialize(2, 1)) {
		t.Error("the model must depend on the seed, and not on the workers")
	}
}

// newCheckpointRecorder returns a Checkpoint function that serialises the file and parses it into *saved.
func newCheckpointRecorder(saved **modelfile.File) func(*modelfile.File) error {
	return func(f *modelfile.File) error {
		data, err := f.Bytes()
		if err == nil {
			*saved, err = modelfile.Parse(data)
		}
		return err
	}
}

func TestResumeIsExact(t *testing.T) {
	x, labels := makeNoisyClasses(1, 40, 6)
	for name, fit := range map[string]func(context.Context, Options) (*Model, Result, error){
		"labels": func(ctx context.Context, o Options) (*Model, Result, error) { return Train(ctx, x, labels, o) },
		"mined pairs": func(ctx context.Context, o Options) (*Model, Result, error) {
			o.HardNegatives = true
			return TrainPairs(ctx, x, makeClickPairs(20), o)
		},
	} {
		opts := Options{Dim: 3, Hidden: 5, BatchSize: 8, Epochs: 8}
		expected, expectedResult, err := fit(t.Context(), opts)
		if err != nil {
			t.Fatal(err)
		}
		// Run 0 completes its epoch, run 1 is cancelled within an epoch, run 2 completes, and run 3 has no steps left.
		opts.Checkpoint = newCheckpointRecorder(&opts.Resume)
		for run, plan := range []struct{ epochs, stop int }{{1, 0}, {8, 17}, {8, 0}, {8, 0}} {
			ctx, cancel := context.WithCancel(t.Context())
			opts.Epochs, opts.Progress = plan.epochs, func(p Progress) {
				if p.Step == plan.stop && !p.Refit {
					cancel()
				}
			}
			actual, result, err := fit(ctx, opts)
			cancel()
			if err != nil || result.Cancelled != (plan.stop > 0) {
				t.Fatalf("%s, run %d: %+v, %v", name, run, result, err)
			}
			isEqual := bytes.Equal(mustSerialize(t, actual), mustSerialize(t, expected)) && reflect.DeepEqual(result, expectedResult)
			if isEqual != (run >= 2) {
				t.Errorf("%s, run %d: equal to the uninterrupted run: %v", name, run, isEqual)
			}
		}
	}
}

func TestCheckpointIsSavedAtEpochEnd(t *testing.T) {
	x, labels := makeNoisyClasses(1, 240, 2)
	errDiskFull, step := errors.New("disk full"), 0
	_, _, err := Train(t.Context(), x, labels, Options{
		Dim: 1, BatchSize: 4, Progress: func(p Progress) { step = p.Step }, Checkpoint: func(*modelfile.File) error { return errDiskFull },
	})
	if !errors.Is(err, errDiskFull) || step != 120 {
		t.Errorf("error %v at step %d, expected the first checkpoint after two epochs of 60", err, step)
	}
}

func TestTrainingRejectsInvalidInput(t *testing.T) {
	x, labels := makeNoisyClasses(1, 12, 20)
	other, _ := makeNoisyClasses(2, 12, 20)
	nonFinite, _ := makeNoisyClasses(1, 12, 20)
	nonFinite.Row(9)[3] = float32(math.Inf(1))
	var checkpoint *modelfile.File
	m, _ := mustTrain(t, x, labels, Options{Dim: 2, Epochs: 2, Checkpoint: newCheckpointRecorder(&checkpoint)})
	for message, c := range map[string]struct {
		x      kernels.Matrix
		labels []int
		opts   Options
	}{
		"is empty":                             {kernels.Matrix{}, nil, Options{Dim: 2}},
		"11 labels for 12 rows":                {x, labels[1:], Options{Dim: 2}},
		"row 9":                                {nonFinite, labels, Options{Dim: 2}},
		"no label occurs twice":                {x.Slice(0, 4), labels[:4], Options{Dim: 2}},
		"the same label":                       {x, make([]int, 12), Options{Dim: 2}},
		"dimensions, got -1":                   {x, labels, Options{Dim: -1}},
		"scale must":                           {x, labels, Options{Loss: hinge.Lifted{Scale: -1}}},
		"mutually exclusive":                   {x, labels, Options{Plain: true, Loss: hinge.Lifted{Normalize: true}}},
		"HoldOut is pairs":                     {x, labels, Options{HoldOut: HoldPairs}},
		"Gallery requires":                     {x, labels, Options{Gallery: x}},
		"validation: z: row 9":                 {x, labels, Options{Validation: &Validation{X: nonFinite, Labels: labels}}},
		"validation: bad shape":                {x, labels, Options{Validation: &Validation{X: makeColumn(1, 2), Labels: labels[:2]}}},
		"units, got -1":                        {x, labels, Options{Dim: 2, Hidden: -1}},
		"rows, got 3":                          {x, labels, Options{Dim: 2, BatchSize: 3}},
		"PerClass must be from 2 to 64, got 1": {x, labels, Options{Dim: 2, PerClass: 1}},
		"negative, got -1":                     {x, labels, Options{Dim: 2, Epochs: -1}},
		"rate must":                            {x, labels, Options{Dim: 2, LearningRate: math.NaN()}},
		"margin must":                          {x, labels, Options{Dim: 2, Loss: hinge.Lifted{Margin: 1e30}}},
		"not a checkpoint":                     {x, labels, Options{Dim: 2, Resume: m.File()}},
		"other data":                           {other, labels, Options{Dim: 2, Resume: checkpoint}},
		"has dim 2, not 3":                     {x, labels, Options{Dim: 3, Resume: checkpoint}},
		"past epoch 1":                         {x, labels, Options{Dim: 2, Epochs: 1, Resume: checkpoint}},
	} {
		if _, _, err := Train(t.Context(), c.x, c.labels, c.opts); err == nil || !strings.Contains(err.Error(), message) {
			t.Errorf("got error %v, expected %q", err, message)
		}
	}
	star := []hinge.Pair{{I: 0, J: 1}, {I: 0, J: 2}}
	if _, _, err := TrainPairs(t.Context(), x.Slice(0, 3), star, Options{Dim: 2, Epochs: 3}); !errors.Is(err, hinge.ErrNoNegative) {
		t.Errorf("a star graph gave error %v", err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, _, err := Train(ctx, x, labels, Options{Dim: 2}); !errors.Is(err, context.Canceled) {
		t.Errorf("a cancelled context gave error %v", err)
	}
}
