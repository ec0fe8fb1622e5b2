package lifted

import (
	"math"

	"github.com/hinge/hinge/asm"
	"github.com/hinge/hinge/internal/matrix"
)

// float64Pairs computes distances between rows in float64, and accumulates their gradient.
type float64Pairs struct {
	e            *Evaluator
	withGradient bool
	cols         int       // including the zero padding that the kernels need
	z, sums      []float64 // by position
	selected     []bool
	// distanceTable has a row for every position if canCacheAllRows, and otherwise one for each member of a group.
	// With hasDistances, it holds all the distances that the selected rows need.
	distanceTable []float64
	hasDistances  bool

	// The current group of selected rows: their values and gradient sums, and for each member an array indexed by position.
	groupValues, groupSums []float64
	pairTypes              [groupRows][]float32
	distances, derivatives [groupRows][]float64
}

// pairVisitor receives the signed, scaled distances from position i to the positions from first on; non-finite entries are
// ignored pairs. It sets the non-zero derivatives of the summed loss with respect to those distances.
type pairVisitor func(i, first int, distances, derivatives []float64)

func (x *float64Pairs) loadRows(e *Evaluator, in *Input, withGradient bool) error {
	n := e.grid.totalRows
	x.e, x.withGradient, x.cols = e, withGradient, matrix.RoundUp(in.Z.Cols, 8)
	x.z, x.sums = matrix.Resize(x.z, n*x.cols), matrix.Resize(x.sums, n*x.cols)
	x.selected = matrix.Resize(x.selected, n)
	x.groupValues, x.groupSums = resizeZeroed(x.groupValues, groupRows*x.cols), resizeZeroed(x.groupSums, groupRows*x.cols)
	x.distanceTable, x.hasDistances = matrix.Resize(x.distanceTable, groupRows*n), false
	if x.canCacheAllRows() {
		x.distanceTable = matrix.Resize(x.distanceTable, (n+groupRows)*n)
	}
	for r := range x.pairTypes {
		x.pairTypes[r], x.derivatives[r] = matrix.Resize(x.pairTypes[r], n), resizeZeroed(x.derivatives[r], n)
	}
	return forEachChunk(e.ctx, n, x.cols, func(from, to int) {
		for position := from; position < to; position++ {
			row, z := int(e.pairs.source[position]), x.getRow(x.z, position)
			matrix.Clear(x.getRow(x.sums, position))
			clear(z[in.Z.Cols:])
			for k, v := range in.getRow(row) {
				z[k] = float64(v)
			}
			for k := 0; k < len(z) && e.Normalize && e.rows.norms[row] > 0; k++ {
				z[k] /= e.rows.norms[row]
			}
		}
	})
}

// canCacheAllRows reports whether a distanceTable with a row for every position fits in the memory budget.
func (x *float64Pairs) canCacheAllRows() bool {
	return len(x.selected) <= cacheFloats/4/len(x.selected)
}

func (x *float64Pairs) getRow(data []float64, position int) []float64 {
	return data[position*x.cols:][:x.cols]
}

// visitPairs passes each pair that has a selected row to visitor once, with a selected row as i. With onlyPositive it may skip
// pairs that are not positive.
func (x *float64Pairs) visitPairs(onlyPositive bool, visitor pairVisitor) {
	var group [groupRows]int
	firstUnvisited := 0 // all positions before it have been visited
	for cursor := 0; cursor < len(x.selected); {
		members := group[:0]
		for ; cursor < len(x.selected) && len(members) < groupRows; cursor++ {
			if x.selected[cursor] {
				matrix.Copy(x.getRow(x.groupValues, len(members)), x.getRow(x.z, cursor))
				members = append(members, cursor)
			}
		}
		if len(members) == 0 {
			return
		}
		for firstUnvisited <= members[0] && x.selected[firstUnvisited] {
			firstUnvisited++
		}
		partners := x.findPartners(members, firstUnvisited, onlyPositive)
		if partners.getLength() == 0 {
			continue
		}
		for r, n := 0, len(x.selected); r < groupRows; r++ {
			x.distances[r] = x.distanceTable[r*n:][:n]
			if r < len(members) && x.canCacheAllRows() {
				x.distances[r] = x.distanceTable[(groupRows+members[r])*n:][:n]
			}
		}
		if !x.hasDistances {
			x.encodePairTypes(members, partners)
			x.computeDistances(partners, members[0], onlyPositive)
		}
		if x.e.ctx.Err() != nil {
			return
		}
		for r, i := range members {
			visitor(i, int(partners.from), x.distances[r][partners.from:partners.to], x.derivatives[r][partners.from:partners.to])
		}
		if x.withGradient {
			x.accumulateGradient(members, partners)
		}
	}
}

func (x *float64Pairs) findPartners(members []int, from int, onlyPositive bool) (partners span) {
	if !onlyPositive {
		return span{int32(from), int32(len(x.selected))}
	}
	for _, i := range members {
		positives, _ := x.e.pairs.findPositivesWithin(i, i, from, len(x.selected))
		partners = partners.extendTo(positives)
	}
	return partners
}

// encodePairTypes sets x.pairTypes to each member's signed distances, as if every distance were 1. A pair of two members is
// assigned to the earlier one.
func (x *float64Pairs) encodePairTypes(members []int, partners span) {
	pairs := &x.e.pairs
	for r, pairTypes := range x.pairTypes {
		matrix.Fill(pairTypes[partners.from:partners.to], ignoredPair)
		if r >= len(members) {
			continue
		}
		i, end := members[r], len(pairTypes)
		if i >= pairs.batchRows {
			end = pairs.batchRows
		}
		for _, part := range [2]span{partners.clipTo(0, min(i, end)), partners.clipTo(i+1, end)} {
			if part.getLength() > 0 {
				matrix.Fill(pairTypes[part.from:part.to], 1)
				pairs.encodePairTypes(i, int(part.from), pairTypes[part.from:part.to])
			}
		}
		for _, earlier := range members[:r] {
			pairTypes[earlier] = ignoredPair
		}
	}
}

// computeDistances sets x.distances for the group whose first member is at position first. It returns early once the context
// is done.
func (x *float64Pairs) computeDistances(partners span, first int, onlyPositive bool) {
	scale, minSquare := x.e.Scale, 0.0
	typeLimit := ignoredPair // a pair is needed if its pairTypes entry is below typeLimit
	if x.e.Normalize {
		minSquare = unitDistanceEpsilon * unitDistanceEpsilon
	}
	if onlyPositive {
		typeLimit = 0
	}
	m, valuesSinceCheck := &x.pairTypes, 0
	for j := int(partners.from); j < int(partners.to); j++ {
		if j < first && x.selected[j] || m[0][j] >= typeLimit && m[1][j] >= typeLimit && m[2][j] >= typeLimit && m[3][j] >= typeLimit {
			for r := range groupRows {
				x.distances[r][j] = math.Inf(1)
			}
			continue
		}
		valuesSinceCheck += x.cols
		if valuesSinceCheck > matrix.MaxValuesPerCall {
			valuesSinceCheck = 0
			if x.e.ctx.Err() != nil {
				return
			}
		}
		var squares, partialSquares [groupRows]float64
		for k, b := 0, x.getRow(x.z, j); k < len(b); k += maxChunkCols {
			asm.ComputeGroupSquaredDistances64(partialSquares[:], x.groupValues[k:], x.cols, b[k:min(k+maxChunkCols, len(b))])
			for r := range partialSquares {
				squares[r] += partialSquares[r]
			}
		}
		for r := range groupRows {
			factor := scale * float64(m[r][j])
			if squares[r] < minSquare {
				factor *= 0
			}
			x.distances[r][j] = factor * math.Sqrt(squares[r])
		}
	}
}

// accumulateGradient adds the gradient for the derivatives that the visitor has set, and then zeroes those derivatives.
func (x *float64Pairs) accumulateGradient(members []int, partners span) {
	scale, d := x.e.Scale, &x.derivatives
	hasTerms := false
	for j := int(partners.from); j < int(partners.to); j++ {
		if d[0][j] == 0 && d[1][j] == 0 && d[2][j] == 0 && d[3][j] == 0 {
			continue
		}
		var w [groupRows]float64
		for r := range groupRows {
			if distance := math.Abs(x.distances[r][j]); distance > 0 && d[r][j] != 0 {
				w[r] = -d[r][j] * scale * (scale / distance)
			}
			d[r][j] = 0
		}
		for k, b := 0, x.getRow(x.z, j); k < len(b); k += maxChunkCols {
			asm.AddGroupPairGradients64(x.groupSums[k:], x.groupValues[k:], x.cols, x.getRow(x.sums, j)[k:], b[k:min(k+maxChunkCols, len(b))], w[0], w[1], w[2], w[3])
		}
		hasTerms = true
		if x.cols > matrix.MaxValuesPerCall/4 && x.e.ctx.Err() != nil {
			return
		}
	}
	for r := 0; r < len(members) && hasTerms; r++ {
		sums, groupSums := x.getRow(x.sums, members[r]), x.getRow(x.groupSums, r)
		for k, sum := range groupSums {
			sums[k], groupSums[k] = sums[k]+sum, 0
		}
	}
}

// writeGradient sets grad to factor times x.sums, backpropagated through the normalisation if there is one.
func (x *float64Pairs) writeGradient(grad matrix.Matrix, factor float64) error {
	return forEachChunk(x.e.ctx, grad.Rows, x.cols, func(from, to int) {
		for position := from; position < to; position++ {
			row, sums, z := int(x.e.pairs.source[position]), x.getRow(x.sums, position), x.getRow(x.z, position)
			radial, factor := 0.0, factor
			if x.e.Normalize {
				factor *= x.e.rows.getInverseNorm(row)
				for k, sum := range sums {
					radial += sum * z[k]
				}
			}
			for k, out := 0, grad.Row(row); k < len(out); k++ {
				out[k] = float32((sums[k] - radial*z[k]) * factor)
			}
		}
	})
}
