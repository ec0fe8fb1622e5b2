package motif

import "bytes"

// Bases is the DNA alphabet, in the column order of every matrix. The complement of base i is base 3 − i.
const Bases = "ACGT"

// rnaBases is Bases for RNA.
const rnaBases = "ACGU"

// Strand selects the strands of a sequence that may contain a site.
type Strand int

const (
	// ByAlphabet scans both strands of DNA and only the given strand of RNA.
	ByAlphabet Strand = iota
	// BothStrands scans a sequence and its reverse complement.
	BothStrands
	// ForwardStrand scans only the given strand.
	ForwardStrand
)

// IsRNA reports whether the sequences have more U than T, ignoring case.
func IsRNA(sequences [][]byte) bool {
	uracilExcess := 0
	for _, s := range sequences {
		uracilExcess += bytes.Count(s, []byte("U")) + bytes.Count(s, []byte("u")) - bytes.Count(s, []byte("T")) - bytes.Count(s, []byte("t"))
	}
	return uracilExcess > 0
}

// unknownBase is the code of any letter that is not a base.
const unknownBase = 4

// baseCodes maps a letter to its index in Bases, ignoring case and treating U as T.
var baseCodes = func() (codes [256]uint8) {
	for i := range codes {
		codes[i] = unknownBase
	}
	for code, letters := range []string{"Aa", "Cc", "Gg", "TtUu"} {
		for _, letter := range letters {
			codes[letter] = uint8(code)
		}
	}
	return codes
}()

// Site is a motif occurrence: a window of a sequence, and a strand.
type Site struct {
	// Start is the window's lowest 0-based offset in the given sequence, for either strand.
	// It is -1 if every window contains a letter that is not a base, or if the sequence is shorter than the motif.
	Start int
	// Reverse is true if the site is on the reverse complement strand.
	Reverse bool
}

var noSite = Site{Start: -1}

// Found reports whether the site is a valid window.
func (s Site) Found() bool { return s.Start >= 0 }

// getBaseCode returns the base code at a motif position, on the site's strand. A position outside [0, width) is in the
// flanks; outside the sequence, the result is unknownBase.
func (s Site) getBaseCode(sequence []byte, width, position int) uint8 {
	index := s.Start + position
	if s.Reverse {
		index = s.Start + width - 1 - position
	}
	if index < 0 || index >= len(sequence) {
		return unknownBase
	}
	code := baseCodes[sequence[index]]
	if s.Reverse && code != unknownBase {
		return 3 - code
	}
	return code
}

// A k-mer is packed into an int at two bits a base, with the first base in the most significant bits.

// countKmers returns the number of distinct k-mers of a length, 4^length.
func countKmers(length int) int { return 1 << (2 * length) }

// reverseComplementKmer returns the reverse complement of a packed k-mer.
func reverseComplementKmer(kmer, length int) int {
	reversed := 0
	for range length {
		reversed = reversed<<2 | (3 - kmer&3)
		kmer >>= 2
	}
	return reversed
}

// forEachKmer calls visit for each k-mer of a sequence in order, skipping those that contain an unknown letter.
func forEachKmer(sequence []byte, length int, visit func(kmer int)) {
	kmer, runLength, mask := 0, 0, countKmers(length)-1
	for _, letter := range sequence {
		code := baseCodes[letter]
		if code == unknownBase {
			runLength = 0
			continue
		}
		kmer = (kmer<<2 | int(code)) & mask
		runLength++
		if runLength >= length {
			visit(kmer)
		}
	}
}
