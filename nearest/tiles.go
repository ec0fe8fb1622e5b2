package nearest

import (
	"math"

	"github.com/hinge/hinge/internal/matrix"
	"github.com/hinge/hinge/internal/pairwise"
	"github.com/hinge/hinge/internal/vector"
)

// minTileQueries is the minimum number of queries that amortises packing the rows for tiles.
const minTileQueries = 12

func (s *searcher) shouldUseTiles(queryCount int) bool {
	return queryCount >= minTileQueries && s.cols <= pairwise.MaxTileDepth
}

// forEachTileRow calls visit with the distances from each of queries [first, end) to subranges of rows, computed by float32 tiles.
// They meet the numerical contract, but are rounded differently from the distances that a search returns.
func (s *searcher) forEachTileRow(first, end int, rows slotRange, visit func(i int, rows slotRange, distances []float32)) {
	// The caller checks the context.
	_ = s.engine.Sweep(s.ctx, s.queryGroup.Slice(first, end), rows.getSource(), s.metric, func(top, left int, band matrix.Matrix) {
		for i := 0; i < band.Rows && s.ctx.Err() == nil; i++ {
			visit(first+top+i, rows.sliceRange(left, band.Cols), band.DataAt(i, 0)[:band.Cols])
		}
	})
}

// pruneWithTiles refines the rows that the tiles' distances do not prune.
func (s *searcher) pruneWithTiles(first, end int, rows slotRange) {
	var maxRowNorm float64
	if s.metric == pairwise.Dot {
		source := rows.getSource()
		maxRowNorm = computeMaxRowNorm(source.View(&s.widened, 0, rows.size))
	}
	s.forEachTileRow(first, end, rows, func(i int, chunk slotRange, distances []float32) {
		if s.isTopKFinal(i, chunk) {
			return
		}
		// The contract lets two computations of one distance differ by 2e-5 of scale.
		tolerance := 2.1e-5
		if s.topKs[i].threshold == maxSortKey {
			tolerance *= 2 // a limit derived from tile distances incurs the error twice: to the implied threshold, and back
		}
		cost := max(float64(s.computeCostLimit(i, chunk.segment, distances)), -math.MaxFloat32)
		scale := math.Abs(cost)
		switch s.metric {
		case pairwise.SquaredEuclidean:
			scale *= 2
		case pairwise.Cosine:
			scale = 1
		case pairwise.Dot:
			scale = math.Sqrt(vector.Dot64(s.queryGroup.Row(i), s.queryGroup.Row(i))) * maxRowNorm
		}
		s.markAboveLimit(distances, float32(cost+tolerance*scale+8*math.SmallestNonzeroFloat32))
		s.selectCandidates(s.marks, chunk)
		s.refineCandidates(i, chunk.segment, noRefineLevel)
	})
}

// computeMaxRowNorm returns the largest norm of a finite row.
func computeMaxRowNorm(rows matrix.Matrix) float64 {
	maxSquaredNorm := 0.0
	for i := range rows.Rows {
		if squaredNorm := vector.Dot64(rows.Row(i), rows.Row(i)); squaredNorm > maxSquaredNorm && !math.IsInf(squaredNorm, 1) {
			maxSquaredNorm = squaredNorm
		}
	}
	return math.Sqrt(maxSquaredNorm)
}
