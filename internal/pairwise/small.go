package pairwise

import (
	"math"

	"github.com/hinge/hinge/asm"
	"github.com/hinge/hinge/internal/matrix"
)

// Up to maxSmallRows rows per operand and maxSmallCols columns, planning and scratch cost more than the distances.
const maxSmallRows, maxSmallCols = 8, 1024

// TrySmallDistances is the fast path for small matrices: it fills dst with the distances from a to b, and reports whether it did.
// The matrices need not have passed Check; it returns false unless they are clearly valid. If a == b, dst is bitwise symmetric.
func TrySmallDistances(dst, a, b *matrix.Matrix, metric Metric) bool {
	if uint(a.Rows-1)|uint(b.Rows-1) >= maxSmallRows || uint(a.Cols-1) >= maxSmallCols || b.Cols != a.Cols || uint(metric) > uint(Dot) ||
		dst.Rows != a.Rows || dst.Cols != b.Rows || !checkAndTrim(dst) || !checkAndTrim(a) || !checkAndTrim(b) ||
		!matrix.AreDisjoint(dst.Data, a.Data) || !matrix.AreDisjoint(dst.Data, b.Data) {
		return false
	}
	if a.Rows == 1 || b.Rows == 1 || !computePairGrid(dst, a, b, metric) {
		for i := range a.Rows {
			for j := range b.Rows {
				dst.Data[i*dst.Stride+j] = ComputeDistance(a.Data[i*a.Stride:][:a.Cols], b.Data[j*b.Stride:][:a.Cols], metric)
			}
		}
	}
	for i := 0; a == b && i < a.Rows; i++ { // a NaN's payload depends on the order of the operands
		for j := range i {
			dst.Data[i*dst.Stride+j] = dst.Data[j*dst.Stride+i]
		}
	}
	return true
}

// checkAndTrim reports whether every element of m lies in m.Data, and if so trims m.Data to end at the last element.
func checkAndTrim(m *matrix.Matrix) bool {
	span := (m.Rows-1)*m.Stride + m.Cols
	if m.Stride < m.Cols || m.Stride > math.MaxInt/(2*maxSmallRows) || span > len(m.Data) {
		return false
	}
	m.Data = m.Data[:span]
	return true
}

// computePairGrid computes dst in 2×2 tiles, and recomputes the results that underflowed. It returns false if the caller must
// recompute all of dst, because a sum or a squared norm is outside the safe range.
func computePairGrid(dst, a, b *matrix.Matrix, metric Metric) bool {
	minBits, maxBits := asm.ComputePairwiseBlock(dst.Data, dst.Stride, a.Data, a.Stride, b.Data, b.Stride, a.Rows, b.Rows, a.Cols,
		metric >= Cosine, metric == Euclidean)
	if metric == Cosine {
		return convertDotsToCosines(dst, a, b)
	}
	if maxBits > math.Float32bits(maxSafeSum) {
		return false
	}
	for i := 0; i < a.Rows && minBits < math.Float32bits(minSafeSum); i++ {
		for j, v := range dst.Row(i) {
			if metric == Euclidean {
				v *= v
			}
			if !isSafeSum32(v) {
				dst.Row(i)[j] = ComputeDistance(a.Row(i), b.Row(j), metric)
			}
		}
	}
	return true
}

// convertDotsToCosines converts the dot products in dst to cosine distances, and recomputes small ones so that equal rows give 0.
// It returns false if a squared norm is outside the safe range.
func convertDotsToCosines(dst, a, b *matrix.Matrix) bool {
	var inverseNorms [2][maxSmallRows]float32
	for k, m := range [2]*matrix.Matrix{a, b} {
		for i := range m.Rows {
			row := m.Data[i*m.Stride:][:m.Cols]
			squaredNorm := asm.ComputeDot(row, row)
			if !isSafeSum32(squaredNorm) {
				return false
			}
			inverseNorms[k][i] = 1 / computeSqrt32(squaredNorm)
		}
	}
	for i := range a.Rows {
		out := dst.Data[i*dst.Stride:][:b.Rows]
		for j, dot := range out {
			out[j] = 1 - dot*(inverseNorms[0][i]*inverseNorms[1][j])
			if out[j] < 0x1p-14 || out[j] > 2 {
				out[j] = ComputeDistance(a.Row(i), b.Row(j), Cosine)
			}
		}
	}
	return true
}
