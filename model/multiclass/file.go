package multiclass

import (
	"github.com/hinge/hinge"
	"github.com/hinge/hinge/model/linear"
	"github.com/hinge/hinge/modelfile"
)

// Kind identifies this model type in a model file.
const Kind = "multiclass"

type settings struct {
	C          float64    `json:"c"`
	Bias       bool       `json:"bias"`
	ClassCosts []float64  `json:"class_costs,omitempty"`
	Loss       hinge.Loss `json:"loss,omitzero"`
}

// File returns the model as a modelfile.File, for saving or serialising.
func (m *Model) File() *modelfile.File {
	f := modelfile.New(Kind)
	m.weights.Put(f)
	f.PutStrings("classes", m.classNames)
	f.PutStrings("features", m.FeatureNames())
	f.PutJSON("training", m.settings)
	return f
}

// FromFile returns the model in f.
func FromFile(f *modelfile.File) (*Model, error) {
	f.Expect(Kind)
	m := &Model{weights: linear.ReadWeights(f)}
	if f.Err() != nil {
		return nil, f.Err()
	}
	m.classNames = linear.ReadNames(f, "classes", m.Classes())
	m.weights.SetNames(linear.ReadNames(f, "features", m.Cols()))
	f.JSON("training", &m.settings)
	if f.Err() != nil {
		return nil, f.Err()
	}
	return m, nil
}
