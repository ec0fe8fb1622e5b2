package forest_test

import (
	"errors"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/hinge/hinge"
	"github.com/hinge/hinge/internal/modeltest"
	"github.com/hinge/hinge/kernels"
	"github.com/hinge/hinge/model/forest"
	"github.com/hinge/hinge/model/internal/lineartest"
	"github.com/hinge/hinge/modelfile"
)

// generateChains returns graphs of points on a line. Clusters are much longer than the gaps between them, so most
// within-cluster pairs are further apart than some cross-cluster pairs. Feature 0 is the distance; the others are noise.
func generateChains(seed uint64, graphCount, itemCount int) (graphs []forest.Graph, clusters [][]int) {
	rng := rand.New(rand.NewPCG(seed, 0))
	for range graphCount {
		positions, labels := make([]float64, itemCount), make([]int, itemCount)
		position, cluster := 0.0, 0
		for _, item := range rng.Perm(itemCount) {
			position += rng.Float64()
			if rng.IntN(6) == 0 {
				position, cluster = position+2, cluster+1
			}
			positions[item], labels[item] = position, cluster
		}
		g := forest.Graph{Items: itemCount, Pairs: forest.AllPairs(itemCount)}
		g.Dense = lineartest.GenerateRows(rng.Uint64(), len(g.Pairs), 3)
		for row, pair := range g.Pairs {
			g.Dense.Row(row)[0] = float32(min(math.Abs(positions[pair.I]-positions[pair.J]), 4))
		}
		graphs, clusters = append(graphs, g), append(clusters, labels)
	}
	return graphs, clusters
}

func mustTrain(tb testing.TB, graphs []forest.Graph, clusters [][]int, opts forest.Options) (*forest.Model, hinge.LatentResult) {
	tb.Helper()
	m, result, err := forest.Train(tb.Context(), graphs, clusters, opts)
	if err != nil || result.Stop != hinge.Converged {
		tb.Fatalf("training: %v, error %v", result.Stop, err)
	}
	return m, result
}

func TestIllConditionedColumns(t *testing.T) {
	if testing.Short() {
		t.Skip("trains with two scalings")
	}
	generateIllConditioned := func(seed uint64) ([]forest.Graph, [][]int) {
		graphs, clusters := generateChains(seed, 8, 12)
		for _, g := range graphs {
			for row := range g.Pairs {
				x := g.Dense.Row(row)
				x[0], x[1] = 3+0.005*x[0], float32(math.Exp(float64(x[1])))
			}
		}
		return graphs, clusters
	}
	graphs, clusters := generateIllConditioned(1)
	graphs[0].Dense.Row(0)[0] = 999
	m, result := mustTrain(t, graphs, clusters, forest.Options{})
	if scorer := modeltest.Must[*forest.Scorer](t)(m.Evaluate(generateIllConditioned(2))); !(scorer.Pairwise().F1 >= 0.9) {
		t.Errorf("pairwise score %+v with tuning %+v, expected F1 >= 0.9", scorer.Pairwise(), result.Tuning)
	}
}

func TestLearnsChains(t *testing.T) {
	graphs, clusters := generateChains(1, 6, 20)
	m, first := mustTrain(t, graphs, clusters, forest.Options{})
	if _, warmStarted := mustTrain(t, graphs, clusters, forest.Options{WarmStart: m}); !(warmStarted.Objective <= first.Objective*1.0001) {
		t.Errorf("a warm start raised the objective from %v to %v", first.Objective, warmStarted.Objective)
	}
	graphs, clusters = generateChains(2, 6, 20)
	if scorer := modeltest.Must[*forest.Scorer](t)(m.Evaluate(graphs, clusters)); !(scorer.Pairwise().F1 >= 0.97) {
		t.Errorf("pairwise score %+v, expected F1 >= 0.97", scorer.Pairwise())
	}
}

func TestWideSparseFeatures(t *testing.T) {
	graphs, clusters := generateChains(1, 6, 20)
	for i, g := range graphs {
		wide := lineartest.ConvertToSparse(g.Dense)
		wide.Cols = 3000
		for k := range wide.Index {
			wide.Index[k] = 1000*wide.Index[k] + 999
		}
		graphs[i] = forest.Graph{Items: g.Items, Pairs: g.Pairs, Sparse: wide}
	}
	m, _ := mustTrain(t, graphs, clusters, forest.Options{})
	weights, bias := m.Weights()
	scorer := modeltest.Must[*forest.Scorer](t)(m.Evaluate(graphs, clusters))
	if !(weights[999] < 0 && bias > 0 && scorer.Pairwise().F1 >= 0.97) {
		t.Errorf("weight %v, bias %v, pairwise score %+v; expected weight < 0, bias > 0, F1 >= 0.97", weights[999], bias, scorer.Pairwise())
	}
}

func TestRejectsInvalidGraphs(t *testing.T) {
	validGraph := forest.Graph{Items: 3, Pairs: forest.AllPairs(3), Dense: kernels.NewMatrix(3, 1)}
	modifyGraph := func(modify func(*forest.Graph)) forest.Graph {
		g := validGraph
		modify(&g)
		return g
	}
	for message, g := range map[string]forest.Graph{
		"graph 1: bad shape: pair 1 is (0, 2)": modifyGraph(func(g *forest.Graph) { g.Items = 2 }),
		"3 cluster labels for 4":               modifyGraph(func(g *forest.Graph) { g.Items = 4 }),
		"3 rows of features for 1":             modifyGraph(func(g *forest.Graph) { g.Pairs = g.Pairs[:1] }),
		"all dense with the same":              modifyGraph(func(g *forest.Graph) { g.Dense = kernels.NewMatrix(3, 2) }),
		"both Dense and Sparse":                modifyGraph(func(g *forest.Graph) { g.Sparse = lineartest.ConvertToSparse(g.Dense) }),
		"pair 1 has a feature that ":           modifyGraph(func(g *forest.Graph) { g.Dense.Data = []float32{0, float32(math.Inf(1)), 0} }),
	} {
		_, _, err := forest.Train(t.Context(), []forest.Graph{validGraph, g}, [][]int{{0, 0, 1}, {0, 0, 1}}, forest.Options{})
		if err == nil || !strings.Contains(err.Error(), message) {
			t.Errorf("got %v, expected %q", err, message)
		}
	}
	_, _, err := forest.Train(t.Context(), []forest.Graph{validGraph}, [][]int{{0, 0, 1}}, forest.Options{})
	if !errors.Is(err, hinge.ErrDegenerate) {
		t.Errorf("constant features: got error %v, expected ErrDegenerate", err)
	}
}

func TestScores(t *testing.T) {
	// True clusters of sizes 5, 2 and 5. The prediction merges the last two.
	var s forest.Scorer
	if err := s.Add([]int{0, 0, 0, 0, 0, 1, 1, 2, 2, 2, 2, 2}, []int{4, 4, 4, 4, 4, 9, 9, 9, 9, 9, 9, 9}); err != nil {
		t.Fatal(err)
	}
	checkScore := func(name string, actual forest.Score, precision, recall float64) {
		t.Helper()
		f1 := 2 * precision * recall / (precision + recall)
		if !(math.Abs(actual.Precision-precision)+math.Abs(actual.Recall-recall)+math.Abs(actual.F1-f1) < 1e-12) {
			t.Errorf("%s is %+v, expected precision %v and recall %v", name, actual, precision, recall)
		}
	}
	checkScore("MUC", s.MUC(), 9.0/10, 1)
	checkScore("B³", s.BCubed(), 16.0/21, 1)
	checkScore("pairwise", s.Pairwise(), 21.0/31, 1)

	// A second document, in which a cluster of 3 is predicted as singletons.
	if err := s.Add([]int{0, 0, 0}, []int{0, 1, 2}); err != nil {
		t.Fatal(err)
	}
	checkScore("pooled MUC", s.MUC(), 9.0/10, 9.0/11)
	checkScore("pooled B³", s.BCubed(), (12*16.0/21+3)/15, 13.0/15)
	checkScore("pooled pairwise", s.Pairwise(), 21.0/31, 21.0/24)
}

func TestSavedModel(t *testing.T) {
	m := modeltest.LoadSavedModel(t, modelfile.Parse, modelfile.New, forest.FromFile)
	distances := kernels.Matrix{Rows: 3, Cols: 3, Stride: 3, Data: []float32{4, 0, 0, 0.5, 0, 0, 3.5, 0, 0}}
	var actual forest.Clustering
	err := m.Predict(&actual, forest.Graph{Items: 3, Pairs: forest.AllPairs(3), Dense: distances})
	if !slices.Equal(actual.Clusters, []int{0, 1, 0}) || !slices.Equal(actual.Links, []int{1}) {
		t.Errorf("got %+v, error %v", actual, err)
	}
	graphs, _ := generateChains(3, 3, 12)
	modeltest.CheckConcurrentPrediction(t, len(graphs), func() func(int) (*forest.Clustering, error) {
		var clustering forest.Clustering
		return func(i int) (*forest.Clustering, error) { return &clustering, m.Predict(&clustering, graphs[i]) }
	})
}

func BenchmarkPredict(b *testing.B) {
	graphs, clusters := generateChains(1, 6, 20)
	m, _ := mustTrain(b, graphs, clusters, forest.Options{})
	graphs, _ = generateChains(2, 1, 300)
	var clustering forest.Clustering
	b.ReportAllocs()
	for b.Loop() {
		_ = m.Predict(&clustering, graphs[0])
	}
}

func BenchmarkTrain(b *testing.B) {
	graphs, clusters := generateChains(1, 40, 100)
	for b.Loop() {
		mustTrain(b, graphs, clusters, forest.Options{})
	}
}
