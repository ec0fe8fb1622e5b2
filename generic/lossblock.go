package generic

import "math"

// BlockStride is the row stride of the lifted loss's blocks.
const BlockStride = 208

// countBlockRows returns the number of rows that spans describes: four for each (start, end) pair.
func countBlockRows(spans []int32) int { return 2 * len(spans) }

// getRowSpan returns row i of block d, truncated at its span's end, and the span's start. Both are rounded outward to Lanes.
func getRowSpan(d []float32, spans []int32, i int) (row []float32, start int) {
	return d[i*BlockStride:][:(spans[i/4*2+1]+Lanes-1)&-Lanes], int(spans[i/4*2] & -Lanes)
}

// MarkPositivePairs negates the entries whose row and column have the same class.
func MarkPositivePairs(d []float32, spans, rowClasses, colClasses []int32) {
	for i := range countBlockRows(spans) {
		row, start := getRowSpan(d, spans, i)
		for j := start; j < len(row); j++ {
			if rowClasses[i] == colClasses[j] {
				row[j] = -row[j]
			}
		}
	}
}

// MaskInvalidPairs sets entry (i, j) to +Inf unless firstRow + i < j < cols.
func MaskInvalidPairs(d []float32, spans []int32, firstRow, cols int) {
	for i := range countBlockRows(spans) {
		row, start := getRowSpan(d, spans, i)
		for j := start; j < len(row); j++ {
			if j <= firstRow+i || j >= cols {
				row[j] = float32(math.Inf(1))
			}
		}
	}
}

// MirrorBlock copies the upper triangle of a block to the lower.
func MirrorBlock(w []float32, size int) {
	for i := range size {
		for j := i + 1; j < size; j++ {
			w[j*BlockStride+i] = w[i*BlockStride+j]
		}
	}
}
