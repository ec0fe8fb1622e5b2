//go:build unix

package guard

import (
	"math"
	"runtime/debug"
	"slices"
	"testing"
	"unsafe"
)

var sink byte

// isUnreadable reports whether reading the byte at base + offset faults.
//
//go:nocheckptr
func isUnreadable(base unsafe.Pointer, offset int) (faulted bool) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() { faulted = recover() != nil }()
	sink = *(*byte)(unsafe.Add(base, offset))
	return false
}

func TestAccessPastGuardedEndFaults(t *testing.T) {
	for _, n := range []int{0, 1, 7, 960, 1024, 5000} {
		after := unsafe.Pointer(unsafe.SliceData(Slice[float32](t, After, n)))
		if isUnreadable(after, 4*n-1) || !isUnreadable(after, 4*n) {
			t.Errorf("%d values do not end at an unreadable page", n)
		}
		before := unsafe.Pointer(unsafe.SliceData(Slice[float32](t, Before, n)))
		if isUnreadable(before, 0) || !isUnreadable(before, -1) {
			t.Errorf("%d values do not start after an unreadable page", n)
		}
	}
}

// failureRecorder records a call to Errorf instead of failing the test.
type failureRecorder struct {
	testing.TB
	failed bool
}

func (r *failureRecorder) Errorf(string, ...any) { r.failed = true }

func TestSentinelsDetectOutOfBoundsWrites(t *testing.T) {
	for _, c := range []struct {
		name        string
		side        Side
		index       int
		outOfBounds bool
	}{
		{"first", After, 0, false},
		{"last", Before, 12, false},
		{"under", After, -1, true},
		{"over", Before, 13, true},
		{"first gap", After, 3, true},
		{"last gap", Before, 9, true},
	} {
		var r failureRecorder
		t.Run(c.name, func(t *testing.T) {
			r.TB = t
			data := Strided[int32](&r, c.side, 3, 3, 5)
			*(*int32)(unsafe.Add(unsafe.Pointer(&data[0]), 4*c.index)) = 1
		})
		if r.failed != c.outOfBounds {
			t.Errorf("%s: reported = %v, expected %v", c.name, r.failed, c.outOfBounds)
		}
	}
}

func TestContentsAreCopied(t *testing.T) {
	values := []float32{1, 2, 3, 4}
	for _, side := range Sides {
		if actual := Copy(t, side, values); !slices.Equal(actual, values) {
			t.Errorf("%s: copy is %v", side, actual)
		}
		actual := Matrix(t, side, 2, 2, 3, values).Data
		if !slices.Equal(actual[:2], values[:2]) || !math.IsNaN(float64(actual[2])) || !slices.Equal(actual[3:], values[2:]) {
			t.Errorf("%s: matrix is %v", side, actual)
		}
	}
}
