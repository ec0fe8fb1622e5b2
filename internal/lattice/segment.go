package lattice

import "math"

// Segment assigns Tags, which is not empty, to the tokens from index From on. AllowedBefore and AllowedAfter, unless
// nil, mark the tags that may directly precede and follow it. The start and the end of the sequence are always allowed.
type Segment struct {
	From                        int
	Tags                        []int
	AllowedBefore, AllowedAfter []bool
}

// ComputeLogProbability returns the log probability of segment. ComputeMarginals must be called first.
func (s *ForwardBackward) ComputeLogProbability(segment Segment) float64 {
	for t := 1; t < len(segment.Tags); t++ {
		if s.factors.weights.Pairs[s.lattice.StepIndex(segment.Tags, t)] == Forbidden {
			return math.Inf(-1)
		}
	}
	total, isAccurate := s.sumLogConditionals(segment)
	if !isAccurate {
		if s.recomputeInLogSpace() != nil {
			return math.Inf(-1)
		}
		total, _ = s.sumLogConditionals(segment)
	}
	return min(total, 0)
}

// sumLogConditionals applies the chain rule backwards: it adds the log marginal of the segment's last tag and the log
// probability of each earlier tag given its successor. If isAccurate is false, the log-space pass is needed.
func (s *ForwardBackward) sumLogConditionals(segment Segment) (total float64, isAccurate bool) {
	l := s.lattice
	last, lastTag := segment.From+len(segment.Tags)-1, segment.Tags[len(segment.Tags)-1]
	switch {
	case segment.AllowedAfter != nil && last+1 < l.Length:
		for j, isAllowed := range segment.AllowedAfter {
			if index := (last+1)*l.Stride + j; isAllowed && s.inLogSpace {
				total += math.Exp(s.computeLogConditional(last, lastTag, j) + s.logSpace.marginals[index])
			} else if isAllowed {
				total += s.computeConditional(last, lastTag, j) * float64(s.marginals[index])
			}
		}
		total = math.Log(total)
	case s.inLogSpace:
		total = s.logSpace.marginals[last*l.Stride+lastTag]
	default:
		total = math.Log(float64(s.marginals[last*l.Stride+lastTag]))
	}
	isAccurate = total >= minAccurateLogMarginal
	for k, y := range segment.Tags[1:] {
		if t := segment.From + k; s.inLogSpace {
			total += s.computeLogConditional(t, segment.Tags[k], y)
		} else {
			total += math.Log(s.computeConditional(t, segment.Tags[k], y))
			isAccurate = isAccurate && s.computeEdgeWeight(t, segment.Tags[k], y) >= minAccurateEdgeWeight
		}
	}
	if segment.From == 0 {
		return total, isAccurate || s.inLogSpace
	}
	if segment.AllowedBefore != nil {
		var allowedProbability float64
		for i, isAllowed := range segment.AllowedBefore {
			if isAllowed {
				allowedProbability += s.computeConditional(segment.From-1, i, segment.Tags[0])
			}
		}
		total += math.Log(allowedProbability)
	}
	return total, isAccurate && total >= minAccurateLogMarginal || s.inLogSpace
}

// computeConditional returns P(y[t] = i | y[t+1] = j).
func (s *ForwardBackward) computeConditional(t, i, j int) float64 {
	if s.inLogSpace {
		return math.Exp(s.computeLogConditional(t, i, j))
	}
	return s.computeEdgeWeight(t, i, j) / float64(s.messages[(t+1)*s.lattice.Stride+j])
}
