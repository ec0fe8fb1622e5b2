package matrix

import (
	"runtime"
	"slices"
	"testing"
	"weak"
)

func TestReleasedVectorIsReusedOnceAndZeroed(t *testing.T) {
	const length = 2 * minRecycledLength
	released := slices.Repeat([]float32{1}, length)
	ReleaseVectors(released)
	tooLong, tooShort := AllocateVector(length+1), AllocateVector(length/2)
	reused, fresh := AllocateVector(length-1), AllocateVector(length-1)
	if &reused[0] != &released[0] || len(reused) != length-1 || slices.Max(reused) != 0 {
		t.Errorf("got %d values up to %v at %p, expected %d zeros at %p", len(reused), slices.Max(reused), reused, length-1, released)
	}
	for _, vector := range [][]float32{tooLong, tooShort, fresh} {
		if &vector[0] == &released[0] {
			t.Errorf("the vector of length %d aliases the released one", len(vector))
		}
	}
}

func TestReleasedVectorIsNotRetained(t *testing.T) {
	vector := AllocateVector(minRecycledLength)
	pointer := weak.Make(&vector[0])
	ReleaseVectors(vector)
	runtime.GC()
	if pointer.Value() != nil {
		t.Error("the released vector survived a collection")
	}
}
