package main

import (
	"math"
	"testing"

	"github.com/hinge/hinge/format"
)

func TestLoss(t *testing.T) {
	s := newShell(t)
	s.writeFile("z", "0\n1\n1.5\n")
	s.writeFile("y", "label\ncat\ncat\ndog\n")
	for form, expected := range map[string][4]float64{
		"smooth":  {1.64395897371, -1.325600512, 3.138862199, -1.813261688},
		"hardmax": {1.125, -1.5, 3, -1.5},
	} {
		s.assertInRange(s.runJSON("loss z y --form "+form), "loss", expected[0]-1e-5, expected[0]+1e-5)
		s.assertInRange(s.runJSON("loss z y --grad g --form "+form), "loss", expected[0]-1e-5, expected[0]+1e-5)
		grad, err := format.Load("g", format.Options{})
		if err != nil {
			t.Fatal(err)
		}
		for i, w := range expected[1:] {
			if actual := grad.Dense.Row(i)[0]; !(math.Abs(float64(actual)-w) <= 1e-4) {
				t.Errorf("%s: row %d has the gradient %g, expected %g", form, i, actual, w)
			}
		}
	}
	s.assertInRange(s.runJSON("loss z y --form hardmax --margin 0"), "loss", 0.125-1e-6, 0.125+1e-6)
	s.assertInRange(s.runJSON("loss z y --form hardmax --scale 4"), "loss", 4.5-1e-6, 4.5+1e-6)
}

func TestLossRejectsInvalidInput(t *testing.T) {
	s := newShell(t)
	s.writeFile("z", "0\n1\n1.5\n")
	s.writeFile("y", "0\n0\n1\n")
	s.writeFile("inf", "0\n\n-inf\n1\n")
	s.writeFile("distinct", "0\n1\n2\n")
	s.writeFile("short", "0\n1\n")
	s.assertFails("loss z distinct", "distinct: ")
	s.assertFails("loss z short", "short: it has 2 labels for 3 rows")
	s.assertFails("loss inf y", "inf: line 3: the row contains -Inf")
	s.assertFails("loss z y --grad z", "same file as the input")
	s.writeFile("costs.svm", "1 cost:2 1:1\n1 1:2\n2 1:3\n")
	s.assertFails("loss costs.svm", "does not support row weights")
	s.assertFails("loss z y --scale 0", "must be positive")
	s.assertFails("loss z y --form soft", "hardmax")
}
