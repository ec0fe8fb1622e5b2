package motif

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/hinge/hinge"
	"github.com/hinge/hinge/kernels"
)

const (
	// initialTotalC is the initial C times the sequence count, so that sets of a few dozen sequences are not underfitted.
	initialTotalC     = 100
	defaultTol        = 0.01
	defaultBackground = 3
)

// Options configures training. Only Width is required. If C is unset, it is selected on held-out sequences.
// Tol defaults to 0.01. Restarts begin from the next best seed k-mers, and ExampleWeights lists the positives first.
type Options struct {
	hinge.LatentOptions
	// Width is the number of bases in a site, from 2 to MaxWidth.
	Width int
	// Background is the length of the background k-mers, at most MaxBackground and Width. The default is 3.
	Background int
	// Strand selects the strands to scan. The default is both strands of DNA, and the given strand of RNA.
	Strand Strand
	// PositiveCost is the loss for a false negative, and NegativeCost the loss for a false positive.
	// Both default to 1.
	PositiveCost, NegativeCost float64
}

// Train learns a motif that occurs in the positive sequences and not in the negative ones.
// A window with a letter other than A, C, G, T or U, in upper or lower case, is never a site,
// and a sequence without a valid window does not contribute to the objective.
//
// If ctx is cancelled, the result's Stop is hinge.Cancelled, and the model is the best so far, which may be that of a tuning
// trial; see [hinge.Choice.SelectLatentResult]. If nothing has been learnt yet, the error wraps ctx.Err().
func Train(ctx context.Context, positives, negatives [][]byte, opts Options) (*Model, hinge.LatentResult, error) {
	p, err := newProblem(positives, negatives, opts)
	if err != nil {
		return nil, hinge.LatentResult{}, fmt.Errorf("motif: %w", err)
	}
	m := &Model{layout: p.layout, frequencies: p.computeBaseFrequencies(negatives), rna: IsRNA(positives)}
	opts.Tol = cmp.Or(opts.Tol, defaultTol)
	selection, err := hinge.Tune(ctx, p.newSearch(len(positives)), opts.TrainOptions)
	if err != nil {
		return nil, hinge.LatentResult{}, fmt.Errorf("motif: %w", err)
	}
	opts.TrainOptions = selection.Options
	result, err := p.trainLatent(ctx, opts.LatentOptions)
	if err == nil {
		result, _, err = selection.SelectLatentResult(ctx, result)
	}
	if err != nil {
		return nil, result, fmt.Errorf("motif: %w", err)
	}
	m.weights = slices.Clone(result.Weights)
	m.profile = make(Profile, m.width)
	for _, sequence := range positives {
		if prediction := m.Predict(sequence); prediction.Positive {
			m.profile.addSite(sequence, prediction.Site, m.width)
		}
	}
	if result.Stop != hinge.Cancelled {
		if err := m.checkBothClasses(negatives); err != nil {
			return nil, result, err
		}
	}
	return m, result, nil
}

// trainLatent runs hinge.TrainLatent. Unless opts.Start is the only start, it first finds starting matrices, using only
// the sequences of nonzero weight.
func (p *problem) trainLatent(ctx context.Context, opts hinge.LatentOptions) (hinge.LatentResult, error) {
	if opts.Start == nil || opts.Restarts > 1 {
		subset := problem{layout: p.layout}
		var positives [][]byte
		for i, sequence := range p.sequences {
			if opts.ExampleWeights != nil && opts.ExampleWeights[i] == 0 {
				continue
			}
			subset.sequences, subset.isPositive = append(subset.sequences, sequence), append(subset.isPositive, p.isPositive[i])
			if p.isPositive[i] {
				positives = append(positives, sequence)
			}
		}
		if positives == nil {
			return hinge.LatentResult{}, fmt.Errorf("%w: every positive sequence has example weight 0", hinge.ErrDegenerate)
		}
		p.startingMatrices = subset.findStartingMatrices(ctx, p.computeBaseFrequencies(positives), max(opts.Restarts, 1), opts.Workers)
	}
	return hinge.TrainLatent(ctx, p, opts)
}

// newSearch returns the search for C. It scores by accuracy, with each sequence weighted by its misclassification cost.
func (p *problem) newSearch(positiveCount int) hinge.Search {
	negativeCount := len(p.sequences) - positiveCount
	scorePrediction := func(i int, predictedPositive bool) (score, maxScore float64) {
		maxScore = p.falsePositiveCost
		if i < positiveCount {
			maxScore = p.falseNegativeCost
		}
		if predictedPositive == (i < positiveCount) {
			score = maxScore
		}
		return score, maxScore
	}
	return hinge.Search{
		Examples: len(p.sequences), Strata: append(slices.Repeat([]int{1}, positiveCount), make([]int, negativeCount)...), Measure: "accuracy",
		Baseline: func(i int) (score, maxScore float64) {
			return scorePrediction(i, p.falseNegativeCost*float64(positiveCount) > p.falsePositiveCost*float64(negativeCount))
		},
		Variants: []hinge.Variant{{
			C: initialTotalC / float64(len(p.sequences)),
			Train: func(ctx context.Context, trialOpts hinge.TrainOptions) (hinge.TrainResult, error) {
				result, err := p.trainLatent(ctx, hinge.LatentOptions{TrainOptions: trialOpts})
				return result.TrainResult, err
			},
			Score: func(w []float32, i int) (score, maxScore float64) {
				return scorePrediction(i, p.Predict(w, i, noSite).Found())
			},
		}},
	}
}

func newProblem(positives, negatives [][]byte, opts Options) (*problem, error) {
	kmerLength := cmp.Or(opts.Background, min(defaultBackground, opts.Width))
	if err := checkShape(opts.Width, kmerLength); err != nil {
		return nil, err
	}
	if opts.Strand < ByAlphabet || opts.Strand > ForwardStrand {
		return nil, fmt.Errorf("Options.Strand is %d, expected ByAlphabet, BothStrands or ForwardStrand", opts.Strand)
	}
	p := &problem{
		layout:            newLayout(opts.Width, kmerLength, opts.Strand == ForwardStrand || opts.Strand == ByAlphabet && IsRNA(positives)),
		sequences:         slices.Concat(positives, negatives),
		isPositive:        make([]bool, len(positives)+len(negatives)),
		falseNegativeCost: cmp.Or(opts.PositiveCost, 1),
		falsePositiveCost: cmp.Or(opts.NegativeCost, 1),
	}
	if !(min(p.falseNegativeCost, p.falsePositiveCost) > 0) || math.IsInf(p.falseNegativeCost+p.falsePositiveCost, 1) {
		return nil, fmt.Errorf("the class costs are %v and %v, expected positive numbers", p.falseNegativeCost, p.falsePositiveCost)
	}
	zeros := make([]float32, p.dim)
	hasWindow := func(sequence []byte) bool {
		site, _ := p.findBestSite(zeros, sequence)
		return site.Found()
	}
	for i, sequence := range positives {
		p.isPositive[i] = hasWindow(sequence)
	}
	switch {
	case len(positives) == 0 || len(negatives) == 0:
		return nil, fmt.Errorf("%w: training requires both positive and negative sequences", kernels.ErrShape)
	case !slices.Contains(p.isPositive, true):
		return nil, fmt.Errorf("no positive sequence has %d consecutive bases", p.width)
	case !slices.ContainsFunc(negatives, hasWindow):
		return nil, fmt.Errorf("no negative sequence has %d consecutive bases", p.width)
	}
	return p, nil
}

func checkShape(width, kmerLength int) error {
	if width < 2 || width > MaxWidth {
		return fmt.Errorf("%w: motif width is %d, expected 2 to %d", kernels.ErrShape, width, MaxWidth)
	}
	if limit := min(width, MaxBackground); kmerLength < 1 || kmerLength > limit {
		return fmt.Errorf("%w: background k-mer length is %d, expected 1 to %d", kernels.ErrShape, kmerLength, limit)
	}
	return nil
}

// computeBaseFrequencies returns the base frequencies over the scanned strands, with a pseudocount of 1.
func (l *layout) computeBaseFrequencies(sequences [][]byte) [4]float64 {
	var counts [unknownBase + 1]int
	for _, sequence := range sequences {
		for _, letter := range sequence {
			counts[baseCodes[letter]]++
		}
	}
	if l.forwardOnly {
		return computeFrequencies([4]int(counts[:]), 1)
	}
	atCount, gcCount := counts[0]+counts[3], counts[1]+counts[2]
	return computeFrequencies([4]int{atCount, gcCount, gcCount, atCount}, 1)
}

// checkBothClasses rejects a model that predicts the same class for every training sequence.
func (m *Model) checkBothClasses(negatives [][]byte) error {
	const messageFormat = "motif: %w: every training sequence is predicted %s; try a larger C, a higher cost for the %s, or another width"
	if m.profile.Sites() == 0 {
		return fmt.Errorf(messageFormat, hinge.ErrDegenerate, "negative", "positives")
	}
	for _, sequence := range negatives {
		if prediction := m.Predict(sequence); prediction.Site.Found() && !prediction.Positive {
			return nil
		}
	}
	return fmt.Errorf(messageFormat, hinge.ErrDegenerate, "positive", "negatives")
}
