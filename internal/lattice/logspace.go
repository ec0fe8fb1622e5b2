package lattice

import (
	"math"

	"github.com/hinge/hinge/internal/matrix"
)

// logNegligible is the logarithm of a ratio below which a term does not change a float64 sum.
const logNegligible = -40

// logSpaceTables holds the logarithms of Alpha, the messages and the marginals. The log-space pass handles scores of
// any magnitude, but is many times slower than the scaled float32 pass.
type logSpaceTables struct {
	alpha, messages, marginals, terms []float64
}

// recomputeInLogSpace runs forward-backward on float64 logarithms, overwrites s.marginals and sets s.inLogSpace.
func (s *ForwardBackward) recomputeInLogSpace() error {
	l, tables, weights := s.lattice, &s.logSpace, s.factors.weights
	size := len(s.marginals)
	tables.alpha, tables.messages = matrix.Resize(tables.alpha, size), matrix.Resize(tables.messages, size)
	tables.marginals, tables.terms = matrix.Resize(tables.marginals, size), matrix.Resize(tables.terms, l.TagCount)
	s.inLogSpace = true
	for t := range l.Length {
		alpha, messages := l.Row(tables.alpha, t)[:l.TagCount], l.Row(tables.messages, t)
		_, maxEmission := findArgMax(l.Row(l.Emissions, t)[:l.TagCount])
		for j := range alpha {
			messages[j] = float64(weights.Start[j])
			if t > 0 {
				for i, logAlpha := range l.Row(tables.alpha, t-1)[:l.TagCount] {
					tables.terms[i] = logAlpha + float64(weights.Pairs[i*l.Stride+j])
				}
				messages[j] = computeLogSumExp(tables.terms)
			}
			alpha[j] = messages[j] + (float64(l.Emissions[t*l.Stride+j]) - float64(maxEmission))
		}
		subtractMax(alpha)
	}
	for t := l.Length - 1; t >= 0; t-- {
		marginals := l.Row(tables.marginals, t)[:l.TagCount]
		for i := range marginals {
			marginals[i] = tables.alpha[t*l.Stride+i] + float64(weights.End[i])
			if t < l.Length-1 {
				for j, nextLogMarginal := range l.Row(tables.marginals, t+1)[:l.TagCount] {
					tables.terms[j] = s.computeLogConditional(t, i, j) + nextLogMarginal
				}
				marginals[i] = computeLogSumExp(tables.terms)
			}
		}
		subtractMax(marginals)
		total := computeLogSumExp(marginals)
		if math.IsInf(total, -1) {
			return ErrNoPath
		}
		for i := range marginals {
			marginals[i] -= total
			s.marginals[t*l.Stride+i] = float32(math.Exp(marginals[i]))
		}
	}
	return nil
}

// computeLogConditional returns log P(y[t] = i | y[t+1] = j). It requires s.inLogSpace.
func (s *ForwardBackward) computeLogConditional(t, i, j int) float64 {
	stride := s.lattice.Stride
	logEdgeWeight := s.logSpace.alpha[t*stride+i] + float64(s.factors.weights.Pairs[i*stride+j])
	if logEdgeWeight < -math.MaxFloat64 {
		return logEdgeWeight
	}
	return logEdgeWeight - s.logSpace.messages[(t+1)*stride+j]
}

func computeLogSumExp(terms []float64) float64 {
	maxIndex, maxTerm := findArgMax(terms)
	var othersSum float64
	for i, term := range terms {
		if term-maxTerm > logNegligible && i != maxIndex {
			othersSum += math.Exp(term - maxTerm)
		}
	}
	return maxTerm + math.Log1p(othersSum)
}
