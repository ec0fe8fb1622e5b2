package metric

import (
	"fmt"
	"math"

	"github.com/hinge/hinge/internal/matrix"
	"github.com/hinge/hinge/kernels"
)

// poolBatchCount is the size of the candidate pool for hard negatives, in batches.
const poolBatchCount = 8

// miner holds the scratch memory of HardBatch.
type miner struct {
	distances  matrix.Buffer
	isSelected []bool
	negatives  []int
}

// HardBatch returns a batch with hard negatives, mined as in Song et al.: it fills half of the batch with
// positive pairs, and then adds for each of those anchor rows its nearest negative that is not yet in the batch.
//
// The candidates are a random pool of 8·BatchSize rows, or all rows if there are no more than that.
// embed is called once, and must return the current embeddings of rows, in the same order.
func (s *Sampler) HardBatch(step int, embed func(rows []int) (kernels.Matrix, error)) (Batch, error) {
	s.beginStep(step)
	// Anchors take at most half of the rows, so that negatives remain and differ between steps.
	rowCount := len(s.selected.positions)
	s.source.sampleBatchRows(s.rng, &s.selected, max(min(s.batchSize, rowCount)/2, 2), true)
	anchorCount := len(s.selected.rows)
	s.addCandidatePool(rowCount)

	z, err := embed(s.selected.rows)
	if err != nil {
		return Batch{}, err
	}
	if err := checkLabeled("embeddings", z, s.selected.rows); err != nil {
		return Batch{}, fmt.Errorf("embed was given %d rows: %w", len(s.selected.rows), err)
	}
	if err := s.miner.mineNegatives(s.source, s.selected.rows, z, anchorCount); err != nil {
		return Batch{}, err
	}
	s.selected.truncateRows(anchorCount)
	for _, row := range s.miner.negatives {
		s.selected.addRow(row)
	}
	return s.source.buildBatch(&s.selected), nil
}

// addCandidatePool adds poolBatchCount·batchSize random rows to the selection, or all rowCount rows if that is fewer.
func (s *Sampler) addCandidatePool(rowCount int) {
	poolSize := poolBatchCount * s.batchSize
	for i := range min(poolSize, rowCount) {
		if rowCount > poolSize {
			i = s.rng.IntN(rowCount)
		}
		s.selected.addRow(i)
	}
}

// mineNegatives sets m.negatives to the nearest unselected negative in rows[anchorCount:] of each of rows[:anchorCount]
// that has one. z holds the embeddings of rows.
func (m *miner) mineNegatives(source batchSource, rows []int, z kernels.Matrix, anchorCount int) error {
	const anchorBlockSize = 96
	pool := rows[anchorCount:]
	m.negatives = m.negatives[:0]
	m.isSelected = matrix.Resize(m.isSelected, len(pool))
	clear(m.isSelected)
	for blockStart := 0; blockStart < anchorCount && len(pool) > 0; blockStart += anchorBlockSize {
		distances := kernels.Matrix(m.distances.Matrix(min(anchorBlockSize, anchorCount-blockStart), len(pool)))
		anchors := z.Slice(blockStart, blockStart+distances.Rows)
		if err := kernels.Distances(distances, anchors, z.Slice(anchorCount, z.Rows), kernels.Euclidean); err != nil {
			return err
		}
		for i := range distances.Rows {
			best, minDistance := -1, float32(math.Inf(1))
			for j, distance := range distances.Row(i) {
				if distance < minDistance && !m.isSelected[j] && source.isNegative(rows[blockStart+i], pool[j]) {
					best, minDistance = j, distance
				}
			}
			if best >= 0 {
				m.isSelected[best] = true
				m.negatives = append(m.negatives, pool[best])
			}
		}
	}
	return nil
}
