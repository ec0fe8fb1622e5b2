package hinge_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/hinge/hinge"
	"github.com/hinge/hinge/internal/illconditioned"
	"github.com/hinge/hinge/internal/reference"
	"github.com/hinge/hinge/kernels"
)

var forms = []hinge.Form{hinge.Smooth, hinge.HardMax, hinge.Generalized}

// pairingMode is one of the ways to specify the positive and negative pairs.
type pairingMode int

const (
	byLabels pairingMode = iota
	withBank
	listedPositives
	twoTowers
	listedWithBank
	pairingModeCount
)

func newColumn(values ...float32) kernels.Matrix {
	return kernels.Matrix{Rows: len(values), Cols: 1, Stride: 1, Data: values}
}

// generateBatch returns a random batch of the given kind, with n rows of d columns, including the bank's.
func generateBatch(seed uint64, kind illconditioned.Kind, n, d, classes int, mode pairingMode) hinge.Batch {
	rng := rand.New(rand.NewPCG(seed, 1))
	rows, labels := kernels.Matrix(kind.Rows(seed, n, d)), make([]int, n)
	spacing := []int{1, -1000003}[seed%2] // dense and sparse label ranges are sorted by different algorithms
	for i := range labels {
		labels[i] = spacing * rng.IntN(classes)
	}
	batchRows := n
	if mode == withBank || mode == listedWithBank {
		batchRows = 1 + rng.IntN(n)
	}
	batch := hinge.Batch{Z: rows.Slice(0, batchRows), Labels: labels[:batchRows], Bank: rows.Slice(batchRows, n), BankLabels: labels[batchRows:]}
	if mode < listedPositives {
		return batch
	}
	batch.Pairs = &hinge.Pairs{}
	if mode == listedWithBank {
		batch.Pairs.Negative = []hinge.Pair{}
	}
	for range 3 * n {
		pair := hinge.Pair{I: rng.IntN(batchRows), J: rng.IntN(n)}
		switch {
		case pair.I == pair.J:
		case (pair.I+pair.J)%3 == 0:
			batch.Pairs.Positive = append(batch.Pairs.Positive, pair)
		case mode == listedWithBank:
			batch.Pairs.Negative = append(batch.Pairs.Negative, pair)
		}
	}
	if mode != twoTowers {
		batch.Labels, batch.BankLabels = nil, nil
	}
	return batch
}

// hasBankDuplicates reports whether a row of the bank equals one of the batch. TestBankContainingBatch covers that case.
func hasBankDuplicates(batch hinge.Batch) bool {
	for i := range batch.Z.Rows {
		for j := range batch.Bank.Rows {
			if slices.Compare(batch.Z.Row(i), batch.Bank.Row(j)) == 0 {
				return true
			}
		}
	}
	return false
}

// evaluateReference evaluates l with the float64 reference implementation.
func evaluateReference(l hinge.Lifted, batch hinge.Batch) reference.LiftedValue {
	r := reference.Lifted{Margin: l.Margin, Scale: l.Scale, Form: reference.Form(l.Form), Normalize: l.Normalize, Batch: batch.Z.Rows}
	for _, m := range []kernels.Matrix{batch.Z, batch.Bank} {
		for i := range m.Rows {
			row := make([]float64, m.Cols)
			for k, v := range m.Row(i) {
				row[k] = float64(v)
			}
			r.Rows = append(r.Rows, row)
		}
	}
	labels, listed := slices.Concat(batch.Labels, batch.BankLabels), map[hinge.Pair]reference.Relation{}
	if batch.Pairs != nil {
		for relation, pairs := range map[reference.Relation][]hinge.Pair{reference.Positive: batch.Pairs.Positive, reference.Negative: batch.Pairs.Negative} {
			for _, p := range pairs {
				listed[p], listed[hinge.Pair{I: p.J, J: p.I}] = relation, relation
			}
		}
	}
	r.Relation = func(i, j int) reference.Relation {
		same := len(labels) > 0 && labels[i] == labels[j]
		switch {
		case batch.Pairs == nil && same:
			return reference.Positive
		case batch.Pairs == nil:
			return reference.Negative
		}
		if relation, ok := listed[hinge.Pair{I: i, J: j}]; ok || same || batch.Pairs.Negative != nil {
			return relation
		}
		return reference.Negative
	}
	return r.Evaluate()
}

// checkLifted checks one evaluation against the numerical contract, and returns its errors as fractions of the allowed errors.
func checkLifted(t testing.TB, l hinge.Lifted, grad kernels.Matrix, batch hinge.Batch, expected reference.LiftedValue) (lossError, gradientError float64) {
	t.Helper()
	description := fmt.Sprintf("%+v on %d+%d rows of %d (%s)", l, batch.Z.Rows, batch.Bank.Rows, batch.Z.Cols, kernels.ISA())
	for i := range grad.Rows {
		for k := range grad.Cols {
			grad.Row(i)[k] = 7 // the call must overwrite everything
		}
	}
	actual, err := l.Evaluate(t.Context(), grad, batch, hinge.LiftedOptions{})
	if err != nil && !errors.Is(err, hinge.ErrNoPositivePair) && !errors.Is(err, hinge.ErrNoNegative) {
		t.Fatalf("%s: %v", description, err)
	}
	lossError, gradientError = expected.ComputeErrorRatios(actual.Loss, grad.Row)
	if expected.IsNonsmooth && gradientError > 1 {
		gradientError = 0
	}
	miscounted := max(actual.Active-expected.Active, expected.Active-actual.Active) > expected.BorderlineCount
	if !(lossError <= 1 && gradientError <= 1) || err == nil && actual.Pairs != expected.Pairs || miscounted {
		t.Fatalf("%s: got %+v, expected loss %v with %d of %d active; errors are %.3g and %.3g of their bounds",
			description, actual, expected.Loss, expected.Active, expected.Pairs, lossError, gradientError)
	}
	if lossOnly, _ := l.Evaluate(t.Context(), kernels.Matrix{}, batch, hinge.LiftedOptions{}); lossOnly != actual {
		t.Fatalf("%s: %+v without the gradient, but %+v with it", description, lossOnly, actual)
	}
	return lossError, gradientError
}
