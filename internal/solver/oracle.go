package solver

import (
	"math"

	"github.com/hinge/hinge/internal/matrix"
)

// Oracle is one goroutine's view of a problem. The first group of methods is that of hinge.Stepper, Ranker and Prefetcher.
type Oracle[Y any] interface {
	Scores(dst []float64, w []float32, i int, ys []Y)
	MostViolated(w []float32, i int, reuse Y) (y Y, value float64)
	Distances(dst []float64, i int, y Y, ys []Y)
	Update(w []float32, i int, ys []Y, steps []float64)
	NextViolated(i int, reuse Y) (y Y, value float64)
	Prefetch(i int, ys []Y)

	Loss(i int, y Y) float64
	// ExactMostViolated is MostViolated for weights at which the float32 scores are too imprecise.
	ExactMostViolated(w []float32, i int, reuse Y) Y
	// Complete is hinge.LatentProblem.Complete. Only CompleteLatent calls it.
	Complete(w []float32, i int, reuse Y) Y
	// ExactScore returns w·Φ(x_i, y) in float64 arithmetic.
	ExactScore(w []float32, i int, y Y) float64
	// ExactAdd adds factor·Φ(x_i, y) to sum.
	ExactAdd(sum []float64, i int, y Y, factor float64)
}

// worker is an oracle with one goroutine's scratch memory.
type worker[Y any] struct {
	Oracle[Y]
	arena arena[Y]
	// spare is an output whose memory the oracle may reuse.
	spare                          Y
	valueBuf, stepBuf, distanceBuf []float64
	scalarBuf                      [1]float64
}

// computeValues returns Δ + w·Φ for each member, the maximum of these, and the example's duality gap restricted to the working set.
func (k *worker[Y]) computeValues(w []float32, i int, set *workingSet[Y]) (values []float64, maxValue, gap float64) {
	members := set.members
	k.valueBuf = matrix.Resize(k.valueBuf, len(members))
	values = k.valueBuf
	k.Scores(values, w, i, set.outputs)
	maxValue = values[0]
	for a := range members {
		values[a] += members[a].loss
		if values[a] > maxValue {
			maxValue = values[a]
		}
	}
	for a := range members {
		gap += members[a].alpha * (maxValue - values[a])
	}
	return values, maxValue, gap
}

// computeDistances returns the squared distance in feature space from y to each member of set.
func (k *worker[Y]) computeDistances(i int, y Y, set *workingSet[Y]) []float64 {
	k.distanceBuf = matrix.Resize(k.distanceBuf, len(set.members))
	k.Distances(k.distanceBuf, i, y, set.outputs)
	return k.distanceBuf
}

// exceedsMax reports whether value is above maxValue, or NaN. The tolerance allows for the oracle summing a member's value
// in another order.
func exceedsMax(value, maxValue float64) bool { return !(value <= maxValue+1e-9*math.Abs(maxValue)) }

// findMaxViolation evaluates example i in float64. It also scores the members of the working set, because they are the
// near ties that a float32 oracle may misorder.
func (k *worker[Y]) findMaxViolation(w []float32, i int, set *workingSet[Y], useExactOracle bool) (r oracleResult) {
	values, maxValue, gap := k.computeValues(w, i, set)
	var value float64
	k.spare, value = k.MostViolated(w, i, k.spare)
	found := exceedsMax(value, maxValue)
	if !matrix.IsFinite(value + gap) {
		return oracleResult{scoreDifference: math.NaN()}
	}
	r.optimal = gap == 0 && !found
	if !found && !useExactOracle && len(set.members) == 1 {
		return r
	}
	truthScore := k.ExactScore(w, i, set.outputs[0])
	considerOutput := func(y Y, loss, approximateValue float64) {
		v := violation{loss, k.ExactScore(w, i, y) - truthScore}
		r.imprecise = r.imprecise || loss > 0 && math.Abs(v.getSlack()-(approximateValue-values[0])) > maxScoreError*loss
		if !(v.getSlack() <= r.getSlack()) {
			r.violation = v
		}
	}
	if found {
		considerOutput(k.spare, k.Loss(i, k.spare), value)
	}
	for a := 1; a < len(set.members); a++ {
		considerOutput(set.outputs[a], set.members[a].loss, values[a])
	}
	if useExactOracle {
		k.spare = k.ExactMostViolated(w, i, k.spare)
		considerOutput(k.spare, k.Loss(i, k.spare), value)
	}
	return r
}

// maxScoreError is the error of a Stepper's score, as a fraction of the output's loss, above which ExactMostViolated is used.
const maxScoreError = 1e-4

// updateExample implements dualStore.updateExample on set.
func (k *worker[Y]) updateExample(w []float32, i int, set *workingSet[Y], cost, theta float64, search bool) (result stepResult) {
	values, maxValue, gap := k.computeValues(w, i, set)
	if search {
		var value float64
		k.spare, value = k.MostViolated(w, i, k.spare)
		result.foundViolator = exceedsMax(value, maxValue)
		if result.foundViolator {
			values = k.addViolators(i, set, values, value, maxValue)
			gap += cost * (value - maxValue)
		}
	}
	result.gap = gap
	if gap > 0 {
		k.stepBuf = matrix.Resize(k.stepBuf, len(values))
		steps := k.stepBuf
		clear(steps)
		set.ascendPairwise(values, steps, theta)
		for a := range steps {
			result.lossDelta -= steps[a] * set.members[a].loss
			steps[a] *= theta
		}
		k.Update(w, i, set.outputs, steps)
	}
	set.pruneInactive()
	result.alphaSum = cost - set.members[0].alpha
	return result
}

// addViolators adds k.spare to the working set, and then the next most violated outputs whose value also exceeds maxValue,
// until the set has doubled. It returns values with those of the new members appended.
func (k *worker[Y]) addViolators(i int, set *workingSet[Y], values []float64, value, maxValue float64) []float64 {
	for limit := 2 * len(values); exceedsMax(value, maxValue); k.spare, value = k.NextViolated(i, k.spare) {
		k.spare = set.addOutput(&k.arena, k.spare, k.Loss(i, k.spare), k.computeDistances(i, k.spare, set))
		values = append(values, value)
		if len(values) == limit {
			break
		}
	}
	k.valueBuf = values
	return values
}
