package kernels_test

import (
	"errors"
	"testing"

	"github.com/hinge/hinge/internal/guard"
	"github.com/hinge/hinge/internal/illconditioned"
	"github.com/hinge/hinge/internal/isa/isatest"
	"github.com/hinge/hinge/internal/reference"
	"github.com/hinge/hinge/kernels"
)

func TestBetweenAtEveryTail(t *testing.T) {
	sizes := []int{2048, 2049, 20_000}
	if testing.Short() {
		sizes = nil
	}
	for size := range 83 {
		sizes = append(sizes, size)
	}
	isatest.Each(t, func(t *testing.T) {
		for i, size := range sizes {
			for k, kind := range illconditioned.Kinds {
				if k > 0 && (i+k)%6 != 0 && size < 2048 {
					continue
				}
				rows, side := kernels.Matrix(kind.Rows(uint64(size), 2, size)), guard.Sides[(i/6+k)%2]
				a, b := guard.Copy(t, side, rows.Row(0)), guard.Copy(t, side, rows.Row(1))
				for _, m := range metrics {
					if actual := m.Between(a, b); reference.DistanceError(actual, a, b, m) > 1 {
						t.Fatalf("%v of %d %s values: got %g, expected %g", m, size, kind.Name, actual, reference.Distance(a, b, m))
					}
					if actual := m.Between(a, a); k == 0 && size > 0 && m != kernels.Dot && actual != 0 {
						t.Fatalf("%v between two equal rows of %d values: got %g, expected 0", m, size, actual)
					}
				}
			}
		}
	})
}

func TestBetweenPanics(t *testing.T) {
	for expected, call := range map[error]func(a, b []float32) float32{
		kernels.ErrShape:  func(a, b []float32) float32 { return kernels.Dot.Between(a, b[1:]) },
		kernels.ErrMetric: kernels.Metric(4).Between,
	} {
		func() {
			defer func() {
				if err, _ := recover().(error); !errors.Is(err, expected) {
					t.Errorf("got %v, expected %v", err, expected)
				}
			}()
			call(make([]float32, 8), make([]float32, 8))
		}()
	}
}

func TestDistancesOfSmallMatrices(t *testing.T) {
	isatest.Each(t, func(t *testing.T) {
		for k, kind := range illconditioned.Kinds {
			for m := 1 + k%2; m <= 8 && (m < 4 || !testing.Short()); m += 2 {
				for i, metric := range metrics {
					checkGuardedDistances(t, kind, m, 1+(k+m+i)%8, 1+(7*k+13*m+i)%70, metric, guard.Sides[i%2])
				}
			}
		}
	})
}
