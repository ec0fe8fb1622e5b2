package lattice

import (
	"slices"

	"github.com/hinge/hinge/asm"
	"github.com/hinge/hinge/internal/matrix"
	"github.com/hinge/hinge/internal/vector"
)

// Factors holds the exponentials of the transition weights. After Compute, it is safe for concurrent reads.
type Factors struct {
	layout  Layout
	weights Transitions
	// Each of these is scaled so that its maximum is at most 1.
	pairs, pairsTransposed, start, end []float32

	// rowIndices is 0, 1, 2, ...; zeros and floors are padded rows of 0 and of messageFloor.
	rowIndices    []int32
	zeros, floors []float32
}

// Compute exponentiates weights, which must not change while f is in use.
func (f *Factors) Compute(layout Layout, weights Transitions) {
	if f.layout != layout {
		*f = Factors{
			layout:          layout,
			pairsTransposed: make([]float32, layout.TagCount*layout.Stride),
			rowIndices:      make([]int32, max(layout.TagCount, tokenBlockSize)),
			zeros:           make([]float32, layout.Stride),
			floors:          slices.Repeat([]float32{messageFloor}, layout.Stride),
		}
		for i := range f.rowIndices {
			f.rowIndices[i] = int32(i)
		}
	}
	f.weights = weights
	f.pairs = computeShiftedExp(f.pairs, weights.Pairs[:layout.TagCount*layout.Stride])
	f.start = computeShiftedExp(f.start, weights.Start[:layout.TagCount])
	f.end = computeShiftedExp(f.end, weights.End[:layout.TagCount])
	for i, lanes := 0, asm.Lanes(); i < layout.TagCount; i += lanes {
		rowCount := min(lanes, layout.TagCount-i)
		asm.TransposeBand(f.pairsTransposed[i:], layout.Stride, f.pairs[i*layout.Stride:], layout.Stride, rowCount, layout.TagCount, false)
	}
}

// computeShiftedExp returns exp(weights − max(weights)). It reuses buf if its capacity suffices.
func computeShiftedExp(buf, weights []float32) []float32 {
	buf = matrix.Resize(buf, len(weights))
	rate, minInput := vector.ComputeExpParams(1)
	maxWeight := Forbidden
	for chunk := range slices.Chunk(weights, matrix.MaxValuesPerCall) {
		chunkMax, _ := asm.SumExpVector(chunk, rate, minInput)
		maxWeight = max(maxWeight, chunkMax)
	}
	for offset := 0; offset < len(weights); offset += matrix.MaxValuesPerCall {
		asm.ComputeExp(buf[offset:], weights[offset:min(offset+matrix.MaxValuesPerCall, len(weights))], maxWeight, rate, minInput, 1)
	}
	return buf
}

// multiplyVector sets the padded row dst to base + x·m. The argument transposed is the transpose of m.
func (f *Factors) multiplyVector(dst, base, x, m, transposed []float32) {
	// A wider matrix does not fit in the cache, and is faster to read one whole row at a time.
	const maxGatherStride = 256
	layout := f.layout
	if layout.Stride <= maxGatherStride {
		vector.GatherRows(dst, base, m, layout.Stride, f.rowIndices[:layout.TagCount], x)
		return
	}
	vector.MulMatVec(dst[:layout.TagCount], transposed, layout.Stride, x[:layout.TagCount])
	vector.AddScaled(dst, base[:layout.TagCount], 1)
}
