package generic

// ComputeExpandedDistanceStrip computes a strip of distances as ‖a‖² + ‖b‖² − 2a·b. validBits marks those whose
// square exceeds minFraction·(‖a‖² + ‖b‖²), which bounds the cancellation.
func ComputeExpandedDistanceStrip(c []float32, cStride int, a []float32, aStride int, b []float32, panelStride, rows, cols, depth int, aSquares, bSquares []float32, validBits []uint64, validStride int, minFraction float32, accumulate, takeSqrt bool) {
	MultiplyStrip(c, cStride, a, aStride, 1, b, PanelWidth, panelStride, rows, cols, depth, accumulate)
	const wordCols = 4 * Lanes
	for i := range rows {
		row, marks := c[i*cStride:][:cols], validBits[i*validStride:][:(cols+wordCols-1)/wordCols]
		for k := range marks {
			marks[k] = (1<<Lanes - 1) * 0x0001_0001_0001_0001
		}
		for j, dot := range row {
			normSum := aSquares[i] + bSquares[j]
			squared := normSum - 2*dot
			if !(squared > minFraction*normSum) {
				marks[j/wordCols] &^= 1 << (j%wordCols/Lanes*16 + j%Lanes)
			} else if takeSqrt {
				squared = computeSqrt(squared)
			}
			row[j] = squared
		}
	}
}

// CenterRows subtracts center from each row of x, and sets squares to the squared norms of the results.
func CenterRows(dst []float32, dstStride int, x []float32, stride int, center, squares []float32) {
	for i := range squares {
		out, row := dst[i*dstStride:][:(len(center)+Lanes-1)/Lanes*Lanes], x[i*stride:][:len(center)]
		var sum float64
		for j, v := range row {
			out[j] = v - center[j]
			sum += float64(out[j]) * float64(out[j])
		}
		clear(out[len(row):])
		squares[i] = float32(sum)
	}
}

// ComputeMedianOfThree sets dst[i] to the median of a[i], b[i] and c[i], or to 0 where that is not finite.
func ComputeMedianOfThree(dst, a, b, c []float32) {
	for i := range dst {
		median := max(min(a[i], b[i]), min(max(a[i], b[i]), c[i]))
		if median-median != 0 {
			median = 0
		}
		dst[i] = median
	}
}
