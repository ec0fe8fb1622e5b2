package metric

import (
	"context"
	"errors"
	"maps"
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"

	"github.com/hinge/hinge"
	"github.com/hinge/hinge/internal/modeltest"
	"github.com/hinge/hinge/internal/partition"
	"github.com/hinge/hinge/internal/reference"
	"github.com/hinge/hinge/kernels"
)

func makeColumn(values ...float32) kernels.Matrix {
	return kernels.Matrix{Rows: len(values), Cols: 1, Stride: 1, Data: values}
}

func checkRetrieval(t *testing.T, actual, expected Retrieval) {
	t.Helper()
	totalError := math.Abs(actual.RPrecision-expected.RPrecision) + math.Abs(actual.MAPAtR-expected.MAPAtR)
	for k, recall := range expected.Recall {
		totalError += math.Abs(actual.Recall[k] - recall)
	}
	if !(totalError < 1e-9) || actual.Queries != expected.Queries || actual.Skipped != expected.Skipped {
		t.Errorf("got %+v, expected %+v", actual, expected)
	}
}

// computeReferenceRetrieval computes the scores from their definitions, averaged over all permutations of tied gallery rows.
// If self is set, the queries are the gallery.
func computeReferenceRetrieval(z, gallery kernels.Matrix, self bool, ks []int, isMatch func(query, row int) bool) Retrieval {
	r := Retrieval{Recall: map[int]float64{}}
	for query := range z.Rows {
		ties, relevant := map[float64][2]int{}, 0 // for each distance, the counts of non-matching and matching rows
		for row := range gallery.Rows {
			distance := reference.Distance(z.Row(query), gallery.Row(row), kernels.Euclidean)
			switch counts := ties[distance]; {
			case self && row == query:
			case isMatch(query, row):
				ties[distance] = [2]int{counts[0], counts[1] + 1}
				relevant++
			default:
				ties[distance] = [2]int{counts[0] + 1, counts[1]}
			}
		}
		if relevant == 0 {
			r.Skipped++
			continue
		}
		r.Queries++
		// probabilities[m] is the probability of m matches so far, if each row is sampled uniformly from the nearest remaining.
		probabilities, rank, earlierMatchCount := make([]float64, relevant+2), 0, 0
		probabilities[0] = 1
		for _, distance := range slices.Sorted(maps.Keys(ties)) {
			tie := ties[distance]
			for remaining := tie[0] + tie[1]; remaining > 0; remaining-- {
				rank++
				for matchCount := relevant; matchCount >= earlierMatchCount; matchCount-- {
					matchProbability := probabilities[matchCount] * float64(tie[1]-(matchCount-earlierMatchCount)) / float64(remaining)
					probabilities[matchCount] -= matchProbability
					probabilities[matchCount+1] += matchProbability
					if rank <= relevant {
						r.RPrecision += matchProbability / float64(relevant)
						r.MAPAtR += matchProbability * float64(matchCount+1) / float64(rank*relevant)
					}
					for _, k := range ks {
						if matchCount == 0 && rank <= k {
							r.Recall[k] += matchProbability
						}
					}
				}
			}
			earlierMatchCount += tie[1]
		}
	}
	for k := range r.Recall {
		r.Recall[k] /= float64(r.Queries)
	}
	r.RPrecision, r.MAPAtR = r.RPrecision/float64(r.Queries), r.MAPAtR/float64(r.Queries)
	return r
}

// makeGridRows returns rows on a small integer grid, with many ties and duplicates, in imbalanced classes.
func makeGridRows(rng *rand.Rand, rows int) (kernels.Matrix, []int) {
	z, labels := kernels.NewMatrix(rows, 2), make([]int, rows)
	for i := range rows {
		z.Row(i)[0], z.Row(i)[1] = float32(rng.IntN(4)), float32(rng.IntN(3))
		labels[i] = rng.IntN(1 + rng.IntN(1+rng.IntN(rows)))
	}
	return z, labels
}

func TestRetrievalAgreesWithItsDefinition(t *testing.T) {
	rng, ks, must := rand.New(rand.NewPCG(1, 2)), []int{1, 3, 10}, modeltest.Must[Retrieval](t)
	sizes := []int{8, 40, 300}
	if testing.Short() {
		sizes = sizes[:2]
	}
	for _, rows := range sizes {
		z, labels := makeGridRows(rng, rows)
		gallery, galleryLabels := makeGridRows(rng, rows/2)
		checkRetrieval(t, must(ScoreRetrieval(t.Context(), z, labels, RetrievalOptions{Ks: ks})),
			computeReferenceRetrieval(z, z, true, ks, func(query, row int) bool { return labels[query] == labels[row] }))
		checkRetrieval(t, must(ScoreRetrieval(t.Context(), z, labels, RetrievalOptions{Ks: ks, Gallery: gallery, GalleryLabels: galleryLabels})),
			computeReferenceRetrieval(z, gallery, false, ks, func(query, row int) bool { return labels[query] == galleryLabels[row] }))

		pairs, isGivenPair := make([]hinge.Pair, 2*rows), map[hinge.Pair]bool{}
		for i := range pairs {
			pairs[i] = hinge.Pair{I: rng.IntN(rows), J: rng.IntN(gallery.Rows)}
			isGivenPair[pairs[i]] = true
		}
		isClicked := func(query, row int) bool { return isGivenPair[hinge.Pair{I: query, J: row}] }
		checkRetrieval(t, must(ScorePairs(t.Context(), z, pairs, RetrievalOptions{Ks: ks})), computeReferenceRetrieval(z, z, true, ks, isClicked))
		checkRetrieval(t, must(ScorePairs(t.Context(), z, pairs, RetrievalOptions{Ks: ks, Gallery: gallery})), computeReferenceRetrieval(z, gallery, false, ks, isClicked))
	}
}

func TestRetrievalIgnoresTheOrderOfRows(t *testing.T) {
	checkRetrieval(t, mustScoreRetrieval(t, makeColumn(7, 7, 7, 7, 7), []int{0, 0, 1, 2, 3}),
		Retrieval{Recall: map[int]float64{1: 0.25, 2: 0.5, 4: 1}, RPrecision: 0.25, MAPAtR: 0.25, Queries: 2, Skipped: 3})
	rng := rand.New(rand.NewPCG(3, 4))
	z, labels := makeNoisyClasses(1, 150, 40)
	for i := range z.Rows {
		copy(z.Row(i), z.Row(rng.IntN(i+1)))
		z.Row(i)[0] = float32(rng.IntN(3))
	}
	order, must := rng.Perm(z.Rows), modeltest.Must[Retrieval](t)
	for _, m := range []kernels.Metric{kernels.Euclidean, kernels.Cosine, kernels.Dot} {
		expected := must(ScoreRetrieval(t.Context(), z, labels, RetrievalOptions{Metric: m}))
		shuffled := dataset{queries: z}.gatherRows(order)
		for _, actual := range []Retrieval{
			must(ScoreRetrieval(t.Context(), shuffled, gatherValues(labels, order), RetrievalOptions{Metric: m})),
			must(ScoreRetrieval(t.Context(), shuffled, gatherValues(labels, order), RetrievalOptions{Metric: m, Gallery: z, GalleryLabels: labels, Own: order})),
		} {
			if !reflect.DeepEqual(actual, expected) {
				t.Errorf("%v: got %+v, expected %+v", m, actual, expected)
			}
		}
	}
}

// The expected values are from AccuracyCalculator in pytorch-metric-learning, on the same input.
func TestRetrievalAgreesWithPyTorchMetricLearning(t *testing.T) {
	z, labels := kernels.NewMatrix(120, 3), make([]int, 120)
	for i := range labels {
		labels[i] = i % 7 * (i % 3)
		if i >= 115 {
			labels[i] = i
		}
		for j := range z.Cols {
			z.Row(i)[j] = float32(math.Sin(float64(i*i*(j+1))) + math.Cos(float64(labels[i]*(j+2))))
		}
	}
	checkRetrieval(t, mustScoreRetrieval(t, z, labels), Retrieval{
		Recall: map[int]float64{1: 0.6260869565217392}, RPrecision: 0.3720379482491284, MAPAtR: 0.2766815024579592, Queries: 115, Skipped: 5,
	})
}

func TestRetrievalWithWorkers(t *testing.T) {
	skipIfShort(t)
	z, labels := makeNoisyClasses(1, 1500, 8)
	var done []float64
	actual, err := ScoreRetrieval(t.Context(), z, labels, RetrievalOptions{Workers: 3, Progress: func(d float64) { done = append(done, d) }})
	if expected := mustScoreRetrieval(t, z, labels); err != nil || !reflect.DeepEqual(actual, expected) || !slices.IsSorted(done) || slices.Max(done) != 1 {
		t.Errorf("got %+v with progress %v and error %v, expected %+v", actual, done, err, expected)
	}
}

func TestScoringRejectsInvalidInput(t *testing.T) {
	z, labels := makeColumn(1, 2, 3), []int{0, 0, 1}
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	getScoreError := func(ctx context.Context, z kernels.Matrix, labels []int, opts RetrievalOptions) error {
		_, err := ScoreRetrieval(ctx, z, labels, opts)
		return err
	}
	_, pairErr := ScorePairs(t.Context(), z, []hinge.Pair{{I: 0, J: 3}}, RetrievalOptions{})
	_, clusterErr := ScoreClustering(t.Context(), makeColumn(1, float32(math.Inf(1)), 3), labels, 0)
	for i, c := range [][2]error{
		{getScoreError(t.Context(), z, []int{0, 1, 2}, RetrievalOptions{}), ErrNoMatch},
		{getScoreError(t.Context(), z, labels[1:], RetrievalOptions{}), kernels.ErrShape},
		{getScoreError(t.Context(), z, labels, RetrievalOptions{Gallery: z}), kernels.ErrShape},
		{getScoreError(t.Context(), z, labels, RetrievalOptions{GalleryLabels: labels}), kernels.ErrShape},
		{getScoreError(t.Context(), makeColumn(1, float32(math.NaN()), 3), labels, RetrievalOptions{}), hinge.ErrNotFinite},
		{getScoreError(t.Context(), z, labels, RetrievalOptions{Gallery: z, GalleryLabels: labels, Own: []int{0, 1, 3}}), kernels.ErrShape},
		{getScoreError(cancelled, z, labels, RetrievalOptions{}), context.Canceled},
		{pairErr, hinge.ErrPair}, {clusterErr, hinge.ErrNotFinite},
	} {
		if !errors.Is(c[0], c[1]) {
			t.Errorf("case %d: got %v, expected %v", i, c[0], c[1])
		}
	}
}

func TestClusteringScores(t *testing.T) {
	for _, c := range []struct {
		truth, predicted []int
		expected         Clustering
	}{
		{[]int{0, 0, 0, 1, 1, 2}, []int{5, 5, 6, 6, 6, 6}, Clustering{0.3862534428571302, 4. / 11}}, // NMI from scikit-learn
		{[]int{0, 0, 1, 1}, []int{0, 1, 0, 1}, Clustering{0, 0}},
		{[]int{0, 0}, []int{1, 1}, Clustering{1, 1}},
		{[]int{0, 1}, []int{1, 0}, Clustering{1, 1}},
	} {
		actual := compareClusters(partition.NewContingencyTable(c.truth, c.predicted), len(c.truth))
		if !(math.Abs(actual.NMI-c.expected.NMI)+math.Abs(actual.F1-c.expected.F1) < 1e-12) {
			t.Errorf("%v against %v: got %+v, expected %+v", c.predicted, c.truth, actual, c.expected)
		}
	}
	actual, err := ScoreClustering(t.Context(), makeColumn(0, 1, 50, 51, 52, 90), []int{7, 7, 3, 3, 3, -1}, 1)
	if err != nil || actual != (Clustering{1, 1}) {
		t.Errorf("got %+v, %v", actual, err)
	}
}
