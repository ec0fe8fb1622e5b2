package main

import (
	"io"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/hinge/hinge/format"
	"github.com/hinge/hinge/kernels"
)

func TestDistances(t *testing.T) {
	s := newShell(t)
	s.writeFile("a", "0,0\n3,4\n")
	s.writeFile("b", "6,8\nnan,0\n")
	s.assertEqual(s.mustRun("distances a"), "0\t5\n5\t0\n")
	s.assertEqual(s.mustRun("distances a b --metric Squared"), "100\tNaN\n25\tNaN\n")
	s.assertEqual(s.mustRun("distances a b --json"), `{"distances":[[10,null],[5,null]]}`+"\n")
	s.assertEqual(s.runJSON("distances a -o d.csv --metric dot"), jsonResult{"rows": 2.0, "cols": 2.0})
	s.assertEqual(s.readFile("d.csv"), "0,0\n0,25\n")
	s.mustRun("distances a -o d")
	saved, err := format.Load("d", format.Options{})
	if err != nil {
		t.Fatal(err)
	}
	s.assertEqual(saved.Dense, kernels.Matrix{Rows: 2, Cols: 2, Stride: 2, Data: []float32{0, 5, 5, 0}})
	s.assertFails("distances a b -o b", "same file as the input")
	s.assertFails("distances a --metric manhattan", "euclidean")
}

func TestDistancesUseAllColumnsOfBothFiles(t *testing.T) {
	s := newShell(t)
	s.writeFile("narrow", "x 1:3\n")
	s.writeFile("wide", "x 1:0 3:4\n")
	s.writeFile("dense", "0,4\n")
	s.assertEqual(s.mustRun("distances narrow wide"), "5\n")
	s.assertEqual(s.mustRun("distances wide narrow"), "5\n")
	s.assertEqual(s.mustRun("distances narrow dense"), "5\n")
	s.assertFails("distances dense wide", "features do not match those of dense")
	s.assertFails("distances wide dense", "features do not match those of wide")
}

func TestBandedSelfDistancesAreSymmetric(t *testing.T) {
	const n = 50
	x, rng := kernels.NewMatrix(n, 9), rand.New(rand.NewPCG(1, 2))
	for i := range x.Data {
		x.Data[i] = 100 + rng.Float32()
	}
	expected := kernels.NewMatrix(n, n)
	if err := kernels.SelfDistances(expected, x, kernels.Euclidean); err != nil {
		t.Fatal(err)
	}
	for _, self := range []bool{true, false} {
		var actual []float32
		a := &app{parentContext: t.Context(), stderr: io.Discard}
		err := distanceJob{a: x, b: x, isSelf: self, bandRows: 18}.computeBands(a, func(band kernels.Matrix) error {
			actual = append(actual, band.Data...)
			return nil
		})
		a.releaseResources()
		if err != nil || len(actual) != n*n {
			t.Fatalf("got %d values and error %v, expected %d values", len(actual), err, n*n)
		}
		for k, v := range actual {
			if !(math.Abs(float64(v-expected.Data[k])) <= 2e-5*float64(expected.Data[k])) || self && v != actual[k%n*n+k/n] {
				t.Fatalf("(%d, %d) is %g and its mirror %g, expected %g", k/n, k%n, v, actual[k%n*n+k/n], expected.Data[k])
			}
		}
	}
}

func TestInfo(t *testing.T) {
	s := newShell(t)
	r := s.runJSON("info")
	reason, _ := r["reason"].(string)
	s.assertEqual([]any{r["tier"], reason != ""}, []any{kernels.ISA(), true})
	s.assertInRange(r, "tile_cols", 1, 64)
}
