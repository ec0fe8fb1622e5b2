//go:build (amd64 || arm64) && !purego

package asm

import (
	"math/bits"
	"unsafe"
)

// accessKind reports a kernel's memory accesses to the race detector, which does not instrument assembly.
// It has one method for each shape in a kernel description's Reads and Writes.
type accessKind bool

const readAccess, writeAccess accessKind = false, true

func (a accessKind) recordSlice[T any](x []T) {
	if len(x) > 0 {
		a.recordRange(unsafe.Pointer(&x[0]), len(x)*int(unsafe.Sizeof(x[0])))
	}
}

func (a accessKind) recordMatrix[T any](x []T, rows, cols, stride int) {
	if stride == cols {
		a.recordSlice(x[:rows*cols])
		return
	}
	for i := 0; i < rows && cols > 0; i++ {
		a.recordSlice(x[i*stride:][:cols])
	}
}

// recordStridedMatrix records a matrix that is row-major (colStep is 1) or column-major.
func (a accessKind) recordStridedMatrix[T any](x []T, rows, rowStep, cols, colStep int) {
	if colStep == 1 {
		a.recordMatrix(x, rows, cols, rowStep)
	} else {
		a.recordMatrix(x, cols, rows, colStep)
	}
}

// recordPanels records a matrix stored as panels of PanelWidth columns, panelStride apart.
func (a accessKind) recordPanels(x []float32, rows, stride, cols, panelStride int) {
	for offset := 0; cols > 0; offset, cols = offset+panelStride, cols-PanelWidth() {
		a.recordMatrix(x[offset:], rows, min(cols, PanelWidth()), stride)
	}
}

// recordIndexedRows records the rows indices[j] − firstRow.
func (a accessKind) recordIndexedRows[T any](x []T, indices []int32, firstRow, cols, stride int) {
	for j := 0; j < len(indices) && cols > 0; j++ {
		a.recordSlice(x[(int(indices[j])-firstRow)*stride:][:cols])
	}
}

// recordMaskedRows records rowsPerMask rows for each mask, up to the column of its highest set bit.
func (a accessKind) recordMaskedRows(x []float32, masks []uint64, rowsPerMask, rowStep, colStep int) {
	for i, mask := range masks {
		if mask != 0 {
			a.recordStridedMatrix(x[i*rowsPerMask*rowStep:], rowsPerMask, rowStep, bits.Len64(mask), colStep)
		}
	}
}
