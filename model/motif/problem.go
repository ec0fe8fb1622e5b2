package motif

import (
	"math/rand/v2"

	"github.com/hinge/hinge"
)

// problem is the hinge.LatentProblem. An output is a site, or noSite for the negative class.
// Φ is relative to the negative class, whose Φ counts every k-mer of the sequence as background:
// a site adds its bases and subtracts its k-mers.
type problem struct {
	layout
	sequences [][]byte
	// isPositive is false for a positive sequence without a valid window, which then has one output and zero loss.
	isPositive                           []bool
	falseNegativeCost, falsePositiveCost float64
	// startingMatrices holds the initial position weight matrix of each restart, best first.
	startingMatrices [][]float32
}

func (p *problem) Size() (examples, dim int) { return len(p.sequences), p.dim }

func (p *problem) Features(phi *hinge.Features, i int, site Site) {
	if !site.Found() {
		return
	}
	kmer, mask := 0, len(p.kmerWeightIndex)-1
	for position, letter := range p.sequences[i][site.Start:][:p.width] {
		code := int(baseCodes[letter])
		index := 4*position + code
		if site.Reverse {
			index = 4*p.width - 1 - index
		}
		phi.Add(index, 1)
		kmer = kmer<<2 | code
		if position >= p.kmerLength-1 {
			phi.Add(int(p.kmerWeightIndex[kmer&mask]), -1)
		}
	}
}

func (p *problem) Loss(i int, site Site) float64 {
	switch {
	case site.Found() == p.isPositive[i]:
		return 0
	case p.isPositive[i]:
		return p.falseNegativeCost
	}
	return p.falsePositiveCost
}

func (p *problem) Predict(w []float32, i int, _ Site) Site { return p.findSiteAbove(w, i, 0) }

func (p *problem) MostViolated(w []float32, i int, _ Site) Site {
	if p.isPositive[i] {
		return p.findSiteAbove(w, i, p.falseNegativeCost)
	}
	return p.findSiteAbove(w, i, -p.falsePositiveCost)
}

// findSiteAbove returns the best site of sequence i if its score exceeds threshold, and noSite otherwise.
func (p *problem) findSiteAbove(w []float32, i int, threshold float64) Site {
	if site, score := p.findBestSite(w, p.sequences[i]); float64(score) > threshold {
		return site
	}
	return noSite
}

func (p *problem) Complete(w []float32, i int, _ Site) Site {
	if !p.isPositive[i] {
		return noSite
	}
	site, _ := p.findBestSite(w, p.sequences[i])
	return site
}

func (p *problem) Start(_ *rand.Rand, restart int) []Site {
	w := make([]float32, p.dim)
	copy(w, p.startingMatrices[restart%len(p.startingMatrices)])
	sites := make([]Site, len(p.sequences))
	for i := range sites {
		sites[i] = p.Complete(w, i, noSite)
	}
	return sites
}
