package lifted

import (
	"math"

	"github.com/hinge/hinge/internal/matrix"
)

// unitDistanceEpsilon is the distance below which two unit vectors count as equal: float64 rounding dominates their difference.
const unitDistanceEpsilon = 1e-12

// float64Evaluator is the float64 fallback. Only rows with an active or nearly active pair cost n·d operations each.
type float64Evaluator struct {
	float64Pairs
	// By position: the sum over the row's negatives, and for Generalized over its positives; its log-sum-exp, or NaN if the row is
	// not selected; and the derivative of the summed loss with respect to that log-sum-exp.
	negative, positive                 []onlineLogSumExp
	rowLogSumExp, rowLogSumExpGradient []float64
}

// onlineLogSumExp holds Σ e^x as e^maxExponent·sum and, for HardMax, the position argmax of the partner with the maximum x.
type onlineLogSumExp struct {
	maxExponent, sum float64
	argmax           int
	coefficient      float64 // the derivative of the loss with respect to the distance of a term whose x is maxExponent
}

func (s *onlineLogSumExp) computeLog() float64 { return s.maxExponent + math.Log(s.sum) }

// tryFastExp approximates e^x, for x ≤ 0 in a sum that has a term of 1. ok is true if x < −50, where the term is negligible, or
// x > −1e-4, where a cubic suffices. Most terms that reach the fallback qualify, and unlike math.Exp this function is inlined.
func tryFastExp(x float64) (e float64, ok bool) {
	if x < -50 {
		return 0, true
	}
	return 1 + x + x*x*(0.5+x*(1.0/6)), x > -1e-4
}

// evaluateFloat64 is Evaluate in float64. With usePrefilter, e.rowLogSumExp is valid, and is used to skip inactive pairs.
func (e *Evaluator) evaluateFloat64(grad matrix.Matrix, in *Input, usePrefilter bool) (result Result, err error) {
	x, n := &e.fallback, e.grid.totalRows
	if err := x.loadRows(e, in, grad.Rows > 0); err != nil {
		return Result{}, err
	}
	x.negative, x.positive = matrix.Resize(x.negative, n), matrix.Resize(x.positive, n)
	x.rowLogSumExp, x.rowLogSumExpGradient = matrix.Resize(x.rowLogSumExp, n), resizeZeroed(x.rowLogSumExpGradient, n)
	for i := range n {
		x.selected[i] = i < e.grid.batchRows
		x.negative[i] = onlineLogSumExp{maxExponent: math.Inf(-1)}
		x.positive[i] = onlineLogSumExp{maxExponent: math.Inf(-1)}
	}
	if e.Form == Generalized {
		x.computeRowLogSumExp()
		result = x.scoreAnchors()
	} else {
		x.selectActiveRows(usePrefilter)
		x.computeRowLogSumExp()
		result = x.scorePairs()
	}
	if grad.Rows > 0 {
		x.backpropagateLogSumExp()
	}
	if err := e.ctx.Err(); err != nil {
		return Result{}, err
	}
	if result.Pairs == 0 {
		return Result{}, ErrNoNegative
	}
	result.Loss /= float64(result.Pairs)
	return result, x.writeGradient(grad, 1/float64(result.Pairs))
}

// isPositive reports whether a signed distance belongs to a positive pair.
func isPositive(signed float64) bool { return hasSign(signed, 1<<63) }

// selectActiveRows selects the rows that have a positive pair which may be active.
func (x *float64Evaluator) selectActiveRows(usePrefilter bool) {
	e := x.e
	mayBeActive := func(i, j int, distance float64) bool {
		estimate, _ := x.combineLogSumExp(float64(e.rowLogSumExp[i])/e.logSumExpScale, float64(e.rowLogSumExp[j])/e.logSumExpScale)
		return !(distance+e.Margin+estimate < -1e-4*(distance+e.computeCommonMagnitude()))
	}
	x.visitPairs(true, func(i, first int, distances, _ []float64) {
		for k, signed := range distances {
			if j := first + k; isPositive(signed) && (!usePrefilter || mayBeActive(i, j, -signed)) {
				x.rowLogSumExpGradient[i], x.rowLogSumExpGradient[j] = 1, 1
			}
		}
	})
	x.selectRowsWithGradient()
	matrix.Clear(x.rowLogSumExpGradient)
}

func (x *float64Evaluator) selectRowsWithGradient() {
	for i := range x.selected {
		x.selected[i] = x.rowLogSumExpGradient[i] > 0
	}
}

// forEachPairType calls do for each pair type that contributes terms e^−signed, with that type's sums and sign bit.
func (x *float64Evaluator) forEachPairType(do func(sums []onlineLogSumExp, sign uint64)) {
	do(x.negative, 0)
	if x.e.Form == Generalized {
		do(x.positive, 1<<63)
	}
}

// hasSign reports whether a signed distance is finite and has the given sign bit.
func hasSign(signed float64, sign uint64) bool {
	const infinity = 0x7ff << 52
	return math.Float64bits(signed)^sign < infinity
}

func (x *float64Evaluator) computeRowLogSumExp() {
	x.visitPairs(false, func(i, first int, distances, _ []float64) {
		x.forEachPairType(func(sums []onlineLogSumExp, sign uint64) {
			addTerms(&sums[i], sums[first:], i, first, distances, sign, x.e.Form == HardMax)
		})
	})
	x.hasDistances = x.canCacheAllRows()
	for i, selected := range x.selected {
		x.rowLogSumExp[i] = math.NaN()
		if selected {
			x.rowLogSumExp[i] = x.negative[i].computeLog()
		}
	}
}

// addTerms adds the term of each of row i's pairs to rowSum and to the partner's sum. With maxOnly (HardMax), only the
// maximum term is kept.
func addTerms(rowSum *onlineLogSumExp, partners []onlineLogSumExp, i, first int, distances []float64, sign uint64, maxOnly bool) {
	for k, signed := range distances {
		if !hasSign(signed, sign) {
			continue
		}
		partnerSum := &partners[k]
		if e, ok := tryFastExp(-signed - rowSum.maxExponent); ok && -signed <= rowSum.maxExponent && !maxOnly {
			rowSum.sum += e
		} else {
			rowSum.addTerm(-signed, first+k, maxOnly)
		}
		if e, ok := tryFastExp(-signed - partnerSum.maxExponent); ok && -signed <= partnerSum.maxExponent && !maxOnly {
			partnerSum.sum += e
		} else {
			partnerSum.addTerm(-signed, i, maxOnly)
		}
	}
}

func (s *onlineLogSumExp) addTerm(x float64, partner int, maxOnly bool) {
	switch {
	case maxOnly && x > s.maxExponent:
		s.maxExponent, s.sum, s.argmax = x, 1, partner
	case maxOnly:
	case x > s.maxExponent:
		s.maxExponent, s.sum = x, s.sum*math.Exp(s.maxExponent-x)+1
	default:
		s.sum += math.Exp(x - s.maxExponent)
	}
}

// combineLogSumExp returns log(e^a + e^b), or for HardMax max(a, b), and its derivative with respect to a.
func (x *float64Evaluator) combineLogSumExp(a, b float64) (logSumExp, fraction float64) {
	var e float64
	if x.e.Form == Smooth && !math.IsInf(min(a, b), -1) {
		e = math.Exp(-math.Abs(a - b))
	}
	fraction = 1 / (1 + e)
	if a < b {
		fraction *= e
	}
	return max(a, b) + math.Log1p(e), fraction
}

func (x *float64Evaluator) scorePairs() Result {
	result := Result{Pairs: x.e.pairs.positiveCount}
	x.visitPairs(true, func(i, first int, distances, derivatives []float64) {
		for k, signed := range distances {
			if !isPositive(signed) {
				continue
			}
			j := first + k
			logSumExp, fraction := x.combineLogSumExp(x.rowLogSumExp[i], x.rowLogSumExp[j])
			if h := -signed + x.e.Margin + logSumExp; h > 0 {
				result.Loss += h * h / 2
				result.Active++
				x.rowLogSumExpGradient[i] += h * fraction
				x.rowLogSumExpGradient[j] += h * (1 - fraction)
				derivatives[k] = h
			}
		}
	})
	return result
}

func (x *float64Evaluator) scoreAnchors() (result Result) {
	for i := range x.e.grid.batchRows {
		score := x.positive[i].computeLog() + x.e.Margin + x.rowLogSumExp[i]
		if math.IsInf(score, -1) {
			continue
		}
		result.Pairs++
		if score > 0 {
			result.Loss += score
			result.Active++
			x.rowLogSumExpGradient[i] = 1
		}
	}
	return result
}

// backpropagateLogSumExp distributes each row's rowLogSumExpGradient over its pairs, in proportion to their terms in the row's sum.
func (x *float64Evaluator) backpropagateLogSumExp() {
	if !x.hasDistances {
		x.selectRowsWithGradient()
	}
	x.forEachPairType(func(sums []onlineLogSumExp, sign uint64) {
		for i, derivative := range x.rowLogSumExpGradient[:len(sums)] {
			sums[i].coefficient = math.Copysign(derivative/max(sums[i].sum, 1), math.Float64frombits(sign^1<<63))
			if derivative == 0 {
				sums[i].maxExponent = math.Inf(1) // the row's sum may be incomplete; this makes all its terms 0
			}
		}
	})
	x.visitPairs(false, func(i, first int, distances, derivatives []float64) {
		x.forEachPairType(func(sums []onlineLogSumExp, sign uint64) {
			if x.e.Form == HardMax {
				backpropagateMax(derivatives, &sums[i], sums[first:], i, first, distances)
			} else {
				backpropagateSoftmax(derivatives, &sums[i], sums[first:], distances, sign)
			}
		})
	})
}

func backpropagateSoftmax(derivatives []float64, rowSum *onlineLogSumExp, partners []onlineLogSumExp, distances []float64, sign uint64) {
	for k, signed := range distances {
		if !hasSign(signed, sign) {
			continue
		}
		partnerSum := &partners[k]
		rowTerm, rowOK := tryFastExp(-signed - rowSum.maxExponent)
		if !rowOK {
			rowTerm = math.Exp(-signed - rowSum.maxExponent)
		}
		partnerTerm, partnerOK := tryFastExp(-signed - partnerSum.maxExponent)
		if !partnerOK {
			partnerTerm = math.Exp(-signed - partnerSum.maxExponent)
		}
		derivatives[k] = rowSum.coefficient*rowTerm + partnerSum.coefficient*partnerTerm
	}
}

func backpropagateMax(derivatives []float64, rowSum *onlineLogSumExp, partners []onlineLogSumExp, i, first int, distances []float64) {
	for k, signed := range distances {
		if hasSign(signed, 0) && rowSum.argmax == first+k {
			derivatives[k] += rowSum.coefficient
		}
		if hasSign(signed, 0) && partners[k].argmax == i {
			derivatives[k] += partners[k].coefficient
		}
	}
}
