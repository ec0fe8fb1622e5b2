// Package vector provides element-wise and BLAS level 1 and level 2 operations on slices of any length. It divides the work into
// short assembly calls, between which the goroutine can be preempted.
package vector

import (
	"unsafe"

	"github.com/hinge/hinge/asm"
	"github.com/hinge/hinge/generic"
	"github.com/hinge/hinge/internal/matrix"
)

// RowLengthMultiple must divide len(dst) in GatherRows, and the row stride of a lattice.Layout.
const RowLengthMultiple = 8

const (
	blockWidth     = 32
	gathersPerCall = matrix.MaxValuesPerCall / blockWidth
)

// MulMatVec sets dst[k] to the dot product of x and the row at rows[k·stride] (BLAS gemv).
func MulMatVec(dst, rows []float32, stride int, x []float32) {
	if len(dst) == 0 || len(x) == 0 {
		clear(dst)
		return
	}
	rows = rows[:(len(dst)-1)*stride+len(x)]
	var partialDots [64]float32
	cols := min(len(x), matrix.MaxValuesPerCall/4)
	rowsPerCall := min(matrix.MaxValuesPerCall/cols&^3, len(partialDots))
	for k := 0; k < len(dst); k += rowsPerCall {
		dots := dst[k:min(k+rowsPerCall, len(dst))]
		asm.ComputeRowDots(partialDots[:], x[:cols], rows[k*stride:], stride, len(dots))
		copy(dots, partialDots[:])
		for j := cols; j < len(x); j += cols {
			asm.ComputeRowDots(partialDots[:], x[j:min(j+cols, len(x))], rows[k*stride+j:], stride, len(dots))
			generic.AddScaledVector(dots, partialDots[:len(dots)], 1)
		}
	}
}

// Dot64 returns a·b, accumulated in float64 (BLAS dsdot).
func Dot64(a, b []float32) (dot float64) {
	var partialDots [4]float64
	for b = b[:len(a)]; len(a) > 0; {
		n := min(len(a), matrix.MaxValuesPerCall/4)
		asm.ComputeRowDots64(partialDots[:], a[:n], b, 0, 1)
		dot += partialDots[0]
		a, b = a[n:], b[n:]
	}
	return dot
}

// AddScaled adds factor·x to dst (BLAS axpy).
func AddScaled(dst, x []float32, factor float32) {
	for dst = dst[:len(x)]; len(x) > 0; {
		n := min(len(x), matrix.MaxValuesPerCall)
		asm.AddScaledVector(dst[:n], x[:n], factor)
		dst, x = dst[n:], x[n:]
	}
}

// AddScaled64 adds factor·x to dst in float64.
func AddScaled64(dst []float64, x []float32, factor float64) {
	for dst = dst[:len(x)]; len(x) >= RowLengthMultiple; {
		n := min(len(x), matrix.MaxValuesPerCall) &^ (RowLengthMultiple - 1)
		asm.AddScaledVector64(dst[:n], x[:n], factor)
		dst, x = dst[n:], x[n:]
	}
	generic.AddScaledVector64(dst, x, factor)
}

// GatherRows sets dst to base plus the sum over k of value[k] times the row at rows[index[k]·stride].
// The caller must ensure that len(dst) values can be read at each of those offsets. With no index, rows may be empty.
func GatherRows(dst, base, rows []float32, stride int, index []int32, value []float32) {
	base, value = base[:len(dst)], value[:len(index)]
	for {
		n := min(len(index), gathersPerCall)
		for j := 0; j < len(dst); j += blockWidth {
			asm.GatherAddRows(dst[j:min(j+blockWidth, len(dst))], base[j:], rows[min(j, len(rows)):], stride, index[:n], value)
		}
		if n == len(index) {
			return
		}
		base, index, value = dst, index[n:], value[n:]
	}
}

// Prefetch hints that the first 4 KiB of x will soon be read. The hardware prefetcher loads the remainder.
func Prefetch[T any](x []T) {
	const maxBytes = 4096
	if size := len(x) * int(unsafe.Sizeof(x[0])); size > 0 {
		asm.PrefetchBytes(unsafe.Slice((*uint8)(unsafe.Pointer(&x[0])), min(size, maxBytes)))
	}
}
