package pairwise

import (
	"context"
	"math"
	"slices"

	"github.com/hinge/hinge/asm"
	"github.com/hinge/hinge/generic"
	"github.com/hinge/hinge/internal/matrix"
	"github.com/hinge/hinge/internal/vector"
)

// ElementType is the storage format of a Source's values.
type ElementType uint8

// The element types.
const (
	Float32 ElementType = iota
	Float16
	BFloat16
)

// Source is a matrix of any ElementType. Row i starts at Floats[i·Stride] for Float32, and otherwise at Halves[i·Stride].
type Source struct {
	Rows, Cols, Stride int
	Element            ElementType
	Floats             []float32
	Halves             []uint16
}

// NewSource returns a Source that is a view of m.
func NewSource(m matrix.Matrix) Source {
	return Source{Rows: m.Rows, Cols: m.Cols, Stride: m.Stride, Floats: m.Data}
}

// Slice returns rows [from, to).
func (s Source) Slice(from, to int) Source {
	s.Rows = to - from
	switch {
	case s.Rows == 0 || s.Cols == 0:
	case s.Element == Float32:
		s.Floats = s.Floats[from*s.Stride:]
	default:
		s.Halves = s.Halves[from*s.Stride:]
	}
	return s
}

// ReadRow copies row i to dst, as float32.
func (s *Source) ReadRow(dst []float32, i int) {
	switch {
	case s.Cols == 0:
	case s.Element == Float32:
		matrix.Copy(dst, s.Floats[i*s.Stride:][:s.Cols])
	default:
		s.Element.Widen(dst, s.Halves[i*s.Stride:][:s.Cols])
	}
}

// View returns rows [from, to) as float32: a view of s for Float32, and otherwise a converted copy in scratch.
func (s *Source) View(scratch *matrix.Buffer, from, to int) matrix.Matrix {
	if s.Element == Float32 {
		return matrix.Matrix{Rows: s.Rows, Cols: s.Cols, Stride: s.Stride, Data: s.Floats}.Slice(from, to)
	}
	view := matrix.Matrix{Rows: to - from, Cols: s.Cols, Stride: s.Cols, Data: scratch.Floats((to - from) * s.Cols)}
	if s.Stride == s.Cols {
		s.Element.Widen(view.Data, s.Halves[from*s.Cols:to*s.Cols])
		return view
	}
	for i := range view.Rows {
		s.ReadRow(view.Row(i), from+i)
	}
	return view
}

// Widen converts x to float32 in dst. e must be Float16 or BFloat16.
func (e ElementType) Widen(dst []float32, x []uint16) {
	dst = dst[:len(x)]
	for len(x) >= matrix.CacheLineFloats {
		n := min(len(x), matrix.MaxValuesPerCall) & -matrix.CacheLineFloats
		if e == Float16 {
			asm.WidenFloat16(dst, x[:n])
		} else {
			asm.WidenBFloat16(dst, x[:n])
		}
		dst, x = dst[n:], x[n:]
	}
	if e == Float16 {
		generic.WidenFloat16(dst, x)
	} else {
		generic.WidenBFloat16(dst, x)
	}
}

// Narrow converts x to the 16-bit type e in dst, rounding to nearest with ties to even. It returns the index of the first finite
// value that overflowed to an infinity, or −1. NaNs and infinities are preserved.
func (e ElementType) Narrow(dst []uint16, x []float32) (overflowIndex int) {
	overflowBits := [...]uint32{Float16: math.Float32bits(65520), BFloat16: 0x7f7f8000}[e]
	overflowIndex = -1
	for from := 0; from < len(x); from += matrix.MaxValuesPerCall {
		chunk := x[from:min(from+matrix.MaxValuesPerCall, len(x))]
		if out, simdLength := dst[from:][:len(chunk)], len(chunk)&-matrix.CacheLineFloats; e == Float16 {
			asm.NarrowFloat16(out, chunk[:simdLength])
			generic.NarrowFloat16(out[simdLength:], chunk[simdLength:])
		} else {
			narrowBFloat16(out, chunk)
		}
		if _, maxBits := asm.FindMagnitudeRange(chunk); maxBits >= overflowBits && overflowIndex < 0 {
			if index := slices.IndexFunc(chunk, func(v float32) bool { return matrix.IsFinite(v) && math.Float32bits(v)&math.MaxInt32 >= overflowBits }); index >= 0 {
				overflowIndex = from + index
			}
		}
	}
	return overflowIndex
}

func narrowBFloat16(dst []uint16, x []float32) {
	for i, v := range x {
		bits := math.Float32bits(v)
		dst[i] = uint16((bits + 0x7fff + bits>>16&1) >> 16)
		if v != v {
			dst[i] = 0x7fc0
		}
	}
}

// Scan is ComputeDistances for a Source. The results are bitwise those for the same values stored as float32.
func (s *RowScanner) Scan(ctx context.Context, dst, q []float32, b *Source, metric Metric) error {
	batch := b.Rows
	if b.Element != Float32 {
		batch = ChooseBatchRows(len(q))
	}
	for j := 0; j < b.Rows; j += batch {
		if err := s.ComputeDistances(ctx, dst[j:], 1, q, b.View(&s.widened, j, min(j+batch, b.Rows)), metric); err != nil {
			return err
		}
	}
	return nil
}

// ScanIndexed is ComputeIndexedDistances for a Source, with the same guarantee as Scan.
func (s *RowScanner) ScanIndexed(ctx context.Context, dst, q []float32, b *Source, indices []int32, metric Metric) {
	if b.Element == Float32 {
		s.ComputeIndexedDistances(ctx, dst, q, b.View(nil, 0, b.Rows), indices, metric)
		return
	}
	rows := s.widened.Matrix(len(indices), b.Cols)
	for j, index := range indices {
		if j+1 < len(indices) {
			vector.Prefetch(b.Halves[int(indices[j+1])*b.Stride:][:b.Cols])
		}
		b.ReadRow(rows.Row(j), int(index))
	}
	_ = s.ComputeDistances(ctx, dst, 1, q, rows, metric)
}
