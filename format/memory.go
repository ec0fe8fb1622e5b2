package format

import (
	"fmt"
	"io"
	"unsafe"

	"github.com/hinge/hinge/internal/matrix"
	"github.com/hinge/hinge/internal/memory"
	"github.com/hinge/hinge/kernels"
)

// checkRoom refuses values that would not fit in memory, at so many bytes each.
func (in *Input) checkRoom(rows, cols, width int) error {
	return in.claim(memory.Check(fmt.Sprintf("holding %d×%d values", rows, cols), float64(rows)*float64(cols)*float64(width)))
}

func (in *Input) newMatrix(rows, cols int) (kernels.Matrix, error) {
	if err := in.checkRoom(rows, cols, 4); err != nil {
		return kernels.Matrix{}, err
	}
	m := kernels.NewMatrix(rows, cols)
	adviseHugePages(floatBytes(m.Data))
	return m, nil
}

// headroom ends a text while memory remains for the small things, such as names, that a reader makes of it.
type headroom struct {
	r         io.Reader
	unchecked int
}

func (h *headroom) Read(p []byte) (int, error) {
	const step, expansion = 4 << 20, 16
	n, err := h.r.Read(p)
	if h.unchecked += n; h.unchecked >= step && err == nil {
		h.unchecked, err = 0, memory.Check("reading further", step*expansion)
	}
	return n, err
}

// reserve makes room for more values in s, which holds those of the first consumed bytes of the input.
// Sizing it from the share of the file read so far saves most of the copying that append would do.
// If the file will not fit, it sets in.outOfMemory, and makes room only for the caller to finish its row.
func reserve[T any](s []T, more int, in *Input, consumed int64) []T {
	if cap(s)-len(s) >= more+len(s)/256 {
		return s
	}
	return grow(s, more, in, consumed)
}

func grow[T any](s []T, more int, in *Input, consumed int64) []T {
	const trusted = 1 << 20 // bytes that show what the rest of a file is like
	size, width := in.size, float64(unsafe.Sizeof(*new(T)))
	if in.guessSize != nil {
		size = in.guessSize()
	}
	growth, need := 2.0, 0.0
	if size > 0 && consumed >= bufferSize/4 {
		whole := 1.05 * float64(size) / float64(consumed)
		if growth = min(max(whole, 1.25), 64); consumed >= trusted {
			need = whole
		}
	}
	if err := memory.Check("reading it", max(need, growth)*float64(len(s))*width); err != nil {
		if in.outOfMemory, growth = in.claim(err), 1; cap(s)-len(s) >= more {
			return s
		}
	}
	grown := make([]T, len(s), int(growth*float64(len(s)))+more)
	adviseHugePages(unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(grown))), cap(grown)*int(width)))
	matrix.Copy(grown, s)
	return grown
}
