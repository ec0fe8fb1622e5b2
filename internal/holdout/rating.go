package holdout

import "math"

// Rating holds what a model earned on each held-out example. The zero value is worse than any other.
type Rating struct {
	marks            []mark
	earned, possible float64
}

type mark struct{ earned, possible float32 }

// Add scores some more examples. Weights is nil, or has one for every example.
func (r *Rating) Add(examples []int, weights []float64, score func(i int) (earned, possible float64)) {
	for _, i := range examples {
		earned, possible := score(i)
		earned, possible = earned*weight(weights, i), possible*weight(weights, i)
		r.marks = append(r.marks, mark{float32(earned), float32(possible)})
		r.earned += earned
		r.possible += possible
	}
}

// Len returns the number of examples.
func (r Rating) Len() int { return len(r.marks) }

// Score returns the share that was earned, or −Inf if there is none.
func (r Rating) Score() float64 {
	if score := r.earned / r.possible; !math.IsNaN(score) {
		return score
	}
	return math.Inf(-1)
}

// Lead returns how far r is ahead of a rating of the same examples, in standard errors of their difference.
func (r Rating) Lead(other Rating) float64 {
	ours, theirs := r.Score(), other.Score()
	if ours == theirs {
		return 0
	}
	if math.IsInf(ours-theirs, 0) {
		return ours - theirs
	}
	var variance float64
	for k, m := range r.marks {
		o := other.marks[k]
		pull := (float64(m.earned)-ours*float64(m.possible))/r.possible - (float64(o.earned)-theirs*float64(o.possible))/other.possible
		variance += pull * pull
	}
	return (ours - theirs) / math.Sqrt(variance)
}
