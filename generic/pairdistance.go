package generic

import "math"

// pairChunkLength is the number of terms in one partial sum, which uses four float32 accumulators.
const pairChunkLength = 256

// ComputeSquaredDistance returns ‖a − b‖².
func ComputeSquaredDistance(a, b []float32) (sum float32) {
	for len(a) > 0 {
		n := min(len(a), pairChunkLength)
		var partialSum [4]float32
		ComputeRowSquaredDistances(partialSum[:], a[:n], b, 0, 1)
		sum, a, b = sum+partialSum[0], a[n:], b[n:]
	}
	return sum
}

// ComputeDot returns a·b.
func ComputeDot(a, b []float32) (sum float32) {
	for len(a) > 0 {
		n := min(len(a), pairChunkLength)
		sum, a, b = sum+computeDot32(a[:n], b[:n]), a[n:], b[n:]
	}
	return sum
}

// ComputeDotAndSquaredNorms returns a·b, ‖a‖² and ‖b‖².
func ComputeDotAndSquaredNorms(a, b []float32) (dot, aSquare, bSquare float32) {
	b = b[:len(a)]
	return ComputeDot(a, b), ComputeDot(a, a), ComputeDot(b, b)
}

// ComputePairwiseBlock sets c(i, j) to the squared distance, distance or dot product of row i of a and row j of b.
// It returns the bits of the minimum and maximum magnitude of the sums.
func ComputePairwiseBlock(c []float32, cStride int, a []float32, aStride int, b []float32, bStride, rows, cols, depth int, dot, takeSqrt bool) (minBits, maxBits uint32) {
	minBits = math.MaxUint32
	for i := range rows {
		for j := range cols {
			var sum float32
			if x, y := a[i*aStride:][:depth], b[j*bStride:]; dot {
				sum = ComputeDot(x, y)
			} else {
				sum = ComputeSquaredDistance(x, y)
			}
			magnitude := math.Float32bits(sum) & math.MaxInt32
			minBits, maxBits = min(minBits, magnitude), max(maxBits, magnitude)
			if takeSqrt {
				sum = computeSqrt(sum)
			}
			c[i*cStride+j] = sum
		}
	}
	return minBits, maxBits
}
