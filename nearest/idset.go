package nearest

import "slices"

// IDSet is an allowlist of ids for Options.Only. It is immutable, so concurrent searches of any indexes may share it.
type IDSet struct {
	ids []int
	// Dense ids are stored as a bitset whose bit 0 is minID. Otherwise they are the keys of sparseIDs.
	minID     int
	bits      []uint64
	sparseIDs map[int]struct{}
}

// NewIDSet returns the set of ids, which may be unsorted and contain duplicates.
func NewIDSet(ids []int) *IDSet {
	const wordsPerID, extraWords = 2, 1 << 11
	s := &IDSet{ids: make([]int, 0, len(ids))}
	if len(ids) == 0 {
		return s
	}
	s.minID = slices.Min(ids)
	if words := uint(slices.Max(ids)-s.minID)/64 + 1; words <= wordsPerID*uint(len(ids))+extraWords {
		s.bits = make([]uint64, words)
	} else {
		s.sparseIDs = make(map[int]struct{}, len(ids))
	}
	for _, id := range ids {
		if s.Has(id) {
			continue
		}
		s.ids = append(s.ids, id)
		if s.bits != nil {
			s.bits[uint(id-s.minID)/64] |= 1 << (uint(id-s.minID) % 64)
		} else {
			s.sparseIDs[id] = struct{}{}
		}
	}
	return s
}

// Len returns the number of ids.
func (s *IDSet) Len() int { return len(s.ids) }

// Has reports whether id is in the set.
func (s *IDSet) Has(id int) bool {
	if s.bits == nil {
		_, ok := s.sparseIDs[id]
		return ok
	}
	offset := uint(id - s.minID)
	return offset/64 < uint(len(s.bits)) && s.bits[offset/64]>>(offset%64)&1 != 0
}
