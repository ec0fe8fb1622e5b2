// Package holdout divides examples into folds, and compares scores on the examples that were held out.
package holdout

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"
)

const (
	usualParts = 5
	// enoughRows is the number of held-out rows after which no further fold is worth its time.
	enoughRows = 2500
	// sampleRows sets how much of a large set the trials train on: the geometric mean of it and the set's rows.
	sampleRows = 8000
	// fewestSampled keeps a sample of a few long examples from being a poor picture of them.
	fewestSampled = 50
)

// Request describes the examples to divide.
type Request struct {
	// Rows may be 0 where each example is one row.
	Examples, Rows int
	// Strata and Weights are nil, or hold each example's class and weight. Those of weight 0 take no part.
	Strata  []int
	Weights []float64
	// Folds asks for plain cross-validation. With 0, large sets get fewer folds and only a sample is used.
	Folds int
	Seed  uint64
}

// Fold is one division of the examples.
type Fold struct {
	// Held lists those to score, in rising order.
	Held []int
	// Weights is 0 for all but the examples to train on, which Trained counts.
	Weights []float64
	Trained int
}

// Split returns folds that hold out no example twice, and none if there are fewer than two examples.
func Split(r Request) []Fold {
	order := r.shuffled()
	if len(order) < 2 {
		return nil
	}
	parts := min(cmp.Or(r.Folds, usualParts), len(order))
	count := parts
	if r.Folds == 0 {
		rows := float64(max(r.Rows, r.Examples)) * float64(len(order)) / float64(r.Examples)
		count = min(parts, int(math.Ceil(enoughRows*usualParts/rows)))
		sampled := max(int(float64(len(order))*math.Sqrt(sampleRows/rows)), fewestSampled)
		order = order[:min(sampled, len(order))]
	}
	if r.Strata != nil {
		slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(r.Strata[a], r.Strata[b]) })
	}
	folds := make([]Fold, count)
	for f := range folds {
		fold := Fold{Weights: make([]float64, r.Examples)}
		for at, i := range order {
			if at%parts == f {
				fold.Held = append(fold.Held, i)
			} else {
				fold.Weights[i] = weight(r.Weights, i)
				fold.Trained++
			}
		}
		slices.Sort(fold.Held)
		folds[f] = fold
	}
	return folds
}

// Whole returns the fold that trains on all the examples, and scores them too.
func Whole(examples int, weights []float64) Fold {
	fold := Fold{Held: make([]int, examples), Weights: weights, Trained: examples}
	for i := range fold.Held {
		fold.Held[i] = i
	}
	return fold
}

// shuffled returns the examples that have weight, in random order.
func (r *Request) shuffled() []int {
	order := make([]int, 0, r.Examples)
	for i := range r.Examples {
		if weight(r.Weights, i) > 0 {
			order = append(order, i)
		}
	}
	rand.New(rand.NewPCG(r.Seed, math.MaxUint64)).Shuffle(len(order), func(a, b int) { order[a], order[b] = order[b], order[a] })
	return order
}

func weight(weights []float64, i int) float64 {
	if weights == nil {
		return 1
	}
	return weights[i]
}
