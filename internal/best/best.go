// Package best selects the top n of a stream of items by insertion into a sorted list, which suits a small n.
package best

import (
	"slices"
	"sort"
)

// Keep inserts item into list[start:], which is sorted best first and holds at most n items. Earlier items win ties.
func Keep[T any](list []T, start, n int, item T, isBetter func(a, b T) bool) []T {
	if len(list)-start >= n {
		if n <= 0 || !isBetter(item, list[len(list)-1]) {
			return list
		}
		list = list[:len(list)-1]
	}
	index := sort.Search(len(list)-start, func(k int) bool { return isBetter(item, list[start+k]) })
	return slices.Insert(list, start+index, item)
}
