package generic

import (
	"math"
	"slices"
)

func setMark(marks []uint64, j int, set bool) {
	marks[j/64] &^= 1 << (j % 64)
	if set {
		marks[j/64] |= 1 << (j % 64)
	}
}

// MarkAboveLimit sets bit j of marks to whether limit < sign·x[j].
func MarkAboveLimit(marks []uint64, x []float32, sign, limit float32) {
	for j, v := range x {
		setMark(marks, j, limit < sign*v)
	}
}

// SelectKthGroupMinimum returns the k-th smallest of the minima of 32 interleaved groups of the values sign·x[j].
func SelectKthGroupMinimum(x, scratch []float32, sign float32, k int) (limit float32) {
	const groups = 32
	minima := scratch[:groups]
	for i := range minima {
		minima[i] = float32(math.Inf(1))
	}
	for j, v := range x {
		if sign*v < minima[j%groups] {
			minima[j%groups] = sign * v
		}
	}
	if k == 1 {
		return slices.Min(minima)
	}
	slices.Sort(minima)
	return minima[k-1]
}
