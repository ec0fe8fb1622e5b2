package generic

import "math/bits"

// MaxMaskedCols is the maximum value of cols for MultiplyMasked.
const MaxMaskedCols = 64

// MultiplyMasked computes a·b, using in row i of a only the elements k whose bit is set in masks[i].
func MultiplyMasked(c []float32, cStride int, a []float32, aStride, aStep int, b []float32, bStride int, masks []uint64, cols int, accumulate bool) {
	for i, mask := range masks {
		for j := 0; j < cols; j += 8 {
			out := c[i*cStride+j:][:8]
			for l, sum := range sumMaskedRows(a[i*aStride:], aStep, b[j:], bStride, mask) {
				if accumulate {
					sum += out[l]
				}
				out[l] = sum
			}
		}
	}
}

// MultiplyMaskedTriples is MultiplyMasked with one mask for every three rows.
func MultiplyMaskedTriples(c []float32, cStride int, a []float32, aStride, aStep int, b []float32, bStride int, masks []uint64, cols int, accumulate bool) {
	for i, mask := range masks {
		MultiplyMasked(c[3*i*cStride:], cStride, a[3*i*aStride:], aStride, aStep, b, bStride, []uint64{mask, mask, mask}, cols, accumulate)
	}
}

// MultiplyDenseStrips is MultiplyMasked without masks, for full strips of one panel.
func MultiplyDenseStrips(c []float32, cStride int, a []float32, aStride int, b []float32, bStride, strips, depth int, accumulate bool) {
	for i := 0; i < strips*StripRows; i += StripRows {
		MultiplyStrip(c[i*cStride:], cStride, a[i*aStride:], aStride, 1, b, bStride, 0, StripRows, PanelWidth, depth, accumulate)
	}
}

// sumMaskedRows returns eight columns of Σ a[k·aStep]·(row k of b) over the set bits k of mask.
func sumMaskedRows(a []float32, aStep int, b []float32, bStride int, mask uint64) [8]float32 {
	var s0, s1, s2, s3, s4, s5, s6, s7 float32
	for ; mask != 0; mask &= mask - 1 {
		k := bits.TrailingZeros64(mask)
		x, row := a[k*aStep], b[k*bStride:k*bStride+8:k*bStride+8]
		s0, s1, s2, s3 = s0+x*row[0], s1+x*row[1], s2+x*row[2], s3+x*row[3]
		s4, s5, s6, s7 = s4+x*row[4], s5+x*row[5], s6+x*row[6], s7+x*row[7]
	}
	return [8]float32{s0, s1, s2, s3, s4, s5, s6, s7}
}

// MarkRowZeros sets bit k of zeros[i] if element k of row i is 0, for k < 32.
func MarkRowZeros(zeros []uint32, a []float32, stride int) { markZeros(zeros, a, stride, 1) }

// MarkColumnZeros sets bit k of zeros[i] if element k of column i is 0, for k < 32.
func MarkColumnZeros(zeros []uint32, a []float32, stride int) { markZeros(zeros, a, 1, stride) }

func markZeros(zeros []uint32, a []float32, stride, step int) {
	for i := range zeros {
		var word uint32
		for k := range 32 {
			word |= getZeroBit(a[i*stride+k*step]) << k
		}
		zeros[i] = word
	}
}

// getZeroBit returns 1 if x is 0, and 0 otherwise.
func getZeroBit(x float32) uint32 {
	if x == 0 {
		return 1
	}
	return 0
}
