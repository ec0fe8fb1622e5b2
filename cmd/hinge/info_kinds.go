package main

import (
	"errors"
	"fmt"
	"strings"

	"github.com/hinge/hinge/kernels"
	"github.com/hinge/hinge/modelfile"
)

// describeKind returns the description of the model in file, or an empty one if its kind is unknown.
func describeKind(file *modelfile.File) (description, error) {
	m, err := openModel(file)
	if errors.Is(err, errUnknownKind) {
		return description{}, nil
	}
	if err != nil {
		return description{}, err
	}
	return m.getDescription(), nil
}

func (m multiclassModel) getDescription() description {
	weights, _ := m.model.Weights()
	return description{labels: m.schema.Classes, weights: iterateWeights(weights), schema: m.schema}
}

func (m *subclassifier) getDescription() description {
	weights, _ := m.model.Weights()
	d := description{details: report{{"labels", m.schema.Classes}}, weights: iterateWeights(weights), schema: m.schema}
	for row := range weights.Rows {
		d.labels = append(d.labels, fmt.Sprintf("%s/%d", m.schema.Classes[row/m.model.Subclasses()], row%m.model.Subclasses()+1))
	}
	return d
}

func (m tagger) getDescription() description {
	schema := *m.schema
	if names := m.model.FeatureNames(); names != nil {
		schema.Features = names
	}
	d := description{labels: schema.Classes, schema: &schema, weights: func(yield func(weight) bool) {
		for w := range m.model.NonZero() {
			if !yield(weight{w.Tag, w.Col, w.Value}) {
				return
			}
		}
	}}
	if template := m.model.Template(); template != "" {
		d.details = report{{"template", strings.Fields(template)}}
	}
	return d
}

func (m ranker) getDescription() description {
	return description{weights: iterateWeights(kernels.RowVector(m.Weights())), schema: m.schema}
}

func (m clusterer) getDescription() description {
	weights, _ := m.Weights()
	return description{details: report{{"labels", m.labels}}, weights: iterateWeights(kernels.RowVector(weights)), schema: m.schema}
}

func (m motifFinder) getDescription() description {
	profile := m.Profile()
	positions := make([]report, len(profile))
	for position := range positions {
		positions[position] = report{{"place", position + 1}, {"base", m.Consensus()[position : position+1]}, {"bits", profile.Bits(position)}}
	}
	return description{labels: binaryLabels, details: report{{"consensus", m.Consensus()}, {"strand", getStrandName(m.Model)}, {"sites", profile.Sites()}, {"places", positions}}}
}

func (e embedder) getDescription() description {
	return description{details: report{{"dim", e.model.Dim()}, {"hidden", e.model.Hidden()}}, schema: e.schema}
}
