package generic

// ScaleVector sets dst[i] = x[i]·factor.
func ScaleVector(dst, x []float32, factor float32) {
	dst = dst[:len(x)]
	for i, v := range x {
		dst[i] = v * factor
	}
}

// ClampMax sets x[i] = min(x[i]·factor, limit).
func ClampMax(x []float32, factor, limit float32) {
	for i, v := range x {
		x[i] = min(v*factor, limit)
	}
}

// ApplyAffine sets dst[i] = x[i]·scale[i] + offset[i], without rounding the product.
func ApplyAffine(dst, x, scale, offset, _ []float32) {
	dst, scale, offset = dst[:len(x)], scale[:len(x)], offset[:len(x)]
	for i, v := range x {
		dst[i] = float32(float64(v)*float64(scale[i]) + float64(offset[i]))
	}
}

// ShiftScaleColumns sets dst(i, j) = (x(i, j) − shift[j])·factor[j].
func ShiftScaleColumns(dst []float32, dstStride int, x []float32, stride, rows int, shift, factor []float32) {
	factor = factor[:len(shift)]
	for i := range rows {
		row := dst[i*dstStride:][:len(shift)]
		for j, value := range x[i*stride:][:len(shift)] {
			row[j] = (value - shift[j]) * factor[j]
		}
	}
}

// MaskReLU sets x[i] to 0 where gate[i] ≤ 0.
func MaskReLU(x, gate []float32) {
	for i, v := range gate[:len(x)] {
		if v <= 0 {
			x[i] = 0
		}
	}
}
