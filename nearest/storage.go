package nearest

import (
	"fmt"
	"slices"
	"strings"

	"github.com/hinge/hinge/internal/matrix"
	"github.com/hinge/hinge/internal/pairwise"
)

// Storage is the element type in which an index stores values. The 16-bit types round to nearest,
// and a finite value beyond their range is an error that wraps ErrRange.
type Storage uint8

// The storage types.
const (
	Float32  Storage = iota
	Float16          // about 3 decimal digits, up to 65,504
	BFloat16         // about 2 decimal digits, up to 3.39e38
)

var storageNames = []string{Float32: "float32", Float16: "float16", BFloat16: "bfloat16"}

func (s Storage) String() string {
	if int(s) >= len(storageNames) {
		return fmt.Sprintf("Storage(%d)", uint8(s))
	}
	return storageNames[s]
}

// MarshalText returns the name that String gives.
func (s Storage) MarshalText() ([]byte, error) { return []byte(s.String()), s.checkValid() }

// UnmarshalText parses a name that String returns.
func (s *Storage) UnmarshalText(text []byte) error {
	index := slices.Index(storageNames, strings.ToLower(string(text)))
	if index < 0 {
		return fmt.Errorf("storage %q is %w: expected one of %s", text, ErrRange, strings.Join(storageNames, ", "))
	}
	*s = Storage(index)
	return nil
}

func (s Storage) checkValid() error {
	if int(s) >= len(storageNames) {
		return fmt.Errorf("%v is %w", s, ErrRange)
	}
	return nil
}

// allocateRows returns a zeroed rows × cols buffer of element type s.
func (s Storage) allocateRows(rows, cols int) pairwise.Source {
	source := pairwise.Source{Rows: rows, Cols: cols, Stride: cols, Element: pairwise.ElementType(s)}
	if s == Float32 {
		source.Floats = allocateSlice[float32](rows * cols)
	} else {
		source.Halves = allocateSlice[uint16](rows * cols)
	}
	return source
}

// storeRow copies row i of src to the given slot of dst, converting it to dst's element type.
func storeRow(dst *pairwise.Source, slot int, src matrix.Matrix, i int) error {
	switch {
	case src.Cols == 0:
	case dst.Element == pairwise.Float32:
		matrix.Copy(dst.Floats[slot*dst.Stride:], src.Row(i))
	default:
		if column := dst.Element.Narrow(dst.Halves[slot*dst.Stride:], src.Row(i)); column >= 0 {
			return fmt.Errorf("row %d, column %d: %g is %w for %v", i, column, src.Row(i)[column], ErrRange, Storage(dst.Element))
		}
	}
	return nil
}
