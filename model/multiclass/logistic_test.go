package multiclass_test

import (
	"errors"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/hinge/hinge"
	"github.com/hinge/hinge/internal/guard"
	"github.com/hinge/hinge/kernels"
	"github.com/hinge/hinge/model/linear"
	"github.com/hinge/hinge/model/multiclass"
)

// generateGaussians returns standard normal rows with 2 added to the label's column, so the true log-odds are linear.
func generateGaussians(seed uint64, rows, classes int) (x kernels.Matrix, labels []int) {
	rng := rand.New(rand.NewPCG(seed, 0))
	x = kernels.NewMatrix(rows, classes)
	for i := range rows {
		for j := range classes {
			x.Row(i)[j] = float32(rng.NormFloat64())
		}
		labels = append(labels, rng.IntN(classes))
		x.Row(i)[labels[i]] += 2
	}
	return x, labels
}

func convertToSparse(x kernels.Matrix) linear.Rows {
	s := kernels.Sparse{Cols: x.Cols, Start: []int{0}, Value: x.Data}
	for k := range x.Data {
		s.Index = append(s.Index, int32(k%x.Cols))
		if k%x.Cols == x.Cols-1 {
			s.Start = append(s.Start, k+1)
		}
	}
	return linear.Sparse(s)
}

func TestLogisticModelIsStationary(t *testing.T) {
	for _, classes := range []int{2, 3, 9, 35} {
		x, labels := generateGaussians(1, 50, classes)
		opts := multiclass.Options{Loss: hinge.Logistic, C: 0.3, Tol: 1e-6, ClassNames: make([]string, classes), NoBias: classes == 3}
		for class := range classes {
			opts.ClassCosts = append(opts.ClassCosts, float64(1+class%2))
		}
		for _, rows := range []linear.Rows{linear.Dense(x), convertToSparse(x)} {
			m, result, err := multiclass.TrainRows(t.Context(), rows, labels, opts)
			if err != nil || result.Stop != hinge.Converged {
				t.Fatalf("%d classes: %v, with error %v", classes, result.Stop, err)
			}
			gradient, biasGradient := m.Weights() // the regulariser's gradient is the weights
			objective := computeHalfSquaredNorm(gradient.Data) + computeHalfSquaredNorm(biasGradient)
			for i, label := range labels {
				probabilities, _ := m.ProbabilitiesRow(nil, rows, i)
				cost := opts.C * opts.ClassCosts[label]
				objective -= cost * math.Log(float64(probabilities[label]))
				probabilities[label]--
				for class, residual := range probabilities {
					if !opts.NoBias {
						biasGradient[class] += float32(cost) * residual
					}
					for j, v := range x.Row(i) {
						gradient.Row(class)[j] += float32(cost) * residual * v
					}
				}
			}
			halfSquaredGradient := computeHalfSquaredNorm(gradient.Data) + computeHalfSquaredNorm(biasGradient)
			if !(math.Abs(result.Primal/objective-1) <= 1e-5 && halfSquaredGradient <= 1e-4*objective) {
				t.Errorf("%d classes: primal %v, objective %v, half the squared gradient %v", classes, result.Primal, objective, halfSquaredGradient)
			}
		}
	}
}

func computeHalfSquaredNorm(x []float32) (sum float64) {
	for _, v := range x {
		sum += float64(v) * float64(v) / 2
	}
	return sum
}

func TestDefaultProbabilitiesAreCalibratedOnIllConditionedColumns(t *testing.T) {
	distort := func(x kernels.Matrix) kernels.Matrix {
		for i := range x.Rows {
			row := x.Row(i)
			row[0], row[1], row[2] = row[0]*1e-3, 3+row[1]*0.02, row[2]*5e4
		}
		return x
	}
	x, labels := generateGaussians(1, 400, 3)
	distort(x).Row(7)[1] = 999
	trained, result, err := multiclass.Train(t.Context(), x, labels, multiclass.Options{Loss: hinge.Logistic})
	if err != nil || !(result.Tuning.Score >= result.Tuning.Baseline+0.5) {
		t.Fatalf("%+v, with error %v", result.Tuning, err)
	}
	m, err := multiclass.FromFile(trained.File())
	if err != nil {
		t.Fatal(err)
	}
	clean, _ := generateGaussians(2, 200, 3)
	distorted, _ := generateGaussians(2, 200, 3)
	distort(distorted)
	var meanAbsoluteError float64
	var actual []float32
	for i := range clean.Rows {
		expected := clean.Row(i)
		actual, err = m.Probabilities(actual[:0], distorted.Row(i))
		err = errors.Join(err, kernels.Softmax(expected, expected, 0.5))
		if err != nil {
			t.Fatal(err)
		}
		meanAbsoluteError += math.Abs(float64(actual[0]-expected[0])) / float64(clean.Rows)
	}
	if !(meanAbsoluteError <= 0.035) {
		t.Errorf("mean absolute error of the probabilities is %v, expected at most 0.035", meanAbsoluteError)
	}
	if allocations := testing.AllocsPerRun(20, func() { _, _ = m.Probabilities(actual[:0], distorted.Row(0)) }); allocations > 0 && !guard.Race {
		t.Errorf("got %v allocations, expected 0", allocations)
	}
}

func TestMaxMarginModelGivesNoProbabilities(t *testing.T) {
	x, labels := generateGaussians(1, 20, 2)
	m, _, _ := multiclass.Train(t.Context(), x, labels, multiclass.Options{C: 1})
	if actual, err := m.ProbabilitiesSparse([]float32{7}, nil, nil); !errors.Is(err, hinge.ErrNoProbabilities) || len(actual) != 1 {
		t.Errorf("got %v and error %v, expected dst unchanged and ErrNoProbabilities", actual, err)
	}
}
