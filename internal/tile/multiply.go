package tile

import (
	"github.com/hinge/hinge/asm"
	"github.com/hinge/hinge/internal/matrix"
)

// LeftOperand is the left operand of a product, with general strides: element (i, k) is Data[i·RowStride + k·DepthStride].
type LeftOperand struct {
	Rows, RowStride, DepthStride int
	Data                         []float32
}

// NoTrans returns m as a left operand.
func NoTrans(m matrix.Matrix) LeftOperand { return LeftOperand{m.Rows, m.Stride, 1, m.Data} }

// Trans returns mᵀ as a left operand, without copying.
func Trans(m matrix.Matrix) LeftOperand { return LeftOperand{m.Cols, 1, m.Stride, m.Data} }

// MultiplyStrip multiplies the strip of a that starts at row i by p, over depths [0, depth). It stores the product in the same
// rows of dst or, with accumulate, adds it to them.
func (p *Panels) MultiplyStrip(dst matrix.Matrix, a LeftOperand, i, depth int, accumulate bool) {
	width := asm.PanelWidth()
	asm.MultiplyStrip(dst.Data[i*dst.Stride:], dst.Stride, a.Data[i*a.RowStride:], a.RowStride, a.DepthStride,
		p.Data, width, width*p.Depth, min(asm.StripRows(), a.Rows-i), p.Cols, depth, accumulate)
}

// Multiplier holds the packing buffer for dense matrix products, under 256 KiB. The zero value is ready to use.
type Multiplier struct{ panels Panels }

// A packed block of blockDepth×blockCols values (kc×nc in BLIS) fits in the L2 cache.
const blockDepth, blockCols = 256, 192

// Multiply computes dst = a·b or, with accumulate, dst += a·b. No dimension may be 0.
func (m *Multiplier) Multiply(dst matrix.Matrix, a LeftOperand, b matrix.Matrix, accumulate bool) {
	m.multiplyBlocks(dst, a, b.Rows, accumulate, func(k0, k1, j0, j1 int) { m.panels.Pack(b.Slice(k0, k1).SliceColumns(j0, j1), nil) })
}

// MultiplyTransposed is Multiply with bᵀ.
func (m *Multiplier) MultiplyTransposed(dst matrix.Matrix, a LeftOperand, b matrix.Matrix, accumulate bool) {
	m.multiplyBlocks(dst, a, b.Cols, accumulate, func(k0, k1, j0, j1 int) { m.panels.PackTransposed(b.Slice(j0, j1).SliceColumns(k0, k1)) })
}

// multiplyBlocks is the loop over cache blocks. packBlock packs depths [k0, k1) and columns [j0, j1) of the right operand.
func (m *Multiplier) multiplyBlocks(dst matrix.Matrix, a LeftOperand, depth int, accumulate bool, packBlock func(k0, k1, j0, j1 int)) {
	colStep, _ := matrix.SplitEvenly(dst.Cols, blockCols, asm.PanelWidth())
	depthStep, _ := matrix.SplitEvenly(depth, blockDepth, matrix.CacheLineFloats)
	for j := 0; j < dst.Cols; j += colStep {
		out := dst.SliceColumns(j, min(j+colStep, dst.Cols))
		for k := 0; k < depth; k += depthStep {
			packBlock(k, min(k+depthStep, depth), j, j+out.Cols)
			aBlock := a
			aBlock.Data = a.Data[k*a.DepthStride:]
			for i := 0; i < a.Rows; i += asm.StripRows() {
				m.panels.MultiplyStrip(out, aBlock, i, m.panels.Depth, accumulate || k > 0)
			}
		}
	}
}

// GetStripRows returns the row count of the register tile on the active ISA.
func GetStripRows() int { return asm.StripRows() }
