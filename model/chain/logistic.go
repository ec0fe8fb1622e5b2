package chain

import (
	"context"
	"fmt"
	"math"

	"github.com/hinge/hinge"
	"github.com/hinge/hinge/internal/lattice"
	"github.com/hinge/hinge/internal/matrix"
	"github.com/hinge/hinge/internal/vector"
	"github.com/hinge/hinge/kernels"
	"github.com/hinge/hinge/model/internal/design"
)

// crfProblem is the hinge.LogisticProblem of a linear-chain CRF. An example is a group of consecutive sequences.
// Its parts are the entries of the transition matrix, followed by a padded row of emissions for each token.
type crfProblem struct {
	*problem
	// groupStarts holds the first sequence of each group, followed by the number of sequences.
	groupStarts []int
	// sequenceWeights is nil, or has a weight for each sequence.
	sequenceWeights []float64
}

// logisticCRatio is the approximate ratio of the best C for the logistic loss to the best C for the hinge loss.
const logisticCRatio = 6

// configureLogisticSearch makes search minimise the log loss of the per-token marginals. The log loss of whole
// sequences has its minimum at a larger C, where the marginals are overconfident.
func (set *trainingSet) configureLogisticSearch(search *hinge.Search) {
	base := set.problems[0]
	groupStarts := make([]int, len(base.starts))
	for s := range groupStarts {
		groupStarts[s] = s
	}
	for v, p := range set.problems {
		f := &crfProblem{problem: p, groupStarts: groupStarts}
		k := f.NewLogisticStepper()
		var scores, gradient []float32
		variant := &search.Variants[v]
		variant.C, variant.Train = logisticCRatio*variant.C, p.trainLogistic
		variant.Score = func(w []float32, s int) (logLikelihood, tokenCount float64) {
			scores, gradient = matrix.Resize(scores, f.Parts(s)), matrix.Resize(gradient, f.Parts(s))
			k.Scores(scores, w, s)
			k.LogLoss(gradient, scores, s)
			for t, y := range p.Truth(s) {
				const minMarginal = 1e-6 // the smallest that can be recovered from a float32 gradient
				logLikelihood += math.Log(max(1+float64(gradient[p.layout.Size()+t*p.layout.Stride+int(y)]), minMarginal))
			}
			return logLikelihood, float64(len(p.Truth(s)))
		}
	}
	// The baseline predicts each tag with its relative frequency.
	tagFrequencies := make([]float64, base.layout.TagCount)
	for _, y := range base.labels {
		tagFrequencies[y] += 1 / float64(len(base.labels))
	}
	search.Measure = "log_likelihood"
	search.Baseline = func(s int) (logLikelihood, tokenCount float64) {
		for _, y := range base.Truth(s) {
			logLikelihood += math.Log(tagFrequencies[y])
		}
		return logLikelihood, float64(len(base.Truth(s)))
	}
}

// estimateLogisticBytes estimates the solver's memory for the parts, plus each worker's for the longest sequence.
func (p *problem) estimateLogisticBytes(workers int) float64 {
	const bytesPerPart, bytesPerCell = 4, 48
	maxLength := 0
	for s := range p.chunks {
		maxLength = max(maxLength, len(p.Truth(s)))
	}
	groupCount := min(len(p.chunks), len(p.labels)/max(p.getMinGroupTokens(), 1)+1)
	partCount := float64(len(p.labels))*float64(p.layout.Stride) + float64(groupCount)*float64(p.layout.Size())
	cellCount := float64(maxLength)*float64(p.layout.Stride) + float64(p.layout.Size())
	return bytesPerPart*partCount + bytesPerCell*cellCount*float64(min(max(workers, 1), len(p.chunks)))
}

// getMinGroupTokens returns the number of tokens at which a group of sequences is complete. The solver stores a
// transition matrix for each group; with many tags, one for each sequence would be far larger than the emission rows.
func (p *problem) getMinGroupTokens() int {
	return min(p.layout.TagCount*p.layout.TagCount/128, p.layout.TagCount)
}

// trainLogistic groups the sequences and trains the CRF. A sequence of weight 0 forms a group of its own.
func (p *problem) trainLogistic(ctx context.Context, opts hinge.TrainOptions) (hinge.TrainResult, error) {
	f, sequenceCount := &crfProblem{problem: p, sequenceWeights: opts.ExampleWeights}, len(p.starts)-1
	if f.sequenceWeights != nil && len(f.sequenceWeights) != sequenceCount {
		return hinge.TrainResult{}, fmt.Errorf("%w: %d example weights for %d sequences", kernels.ErrShape, len(f.sequenceWeights), sequenceCount)
	}
	opts.ExampleWeights = nil
	for s := range sequenceCount {
		weight := f.getSequenceWeight(s)
		if !matrix.IsFinite(weight) {
			return hinge.TrainResult{}, fmt.Errorf("the weight of sequence %d is %v, which is %w", s, weight, kernels.ErrNotFinite)
		} else if weight < 0 {
			return hinge.TrainResult{}, fmt.Errorf("the weight of sequence %d is %v, expected a non-negative number", s, weight)
		}
		last := len(f.groupStarts) - 1
		if s == 0 || p.starts[s]-p.starts[f.groupStarts[last]] >= p.getMinGroupTokens() || weight == 0 || opts.ExampleWeights[last] == 0 {
			f.groupStarts = append(f.groupStarts, s)
			opts.ExampleWeights = append(opts.ExampleWeights, f.getSequenceWeight(s))
		}
	}
	f.groupStarts = append(f.groupStarts, sequenceCount)
	return hinge.TrainLogistic(ctx, f, opts)
}

func (f *crfProblem) getSequenceWeight(s int) float64 {
	if f.sequenceWeights == nil {
		return 1
	}
	return f.sequenceWeights[s]
}

func (f *crfProblem) Size() (examples, dim int) {
	_, dim = f.problem.Size()
	return len(f.groupStarts) - 1, dim
}

func (f *crfProblem) getTokenRange(i int) (from, to int) {
	return f.starts[f.groupStarts[i]], f.starts[f.groupStarts[i+1]]
}

func (f *crfProblem) Parts(i int) int {
	from, to := f.getTokenRange(i)
	return f.layout.Size() + (to-from)*f.layout.Stride
}

func (f *crfProblem) PartFeatures(phi *hinge.Features, i, part int) {
	from, _ := f.getTokenRange(i)
	switch offset, y := part-f.layout.Size(), part%f.layout.Stride; {
	case y >= f.layout.TagCount:
	case offset >= 0:
		f.emissions.Features(phi, from+offset/f.layout.Stride, y)
	case f.isTrained(part):
		phi.Add(f.emissions.Dim()+part, 1)
	}
}

func (f *crfProblem) LogLoss(gradient, scores []float32, i int) float64 {
	return f.NewLogisticStepper().LogLoss(gradient, scores, i)
}

func (f *crfProblem) NewLogisticStepper() hinge.LogisticStepper {
	k := &crfStepper{
		crfProblem:    f,
		trainedCount:  f.layout.Size(),
		lattice:       lattice.Lattice{Layout: f.layout},
		outerProducts: f.emissions.NewOuterProductWorkspace(),
	}
	if !f.isTrained(0) {
		k.trainedCount = 0
	} else if !f.isTrained(k.trainedCount - 1) {
		k.trainedCount = f.layout.TagCount * f.layout.Stride
	}
	return k
}

type crfStepper struct {
	*crfProblem
	// trainedCount is the number of leading entries of the transition matrix that are trained.
	trainedCount    int
	lattice         lattice.Lattice
	factors         lattice.Factors
	forwardBackward lattice.ForwardBackward
	outerProducts   *design.OuterProductWorkspace
	constrained     []float32
	// rareSums has an element for each rare weight, and is all zeros between calls.
	rareSums []float32
}

func (k *crfStepper) Prefetch(i int) { k.emissions.Prefetch(k.getTokenRange(i)) }

func (k *crfStepper) Scores(dst, w []float32, i int) {
	matrix.Copy(dst, k.getTransitionWeights(w)[:k.trainedCount])
	matrix.Clear(dst[k.trainedCount:k.layout.Size()])
	from, to := k.getTokenRange(i)
	for t := range to - from {
		k.emissions.Scores(k.layout.Row(dst[k.layout.Size():], t), w, from+t)
	}
}

func (k *crfStepper) LogLoss(gradient, scores []float32, i int) (loss float64) {
	layout, l := k.layout, &k.lattice
	transitions := scores[:layout.Size()]
	if k.penalties != nil {
		k.constrained = matrix.Resize(k.constrained, layout.Size())
		matrix.Copy(k.constrained, k.penalties)
		vector.AddScaled(k.constrained, transitions, 1)
		transitions = k.constrained
	}
	k.factors.Compute(layout, layout.ViewTransitions(transitions))
	matrix.Clear(gradient)
	offset := layout.Size()
	for s := k.groupStarts[i]; s < k.groupStarts[i+1]; s++ {
		if labels := k.Truth(s); len(labels) > 0 {
			l.Resize(len(labels))
			matrix.Copy(l.Emissions, scores[offset:])
			// The solver applies the weight of the group's first sequence.
			relativeWeight := float32(k.getSequenceWeight(s) / k.getSequenceWeight(k.groupStarts[i]))
			loss += k.forwardBackward.ComputeLogLoss(gradient[offset:], gradient, l, &k.factors, labels, relativeWeight)
			offset += len(l.Emissions)
		}
	}
	return loss
}

func (k *crfStepper) Update(w []float32, i int, amounts []float32) {
	vector.AddScaled(k.getTransitionWeights(w), amounts[:k.trainedCount], 1)
	from, to := k.getTokenRange(i)
	for t := range to - from {
		k.emissions.AddOuterProduct(w, from+t, k.layout.Row(amounts[k.layout.Size():], t))
	}
}

func (k *crfStepper) SquaredNorm(i int, amounts []float32) float64 {
	from, _ := k.getTokenRange(i)
	tokenAmounts := amounts[k.layout.Size():]
	return vector.Dot64(amounts[:k.trainedCount], amounts) + k.outerProducts.ComputeSquaredNorm(from, tokenAmounts) +
		k.computeRareSquaredNorm(from, tokenAmounts)
}

// computeRareSquaredNorm returns the rare columns' term of SquaredNorm. The argument amounts has a padded row for
// each token from firstToken on.
func (k *crfStepper) computeRareSquaredNorm(firstToken int, amounts []float32) (norm float64) {
	rare, tokenCount := k.emissions.rareColumns, len(amounts)/k.layout.Stride
	k.rareSums = matrix.Resize(k.rareSums, len(rare.tags))
	sums := k.rareSums
	for t := range tokenCount {
		row := k.layout.Row(amounts, t)
		for _, c := range rare.getExtents(firstToken + t) {
			for index := c.from; index < c.to; index++ {
				sums[index] += row[rare.tags[index]]
			}
		}
	}
	for t := range tokenCount {
		for _, c := range rare.getExtents(firstToken + t) {
			for index := c.from; index < c.to; index++ {
				norm += float64(sums[index] * sums[index])
				sums[index] = 0
			}
		}
	}
	return norm
}
