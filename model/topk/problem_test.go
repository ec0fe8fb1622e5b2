package topk

import (
	"math/bits"
	"slices"
	"testing"

	"github.com/hinge/hinge/hingetest"
	"github.com/hinge/hinge/model/internal/lineartest"
)

func TestInferenceMatchesEnumeration(t *testing.T) {
	var queries []Query
	for i, grades := range [][]int{{0, 2, 0, 1, 1, 0, 1, 0, 0}, {0, 1, 0, 0, -1}, {0, 0, 0, 0}, {1, 1, 2, 1}, {1, 0}, {}} {
		queries = append(queries, Query{lineartest.GenerateRows(uint64(i), len(grades), 5), grades})
	}
	for _, k := range []int{1, 3} {
		p := newProblem(queries, 5, k, perQueryScaling)
		p.convexWeights = []float32{1, -1, 0.5, 0, 2}
		listSelections := func(i int) (all []selection) {
			n := p.examples[i].x.Rows
			for set := range uint(1) << n {
				var rows []int
				for remainingBits := set; remainingBits != 0; remainingBits &= remainingBits - 1 {
					rows = append(rows, bits.TrailingZeros(remainingBits))
				}
				if len(rows) == min(k, n) {
					all = append(all, p.newSelection(i, rows, nil))
				}
			}
			return all
		}
		matchesLabel := func(i int, y selection) bool {
			return p.examples[i].countHits(y.rows) == min(k, p.examples[i].countRelevant())
		}
		if err := hingetest.CheckLatent(p, listSelections, matchesLabel); err != nil {
			t.Errorf("k = %d: %v", k, err)
		}
		if err := hingetest.Check(newConvexProblem(p.examples, 5), func(int) []bool { return []bool{false, true} }); err != nil {
			t.Errorf("convex start: %v", err)
		}
	}
}

func TestAppendBestBreaksTiesByRowIndex(t *testing.T) {
	s := scratch{scores: []float32{1, 3, 1, 3, 2, 3, 1, 4, 3}}
	expected := []int{7, 1, 3, 5, 8, 4, 0, 2, 6}
	for k := range 70 {
		if actual := s.appendBest(nil, 0, 9, k); !slices.Equal(actual, expected[:min(k, 9)]) {
			t.Errorf("best %d: %v", k, actual)
		}
	}
}
