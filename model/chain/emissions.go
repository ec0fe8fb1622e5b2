package chain

import (
	"slices"

	"github.com/hinge/hinge"
	"github.com/hinge/hinge/internal/vector"
	"github.com/hinge/hinge/kernels"
	"github.com/hinge/hinge/model/internal/design"
	"github.com/hinge/hinge/model/linear"
)

// emissions holds the training tokens and the layout of their emission weights (CRFsuite's state features):
// first the weights of the Design, then those of the rare columns, if any.
type emissions struct {
	*design.Design
	*rareColumns
}

// Dim returns the number of weights.
func (e emissions) Dim() int { return e.Design.Dim() + len(e.tags) }

// SquaredNorm returns the squared norm of token i. It is an upper bound for a tag for which some rare column has no weight.
func (e emissions) SquaredNorm(i int) float32 {
	return e.Design.SquaredNorm(i) + float32(len(e.getExtents(i)))
}

// Prefetch hints that tokens [from, to) will soon be scored.
func (e emissions) Prefetch(from, to int) {
	e.Design.Prefetch(from, to)
	if e.starts != nil {
		vector.Prefetch(e.extents[e.starts[from]:e.starts[to]])
	}
}

// Scores writes the emission score of token i for each tag to the padded row dst.
func (e emissions) Scores(dst, w []float32, i int) {
	e.Design.Scores(dst, w, i)
	w = w[e.Design.Dim():]
	for _, c := range e.getExtents(i) {
		for index := c.from; index < c.to; index++ {
			dst[e.tags[index]] += w[index]
		}
	}
}

// ExactScores is Scores in float64, with no padding.
func (e emissions) ExactScores(dst []float64, w []float32, i int) {
	e.Design.ExactScores(dst, w, i)
	for _, c := range e.getExtents(i) {
		for index := c.from; index < c.to; index++ {
			dst[e.tags[index]] += float64(w[e.Design.Dim()+int(index)])
		}
	}
}

// AddScaledRow adds step times the features of token i to the weights of tag.
func (e emissions) AddScaledRow(w []float32, i, tag int, step float32) {
	e.Design.AddScaledRow(w, i, tag, step)
	for _, c := range e.getExtents(i) {
		if index := e.findWeightIndex(c, tag); index >= 0 {
			w[e.Design.Dim()+index] += step
		}
	}
}

// AddOuterProduct is AddScaledRow for every tag, with a padded row of steps.
func (e emissions) AddOuterProduct(w []float32, i int, steps []float32) {
	e.Design.AddOuterProduct(w, i, steps)
	w = w[e.Design.Dim():]
	for _, c := range e.getExtents(i) {
		for index := c.from; index < c.to; index++ {
			w[index] += steps[e.tags[index]]
		}
	}
}

// Features adds the features of token i to the block of phi for tag.
func (e emissions) Features(phi *hinge.Features, i, tag int) {
	e.Design.Features(phi, i, tag)
	for _, c := range e.getExtents(i) {
		if index := e.findWeightIndex(c, tag); index >= 0 {
			phi.Add(e.Design.Dim()+index, 1)
		}
	}
}

// exportWeights converts the solver's weights w to the model's form, which scores unscaled tokens.
func (e emissions) exportWeights(w []float32) weights {
	frequentWeights := weights{dense: e.ExportWeights(w)}
	if e.columns == nil {
		return frequentWeights
	}
	w = w[e.Design.Dim():]
	return gatherWeights(frequentWeights.copyBiases(), len(e.columns), func(dst []entry, col int) []entry {
		c := e.columns[col]
		if c.to < 0 {
			return frequentWeights.appendColumn(dst, int(c.from))
		}
		for index := c.from; index < c.to; index++ {
			if w[index] != 0 {
				dst = append(dst, entry{int32(e.tags[index]), w[index]})
			}
		}
		return dst
	})
}

// importWeights is the inverse of exportWeights. columns[col] is the training column for column col of source, or -1.
// Columns of source beyond len(columns) are ignored.
func (e emissions) importWeights(source *weights, columns []int32) ([]float32, error) {
	frequentWeights, rareWeights := kernels.NewMatrix(source.countTags(), e.frequentCount), make([]float32, len(e.tags))
	var entries []entry
	for col, trainingCol := range columns {
		c := extent{trainingCol, -1}
		if c.from < 0 {
			continue
		}
		if e.columns != nil {
			c = e.columns[c.from]
		}
		entries = source.appendColumn(entries[:0], col)
		for _, weight := range entries {
			if c.to < 0 {
				frequentWeights.Row(int(weight.tag))[c.from] = weight.value
			} else if index := e.findWeightIndex(c, int(weight.tag)); index >= 0 {
				rareWeights[index] = weight.value
			}
		}
	}
	w, err := e.ImportWeights(linear.NewWeights(frequentWeights, source.copyBiases()))
	return slices.Concat(w, rareWeights), err
}
