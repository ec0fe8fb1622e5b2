package chain

import (
	"slices"

	"github.com/hinge/hinge/internal/best"
	"github.com/hinge/hinge/internal/lattice"
)

// Path is a tag for each token of a sequence, and the model's score for that tag sequence.
type Path struct {
	Tags  []int
	Score float64
}

// deviation is a candidate of the n-best search. It equals the listed path parent after token position, has tag at
// position, and follows the Viterbi path to that tag before it. Every path but the best deviates from exactly one better path.
type deviation struct {
	parent, position, tag int
	// scoreGap is the best path's score minus this path's.
	scoreGap float64
}

// Best appends the n best paths to dst in descending order of score, or all the allowed paths if there are fewer.
// It reuses the Tags of the paths between len(dst) and cap(dst).
func (m *Model) Best(dst []Path, x Tokens, n int) ([]Path, error) {
	d := m.acquireDecoder()
	defer m.decoders.Put(d)
	if err := d.loadSequence(&x); err != nil || n <= 0 {
		return dst, err
	}
	start := len(dst)
	dst = appendPath(dst, d.Length)
	if err := d.Viterbi(m.viewTransitions(), dst[start].Tags); err != nil {
		return dst[:start], err
	}
	d.candidates = d.candidates[:0]
	for current := (deviation{position: d.Length}); ; {
		path := &dst[len(dst)-1]
		path.Score = d.ScorePath(m.viewTransitions(), path.Tags)
		d.pushDeviations(path.Tags, len(dst)-1, current, n-(len(dst)-start))
		if len(d.candidates) == 0 {
			return dst, nil
		}
		current = d.candidates[0]
		d.candidates = slices.Delete(d.candidates, 0, 1)
		dst = appendPath(dst, d.Length)
		tags := dst[len(dst)-1].Tags
		copy(tags, dst[current.parent].Tags)
		tags[current.position] = current.tag
		d.Backtrack(m.viewTransitions(), tags[:current.position+1])
	}
}

// appendPath appends a path of the given length with zeroed tags. It reuses the Tags in the spare capacity of paths.
func appendPath(paths []Path, length int) []Path {
	paths = slices.Grow(paths, 1)[:len(paths)+1]
	last := &paths[len(paths)-1]
	last.Tags = slices.Grow(last.Tags[:0], length)[:length]
	clear(last.Tags)
	return paths
}

// pushDeviations adds the deviations from tags at the positions before current.position to d.candidates, and keeps the
// best limit candidates. The argument tags is the listed path pathIndex, which was built from current.
func (d *decoder) pushDeviations(tags []int, pathIndex int, current deviation, limit int) {
	computeScoreThrough := func(t, y int) float64 {
		score := d.Row(d.Alpha, t)[y]
		if t+1 < len(tags) {
			score += d.model.transitions[d.Index(y, tags[t+1])]
		}
		return float64(score)
	}
	for t, pathTag := range tags[:current.position] {
		maxScore := computeScoreThrough(t, pathTag)
		for y := range d.TagCount {
			if score := computeScoreThrough(t, y); y != pathTag && score != float64(lattice.Forbidden) {
				candidate := deviation{parent: pathIndex, position: t, tag: y, scoreGap: current.scoreGap + maxScore - score}
				d.candidates = best.Keep(d.candidates, 0, limit, candidate, func(a, b deviation) bool { return a.scoreGap < b.scoreGap })
			}
		}
	}
}
