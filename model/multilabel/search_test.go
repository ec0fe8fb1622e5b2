package multilabel

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/hinge/hinge"
	"github.com/hinge/hinge/hingetest"
	"github.com/hinge/hinge/internal/modeltest"
	"github.com/hinge/hinge/model/internal/lineartest"
	"github.com/hinge/hinge/model/linear"
)

func generateTree(rng *rand.Rand, labels int) (pairs []pair) {
	for position := 1; position < labels; position++ {
		pairs = append(pairs, pair{uint8(rng.IntN(position)), uint8(position)})
	}
	return pairs
}

// generateIntegerScores returns small integers, which give many ties and no rounding error.
func generateIntegerScores(rng *rand.Rand, n int) []float32 {
	values, halfRange, shift := make([]float32, n), 1+rng.IntN(20), rng.IntN(10)
	for i := range values {
		values[i] = float32(rng.IntN(2*halfRange) - halfRange - shift + 3)
	}
	return values
}

// checkSearch compares inference with exhaustive enumeration on a random group of up to 12 labels.
func checkSearch(t *testing.T, seed uint64, tree, requireLabel bool) {
	t.Helper()
	rng := rand.New(rand.NewPCG(seed, 0))
	g := group{labels: listIndices(1 + rng.IntN(12))}
	search := g.findBestOutput
	g.pairs = listAllPairs(len(g.labels))
	if tree {
		g.pairs, search = generateTree(rng, len(g.labels)), g.findBestInTree
	}
	scores, weights := generateIntegerScores(rng, MaxTree), generateIntegerScores(rng, len(g.pairs))
	gains := [MaxTree]float32(scores)
	actual := search(&gains, weights, requireLabel)
	if actual != g.newOutput(actual.labels) || requireLabel && actual.labels == 0 {
		t.Fatalf("seed %d, tree %v: %b is not a valid output", seed, tree, actual)
	}
	for labels := range bitSet(1) << len(g.labels) {
		if candidate := g.newOutput(labels); candidate.computeScore(scores, weights) > actual.computeScore(scores, weights) && (labels != 0 || !requireLabel) {
			t.Fatalf("seed %d, tree %v: set %b scores higher than the result %b", seed, tree, labels, actual.labels)
		}
	}
}

func TestRequireLabelAppliesOnlyToBestGroup(t *testing.T) {
	l := labelGraph{[]group{{[]int{3, 0}, listAllPairs(2)}, {[]int{2, 1}, listAllPairs(2)}}, []float32{0, 2.5}}
	for _, c := range []struct {
		scores   []float32
		expected []int
	}{{[]float32{-3, -2, -1, -2}, []int{1, 2}}, {[]float32{-0.1, -2, -1, -2}, []int{0}}, {[]float32{-1, 1, -9, 1}, []int{1, 3}}} {
		getScore := func(group, position int) float32 { return c.scores[l.groups[group].labels[position]] }
		if actual := l.appendBest(nil, getScore, true); !slices.Equal(actual, c.expected) {
			t.Errorf("%v: got %v, expected %v", c.scores, actual, c.expected)
		}
	}
}

func TestSearchMatchesEnumeration(t *testing.T) {
	for seed := range uint64(200) {
		checkSearch(t, seed, seed&1 == 0, seed&2 == 0)
	}
}

func FuzzSearch(f *testing.F) {
	f.Add(uint64(0), true, true)
	f.Fuzz(checkSearch)
}

func TestProblemMatchesEnumeration(t *testing.T) {
	x := lineartest.GenerateRows(1, 4, 3)
	for _, rows := range []linear.Rows{linear.Dense(x), linear.Sparse(lineartest.ConvertToSparse(x))} {
		p := modeltest.Must[[]*problem](t)(newProblems(rows, [][]int{{0, 3}, {}, {1, 2}, {3}}, 4, Options{C: 1}))[0]
		err := hingetest.Check(p, func(int) (all []output) {
			for labels := range bitSet(16) {
				all = append(all, p.groups[0].newOutput(labels))
			}
			return all
		})
		if err != nil {
			t.Error(err)
		}
	}
}

// genericProblem hides NewStepper, so that hinge.Train uses the generic stepper.
type genericProblem struct{ hinge.Problem[output] }

func TestStepperMatchesGenericSolverOnManyLabels(t *testing.T) {
	x, opts := lineartest.GenerateRows(2, 6, 4), Options{C: 0.05, Tol: 0.01}
	// The second group's 16 labels have 120 pairs, which use both words of output.pairs.
	sets := [][]int{{0, 79}, {64, 65}, {}, {63, 64, 79}, {1}, {0, 65}}
	for _, rows := range []linear.Rows{linear.Dense(x), linear.Sparse(lineartest.ConvertToSparse(x))} {
		p := modeltest.Must[[]*problem](t)(newProblems(rows, sets, 80, opts))[0]
		stepperResult := modeltest.Must[hinge.TrainResult](t)(hinge.Train(t.Context(), p, opts.TrainOptions))
		genericResult := modeltest.Must[hinge.TrainResult](t)(hinge.Train(t.Context(), genericProblem{p}, opts.TrainOptions))
		if len(p.groups[1].pairs) != 120 || stepperResult.Stop != hinge.Converged || genericResult.Stop != hinge.Converged ||
			!(stepperResult.Dual <= genericResult.Primal && genericResult.Dual <= stepperResult.Primal) {
			t.Errorf("%d pairs; with the stepper %+v, without %+v", len(p.groups[1].pairs), stepperResult.Certificate, genericResult.Certificate)
		}
	}
}

func TestTreesConnectCorrelatedLabels(t *testing.T) {
	const triples = 50
	rng, sets := rand.New(rand.NewPCG(1, 1)), make([][]int, 400)
	for row := range sets {
		for _, label := range rng.Perm(triples)[:2] {
			sets[row] = append(sets[row], label, label+triples, label+2*triples)
		}
	}
	pairsWithinTriples := 0
	for _, g := range chooseGroups(sets, 3*triples) {
		for _, p := range g.pairs {
			if g.labels[p.first]%triples == g.labels[p.second]%triples {
				pairsWithinTriples++
			}
		}
		valid := g.isValid()
		slices.Reverse(g.pairs)
		if !valid || g.isValid() {
			t.Errorf("isValid is %v, and %v with the pairs reversed; expected true and false", valid, g.isValid())
		}
	}
	if pairsWithinTriples < 2*triples {
		t.Errorf("got %d pairs within triples, expected at least %d", pairsWithinTriples, 2*triples)
	}
}
