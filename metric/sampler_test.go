package metric

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/hinge/hinge"
	"github.com/hinge/hinge/internal/modeltest"
	"github.com/hinge/hinge/kernels"
)

// makeLabels returns labels in which class c occurs sizes[c] times.
func makeLabels(sizes ...int) (labels []int) {
	for class, size := range sizes {
		labels = append(labels, slices.Repeat([]int{class}, size)...)
	}
	return labels
}

func newLabelSampler(t *testing.T, labels []int, opts SamplerOptions) *Sampler {
	return modeltest.Must[*Sampler](t)(NewSampler(labels, opts))
}

func TestBatchesAreBalanced(t *testing.T) {
	labels := makeLabels(200, 10, 10, 10, 10, 10)
	s, sampleCounts := newLabelSampler(t, labels, SamplerOptions{BatchSize: 12}), make([]float64, len(labels))
	const steps = 1000
	for step := range steps {
		batch := s.Batch(step)
		for i, row := range batch.Rows {
			sampleCounts[row]++
			if batch.Labels[i] != labels[row] || countLabels(batch.Labels)[labels[row]] != 4 {
				t.Fatalf("got %+v", batch)
			}
		}
	}
	for row, count := range sampleCounts {
		expected := steps * 3. / 6 * 4 / float64(countLabels(labels)[labels[row]])
		if math.Abs(count-expected) > 5*math.Sqrt(expected) {
			t.Errorf("row %d was sampled %g times, expected about %g", row, count, expected)
		}
	}
	threeClassBatch := newLabelSampler(t, makeLabels(90, 50, 50), SamplerOptions{}).Batch(0)
	if sizes := countLabels(threeClassBatch.Labels); len(threeClassBatch.Rows) != 128 || min(sizes[0], sizes[1], sizes[2]) != 42 {
		t.Errorf("three classes gave %v", sizes)
	}
}

func TestEveryBatchHasPositivesAndNegatives(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	for range 150 {
		sizes := []int{2 + rng.IntN(20)}
		for range 1 + rng.IntN(12) {
			sizes = append(sizes, 1+rng.IntN(1+rng.IntN(4)))
		}
		labels, opts := makeLabels(sizes...), SamplerOptions{BatchSize: 4 + rng.IntN(20), Seed: rng.Uint64()}
		s := newLabelSampler(t, labels, opts)
		rows := slices.Clone(s.Batch(3).Rows)
		if batch := s.Batch(9); !slices.Equal(s.Batch(3).Rows, rows) {
			t.Fatalf("step 3 changed after %+v", batch)
		}
		classes := len(countLabels(s.Batch(3).Labels))
		if len(countLabels(rows)) != len(rows) || len(rows) > opts.BatchSize || classes < 2 || classes == len(rows) {
			t.Fatalf("sizes %v with %+v: %+v", sizes, opts, s.Batch(3))
		}
	}
}

// embedAsRowIndex returns one-dimensional embeddings that equal the row indices.
func embedAsRowIndex(rows []int) (kernels.Matrix, error) {
	z := kernels.NewMatrix(len(rows), 1)
	for i, row := range rows {
		z.Data[i] = float32(row)
	}
	return z, nil
}

func TestHardBatchesAddTheNearestNegatives(t *testing.T) {
	labels := makeLabels(slices.Repeat([]int{6}, 10)...)
	s := newLabelSampler(t, labels, SamplerOptions{BatchSize: 8})
	for step := range 20 {
		batch := modeltest.Must[Batch](t)(s.HardBatch(step, embedAsRowIndex))
		if len(batch.Rows) != 8 || batch.Labels[0] != batch.Labels[1] || batch.Labels[2] != batch.Labels[3] {
			t.Fatalf("got %+v", batch)
		}
		for i, anchor := range batch.Rows[:4] {
			negative := batch.Rows[4+i]
			for row, label := range labels {
				isCandidate := label != labels[anchor] && !slices.Contains(batch.Rows[:4+i], row)
				if row == negative && !isCandidate || isCandidate && math.Abs(float64(row-anchor)) < math.Abs(float64(negative-anchor)) {
					t.Fatalf("%+v: row %d contradicts the negative that was mined for anchor %d", batch, row, anchor)
				}
			}
		}
	}
	if _, err := s.HardBatch(0, func(rows []int) (kernels.Matrix, error) { return embedAsRowIndex(rows[1:]) }); !errors.Is(err, kernels.ErrShape) {
		t.Errorf("too few embeddings gave error %v", err)
	}
}

func TestPairBatchPositivesAndNegatives(t *testing.T) {
	const rows = 300
	rng, isGivenPair := rand.New(rand.NewPCG(2, 2)), map[hinge.Pair]bool{}
	var pairs []hinge.Pair
	for i := range 500 {
		p := hinge.Pair{I: rng.IntN(rows - 20), J: i % 2 * rng.IntN(12)} // row 0 has a high degree, and the last 20 rows are unpaired
		pairs = append(pairs, p)
		isGivenPair[p], isGivenPair[hinge.Pair{I: p.J, J: p.I}] = true, true
	}
	s := modeltest.Must[*Sampler](t)(NewPairSampler(rows, pairs, SamplerOptions{BatchSize: 16}))
	for step := range 20 {
		batch := s.Batch(step)
		if step%2 == 1 {
			batch = modeltest.Must[Batch](t)(s.HardBatch(step, embedAsRowIndex))
		}
		isPaired := func(a, b int) bool { return isGivenPair[hinge.Pair{I: a, J: b}] }
		for i, a := range batch.Rows {
			for j := i + 1; j < len(batch.Rows); j++ {
				b, p := batch.Rows[j], hinge.Pair{I: i, J: j}
				hasCommonPartner := slices.ContainsFunc(batch.Rows, func(c int) bool { return isPaired(a, c) && isPaired(b, c) })
				actual := fmt.Sprint(slices.Contains(batch.Pairs.Positive, p), slices.Contains(batch.Pairs.Negative, p))
				if expected := fmt.Sprint(isPaired(a, b), !isPaired(a, b) && !hasCommonPartner); actual != expected || a == b {
					t.Fatalf("rows %d and %d: positive and negative are %s, expected %s", a, b, actual, expected)
				}
			}
		}
	}
}

func TestMiningSkipsRowsWithCommonPartner(t *testing.T) {
	// Rows 0 to 2 are items clicked for query 9, and row 3 is unpaired.
	s := modeltest.Must[*Sampler](t)(NewPairSampler(10, []hinge.Pair{{I: 9, J: 0}, {I: 9, J: 1}, {I: 9, J: 2}}, SamplerOptions{BatchSize: 4}))
	if rows := modeltest.Must[Batch](t)(s.HardBatch(0, embedAsRowIndex)).Rows; !slices.Equal(rows[1:], []int{9, 3, 8}) {
		t.Errorf("got %v", rows)
	}
}

func TestPairSamplerRejectsInvalidPairs(t *testing.T) {
	for pair, expected := range map[hinge.Pair]error{{I: 0, J: 3}: hinge.ErrPair, {I: -1, J: 0}: hinge.ErrPair, {I: 1, J: 1}: hinge.ErrNoPositivePair} {
		if _, err := NewPairSampler(3, []hinge.Pair{pair}, SamplerOptions{}); !errors.Is(err, expected) {
			t.Errorf("%v: got error %v, expected %v", pair, err, expected)
		}
	}
}
