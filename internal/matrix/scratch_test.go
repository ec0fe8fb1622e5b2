package matrix

import (
	"slices"
	"testing"
	"unsafe"
)

func isCacheLineAligned(x []float32) bool { return uintptr(unsafe.Pointer(&x[0]))%64 == 0 }

func TestResizeReusesCapacity(t *testing.T) {
	original := make([]int, 2, 5)
	for n, expectedReuse := range map[int]bool{1: true, 2: true, 5: true, 6: false} {
		resized := Resize(original, n)
		if reused := &resized[0] == &original[0]; len(resized) != n || reused != expectedReuse {
			t.Errorf("n %d: got length %d and reused = %v, expected reused = %v", n, len(resized), reused, expectedReuse)
		}
	}
}

func TestBufferIsAlignedAndReused(t *testing.T) {
	var b Buffer
	if actual := len(b.Floats(0)); actual != 0 {
		t.Errorf("len(Floats(0)) = %d, expected 0", actual)
	}
	// These lengths span allocator size classes that are not multiples of a cache line.
	for n := 1; n <= 100; n++ {
		grown := b.Floats(n)
		if len(grown) != n || !isCacheLineAligned(grown) {
			t.Fatalf("n %d: got length %d at %p, expected an address that is a multiple of 64", n, len(grown), grown)
		}
		if shorter, regrown := b.Floats(1), b.Floats(n); len(shorter) != 1 || &shorter[0] != &grown[0] || &regrown[0] != &grown[0] {
			t.Fatalf("n %d: the buffer was reallocated for a length that it already had", n)
		}
	}
}

func TestBufferMatrixHasOddLineStride(t *testing.T) {
	const rows = 3
	for cols, expectedStride := range map[int]int{1: 16, 16: 16, 17: 48, 32: 48, 48: 48, 49: 80, 1024: 1040} {
		m := new(Buffer).Matrix(rows, cols)
		if m.Rows != rows || m.Cols != cols || m.Stride != expectedStride || len(m.Data) != rows*expectedStride {
			t.Fatalf("got %d×%d with stride %d in %d values, expected %d×%d with stride %d and a padded last row",
				m.Rows, m.Cols, m.Stride, len(m.Data), rows, cols, expectedStride)
		}
		for i := range rows {
			if !isCacheLineAligned(m.Row(i)) {
				t.Errorf("%d columns: row %d is at %p, expected a multiple of 64", cols, i, m.Row(i))
			}
		}
	}
}

func TestShouldShrink(t *testing.T) {
	const mib = 1 << 20
	type calls struct{ count, bytes int }
	for name, c := range map[string]struct {
		sequence []calls
		expected []int // the indices of the calls that return true
	}{
		"64 small calls":          {[]calls{{1, 16 * mib}, {200, 2*mib - 1}}, []int{64}},
		"exactly an eighth":       {[]calls{{1, 16 * mib}, {200, 2 * mib}}, nil},
		"peak of 8 MiB":           {[]calls{{1, 8 * mib}, {200, 1}}, nil},
		"peak just above 8 MiB":   {[]calls{{1, 8*mib + 1}, {200, 1}}, []int{64}},
		"a medium call resets":    {[]calls{{1, 16 * mib}, {63, 1}, {1, 2 * mib}, {200, 1}}, []int{128}},
		"the last call sets peak": {[]calls{{1, 100 * mib}, {64, 9 * mib}, {200, 1}}, []int{64, 128}},
		"a larger call sets peak": {[]calls{{1, 9 * mib}, {1, 100 * mib}, {200, 9 * mib}}, []int{65}},
		"only small calls":        {[]calls{{200, 1}}, nil},
	} {
		var mark HighWaterMark
		var actual []int
		index := 0
		for _, group := range c.sequence {
			for range group.count {
				if mark.ShouldShrink(group.bytes) {
					actual = append(actual, index)
				}
				index++
			}
		}
		if !slices.Equal(actual, c.expected) {
			t.Errorf("%s: shrank at calls %v, expected %v", name, actual, c.expected)
		}
	}
}
