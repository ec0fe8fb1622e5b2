package chain

import (
	"context"
	"fmt"
	"iter"
	"slices"
	"sync"

	"github.com/hinge/hinge/internal/lattice"
	"github.com/hinge/hinge/internal/lexicon"
	"github.com/hinge/hinge/internal/matrix"
	"github.com/hinge/hinge/internal/parallel"
	"github.com/hinge/hinge/internal/template"
	"github.com/hinge/hinge/kernels"
	"github.com/hinge/hinge/model/internal/design"
)

var (
	// ErrNotFinite is wrapped by errors for a token whose scores are NaN or infinite.
	ErrNotFinite = kernels.ErrNotFinite
	// ErrNoPath is wrapped by errors for a sequence for whose length the constraints allow no tag sequence.
	ErrNoPath = lattice.ErrNoPath
)

// Model is a trained tagger. It is safe for concurrent use, and its predictions allocate nothing
// once their buffers are large enough.
type Model struct {
	layout  lattice.Layout
	weights weights
	// transitions is the transition matrix, with −Inf for a forbidden transition.
	transitions       []float32
	sparseTransitions *lattice.SparseTransitions
	tagNames          []string
	// features is nil unless the model has a template.
	features *template.Features
	// getFeatureNames and getLexicon compute their results on first use.
	getFeatureNames func() []string
	getLexicon      func() *lexicon.Lexicon
	settings        settings
	expTransitions  lazyFactors
	decoders        sync.Pool
}

// setFeatures sets the template's feature dictionary or, if features is nil, the column names, which may be nil too.
func (m *Model) setFeatures(features *template.Features, names []string) {
	m.features, m.getFeatureNames = features, func() []string { return names }
	if features != nil {
		m.getFeatureNames = sync.OnceValue(features.Names)
	}
	m.getLexicon = sync.OnceValue(func() *lexicon.Lexicon { return lexicon.New(m.getFeatureNames()) })
}

// indexSparseTransitions must be called after any change to m.transitions.
func (m *Model) indexSparseTransitions() {
	isPositive := func(index int) bool { return m.transitions[index] > 0 }
	m.sparseTransitions = lattice.NewSparseTransitions(m.layout, m.transitions, isPositive).LoadWeights(nil, m.layout, m.transitions)
}

func (m *Model) viewTransitions() lattice.Transitions {
	transitions := m.layout.ViewTransitions(m.transitions)
	transitions.Sparse = m.sparseTransitions
	return transitions
}

// Tags returns the number of tags.
func (m *Model) Tags() int { return m.layout.TagCount }

// Cols returns the number of features.
func (m *Model) Cols() int { return m.weights.countColumns() }

// TagNames returns the names given in training, if any. The caller must not modify them.
func (m *Model) TagNames() []string { return m.tagNames }

// FeatureNames returns each column's name, or nil if the columns are unnamed. The caller must not modify them.
func (m *Model) FeatureNames() []string { return m.getFeatureNames() }

// Template returns the template with which the model tags Words and Columns, or "" if it has none.
func (m *Model) Template() string {
	if m.features == nil {
		return ""
	}
	return m.features.Template.String()
}

// Column returns the column of a named feature, and whether the model has it.
func (m *Model) Column(name string) (int32, bool) {
	col := lexicon.FindID(m.getLexicon(), name)
	return col, col >= 0 && m.getLexicon().Len() == m.Cols()
}

// Weights returns a copy of the emission weights, a row for each tag, and of the biases. See also NonZero.
func (m *Model) Weights() (weights kernels.Matrix, bias []float32) {
	weights = kernels.NewMatrix(m.Tags(), m.Cols())
	for w := range m.NonZero() {
		weights.Row(w.Tag)[w.Col] = w.Value
	}
	return weights, m.weights.copyBiases()
}

// Weight is the emission weight of feature column Col for a tag.
type Weight struct {
	Tag, Col int
	Value    float32
}

// NonZero yields the non-zero emission weights, column by column.
func (m *Model) NonZero() iter.Seq[Weight] {
	return func(yield func(Weight) bool) {
		var column []entry
		for col := range m.Cols() {
			column = m.weights.appendColumn(column[:0], col)
			for _, e := range column {
				if !yield(Weight{int(e.tag), col, e.value}) {
					return
				}
			}
		}
	}
}

// Trim returns a smaller model that gives Named tokens the same tags. It omits the named features whose weights
// are all zero, often half of them, so its column indices differ.
func (m *Model) Trim() *Model {
	if m.features != nil || m.FeatureNames() == nil {
		return m
	}
	usedCols, _ := m.weights.listUsedColumns()
	names := make([]string, len(usedCols))
	for k, col := range usedCols {
		names[k] = m.FeatureNames()[col]
	}
	trimmed := &Model{
		layout:            m.layout,
		weights:           m.weights.selectColumns(usedCols),
		transitions:       m.transitions,
		sparseTransitions: m.sparseTransitions,
		tagNames:          m.tagNames,
		settings:          m.settings,
	}
	trimmed.setFeatures(nil, names)
	return trimmed
}

// Transition returns the weight of one tag following another, or −Inf if that is forbidden.
// One of the two may be Boundary.
func (m *Model) Transition(from, to int) float32 { return m.transitions[m.layout.Index(from, to)] }

// Predict appends the Viterbi tags of one sequence to dst.
func (m *Model) Predict(dst []int, x Tokens) ([]int, error) {
	return m.PredictBatch(context.Background(), dst, x, []int{0, x.Len()}, 1)
}

// PredictBatch appends the Viterbi tags of every sequence to dst, using up to workers goroutines.
// Sequence s is tokens [starts[s], starts[s+1]).
func (m *Model) PredictBatch(ctx context.Context, dst []int, x Tokens, starts []int, workers int) ([]int, error) {
	if err := m.checkTokens(&x); err != nil {
		return dst, err
	}
	if err := checkStarts(starts, x.Len()); err != nil || x.Len() == 0 {
		return dst, err
	}
	result := slices.Grow(dst, x.Len())[:len(dst)+x.Len()]
	tags := result[len(dst):]
	matrix.Clear(tags)
	var err error
	if workers > 1 {
		x, starts := x, slices.Clone(starts) // so that only this branch moves them to the heap
		err = parallel.ForEachRange(workers, len(starts)-1, func(from, to int) error { return m.decodeSequences(ctx, tags, &x, starts[from:to+1]) })
	} else {
		err = m.decodeSequences(ctx, tags, &x, starts)
	}
	if err != nil {
		return dst, err
	}
	return result, nil
}

// decodeSequences runs Viterbi on each sequence in starts. The argument tags is indexed like the tokens of x.
func (m *Model) decodeSequences(ctx context.Context, tags []int, x *Tokens, starts []int) error {
	d := m.acquireDecoder()
	defer m.decoders.Put(d)
	for s, to := range starts[1:] {
		from := starts[s]
		if err := ctx.Err(); err != nil {
			return err
		}
		if err := d.computeEmissions(x, from, to); err != nil {
			return err
		}
		if err := d.Viterbi(m.viewTransitions(), tags[from:to]); err != nil {
			return fmt.Errorf("sequence of %d tokens at row %d: %w", to-from, from, err)
		}
	}
	return nil
}

// Score returns the model's score for one sequence with the given tags, or −Inf if they are forbidden.
func (m *Model) Score(x Tokens, tags []int) (float64, error) {
	d := m.acquireDecoder()
	defer m.decoders.Put(d)
	if err := d.loadSequence(&x); err != nil {
		return 0, err
	}
	if err := design.CheckLabels(tags, x.Len(), m.Tags()); err != nil {
		return 0, err
	}
	return d.ScorePath(m.viewTransitions(), tags), nil
}

// TokenScores appends the emission score of every tag, token by token. These exclude the transition weights.
func (m *Model) TokenScores(dst []float32, x Tokens) ([]float32, error) {
	d := m.acquireDecoder()
	defer m.decoders.Put(d)
	if err := d.loadSequence(&x); err != nil {
		return dst, err
	}
	for t := range d.Length {
		dst = append(dst, d.Row(d.Emissions, t)[:d.TagCount]...)
	}
	return dst, nil
}

// checkTokens returns an error if x is malformed, or is of a kind or a width that the model cannot score.
func (m *Model) checkTokens(x *Tokens) error {
	switch isDense := !x.rows.IsSparse && !x.rows.IsNamed; {
	case x.isText && m.features == nil:
		return fmt.Errorf("%w: the tokens are text, but the model was trained on precomputed features", kernels.ErrShape)
	case x.isText:
		return m.features.Template.CheckColumns(x.text)
	case x.rows.IsNamed && m.getLexicon().Len() != m.Cols():
		return fmt.Errorf("%w: the tokens have named features, but the model's columns do not have unique names", kernels.ErrShape)
	case isDense && x.Len() > 0 && x.rows.Cols() != m.Cols():
		return fmt.Errorf("%w: the tokens have %d columns, but the model has %d", kernels.ErrShape, x.rows.Cols(), m.Cols())
	}
	return x.rows.Check()
}
