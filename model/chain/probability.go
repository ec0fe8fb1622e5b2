package chain

import (
	"cmp"
	"fmt"
	"math"
	"sync"

	"github.com/hinge/hinge"
	"github.com/hinge/hinge/internal/lattice"
	"github.com/hinge/hinge/internal/matrix"
	"github.com/hinge/hinge/kernels"
	"github.com/hinge/hinge/model/internal/design"
	"github.com/hinge/hinge/model/score"
)

// lazyFactors holds the exponentials of a Model's transition weights, computed on first use.
type lazyFactors struct {
	once    sync.Once
	factors lattice.Factors
}

// marginalWorkspace is a decoder's workspace for probabilities.
type marginalWorkspace struct {
	forwardBackward             lattice.ForwardBackward
	marginals                   []float32
	allowedBefore, allowedAfter []bool
}

// Loss returns the loss that the model was trained with.
func (m *Model) Loss() hinge.Loss { return cmp.Or(m.settings.Loss, hinge.MaxMargin) }

// runForwardBackward computes the marginals of one sequence into d.marginals.
func (d *decoder) runForwardBackward(x *Tokens) error {
	m := d.model
	if m.Loss() != hinge.Logistic {
		return hinge.ErrNoProbabilities
	}
	if err := d.loadSequence(x); err != nil || d.Length == 0 {
		return err
	}
	m.expTransitions.once.Do(func() { m.expTransitions.factors.Compute(m.layout, m.layout.ViewTransitions(m.transitions)) })
	d.marginals = matrix.Resize(d.marginals, len(d.Emissions))
	return d.forwardBackward.ComputeMarginals(d.marginals, &d.Lattice, &m.expTransitions.factors)
}

// Marginals appends the marginal probability of every tag, token by token, for one sequence. It sums only over the paths
// that the constraints allow. For a max-margin model, this and the other probability methods return hinge.ErrNoProbabilities.
func (m *Model) Marginals(dst []float32, x Tokens) ([]float32, error) {
	d := m.acquireDecoder()
	defer m.decoders.Put(d)
	if err := d.runForwardBackward(&x); err != nil {
		return dst, err
	}
	start := len(dst)
	for t := range d.Length {
		dst = append(dst, d.Row(d.marginals, t)[:d.TagCount]...)
	}
	for k, marginal := range dst[start:] {
		if marginal < lattice.MinResolvedMarginal {
			dst[start+k] = 0
		} else if marginal > 1 {
			dst[start+k] = 1
		}
	}
	return dst, nil
}

// Probability returns the probability that tokens [from, from+len(tags)) of one sequence have the given tags.
// With from = 0 and a tag for every token, that is the probability of a whole path.
func (m *Model) Probability(x Tokens, from int, tags []int) (float64, error) {
	logProbability, err := m.LogProbability(x, from, tags)
	return math.Exp(logProbability), err
}

// LogProbability returns the logarithm of Probability, which can underflow float64 for a long path.
func (m *Model) LogProbability(x Tokens, from int, tags []int) (float64, error) {
	d := m.acquireDecoder()
	defer m.decoders.Put(d)
	if err := d.runForwardBackward(&x); err != nil {
		return math.Inf(-1), err
	}
	if from < 0 || from > d.Length-len(tags) {
		return math.Inf(-1), fmt.Errorf("%w: %d tags starting at token %d are out of range for %d tokens", kernels.ErrShape, len(tags), from, d.Length)
	}
	if err := design.CheckLabels(tags, len(tags), m.Tags()); err != nil {
		return math.Inf(-1), err
	}
	if len(tags) == 0 {
		return 0, nil
	}
	return d.forwardBackward.ComputeLogProbability(lattice.Segment{From: from, Tags: tags}), nil
}

// SpanProbabilities appends the probability of each of spans, such as score.AppendSpans finds in tags: the probability
// that its tokens have those tags and, if the model has tag names, that the span does not extend further on either side.
func (m *Model) SpanProbabilities(dst []float64, x Tokens, tags []int, spans []score.Span) ([]float64, error) {
	d := m.acquireDecoder()
	defer m.decoders.Put(d)
	if err := d.runForwardBackward(&x); err != nil {
		return dst, err
	}
	if err := design.CheckLabels(tags, d.Length, m.Tags()); err != nil {
		return dst, err
	}
	start := len(dst)
	for _, span := range spans {
		if span.From < 0 || span.From >= span.To || span.To > d.Length {
			return dst[:start], fmt.Errorf("%w: span [%d, %d) is empty or out of range for %d tokens", kernels.ErrShape, span.From, span.To, d.Length)
		}
		segment := lattice.Segment{From: span.From, Tags: tags[span.From:span.To]}
		if m.tagNames != nil {
			d.allowedBefore, d.allowedAfter = d.allowedBefore[:0], d.allowedAfter[:0]
			for y := range m.Tags() {
				d.allowedBefore = append(d.allowedBefore, !m.areInSameSpan(y, tags[span.From]))
				d.allowedAfter = append(d.allowedAfter, !m.areInSameSpan(tags[span.To-1], y))
			}
			segment.AllowedBefore, segment.AllowedAfter = d.allowedBefore, d.allowedAfter
		}
		dst = append(dst, math.Exp(d.forwardBackward.ComputeLogProbability(segment)))
	}
	return dst, nil
}

// areInSameSpan reports whether adjacent tokens with the tags first and second belong to one span.
func (m *Model) areInSameSpan(first, second int) bool {
	var buffer [2]score.Span
	spans := score.AppendSpans(buffer[:0], []int{first, second}, m.tagNames)
	return len(spans) == 1 && spans[0].To-spans[0].From == 2
}
