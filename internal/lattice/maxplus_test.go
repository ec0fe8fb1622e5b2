package lattice

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/hinge/hinge/asm"
	"github.com/hinge/hinge/internal/guard"
	"github.com/hinge/hinge/internal/isa"
	"github.com/hinge/hinge/internal/isa/isatest"
)

// newGuardedValues returns n random values in [low, high), adjacent to a guard page.
func newGuardedValues(t *testing.T, rng *rand.Rand, n int, low, high float32) []float32 {
	values := guard.Slice[float32](t, guard.Sides[rng.IntN(2)], n)
	for i := range values {
		values[i] = low + (high-low)*rng.Float32()
	}
	return values
}

func checkMaxPlus(t *testing.T, seed uint64, stateCount, length int) {
	rng, stride := rand.New(rand.NewPCG(seed, 0)), NewLayout(stateCount).Stride
	alpha, transitions := newGuardedValues(t, rng, length*stride, -1, 1), newGuardedValues(t, rng, stateCount*stride, -1, 1)
	for range stateCount {
		transitions[rng.IntN(len(transitions))] = Forbidden
	}
	emissions := slices.Clone(alpha)
	applyMaxPlus(alpha, transitions, stateCount, stride)
	for index := stride; index < len(alpha); index++ {
		previous, expected := alpha[index/stride*stride-stride:], math.Inf(-1)
		for i := range stateCount {
			expected = max(expected, float64(previous[i])+float64(transitions[i*stride+index%stride]))
		}
		expected += float64(emissions[index])
		if actual := float64(alpha[index]); actual != expected && !(math.Abs(actual-expected) <= 1e-6*float64(length)) {
			t.Fatalf("%v: %d states, value %d: got %v, expected %v", isa.Active, stateCount, index, actual, expected)
		}
	}
}

func TestMaxPlus(t *testing.T) {
	isatest.Each(t, func(t *testing.T) {
		for n := range 82 {
			checkMaxPlus(t, uint64(n), 1+n/2, 1+n%3)
		}
		checkMaxPlus(t, 0, 3, 300)
	})
}

func FuzzMaxPlus(f *testing.F) {
	f.Add(uint64(1), uint8(26), uint8(30))
	f.Fuzz(func(t *testing.T, seed uint64, stateCount, length uint8) {
		isatest.ForEachSupported(func(isa.ISA) { checkMaxPlus(t, seed, 1+int(stateCount/3), 1+int(length)) })
	})
}

func checkAccumulateMaxPlus(t *testing.T, seed uint64, n int) {
	rng := rand.New(rand.NewPCG(seed, 0))
	dst, x, base := newGuardedValues(t, rng, n, -2, 2), newGuardedValues(t, rng, n, -2, 2), 6*rng.Float32()-3
	x[rng.IntN(n)], dst[rng.IntN(n)] = Forbidden, Forbidden
	expected := make([]float32, n)
	for j := range expected {
		expected[j] = float32(max(float64(dst[j]), float64(x[j])+float64(base)))
	}
	if minScore := asm.AccumulateMaxPlus(dst, x, base); !slices.Equal(dst, expected) || minScore != min(base, slices.Min(expected)) {
		t.Fatalf("%v: got %v and %v, expected %v", isa.Active, dst, minScore, expected)
	}
}

// checkSparseViterbi compares Viterbi with and without SparseTransitions. Some tags have only one or two allowed predecessors.
func checkSparseViterbi(t *testing.T, seed uint64, length int) {
	rng := rand.New(rand.NewPCG(seed, 0))
	layout := NewLayout(minTagsForSparse + rng.IntN(20))
	matrix, scale := newGuardedValues(t, rng, layout.Size(), -1, 0), 2*rng.Float32()
	for index := range matrix {
		matrix[index] *= scale
		if rng.IntN(30) == 0 {
			matrix[index] = 2 * rng.Float32()
		}
		if from, to := index/layout.Stride, index%layout.Stride; to%7 == 1 && from != to-1 && from != to || rng.IntN(50) == 0 {
			matrix[index] = Forbidden
		}
	}
	dense, sparse := layout.ViewTransitions(matrix), layout.ViewTransitions(matrix)
	sparse.Sparse = NewSparseTransitions(layout, matrix, func(index int) bool { return matrix[index] > 0 }).LoadWeights(nil, layout, matrix)
	emissions := newGuardedValues(t, rng, length*layout.Stride, -1, 1)
	var scores [2]float64
	var alphas [2][]float32
	for k, weights := range []Transitions{dense, sparse} {
		l, path := Lattice{Layout: layout, Length: length, Emissions: emissions, Alpha: slices.Clone(emissions)}, make([]int, length)
		if err := l.Viterbi(weights, path); err != nil || sparse.Sparse == nil {
			t.Fatal(err, sparse.Sparse)
		}
		scores[k] = l.ScorePath(weights, path)
		for row := range length {
			alphas[k] = append(alphas[k], l.Row(l.Alpha, row)[:layout.TagCount]...)
		}
	}
	if !slices.Equal(alphas[0], alphas[1]) || !(math.Abs(scores[0]-scores[1]) <= 1e-4) {
		t.Fatalf("%v: seed %d: dense and sparse Viterbi differ in Alpha or in the path scores %v", isa.Active, seed, scores)
	}
}

func TestSparseViterbiMatchesDense(t *testing.T) {
	isatest.Each(t, func(t *testing.T) {
		for n := range 70 {
			checkAccumulateMaxPlus(t, uint64(n), 1+n)
		}
		checkSparseViterbi(t, 1, 3)
		checkSparseViterbi(t, 2, renormalizeInterval+3)
	})
}

func FuzzSparseViterbi(f *testing.F) {
	f.Add(uint64(3), uint8(4))
	f.Fuzz(func(t *testing.T, seed uint64, n uint8) {
		isatest.ForEachSupported(func(isa.ISA) {
			checkAccumulateMaxPlus(t, seed, 1+int(n))
			checkSparseViterbi(t, seed, 1+int(n%8))
		})
	})
}
