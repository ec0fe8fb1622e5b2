package template

import (
	"encoding/binary"
	"errors"
	"math"
	"slices"
)

// Features is the feature dictionary of a trained model. Its ids are consecutive within each rule.
// After Init, it is safe for concurrent use.
type Features struct {
	Template *Template
	// Counts holds each rule's number of features.
	Counts []int
	// Values holds the distinct macro values of all the features.
	Values []string
	// ValueIndices holds, for each feature in id order, the index in Values of each macro's value.
	// An index takes 2 little-endian bytes, or 4 if there are more than 65,536 values.
	ValueIndices []byte
	// PerfectHashData holds the serialised perfectHash of each rule, in order.
	PerfectHashData []byte

	perfectHashes []perfectHash
	count         int
}

var errTemplateMismatch = errors.New("the feature arrays are inconsistent with the template")

func getValueIndexSize(valueCount int) int {
	if valueCount <= math.MaxUint16+1 {
		return 2
	}
	return 4
}

// getValueIndex decodes element k of ValueIndices.
func (f *Features) getValueIndex(k int) uint32 {
	if getValueIndexSize(len(f.Values)) == 2 {
		return uint32(binary.LittleEndian.Uint16(f.ValueIndices[2*k:]))
	}
	return binary.LittleEndian.Uint32(f.ValueIndices[4*k:])
}

// Init validates the exported fields, and prepares f for AppendIDs.
func (f *Features) Init() error {
	rules, remainingBytes, hashData := f.Template.rules, len(f.ValueIndices), f.PerfectHashData
	if len(f.Counts) != len(rules) {
		return errTemplateMismatch
	}
	f.perfectHashes, f.count = make([]perfectHash, len(rules)), 0
	for r, count := range f.Counts {
		featureSize := len(rules[r].macros) * getValueIndexSize(len(f.Values))
		if count < 0 || count > 1 && featureSize == 0 || featureSize > 0 && count > remainingBytes/featureSize ||
			count > len(hashData)/4 || computePerfectHashSize(count) > len(hashData) {
			return errTemplateMismatch
		}
		f.perfectHashes[r] = viewPerfectHash(hashData, f.count, count)
		f.count += count
		remainingBytes -= count * featureSize
		hashData = hashData[computePerfectHashSize(count):]
	}
	if remainingBytes != 0 || len(hashData) != 0 || !f.areValueIndicesValid() {
		return errTemplateMismatch
	}
	return nil
}

// areValueIndicesValid reports whether every value index is below len(f.Values).
func (f *Features) areValueIndicesValid() bool {
	indices, k := f.ValueIndices, 0
	if getValueIndexSize(len(f.Values)) == 2 {
		// Four at a time: adding offsets makes an out-of-range index carry out of its 16 bits.
		const laneMask, ones = 0xffff_0000ffff, 1<<32 | 1
		var sums uint64
		for offsets := uint64(1<<16-len(f.Values)) * ones; len(indices) >= 8; indices, k = indices[8:], k+4 {
			word := binary.LittleEndian.Uint64(indices)
			sums |= (word&laneMask + offsets) | (word>>16&laneMask + offsets)
		}
		if sums&^laneMask != 0 {
			return false
		}
	}
	for ; k < len(f.ValueIndices)/getValueIndexSize(len(f.Values)); k++ {
		if uint64(f.getValueIndex(k)) >= uint64(len(f.Values)) {
			return false
		}
	}
	return true
}

// Len returns the number of features.
func (f *Features) Len() int { return f.count }

// Names returns the name of each feature, formatted as in CRF++.
func (f *Features) Names() []string {
	names, position := make([]string, 0, f.Len()), 0
	var name []byte
	for r, rule := range f.Template.rules {
		for range f.Counts[r] {
			name = append(name[:0], rule.literals[0]...)
			for _, literal := range rule.literals[1:] {
				name = append(append(name, f.Values[f.getValueIndex(position)]...), literal...)
				position++
			}
			names = append(names, string(name))
		}
	}
	return names
}

// AppendIDs appends a feature id, or -1, for each token and rule, in token-major order. It covers up to blockSize
// tokens of sequence, starting at index from. The sequence must have passed CheckColumns.
func (f *Features) AppendIDs(dst []int32, s *Scratch, sequence Tokens, from int) []int32 {
	rules, tokenCount := f.Template.rules, s.hashBlock(f.Template, sequence, from)
	dst = slices.Grow(dst, tokenCount*len(rules))
	ids := dst[len(dst):][:tokenCount*len(rules)]
	for r := range rules {
		f.perfectHashes[rules[r].tableIndex].findIDs(ids[r:], len(rules), s.computeKeys(f.Template, r, tokenCount))
	}
	return dst[:len(dst)+len(ids)]
}
