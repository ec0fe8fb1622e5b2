// Package guard allocates test buffers with a guard page and sentinel bytes, to detect out-of-bounds accesses.
//
// Assembly has no bounds checks. One end of a buffer is adjacent to an unreadable page, so that an out-of-bounds
// read or write faults. The other end is adjacent to sentinel bytes, which are checked when the test ends.
package guard

import (
	"bytes"
	"testing"
	"unsafe"
)

// Side selects the end of a buffer that is adjacent to the guard page.
type Side int

// The values of Side.
const (
	After  Side = iota // the guard page follows the buffer: overruns fault
	Before             // the guard page precedes the buffer: underruns fault
)

// Sides lists both sides, for a test to range over.
var Sides = [...]Side{After, Before}

func (s Side) String() string { return [...]string{After: "after", Before: "before"}[s] }

// Element is a type without pointers, because the garbage collector does not scan guarded memory.
type Element interface {
	~int8 | ~uint8 | ~int16 | ~uint16 | ~int32 | ~uint32 | ~int64 | ~uint64 | ~int | ~uint | ~float32 | ~float64
}

// sentinel, repeated, is a NaN as float32 and as float64, so an out-of-bounds read also corrupts the result.
const sentinel = 0xff

// sentinelByteCount is the number of sentinel bytes at the end that has no guard page.
const sentinelByteCount = 256

// Slice returns n zeroed elements, valid until the test ends. Each buffer is a separate memory mapping, and
// operating systems limit the mapping count, so a test that allocates many thousands needs subtests.
func Slice[T Element](tb testing.TB, side Side, n int) []T {
	tb.Helper()
	size := n * int(unsafe.Sizeof(*new(T)))
	region := allocateGuarded(tb, side, size+sentinelByteCount)
	canary, start := region[:sentinelByteCount], sentinelByteCount
	if side == Before {
		canary, start = region[size:], 0
	}
	fillSentinels(canary)
	tb.Cleanup(func() {
		if !hasOnlySentinels(canary) {
			tb.Errorf("guard: out-of-bounds write next to a buffer of %d elements", n)
		}
	})
	return unsafe.Slice((*T)(unsafe.Add(unsafe.Pointer(&region[0]), start)), n)
}

// Copy returns a guarded copy of values.
func Copy[T Element](tb testing.TB, side Side, values []T) []T {
	tb.Helper()
	guarded := Slice[T](tb, side, len(values))
	copy(guarded, values)
	return guarded
}

// Strided returns the data of a zeroed row-major matrix, from its first element to its last.
// The padding between rows holds sentinels, which are NaN as floats.
func Strided[T Element](tb testing.TB, side Side, rows, cols, stride int) []T {
	tb.Helper()
	if rows == 0 || cols == 0 {
		return Slice[T](tb, side, 0)
	}
	data := Slice[T](tb, side, (rows-1)*stride+cols)
	getRowPadding := func(row int) []byte { return viewAsBytes(data[row*stride+cols : (row+1)*stride]) }
	for row := range rows - 1 {
		fillSentinels(getRowPadding(row))
	}
	tb.Cleanup(func() {
		for row := range rows - 1 {
			if !hasOnlySentinels(getRowPadding(row)) {
				tb.Errorf("guard: out-of-bounds write after row %d of a %d×%d matrix with stride %d", row, rows, cols, stride)
				return
			}
		}
	})
	return data
}

// Matrix is Strided for a float32 matrix. Its result is assignable to any matrix type with these fields.
// The rows are copied from packed, whose stride is cols. If packed is nil, they are zero.
func Matrix(tb testing.TB, side Side, rows, cols, stride int, packed []float32) (m struct {
	Rows, Cols, Stride int
	Data               []float32
}) {
	tb.Helper()
	m.Rows, m.Cols, m.Stride = rows, cols, stride
	m.Data = Strided[float32](tb, side, rows, cols, stride)
	if packed == nil || cols == 0 {
		return m
	}
	for row := range rows {
		copy(m.Data[row*stride:], packed[row*cols:(row+1)*cols])
	}
	return m
}

func viewAsBytes[T Element](values []T) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(values))), len(values)*int(unsafe.Sizeof(*new(T))))
}

func fillSentinels(canary []byte) {
	for i := range canary {
		canary[i] = sentinel
	}
}

func hasOnlySentinels(canary []byte) bool {
	return bytes.Count(canary, []byte{sentinel}) == len(canary)
}
