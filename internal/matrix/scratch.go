package matrix

import "unsafe"

// CacheLineFloats is the number of float32 values in a cache line. It is a multiple of asm.Lanes on every ISA.
const CacheLineFloats = 16

// Resize returns a slice of length n with unspecified contents. It reuses s unless n exceeds cap(s).
func Resize[T any](s []T, n int) []T {
	if n > cap(s) {
		return make([]T, n)
	}
	return s[:n]
}

// Buffer is reusable memory that is aligned to a cache line. The zero value is empty.
type Buffer struct{ data []float32 }

// Floats returns n values with unspecified contents.
func (b *Buffer) Floats(n int) []float32 {
	if n > len(b.data) {
		data := make([]float32, n+CacheLineFloats)
		b.data = data[-uintptr(unsafe.Pointer(&data[0]))/4%CacheLineFloats:][:n]
	}
	return b.data[:n]
}

// Matrix returns a matrix with unspecified contents, whose rows are aligned and padded to cache lines. The stride is an odd
// number of lines, so that a column maps to all cache sets.
func (b *Buffer) Matrix(rows, cols int) Matrix {
	stride := RoundUp(cols, CacheLineFloats) | CacheLineFloats
	return Matrix{Rows: rows, Cols: cols, Stride: stride, Data: b.Floats(rows * stride)}
}

// HighWaterMark tracks the peak scratch size of a workspace, to release memory that recent calls have not needed.
type HighWaterMark struct{ peakBytes, smallCallCount int }

// ShouldShrink records a call that needs about the given bytes of scratch, and reports whether the workspace should be
// released: the peak exceeds 8 MiB, and 64 consecutive calls each needed less than an eighth of it.
func (h *HighWaterMark) ShouldShrink(bytes int) bool {
	if h.peakBytes <= 8<<20 || bytes >= h.peakBytes/8 {
		*h = HighWaterMark{peakBytes: max(h.peakBytes, bytes)}
		return false
	}
	h.smallCallCount++
	if h.smallCallCount < 64 {
		return false
	}
	*h = HighWaterMark{peakBytes: bytes}
	return true
}
