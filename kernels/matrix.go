package kernels

import (
	"fmt"
	"math/bits"

	"github.com/hinge/hinge/internal/matrix"
)

var (
	// ErrShape is wrapped by errors for inconsistent dimensions, strides and lengths.
	ErrShape = matrix.ErrShape
	// ErrOverlap is wrapped by errors for an output that shares memory with an input.
	ErrOverlap = matrix.ErrOverlap
	// ErrNotFinite is wrapped by every package's errors for a NaN or an infinity where a finite value is required.
	ErrNotFinite = matrix.ErrNotFinite
)

// Matrix is a row-major view: element (i, j) is Data[i*Stride+j]. It needs no alignment,
// and converts to gonum's blas32.General.
type Matrix struct {
	Rows, Cols, Stride int
	Data               []float32
}

// NewMatrix returns a zeroed, contiguous rows×cols matrix.
func NewMatrix(rows, cols int) Matrix { return Matrix(matrix.New(rows, cols)) }

// RowVector returns x as a matrix of one row, sharing its memory.
func RowVector(x []float32) Matrix {
	return Matrix{Rows: 1, Cols: len(x), Stride: len(x), Data: x}
}

// FromRows copies rows, of float32 or float64, into a new matrix. Rows of unequal length give an error that wraps ErrShape,
// and a finite value that overflows float32 gives one that wraps ErrNotFinite.
func FromRows[Row ~[]T, T float32 | float64](rows []Row) (Matrix, error) {
	if len(rows) == 0 {
		return Matrix{}, nil
	}
	for i, row := range rows {
		if len(row) != len(rows[0]) {
			return Matrix{}, fmt.Errorf("%w: row %d has %d values, and row 0 has %d", ErrShape, i, len(row), len(rows[0]))
		}
	}
	m := NewMatrix(len(rows), len(rows[0]))
	for i, row := range rows {
		if err := setRow(m, i, row); err != nil {
			return Matrix{}, err
		}
	}
	return m, nil
}

// FromValues copies rows×cols values, in row-major order, into a new matrix. It returns the same errors as FromRows.
func FromValues[T float32 | float64](rows, cols int, values []T) (Matrix, error) {
	if high, size := bits.Mul(uint(rows), uint(cols)); rows < 0 || cols < 0 || high != 0 || size != uint(len(values)) {
		return Matrix{}, fmt.Errorf("%w: got %d values for a %d×%d matrix", ErrShape, len(values), rows, cols)
	}
	m := NewMatrix(rows, cols)
	for i := 0; i < rows && cols > 0; i++ {
		if err := setRow(m, i, values[i*cols:][:cols]); err != nil {
			return Matrix{}, err
		}
	}
	return m, nil
}

func setRow[T float32 | float64](m Matrix, i int, values []T) error {
	row := m.Row(i)
	for j, v := range values {
		row[j] = float32(v)
		if !matrix.IsFinite(row[j]) && matrix.IsFinite(v) {
			return fmt.Errorf("row %d is %w in float32: column %d is %g", i, ErrNotFinite, j, v)
		}
	}
	return nil
}

// Row returns row i, sharing m's memory.
func (m Matrix) Row(i int) []float32 { return matrix.Matrix(m).Row(i) }

// Slice returns rows [from, to), sharing m's memory. It panics unless 0 ≤ from ≤ to ≤ m.Rows.
func (m Matrix) Slice(from, to int) Matrix { return Matrix(matrix.Matrix(m).Slice(from, to)) }

// Check returns an error that wraps ErrShape unless every element of m lies in m.Data.
func (m Matrix) Check() error { return matrix.Matrix(m).Check("matrix") }

// CheckFinite is Check that also rejects a NaN or an infinity, with an error that wraps ErrNotFinite and names the row and column.
func (m Matrix) CheckFinite() error {
	if err := m.Check(); err != nil {
		return err
	}
	return matrix.Matrix(m).CheckFinite()
}

// Sparse is a matrix in compressed sparse row (CSR) format: row i has the column indices Index[Start[i]:Start[i+1]],
// and the values at the same positions in Value. Column indices start at 0.
type Sparse struct {
	Cols  int
	Start []int
	Index []int32
	Value []float32
}

// Rows returns the number of rows.
func (s Sparse) Rows() int { return max(len(s.Start)-1, 0) }

// Row returns the columns and values of row i, sharing s's memory.
func (s Sparse) Row(i int) (index []int32, value []float32) {
	from, to := s.Start[i], s.Start[i+1]
	return s.Index[from:to:to], s.Value[from:to:to]
}

// Slice returns rows [from, to), sharing s's memory.
func (s Sparse) Slice(from, to int) Sparse {
	if from == to {
		s.Start = nil
		return s
	}
	s.Start = s.Start[from : to+1]
	return s
}

// Check returns an error that wraps ErrShape unless every row lies in Index and Value,
// and every column in [0, Cols).
func (s Sparse) Check() error {
	if s.Cols < 0 || len(s.Index) != len(s.Value) {
		return fmt.Errorf("sparse matrix: %w: %d columns, %d indices and %d values", ErrShape, s.Cols, len(s.Index), len(s.Value))
	}
	for i := range s.Rows() {
		from, to := s.Start[i], s.Start[i+1]
		if from < 0 || to < from || to > len(s.Index) {
			return fmt.Errorf("sparse matrix: %w: row %d spans [%d, %d) of %d values", ErrShape, i, from, to, len(s.Index))
		}
		for _, col := range s.Index[from:to] {
			if col < 0 || int(col) >= s.Cols {
				return fmt.Errorf("sparse matrix: %w: row %d has column %d, outside [0, %d)", ErrShape, i, col, s.Cols)
			}
		}
	}
	return nil
}
