package generic

import "math"

// FindMagnitudeRange returns the bits of the minimum non-zero magnitude in x, minus 1, and the bits of the maximum magnitude.
func FindMagnitudeRange(x []float32) (minBitsMinusOne, maxBits uint32) {
	minBitsMinusOne = math.MaxUint32
	for _, v := range x {
		magnitude := math.Float32bits(v) & math.MaxInt32
		minBitsMinusOne, maxBits = min(minBitsMinusOne, magnitude-1), max(maxBits, magnitude)
	}
	return minBitsMinusOne, maxBits
}

// UpdateColumnRanges extends each column's range [low[j], high[j]] to include that column's values in x.
func UpdateColumnRanges(low, high, x []float32, stride, rows int) {
	high = high[:len(low)]
	for i := range rows {
		for j, value := range x[i*stride:][:len(low)] {
			if value < low[j] {
				low[j] = value
			}
			if value > high[j] {
				high[j] = value
			}
		}
	}
}
