package motif

import (
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/hinge/hinge/hingetest"
	"github.com/hinge/hinge/internal/isa"
	"github.com/hinge/hinge/internal/isa/isatest"
	"github.com/hinge/hinge/internal/modeltest"
)

func listSites(sequence []byte, l *layout) []Site {
	var sites []Site
	for start := 0; start+l.width <= len(sequence); start++ {
		if strings.Trim(string(sequence[start:start+l.width]), "ACGTUacgtu") == "" {
			sites = append(sites, Site{Start: start})
			if !l.forwardOnly {
				sites = append(sites, Site{Start: start, Reverse: true})
			}
		}
	}
	return sites
}

func TestInferenceMatchesEnumeration(t *testing.T) {
	positives := [][]byte{[]byte("ACGTTGCAGGCT"), []byte("ttgaNcaguaccg"), []byte("ACG"), []byte("GATC")}
	negatives := [][]byte{[]byte("CCGATAGCTAAC"), []byte("NNNNNN"), nil, []byte("AANTTGCAN")}
	isatest.Each(t, func(t *testing.T) {
		for _, background := range []int{1, 2, 3, 4} {
			opts := Options{Width: 4, Background: background, Strand: BothStrands + Strand(background%2), PositiveCost: 2, NegativeCost: 0.5}
			p := modeltest.Must[*problem](t)(newProblem(positives, negatives, opts))
			p.startingMatrices = p.findStartingMatrices(t.Context(), p.computeBaseFrequencies(positives), 2, 1)
			err := hingetest.CheckLatent(p,
				func(i int) []Site { return append(listSites(p.sequences[i], &p.layout), noSite) },
				func(i int, site Site) bool { return site.Found() == p.isPositive[i] })
			if err != nil {
				t.Errorf("background %d: %v", background, err)
			}
		}
	})
}

// computeReferenceScore computes a site's score from the definition: the weights of its bases minus those of its k-mers.
func computeReferenceScore(l *layout, w []float32, sequence []byte, site Site) float64 {
	score := 0.0
	siteBases := (&Model{layout: *l}).AppendSite(nil, sequence, site)
	for position, letter := range siteBases {
		score += float64(w[4*position+strings.IndexByte(Bases, letter)])
	}
	forEachKmer(siteBases, l.kmerLength, func(kmer int) { score -= float64(w[l.kmerWeightIndex[kmer]]) })
	return score
}

func checkScan(t *testing.T, seed uint64, sequence []byte, width, kmerLength int) {
	t.Helper()
	rng, l := rand.New(rand.NewPCG(seed, 1)), newLayout(width, kmerLength, seed%2 == 0)
	w := make([]float32, l.dim)
	for i := range w {
		w[i] = float32(rng.NormFloat64())
	}
	sites, expected := listSites(sequence, &l), math.Inf(-1)
	for _, site := range sites {
		expected = max(expected, computeReferenceScore(&l, w, sequence, site))
	}
	isatest.ForEachSupported(func(activeISA isa.ISA) {
		site, score := l.findBestSite(w, sequence)
		if len(sites) == 0 && site == noSite && score == negativeInfinity {
			return
		}
		tolerance := 1e-5 * float64(width)
		if !slices.Contains(sites, site) || !(math.Abs(float64(score)-expected) <= tolerance) ||
			computeReferenceScore(&l, w, sequence, site) < expected-tolerance {
			t.Fatalf("%v: site %v scores %v, expected %v", activeISA, site, score, expected)
		}
	})
}

func TestScanCoversWindowsAtChunkBoundary(t *testing.T) {
	const site = "GATTACA"
	for start := chunkLength - 2*len(site); start < chunkLength+len(site); start++ {
		checkScan(t, 1, []byte(strings.Repeat("N", start)+site+"NN"), len(site), 3)
	}
}

func FuzzScan(f *testing.F) {
	f.Add(uint64(0), []byte("ACGTNacgtuGGCATTAGC"), uint8(3), uint8(2))
	f.Add(uint64(1), []byte(strings.Repeat("ACGGTCATT", 20)), uint8(MaxWidth-2), uint8(5))
	f.Fuzz(func(t *testing.T, seed uint64, sequence []byte, extraWidth, extraKmerLength uint8) {
		width := 2 + int(extraWidth)%(MaxWidth-1)
		checkScan(t, seed, sequence, width, 1+int(extraKmerLength)%min(width, MaxBackground))
	})
}
