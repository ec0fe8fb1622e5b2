package forest

import (
	"github.com/hinge/hinge/model/linear"
	"github.com/hinge/hinge/modelfile"
)

// Kind identifies this model type in a model file.
const Kind = "forest"

type settings struct {
	C       float64 `json:"c"`
	Penalty float64 `json:"penalty"`
	Bias    bool    `json:"bias"`
}

// File returns the model as a modelfile.File, for saving or serialisation.
func (m *Model) File() *modelfile.File {
	f := modelfile.New(Kind)
	m.weights.Put(f)
	f.PutJSON("training", m.settings)
	return f
}

// FromFile returns the model stored in f.
func FromFile(f *modelfile.File) (*Model, error) {
	f.Expect(Kind)
	m := &Model{weights: linear.ReadWeights(f)}
	f.JSON("training", &m.settings)
	f.Require(m.weights == nil || m.weights.Outputs() == 1, "weights has more than one row, expected 1")
	if f.Err() != nil {
		return nil, f.Err()
	}
	return m, nil
}
