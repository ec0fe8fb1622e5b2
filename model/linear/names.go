package linear

import (
	"fmt"
	"slices"
	"sync"

	"github.com/hinge/hinge/internal/lexicon"
	"github.com/hinge/hinge/kernels"
)

// SetNames sets the column names, or removes them if names is nil. It retains names, and must be called before
// concurrent use of w.
func (w *Weights) SetNames(names []string) {
	w.names, w.lexicon = names, sync.OnceValue(func() *lexicon.Lexicon { return lexicon.New(names) })
}

// Names returns the column names, or nil. The caller must not modify them.
func (w *Weights) Names() []string { return w.names }

func (w *Weights) hasDistinctNames() bool { return w.names != nil && w.lexicon().Len() == w.Cols() }

const nameChunkSize = 64

var nameChunkOnes = slices.Repeat([]float32{1}, nameChunkSize)

// computeNamedScores writes a named row's scores to dst, whose length must be weightlayout.AlignLength(w.Outputs()).
// It ignores unknown names.
func (w *Weights) computeNamedScores(dst []float32, names []string) error {
	if !w.hasDistinctNames() {
		return fmt.Errorf("%w: a named row requires a model with distinct feature names", kernels.ErrShape)
	}
	copy(dst, w.layout.GetBiases(w.values))
	var index [nameChunkSize]int32
	for chunk := range slices.Chunk(names, nameChunkSize) {
		w.addKnownScores(dst, dst, lexicon.AppendIDs(w.lexicon(), index[:0], chunk, false), nameChunkOnes)
	}
	return checkScores(dst[:w.Outputs()])
}
