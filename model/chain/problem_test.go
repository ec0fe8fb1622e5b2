package chain

import (
	"context"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/hinge/hinge"
	"github.com/hinge/hinge/hingetest"
	"github.com/hinge/hinge/internal/isa/isatest"
	"github.com/hinge/hinge/model/internal/lineartest"
	"github.com/hinge/hinge/model/linear"
)

// enumeratePaths returns every path of the given length that allowed permits. A nil allowed permits all.
func enumeratePaths[T uint16 | int](length, tagCount int, allowed func(from, to int) bool) (paths [][]T) {
	var extendPath func(path []T, last int)
	extendPath = func(path []T, last int) {
		if len(path) == length {
			if length == 0 || allowed == nil || allowed(last, Boundary) {
				paths = append(paths, path)
			}
			return
		}
		for y := range tagCount {
			if allowed == nil || allowed(last, y) {
				extendPath(append(path[:len(path):len(path)], T(y)), y)
			}
		}
	}
	extendPath(nil, Boundary)
	return paths
}

var bioNames = []string{"O", "B-X", "I-X"}

func newTestProblem(rows linear.Rows, tags, starts []int, opts Options) (*problem, error) {
	set, err := prepareTrainingSet(context.Background(), Rows(rows), tags, starts, opts)
	if err != nil {
		return nil, err
	}
	return set.problems[0], nil
}

func TestOraclesMatchEnumeration(t *testing.T) {
	dense := lineartest.GenerateRows(1, 7, 5)
	tags, starts := []int{1, 0, 1, 1, 2, 2, 0}, []int{0, 0, 1, 3, 7}
	isatest.Each(t, func(t *testing.T) {
		for _, rows := range []linear.Rows{linear.Dense(dense), linear.Sparse(lineartest.ConvertToSparse(dense))} {
			for _, opts := range []Options{{NoBias: true}, {Allowed: BIO(bioNames)}} {
				p, err := newTestProblem(rows, tags, starts, opts)
				if err != nil {
					t.Fatal(err)
				}
				listOutputs := func(s int) [][]uint16 { return enumeratePaths[uint16](len(p.Truth(s)), 3, opts.Allowed) }
				if err := hingetest.Check(p, listOutputs); err != nil {
					t.Error(err)
				}
			}
		}
	})
}

func TestLongSequencesHaveExactDistances(t *testing.T) {
	const length = maxProductsLength + 5
	dense, rng := lineartest.GenerateRows(2, length, 6), rand.New(rand.NewPCG(2, 0))
	a, b := make([]uint16, length), make([]uint16, length)
	for i := range a {
		a[i], b[i] = uint16(rng.IntN(3)), uint16(rng.IntN(3))
	}
	for _, rows := range []linear.Rows{linear.Dense(dense), linear.Sparse(lineartest.ConvertToSparse(dense))} {
		p, err := newTestProblem(rows, make([]int, length), []int{0, length}, Options{TagNames: bioNames})
		if err != nil {
			t.Fatal(err)
		}
		var expected float64
		phiA := hinge.FeatureVector(p, 0, a)
		for j, value := range hinge.FeatureVector(p, 0, b) {
			expected += (value - phiA[j]) * (value - phiA[j])
		}
		actual := []float64{0}
		p.NewStepper().Distances(actual, 0, a, [][]uint16{b})
		if !(math.Abs(actual[0]-expected) <= 1e-5*expected) {
			t.Errorf("distance %v, expected %v", actual[0], expected)
		}
	}
}
