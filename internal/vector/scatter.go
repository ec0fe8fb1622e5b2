package vector

import (
	"github.com/hinge/hinge/asm"
	"github.com/hinge/hinge/internal/matrix"
)

// ScatterRows adds value[k]·x to the row at rows[index[k]·stride], for every k.
// The caller must ensure that len(x) values can be written at each of those offsets.
func ScatterRows(rows []float32, stride int, index []int32, value, x []float32) {
	value = value[:len(index)]
	if len(index)*max(len(x), blockWidth) <= matrix.MaxValuesPerCall {
		asm.ScatterAddRows(rows, stride, index, value, x)
		return
	}
	for j := 0; j < len(x); j += matrix.MaxValuesPerCall {
		chunk := x[j:min(j+matrix.MaxValuesPerCall, len(x))]
		rowsPerCall := matrix.MaxValuesPerCall / max(len(chunk), blockWidth)
		for k := 0; k < len(index); k += rowsPerCall {
			asm.ScatterAddRows(rows[j:], stride, index[k:min(k+rowsPerCall, len(index))], value[k:], chunk)
		}
	}
}

var identityIndices = func() (indices [256]int32) {
	for i := range indices {
		indices[i] = int32(i)
	}
	return indices
}()

// AddOuterProduct adds factors[k]·x to the row at rows[k·stride], for every k: a rank-1 update (BLAS ger).
func AddOuterProduct(rows []float32, stride int, factors, x []float32) {
	if len(factors) == 0 || len(x) == 0 {
		return
	}
	rows = rows[:(len(factors)-1)*stride+len(x)]
	for k := 0; k < len(factors); k += len(identityIndices) {
		ScatterRows(rows[k*stride:], stride, identityIndices[:min(len(factors)-k, len(identityIndices))], factors[k:], x)
	}
}
