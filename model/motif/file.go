package motif

import (
	"slices"

	"github.com/hinge/hinge/internal/matrix"
	"github.com/hinge/hinge/modelfile"
)

// Kind identifies this model type in a model file.
const Kind = "motif"

type settings struct {
	Width           int        `json:"width"`
	Background      int        `json:"background"`
	BaseFrequencies [4]float64 `json:"base_frequencies"`
	ForwardOnly     bool       `json:"forward_only,omitempty"`
	RNA             bool       `json:"rna,omitempty"`
}

// File returns the model as a modelfile.File, for saving or serialising.
func (m *Model) File() *modelfile.File {
	f := modelfile.New(Kind)
	f.PutJSON("settings", settings{Width: m.width, Background: m.kmerLength, BaseFrequencies: m.frequencies, ForwardOnly: m.forwardOnly, RNA: m.rna})
	f.PutFloats("weights", m.weights)
	var counts []int
	for _, baseCounts := range m.profile {
		counts = append(counts, baseCounts[:]...)
	}
	f.PutInts("profile", counts)
	return f
}

// FromFile returns the model in f.
func FromFile(f *modelfile.File) (*Model, error) {
	f.Expect(Kind)
	var s settings
	f.JSON("settings", &s)
	weights, counts := f.Floats("weights"), f.Ints("profile")
	shapeErr := checkShape(s.Width, s.Background)
	f.Require(shapeErr == nil, "%v", shapeErr)
	var l layout
	if shapeErr == nil {
		l = newLayout(s.Width, s.Background, s.ForwardOnly)
	}
	f.Require(len(weights) == l.dim && len(counts) == 4*l.width, "%d weights and %d counts for width %d", len(weights), len(counts), l.width)
	f.Require(matrix.FindNonFinite(weights) < 0, "a weight is not finite")
	f.Require(!slices.ContainsFunc(counts, func(n int) bool { return n < 0 }), "a profile count is negative")
	if err := f.Err(); err != nil {
		return nil, err
	}
	m := &Model{layout: l, weights: weights, profile: make(Profile, l.width), frequencies: s.BaseFrequencies, rna: s.RNA}
	for position := range m.profile {
		m.profile[position] = [4]int(counts[4*position:])
	}
	return m, nil
}
