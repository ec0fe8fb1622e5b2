package motif

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/hinge/hinge/internal/parallel"
)

// With random initial sites and balanced classes, w = 0 solves the first CCCP round and is a fixed point. So training
// starts from enriched k-mers (seeds), each iteratively refined into a log-odds matrix while its enrichment improves.

const (
	// minRefinedSeeds is the minimum number of seeds that are refined beyond the first iteration.
	minRefinedSeeds = 3
	// maxRefinements limits the refinement iterations of one seed.
	maxRefinements = 10
	pseudocount    = 0.5
)

// candidate is a position weight matrix, with the results of scanning the training set with it.
type candidate struct {
	weights []float32
	// enrichment is that of the sequences scoring above the best threshold. siteCounts counts the bases of the
	// positives' sites above that threshold, including their flanks.
	enrichment float64
	siteCounts Profile
}

// seedRefiner turns seed k-mers into position weight matrices.
type seedRefiner struct {
	*problem
	// matrixLayout has the smallest background model, whose weights stay 0.
	matrixLayout  layout
	positiveCount int
	background    [4]float64
}

// findStartingMatrices returns between 1 and count position weight matrices from which to start training, best first.
func (p *problem) findStartingMatrices(ctx context.Context, background [4]float64, count, workers int) [][]float32 {
	r := seedRefiner{problem: p, matrixLayout: newLayout(p.width, 1, p.forwardOnly), background: background}
	for _, positive := range p.isPositive {
		if positive {
			r.positiveCount++
		}
	}
	var candidates []candidate
	// Short k-mers tolerate mutations, and long ones are more specific.
	for _, length := range slices.Compact([]int{min(p.width, 8), min(p.width, 6)}) {
		for _, kmer := range p.findEnrichedKmers(length, r.positiveCount) {
			candidates = append(candidates, candidate{weights: r.newSeedMatrix(kmer, length)})
		}
	}
	updateCandidates := func(update func(candidate) candidate) {
		// The error can only be a cancellation, which hinge.TrainLatent reports.
		_ = parallel.Run(ctx, workers, len(candidates), parallel.JobFunc(func(_, i int) { candidates[i] = update(candidates[i]) }))
		slices.SortStableFunc(candidates, func(a, b candidate) int { return cmp.Compare(b.enrichment, a.enrichment) })
	}
	updateCandidates(func(seed candidate) candidate { return r.reestimateMatrix(r.evaluateMatrix(seed.weights)) })
	candidates = candidates[:min(max(count, minRefinedSeeds), len(candidates))]
	updateCandidates(func(best candidate) candidate { return r.refineCandidate(ctx, best) })

	matrices := make([][]float32, min(count, len(candidates)))
	for i := range matrices {
		matrices[i] = candidates[i].weights[:4*p.width]
	}
	return matrices
}

// newSeedMatrix returns weights whose score is the number of bases that match kmer, centred in the window.
func (r *seedRefiner) newSeedMatrix(kmer, length int) []float32 {
	weights := make([]float32, r.matrixLayout.dim)
	for i := range length {
		position := (r.width+length)/2 - 1 - i
		weights[4*position+kmer>>(2*i)&3] = 1
	}
	return weights
}

// refineCandidate re-estimates best until its enrichment drops or its weights converge, at most maxRefinements times.
func (r *seedRefiner) refineCandidate(ctx context.Context, best candidate) candidate {
	for range maxRefinements {
		refined := r.reestimateMatrix(best)
		if refined.enrichment < best.enrichment || slices.Equal(refined.weights, best.weights) || ctx.Err() != nil {
			break
		}
		best = refined
	}
	return best
}

// reestimateMatrix estimates log-odds from current.siteCounts, in the window with the highest information content,
// flanks included. A seed is often off the motif's centre, and later CCCP rounds cannot shift it.
func (r *seedRefiner) reestimateMatrix(current candidate) candidate {
	information := make([]float64, len(current.siteCounts)+1) // cumulative
	for position, counts := range current.siteCounts {
		divergence := computeKLDivergence(computeFrequencies(counts, pseudocount), r.background)
		information[position+1] = information[position] + float64(sumCounts(counts))*divergence
	}
	bestStart := 0
	for start := range len(current.siteCounts) - r.width + 1 {
		if information[start+r.width]-information[start] > information[bestStart+r.width]-information[bestStart] {
			bestStart = start
		}
	}
	weights := make([]float32, r.matrixLayout.dim)
	for position, counts := range current.siteCounts[bestStart:][:r.width] {
		for base, frequency := range computeFrequencies(counts, pseudocount) {
			weights[4*position+base] = float32(math.Log(frequency / r.background[base]))
		}
	}
	return r.evaluateMatrix(weights)
}

// evaluateMatrix scans the training set with weights, and selects the score threshold that maximises the enrichment.
func (r *seedRefiner) evaluateMatrix(weights []float32) candidate {
	type hit struct {
		sequence int
		site     Site
		score    float32
	}
	hits := make([]hit, 0, len(r.sequences))
	for i, sequence := range r.sequences {
		if site, score := r.matrixLayout.findBestSite(weights, sequence); site.Found() {
			hits = append(hits, hit{i, site, score})
		}
	}
	slices.SortFunc(hits, func(a, b hit) int { return cmp.Compare(b.score, a.score) })

	result := candidate{weights: weights, enrichment: math.Inf(-1), siteCounts: make(Profile, r.width+r.width/2*2)}
	hitCount, positiveCount := 0, 0
	for rank, h := range hits {
		if r.isPositive[h.sequence] {
			positiveCount++
		}
		if rank+1 < len(hits) && hits[rank+1].score == h.score {
			continue
		}
		if e := computeEnrichment(positiveCount, r.positiveCount, rank+1-positiveCount, len(r.sequences)-r.positiveCount); e > result.enrichment {
			result.enrichment, hitCount = e, rank+1
		}
	}
	for _, h := range hits[:hitCount] {
		if r.isPositive[h.sequence] {
			result.siteCounts.addSite(r.sequences[h.sequence], h.site, r.width)
		}
	}
	return result
}
