package lattice

import (
	"math"

	"github.com/hinge/hinge/internal/matrix"
	"github.com/hinge/hinge/internal/vector"
)

// tokenBlockSize is the number of tokens whose expected transition counts are accumulated in one matrix product.
const tokenBlockSize = 128

// transitionCounts is the workspace for the expected count of each transition.
type transitionCounts struct {
	// sums holds each expected count, not yet multiplied by the transition's factor.
	sums []float32
	// alphaTransposed has a row for each tag, with its Alpha at each token of the block.
	alphaTransposed []float32
}

// ComputeLogLoss returns −weight·log P(path), for an allowed, non-empty path. It sets the padded rows of
// emissionGradient, except for their padding, and adds to transitionGradient, which is indexed by l.Layout.
//
// The gradient entries of path itself are computed as minus the sum of the other entries, which avoids cancellation
// when P(path) is near 1.
func (s *ForwardBackward) ComputeLogLoss(
	emissionGradient, transitionGradient []float32, l *Lattice, f *Factors, path []uint16, weight float32,
) float64 {
	if s.ComputeMarginals(emissionGradient, l, f) != nil {
		return math.NaN()
	}
	if !s.inLogSpace && !s.isPathAccurate(path) && s.recomputeInLogSpace() != nil {
		return math.NaN()
	}
	last := l.Length - 1
	lastMarginal := float64(emissionGradient[last*l.Stride+int(path[last])])
	for t, y := range path {
		row := l.Row(emissionGradient, t)[:l.TagCount]
		row[y] = 0
		var othersSum float32
		for _, marginal := range row {
			othersSum += marginal
		}
		row[y] = -othersSum
	}
	var loss float64
	if s.inLogSpace {
		loss = s.addTransitionGradientInLogSpace(transitionGradient, path, weight) - s.logSpace.marginals[last*l.Stride+int(path[last])]
	} else {
		loss = s.addTransitionGradient(transitionGradient, path, weight) +
			math.Log1p(-float64(emissionGradient[last*l.Stride+int(path[last])])/lastMarginal)
	}
	if weight != 1 {
		vector.ScaleRow(s.marginals, s.marginals, float64(weight))
	}
	vector.AddScaled(transitionGradient[l.Index(Boundary, 0):], emissionGradient[:l.TagCount], 1)
	vector.AddScaled(transitionGradient[l.Index(0, Boundary):], l.Row(emissionGradient, last)[:l.TagCount], 1)
	return float64(weight) * loss
}

// isPathAccurate reports whether the scaled float32 pass gives P(path) with a small relative error.
func (s *ForwardBackward) isPathAccurate(path []uint16) bool {
	l, last := s.lattice, len(path)-1
	for t, y := range path[1:] {
		if s.computeEdgeWeight(t, int(path[t]), int(y)) < minAccurateEdgeWeight {
			return false
		}
	}
	index := last*l.Stride + int(path[last])
	return l.Alpha[index]*s.factors.end[path[last]] >= minAccurateEdgeWeight
}

// addTransitionGradient adds the gradient of the tag pairs to gradient, and returns −log P(path | last tag of path).
// s.marginals must already hold the emission gradient.
func (s *ForwardBackward) addTransitionGradient(gradient []float32, path []uint16, weight float32) (loss float64) {
	l, f, counts := s.lattice, s.factors, &s.counts
	counts.sums = matrix.Resize(counts.sums, l.TagCount*l.Stride)
	counts.alphaTransposed = matrix.Resize(counts.alphaTransposed, l.TagCount*tokenBlockSize)
	matrix.Clear(counts.sums)
	// excess is 1/P − 1 for the tokens that are not yet included in loss.
	var excess float64
	for blockStart := 0; blockStart < l.Length-1; blockStart += tokenBlockSize {
		blockLength := min(tokenBlockSize, l.Length-1-blockStart)
		for t := blockStart; t < blockStart+blockLength; t++ {
			y, nextTag := int(path[t]), int(path[t+1])
			alpha, ratios := l.Row(l.Alpha, t)[:l.TagCount], l.Row(s.ratios, t+1)[:l.TagCount]
			outgoing, incoming := l.Row(f.pairs, y)[:l.TagCount], l.Row(f.pairsTransposed, nextTag)[:l.TagCount]
			sums := l.Row(counts.sums, y)[:l.TagCount]
			pathAlpha, pathRatio := alpha[y], ratios[nextTag]
			alpha[y], ratios[nextTag] = 0, 0
			var incomingSum, outgoingSum float32
			for i, value := range alpha {
				counts.alphaTransposed[i*tokenBlockSize+t-blockStart] = value
				incomingSum += value * incoming[i]
				outgoingSum += ratios[i] * outgoing[i]
				sums[i] += pathAlpha * ratios[i]
			}
			alpha[y], ratios[nextTag] = pathAlpha, pathRatio
			gradient[y*l.Stride+nextTag] += weight * (s.marginals[t*l.Stride+y] - pathAlpha*outgoingSum)
			odds := float64(incomingSum) / s.computeEdgeWeight(t, y, nextTag)
			excess += odds + excess*odds
			if excess > 1e200 {
				loss, excess = loss+math.Log(excess), 0
			}
		}
		for i := range l.TagCount {
			sums := l.Row(counts.sums, i)
			vector.GatherRows(sums, sums, s.ratios[(blockStart+1)*l.Stride:], l.Stride,
				f.rowIndices[:blockLength], counts.alphaTransposed[i*tokenBlockSize:])
		}
	}
	for i := range l.TagCount {
		outgoing, sums := l.Row(f.pairs, i)[:l.TagCount], l.Row(counts.sums, i)[:l.TagCount]
		for j, row := 0, l.Row(gradient, i)[:l.TagCount]; j < len(row); j++ {
			row[j] += weight * outgoing[j] * sums[j]
		}
	}
	return loss + math.Log1p(excess)
}

// addTransitionGradientInLogSpace is addTransitionGradient for when s.inLogSpace is set.
func (s *ForwardBackward) addTransitionGradientInLogSpace(gradient []float32, path []uint16, weight float32) (loss float64) {
	l := s.lattice
	for t := range l.Length - 1 {
		pathIndex := l.StepIndex(path, t+1)
		var othersSum float64
		for j, nextLogMarginal := range l.Row(s.logSpace.marginals, t+1)[:l.TagCount] {
			for i := 0; i < l.TagCount && nextLogMarginal > logNegligible; i++ {
				logPairMarginal := s.computeLogConditional(t, i, j) + nextLogMarginal
				if logPairMarginal > logNegligible && i*l.Stride+j != pathIndex {
					pairMarginal := math.Exp(logPairMarginal)
					gradient[i*l.Stride+j] += weight * float32(pairMarginal)
					othersSum += pairMarginal
				}
			}
		}
		gradient[pathIndex] -= weight * float32(othersSum)
		loss -= s.computeLogConditional(t, int(path[t]), int(path[t+1]))
	}
	return loss
}
