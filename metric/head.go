package metric

import (
	"github.com/hinge/hinge/internal/matrix"
	"github.com/hinge/hinge/internal/tile"
	"github.com/hinge/hinge/internal/vector"
)

// The layer indices of a head. The embedding of a scaled row x is x·linearLayer + ReLU(x·hiddenLayer)·outputLayer.
const (
	linearLayer = iota
	hiddenLayer
	outputLayer
)

// layers holds weight matrices with one row for each input; the bias is the last row of linearLayer and hiddenLayer.
// An absent layer has no rows. Columns are zero-padded to whole cache lines, so that products need no packing.
type layers [3]matrix.Matrix

// shape is the architecture of a head, as stored in a model file.
type shape struct {
	Hidden    int  `json:"hidden"`
	Dim       int  `json:"dim"`
	Normalize bool `json:"normalize"`
	// Residual is set if the head has the linear layer in parallel with a hidden layer.
	Residual bool `json:"residual,omitempty"`
}

// getLayerSizes returns the row count and the unpadded column count of each layer, for an input of cols columns.
func (s shape) getLayerSizes(cols int) (sizes [3]struct{ rows, cols int }) {
	if s.Hidden == 0 || s.Residual {
		sizes[linearLayer].rows, sizes[linearLayer].cols = cols+1, s.Dim
	}
	if s.Hidden > 0 {
		sizes[hiddenLayer].rows, sizes[hiddenLayer].cols = cols+1, s.Hidden
		sizes[outputLayer].rows, sizes[outputLayer].cols = s.Hidden, s.Dim
	}
	return sizes
}

// head is the projection head: the input scaling and the network.
type head struct {
	scaling
	shape  shape
	layers layers
}

// newLayer returns a zeroed matrix with cols rounded up to whole cache lines.
func newLayer(rows, cols int) matrix.Matrix {
	var buffer matrix.Buffer
	cols = matrix.RoundUp(cols, matrix.CacheLineFloats)
	if cols > 4*matrix.CacheLineFloats {
		return buffer.Matrix(rows, cols)
	}
	// The product reads rows this short in one pass, so their stride needs no padding against cache-set conflicts.
	return matrix.Matrix{Rows: rows, Cols: cols, Stride: cols, Data: buffer.Floats(rows * cols)}
}

func (h *head) newZeroLayers() (zero layers) {
	for l, size := range h.shape.getLayerSizes(len(h.scale)) {
		zero[l] = newLayer(size.rows, size.cols)
	}
	return zero
}

// cloneWithWeights returns a head with the scaling and shape of h, and a copy of weights.
func (h head) cloneWithWeights(weights layers) head {
	h.layers = h.newZeroLayers()
	for l, layer := range weights {
		matrix.Copy(h.layers[l].Data, layer.Data)
	}
	return h
}

// countWeights returns the padded weight count, which is the number of multiply-adds for one row.
func (h *head) countWeights() (n int) {
	for _, layer := range h.layers {
		n += layer.Rows * layer.Cols
	}
	return n
}

// getChunkRowCount returns the number of rows in one forward pass, which bounds the scratch memory for wide rows.
func (h *head) getChunkRowCount() int {
	const scratchFloats = 1 << 20
	return min(max(scratchFloats/(len(h.scale)+h.shape.Hidden+h.shape.Dim), 1), tile.SparseBlockRows)
}

// runForward computes hidden and output from the scaled rows in input, which may omit the constant 1 of the bias.
func (h *head) runForward(multiplier *tile.SparseMultiplier, input, hidden, output matrix.Matrix) {
	applyLayer := func(dst, layer matrix.Matrix) {
		multiplier.Multiply(dst, tile.NoTrans(input), layer.Slice(0, input.Cols), false)
		if input.Cols < layer.Rows {
			for i, bias := 0, layer.Row(input.Cols); i < dst.Rows; i++ {
				vector.AddScaled(dst.Data[i*dst.Stride:][:len(bias)], bias, 1)
			}
		}
	}
	hasLinearLayer := h.layers[linearLayer].Rows > 0
	if hasLinearLayer {
		applyLayer(output, h.layers[linearLayer])
	}
	if h.shape.Hidden > 0 {
		applyLayer(hidden, h.layers[hiddenLayer])
		maskReLU(hidden, hidden)
		multiplier.Multiply(output, tile.NoTrans(hidden), h.layers[outputLayer], hasLinearLayer)
	}
}

// maskReLU zeroes x wherever activation is not positive.
func maskReLU(x, activation matrix.Matrix) {
	for i := range x.Rows {
		vector.MaskReLU(x.Row(i), activation.Row(i))
	}
}

// activations holds a batch at each stage of the network. hidden and output have the padding of their layers.
type activations struct {
	buffers               [3]matrix.Buffer
	input, hidden, output matrix.Matrix
}

func (a *activations) resizeBuffers(h *head, rows int) {
	a.input = a.buffers[0].Matrix(rows, len(h.scale)+1)
	a.hidden = a.buffers[1].Matrix(rows, h.layers[hiddenLayer].Cols)
	a.output = a.buffers[2].Matrix(rows, matrix.RoundUp(h.shape.Dim, matrix.CacheLineFloats))
}
