package chain

import (
	"context"
	"fmt"
	"slices"

	"github.com/hinge/hinge"
	"github.com/hinge/hinge/internal/lattice"
	"github.com/hinge/hinge/kernels"
)

// minUnsplitSequences is the minimum number of sequences at which they are held out whole, however long they are.
const minUnsplitSequences = 10

// tuneOptions selects the feature scaling and C on held-out sequences.
func (set *trainingSet) tuneOptions(ctx context.Context, opts Options) (hinge.Choice, error) {
	exampleWeights := opts.ExampleWeights
	sequenceCount := len(set.problems[0].chunks)
	if sequenceCount < minUnsplitSequences && (exampleWeights == nil || len(exampleWeights) == sequenceCount) {
		set, opts.ExampleWeights = set.splitForValidation(exampleWeights)
	}
	search, err := set.newSearch(opts)
	if err != nil {
		return hinge.Choice{}, fmt.Errorf("chain: %w", err)
	}
	if opts.Loss == hinge.Logistic {
		set.configureLogisticSearch(&search)
	} else {
		set.configureMarginSearch(&search, opts)
	}
	choice, err := hinge.Tune(ctx, search, opts.TrainOptions)
	choice.Options.ExampleWeights = exampleWeights
	return choice, err
}

// splitForValidation returns a copy of set with its long sequences split into short ones, and the weight of each.
// It splits only where the constraints allow one sequence to end and the next to start.
func (set trainingSet) splitForValidation(weights []float64) (split *trainingSet, splitWeights []float64) {
	base, starts := set.problems[0], []int{0}
	canSplitAt := func(t int) bool {
		end, start := base.layout.Index(int(base.labels[t-1]), Boundary), base.layout.Index(Boundary, int(base.labels[t]))
		return base.penalties == nil || base.penalties[end]+base.penalties[start] == 0
	}
	for s, sequence := range base.chunks {
		for t := sequence.from + chunkLength; t < sequence.to && sequence.to-sequence.from > maxUnsplitLength; t++ {
			if t-starts[len(starts)-1] >= chunkLength && canSplitAt(t) {
				starts = append(starts, t)
			}
		}
		starts = append(starts, sequence.to)
		for weights != nil && len(splitWeights) < len(starts)-1 {
			splitWeights = append(splitWeights, weights[s])
		}
	}
	set.problems = slices.Clone(set.problems)
	for v, p := range set.problems {
		splitProblem := *p
		splitProblem.starts = starts
		set.problems[v] = splitProblem.withChunks(splitProblem.listSequenceChunks())
	}
	return &set, splitWeights
}

// configureMarginSearch completes search for the hinge loss. If passes are expensive and opts sets neither Folds nor
// Cs, it uses one fold and short trials: a few passes rank the values of C, and each trial warm-starts from the previous one.
func (set *trainingSet) configureMarginSearch(search *hinge.Search, opts Options) {
	const (
		minCostlyTokens, minCostlyScores = 5000, 100_000
		trialTol, trialPasses            = 0.2, 6
		rowsForOneFold                   = 12_500
		// Above this C, one token can make one indicator outweigh all others, which overfits and converges slowly.
		maxInitialC = 0.25
	)
	isCostly := search.Rows >= minCostlyTokens || search.Rows*set.problems[0].layout.TagCount >= minCostlyScores
	useShortTrials := isCostly && opts.Folds == 0 && len(opts.Cs) == 0
	if useShortTrials {
		search.Rows = max(search.Rows, rowsForOneFold)
	}
	for v, p := range set.problems {
		chunked, variant := p.splitLongSequences(), &search.Variants[v]
		if areIndicators := len(set.problems) == 1 && variant.Scaling == "none"; areIndicators && isCostly {
			variant.C = min(variant.C, maxInitialC)
		}
		variant.Score = p.newAccuracyScorer()
		variant.Train = func(ctx context.Context, trial hinge.TrainOptions) (hinge.TrainResult, error) {
			if useShortTrials {
				trial.Tol, trial.MaxPasses = max(trial.Tol, trialTol), min(trial.MaxPasses, trialPasses)
			}
			return chunked.trainChunks(ctx, trial)
		}
	}
}

// newSearch describes set to hinge.Tune, which holds out whole sequences and measures token accuracy.
func (set *trainingSet) newSearch(opts Options) (search hinge.Search, err error) {
	base := set.problems[0]
	counts := make([]int, base.layout.TagCount)
	for _, y := range base.labels {
		counts[y]++
	}
	majorityTag := uint16(slices.Index(counts, slices.Max(counts)))
	search = hinge.Search{Examples: len(base.chunks), Rows: len(base.labels), Measure: "accuracy"}
	search.Baseline = func(s int) (correctCount, tokenCount float64) {
		for _, y := range base.Truth(s) {
			correctCount += float64(indicateEqual(y, majorityTag))
		}
		return correctCount, float64(len(base.Truth(s)))
	}
	for _, p := range set.problems {
		variant := hinge.Variant{Scaling: p.emissions.Scaling, C: p.estimateC()}
		if opts.WarmStart != nil {
			variant.Start, err = set.importStartWeights(p, opts.WarmStart)
			if err != nil {
				return search, err
			}
		}
		search.Variants = append(search.Variants, variant)
	}
	return search, nil
}

// splitLongSequences returns p with its long sequences split into chunks, or p itself if it has none.
func (p *problem) splitLongSequences() *problem {
	if chunks := p.splitSequences(chunkLength, nil); len(chunks) > len(p.chunks) {
		return p.withChunks(chunks)
	}
	return p
}

// estimateC returns the initial C: the Design's estimate, or, if there are rare columns, one that includes them.
func (p *problem) estimateC() float64 {
	if p.emissions.columns == nil {
		return p.emissions.C
	}
	var squaredNormSum float64
	for i := range p.labels {
		squaredNormSum += float64(p.emissions.SquaredNorm(i))
	}
	return 2 * float64(len(p.labels)) / max(squaredNormSum, 1)
}

// newAccuracyScorer returns a function that decodes chunk s and counts its correct tags. It is not safe for concurrent use.
func (p *problem) newAccuracyScorer() func(w []float32, s int) (correctCount, tokenCount float64) {
	k := p.newStepper()
	var path []uint16
	return func(w []float32, s int) (correctCount, tokenCount float64) {
		path = k.predictPath(w, s, path)
		return float64(len(path)) - p.Loss(s, path), float64(len(path))
	}
}

// importStartWeights returns the weights of the warm-start model m in the layout of p.
func (set *trainingSet) importStartWeights(p *problem, m *Model) ([]float32, error) {
	if m.Tags() != p.layout.TagCount {
		return nil, fmt.Errorf("%w: the WarmStart model has %d tags, expected %d", kernels.ErrShape, m.Tags(), p.layout.TagCount)
	}
	columns := makeIdentityIndices(min(m.Cols(), set.cols))
	if set.extraction != nil {
		if m.features == nil {
			return nil, fmt.Errorf("%w: the WarmStart model has no template", kernels.ErrShape)
		}
		columns = set.extraction.MatchFeatures(m.features)
	}
	w, err := p.emissions.importWeights(&m.weights, columns)
	for index, weight := range m.transitions {
		if weight == lattice.Forbidden || !p.isTrained(index) {
			weight = 0
		}
		w = append(w, weight)
	}
	return w, err
}
