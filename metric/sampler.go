package metric

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/hinge/hinge"
	"github.com/hinge/hinge/internal/matrix"
	"github.com/hinge/hinge/kernels"
)

const (
	defaultBatchSize = 128
	maxBatchSize     = 1 << 14
)

// SamplerOptions configures a Sampler. The zero value selects the defaults.
type SamplerOptions struct {
	// BatchSize is the maximum row count of a batch, from 4 to 16,384. The default is 128.
	BatchSize int
	// PerClass is the number of rows sampled from each class in a batch, if it has that many: from 2 to BatchSize/2.
	// The default is 4. If there are too few classes to fill a batch, more rows are sampled from each.
	PerClass int
	// Negatives lists explicit negative pairs for NewPairSampler.
	Negatives []hinge.Pair
	Seed      uint64
}

// Batch is a set of distinct rows. Its slices belong to the Sampler, and are valid until its next call.
type Batch struct {
	Rows []int
	// Labels is set by a sampler from NewSampler, and Pairs, which holds indices into Rows, by one from NewPairSampler.
	// Both can be assigned directly to a hinge.Batch.
	Labels []int
	Pairs  *hinge.Pairs
}

// Sampler samples batches. A batch depends only on the seed and the step, so steps may be requested in any order,
// and a run can be resumed. A Sampler is not safe for concurrent use.
type Sampler struct {
	source    batchSource
	batchSize int
	seed      uint64
	pcg       rand.PCG
	rng       *rand.Rand
	selected  rowSet
	miner     miner
}

// batchSource is the supervision from which batches are sampled: labels or pairs.
type batchSource interface {
	// sampleBatchRows adds up to size rows, including a positive pair, to the empty set dst.
	// With pairsOnly it adds no rows that can only be negatives, and samples two rows of each class if there are enough classes.
	sampleBatchRows(rng *rand.Rand, dst *rowSet, size int, pairsOnly bool)
	// isNegative reports whether rows a and b are a negative pair.
	isNegative(a, b int) bool
	// buildBatch returns rows with their labels or pairs.
	buildBatch(rows *rowSet) Batch
	// countEpochRows returns the total batch size of an epoch.
	countEpochRows() int
	// getRowLists returns all of the supervision, for a checksum.
	getRowLists() []rowLists
}

func (o SamplerOptions) checkSizes(rowCount int) error {
	size := cmp.Or(o.BatchSize, defaultBatchSize)
	switch {
	case size < 4 || size > maxBatchSize:
		return fmt.Errorf("%w: BatchSize must be from 4 to %d rows, got %d", kernels.ErrShape, maxBatchSize, size)
	case o.PerClass != 0 && (o.PerClass < 2 || o.PerClass > size/2):
		return fmt.Errorf("%w: with BatchSize %d, PerClass must be from 2 to %d, got %d", kernels.ErrShape, size, size/2, o.PerClass)
	case rowCount < 0 || rowCount > math.MaxInt32-1:
		return fmt.Errorf("%w: cannot sample from %d rows", kernels.ErrShape, rowCount)
	}
	return nil
}

func newSampler(rowCount int, source batchSource, o SamplerOptions) *Sampler {
	s := &Sampler{source: source, batchSize: cmp.Or(o.BatchSize, defaultBatchSize), seed: o.Seed}
	s.selected.positions = make([]int32, rowCount)
	s.rng = rand.New(&s.pcg)
	return s
}

// StepsPerEpoch returns the number of batches whose total size covers every row, or every pair, once.
func (s *Sampler) StepsPerEpoch() int { return matrix.CeilDiv(s.source.countEpochRows(), s.batchSize) }

// Batch returns the batch of the given step.
func (s *Sampler) Batch(step int) Batch {
	s.beginStep(step)
	s.source.sampleBatchRows(s.rng, &s.selected, s.batchSize, false)
	return s.source.buildBatch(&s.selected)
}

// beginStep seeds the generator for step and clears the selection.
func (s *Sampler) beginStep(step int) {
	// The step is mixed into both halves of the PCG state, because streams that differ only in the upper half are correlated.
	stepHash := (uint64(step) + 1) * 0x9e3779b97f4a7c15
	s.pcg.Seed(stepHash, s.seed^stepHash>>1)
	s.selected.truncateRows(0)
}

// rowSet is an insertion-ordered set of row indices.
type rowSet struct {
	rows      []int
	positions []int32 // positions[row] is the 1-based position of row in rows, or 0 if it is absent
}

func (s *rowSet) hasRow(row int) bool { return s.positions[row] != 0 }

func (s *rowSet) addRow(row int) {
	if !s.hasRow(row) {
		s.rows = append(s.rows, row)
		s.positions[row] = int32(len(s.rows))
	}
}

func (s *rowSet) truncateRows(n int) {
	for _, row := range s.rows[n:] {
		s.positions[row] = 0
	}
	s.rows = s.rows[:n]
}

// addRandomRows adds count of the rows getRow(0), …, getRow(n−1) by Floyd's sampling algorithm.
// None of the n rows may be in the set already.
func (s *rowSet) addRandomRows(rng *rand.Rand, count, n int, getRow func(i int) int) {
	for last := n - count; last < n; last++ {
		row := getRow(rng.IntN(last + 1))
		if s.hasRow(row) {
			row = getRow(last)
		}
		s.addRow(row)
	}
}

// rowLists holds lists of row indices in CSR form: list i is rows[starts[i]:starts[i+1]].
type rowLists struct{ starts, rows []int32 }

// newRowLists builds count lists from the entries that forEachEntry yields, in order. It calls forEachEntry twice.
func newRowLists(count int, forEachEntry func(addEntry func(list, row int))) rowLists {
	starts := make([]int32, count+2)
	forEachEntry(func(list, _ int) { starts[list+2]++ })
	for i := 1; i < len(starts); i++ {
		starts[i] += starts[i-1]
	}
	rows := make([]int32, starts[count+1])
	forEachEntry(func(list, row int) {
		rows[starts[list+1]] = int32(row)
		starts[list+1]++
	})
	return rowLists{starts[:count+1], rows}
}

func (l rowLists) getList(i int) []int32 { return l.rows[l.starts[i]:l.starts[i+1]] }

// hasRow reports whether list i, which must be sorted, contains row.
func (l rowLists) hasRow(i, row int) bool {
	_, found := slices.BinarySearch(l.getList(i), int32(row))
	return found
}
