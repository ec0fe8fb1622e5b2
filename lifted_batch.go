package hinge

import (
	"cmp"
	"fmt"
	"unsafe"

	"github.com/hinge/hinge/internal/lifted"
	"github.com/hinge/hinge/internal/matrix"
	"github.com/hinge/hinge/kernels"
)

// maxLiftedRows is far beyond any batch whose n² distances could be computed.
const maxLiftedRows = 1 << 26

// Batch holds the rows of one evaluation of the lifted loss, and defines their positive and negative pairs.
type Batch struct {
	// Z holds the embeddings, one per row.
	Z kernels.Matrix
	// Labels holds an arbitrary int for each row of Z. It may be empty if Pairs is set.
	Labels []int
	// Pairs, if not nil, defines the positive pairs instead of label equality.
	Pairs *Pairs

	// Bank is a memory bank of reference rows, which pair with the rows of Z but not with each other, and get no gradient.
	// It may contain the batch: for each row of Z, one bank row with the same values and label is ignored.
	Bank kernels.Matrix
	// BankLabels has a label for each row of Bank, unless Labels is empty.
	BankLabels []int
}

// Pairs lists pairs explicitly, for click data, multi-label data and two-tower models. A pair is unordered,
// and duplicates count once.
type Pairs struct {
	Positive []Pair
	// Negative, if not nil, lists the only negative pairs. Otherwise every pair that is not positive is negative,
	// unless its rows have the same label: so in a two-tower model, label each row by its tower.
	Negative []Pair
}

// Pair holds two row indices. The rows of Z come first, so row r of the bank has index Z.Rows + r.
type Pair struct{ I, J int }

// viewPairs converts pairs to the internal type without copying.
func viewPairs(pairs []Pair) []lifted.Pair {
	return unsafe.Slice((*lifted.Pair)(unsafe.SliceData(pairs)), len(pairs))
}

// buildInput validates the batch, and grad unless that is the zero Matrix, and returns the evaluator's input.
func (b *Batch) buildInput(grad matrix.Matrix) (lifted.Input, error) {
	in := lifted.Input{Z: matrix.Matrix(b.Z), Bank: matrix.Matrix(b.Bank), Labels: b.Labels, BankLabels: b.BankLabels}
	if b.Pairs != nil {
		in.Listed, in.ListedNegatives = true, b.Pairs.Negative != nil
		in.Positive, in.Negative = viewPairs(b.Pairs.Positive), viewPairs(b.Pairs.Negative)
	}
	if err := cmp.Or(in.Z.Check("z"), in.Bank.Check("bank"), b.checkSizes()); err != nil {
		return in, err
	}
	if grad.Rows != 0 || grad.Cols != 0 {
		if err := grad.CheckOutput("grad", in.Z.Rows, in.Z.Cols, in.Z, in.Bank); err != nil {
			return in, err
		}
	}
	return in, nil
}

func (b *Batch) checkSizes() error {
	unlabeled := b.Pairs != nil && len(b.Labels) == 0 && len(b.BankLabels) == 0
	switch {
	case b.Z.Rows > maxLiftedRows-b.Bank.Rows:
		return fmt.Errorf("%w: %d rows and %d in the bank exceed the limit of %d", kernels.ErrShape, b.Z.Rows, b.Bank.Rows, maxLiftedRows)
	case b.Bank.Rows > 0 && b.Bank.Cols != b.Z.Cols:
		return fmt.Errorf("%w: z has %d columns and the bank has %d", kernels.ErrShape, b.Z.Cols, b.Bank.Cols)
	case !unlabeled && len(b.Labels) != b.Z.Rows:
		return fmt.Errorf("%w: %d labels for %d rows", kernels.ErrShape, len(b.Labels), b.Z.Rows)
	case !unlabeled && len(b.BankLabels) != b.Bank.Rows:
		return fmt.Errorf("%w: %d labels for %d rows of the bank", kernels.ErrShape, len(b.BankLabels), b.Bank.Rows)
	}
	return nil
}
