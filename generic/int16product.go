package generic

import "math"

// SumBlockSquares sums the squares of a block's entries, by row and by column.
func SumBlockSquares(d []float32, spans []int32, rowSums, colSums []float32) {
	clear(rowSums[:countBlockRows(spans)])
	for i := range countBlockRows(spans) {
		row, start := getRowSpan(d, spans, i)
		for j := start; j < len(row); j++ {
			rowSums[i] += row[j] * row[j]
			colSums[j] += row[j] * row[j]
		}
	}
}

// ComputeColumnSteps computes each column's int16 quantization step, the inverse of that step, and the column's squared norm.
func ComputeColumnSteps(steps, factors, squares, x []float32, stride int, origin []float32, rows, cols int, maxNorm float32) {
	for j := range cols {
		square, maxAbs := 0x1p-100, 0.0
		for i := range rows {
			v := float64(x[i*stride+j] - origin[j])
			square, maxAbs = square+v*v, max(maxAbs, math.Abs(v))
		}
		step := max(math.Sqrt(square)/float64(maxNorm), maxAbs/32700)
		steps[j], factors[j], squares[j] = float32(step), float32(1/step), float32(square)
	}
}

// quantizeEntry dithers and rounds entry (i, j), which is already scaled, and returns the int16 in the low half of a word.
func quantizeEntry(scaled float32, dither []float32, phase, i, j int) int32 {
	return int32(math.RoundToEven(float64(scaled+dither[(phase+389*i)%1024+j]))) & 0xffff
}

// getLowDepth returns the depth index stored in the low half of a word. The high half holds that index plus 16.
func getLowDepth(word int) int { return word + word/16*16 }

// QuantizeRowsInt16 quantizes a block to int16, packing two entries of one row into each word.
func QuantizeRowsInt16(q []int32, qStride int, w, factors, dither []float32, phase, rows, words int) {
	for i := range rows {
		quantizeAt := func(j int) int32 { return quantizeEntry(w[i*BlockStride+j]*factors[i], dither, phase, i, j) }
		for k := range words {
			q[i*qStride+k] = quantizeAt(getLowDepth(k)) | quantizeAt(getLowDepth(k)+16)<<16
		}
	}
}

// QuantizeColumnsInt16 quantizes a matrix to int16, packing two entries of one column into each word.
func QuantizeColumnsInt16(q []int32, qStride int, x []float32, stride int, origin, factors, dither []float32, phase, words, cols int) {
	for j := range cols {
		quantizeAt := func(i int) int32 { return quantizeEntry((x[i*stride+j]-origin[j])*factors[j], dither, phase, i, j) }
		for k := range words {
			q[k*qStride+j] = quantizeAt(getLowDepth(k)) | quantizeAt(getLowDepth(k)+16)<<16
		}
	}
}

// MultiplyPanelInt16 sets c to the dequantized product of two int16 matrices, or adds that product to c if add is set.
func MultiplyPanelInt16(c []float32, cStride int, a []int32, aStride, aStep int, b []int32, rowSteps, colSteps []float32, rows, cols, depth int, add bool) {
	for i := range rows {
		if !add {
			clear(c[i*cStride:][:cols])
		}
		for j := range cols {
			var sum int32
			for k := range depth {
				x, y := a[i*aStride+k*aStep], b[k*PanelWidth+j]
				sum += int32(int16(x))*int32(int16(y)) + (x>>16)*(y>>16)
			}
			c[i*cStride+j] += float32(sum) * colSteps[j] * rowSteps[i]
		}
	}
}
