package reference

import (
	"cmp"
	"math"
	"slices"
)

// Relation classifies a pair of rows.
type Relation int

// The values of Relation.
const (
	Unrelated Relation = iota
	Positive
	Negative
)

// Form has the values of hinge.Form.
type Form int

// The values of Form.
const (
	Smooth Form = iota
	HardMax
	Generalized
)

// Lifted holds the parameters and inputs of one evaluation of the lifted structured loss.
type Lifted struct {
	Margin    float64
	Scale     float64 // 0 means 1
	Form      Form
	Normalize bool
	// Rows holds the Batch rows of the batch, followed by those of the memory bank, if any.
	Rows     [][]float64
	Batch    int
	Relation func(i, j int) Relation
}

// LiftedValue is the result of Lifted.Evaluate.
type LiftedValue struct {
	Loss          float64
	Gradient      [][]float64 // with respect to the batch rows
	Pairs, Active int64
	// BorderlineCount counts the hinge terms within rounding error of 0, relative to MaxDistance. Each may be active or not.
	BorderlineCount int64
	// MaxDistance is the largest scaled distance between two rows.
	MaxDistance float64
	// IsNonsmooth reports that a maximum is tied within the distance tolerance, so other subgradients are also valid.
	IsNonsmooth bool
	// maxGradientGain is the largest factor by which Scale and normalisation multiply a row's gradient.
	maxGradientGain float64
	// roundingError sums the rounding bounds of the hinge terms that are 0 to float64 precision.
	roundingError float64
}

type liftedState struct {
	Lifted
	LiftedValue
	distance, distanceGradient [][]float64 // distanceGradient[i][j] is ∂(summed loss)/∂distance[i][j]
}

// term is the exponent sign·D(i, j) + shift.
type term struct {
	i, j        int
	sign, shift float64
}

// Evaluate computes the loss and its gradient, one pair at a time.
func (l Lifted) Evaluate() LiftedValue {
	s := liftedState{Lifted: l, maxGradientGain: 1}
	scale := cmp.Or(l.Scale, 1)
	rows, norms := l.Rows, make([]float64, len(l.Rows))
	if l.Normalize {
		rows = nil
		for i, row := range l.Rows {
			norms[i] = computeDistance(row, make([]float64, len(row)))
			normalized := slices.Clone(row)
			for k := 0; k < len(row) && norms[i] > 0; k++ {
				normalized[k] /= norms[i]
				s.maxGradientGain = max(s.maxGradientGain, 1/norms[i])
			}
			rows = append(rows, normalized)
		}
	}
	for i := range rows {
		s.distance = append(s.distance, make([]float64, len(rows)))
		s.distanceGradient = append(s.distanceGradient, make([]float64, len(rows)))
		for j := range rows {
			if d := computeDistance(rows[i], rows[j]); d >= 1e-12 || !l.Normalize {
				s.distance[i][j] = scale * d
			}
			s.MaxDistance = max(s.MaxDistance, s.distance[i][j])
		}
	}
	for i := range l.Batch {
		if l.Form == Generalized {
			s.addAnchor(i)
			continue
		}
		for j := i + 1; j < len(rows); j++ {
			if s.getRelation(i, j) == Positive {
				s.addPair(i, j)
			}
		}
	}
	s.maxGradientGain *= scale
	pairCount := float64(max(s.Pairs, 1))
	s.Loss /= pairCount
	for i := range l.Batch {
		g := make([]float64, len(rows[i]))
		for j := range rows {
			for k := 0; k < len(g) && s.distance[i][j] > 0; k++ {
				g[k] += (s.distanceGradient[i][j] + s.distanceGradient[j][i]) / pairCount * scale * (scale * (rows[i][k] - rows[j][k]) / s.distance[i][j])
			}
		}
		if l.Normalize {
			backpropagateNormalization(g, rows[i], norms[i])
		}
		s.Gradient = append(s.Gradient, g)
	}
	return s.LiftedValue
}

func computeDistance(a, b []float64) float64 {
	var sum float64
	for k := range a {
		sum += (a[k] - b[k]) * (a[k] - b[k])
	}
	return math.Sqrt(sum)
}

// backpropagateNormalization converts g, the gradient with respect to normalized = z/norm, to that with respect to z.
func backpropagateNormalization(g, normalized []float64, norm float64) {
	if norm == 0 {
		clear(g)
		return
	}
	var radialComponent float64
	for k := range g {
		radialComponent += g[k] * normalized[k]
	}
	for k := range g {
		g[k] = (g[k] - radialComponent*normalized[k]) / norm
	}
}

func (s *liftedState) getRelation(i, j int) Relation {
	if i == j || min(i, j) >= s.Batch {
		return Unrelated
	}
	return s.Relation(i, j)
}

// listTerms returns the exponents for the rows that have the relation kind to row i.
func (s *liftedState) listTerms(i int, kind Relation) (terms []term) {
	for j := range s.distance {
		switch {
		case s.getRelation(i, j) != kind:
		case kind == Negative:
			terms = append(terms, term{i, j, -1, s.Margin})
		default:
			terms = append(terms, term{i, j, 1, 0})
		}
	}
	return terms
}

// reduceTerms returns the log-sum-exp of terms (the maximum for HardMax), and a function that backpropagates
// a derivative to their distances.
func (s *liftedState) reduceTerms(terms []term) (value float64, backward func(derivative float64)) {
	// The margin is added last, because it would absorb tiny distances.
	exponents := make([]float64, len(terms))
	for k, t := range terms {
		exponents[k] = t.sign * s.distance[t.i][t.j]
	}
	maxExponent := slices.Max(exponents)
	var total float64
	for _, exponent := range exponents {
		total += math.Exp(exponent - maxExponent)
	}
	if s.Form != HardMax {
		return terms[0].shift + maxExponent + math.Log(total), func(derivative float64) {
			for k, t := range terms {
				s.distanceGradient[t.i][t.j] += t.sign * derivative * math.Exp(exponents[k]-maxExponent) / total
			}
		}
	}
	return terms[0].shift + maxExponent, func(derivative float64) {
		best := slices.Index(exponents, maxExponent)
		s.distanceGradient[terms[best].i][terms[best].j] -= derivative
		for k, exponent := range exponents {
			s.IsNonsmooth = s.IsNonsmooth || k != best && maxExponent-exponent <= -2e-5*maxExponent
		}
	}
}

func (s *liftedState) countBorderlineHinge(h float64) {
	if math.Abs(h) <= 1e-5*(s.MaxDistance+math.Abs(s.Margin)+1) {
		s.BorderlineCount++
	}
}

// addPair adds the Smooth or HardMax loss of the positive pair (i, j).
func (s *liftedState) addPair(i, j int) {
	s.Pairs++
	negatives := append(s.listTerms(i, Negative), s.listTerms(j, Negative)...)
	if len(negatives) == 0 {
		return
	}
	negativeTerm, backward := s.reduceTerms(negatives)
	h := s.distance[i][j] + negativeTerm
	s.countBorderlineHinge(h)
	if rounding := 1e-14 * (s.distance[i][j] + math.Abs(s.Margin)); math.Abs(h) <= rounding {
		s.roundingError += rounding
	}
	if h > 0 {
		s.Active++
		s.Loss += h * h / 2
		s.distanceGradient[i][j] += h
		backward(h)
	}
}

// addAnchor adds the Generalized loss of anchor row i.
func (s *liftedState) addAnchor(i int) {
	positives, negatives := s.listTerms(i, Positive), s.listTerms(i, Negative)
	if len(positives) == 0 || len(negatives) == 0 {
		return
	}
	s.Pairs++
	positiveTerm, backwardPositives := s.reduceTerms(positives)
	negativeTerm, backwardNegatives := s.reduceTerms(negatives)
	s.IsNonsmooth = s.IsNonsmooth || math.Abs(positiveTerm+negativeTerm) <= 1e-5*(1+math.Abs(positiveTerm))
	s.countBorderlineHinge(positiveTerm + negativeTerm)
	if positiveTerm+negativeTerm > 0 {
		s.Active++
		s.Loss += positiveTerm + negativeTerm
		backwardPositives(1)
		backwardNegatives(1)
	}
}

// ComputeErrorRatios returns the errors of loss and of its gradient, each divided by the contract's tolerance.
// A ratio that is above 1 or NaN violates the contract.
func (v LiftedValue) ComputeErrorRatios(loss float64, getGradientRow func(i int) []float32) (lossRatio, gradientRatio float64) {
	toleranceFactor := max(1, v.MaxDistance/300)
	lossRatio = math.Abs(loss-v.Loss) / (1e-5 * toleranceFactor * max(1, v.Loss))
	var errorNorm, gradientNorm float64
	for i, expected := range v.Gradient {
		for k, actual := range getGradientRow(i) {
			if actual != float32(expected[k]) { // an expected value that overflows float32 matches Inf
				errorNorm = math.Hypot(errorNorm, max(-math.MaxFloat32, min(float64(actual), math.MaxFloat32))-expected[k])
			}
			gradientNorm = math.Hypot(gradientNorm, expected[k])
		}
	}
	// The absolute terms allow for a gradient that is 0 by symmetry, which is rounding noise in float64 too.
	return lossRatio, errorNorm / (1e-4*toleranceFactor*gradientNorm + (1e-12*math.Sqrt(v.Loss)+v.roundingError)*v.maxGradientGain + 1e-44)
}
