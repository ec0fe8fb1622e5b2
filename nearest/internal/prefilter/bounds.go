package prefilter

import (
	"math"

	"github.com/hinge/hinge/internal/pairwise"
)

// A row is pruned if step·I + u·base + w·errorBound < limit, where I is the integer dot product of the row's and the query's
// codes. This file computes the row's terms (step, base, errorBound) and the query's (u, w, limit).

const (
	// contractError is twice the error that the numerical contract allows a distance: relative or absolute, by metric.
	contractError = 2e-5
	// termRounding covers the float32 arithmetic of the pruning test, relative to the squares in it.
	termRounding = 0x1p-18
	// unitRounding covers the rounding error of normalising a row.
	unitRounding = 0x1p-21
)

// computeRowTerms writes step, base and errorBound to dst, and returns an upper bound on the row's distance from the centroid.
// For Cosine, a zero row is treated as a unit vector along an extra axis.
func (qz *Quantizer) computeRowTerms(dst []uint32, l level, x codeStats, isZeroRow bool) (radius float64) {
	if isZeroRow {
		x.reconstructedNorm, x.minNorm = math.Hypot(x.reconstructedNorm, 1), math.Hypot(x.minNorm, 1-sumRounding)
	}
	var base float64
	switch {
	case qz.metric == pairwise.Dot:
		x.errorBound += contractError * (x.reconstructedNorm + x.errorBound + qz.centroidNorm)
		base = x.reconstructedNorm
	case l.nibbles:
		base = x.minNorm * x.minNorm / 2
	case qz.metric == pairwise.Cosine:
		x.errorBound += unitRounding
		fallthrough
	default:
		base = boundHalfSquareDifference(x.reconstructedNorm, x.errorBound)
	}
	for i, term := range [termCount]float64{x.step, base, x.errorBound} {
		dst[i] = math.Float32bits(float32(term))
	}
	return (x.reconstructedNorm + x.errorBound) * (1 + termRounding)
}

// computeQueryTerms writes u, w and limit to dst, so that the test prunes only rows that are above cost under any arithmetic
// within the contract. A NaN cost prunes nothing. For Dot, centroidProduct is query·negatedCentroid.
func (qz *Quantizer) computeQueryTerms(dst []float32, l level, q *codeStats, centroidProduct float64, cost float32) {
	var u, w, limit float64
	switch {
	case qz.metric == pairwise.Dot:
		u, w, limit = q.errorBound, q.reconstructedNorm+q.errorBound, centroidProduct-float64(cost)
	case l.nibbles:
		pivot := q.reconstructedNorm + 2*q.errorBound // near a row's norm, where the bound on q.errorBound·‖row‖ is tight
		u, w = q.errorBound/pivot-1, q.reconstructedNorm
		limit = boundHalfSquareDifference(q.minNorm, qz.costToRadius(cost)) - q.errorBound*pivot/2
	default:
		radius := qz.costToRadius(cost) + q.errorBound
		u, w, limit = -1, radius, boundHalfSquareDifference(q.reconstructedNorm, radius)
	}
	inverse := 1 / q.step
	dst[0], dst[1], dst[2] = float32(u*inverse), float32(w*inverse), float32(limit*inverse)
}

// AreAllAboveCost reports whether the bounding ball of c proves that all its rows are above cost for query i.
func (q *Queries) AreAllAboveCost(c *Codes, i int, cost float32) bool {
	query := &q.levels[len(q.quantizer.levels)-1].stats[i]
	if q.quantizer.metric == pairwise.Dot {
		return (query.reconstructedNorm+query.errorBound)*c.Radius < q.centroidProducts[i]-float64(cost)
	}
	return query.minNorm-c.Radius > q.quantizer.costToRadius(cost)
}

// boundHalfSquareDifference returns a lower bound on (a² − b²)/2 that allows for termRounding.
func boundHalfSquareDifference(a, b float64) float64 {
	return (a*a*(1-termRounding) - b*b*(1+termRounding)) / 2
}

// costToRadius returns a Euclidean distance (between unit rows for Cosine) beyond which the computed distance exceeds cost.
func (qz *Quantizer) costToRadius(cost float32) float64 {
	distance := float64(cost)
	if distance < 0 {
		distance = 0
	}
	switch qz.metric {
	case pairwise.Cosine:
		return math.Sqrt(2*(distance+contractError)) + 2*unitRounding
	case pairwise.SquaredEuclidean:
		distance = math.Sqrt(distance + math.SmallestNonzeroFloat32)
	}
	return distance*(1+contractError) + minErrorBound
}
