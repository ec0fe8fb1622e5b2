package lattice

import "github.com/hinge/hinge/internal/matrix"

// renormalizeInterval is the number of tokens after which the maximum is subtracted from the path scores,
// so that float32 has the same resolution at the end of a long sequence as at its start.
const renormalizeInterval = 32

// Viterbi overwrites path with the highest-scoring path. On entry Alpha holds the emission scores; on return it holds
// the score of the best path into each token and tag, minus a constant for each token.
// The initial tags of path win ties, and the closer they are to the result, the fewer branches are mispredicted.
func (l *Lattice) Viterbi[T Tag](weights Transitions, path []T) error {
	if l.Length == 0 {
		return nil
	}
	l.runViterbiForward(weights)
	best, maxScore := findArgMax(l.Row(l.Alpha, l.Length-1)[:l.TagCount])
	path[l.Length-1] = T(best)
	l.Backtrack(weights, path)
	switch {
	case maxScore == Forbidden:
		return ErrNoPath
	case !matrix.IsFinite(maxScore):
		return errOverflow
	}
	return nil
}

// runViterbiForward turns the emission scores in Alpha into best-path scores, including the start and end weights.
func (l *Lattice) runViterbiForward(weights Transitions) {
	for y, weight := range weights.Start[:l.TagCount] {
		l.Alpha[y] += weight
	}
	for t := 0; t < l.Length-1; t += renormalizeInterval {
		if t > 0 {
			subtractMax(l.Row(l.Alpha, t)[:l.TagCount])
		}
		if rows := l.Alpha[t*l.Stride : min(t+renormalizeInterval+1, l.Length)*l.Stride]; weights.Sparse != nil {
			l.applySparseMaxPlus(rows, weights)
		} else {
			applyMaxPlus(rows, weights.Pairs, l.TagCount, l.Stride)
		}
	}
	last := l.Row(l.Alpha, l.Length-1)
	for y, weight := range weights.End[:l.TagCount] {
		last[y] += weight
	}
}

func findArgMax[T float32 | float64](scores []T) (best int, maxScore T) {
	maxScore = scores[0]
	for y, score := range scores {
		if score > maxScore {
			best, maxScore = y, score
		}
	}
	return best, maxScore
}

// subtractMax shifts scores so that their maximum is 0, unless all are Forbidden.
func subtractMax[T float32 | float64](scores []T) {
	if _, maxScore := findArgMax(scores); maxScore != T(Forbidden) {
		for y := range scores {
			scores[y] -= maxScore
		}
	}
}

// Backtrack fills path with the best path that ends in its last tag. Viterbi must be called first. Recomputing each
// predecessor reads one column of transitions, whereas storing backpointers would slow every column of the forward pass.
func (l *Lattice) Backtrack[T Tag](weights Transitions, path []T) {
	stride := l.Stride
	for t := len(path) - 2; t >= 0; t-- {
		incoming := weights.Pairs[path[t+1]:]
		scores, best := l.Alpha[t*stride:][:l.TagCount], int(path[t])
		if weights.Sparse != nil {
			path[t] = T(weights.Sparse.findBestPredecessor(int(path[t+1]), best, scores, weights.Pairs, stride))
			continue
		}
		maxScore := scores[best] + incoming[best*stride]
		for y, score := range scores {
			score += incoming[y*stride]
			if score > maxScore {
				best, maxScore = y, score
			}
		}
		path[t] = T(best)
	}
}
