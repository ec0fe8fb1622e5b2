package motif

import "math"

// Profile is a position frequency matrix: the count of each base at each position of a set of sites, in the order of Bases.
type Profile [][4]int

// addSite adds the bases of a site to the counts, including (len(p) − width)/2 flanking bases on each side.
func (p Profile) addSite(sequence []byte, site Site, width int) {
	flank := (len(p) - width) / 2
	for position := range p {
		if code := site.getBaseCode(sequence, width, position-flank); code != unknownBase {
			p[position][code]++
		}
	}
}

// Sites returns the number of sites counted.
func (p Profile) Sites() int {
	if len(p) == 0 {
		return 0
	}
	return sumCounts(p[0])
}

// Frequencies returns the relative frequency of each base at a position. Without sites, the frequencies are uniform.
func (p Profile) Frequencies(position int) [4]float64 {
	if sumCounts(p[position]) == 0 {
		return computeFrequencies(p[position], 1)
	}
	return computeFrequencies(p[position], 0)
}

// Bits returns the information content of a position in bits, from 0 for uniform bases to 2 for a conserved base.
func (p Profile) Bits(position int) float64 {
	return computeKLDivergence(p.Frequencies(position), [4]float64{0.25, 0.25, 0.25, 0.25}) / math.Ln2
}

// Consensus returns the most frequent base at each position.
func (p Profile) Consensus() string {
	letters := make([]byte, len(p))
	for position, counts := range p {
		consensusBase := 0
		for base, count := range counts {
			if count > counts[consensusBase] {
				consensusBase = base
			}
		}
		letters[position] = Bases[consensusBase]
	}
	return string(letters)
}

func sumCounts(counts [4]int) int { return counts[0] + counts[1] + counts[2] + counts[3] }

// computeFrequencies converts counts to relative frequencies, after adding pseudocount to each.
func computeFrequencies(counts [4]int, pseudocount float64) (frequencies [4]float64) {
	sum := float64(sumCounts(counts)) + 4*pseudocount
	for base, count := range counts {
		frequencies[base] = (float64(count) + pseudocount) / sum
	}
	return frequencies
}

// computeKLDivergence returns the Kullback-Leibler divergence (relative entropy) D(p‖q) in nats.
func computeKLDivergence(p, q [4]float64) float64 {
	sum := 0.0
	for base := range p {
		if p[base] > 0 {
			sum += p[base] * math.Log(p[base]/q[base])
		}
	}
	return sum
}
