package metric

import (
	"fmt"

	"github.com/hinge/hinge/internal/matrix"
	"github.com/hinge/hinge/kernels"
	"github.com/hinge/hinge/modelfile"
)

// Kind identifies this model type in a model file.
const Kind = "embed"

// File returns the model as a model file, to save or serialise.
func (m *Model) File() *modelfile.File {
	f := modelfile.New(Kind)
	f.PutJSON("shape", m.shape)
	f.PutFloats("scale", m.scale)
	f.PutFloats("offset", m.offset)
	m.putLayers(f, "layer", m.layers)
	return f
}

// FromFile returns the model in f, which may be a checkpoint.
func FromFile(f *modelfile.File) (*Model, error) {
	f.Expect(Kind)
	m := &Model{scale: f.Floats("scale"), offset: f.Floats("offset")}
	f.JSON("shape", &m.shape)
	f.Require(m.Cols() > 0 && len(m.offset) == m.Cols() && m.Dim() > 0 && m.Hidden() >= 0,
		"%d scales, %d offsets, %d hidden units and %d dimensions", m.Cols(), len(m.offset), m.Hidden(), m.Dim())
	requireFinite(f, "scale", kernels.RowVector(m.scale))
	requireFinite(f, "offset", kernels.RowVector(m.offset))
	m.layers = m.readLayers(f, "layer")
	if f.Err() != nil {
		return nil, f.Err()
	}
	m.hasIdentityScaling = m.isIdentity()
	return m, nil
}

// forEachLayer visits the layers that the head has, with each one's key in a model file and its unpadded size.
func (h *head) forEachLayer(prefix string, visit func(l int, name string, rows, cols int)) {
	layerIndex := 0
	for l, size := range h.shape.getLayerSizes(len(h.scale)) {
		if size.rows > 0 {
			visit(l, fmt.Sprintf("%s.%d", prefix, layerIndex), size.rows, size.cols)
			layerIndex++
		}
	}
}

func (h *head) putLayers(f *modelfile.File, prefix string, weights layers) {
	h.forEachLayer(prefix, func(l int, name string, _, cols int) {
		f.PutMatrix(name, kernels.Matrix(weights[l].SliceColumns(0, cols)))
	})
}

func (h *head) readLayers(f *modelfile.File, prefix string) (weights layers) {
	h.forEachLayer(prefix, func(l int, name string, rows, cols int) {
		saved := f.Matrix(name)
		f.Require(saved.Rows == rows && saved.Cols == cols, "%s is %d×%d, expected %d×%d", name, saved.Rows, saved.Cols, rows, cols)
		requireFinite(f, name, saved)
		if f.Err() != nil {
			return
		}
		weights[l] = newLayer(rows, cols)
		for i := range rows {
			matrix.Copy(weights[l].Row(i), saved.Row(i))
		}
	})
	return weights
}

func requireFinite(f *modelfile.File, name string, m kernels.Matrix) {
	if f.Err() == nil {
		err := m.CheckFinite()
		f.Require(err == nil, "%s: %v", name, err)
	}
}
