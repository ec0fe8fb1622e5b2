package partition

import "slices"

// DisjointSets is a union-find structure with path halving. The root of a set is its smallest item.
type DisjointSets struct{ parent []int32 }

// Reset makes each of n items a singleton set, reusing s's memory.
func (s *DisjointSets) Reset(n int) {
	s.parent = slices.Grow(s.parent[:0], n)[:n]
	for i := range s.parent {
		s.parent[i] = int32(i)
	}
}

// Find returns the root of the set that contains item.
func (s *DisjointSets) Find(item int32) int32 {
	for s.parent[item] != item {
		s.parent[item] = s.parent[s.parent[item]]
		item = s.parent[item]
	}
	return item
}

// Union merges the sets that contain a and b, and reports whether they were different sets.
func (s *DisjointSets) Union(a, b int32) bool {
	a, b = s.Find(a), s.Find(b)
	s.parent[max(a, b)] = min(a, b)
	return a != b
}

// Roots returns the root of every item. The result aliases s's memory, and is valid until the next Union.
func (s *DisjointSets) Roots() []int32 {
	for i, parent := range s.parent {
		s.parent[i] = s.parent[parent] // parent ≤ i, so its own parent is already the root
	}
	return s.parent
}

// AppendLabels appends each item's set label to dst. Labels are numbered from 0 in order of first appearance.
func (s *DisjointSets) AppendLabels(dst []int) []int {
	offset, nextLabel := len(dst), 0
	for i, root := range s.Roots() {
		if int(root) == i {
			dst = append(dst, nextLabel)
			nextLabel++
		} else {
			dst = append(dst, dst[offset+int(root)])
		}
	}
	return dst
}
