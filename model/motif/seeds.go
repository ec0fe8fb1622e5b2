package motif

import (
	"cmp"
	"math"
	"slices"
)

// seedsPerLength is the number of k-mers of each length that are tried as seeds.
const seedsPerLength = 8

// computeEnrichment returns half the G-test statistic for a feature that occurs in a of positiveCount positives and b of
// negativeCount negatives. It is negative if the feature is rarer among the positives.
func computeEnrichment(a, positiveCount, b, negativeCount int) float64 {
	// The binomial log-likelihood of k successes in n trials at the maximum-likelihood rate k/n.
	computeLogLikelihood := func(k, n int) float64 { return computeXLogX(k) + computeXLogX(n-k) - computeXLogX(n) }
	gain := computeLogLikelihood(a, positiveCount) + computeLogLikelihood(b, negativeCount) - computeLogLikelihood(a+b, positiveCount+negativeCount)
	return math.Copysign(gain, float64(a)*float64(negativeCount)-float64(b)*float64(positiveCount))
}

func computeXLogX(n int) float64 {
	if n == 0 {
		return 0
	}
	return float64(n) * math.Log(float64(n))
}

// findEnrichedKmers returns up to seedsPerLength k-mers that are most enriched in the positives, best first.
func (p *problem) findEnrichedKmers(length, positiveCount int) []int {
	type kmerCounts struct {
		kmer, positiveCount, negativeCount int
		lastSequence                       int // 1-based index of the last sequence that contained the k-mer
		enrichment                         float64
	}
	counts, canonical := make([]kmerCounts, countKmers(length)), make([]int32, countKmers(length))
	for kmer := range canonical {
		canonical[kmer] = int32(p.canonicalizeKmer(kmer, length))
		counts[kmer].kmer = kmer
	}
	for i, sequence := range p.sequences {
		forEachKmer(sequence, length, func(kmer int) {
			entry := &counts[canonical[kmer]]
			switch {
			case entry.lastSequence == i+1: // each sequence counts once, so that a tandem repeat cannot dominate
			case p.isPositive[i]:
				entry.positiveCount++
			default:
				entry.negativeCount++
			}
			entry.lastSequence = i + 1
		})
	}
	counts = slices.DeleteFunc(counts, func(entry kmerCounts) bool { return entry.positiveCount == 0 })
	for i, entry := range counts {
		counts[i].enrichment = computeEnrichment(entry.positiveCount, positiveCount, entry.negativeCount, len(p.sequences)-positiveCount)
	}
	slices.SortFunc(counts, func(a, b kmerCounts) int {
		return cmp.Or(cmp.Compare(b.enrichment, a.enrichment), cmp.Compare(a.kmer, b.kmer))
	})
	kmers := make([]int, min(seedsPerLength, len(counts)))
	for i := range kmers {
		kmers[i] = counts[i].kmer
	}
	return kmers
}
