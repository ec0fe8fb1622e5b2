package tile

import (
	"math/bits"

	"github.com/hinge/hinge/asm"
	"github.com/hinge/hinge/internal/isa"
	"github.com/hinge/hinge/internal/matrix"
)

// A block of the right operand has maskDepth rows and asm.MaxMaskedCols columns, and fits in the L1 cache.
const (
	maskDepth = 64
	// SparseBlockRows is the number of rows of the left operand that are multiplied by a block while it is cached.
	SparseBlockRows = 132
)

// SparseMultiplier multiplies dense matrices without packing, and skips the zeros of the left operand by bit masks.
// Pixels, counts and ReLU outputs are at least half zeros. The zero value is ready to use.
type SparseMultiplier struct {
	masks       [SparseBlockRows]uint64
	tripleMasks [SparseBlockRows / 3]uint64
	zeroMasks   [2][SparseBlockRows]uint32
}

// Multiply computes dst = a·b or, with accumulate, dst += a·b. b must be finite and have a multiple of matrix.CacheLineFloats
// columns, and one of a's strides must be 1. A row's result is independent of the other rows, except for the sign of a zero.
func (s *SparseMultiplier) Multiply(dst matrix.Matrix, a LeftOperand, b matrix.Matrix, accumulate bool) {
	for i := 0; i < a.Rows; i += SparseBlockRows {
		for k := 0; k < b.Rows; k += maskDepth {
			aBlock := LeftOperand{min(SparseBlockRows, a.Rows-i), a.RowStride, a.DepthStride, a.Data[i*a.RowStride+k*a.DepthStride:]}
			s.multiplyBlock(dst.Slice(i, i+aBlock.Rows), aBlock, b.Slice(k, min(k+maskDepth, b.Rows)), accumulate || k > 0)
		}
	}
}

func (s *SparseMultiplier) multiplyBlock(dst matrix.Matrix, a LeftOperand, b matrix.Matrix, accumulate bool) {
	if s.isDenseFaster(a, b) {
		multiplyDenseBlock(dst, a, b, accumulate)
		return
	}
	s.computeNonzeroMasks(s.masks[:a.Rows], a, b.Rows)
	tripleMasks, _ := s.groupTriples(a.Rows/3, b.Cols)
	groupedRows := 3 * len(tripleMasks)
	for j, width := 0, asm.MaxMaskedCols(); j < b.Cols; j += width {
		cols := min(width, b.Cols-j)
		if groupedRows > 0 {
			asm.MultiplyMaskedTriples(dst.Data[j:], dst.Stride, a.Data, a.RowStride, a.DepthStride, b.Data[j:], b.Stride, tripleMasks, cols, accumulate)
		}
		if groupedRows < a.Rows {
			asm.MultiplyMasked(dst.Data[groupedRows*dst.Stride+j:], dst.Stride, a.Data[groupedRows*a.RowStride:], a.RowStride, a.DepthStride,
				b.Data[j:], b.Stride, s.masks[groupedRows:a.Rows], cols, accumulate)
		}
	}
}

func multiplyDenseBlock(dst matrix.Matrix, a LeftOperand, b matrix.Matrix, accumulate bool) {
	for j, width, height := 0, asm.PanelWidth(), asm.StripRows(); j < b.Cols; j += width {
		i, cols := 0, min(width, b.Cols-j)
		if a.DepthStride == 1 && cols == width {
			asm.MultiplyDenseStrips(dst.Data[j:], dst.Stride, a.Data, a.RowStride, b.Data[j:], b.Stride, a.Rows/height, b.Rows, accumulate)
			i = a.Rows / height * height
		}
		for ; i < a.Rows; i += height {
			asm.MultiplyStrip(dst.Data[i*dst.Stride+j:], dst.Stride, a.Data[i*a.RowStride:], a.RowStride, a.DepthStride,
				b.Data[j:], b.Stride, 0, min(height, a.Rows-i), cols, b.Rows, accumulate)
		}
	}
}

// isDenseFaster estimates from the first rows of a whether skipping zeros costs more than it saves. The sums are the same either way.
func (s *SparseMultiplier) isDenseFaster(a LeftOperand, b matrix.Matrix) bool {
	const sampleRows, tripleCost = 6, 1.3 // tripleCost is the time per term in a triple, relative to the dense register tile
	if a.Rows < sampleRows || isa.Active == isa.Generic {
		return false
	}
	s.computeNonzeroMasks(s.masks[:sampleRows], a, b.Rows)
	_, cost := s.groupTriples(sampleRows/3, b.Cols)
	return cost*tripleCost > float64(sampleRows*b.Rows)
}

// groupTriples returns the union of the masks of each of tripleCount triples of rows, or nil if the sparsity patterns differ so
// much that single rows are faster. The unit of cost is the time per term in a triple.
func (s *SparseMultiplier) groupTriples(tripleCount, cols int) (tripleMasks []uint64, cost float64) {
	var singleTerms, tripleTerms int
	for i := range tripleCount {
		rows := s.masks[3*i:][:3]
		s.tripleMasks[i] = rows[0] | rows[1] | rows[2]
		singleTerms += bits.OnesCount64(rows[0]) + bits.OnesCount64(rows[1]) + bits.OnesCount64(rows[2])
		tripleTerms += 3 * bits.OnesCount64(s.tripleMasks[i])
	}
	cost = float64(singleTerms) * estimateSingleRowCost(cols)
	if cost < float64(tripleTerms) {
		return nil, cost
	}
	return s.tripleMasks[:tripleCount], float64(tripleTerms)
}

// estimateSingleRowCost returns the time per term in a single row, which loads one vector per FMA, relative to a triple.
func estimateSingleRowCost(cols int) float64 {
	if isa.Active == isa.Generic {
		return 1
	}
	if isa.Active == isa.NEON || cols < asm.MaxMaskedCols() && isa.Active == isa.AVX512 {
		return 2 // too few loads to feed the FMA pipes, or too few accumulators to hide the latency
	}
	return 1.4
}

// computeNonzeroMasks sets bit k of masks[i] if a(i, k) may be non-zero, for k < depth.
func (s *SparseMultiplier) computeNonzeroMasks(masks []uint64, a LeftOperand, depth int) {
	for half := range s.zeroMasks {
		switch zeroMasks, from := s.zeroMasks[half][:len(masks)], 32*half; {
		case from+32 > depth:
			clear(zeroMasks)
		case a.DepthStride == 1:
			asm.MarkRowZeros(zeroMasks, a.Data[from:], a.RowStride)
		default:
			asm.MarkColumnZeros(zeroMasks, a.Data[from*a.DepthStride:], a.DepthStride)
		}
	}
	depthMask := ^uint64(0) >> (maskDepth - depth)
	for i := range masks {
		masks[i] = depthMask &^ (uint64(s.zeroMasks[0][i]) | uint64(s.zeroMasks[1][i])<<32)
	}
}
