// Package columnar describes files that hold a table column by column, so that format can read Parquet without importing it.
package columnar

import (
	"io"

	"github.com/hinge/hinge/kernels"
)

// Kind says what each cell of a column holds.
type Kind int

// The kinds of cell.
const (
	Text Kind = iota
	Number
	Vector
)

// Column is read only when one of its functions is called.
type Column struct {
	Name string
	Kind Kind
	Rows int
	// Texts spells each cell, a list with commas between its items. A missing cell is empty.
	Texts func() ([]string, error)
	// Matrix reads numbers or vectors.
	Matrix func() (kernels.Matrix, error)
}

// OpenParquet is nil unless the program imports format/parquet.
var OpenParquet func(file *io.SectionReader) ([]Column, error)
