package generic

// Lanes is the vector length of the portable kernels. Callers pad rows to a multiple of it.
const Lanes = 4

// TransposeBand writes up to Lanes rows of src as columns of dst.
func TransposeBand(dst []float32, dstStride int, src []float32, srcStride, rows, cols int, pad bool) {
	for j := range cols {
		column := dst[j*dstStride:]
		for i := range rows {
			column[i] = src[i*srcStride+j]
		}
		if pad {
			clear(column[rows:Lanes])
		}
	}
}
