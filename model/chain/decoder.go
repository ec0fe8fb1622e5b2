package chain

import (
	"fmt"

	"github.com/hinge/hinge/internal/lattice"
	"github.com/hinge/hinge/internal/lexicon"
	"github.com/hinge/hinge/internal/matrix"
	"github.com/hinge/hinge/internal/template"
)

// decoder is one goroutine's workspace for inference.
type decoder struct {
	lattice.Lattice
	scorer
	marginalWorkspace
	model           *Model
	candidates      []deviation
	names           []string
	templateScratch template.Scratch
	cols            []int32
}

// acquireDecoder returns a decoder from the pool, or a new one. The caller must put it back in m.decoders.
func (m *Model) acquireDecoder() *decoder {
	if d, ok := m.decoders.Get().(*decoder); ok {
		return d
	}
	return &decoder{Layout: m.layout, model: m}
}

// loadSequence validates x, and computes its emission scores as one sequence.
func (d *decoder) loadSequence(x *Tokens) error {
	if err := d.model.checkTokens(x); err != nil {
		return err
	}
	return d.computeEmissions(x, 0, x.Len())
}

// computeEmissions sets Emissions and Alpha to the emission scores of tokens [from, to), which form one sequence.
func (d *decoder) computeEmissions(x *Tokens, from, to int) error {
	d.Resize(to - from)
	var failedToken int
	var err error
	switch {
	case x.isText:
		failedToken, err = d.computeTextEmissions(x.text.Slice(from, to))
	case x.rows.IsNamed:
		failedToken, err = d.computeNamedEmissions(x.rows.Named[from:to])
	default:
		failedToken, err = d.computeRowEmissions(x, from)
	}
	if err != nil {
		return fmt.Errorf("row %d: %w", from+failedToken, err)
	}
	matrix.Copy(d.Alpha, d.Emissions)
	return nil
}

// computeTextEmissions applies the template one block at a time. On error, t is the index of the failing token.
func (d *decoder) computeTextEmissions(sequence template.Tokens) (t int, err error) {
	features := d.model.features
	ruleCount := features.Template.RuleCount()
	for t < d.Length && err == nil {
		d.cols = features.AppendIDs(d.cols[:0], &d.templateScratch, sequence, t)
		t, err = d.computeIndicatorEmissions(t, t+len(d.cols)/ruleCount, func(int) int { return ruleCount })
	}
	return t, err
}

// computeNamedEmissions looks up all the names in one batch, which overlaps their cache misses.
func (d *decoder) computeNamedEmissions(tokens [][]string) (int, error) {
	d.names = d.names[:0]
	for _, names := range tokens {
		d.names = append(d.names, names...)
	}
	d.cols = lexicon.AppendIDs(d.model.getLexicon(), d.cols[:0], d.names, false)
	matrix.Clear(d.names) // so that the pool does not retain the caller's strings
	return d.computeIndicatorEmissions(0, len(tokens), func(t int) int { return len(tokens[t]) })
}

// computeIndicatorEmissions scores tokens [from, to). Token t takes the next getColumnCount(t) elements of d.cols, each
// an indicator feature's column, or -1 if it is unknown. It returns to, or on error the index of the failing token.
func (d *decoder) computeIndicatorEmissions(from, to int, getColumnCount func(t int) int) (int, error) {
	w, cols := &d.model.weights, d.cols
	if w.dense == nil { // Viterbi detects overflow in these sums
		for t, extents := from, d.gatherExtents(w, cols); t < to; t, extents = t+1, extents[getColumnCount(t):] {
			d.addIndicators(d.Row(d.Emissions, t), w, extents[:getColumnCount(t)])
		}
		return to, nil
	}
	for t := from; t < to; t, cols = t+1, cols[getColumnCount(t):] {
		knownCount := 0
		for _, col := range cols[:getColumnCount(t)] {
			cols[knownCount] = col
			knownCount += 1 - int(uint32(col)>>31)
		}
		if err := w.dense.SparseScores(d.Row(d.Emissions, t), cols[:knownCount], d.getOnes(knownCount)); err != nil {
			return t, err
		}
	}
	return to, nil
}

// computeRowEmissions scores the dense or sparse rows of x from firstRow on. On error, t is the index of the failing token.
func (d *decoder) computeRowEmissions(x *Tokens, firstRow int) (t int, err error) {
	w := &d.model.weights
	for t = range d.Length {
		dst := d.Row(d.Emissions, t)
		switch index, value := x.rows.Row(firstRow + t); {
		case x.rows.IsSparse:
			err = d.scoreSparseRow(dst, w, index, value)
		case w.dense != nil:
			err = w.dense.DenseScores(dst, value)
		default:
			d.cols = d.cols[:0]
			for col := range value {
				d.cols = append(d.cols, int32(col))
			}
			err = d.scoreSparseRow(dst, w, d.cols, value)
		}
		if err != nil {
			break
		}
	}
	return t, err
}
