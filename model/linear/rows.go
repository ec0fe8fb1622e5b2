// Package linear provides the decision function w·x + b with one weight vector for each output, for the built-in linear
// models and for custom ones. Rows holds dense, sparse or named features. Weights score them, and are stored in model files.
package linear

import (
	"fmt"

	"github.com/hinge/hinge/internal/lexicon"
	"github.com/hinge/hinge/internal/matrix"
	"github.com/hinge/hinge/kernels"
)

// Rows holds feature rows: dense, sparse or named. It is a view that shares memory with its source.
type Rows struct {
	Dense  kernels.Matrix
	Sparse kernels.Sparse
	Named  [][]string
	// At most one of these is true, and selects the field that holds the rows. If both are false, the rows are dense.
	IsSparse, IsNamed bool
}

// Dense wraps m.
func Dense(m kernels.Matrix) Rows { return Rows{Dense: m} }

// Sparse wraps s.
func Sparse(s kernels.Sparse) Rows { return Rows{Sparse: s, IsSparse: true} }

// Named returns rows that each list the names of their features, such as "word=the". Each name has the value 1.
func Named(names [][]string) Rows { return Rows{Named: names, IsNamed: true} }

// Len returns the number of rows.
func (r *Rows) Len() int {
	switch {
	case r.IsNamed:
		return len(r.Named)
	case r.IsSparse:
		return r.Sparse.Rows()
	}
	return r.Dense.Rows
}

// Cols returns the number of columns. It is 0 for named rows, which get their columns from Vectorize.
func (r *Rows) Cols() int {
	if r.IsSparse {
		return r.Sparse.Cols
	}
	return r.Dense.Cols
}

// Row returns row i of dense or sparse rows. For a dense row, index is nil.
func (r *Rows) Row(i int) (index []int32, value []float32) {
	if r.IsSparse {
		return r.Sparse.Row(i)
	}
	return nil, r.Dense.Row(i)
}

// Slice returns rows [from, to).
func (r *Rows) Slice(from, to int) Rows {
	switch {
	case r.IsNamed:
		return Named(r.Named[from:to])
	case r.IsSparse:
		return Sparse(r.Sparse.Slice(from, to))
	}
	return Dense(r.Dense.Slice(from, to))
}

// Vectorize converts named rows to sparse rows, and returns them with the column names, like scikit-learn's
// DictVectorizer. knownNames keep their columns, and new names are appended. Dense or sparse rows are returned
// unchanged, with knownNames.
func (r *Rows) Vectorize(knownNames []string) (Rows, []string) {
	if !r.IsNamed {
		return *r, knownNames
	}
	names := lexicon.New(knownNames)
	valueCount := 0
	for _, row := range r.Named {
		valueCount += len(row)
	}
	rows := kernels.Sparse{Start: make([]int, 1, len(r.Named)+1), Index: make([]int32, 0, valueCount)}
	for _, row := range r.Named {
		rows.Index = lexicon.AppendIDs(names, rows.Index, row, true)
		rows.Start = append(rows.Start, len(rows.Index))
	}
	rows.Cols, rows.Value = names.Len(), make([]float32, len(rows.Index))
	matrix.Fill(rows.Value, 1)
	return Sparse(rows), names.Names()
}

// Check returns an error that wraps kernels.ErrShape unless the shape of the rows is consistent with their slices.
func (r *Rows) Check() error {
	switch {
	case r.IsSparse && r.IsNamed:
		return fmt.Errorf("%w: Rows.IsSparse and Rows.IsNamed are mutually exclusive", kernels.ErrShape)
	case r.IsSparse:
		return r.Sparse.Check()
	}
	return r.Dense.Check()
}

func (r *Rows) checkRow(i int) error {
	if i < 0 || i >= r.Len() {
		return fmt.Errorf("%w: row index %d is out of range for %d rows", kernels.ErrShape, i, r.Len())
	}
	if !r.IsSparse {
		return r.Check()
	}
	row := r.Sparse.Slice(i, i+1)
	return row.Check()
}

// CheckFinite returns an error that wraps kernels.ErrNotFinite, with the row and column, if a value is NaN or infinite.
// The rows must have passed Check.
func (r *Rows) CheckFinite() error {
	for i := 0; i < r.Len() && !r.IsNamed; i++ {
		index, value := r.Row(i)
		if k := matrix.FindNonFinite(value); k >= 0 {
			return matrix.NewNotFiniteError(i, matrix.GetColumnIndex(index, k), value[k])
		}
	}
	return nil
}

// Values returns the number of values stored in dense or sparse rows.
func (r *Rows) Values() int {
	if r.IsSparse && r.Len() > 0 {
		return r.Sparse.Start[r.Len()] - r.Sparse.Start[0]
	}
	return r.Len() * r.Cols()
}
