package metric

import (
	"bytes"
	"context"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/hinge/hinge"
	"github.com/hinge/hinge/internal/modeltest"
	"github.com/hinge/hinge/internal/vector"
	"github.com/hinge/hinge/kernels"
)

// makeSyntheticRows returns classes of equal size. value computes each element from its class centre in [−1, 1]
// and standard normal noise.
func makeSyntheticRows(classes, perClass, cols int, value func(col int, center, noise float64) float64) (kernels.Matrix, []int) {
	rng := rand.New(rand.NewPCG(uint64(classes), uint64(cols)))
	x, labels := kernels.NewMatrix(classes*perClass, cols), make([]int, classes*perClass)
	for j := range cols {
		for class := range classes {
			center := 2*rng.Float64() - 1
			for i := class * perClass; i < (class+1)*perClass; i++ {
				x.Row(i)[j], labels[i] = float32(value(j, center, rng.NormFloat64())), class
			}
		}
	}
	return x, labels
}

func TestDefaultsOnUnseenClasses(t *testing.T) {
	skipIfShort(t)
	for name, c := range map[string]struct {
		cols, dim int
		value     func(col int, center, noise float64) float64
		minGain   float64 // in MAP@R
	}{
		"high-variance noise": {24, 0, func(j int, center, noise float64) float64 {
			return float64(j%2)*(center+noise/4) + float64(1-j%2)*2*noise
		}, 0.5},
		"mixed scales":            {12, 0, func(j int, center, noise float64) float64 { return (center + noise/4) * math.Pow(10, float64(j-6)) }, 0.4},
		"nothing to learn":        {20, 0, func(_ int, center, noise float64) float64 { return center + noise/2 }, -0.01},
		"two columns":             {2, 0, func(_ int, center, noise float64) float64 { return center + noise/20 }, -0.01},
		"few informative columns": {64, 16, func(j int, center, noise float64) float64 { return float64(1-min(j/12, 1))*center + noise/4 }, 0},
		"outliers": {12, 0, func(j int, center, noise float64) float64 {
			if noise > 3.2 {
				return 3e38
			}
			return center + noise/4 + float64(1-min(j, 1))*5*noise
		}, 0.3},
	} {
		x, labels := makeSyntheticRows(60, 12, c.cols, c.value)
		m, result := mustTrain(t, x.Slice(0, 480), labels[:480], Options{Dim: c.dim, BatchSize: 64})
		unseen := x.Slice(480, x.Rows)
		z := modeltest.Must[kernels.Matrix](t)(projectFinite(t.Context(), m, unseen, 1))
		before, after := mustScoreRetrieval(t, unseen, labels[480:]), mustScoreRetrieval(t, z, labels[480:])
		if !(after.MAPAtR >= before.MAPAtR+c.minGain) || result.HeldOut != HoldClasses || m.Normalized() == (c.cols == 2) {
			t.Errorf("%s: MAP@R from %.3f to %.3f, normalized %v, result %+v", name, before.MAPAtR, after.MAPAtR, m.Normalized(), result)
		}
	}
}

func TestOptimalEmbeddingsAreUnchanged(t *testing.T) {
	x, labels := makeSyntheticRows(24, 3, 20, func(j int, center, noise float64) float64 { return (center + noise/100) * float64(1+j) })
	for i := range x.Rows {
		vector.NormalizeRow(x.Row(i))
	}
	m, result := mustTrain(t, x, labels, Options{Hidden: 4, BatchSize: 8, Epochs: 2})
	if result.BestStep != 0 || result.After != result.Before {
		t.Errorf("got %+v", result)
	}
	for i, v := range mustProject(t, m, x).Data {
		if !(math.Abs(float64(v-x.Data[i])) <= 1e-5) {
			t.Fatalf("value %d changed from %g to %g", i, x.Data[i], v)
		}
	}
}

func TestEarlyStoppingAndRefit(t *testing.T) {
	skipIfShort(t)
	x, labels := makeNoisyClasses(1, 200, 8)
	refitSteps := 0
	m, result := mustTrain(t, x, labels, Options{BatchSize: 16, Progress: func(p Progress) {
		if p.Refit {
			refitSteps++
		}
	}})
	if result.HeldOut != HoldRows || result.Step >= result.Steps/4 || !(result.After.MAPAtR >= 0.99) || refitSteps < result.BestStep {
		t.Errorf("got %+v, and %d steps on all rows", result, refitSteps)
	}
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	early, cancelled, err := Train(ctx, x, labels, Options{BatchSize: 16, Progress: func(p Progress) {
		if p.Refit {
			cancel()
		}
	}})
	if err != nil || !cancelled.Cancelled || bytes.Equal(mustSerialize(t, early), mustSerialize(t, m)) ||
		!(mustScoreRetrieval(t, mustProject(t, early, x), labels).MAPAtR >= 0.99) {
		t.Errorf("cancelled during the refit: %+v, %v", cancelled, err)
	}
}

func TestResultScoresMatchValidationData(t *testing.T) {
	x, labels := makeNoisyClasses(1, 40, 4)
	validationRows, validationLabels := makeNoisyClasses(2, 30, 4)
	m, result := mustTrain(t, x, labels, Options{BatchSize: 16, Epochs: 7, Validation: &Validation{X: validationRows, Labels: validationLabels}})
	before := mustScoreRetrieval(t, validationRows, validationLabels)
	after := mustScoreRetrieval(t, mustProject(t, m, validationRows), validationLabels)
	if result.Before != (Scores{before.Recall[1], before.MAPAtR}) || result.After != (Scores{after.Recall[1], after.MAPAtR}) ||
		result.HeldOut != HoldNothing {
		t.Errorf("got %+v, expected %+v and then %+v", result, before, after)
	}
}

// makeIndexDataset returns a one-column dataset in which row i holds i.
func makeIndexDataset(rows int) dataset {
	x := kernels.NewMatrix(rows, 1)
	for i := range x.Data {
		x.Data[i] = float32(i)
	}
	return dataset{queries: x}
}

func TestHeldOutDataIsNotTrainedOn(t *testing.T) {
	const rows = 200
	must := modeltest.Must[dataSplit](t)
	splitWithClasses := func(classes int) dataSplit {
		labels := makeRowRange(rows)
		for i := range labels {
			labels[i] %= classes
		}
		return must(splitLabeled(makeIndexDataset(rows), labels, Options{}))
	}
	var pairs []hinge.Pair
	for i := range rows / 2 {
		pairs = append(pairs, hinge.Pair{I: i, J: rows/2 + i})
	}
	for _, c := range []struct {
		dataSplit
		expected HoldOut
		modulus  int // rows with equal index modulo this must be in the same part of the split
	}{
		{splitWithClasses(40), HoldClasses, 40}, {splitWithClasses(5), HoldRows, rows},
		{must(splitPairs(makeIndexDataset(rows), pairs, nil, Options{})), HoldPairs, rows / 2},
	} {
		if c.heldOut != c.expected || c.validation.X.Rows < rows/8 || len(c.training.rows) < rows*7/10 {
			t.Errorf("got %v, with %d queries and %d rows to train on, expected %v", c.heldOut, c.validation.X.Rows, len(c.training.rows), c.expected)
		}
		for _, query := range c.validation.X.Data {
			if slices.ContainsFunc(c.training.rows, func(row int) bool { return row%c.modulus == int(query)%c.modulus }) {
				t.Fatalf("%v: row %g or a row of its group is in the training set", c.expected, query)
			}
		}
	}
}

func TestSmallRandomDatasetsTrain(t *testing.T) {
	rng, trialCount := rand.New(rand.NewPCG(5, 6)), 150
	if testing.Short() {
		trialCount = 3
	}
	for range trialCount {
		rows, cols := 4+rng.IntN(60), 1+rng.IntN(5)
		x, labels, pairs := kernels.NewMatrix(rows, cols), make([]int, rows), []hinge.Pair{{I: 0, J: 1}, {I: 2, J: 3}}
		for i, levels := 0, 1+rng.IntN(3); i < len(x.Data); i++ {
			x.Data[i] = float32(rng.IntN(levels))
		}
		labels[2], labels[3] = 1, 1
		for i, classes := 4, 1+rng.IntN(rows); i < rows; i++ {
			labels[i] = rng.IntN(classes)
			pairs = append(pairs, hinge.Pair{I: i, J: 4 + rng.IntN(i-3)})
		}
		opts := Options{Dim: rng.IntN(7), Hidden: rng.IntN(2), BatchSize: 8, Epochs: 8, Plain: rng.IntN(4) > 0, Seed: rng.Uint64()}
		m, _ := mustTrain(t, x, labels, opts)
		fromPairs, _, err := TrainPairs(t.Context(), x, pairs, opts)
		if err != nil || mustProject(t, m, x).CheckFinite() != nil || mustProject(t, fromPairs, x).CheckFinite() != nil {
			t.Fatalf("%d×%d with %+v: %v", rows, cols, opts, err)
		}
	}
}

func TestExplicitNegativesAreSampledWithTheirPairs(t *testing.T) {
	// Rows 1 and 2 have a common partner. Row 4 is the explicit negative of 3, and one of about 10,000 unpaired rows.
	pairs, negatives := []hinge.Pair{{I: 0, J: 1}, {I: 0, J: 2}, {I: 3, J: 5}}, []hinge.Pair{{I: 1, J: 2}, {I: 3, J: 4}, {I: 0, J: 1}}
	sampler := modeltest.Must[*Sampler](t)(NewPairSampler(10000, pairs, SamplerOptions{BatchSize: 64, Negatives: negatives}))
	batch := sampler.Batch(0)
	for index, p := range negatives {
		i, j := slices.Index(batch.Rows, p.I), slices.Index(batch.Rows, p.J)
		if i < 0 || j < 0 {
			t.Fatalf("rows %v do not include both rows of %v", batch.Rows, p)
		}
		if actual := slices.Contains(batch.Pairs.Negative, hinge.Pair{I: min(i, j), J: max(i, j)}); actual != (index < 2) || len(batch.Rows) > 64 {
			t.Errorf("%v is negative: %v, among rows %v", p, actual, batch.Rows)
		}
	}
}

func TestPanicInProgressReachesTheCaller(t *testing.T) {
	x, labels := makeNoisyClasses(1, 40, 4)
	defer func() {
		if actual := recover(); actual != "panic in Progress" {
			t.Errorf("recovered %v", actual)
		}
	}()
	mustTrain(t, x, labels, Options{Plain: true, Workers: 2, Progress: func(Progress) { panic("panic in Progress") }})
}
