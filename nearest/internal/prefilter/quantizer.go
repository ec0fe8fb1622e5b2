// Package prefilter prunes the rows of an exact nearest-neighbour search with scalar-quantized codes. It is the filter step of
// filter-and-refine: the quantization error of every row is bounded, so there are no false negatives.
//
// A Quantizer encodes rows at a cascade of levels, from coarse (int4, or PCA then int8) to fine (int8). Level 0 is stored
// in panels, which a query scans. Later levels are stored as one record per row, and are read only for surviving candidates.
//
// A cost is a distance or, for Dot, the negated product. Marks are a bitset in which a set bit means a pruned row.
// docs/search-proofs.md has the proofs.
package prefilter

import (
	"math"

	"github.com/hinge/hinge/asm"
	"github.com/hinge/hinge/internal/isa"
	"github.com/hinge/hinge/internal/matrix"
	"github.com/hinge/hinge/internal/pairwise"
	"github.com/hinge/hinge/internal/tile"
	"github.com/hinge/hinge/internal/vector"
)

// MarkBits is the number of rows per word of marks. It is a multiple of PanelWidth on every ISA.
const MarkBits = 64

// MaxLevels is the maximum number of levels of a Quantizer.
const MaxLevels = 3

// termCount is the number of float32 terms that follow a row's codes: step, base and errorBound.
const termCount = 3

// IsAvailable reports whether rows of cols values can be prefiltered. The active ISA must multiply int8 faster than float32.
func IsAvailable(cols int) bool {
	return cols > 0 && cols <= pairwise.MaxTileDepth && (isa.HasInt8Dot[isa.Active] || isa.Active == isa.AVX2 || isa.Active == isa.AVX512)
}

// codeFormat holds everything besides the Quantizer that determines the codes. Saved indexes store it.
type codeFormat struct {
	Revision, PanelWidth, ByteBias uint8
	Int8Dot                        bool
}

// formatRevision must change whenever the meaning of codes, their terms or a serialised Quantizer changes.
const formatRevision = 1

func getActiveFormat() codeFormat {
	return codeFormat{formatRevision, uint8(asm.PanelWidth()), uint8(asm.ByteBias()), isa.HasInt8Dot[isa.Active]}
}

// level is one stage of the cascade. It quantizes every value or, with pca, the leading components and the residual's norm.
type level struct {
	words        int
	pca, nibbles bool
}

func newInt8Level(cols int) level { return level{words: matrix.CeilDiv(cols, 4)} }
func newInt4Level(cols int) level { return level{words: matrix.CeilDiv(cols, 8), nibbles: true} }

// recordWords returns the number of words per row, including its terms.
func (l level) recordWords() int { return l.words + termCount }

// queryWords returns the number of words per query, whose codes are always int8.
func (l level) queryWords() int {
	if l.nibbles {
		return 2 * l.words
	}
	return l.words
}

func (l level) componentCount() int {
	if !l.pca {
		return 0
	}
	return 4*l.words - 1
}

// Quantizer defines how rows are encoded. Its bounds are valid for any rows, and tight for rows like its training sample.
// It is immutable.
type Quantizer struct {
	format codeFormat
	metric pairwise.Metric
	levels []level

	negatedCentroid []float32
	centroidNorm    float64

	basis              matrix.Matrix
	panels             tile.Panels // of the basis
	orthogonalityError float64     // an upper bound on ‖basis·basisᵀ − I‖
	// residualFraction is the fraction of the training rows' variance that the components of level 0 do not explain.
	residualFraction float64
}

// withLevels returns a copy of qz with the given levels, and only the basis rows that they need.
func (qz *Quantizer) withLevels(levels ...level) *Quantizer {
	result := &Quantizer{
		format: qz.format, metric: qz.metric, levels: levels, negatedCentroid: qz.negatedCentroid,
		orthogonalityError: qz.orthogonalityError, residualFraction: qz.residualFraction,
	}
	result.centroidNorm = math.Sqrt(computeSquaredNorm(qz.negatedCentroid))
	components := 0
	for _, l := range levels {
		components = max(components, l.componentCount())
	}
	if components > 0 {
		result.basis = qz.basis.Slice(0, components)
		result.basis.Data = matrix.Clone(result.basis.Data[:components*len(qz.negatedCentroid)])
		result.panels.PackTransposed(result.basis)
	}
	return result
}

// IsActive reports whether qz is non-nil and was built for the active ISA.
func (qz *Quantizer) IsActive() bool { return qz != nil && qz.format == getActiveFormat() }

// ComputeCentroidDistance returns a value that orders quantizers by their centroids' distance from query.
// It omits terms that depend only on query, and is a heuristic, not a bound.
func (qz *Quantizer) ComputeCentroidDistance(query []float32) float64 {
	product := vector.Dot64(query, qz.negatedCentroid)
	if qz.metric == pairwise.Cosine || qz.metric == pairwise.Dot {
		return product
	}
	return 2*product + qz.centroidNorm*qz.centroidNorm
}

// LevelCount returns the number of levels.
func (qz *Quantizer) LevelCount() int { return len(qz.levels) }

// RecordBytes returns the size in bytes of one row at level.
func (qz *Quantizer) RecordBytes(level int) int { return 4 * qz.levels[level].recordWords() }

// FirstStripLevel returns the first level that MarkStrip supports, which excludes int4.
func (qz *Quantizer) FirstStripLevel() int {
	if qz.levels[0].nibbles {
		return 1
	}
	return 0
}
