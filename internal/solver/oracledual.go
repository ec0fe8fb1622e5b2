package solver

import (
	"github.com/hinge/hinge/internal/matrix"
	"github.com/hinge/hinge/internal/vector"
)

// New returns a solver that starts with each example's whole cost on the dual variable of its ground truth.
func New[Y any](c Config, truths []Y, newOracle func() Oracle[Y]) (*Solver, error) {
	s, err := newSolver(c)
	if err != nil {
		return nil, err
	}
	d := &workingSetDual[Y]{sets: make([]workingSet[Y], len(truths))}
	for range s.workerCount {
		d.workers = append(d.workers, &worker[Y]{Oracle: newOracle()})
	}
	firstWorker := d.workers[0]
	for _, i := range s.exampleIndices {
		if loss := firstWorker.Loss(int(i), truths[i]); loss != 0 {
			return nil, newTruthLossError(int(i), loss)
		}
		d.sets[i].addOutput(&firstWorker.arena, truths[i], 0, nil)
		d.sets[i].members[0].alpha = c.Costs[i]
	}
	s.setDual(d, c.Start)
	return s, nil
}

// workingSetDual is the dualStore for an Oracle.
type workingSetDual[Y any] struct {
	sets           []workingSet[Y]
	workers        []*worker[Y]
	useExactOracle bool
	// accumulator is the scratch of rebuildWeights.
	accumulator []float64
}

func (d *workingSetDual[Y]) updateExample(w []float32, i int, cost, theta float64, search bool) stepResult {
	return d.workers[0].updateExample(w, i, &d.sets[i], cost, theta, search)
}

func (d *workingSetDual[Y]) prepareBatch(int, []float32, []int32) {}

// prefetchExamples is a software pipeline: it prefetches one more level of indirection for each step that an example comes nearer.
func (d *workingSetDual[Y]) prefetchExamples(upcoming []int32) {
	d.workers[0].Prefetch(int(upcoming[1]), d.sets[upcoming[1]].outputs)
	if len(d.sets) <= maxCachedExamples {
		return
	}
	vector.Prefetch(d.sets[upcoming[3]:][:1])
	set := &d.sets[upcoming[2]]
	vector.Prefetch(set.members)
	vector.Prefetch(set.outputs)
	if len(set.members) > 1 {
		vector.Prefetch(set.distances)
	}
}

func (d *workingSetDual[Y]) findMaxViolation(worker int, w []float32, _ float64, i int) oracleResult {
	return d.workers[worker].findMaxViolation(w, i, &d.sets[i], d.useExactOracle)
}

func (d *workingSetDual[Y]) enableExactOracle() bool {
	wasEnabled := d.useExactOracle
	d.useExactOracle = true
	return !wasEnabled
}

func (d *workingSetDual[Y]) rebuildWeights(v []float32, exampleIndices []int32, _ []float64) dualSums {
	d.accumulator = matrix.Resize(d.accumulator, len(v)) // all zeros between calls
	sums, k := dualSums{feasibleFraction: 1}, d.workers[0]
	for _, i := range exampleIndices {
		set := &d.sets[i]
		var alphaSum float64
		for a, m := range set.members {
			if a > 0 && m.alpha > 0 {
				k.ExactAdd(d.accumulator, int(i), set.outputs[a], -m.alpha)
				alphaSum += m.alpha
				sums.loss += m.alpha * m.loss
			}
		}
		if alphaSum > 0 {
			k.ExactAdd(d.accumulator, int(i), set.outputs[0], alphaSum)
		}
	}
	sums.squaredNorm = FlushAccumulator(v, d.accumulator)
	return sums
}

// FlushAccumulator rounds sum into dst, zeroes sum, and returns the squared norm that sum had.
func FlushAccumulator(dst []float32, sum []float64) (squaredNorm float64) {
	dst = dst[:len(sum)]
	for j, x := range sum {
		squaredNorm += x * x
		dst[j], sum[j] = float32(x), 0
	}
	return squaredNorm
}

func (d *workingSetDual[Y]) scaleAlphas(i int, growth, cost float64) {
	members := d.sets[i].members
	for a := 1; a < len(members); a++ {
		members[a].alpha *= growth
		cost -= members[a].alpha
	}
	members[0].alpha = max(cost, 0)
}

func (d *workingSetDual[Y]) findMaxLoss(worker int, zero []float32, i int) (loss, distance float64) {
	k, truth := d.workers[worker], d.sets[i].outputs[:1]
	k.Scores(k.scalarBuf[:], zero, i, truth)
	k.spare, loss = k.MostViolated(zero, i, k.spare)
	k.Distances(k.scalarBuf[:], i, k.spare, truth)
	return loss, k.scalarBuf[0]
}

func (d *workingSetDual[Y]) completeLatent(worker int, w []float32, i int) (gain float64, changed bool) {
	k, set := d.workers[worker], &d.sets[i]
	var noReuse Y // a ground truth's memory may belong to the caller, and is never reused
	truth := k.Complete(w, i, noReuse)
	k.Distances(k.scalarBuf[:], i, truth, set.outputs[:1])
	if k.scalarBuf[0] == 0 {
		return 0, false
	}
	gain = k.ExactScore(w, i, truth) - k.ExactScore(w, i, set.outputs[0])
	if gain < 0 {
		return 0, false
	}
	set.outputs[0] = truth
	set.setDistances(0, k.computeDistances(i, truth, set))
	return gain, true
}
