package tile

import (
	"github.com/hinge/hinge/asm"
	"github.com/hinge/hinge/internal/matrix"
)

// transposeMatrix sets dst(j, i) = src(i, j). With pad, it zero-pads each row of dst to a multiple of asm.Lanes.
func transposeMatrix(dst []float32, dstStride int, src matrix.Matrix, pad bool) {
	lanes := asm.Lanes()
	for j := 0; j < src.Cols; j += matrix.MaxValuesPerCall / matrix.CacheLineFloats {
		cols := min(matrix.MaxValuesPerCall/matrix.CacheLineFloats, src.Cols-j)
		for i := 0; i < src.Rows; i += lanes {
			asm.TransposeBand(dst[j*dstStride+i:], dstStride, src.Data[i*src.Stride+j:], src.Stride, min(lanes, src.Rows-i), cols, pad)
		}
	}
}

// Transpose sets dst to srcᵀ.
func Transpose(dst, src matrix.Matrix) { transposeMatrix(dst.Data, dst.Stride, src, false) }

// Panels is the packed right operand of a product, in the order in which the micro-kernel reads it:
// consecutive panels, each of Depth rows by asm.PanelWidth columns.
type Panels struct {
	buffer      matrix.Buffer
	Data        []float32
	Depth, Cols int
}

func (p *Panels) setShape(depth, cols int) (width int) {
	width = asm.PanelWidth()
	p.Depth, p.Cols = depth, cols
	p.Data = p.buffer.Floats(depth * matrix.RoundUp(cols, width))
	return width
}

// PackTransposed packs bᵀ.
func (p *Panels) PackTransposed(b matrix.Matrix) {
	width := p.setShape(b.Cols, b.Rows)
	for j := 0; j < b.Rows; j += width {
		transposeMatrix(p.Data[j*p.Depth:], width, matrix.Matrix{Rows: min(width, b.Rows-j), Cols: b.Cols, Stride: b.Stride, Data: b.DataAt(j, 0)}, true)
	}
}

// Pack packs b, and subtracts origin from each row unless origin is nil. b has at most a few hundred rows.
func (p *Panels) Pack(b matrix.Matrix, origin []float32) {
	width := p.setShape(b.Rows, b.Cols)
	for j := 0; j < b.Cols; j += width {
		cols := min(width, b.Cols-j)
		panelOrigin := zeroOrigin[:]
		if origin != nil {
			panelOrigin = origin[j:]
		}
		asm.PackPanel(p.Data[j*p.Depth:], b.Data[j:], b.Stride, panelOrigin, b.Rows, cols)
	}
}

var zeroOrigin [4 * matrix.CacheLineFloats]float32
