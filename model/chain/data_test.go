package chain_test

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/hinge/hinge"
	"github.com/hinge/hinge/internal/modeltest"
	"github.com/hinge/hinge/model/chain"
	"github.com/hinge/hinge/model/internal/datatest"
	"github.com/hinge/hinge/model/internal/lineartest"
)

// svmHMMRun is a result of SVM-hmm 3.10 on the ocr data.
type svmHMMRun struct{ c, gap, primal, dual, accuracy float64 }

var svmHMMRuns = []svmHMMRun{{0.1, 0.003, 1079.19, 1076.05, 0.837}, {1, 0.004, 8091.86, 8061.43, 0.850}}

func (r svmHMMRun) trainModel(tb testing.TB, data datatest.Labelled) (*chain.Model, hinge.TrainResult) {
	opts := chain.Options{NoBias: true, C: r.c, Tol: r.gap}
	m, result, err := chain.Train(tb.Context(), chain.Sparse(data.Sparse), data.IDs, data.Groups(), opts)
	if err != nil || result.Stop != hinge.Converged {
		tb.Fatal(result.Stop, err)
	}
	return m, result
}

func TestOCRMatchesSVMHMM(t *testing.T) {
	data, test := datatest.LoadSplit(t, "ocr")
	for _, run := range svmHMMRuns {
		m, result := run.trainModel(t, data)
		tags := modeltest.Must[[]int](t)(m.PredictBatch(t.Context(), nil, chain.Sparse(test.Sparse), test.Groups(), 1))
		accuracy := lineartest.ComputeAccuracy(tags, test.IDs)
		t.Logf("C %v: %+v, accuracy %.4f", run.c, result.Certificate, accuracy)
		if !(result.Primal >= run.dual && result.Dual <= run.primal && accuracy >= run.accuracy-0.003) {
			t.Errorf("expected %+v", run)
		}
	}
}

func BenchmarkTrainOCR(b *testing.B) {
	data, _ := datatest.LoadSplit(b, "ocr")
	for _, run := range svmHMMRuns {
		b.Run(fmt.Sprint("C=", run.c), func(b *testing.B) {
			for b.Loop() {
				run.trainModel(b, data)
			}
		})
	}
}

// BenchmarkTagNames tags sentences of 25 tokens, each with 15 named features out of several hundred thousand.
func BenchmarkTagNames(b *testing.B) {
	const tokenCount, length = 50_000, 25
	words := rand.NewZipf(rand.New(rand.NewPCG(1, 0)), 1.1, 1, 1e6)
	features, tags, starts := make([][]string, 2*tokenCount), make([]int, tokenCount), []int{0}
	for t := range features {
		for offset := range 15 {
			features[t] = append(features[t], fmt.Sprintf("w[%d]=%x", offset, words.Uint64()))
		}
	}
	for t := range tags {
		tags[t] = len(features[t][0]) % 3
		if (t+1)%length == 0 {
			starts = append(starts, t+1)
		}
	}
	opts := chain.Options{MaxPasses: 2}
	m, _, err := chain.Train(b.Context(), chain.Named(features[:tokenCount]), tags, starts, opts)
	for err == nil && b.Loop() {
		tags, err = m.PredictBatch(b.Context(), tags[:0], chain.Named(features[tokenCount:]), starts, 1)
	}
	if err != nil {
		b.Fatal(err)
	}
	b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N)/tokenCount, "ns/token")
}
