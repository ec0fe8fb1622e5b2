package pairwise

import (
	"math/bits"

	"github.com/hinge/hinge/asm"
	"github.com/hinge/hinge/internal/matrix"
	"github.com/hinge/hinge/internal/tile"
)

// strategy selects the register-tile kernel. Each of the last three is slower than the one before it, and tolerates more
// cancellation. A band starts with the fastest, and advances when too many pairs of a strip must be recomputed.
type strategy int

const (
	byDots strategy = iota
	byExpansion
	byShortExpansion // with chunks of half the depth
	byDifferences
)

// Recomputing one pair costs about as much as seven pairs on the register tile. A slower strategy wins once more than one pair in
// shortExpansionRatio, or in differencesRatio, must be recomputed.
const shortExpansionRatio, differencesRatio = 128, 8

func chooseInitialStrategy(rows *Operand, opts BlockOptions) strategy {
	switch {
	case opts.Metric == Dot:
		return byDots
	case len(rows.SquaredNorms) == 0:
		return byDifferences
	case opts.BatchInvariant && opts.Metric != Cosine:
		return byShortExpansion
	}
	return byExpansion
}

// strip is one row of register tiles, whose top left corner is (row, col) of the block. It has no pointer to the Block: that is on
// the heap, so escape analysis would move the caller's rows there too.
type strip struct {
	BlockOptions
	dst                         matrix.Matrix
	a, b                        *Operand
	row, col, rows, cols, depth int
}

// computeDistances fills the strip with the current strategy, and returns the strategy for the next strip.
func (s *strip) computeDistances(b *Block, current strategy) strategy {
	switch current {
	case byDots:
		s.computeDots(&s.a.Rows, s.getPanels(&b.panels, &b.hasPanels, &s.b.Rows), s.depth, dotChunkDepth)
		return current
	case byDifferences:
		s.computeDifferences(b)
		return current
	}
	s.computeExpansion(b, dotChunkDepth>>(current-byExpansion))
	inaccurateCount, fullMask := 0, getFullMask()
	for _, word := range b.accurateMasks[:s.rows*s.countMaskWords()] {
		if word != fullMask {
			inaccurateCount += bits.OnesCount64(word ^ fullMask)
		}
	}
	if inaccurateCount == 0 {
		return current
	}
	// A narrow strip lies at the diagonal or at the edge, and is not representative of the next.
	pairs := s.rows * s.cols
	isAdaptive := !s.BatchInvariant && s.cols >= 4*matrix.CacheLineFloats
	if isAdaptive && inaccurateCount*differencesRatio > pairs {
		s.computeDifferences(b)
		return current + 1
	}
	s.recomputeInaccuratePairs(b)
	if isAdaptive && inaccurateCount*shortExpansionRatio > pairs && s.Metric != Cosine {
		return byShortExpansion
	}
	return current
}

// getPanels returns the panels of m from the strip's first column on. It packs m into p unless *isPacked.
func (s *strip) getPanels(p *tile.Panels, isPacked *bool, m *matrix.Matrix) []float32 {
	if !*isPacked {
		p.PackTransposed(*m)
		*isPacked = true
	}
	panel := s.col & -asm.PanelWidth()
	return p.Data[panel*s.depth+s.col-panel:]
}

func (s *strip) computeDots(a *matrix.Matrix, panels []float32, depth, chunkDepth int) {
	width := asm.PanelWidth()
	for k := 0; k < depth; k += chunkDepth {
		asm.MultiplyStrip(s.dst.DataAt(s.row, s.col), s.dst.Stride, a.DataAt(s.row, k), a.Stride, 1, panels[k*width:], width, width*s.depth,
			s.rows, s.cols, min(chunkDepth, depth-k), k > 0)
	}
}

func (s *strip) computeDifferences(b *Block) {
	a, panels := &s.a.Rows, s.getPanels(&b.panels, &b.hasPanels, &s.b.Rows)
	width, chunkDepth := asm.PanelWidth(), differenceChunkDepth
	if s.Metric == Cosine {
		chunkDepth = dotChunkDepth
	}
	for k := 0; k < s.depth; k += chunkDepth {
		isLastChunk := k+chunkDepth >= s.depth
		asm.ComputeDistanceStrip(s.dst.DataAt(s.row, s.col), s.dst.Stride, a.DataAt(s.row, k), a.Stride, panels[k*width:], width*s.depth,
			s.rows, s.cols, min(chunkDepth, s.depth-k), k > 0, isLastChunk && s.Metric == Euclidean)
	}
}

// computeExpansion computes squared distances as S − 2a·b, where S = ‖a‖² + ‖b‖², and sets the bits of the accurate ones
// in b.accurateMasks.
//
// In units of 2^-24·S, the error of the product is at most chunkDepth + chunkCount, that of the norms 7, and that of the
// centring 4. The contract allows 335 units of 2^-24 times the result, of which the final rounding and the square root take 3.
// So a result is accurate if it is at least minFraction·S. Cosine needs no relative accuracy, but small values are recomputed
// so that equal rows give 0.
func (s *strip) computeExpansion(b *Block, chunkDepth int) {
	a, panels := &s.a.Centered, s.getPanels(&b.centeredPanels, &b.hasCenteredPanels, &s.b.Centered)
	width, chunkCount := asm.PanelWidth(), matrix.CeilDiv(s.depth, chunkDepth)
	minFraction := float32(min(chunkDepth, s.depth)+chunkCount+12) / 330
	if s.Metric == Cosine {
		minFraction = 1.0 / 256
	}
	wordsPerRow, lastChunkStart := s.countMaskWords(), (chunkCount-1)*chunkDepth
	b.accurateMasks = matrix.Resize(b.accurateMasks, asm.StripRows()*wordsPerRow)
	for i := range s.rows {
		b.accurateMasks[(i+1)*wordsPerRow-1] = getFullMask()
	}
	s.computeDots(a, panels, lastChunkStart, chunkDepth)
	asm.ComputeExpandedDistanceStrip(s.dst.DataAt(s.row, s.col), s.dst.Stride, a.DataAt(s.row, lastChunkStart), a.Stride, panels[lastChunkStart*width:], width*s.depth,
		s.rows, s.cols, s.depth-lastChunkStart, s.a.SquaredNorms[s.row:], s.b.SquaredNorms[s.col:],
		b.accurateMasks, wordsPerRow, minFraction, lastChunkStart > 0, s.Metric == Euclidean)
}

// countMaskWords returns the words of accurateMasks per row. A word has 16 bits for each of four vectors.
func (s *strip) countMaskWords() int { return (s.cols-1)>>bits.TrailingZeros(uint(4*asm.Lanes())) + 1 }

func getFullMask() uint64 { return (1<<asm.Lanes() - 1) * 0x0001_0001_0001_0001 }

// recomputeInaccuratePairs recomputes, by direct differences, the required pairs whose bit in b.accurateMasks is clear.
func (s *strip) recomputeInaccuratePairs(b *Block) {
	wordsPerRow, lanes, fullMask := s.countMaskWords(), asm.Lanes(), getFullMask()
	cols := &s.b.Rows
	for i := range s.rows {
		row, out := s.a.Rows.DataAt(s.row+i, 0)[:s.depth], s.dst.DataAt(s.row+i, s.col)
		for k, word := range b.accurateMasks[i*wordsPerRow:][:wordsPerRow] {
			for inaccurateBits := word ^ fullMask; inaccurateBits != 0; inaccurateBits &= inaccurateBits - 1 {
				bit := bits.TrailingZeros64(inaccurateBits)
				j := (4*k+bit>>4)*lanes + bit&15
				if j >= s.cols || s.UpperTriangle && s.col+j < s.DiagonalOffset+s.row+i {
					continue
				}
				if col := cols.Data[(s.col+j)*cols.Stride:]; s.depth <= maxPairLength {
					out[j] = asm.ComputeSquaredDistance(row, col)
				} else {
					out[j] = sumInChunks(row, col, false)
				}
				if s.Metric == Euclidean {
					out[j] = computeSqrt32(out[j])
				}
			}
		}
	}
}
