// Package lattice implements inference on a first-order linear chain: Viterbi decoding, and the scaled
// forward-backward algorithm for marginals and the gradient of the CRF log loss (Rabiner, 1989; Lafferty, McCallum
// and Pereira, 2001).
package lattice

import (
	"errors"
	"fmt"
	"math"

	"github.com/hinge/hinge/internal/matrix"
	"github.com/hinge/hinge/internal/vector"
)

// Boundary is the pseudo-tag for the start (BOS) or the end (EOS) of a sequence in a transition.
const Boundary = -1

// Forbidden is the weight of a transition that no path may take.
var Forbidden = float32(math.Inf(-1))

// ErrNoPath reports that every path contains a forbidden transition.
var ErrNoPath = errors.New("the constraints allow no tag sequence of this length")

var errOverflow = fmt.Errorf("path score: %w", matrix.ErrNotFinite)

// Tag is the type of a tag id: uint16 in training, to save memory, and int in the public API.
type Tag interface{ uint16 | int }

// Layout describes a transition matrix: a row for each source tag, then a row of start weights and a row of
// end weights. Each row holds TagCount values and is padded to Stride.
type Layout struct{ TagCount, Stride int }

// NewLayout returns the layout for tagCount tags.
func NewLayout(tagCount int) Layout {
	return Layout{tagCount, matrix.RoundUp(tagCount, vector.RowLengthMultiple)}
}

// Size returns the number of weights in the transition matrix, including padding.
func (layout Layout) Size() int { return (layout.TagCount + 2) * layout.Stride }

// Index returns the index of a transition in the matrix. One of from and to may be Boundary.
func (layout Layout) Index(from, to int) int {
	switch {
	case from == Boundary:
		return layout.TagCount*layout.Stride + to
	case to == Boundary:
		return (layout.TagCount+1)*layout.Stride + from
	}
	return from*layout.Stride + to
}

// StepIndex returns the index of the transition into position t of a non-empty path.
// For t = len(path), that is the end transition.
func (layout Layout) StepIndex[T Tag](path []T, t int) int {
	switch t {
	case 0:
		return layout.Index(Boundary, int(path[0]))
	case len(path):
		return layout.Index(int(path[t-1]), Boundary)
	}
	return int(path[t-1])*layout.Stride + int(path[t])
}

// Row returns padded row t of values.
func (layout Layout) Row[T any](values []T, t int) []T {
	return values[t*layout.Stride : (t+1)*layout.Stride]
}

// Transitions holds transition weights. Pairs has a padded row for each source tag; Start and End have one weight for each tag.
type Transitions struct {
	Pairs, Start, End []float32
	// Sparse is nil, or has its weights loaded from Pairs.
	Sparse *SparseTransitions
}

// ViewTransitions splits a transition matrix into its parts, without copying.
func (layout Layout) ViewTransitions(weights []float32) Transitions {
	return Transitions{
		Pairs: weights[:layout.TagCount*layout.Stride],
		Start: layout.Row(weights, layout.TagCount)[:layout.TagCount],
		End:   layout.Row(weights, layout.TagCount+1)[:layout.TagCount],
	}
}

// Lattice is one goroutine's workspace for one sequence.
type Lattice struct {
	Layout
	Length int
	// Emissions has a padded row of tag scores for each token.
	Emissions []float32
	// Alpha has a padded row of forward scores for each token: the maximum (Viterbi) or the sum (forward-backward)
	// over the paths that end in each tag.
	Alpha []float32

	// Scratch buffers of applySparseMaxPlus.
	maxScores  []float32
	candidates []int32
}

// Resize sets Length, and resizes Emissions and Alpha to length rows.
func (l *Lattice) Resize(length int) {
	size := length * l.Stride
	l.Length = length
	l.Emissions = matrix.Resize(l.Emissions, size)
	l.Alpha = matrix.Resize(l.Alpha, size)
}

// ScorePath returns the sum of the emission and transition scores of path.
func (l *Lattice) ScorePath[T Tag](weights Transitions, path []T) float64 {
	if len(path) == 0 {
		return 0
	}
	var score float64
	outgoing := weights.Start
	for t, y := range path {
		score += float64(l.Emissions[t*l.Stride+int(y)]) + float64(outgoing[y])
		outgoing = weights.Pairs[int(y)*l.Stride:]
	}
	return score + float64(weights.End[path[len(path)-1]])
}
