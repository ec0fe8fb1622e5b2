package chain

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/hinge/hinge"
	"github.com/hinge/hinge/internal/lattice"
	"github.com/hinge/hinge/internal/matrix"
)

// The dual solution is a convex combination of whole tag sequences, and a long sequence needs very many of them to
// correct its errors independently. Such a sequence is therefore trained in chunks, with the separator token between two
// chunks clamped to its label. Clamping only removes tag sequences, so the chunks' dual objective is also a lower bound
// for the full problem. It is tight if loss-augmented decoding gives every separator its label.
const (
	maxUnsplitLength = 256
	chunkLength      = 16
	// chunkTolFraction is the fraction of the tolerance to which the chunks are solved. The remainder covers the clamping.
	chunkTolFraction = 0.8
	// coarseTol is the tolerance of a first round that only serves to choose the separators.
	coarseTol = 0.15
)

// listSequenceChunks returns one chunk for each whole sequence.
func (p *problem) listSequenceChunks() []chunk { return p.splitSequences(len(p.labels), nil) }

// splitSequences splits each sequence of more than max(2·length, maxUnsplitLength) tokens into chunks of about length
// tokens. Each separator is the nearby token of largest margin; if margins is nil, the separators are evenly spaced.
func (p *problem) splitSequences(length int, margins []float32) (chunks []chunk) {
	for s, to := range p.starts[1:] {
		remainder := chunk{sequence: s, from: p.starts[s], to: to, previousTag: Boundary, nextTag: Boundary}
		for to-p.starts[s] > maxUnsplitLength && to-remainder.from > 2*length {
			separator := remainder.from + length
			for t := remainder.from + length/2; t < remainder.from+3*length/2 && margins != nil; t++ {
				if margins[t] > margins[separator] {
					separator = t
				}
			}
			chunks = append(chunks, chunk{s, remainder.from, separator, remainder.previousTag, int(p.labels[separator])})
			remainder.from, remainder.previousTag = separator+1, int(p.labels[separator])
		}
		chunks = append(chunks, remainder)
	}
	return chunks
}

// trainChunks solves the problem whose examples are p.chunks. opts.ExampleWeights has a weight for each sequence.
func (p *problem) trainChunks(ctx context.Context, opts hinge.TrainOptions) (hinge.TrainResult, error) {
	if weights := opts.ExampleWeights; len(weights) == len(p.starts)-1 {
		opts.ExampleWeights = make([]float64, len(p.chunks))
		for k, chunk := range p.chunks {
			opts.ExampleWeights[k] = weights[chunk.sequence]
		}
	}
	return hinge.Train(ctx, p, opts)
}

// trainMaxMargin solves the structural SVM over the whole sequences. It splits long ones again in each round,
// into longer chunks, until the duality gap is within the tolerance.
func (p *problem) trainMaxMargin(ctx context.Context, opts hinge.TrainOptions) (best hinge.TrainResult, err error) {
	chunks := p.splitSequences(chunkLength, nil)
	if len(chunks) == len(p.chunks) {
		return hinge.Train(ctx, p, opts)
	}
	tol, maxPasses, reportProgress := cmp.Or(opts.Tol, 1e-3), cmp.Or(opts.MaxPasses, 10_000), opts.Progress
	best.Primal, opts.Progress = math.Inf(1), nil
	for round := 0; ; round++ {
		opts.Tol, opts.MaxPasses = chunkTolFraction*tol, maxPasses-best.Passes
		if round == 0 && len(chunks)-len(p.chunks) > int(tol*float64(len(p.labels)))/4 {
			opts.Tol = max(opts.Tol, coarseTol) // too many separators for all of them to be right
		}
		chunkResult, err := p.withChunks(chunks).trainChunks(ctx, opts)
		if err != nil || round == 0 && math.IsInf(chunkResult.Primal, 1) && chunkResult.Passes <= 1 { // an error, or cancelled in the first pass
			return chunkResult, err
		}
		// Any weights meet a tolerance of 1, so this call only evaluates the full primal objective.
		opts.Start, opts.Tol = chunkResult.Weights, 1
		fullResult, err := hinge.Train(context.WithoutCancel(ctx), p, opts)
		if err != nil {
			return fullResult, err
		}
		if fullResult.Primal < best.Primal {
			best.Weights, best.Primal = fullResult.Weights, fullResult.Primal
		}
		best.C = chunkResult.C
		best.Dual = max(best.Dual, chunkResult.Dual)
		best.Passes += max(chunkResult.Passes, 1)
		if reportProgress != nil {
			reportProgress(hinge.Progress{Certificate: best.Certificate, Passes: best.Passes})
		}
		switch {
		case best.Gap() <= tol:
			best.Stop = hinge.Converged
		case ctx.Err() != nil:
			best.Stop = hinge.Cancelled
		case best.Passes >= maxPasses:
			best.Stop = hinge.NotConverged
		default:
			chunks = p.splitSequences(min(chunkLength<<min(round, 24), len(p.labels)), p.computeMargins(chunkResult.Weights))
			continue
		}
		return best, nil
	}
}

// computeMargins returns, for each token of a long sequence, the loss-augmented max-marginal of its label minus the
// largest one of any other tag. The max-marginals come from a forward and a backward Viterbi pass.
func (p *problem) computeMargins(w []float32) []float32 {
	layout, margins := p.layout, make([]float32, len(p.labels))
	forward, backward := p.newStepper(), lattice.Lattice{Layout: layout}
	weights, reversed := p.applyConstraints(nil, w), make([]float32, layout.Size())
	for from := Boundary; from < layout.TagCount; from++ {
		for to := Boundary; to < layout.TagCount; to++ {
			if from != Boundary || to != Boundary {
				reversed[layout.Index(to, from)] = weights[layout.Index(from, to)]
			}
		}
	}
	for s, sequence := range p.chunks {
		labels := p.Truth(s)
		if len(labels) <= maxUnsplitLength {
			continue
		}
		forward.Scores(nil, w, s, nil)
		path, _ := forward.MostViolated(w, s, nil)
		backward.Resize(len(labels))
		for t, y := range labels {
			layout.Row(forward.Emissions, t)[y]--
			matrix.Copy(layout.Row(backward.Alpha, len(labels)-1-t), layout.Row(forward.Emissions, t))
		}
		_ = backward.Viterbi(layout.ViewTransitions(reversed), path) // the labels are an allowed path
		for t, y := range labels {
			maxMarginals := layout.Row(forward.Alpha, t)[:layout.TagCount]
			backwardScores, emissions := layout.Row(backward.Alpha, len(labels)-1-t), layout.Row(forward.Emissions, t)
			for tag := range maxMarginals {
				maxMarginals[tag] += backwardScores[tag] - emissions[tag]
			}
			labelScore := maxMarginals[y]
			maxMarginals[y] = lattice.Forbidden
			margins[sequence.from+t] = labelScore - slices.Max(maxMarginals)
		}
	}
	return margins
}
