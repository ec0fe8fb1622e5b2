package subclass

import (
	"github.com/hinge/hinge/model/linear"
	"github.com/hinge/hinge/modelfile"
)

// Kind identifies this model type in a model file.
const Kind = "subclass"

type settings struct {
	Subclasses int       `json:"subclasses"`
	C          float64   `json:"c"`
	Bias       bool      `json:"bias"`
	ClassCosts []float64 `json:"class_costs,omitempty"`
}

// File returns the model as a modelfile.File, for saving or serialising.
func (m *Model) File() *modelfile.File {
	f := modelfile.New(Kind)
	f.PutJSON("training", m.settings)
	m.weights.Put(f)
	f.PutStrings("classes", m.classNames)
	f.PutStrings("features", m.FeatureNames())
	return f
}

// FromFile returns the model in f.
func FromFile(f *modelfile.File) (*Model, error) {
	f.Expect(Kind)
	m := &Model{weights: linear.ReadWeights(f)}
	f.JSON("training", &m.settings)
	f.Require(m.weights != nil && m.Subclasses() > 0 && m.weights.Outputs()%m.Subclasses() == 0,
		"the number of weight vectors is not a multiple of the subclass count %d", m.Subclasses())
	if f.Err() != nil {
		return nil, f.Err()
	}
	m.classNames = linear.ReadNames(f, "classes", m.Classes())
	m.weights.SetNames(linear.ReadNames(f, "features", m.Cols()))
	if f.Err() != nil {
		return nil, f.Err()
	}
	return m, nil
}
