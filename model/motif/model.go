// Package motif implements discriminative DNA and RNA motif discovery with a latent structural SVM (Yu and Joachims,
// 2009). It learns a position weight matrix and a k-mer background model that separate positive from negative sequences.
// The site and its strand are latent; each positive has one site, as in MEME's OOPS model.
//
// For a positive sequence, the joint feature map Φ holds the base at each position of the site, and the counts of the
// background k-mers that are not contained in the site. For a negative one, every k-mer is background. If both strands are
// scanned, a k-mer and its reverse complement are one feature, so the score does not depend on the strand that is given.
package motif

import (
	"slices"
	"strings"
)

// Model is a trained motif. It is safe for concurrent use.
type Model struct {
	layout
	weights     []float32
	profile     Profile
	frequencies [4]float64
	rna         bool
}

// Prediction is a sequence's class and its latent site.
type Prediction struct {
	// Positive is true if Score > 0.
	Positive bool
	// Site is the highest-scoring window, even for a negative sequence.
	Site Site
	// Score is −Inf if the sequence has no valid window.
	Score float32
}

// Predict finds the highest-scoring site of a sequence. It does not allocate.
func (m *Model) Predict(sequence []byte) Prediction {
	site, score := m.findBestSite(m.weights, sequence)
	return Prediction{Positive: score > 0, Site: site, Score: score}
}

// AppendSite appends the bases of a site to dst in upper case, reverse-complemented if site.Reverse is true.
func (m *Model) AppendSite(dst, sequence []byte, site Site) []byte {
	if !site.Found() {
		return dst
	}
	for position := range m.width {
		letter := byte('N')
		if code := site.getBaseCode(sequence, m.width, position); code != unknownBase {
			letter = m.Alphabet()[code]
		}
		dst = append(dst, letter)
	}
	return dst
}

// Alphabet returns Bases, with U for T if the model was trained on RNA.
func (m *Model) Alphabet() string {
	if m.rna {
		return rnaBases
	}
	return Bases
}

// Strand returns the strands that the model scans.
func (m *Model) Strand() Strand {
	if m.forwardOnly {
		return ForwardStrand
	}
	return BothStrands
}

// Consensus returns the profile's consensus sequence in the model's alphabet.
func (m *Model) Consensus() string {
	return strings.ReplaceAll(m.profile.Consensus(), "T", m.Alphabet()[3:])
}

// Width returns the number of bases in a site.
func (m *Model) Width() int { return m.width }

// Profile returns the position frequency matrix of the sites in the positive training sequences that are predicted positive.
func (m *Model) Profile() Profile { return slices.Clone(m.profile) }

// BaseFrequencies returns the background frequency of each base in the negative training sequences, over the scanned strands.
func (m *Model) BaseFrequencies() [4]float64 { return m.frequencies }
