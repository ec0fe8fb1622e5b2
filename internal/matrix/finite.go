package matrix

import (
	"fmt"
	"slices"

	"github.com/hinge/hinge/asm"
)

// IsFinite reports whether v is neither NaN nor an infinity.
func IsFinite[T float32 | float64](v T) bool { return v-v == 0 }

// FindNonFinite returns the index of the first NaN or infinity in x, or −1.
func FindNonFinite(x []float32) int {
	for from := 0; from < len(x); from += MaxValuesPerCall {
		chunk := x[from:min(from+MaxValuesPerCall, len(x))]
		if _, maxBits := asm.FindMagnitudeRange(chunk); maxBits >= InfinityBits {
			return from + slices.IndexFunc(chunk, func(v float32) bool { return !IsFinite(v) })
		}
	}
	return -1
}

// CheckFinite returns the NewNotFiniteError of the first NaN or infinity in m, or nil.
func (m Matrix) CheckFinite() error {
	if m.Stride == m.Cols && FindNonFinite(m.Data[:m.countSpannedValues()]) < 0 {
		return nil
	}
	for i := 0; i < m.Rows && m.Cols > 0; i++ {
		if col := FindNonFinite(m.Row(i)); col >= 0 {
			return NewNotFiniteError(i, col, m.Row(i)[col])
		}
	}
	return nil
}

// NewNotFiniteError returns an error that wraps ErrNotFinite and names the row, the column and the value.
func NewNotFiniteError(row, col int, value float32) error {
	return fmt.Errorf("row %d is %w: column %d is %g", row, ErrNotFinite, col, value)
}
