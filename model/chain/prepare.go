package chain

import (
	"cmp"
	"context"
	"fmt"

	"github.com/hinge/hinge"
	"github.com/hinge/hinge/internal/lattice"
	"github.com/hinge/hinge/internal/matrix"
	"github.com/hinge/hinge/internal/template"
	"github.com/hinge/hinge/kernels"
	"github.com/hinge/hinge/model/internal/design"
	"github.com/hinge/hinge/model/linear"
)

// trainingSet holds the validated tokens, as one problem for each candidate feature scaling.
type trainingSet struct {
	problems []*problem
	// extraction is nil unless the features come from a template.
	extraction   *template.Extraction
	featureNames []string
	cols         int
	isSparse     bool
}

// minWeightBudget is the number of emission weights up to which it is not worth restricting those of rare columns.
const minWeightBudget = 1 << 20

// manyTagsThreshold is the number of tags above which the solver's last passes become slow.
const manyTagsThreshold = 64

// prepareTrainingSet validates the arguments of Train, extracts the features and builds the problems.
func prepareTrainingSet(ctx context.Context, x Tokens, tags, starts []int, opts Options) (*trainingSet, error) {
	if opts.CheckMemory == nil {
		opts.CheckMemory = func(float64) error { return nil }
	}
	base, err := newProblem(x.Len(), tags, starts, opts)
	if err != nil {
		return nil, err
	}
	set := &trainingSet{}
	rows, err := set.makeRows(ctx, x, base, opts)
	if err != nil {
		return nil, err
	}
	set.cols, set.isSparse = rows.Cols(), rows.IsSparse

	// Precomputed features with an explicit C keep every weight if possible, so that the objective is the requested one.
	rare := &rareColumns{frequentCount: rows.Cols()}
	weightCount := float64(rows.Cols()) * float64(base.layout.Stride)
	mayDropWeights := x.isText || opts.C == 0 && len(opts.Cs) == 0
	hasManyTags := base.layout.TagCount > manyTagsThreshold
	if rows.IsSparse && (weightCount > design.MaxWeights ||
		mayDropWeights && (hasManyTags || rows.Cols() > computeMaxFrequentColumns(rows.Sparse, base.layout.TagCount))) {
		// The logistic loss makes every weight non-zero, so each adds to the model's size. The hinge loss
		// needs one pass for each wrong tag whose weight in a column must decrease.
		minFrequency := 0
		if opts.Loss == hinge.Logistic || hasManyTags {
			minFrequency = base.layout.TagCount
		}
		rows.Sparse, rare = splitRareColumns(rows.Sparse, base.labels, base.layout.TagCount, minFrequency)
	}
	designs, err := design.NewDesigns(rows, base.layout.TagCount, !opts.NoBias, opts.TrainOptions)
	if err != nil {
		return nil, cmp.Or(x.rows.CheckFinite(), err) // CheckFinite reports the caller's column indices
	}
	for _, scaledDesign := range designs {
		base.emissions = emissions{scaledDesign, rare}
		set.problems = append(set.problems, base.withChunks(base.chunks))
	}
	return set, opts.CheckMemory(base.estimateBytes(opts))
}

// newProblem validates tags and starts, and returns a problem whose emissions are not yet set.
func newProblem(tokenCount int, tags, starts []int, opts Options) (*problem, error) {
	tagCount := design.CountClasses(tags, opts.TagNames)
	switch {
	case tokenCount == 0:
		return nil, fmt.Errorf("%w: there are no rows to train on", kernels.ErrShape)
	case tagCount > MaxTags:
		return nil, fmt.Errorf("%w: %d tags exceed the limit of %d", kernels.ErrShape, tagCount, MaxTags)
	}
	if err := cmp.Or(design.CheckLabels(tags, tokenCount, tagCount), checkStarts(starts, tokenCount)); err != nil {
		return nil, err
	}
	p := &problem{layout: lattice.NewLayout(tagCount), starts: starts, labels: make([]uint16, len(tags))}
	p.penalties = buildPenalties(p.layout, opts.Allowed)
	for t, y := range tags {
		p.labels[t] = uint16(y)
	}
	p.chunks = p.listSequenceChunks()
	if opts.Loss != hinge.Logistic && opts.Start == nil {
		p.indexSparseTransitions(opts.WarmStart)
	}
	return p, p.checkLabelTransitions(opts.TagNames)
}

// indexSparseTransitions lists the transitions that occur in the labels or are positive in warmStart, which may be nil.
func (p *problem) indexSparseTransitions(warmStart *Model) {
	isObserved := make([]bool, p.layout.Size())
	for s := range p.chunks {
		for t, path := 1, p.Truth(s); t < len(path); t++ {
			isObserved[p.layout.StepIndex(path, t)] = true
		}
	}
	const epsilon = 1e-7
	p.sparseTransitions = lattice.NewSparseTransitions(p.layout, p.penalties, func(index int) bool {
		return isObserved[index] || warmStart != nil && warmStart.layout == p.layout && warmStart.transitions[index] > epsilon
	})
}

// makeRows returns the features of x as validated dense or sparse rows.
func (set *trainingSet) makeRows(ctx context.Context, x Tokens, p *problem, opts Options) (rows linear.Rows, err error) {
	if x.isText {
		return set.applyTemplate(ctx, x.text, p, opts)
	}
	if x.rows.IsNamed && opts.WarmStart != nil {
		opts.FeatureNames = opts.WarmStart.FeatureNames()
	}
	rows, set.featureNames = x.rows.Vectorize(opts.FeatureNames)
	switch {
	case opts.Template != "":
		return rows, fmt.Errorf("%w: Options.Template requires Words or Columns tokens", kernels.ErrShape)
	case set.featureNames != nil && len(set.featureNames) != rows.Cols():
		return rows, fmt.Errorf("%w: %d feature names for %d columns", kernels.ErrShape, len(set.featureNames), rows.Cols())
	}
	return rows, rows.Check()
}

// applyTemplate extracts the features of x, and returns them as sparse indicator rows.
func (set *trainingSet) applyTemplate(ctx context.Context, x template.Tokens, p *problem, opts Options) (rows linear.Rows, err error) {
	if opts.WarmStart != nil {
		opts.Template = cmp.Or(opts.Template, opts.WarmStart.Template())
	}
	t, err := template.Parse(cmp.Or(opts.Template, DefaultTemplate(Tokens{text: x})))
	if err != nil {
		return rows, fmt.Errorf("invalid template: %w", err)
	}
	const bytesPerValue = 32
	valueCount := float64(x.Len()) * float64(t.RuleCount())
	if valueCount > maxValues {
		return rows, fmt.Errorf("%w: %d tokens with %d rules exceed the limit of %d feature occurrences",
			kernels.ErrShape, x.Len(), t.RuleCount(), maxValues)
	}
	if err := cmp.Or(t.CheckColumns(x), opts.CheckMemory(bytesPerValue*valueCount)); err != nil {
		return rows, err
	}
	set.extraction, err = t.Extract(ctx, x, p.starts)
	if err != nil {
		return rows, err
	}
	p.noTransitions = !t.HasTransitions()
	index := set.extraction.FeatureIDs
	sparse := kernels.Sparse{Cols: set.extraction.Len(), Start: make([]int, x.Len()+1), Index: index, Value: make([]float32, len(index))}
	for i := range sparse.Start {
		sparse.Start[i] = i * t.RuleCount()
	}
	matrix.Fill(sparse.Value, 1)
	return linear.Sparse(sparse), nil
}

// maxValues limits the number of tokens times the number of rules, so that every feature id fits in an int32.
const maxValues = 1<<31 - 1

// estimateBytes estimates the memory of the solver and of each worker's lattice.
func (p *problem) estimateBytes(opts Options) float64 {
	const bytesPerWeight, bytesPerToken, bytesPerCell = 48, 200, 8
	_, dim := p.Size()
	if opts.Loss == hinge.Logistic {
		return bytesPerWeight*float64(dim) + p.estimateLogisticBytes(opts.Workers)
	}
	maxLength := 0
	for s := range p.chunks {
		maxLength = max(maxLength, len(p.Truth(s)))
	}
	workerBytes := bytesPerCell*(float64(maxLength)*float64(p.layout.Stride)+float64(p.layout.Size())) + 4*float64(len(p.emissions.tags))
	return bytesPerWeight*float64(dim) + bytesPerToken*float64(len(p.labels)) + float64(min(max(opts.Workers, 1), len(p.chunks))+1)*workerBytes
}

// checkLabelTransitions rejects training labels that contain a forbidden transition.
func (p *problem) checkLabelTransitions(names []string) error {
	if p.penalties == nil {
		return nil
	}
	getTagName := func(y uint16) any {
		if names == nil {
			return y
		}
		return names[y]
	}
	for s, firstRow := range p.starts[:len(p.starts)-1] {
		path := p.Truth(s)
		for t := 0; len(path) > 0 && t <= len(path); t++ {
			switch {
			case p.penalties[p.layout.StepIndex(path, t)] == 0:
			case t == 0:
				return fmt.Errorf("row %d: a sequence may not start with tag %v", firstRow, getTagName(path[0]))
			case t == len(path):
				return fmt.Errorf("row %d: a sequence may not end with tag %v", firstRow+t-1, getTagName(path[t-1]))
			default:
				return fmt.Errorf("row %d: tag %v may not follow %v", firstRow+t, getTagName(path[t]), getTagName(path[t-1]))
			}
		}
	}
	return nil
}
