package matrix

import (
	"slices"
	"testing"
)

// chunkBoundaryLengths lie on both sides of the chunk size.
var chunkBoundaryLengths = []int{0, 1, MaxValuesPerCall - 1, MaxValuesPerCall, MaxValuesPerCall + 1, 2*MaxValuesPerCall + 3}

// newSequence returns 1, 2, ..., n.
func newSequence(n int) []float32 {
	x := make([]float32, n)
	for i := range x {
		x[i] = float32(i + 1)
	}
	return x
}

func TestCopyMatchesBuiltin(t *testing.T) {
	for _, dstLength := range chunkBoundaryLengths {
		for _, srcLength := range chunkBoundaryLengths {
			src := newSequence(srcLength + 1)[:srcLength]
			actual := slices.Repeat([]float32{-1}, dstLength+1) // the last element detects a write past the end
			expected := slices.Clone(actual)
			expectedCount := copy(expected[:dstLength], src)
			if count := Copy(actual[:dstLength], src); count != expectedCount || !slices.Equal(actual, expected) {
				t.Errorf("len(dst) %d, len(src) %d: got count %d, expected %d; contents equal: %v",
					dstLength, srcLength, count, expectedCount, slices.Equal(actual, expected))
			}
		}
	}
}

func TestClearMatchesBuiltin(t *testing.T) {
	for _, n := range chunkBoundaryLengths {
		actual, expected := newSequence(n+2), newSequence(n+2)
		Clear(actual[1 : n+1])
		clear(expected[1 : n+1])
		if !slices.Equal(actual, expected) {
			t.Errorf("length %d: the result differs from that of the built-in clear", n)
		}
	}
}

func TestCloneReturnsIndependentCopy(t *testing.T) {
	for _, n := range chunkBoundaryLengths {
		original := newSequence(n)
		clone := Clone(original)
		clear(original)
		if !slices.Equal(clone, newSequence(n)) {
			t.Errorf("length %d: the clone does not hold the original values", n)
		}
	}
}
