package generic

import "math"

// ComputeRowSquaredDistances sets dst[j] = ‖q − row j‖².
func ComputeRowSquaredDistances(dst, q, b []float32, stride, rows int) {
	for j := range rows {
		var s0, s1, s2, s3 float32
		x, y := q, b[j*stride:][:len(q)]
		for ; len(x) >= 4 && len(y) >= 4; x, y = x[4:], y[4:] {
			d0, d1, d2, d3 := x[0]-y[0], x[1]-y[1], x[2]-y[2], x[3]-y[3]
			s0, s1, s2, s3 = s0+d0*d0, s1+d1*d1, s2+d2*d2, s3+d3*d3
		}
		for k, v := range x {
			s0 += (v - y[k]) * (v - y[k])
		}
		dst[j] = (s0 + s1) + (s2 + s3)
	}
}

// ComputeRowDots sets dst[j] = q · row j.
func ComputeRowDots(dst, q, b []float32, stride, rows int) {
	for j := range rows {
		dst[j] = computeDot32(q, b[j*stride:][:len(q)])
	}
}

// ComputeRowDotsAndSquaredNorms is ComputeRowDots that also sets squares[j] = ‖row j‖².
func ComputeRowDotsAndSquaredNorms(dst, squares, q, b []float32, stride, rows int) {
	for j := range rows {
		row := b[j*stride:][:len(q)]
		dst[j], squares[j] = computeDot32(q, row), computeDot32(row, row)
	}
}

// ComputeIndexedSquaredDistances is ComputeRowSquaredDistances for the rows listed in indices.
func ComputeIndexedSquaredDistances(dst, q, b []float32, stride int, indices []int32) {
	for j, row := range indices {
		ComputeRowSquaredDistances(dst[j:], q, b[int(row)*stride:], stride, 1)
	}
}

// ComputeIndexedDots is ComputeRowDots for the rows listed in indices.
func ComputeIndexedDots(dst, q, b []float32, stride int, indices []int32) {
	for j, row := range indices {
		ComputeRowDots(dst[j:], q, b[int(row)*stride:], stride, 1)
	}
}

// ComputeIndexedDotsAndSquaredNorms is ComputeRowDotsAndSquaredNorms for the rows listed in indices.
func ComputeIndexedDotsAndSquaredNorms(dst, squares, q, b []float32, stride int, indices []int32) {
	for j, row := range indices {
		ComputeRowDotsAndSquaredNorms(dst[j:], squares[j:], q, b[int(row)*stride:], stride, 1)
	}
}

func computeDot32(x, y []float32) float32 {
	var s0, s1, s2, s3 float32
	for ; len(x) >= 4 && len(y) >= 4; x, y = x[4:], y[4:] {
		s0, s1, s2, s3 = s0+x[0]*y[0], s1+x[1]*y[1], s2+x[2]*y[2], s3+x[3]*y[3]
	}
	for k, v := range x {
		s0 += v * y[k]
	}
	return (s0 + s1) + (s2 + s3)
}

// ComputeRowSquaredDistances64 is ComputeRowSquaredDistances in float64.
func ComputeRowSquaredDistances64(dst []float64, q, b []float32, stride, rows int) {
	for j := range rows {
		var sum float64
		for k, v := range b[j*stride:][:len(q)] {
			difference := float64(q[k]) - float64(v)
			sum += difference * difference
		}
		dst[j] = sum
	}
}

// ComputeRowDots64 is ComputeRowDots in float64.
func ComputeRowDots64(dst []float64, q, b []float32, stride, rows int) {
	for j := range rows {
		dst[j] = computeDot64(q, b[j*stride:][:len(q)])
	}
}

// ComputeRowSquaredNorms64 sets dst[j] = ‖row j‖² in float64, for rows of length len(q).
func ComputeRowSquaredNorms64(dst []float64, q, b []float32, stride, rows int) {
	for j := range rows {
		row := b[j*stride:][:len(q)]
		dst[j] = computeDot64(row, row)
	}
}

func computeDot64(x, y []float32) (sum float64) {
	for k, v := range x {
		sum += float64(v) * float64(y[k])
	}
	return sum
}

// FinalizeDistances copies x, or its square roots, to dst, and returns the bits of the minimum and maximum magnitude in x.
func FinalizeDistances(dst, x []float32, takeSqrt bool) (minBits, maxBits uint32) {
	minBits = math.MaxUint32
	for i, v := range x {
		magnitude := math.Float32bits(v) & math.MaxInt32
		minBits, maxBits = min(minBits, magnitude), max(maxBits, magnitude)
		if takeSqrt {
			v = computeSqrt(v)
		}
		dst[i] = v
	}
	return minBits, maxBits
}
