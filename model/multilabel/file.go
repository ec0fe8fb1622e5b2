package multilabel

import (
	"slices"

	"github.com/hinge/hinge/kernels"
	"github.com/hinge/hinge/model/linear"
	"github.com/hinge/hinge/modelfile"
)

// Kind identifies this model type in a model file.
const Kind = "multilabel"

type settings struct {
	C          float64 `json:"c"`
	Bias       bool    `json:"bias"`
	AllowEmpty bool    `json:"allow_empty"`
}

// File returns the model as a modelfile.File, for saving or serialising.
func (m *Model) File() *modelfile.File {
	f := modelfile.New(Kind)
	m.unaryWeights.Put(f)
	var sizes, members, endpoints []int
	for _, g := range m.groups {
		sizes, members = append(sizes, len(g.labels)), append(members, g.labels...)
		for _, p := range g.pairs {
			endpoints = append(endpoints, int(p.first), int(p.second))
		}
	}
	f.PutInts("group_sizes", sizes)
	f.PutInts("group_labels", members)
	f.PutInts("pairs", endpoints)
	f.PutFloats("pair_weights", m.pairwiseWeights)
	f.PutStrings("labels", m.labelNames)
	f.PutStrings("features", m.FeatureNames())
	f.PutJSON("training", m.settings)
	return f
}

// FromFile returns the model in f.
func FromFile(f *modelfile.File) (*Model, error) {
	f.Expect(Kind)
	m := &Model{unaryWeights: linear.ReadWeights(f), pairwiseWeights: f.Floats("pair_weights")}
	sizes, members, endpoints := f.Ints("group_sizes"), f.Ints("group_labels"), f.Ints("pairs")
	f.JSON("training", &m.settings)
	f.Require(len(endpoints) == 2*len(m.pairwiseWeights), "%d pair endpoints for %d pair weights", len(endpoints), len(m.pairwiseWeights))
	f.Require(kernels.RowVector(m.pairwiseWeights).CheckFinite() == nil, "a weight is not finite")
	if f.Err() != nil {
		return nil, f.Err()
	}
	m.labelNames = linear.ReadNames(f, "labels", m.Labels())
	m.unaryWeights.SetNames(linear.ReadNames(f, "features", m.Cols()))
	f.Require(slices.Equal(slices.Sorted(slices.Values(members)), listIndices(m.Labels())), "group_labels must contain each label exactly once")
	m.groups = readGroups(sizes, members, endpoints)
	f.Require(m.groups != nil, "a label group's pairs form neither a complete graph nor a tree")
	if f.Err() != nil {
		return nil, f.Err()
	}
	return m, nil
}

// readGroups decodes the groups. It returns nil unless they are valid and consume all of members and endpoints.
func readGroups(sizes, members, endpoints []int) (groups []group) {
	for _, size := range sizes {
		if size < 1 || size > min(MaxTree, len(members)) {
			return nil
		}
		g, pairCount := group{labels: members[:size]}, size-1
		if !g.isTree() {
			pairCount = size * (size - 1) / 2
		}
		for ; len(g.pairs) < pairCount && len(endpoints) > 0 && uint(endpoints[0]|endpoints[1]) < MaxTree; endpoints = endpoints[2:] {
			g.pairs = append(g.pairs, pair{uint8(endpoints[0]), uint8(endpoints[1])})
		}
		if !g.isValid() {
			return nil
		}
		groups = append(groups, g)
		members = members[size:]
	}
	if len(members)+len(endpoints) > 0 {
		return nil
	}
	return groups
}
