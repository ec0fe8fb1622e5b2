package metric

import (
	"cmp"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"

	"github.com/hinge/hinge"
	"github.com/hinge/hinge/internal/matrix"
)

// NewSampler returns a sampler of class-balanced (m-per-class) batches: it samples classes uniformly, regardless of
// their size, and then rows of each class without replacement. Singleton rows, whose label occurs once, can only be
// negatives. Every batch includes them in proportion to their count, up to a quarter of the batch.
func NewSampler(labels []int, opts SamplerOptions) (*Sampler, error) {
	if err := opts.checkSizes(len(labels)); err != nil {
		return nil, err
	}
	if len(opts.Negatives) > 0 {
		return nil, errors.New("the Negatives option requires positive pairs, not labels")
	}
	classSizes := countLabels(labels)
	switch len(classSizes) {
	case len(labels):
		return nil, fmt.Errorf("%w: no label occurs twice", hinge.ErrNoPositivePair)
	case 1:
		return nil, fmt.Errorf("%w: every row has the same label", hinge.ErrNoNegative)
	}
	c := &labelSource{labels: matrix.Clone(labels), perClass: cmp.Or(opts.PerClass, 4)}
	classIDs := map[int]int{} // 1-based; 0 is the list of singleton rows
	for _, label := range labels {
		if classSizes[label] > 1 && classIDs[label] == 0 {
			c.classIDs = append(c.classIDs, len(c.classIDs)+1)
			classIDs[label] = len(c.classIDs)
		}
	}
	c.rowLists = newRowLists(len(c.classIDs)+1, func(addEntry func(list, row int)) {
		for row, label := range labels {
			addEntry(classIDs[label], row)
		}
	})
	return newSampler(len(labels), c, opts), nil
}

func countLabels(labels []int) map[int]int {
	classSizes := map[int]int{}
	for _, label := range labels {
		classSizes[label]++
	}
	return classSizes
}

// labelSource is the batchSource for labels. List 0 holds the singleton rows, and each other list the rows of one class.
type labelSource struct {
	rowLists
	labels   []int
	perClass int

	classIDs    []int // the list index of each class; partially shuffled while sampling
	swaps       []int // the Fisher-Yates swaps, recorded to restore the order of classIDs
	batchLabels []int
}

func (c *labelSource) countEpochRows() int { return len(c.labels) }

func (c *labelSource) getRowLists() []rowLists { return []rowLists{c.rowLists} }

func (c *labelSource) isNegative(a, b int) bool { return c.labels[a] != c.labels[b] }

func (c *labelSource) sampleBatchRows(rng *rand.Rand, dst *rowSet, size int, pairsOnly bool) {
	addClassRows := func(list, count int) {
		rows := c.getList(list)
		dst.addRandomRows(rng, min(count, len(rows)), len(rows), func(i int) int { return int(rows[i]) })
	}
	perClass := 2
	if !pairsOnly {
		perClass = min(c.perClass, size/2)
		singletonFraction := float64(len(c.getList(0))) / float64(len(c.labels))
		addClassRows(0, min(1+int(singletonFraction*float64(size)), size/4))
	}
	c.swaps = c.swaps[:0]
	for i := 0; i < len(c.classIDs) && len(dst.rows) < size; i++ {
		other, capacity := i+rng.IntN(len(c.classIDs)-i), size-len(dst.rows)
		c.classIDs[i], c.classIDs[other] = c.classIDs[other], c.classIDs[i]
		c.swaps = append(c.swaps, other)
		addClassRows(c.classIDs[i], min(max(perClass, capacity/(len(c.classIDs)-i)), capacity))
	}
	for i, other := range slices.Backward(c.swaps) {
		c.classIDs[i], c.classIDs[other] = c.classIDs[other], c.classIDs[i]
	}
}

func (c *labelSource) buildBatch(set *rowSet) Batch {
	c.batchLabels = c.batchLabels[:0]
	for _, row := range set.rows {
		c.batchLabels = append(c.batchLabels, c.labels[row])
	}
	return Batch{Rows: set.rows, Labels: c.batchLabels}
}
