package motif

import (
	"math"
	"slices"
	"sync"

	"github.com/hinge/hinge/internal/vector"
)

const (
	// MaxWidth is the maximum motif width.
	MaxWidth = 128
	// MaxBackground is the maximum length of the background k-mers.
	MaxBackground = 6
	// chunkLength is the number of letters scanned at a time, which bounds the work of each kernel call.
	chunkLength = 1040
)

var negativeInfinity = float32(math.Inf(-1))

// layout describes the weight vector: four weights for each motif position, then one for each background k-mer.
type layout struct {
	width, kmerLength int
	forwardOnly       bool
	// kmerWeightIndex maps each k-mer to its weight's index. Unless forwardOnly, its reverse complement has the same index.
	kmerWeightIndex []int32
	dim             int
}

func newLayout(width, kmerLength int, forwardOnly bool) layout {
	l := layout{width: width, kmerLength: kmerLength, forwardOnly: forwardOnly, dim: 4 * width}
	l.kmerWeightIndex = make([]int32, countKmers(kmerLength))
	for kmer := range l.kmerWeightIndex {
		if canonical := l.canonicalizeKmer(kmer, kmerLength); canonical < kmer {
			l.kmerWeightIndex[kmer] = l.kmerWeightIndex[canonical]
		} else {
			l.kmerWeightIndex[kmer] = int32(l.dim)
			l.dim++
		}
	}
	return l
}

// canonicalizeKmer returns the minimum of kmer and its reverse complement, or kmer itself if l.forwardOnly.
func (l *layout) canonicalizeKmer(kmer, length int) int {
	if l.forwardOnly {
		return kmer
	}
	return min(kmer, reverseComplementKmer(kmer, length))
}

// scanner holds a chunk of a sequence in the input format of vector.ScanWindows. Each base is encoded as three signs (a
// Walsh-Hadamard basis), so any four base weights are an affine function of the encoding.
type scanner struct {
	planes [3 * chunkLength]float32
	// kmerCosts holds the weight of the k-mer that ends at each letter.
	kmerCosts, scores [chunkLength]float32
	taps              [6 * MaxWidth]float32
}

var scannerPool = sync.Pool{New: func() any { return new(scanner) }}

// baseSigns holds the encoding of each base. Complementing a base negates the first two signs.
var baseSigns = [4][4]float32{{1, 1, 1}, {-1, 1, -1}, {1, -1, -1}, {-1, -1, 1}}

// findBestSite returns the highest-scoring site of a sequence, and its score: the weights of its bases minus those of
// the background k-mers that it contains. Ties go to the first window. Without a valid window the score is −Inf.
func (l *layout) findBestSite(w []float32, sequence []byte) (Site, float32) {
	s := scannerPool.Get().(*scanner)
	defer scannerPool.Put(s)
	matrix := w[:4*l.width]
	constant := s.setTaps(matrix, l.forwardOnly)
	site, bestScore := noSite, negativeInfinity
	for chunkStart := 0; chunkStart+l.width <= len(sequence); chunkStart += chunkLength - l.width + 1 {
		letters := sequence[chunkStart:min(chunkStart+chunkLength, len(sequence))]
		s.encodeChunk(l, w, letters)
		scores := s.scores[:len(letters)-l.width+1]
		chunkMax := vector.ScanWindows(scores, s.planes[:], chunkLength, s.taps[:6*l.width], s.kmerCosts[l.kmerLength-1:], l.width-l.kmerLength+1)
		if chunkMax > bestScore {
			site.Start, bestScore = chunkStart+slices.Index(scores, chunkMax), chunkMax
		}
	}
	if site.Found() && !l.forwardOnly {
		site.Reverse = isReverseStrandBetter(matrix, sequence[site.Start:][:l.width])
	}
	return site, bestScore + constant
}

// setTaps decomposes each position's weights into their mean plus a coefficient for each sign. It stores the
// coefficients of both strands in s.taps, and returns the sum of the means.
func (s *scanner) setTaps(matrix []float32, forwardOnly bool) (constant float32) {
	width := len(matrix) / 4
	for position := range width {
		a, c, g, t := matrix[4*position]/4, matrix[4*position+1]/4, matrix[4*position+2]/4, matrix[4*position+3]/4
		forward, reverse := s.taps[6*position:][:3], s.taps[6*(width-1-position)+3:][:3]
		forward[0], forward[1], forward[2] = (a+g)-(c+t), (a+c)-(g+t), (a+t)-(c+g)
		if forwardOnly { // the kernel takes the maximum over two strands, so both get the forward taps
			copy(s.taps[6*position+3:], forward)
		} else {
			reverse[0], reverse[1], reverse[2] = -forward[0], -forward[1], forward[2]
		}
		constant += (a + t) + (c + g)
	}
	return constant
}

// encodeChunk fills s.planes and s.kmerCosts. A k-mer with an unknown letter costs +Inf, which excludes every window
// that contains it.
func (s *scanner) encodeChunk(l *layout, w []float32, letters []byte) {
	kmerWeightIndex, letters := l.kmerWeightIndex, letters[:min(len(letters), chunkLength)]
	kmer, mask, codeBits := 0, len(kmerWeightIndex)-1, uint8(0)
	for i, letter := range letters {
		code := baseCodes[letter]
		codeBits |= code
		kmer = (kmer<<2 | int(code&3)) & mask
		sign := &baseSigns[code&3]
		s.planes[i], s.planes[chunkLength+i], s.planes[2*chunkLength+i] = sign[0], sign[1], sign[2]
		s.kmerCosts[i] = w[kmerWeightIndex[kmer]]
	}
	if codeBits&unknownBase == 0 {
		return
	}
	maskedEnd := 0
	for i, letter := range letters {
		if baseCodes[letter] == unknownBase {
			maskedEnd = i + l.kmerLength
		}
		if i < maskedEnd {
			s.kmerCosts[i] = -negativeInfinity
		}
	}
}

func isReverseStrandBetter(matrix []float32, window []byte) bool {
	var forward, reverse float64
	for position, letter := range window {
		index := 4*position + int(baseCodes[letter])
		forward += float64(matrix[index])
		reverse += float64(matrix[len(matrix)-1-index])
	}
	return reverse > forward
}
