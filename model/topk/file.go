package topk

import (
	"github.com/hinge/hinge/internal/matrix"
	"github.com/hinge/hinge/modelfile"
)

// Kind identifies this model type in a model file.
const Kind = "topk"

type settings struct {
	K      int  `json:"k"`
	Scaled bool `json:"scaled_per_query"`
}

// File returns the model as a modelfile.File, for saving or serialising.
func (m *Model) File() *modelfile.File {
	f := modelfile.New(Kind)
	f.PutFloats("weights", m.weights)
	f.PutJSON("settings", m.settings)
	return f
}

// FromFile returns the model in f.
func FromFile(f *modelfile.File) (*Model, error) {
	f.Expect(Kind)
	m := &Model{weights: f.Floats("weights")}
	f.JSON("settings", &m.settings)
	f.Require(m.K() >= 1 && m.Cols() >= 1, "k is %d and the weight count is %d, expected both to be at least 1", m.K(), m.Cols())
	f.Require(matrix.FindNonFinite(m.weights) < 0, "a weight is not finite")
	if f.Err() != nil {
		return nil, f.Err()
	}
	return m, nil
}
