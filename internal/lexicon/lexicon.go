// Package lexicon interns strings: it maps names to consecutive integer ids.
// Unlike a map, it needs no pointer and no allocation for each name, and it batches lookups to overlap their cache
// misses, which matters with the millions of features of a tagger.
package lexicon

import (
	"encoding/binary"
	"hash/maphash"
	"slices"
	"unsafe"

	"github.com/hinge/hinge/internal/hashtable"
	"github.com/hinge/hinge/internal/matrix"
)

// Lexicon assigns ids from 0 in insertion order. The zero value is empty.
// Lookups that do not insert are safe for concurrent use.
type Lexicon struct {
	// table maps the 64-bit hash of a name to the offset of its record, in units of headerSize.
	// Offsets are int32, which limits records to 16 GiB.
	table hashtable.Table
	// records stores each name after its id and length, so that a lookup reads only one slot and one record.
	records []byte
	count   int
}

// headerSize is the size in bytes of a record's id and length. Records are aligned to it.
const headerSize = 8

// Text is a name, as a string or as bytes.
type Text interface{ string | []byte }

var seed = maphash.MakeSeed()

// hashMask is all ones, except in tests that force collisions.
var hashMask = ^uint64(0)

// New returns a Lexicon of names, with ids in order. A duplicate keeps its first id and does not consume another.
func New(names []string) *Lexicon {
	size := 0
	for _, name := range names {
		size += headerSize + matrix.RoundUp(len(name), headerSize)
	}
	l := &Lexicon{records: make([]byte, 0, size)}
	AppendIDs(l, make([]int32, 0, len(names)), names, true)
	return l
}

// Len returns the number of names.
func (l *Lexicon) Len() int { return l.count }

// Names returns the names, ordered by id.
func (l *Lexicon) Names() []string {
	records, names := string(l.records), make([]string, l.count)
	for i, offset := 0, 0; i < len(names); i++ {
		_, name := l.readRecord(offset)
		names[i] = records[offset+headerSize:][:len(name)]
		offset += headerSize + matrix.RoundUp(len(name), headerSize)
	}
	return names
}

func (l *Lexicon) readRecord(offset int) (id int32, name []byte) {
	header := binary.LittleEndian.Uint64(l.records[offset:])
	return int32(header), l.records[offset+headerSize:][:header>>32]
}

// FindID returns the id of name, or -1.
func FindID[T Text](l *Lexicon, name T) int32 {
	var id [1]int32
	return AppendIDs(l, id[:0], []T{name}, false)[0]
}

// AppendIDs appends the id of each name to ids. An unknown name gets a new id if insert is set, and otherwise -1.
func AppendIDs[T Text](l *Lexicon, ids []int32, names []T, insert bool) []int32 {
	if insert {
		l.table.Reserve(len(names))
	} else if l.count == 0 {
		return append(ids, slices.Repeat([]int32{-1}, len(names))...)
	}
	var hashes, headers [hashtable.MaxBatchSize]uint64
	var offsets [hashtable.MaxBatchSize]int32
	for len(names) > 0 {
		batch := names[:min(len(names), hashtable.MaxBatchSize)]
		names = names[len(batch):]
		for k := range batch {
			hashes[k] = maphash.String(seed, viewString(&batch[k])) & hashMask
		}
		l.table.FindBatch(offsets[:], 1, hashes[:len(batch)])
		for k := 0; k < len(batch) && l.count > 0; k++ { // no branch depends on the loaded records, so the cache misses overlap
			headers[k] = binary.LittleEndian.Uint64(l.records[int(max(offsets[k], 0))*headerSize:])
		}
		for k := range batch {
			name, id := viewString(&batch[k]), int32(headers[k])
			if offsets[k] < 0 && !insert {
				id = -1
			} else if offsets[k] < 0 || string(l.records[int(offsets[k]+1)*headerSize:][:headers[k]>>32]) != name {
				id = l.findOrInsert(name, hashes[k], insert)
			}
			ids = append(ids, id)
		}
	}
	return ids
}

// findOrInsert returns the id of name. An unknown name is inserted if insert is set, and otherwise gives -1.
// Names with the same hash take consecutive keys.
func (l *Lexicon) findOrInsert(name string, hash uint64, insert bool) int32 {
	for offset := l.table.Find(hash); offset >= 0; offset = l.table.Find(hash) {
		if id, storedName := l.readRecord(int(offset) * headerSize); string(storedName) == name {
			return id
		}
		hash++
	}
	if !insert {
		return -1
	}
	l.table.FindOrInsert(hash, int32(len(l.records)/headerSize))
	l.records = binary.LittleEndian.AppendUint64(l.records, uint64(len(name))<<32|uint64(l.count))
	l.records = append(append(l.records, name...), make([]byte, -len(name)&(headerSize-1))...)
	l.count++
	return int32(l.count - 1)
}

// viewString returns *name as a string without copying: a slice header starts with the same fields as a string header.
func viewString[T Text](name *T) string { return *(*string)(unsafe.Pointer(name)) }
