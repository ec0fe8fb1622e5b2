package reference

import (
	"math"
	"math/rand/v2"
	"testing"
)

func TestGradientByFiniteDifferences(t *testing.T) {
	rng := rand.New(rand.NewPCG(3, 4))
	for trial := range 12 {
		l := Lifted{Margin: 1, Form: Form(trial % 3), Normalize: trial/3%2 == 1, Batch: 9 - 3*(trial/6), Relation: func(i, j int) Relation {
			if i%3 == j%3 {
				return Positive
			}
			return Negative
		}}
		for range 9 {
			l.Rows = append(l.Rows, []float64{rng.NormFloat64(), rng.NormFloat64(), rng.NormFloat64()})
		}
		value := l.Evaluate()
		if value.Active == 0 {
			t.Fatalf("trial %d has no active term", trial)
		}
		for i, row := range value.Gradient {
			for k, expected := range row {
				const step = 1e-6
				original := l.Rows[i][k]
				l.Rows[i][k] = original + step
				lossPlus := l.Evaluate().Loss
				l.Rows[i][k] = original - step
				lossMinus := l.Evaluate().Loss
				l.Rows[i][k] = original
				if finiteDifference := (lossPlus - lossMinus) / (2 * step); !(math.Abs(finiteDifference-expected) <= 1e-7) {
					t.Errorf("trial %d at (%d, %d): the finite difference is %g, but the gradient is %g", trial, i, k, finiteDifference, expected)
				}
			}
		}
	}
}
