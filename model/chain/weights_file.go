package chain

import (
	"encoding/binary"
	"math"

	"github.com/hinge/hinge/internal/matrix"
	"github.com/hinge/hinge/model/linear"
	"github.com/hinge/hinge/modelfile"
)

// The model file's keys for sparse weights: each column's number of entries, and the entries.
const (
	countsKey  = "weights.counts"
	entriesKey = "weights.entries"
)

// packedUints holds unsigned integers in one byte each, or in two little-endian bytes if there are more than 255 tags.
type packedUints struct {
	bytes []byte
	size  int
}

func newPackedUints(bytes []byte, tagCount int) packedUints {
	return packedUints{bytes, 1 + min(tagCount>>8, 1)}
}

func (s packedUints) countValues() int { return len(s.bytes) / s.size }

func (s packedUints) getValue(k int) int {
	if s.size == 1 {
		return int(s.bytes[k])
	}
	return int(binary.LittleEndian.Uint16(s.bytes[2*k:]))
}

func (s *packedUints) appendValue(n int) {
	s.bytes = append(s.bytes, []byte{byte(n), byte(n >> 8)}[:s.size]...)
}

// packedEntries has the same layout in memory as in a file: each entry is a float32, followed by its tag as in packedUints.
type packedEntries struct {
	// bytes ends with copyBlockSize bytes of padding.
	bytes []byte
	size  int
}

// copyBlockSize is the number of bytes of entries that are copied at once. The file format's padding has this size.
const copyBlockSize = 32

func newPackedEntries(bytes []byte, tagCount int) packedEntries {
	return packedEntries{bytes, 4 + newPackedUints(nil, tagCount).size}
}

func (p packedEntries) getTagMask() uint64 { return 1<<(8*uint(p.size-4)&63) - 1 }

// getEntry returns the entry that starts at byte offset.
func (p packedEntries) getEntry(offset int) entry {
	word := binary.LittleEndian.Uint64(p.bytes[offset:])
	return entry{int32(word >> 32 & p.getTagMask()), math.Float32frombits(uint32(word))}
}

// addTo adds each entry in the byte range c to the score of its tag.
func (p packedEntries) addTo(scores []float32, c extent) {
	for offset, mask := int(c.from), p.getTagMask(); offset < int(c.to); offset += p.size {
		word := binary.LittleEndian.Uint64(p.bytes[offset : offset+8])
		scores[word>>32&mask] += math.Float32frombits(uint32(word))
	}
}

// areValid reports whether every entry has a finite value and a tag below tagCount.
func (p packedEntries) areValid(tagCount int) bool {
	// Adding addends carries into the bit above an exponent that is all ones, and into the bit above a tag that is out of range.
	const exponent, exponentUnit = 0x7f800000, 1 << 23
	limit := p.getTagMask() + 1
	fields, addends := p.getTagMask()<<32|exponent, (limit-min(uint64(tagCount), limit))<<32|exponentUnit
	var sums uint64
	for offset := 0; offset < len(p.bytes)-copyBlockSize; offset += p.size {
		sums |= binary.LittleEndian.Uint64(p.bytes[offset:offset+8])&fields + addends
	}
	return sums&(limit<<32|1<<31) == 0
}

// packColumns serialises the entries that appendColumn appends for each column, and returns their counts too.
func packColumns(tagCount, columnCount int, appendColumn func(dst []entry, col int) []entry) (packedUints, packedEntries) {
	counts, packed := newPackedUints(nil, tagCount), newPackedUints(nil, tagCount)
	var column []entry
	for col := range columnCount {
		column = appendColumn(column[:0], col)
		counts.appendValue(len(column))
		for _, e := range column {
			packed.bytes = binary.LittleEndian.AppendUint32(packed.bytes, math.Float32bits(e.value))
			packed.appendValue(int(e.tag))
		}
	}
	return counts, newPackedEntries(append(packed.bytes, make([]byte, copyBlockSize)...), tagCount)
}

func (w *weights) writeToFile(f *modelfile.File) {
	if w.dense != nil {
		w.dense.Put(f)
		return
	}
	counts, entries := packColumns(w.countTags(), w.countColumns(), w.appendColumn)
	f.PutBytes(countsKey, counts.bytes)
	f.PutBytes(entriesKey, entries.bytes)
	f.PutFloats("bias", w.bias)
}

// readWeights returns the weights that writeToFile stored. The result is invalid if f.Err() is not nil.
func readWeights(f *modelfile.File) weights {
	if !f.Has(entriesKey) {
		return weights{dense: linear.ReadWeights(f)}
	}
	bias := f.Floats("bias")
	counts, entries := newPackedUints(f.View(countsKey), len(bias)), newPackedEntries(f.Share(entriesKey), len(bias))
	var maxCount, totalCount int64
	for col := range counts.countValues() {
		count := int64(counts.getValue(col))
		totalCount, maxCount = totalCount+count, max(maxCount, count)
	}
	size := totalCount*int64(entries.size) + copyBlockSize
	f.Require(len(bias) > 0 && matrix.FindNonFinite(bias) < 0, "the bias array is empty or not finite")
	f.Require(size == int64(len(entries.bytes)) && size < math.MaxInt32 && maxCount <= int64(len(bias)),
		"%s is inconsistent with %s", entriesKey, countsKey)
	f.Require(entries.areValid(len(bias)), "a weight is not finite, or has a tag out of range")
	if f.Err() != nil {
		return weights{}
	}
	return newSparseWeights(bias, counts, entries)
}
