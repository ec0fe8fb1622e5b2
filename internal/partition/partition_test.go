package partition

import (
	"math/rand/v2"
	"slices"
	"testing"
)

func TestPairsMatchEnumeration(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	for n := range 30 {
		truth, predicted := make([]int, n), make([]int, n)
		for i := range n {
			truth[i], predicted[i] = rng.IntN(4)-2, 100*rng.IntN(5)
		}
		var expected [3]float64
		for i := range n {
			for j := range i {
				inTruth, inPredicted := truth[i] == truth[j], predicted[i] == predicted[j]
				for k, isSameCluster := range []bool{inTruth && inPredicted, inTruth, inPredicted} {
					if isSameCluster {
						expected[k]++
					}
				}
			}
		}
		var actual [3]float64
		actual[0], actual[1], actual[2] = NewContingencyTable(truth, predicted).CountPairs()
		if actual != expected {
			t.Fatalf("%v against %v: got %v, expected %v", truth, predicted, actual, expected)
		}
	}
}

func TestDisjointSets(t *testing.T) {
	var s DisjointSets
	s.Reset(7)
	for _, pair := range [][2]int32{{5, 6}, {3, 5}, {2, 4}, {6, 0}} {
		if !s.Union(pair[0], pair[1]) {
			t.Fatalf("union of %v reported that they were already in one set", pair)
		}
	}
	if s.Union(0, 3) {
		t.Error("union of 0 and 3 reported that they were in different sets")
	}
	if actual, expected := s.AppendLabels([]int{9}), []int{9, 0, 1, 2, 0, 2, 0, 0}; !slices.Equal(actual, expected) {
		t.Errorf("labels %v, expected %v", actual, expected)
	}
}
