package chain

import (
	"github.com/hinge/hinge"
	"github.com/hinge/hinge/internal/lattice"
	"github.com/hinge/hinge/internal/matrix"
	"github.com/hinge/hinge/internal/template"
	"github.com/hinge/hinge/kernels"
	"github.com/hinge/hinge/model/linear"
	"github.com/hinge/hinge/modelfile"
)

// Kind identifies this model type in a model file.
const Kind = "chain"

type settings struct {
	C    float64    `json:"c"`
	Bias bool       `json:"bias"`
	Loss hinge.Loss `json:"loss,omitzero"`
}

// File returns the model as a modelfile.File, which can be saved or serialised to bytes.
func (m *Model) File() *modelfile.File {
	f := modelfile.New(Kind)
	m.weights.writeToFile(f)
	f.PutMatrix("transitions", m.viewTransitionMatrix())
	f.PutStrings("tags", m.tagNames)
	if m.features == nil {
		f.PutStrings("features", m.FeatureNames())
	} else {
		f.PutBytes("template", []byte(m.Template()))
		f.PutStrings("template.values", m.features.Values)
		f.PutInts("template.counts", m.features.Counts)
		f.PutBytes("template.places", m.features.ValueIndices)
		f.PutBytes("template.index", m.features.PerfectHashData)
	}
	f.PutJSON("training", m.settings)
	return f
}

// viewTransitionMatrix returns m.transitions as a matrix that excludes the padding, without copying.
func (m *Model) viewTransitionMatrix() kernels.Matrix {
	return kernels.Matrix{Rows: m.layout.TagCount + 2, Cols: m.layout.TagCount, Stride: m.layout.Stride, Data: m.transitions}
}

// FromFile returns the model in f.
func FromFile(f *modelfile.File) (*Model, error) {
	f.Expect(Kind)
	weights, transitions := readWeights(f), f.Matrix("transitions")
	if f.Err() != nil {
		return nil, f.Err()
	}
	m := &Model{layout: lattice.NewLayout(weights.countTags()), weights: weights}
	f.Require(transitions.Rows == m.Tags()+2 && transitions.Cols == m.Tags(),
		"the transition matrix is %d×%d, expected %d×%d", transitions.Rows, transitions.Cols, m.Tags()+2, m.Tags())
	for _, weight := range transitions.Data {
		if !matrix.IsFinite(weight) && weight != lattice.Forbidden {
			f.Require(false, "a transition weight is %v, expected a finite value or -Inf", weight)
		}
	}
	m.tagNames = linear.ReadNames(f, "tags", m.Tags())
	if f.Has("template") {
		m.setFeatures(readFeatures(f, m.Cols()), nil)
	} else {
		m.setFeatures(nil, linear.ReadNames(f, "features", m.Cols()))
	}
	f.JSON("training", &m.settings)
	if f.Err() != nil {
		return nil, f.Err()
	}
	m.transitions = make([]float32, m.layout.Size())
	for i := range transitions.Rows {
		matrix.Copy(m.viewTransitionMatrix().Row(i), transitions.Row(i))
	}
	m.indexSparseTransitions()
	return m, nil
}

func readFeatures(f *modelfile.File, columnCount int) (features *template.Features) {
	t, err := template.Parse(string(f.View("template")))
	if err == nil {
		features = &template.Features{
			Template: t, Counts: f.Ints("template.counts"), Values: f.Strings("template.values"),
			ValueIndices: f.Share("template.places"), PerfectHashData: f.Share("template.index"),
		}
		err = features.Init()
		f.Require(err != nil || features.Len() == columnCount,
			"the template has %d features, but the weights have %d columns", features.Len(), columnCount)
	}
	f.Require(err == nil, "invalid template: %v", err)
	return features
}
