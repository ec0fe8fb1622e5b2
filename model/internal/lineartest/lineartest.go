// Package lineartest generates rows for the tests of linear models.
package lineartest

import (
	"math/rand/v2"

	"github.com/hinge/hinge/kernels"
)

// GenerateRows returns seeded normal values, of which about a third are zero.
func GenerateRows(seed uint64, rows, cols int) kernels.Matrix {
	rng := rand.New(rand.NewPCG(seed, 0))
	m := kernels.NewMatrix(rows, cols)
	for i := range m.Data {
		if rng.IntN(3) > 0 {
			m.Data[i] = float32(rng.NormFloat64())
		}
	}
	return m
}

// GenerateBlobs returns rows of cyclically assigned classes, where class c adds separation to column c.
func GenerateBlobs(seed uint64, rows, cols, classes int, separation float32) (kernels.Matrix, []int) {
	m, labels := GenerateRows(seed, rows, cols), make([]int, rows)
	for i := range labels {
		labels[i] = i % classes
		m.Row(i)[labels[i]] += separation
	}
	return m, labels
}

// ConvertToSparse returns m without its zeros.
func ConvertToSparse(m kernels.Matrix) kernels.Sparse {
	s := kernels.Sparse{Cols: m.Cols, Start: []int{0}}
	for i := range m.Rows {
		for j, value := range m.Row(i) {
			if value != 0 {
				s.Index, s.Value = append(s.Index, int32(j)), append(s.Value, value)
			}
		}
		s.Start = append(s.Start, len(s.Index))
	}
	return s
}

// ComputeAccuracy returns the fraction of indices at which two lists of labels are equal.
func ComputeAccuracy(a, b []int) float64 {
	matchCount := 0
	for i := range a {
		if a[i] == b[i] {
			matchCount++
		}
	}
	return float64(matchCount) / float64(len(a))
}
