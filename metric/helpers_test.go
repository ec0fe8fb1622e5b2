package metric

import (
	"math/rand/v2"
	"testing"

	"github.com/hinge/hinge/internal/modeltest"
	"github.com/hinge/hinge/kernels"
)

// makeNoisyClasses returns rows of four classes. The first two columns are informative; the others are noise of higher variance.
func makeNoisyClasses(seed uint64, rows, cols int) (kernels.Matrix, []int) {
	rng := rand.New(rand.NewPCG(seed, 0))
	x, labels := kernels.NewMatrix(rows, cols), make([]int, rows)
	for i := range rows {
		class := i % 4
		labels[i] = 10*class - 5
		for j := range cols {
			x.Row(i)[j] = float32(rng.NormFloat64())
			if j < 2 {
				x.Row(i)[j] = x.Row(i)[j]/50 + float32(class>>j&1)/5
			}
		}
	}
	return x, labels
}

func mustTrain(tb testing.TB, x kernels.Matrix, labels []int, opts Options) (*Model, Result) {
	tb.Helper()
	m, result, err := Train(tb.Context(), x, labels, opts)
	if err != nil {
		tb.Fatal(err)
	}
	return m, result
}

func mustProject(tb testing.TB, m *Model, x kernels.Matrix) kernels.Matrix {
	tb.Helper()
	z := kernels.NewMatrix(x.Rows, m.Dim())
	if err := m.Project(z, x); err != nil {
		tb.Fatal(err)
	}
	return z
}

func mustScoreRetrieval(tb testing.TB, z kernels.Matrix, labels []int) Retrieval {
	tb.Helper()
	return modeltest.Must[Retrieval](tb)(ScoreRetrieval(tb.Context(), z, labels, RetrievalOptions{}))
}

func mustSerialize(tb testing.TB, m *Model) []byte {
	tb.Helper()
	return modeltest.Must[[]byte](tb)(m.File().Bytes())
}

func skipIfShort(t *testing.T) {
	if testing.Short() {
		t.Skip("trains to convergence")
	}
}
