// Package matrix provides strided row-major matrix views and their validation, scratch buffers, preemptible copies, and the
// sentinel errors that all packages share.
package matrix

import (
	"errors"
	"fmt"
	"unsafe"
)

var (
	// ErrShape is wrapped by errors for inconsistent dimensions, strides and lengths.
	ErrShape = errors.New("bad shape")
	// ErrOverlap is wrapped by errors for an output that shares memory with an input.
	ErrOverlap = errors.New("output overlaps an input")
	// ErrNotFinite is wrapped by errors for a NaN or an infinity where a finite value is required.
	ErrNotFinite = errors.New("not finite")
)

// Unnamed is the underlying type of both Matrix and kernels.Matrix, so it is assignable to and from either.
type Unnamed = struct {
	Rows, Cols, Stride int
	Data               []float32
}

// Matrix has the layout of kernels.Matrix, and converts to and from it.
type Matrix Unnamed

// New returns a zeroed rows×cols matrix whose stride is cols.
func New(rows, cols int) Matrix {
	return Matrix{Rows: rows, Cols: cols, Stride: cols, Data: make([]float32, rows*cols)}
}

// Row returns row i.
func (m Matrix) Row(i int) []float32 {
	if m.Cols == 0 {
		return nil
	}
	start := i * m.Stride
	return m.Data[start : start+m.Cols : start+m.Cols]
}

var errSliceBounds = fmt.Errorf("%w: Slice bounds do not satisfy 0 <= from <= to <= Rows", ErrShape)

// Slice returns a view of rows [from, to). It panics unless 0 ≤ from ≤ to ≤ m.Rows.
func (m Matrix) Slice(from, to int) Matrix {
	if from < 0 || to < from || to > m.Rows {
		panic(errSliceBounds)
	}
	m.Rows = to - from
	if m.Rows == 0 || m.Cols == 0 {
		m.Data = nil
	} else {
		m.Data = m.Data[from*m.Stride : (to-1)*m.Stride+m.Cols]
	}
	return m
}

// SliceColumns returns a view of columns [from, to). m must have at least one row.
func (m Matrix) SliceColumns(from, to int) Matrix {
	m.Cols, m.Data = to-from, m.Data[from:]
	return m
}

// DataAt returns m.Data from element (i, j) on. Latency-sensitive callers use it to build views as struct literals, because
// Slice and SliceColumns copy a struct that was just written, which causes a store-forwarding stall.
func (m *Matrix) DataAt(i, j int) []float32 {
	if m.Cols == 0 {
		return nil
	}
	return m.Data[i*m.Stride+j:]
}

// Fill sets every element to v.
func (m Matrix) Fill(v float32) {
	for i := 0; i < m.Rows && m.Cols > 0; i++ {
		Fill(m.Row(i), v)
	}
}

// countSpannedValues returns the length of m.Data from the first element of m to the last, including the gaps between rows.
func (m *Matrix) countSpannedValues() int {
	if m.Rows == 0 || m.Cols == 0 {
		return 0
	}
	return (m.Rows-1)*m.Stride + m.Cols
}

// Check returns an error that wraps ErrShape unless every element of m lies in m.Data. The message starts with name.
func (m Matrix) Check(name string) error {
	switch {
	case m.Rows < 0 || m.Cols < 0 || m.Stride < 0:
		return fmt.Errorf("%s: %w: %d×%d with stride %d has a negative size", name, ErrShape, m.Rows, m.Cols, m.Stride)
	case m.Rows == 0 || m.Cols == 0:
		return nil
	case m.Stride < m.Cols:
		return fmt.Errorf("%s: %w: stride %d is less than the column count %d", name, ErrShape, m.Stride, m.Cols)
	case len(m.Data) < m.Cols || m.Rows-1 > (len(m.Data)-m.Cols)/m.Stride: // divides, because Rows·Stride could overflow
		return fmt.Errorf("%s: %w: %d×%d with stride %d does not fit in %d values", name, ErrShape, m.Rows, m.Cols, m.Stride, len(m.Data))
	}
	return nil
}

// CheckOutput is Check for an output that must be rows×cols and share no element with inputs, which have passed Check.
func (m Matrix) CheckOutput(name string, rows, cols int, inputs ...Matrix) error {
	if m.Rows != rows || m.Cols != cols {
		return fmt.Errorf("%s: %w: got %d×%d, expected %d×%d", name, ErrShape, m.Rows, m.Cols, rows, cols)
	}
	if err := m.Check(name); err != nil {
		return err
	}
	for i := range inputs {
		if m.overlapsMatrix(&inputs[i]) {
			return fmt.Errorf("%s: %w", name, ErrOverlap)
		}
	}
	return nil
}

// overlapsMatrix reports whether m and other share an element. The test is exact, so that two disjoint column ranges of one
// array can be input and output.
func (m *Matrix) overlapsMatrix(other *Matrix) bool {
	if m.countSpannedValues() == 0 || other.countSpannedValues() == 0 {
		return false
	}
	base, otherBase := uintptr(unsafe.Pointer(&m.Data[0]))/4, uintptr(unsafe.Pointer(&other.Data[0]))/4
	if base > otherBase {
		m, other, base, otherBase = other, m, otherBase, base
	}
	end := uintptr(m.countSpannedValues())
	for i, offset := 0, otherBase-base; i < other.Rows && offset < end; i, offset = i+1, offset+uintptr(other.Stride) {
		col := int(offset % uintptr(m.Stride))
		if col < m.Cols || other.Cols > m.Stride-col {
			return true
		}
	}
	return false
}

// AreDisjoint reports whether x and y share no element.
func AreDisjoint[T any](x, y []T) bool {
	xAddress, yAddress := uintptr(unsafe.Pointer(unsafe.SliceData(x))), uintptr(unsafe.Pointer(unsafe.SliceData(y)))
	size := unsafe.Sizeof(x[0])
	return xAddress+size*uintptr(len(x)) <= yAddress || yAddress+size*uintptr(len(y)) <= xAddress || len(x) == 0 || len(y) == 0
}

// GetColumnIndex returns the column of a row's k-th value. A nil index means a dense row.
func GetColumnIndex(index []int32, k int) int {
	if index == nil {
		return k
	}
	return int(index[k])
}
