package vector

import "math"

// ComputeInverseNorm returns the factor that L2-normalises a row. For a zero row it returns 1.
func ComputeInverseNorm(squaredNorm float64) float64 {
	if squaredNorm == 0 {
		return 1
	}
	return 1 / math.Sqrt(squaredNorm)
}

// NormalizeRow scales row to unit L2 norm, unless it is zero.
func NormalizeRow(row []float32) {
	ScaleRow(row, row, ComputeInverseNorm(Dot64(row, row)))
}
