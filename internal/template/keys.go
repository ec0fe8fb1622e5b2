package template

import (
	"encoding/binary"
	"fmt"
	"math/bits"
	"unsafe"

	"github.com/hinge/hinge/internal/hashtable"
	"github.com/hinge/hinge/internal/matrix"
)

// Tokens is a list of tokens. Either Columns holds the columns of each token, or Words holds one word for each.
type Tokens struct {
	Columns [][]string
	Words   []string
}

// Len returns the number of tokens.
func (x Tokens) Len() int { return len(x.Columns) + len(x.Words) }

// Slice returns tokens [from, to).
func (x Tokens) Slice(from, to int) Tokens {
	if x.Words != nil {
		return Tokens{Words: x.Words[from:to]}
	}
	return Tokens{Columns: x.Columns[from:to]}
}

// Token returns the columns of token t.
func (x Tokens) Token(t int) []string {
	if x.Words != nil {
		return x.Words[t : t+1]
	}
	return x.Columns[t]
}

// CheckColumns returns an error if a token has fewer columns than the template reads.
func (t *Template) CheckColumns(x Tokens) error {
	for i := range x.Len() {
		if columnCount := len(x.Token(i)); columnCount < t.columnCount {
			return fmt.Errorf("%w: the template reads %d columns, but token %d has %d", matrix.ErrShape, t.columnCount, i, columnCount)
		}
	}
	return nil
}

const goldenRatio = 0x9e3779b97f4a7c15

// mixBits is a bijective bit mixer (multiply, xorshift, multiply).
func mixBits(x uint64) uint64 {
	x *= 0xd6e8feb86659fd93
	return (x ^ x>>32) * goldenRatio
}

// hashBytes returns the 64-bit hash of value. Values of up to 7 bytes never collide with each other.
func hashBytes(value []byte) uint64 {
	var hash, tail uint64
	for ; len(value) >= 8; value = value[8:] {
		hash = bits.RotateLeft64(mixBits(hash+goldenRatio^binary.LittleEndian.Uint64(value)), 32)
	}
	switch n := uint(len(value)); {
	case n >= 4:
		tail = uint64(binary.LittleEndian.Uint32(value)) | uint64(binary.LittleEndian.Uint32(value[n-4:]))<<(8*(n-4)&63)
	case n > 0:
		tail = uint64(value[0]) | uint64(value[n/2])<<(8*(n/2)&63) | uint64(value[n-1])<<(8*(n-1)&63)
	}
	return hashTail(hash, tail, len(value))
}

// hashTail finalises hash with tail, which holds the last n < 8 bytes of the value.
func hashTail(hash, tail uint64, n int) uint64 {
	return mixBits(hash + goldenRatio ^ (tail<<8 | uint64(n)))
}

func hashString(value string) uint64 {
	return hashBytes(unsafe.Slice(unsafe.StringData(value), len(value)))
}

// combineHash combines key with the hash of a rule's next macro value.
func combineHash(key, hash uint64) uint64 { return bits.RotateLeft64(key*goldenRatio, 29) + hash }

// blockSize is the number of tokens whose keys are computed in one batch.
const blockSize = hashtable.MaxBatchSize

// Scratch is one goroutine's workspace for computing feature keys.
type Scratch struct {
	wordTransformer
	// hashes has a row for each view, which covers one block and windowRadius tokens on either side.
	hashes []uint64
	keys   [blockSize]uint64
}

// hashBlock hashes up to blockSize tokens of sequence, starting at index from, and returns their number.
// The sequence must have passed CheckColumns.
func (s *Scratch) hashBlock(t *Template, sequence Tokens, from int) (tokenCount int) {
	tokenCount = min(blockSize, sequence.Len()-from)
	windowLength := tokenCount + 2*t.windowRadius
	s.hashes = matrix.Resize(s.hashes, windowLength*len(t.views))
	for k := range windowLength {
		s.hashToken(t, s.hashes, k, windowLength, sequence, from-t.windowRadius+k)
	}
	return tokenCount
}

// computeKeys returns the key of rule r for each token of the last hashBlock call. The result is valid until the next call.
func (s *Scratch) computeKeys(t *Template, r, tokenCount int) []uint64 {
	rule, keys, windowLength := &t.rules[r], s.keys[:tokenCount], tokenCount+2*t.windowRadius
	if len(rule.macros) == 0 {
		for i := range keys {
			keys[i] = rule.seed
		}
	}
	for k, m := range rule.macros {
		hashes := s.hashes[m.viewIndex*windowLength+t.windowRadius+m.offset:][:len(keys)]
		if seedTerm := combineHash(rule.seed, 0); k == 0 {
			for i, hash := range hashes {
				keys[i] = seedTerm + hash
			}
			continue
		}
		for i, hash := range hashes {
			keys[i] = combineHash(keys[i], hash)
		}
	}
	return keys
}

// hashToken writes the hash of view v of token i to dst[offset+v·stride], for every v. Index i may lie outside sequence.
func (s *Scratch) hashToken(t *Template, dst []uint64, offset, stride int, sequence Tokens, i int) {
	if distance := getBoundaryDistance(sequence, i); distance != 0 {
		for v := range t.views {
			dst[offset+v*stride] = boundaryHashes[maxOffset+distance]
		}
		return
	}
	token, loweredColumn := sequence.Token(i), -1
	var first, last uint64
	for v, view := range t.views {
		if view.transform >= transformLower && view.column != loweredColumn {
			s.setLowered(token[view.column])
			loweredColumn = view.column
			first, last = s.loadAffixBytes()
		}
		switch n := min(view.affixLength, len(s.lowered)); {
		case view.transform == transformNone:
			dst[offset+v*stride] = hashString(token[view.column])
		case view.transform == transformPrefix && s.isASCII && view.affixLength < 8:
			// Most views are affixes. These two fast paths do not branch on the length.
			dst[offset+v*stride] = hashTail(0, first&(1<<(8*n&63)-1), n)
		case view.transform == transformSuffix && s.isASCII && view.affixLength < 8:
			dst[offset+v*stride] = hashTail(0, last>>8>>((56-8*n)&63), n)
		default:
			dst[offset+v*stride] = hashBytes(s.applyView(view, token[view.column], true))
		}
	}
}

// getBoundaryDistance returns how far i lies before the first token (negative) or after the last (positive), or else 0.
func getBoundaryDistance(sequence Tokens, i int) int { return min(i, 0) + max(i-sequence.Len()+1, 0) }

// boundaryHashes[maxOffset+distance] is the hash of appendBoundaryValue(nil, distance).
var boundaryHashes = func() (hashes [2*maxOffset + 1]uint64) {
	for k := range hashes {
		hashes[k] = hashBytes(appendBoundaryValue(nil, k-maxOffset))
	}
	return hashes
}()
