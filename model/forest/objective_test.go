package forest_test

import (
	"cmp"
	"errors"
	"math"
	"slices"
	"testing"

	"github.com/hinge/hinge"
	"github.com/hinge/hinge/internal/partition"
	"github.com/hinge/hinge/model/forest"
)

// computeMaxForestWeight returns the weight of the maximum spanning forest of the pairs whose scores exceed threshold.
func computeMaxForestWeight(g forest.Graph, scores []float64, threshold float64) (total float64) {
	order := make([]int, len(scores))
	for pairIndex := range order {
		order[pairIndex] = pairIndex
	}
	slices.SortFunc(order, func(a, b int) int { return cmp.Compare(scores[b], scores[a]) })
	var sets partition.DisjointSets
	sets.Reset(g.Items)
	for _, pairIndex := range order {
		if scores[pairIndex] > threshold && sets.Union(g.Pairs[pairIndex].I, g.Pairs[pairIndex].J) {
			total += scores[pairIndex]
		}
	}
	return total
}

// computeObjective returns the training objective of m in float64, for graphs of all pairs and the default penalty.
func computeObjective(m *forest.Model, graphs []forest.Graph, clusters [][]int, c float64) float64 {
	weights, bias := m.Weights()
	total := float64(bias) * float64(bias) / 2
	for _, weight := range weights {
		total += float64(weight) * float64(weight) / 2
	}
	for i, g := range graphs {
		var augmented, within []float64
		for pairIndex, pair := range g.Pairs {
			score := float64(bias)
			for j, x := range g.Dense.Row(pairIndex) {
				score += float64(weights[j]) * float64(x)
			}
			if clusters[i][pair.I] == clusters[i][pair.J] {
				augmented, within = append(augmented, score-1), append(within, score)
			} else {
				augmented, within = append(augmented, score+0.5), append(within, math.Inf(-1))
			}
		}
		requiredLinks := g.Items - len(slices.Compact(slices.Sorted(slices.Values(clusters[i]))))
		total += c * (float64(requiredLinks) + computeMaxForestWeight(g, augmented, 0) - computeMaxForestWeight(g, within, math.Inf(-1)))
	}
	return total
}

func TestObjectiveIsAccurateWithRawTimestamps(t *testing.T) {
	checkedCount := 0
	for seed := range uint64(12) {
		graphs, clusters := generateChains(seed, 4, 10)
		for _, g := range graphs {
			for row := range g.Pairs {
				// Feature 1 is correlated with the distance, so the model can give the two features weights that cancel.
				x := g.Dense.Row(row)
				x[1] = 1.7e9 + 1e4*x[1] + 1e6*x[0]
				if seed%2 == 1 {
					x[2] = 1.7e9 + 1e4*x[2]
				}
			}
		}
		for _, maxPasses := range []int{1, 30} {
			m, result, err := forest.Train(t.Context(), graphs, clusters, forest.Options{C: 1, MaxPasses: maxPasses, MaxRounds: 1 + int(seed%3)})
			if errors.Is(err, hinge.ErrDegenerate) {
				continue
			} else if err != nil {
				t.Fatal(err)
			}
			checkedCount++
			// Primal uses the latent links of the last round, which may not be optimal for the final weights.
			expected := computeObjective(m, graphs, clusters, 1)
			if !(math.Abs(result.Objective-expected) <= 1e-5*expected+1e-12 && result.Primal >= result.Objective) {
				t.Errorf("seed %d, %d passes: objective %v and primal %v, expected objective %v", seed, maxPasses, result.Objective, result.Primal, expected)
			}
		}
	}
	if checkedCount < 8 {
		t.Errorf("%d runs returned a model, expected at least 8", checkedCount)
	}
}
