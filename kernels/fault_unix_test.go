//go:build unix

package kernels_test

import (
	"math"
	"runtime"
	"runtime/debug"
	"testing"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/hinge/hinge/internal/isa/isatest"
	"github.com/hinge/hinge/kernels"
)

// Some kernels enable flush-to-zero while they run. A recovered fault must not leave it enabled.
func TestRecoveredFaultRestoresDenormals(t *testing.T) {
	memory, err := unix.Mmap(-1, 0, 1<<16, unix.PROT_NONE, unix.MAP_ANON|unix.MAP_PRIVATE)
	if err != nil {
		t.Fatal(err)
	}
	defer unix.Munmap(memory) //nolint:errcheck // nothing depends on it
	unreadable := kernels.Matrix{Rows: 100, Cols: 64, Stride: 64, Data: unsafe.Slice((*float32)(unsafe.Pointer(&memory[0])), 6400)}
	isatest.Each(t, func(t *testing.T) {
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
		defer func() {
			if recover() == nil || math.Float32bits(divideByTwo(0x1p-126)) == 0 {
				t.Error("expected a recovered fault, with flush-to-zero disabled afterwards")
			}
		}()
		_ = kernels.Distances(kernels.NewMatrix(1, 100), kernels.NewMatrix(1, 64), unreadable, kernels.Euclidean)
	})
}

//go:noinline
func divideByTwo(x float32) float32 { return x / 2 }
