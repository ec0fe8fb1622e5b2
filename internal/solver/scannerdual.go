package solver

import (
	"math"
	"slices"

	"github.com/hinge/hinge/internal/matrix"
	"github.com/hinge/hinge/internal/vector"
)

// NewScanning is New for a Scanner. Its CompleteLatent replaces a ground truth by the highest-scoring output with zero loss.
func NewScanning(c Config, truths []int, newScanner func() Scanner) (*Solver, error) {
	s, err := newSolver(c)
	if err != nil {
		return nil, err
	}
	d := &scannerDual{alphas: make([][]Coefficient, len(truths))}
	for range s.workerCount {
		d.scanners = append(d.scanners, newScanner())
	}
	for _, i := range s.exampleIndices {
		if e := d.scanners[0].Example(int(i)); !e.isCorrect(int32(truths[i])) {
			return nil, newTruthLossError(int(i), e.Loss)
		}
		d.alphas[i] = append(allocateSlice(&d.arena, initialAlphaCapacity)[:0], Coefficient{int32(truths[i]), computeTruthAlpha(c.Costs[i], 0)})
	}
	valueCount := d.scanners[0].CountValues()
	s.highDimensional, d.fitsCache = c.Dim > valueCount, valueCount <= maxCachedValues
	s.setDual(d, c.Start)
	return s, nil
}

const initialAlphaCapacity, maxCachedValues = 4, 1 << 17

// computeTruthAlpha returns the ground truth's dual variable, which is used only to weight its term of the duality gap.
func computeTruthAlpha(cost, alphaSum float64) float32 {
	return float32(min(max(cost-alphaSum, 0), math.MaxFloat32))
}

// scannerDual is the dualStore for a Scanner.
type scannerDual struct {
	// alphas holds each example's dual variables: the ground truth's first, then the other nonzero ones.
	alphas   [][]Coefficient
	scanners []Scanner
	arena    []Coefficient
	// fitsCache reports that the features fit in the L2 cache.
	fitsCache bool

	// Scratch of updateExample. candidates holds the dual variables before the step, with the ground truth's first.
	// targets[a] is the simplexStep target of candidates[a+1].
	candidates, steps []Coefficient
	targets, scratch  []float64
	savedScores       []float32
}

func (d *scannerDual) prepareBatch(worker int, w []float32, examples []int32) {
	d.scanners[worker].PrepareBatch(w, examples)
}

func (d *scannerDual) prefetchExamples(upcoming []int32) {
	if d.fitsCache {
		return
	}
	d.scanners[0].Prefetch(int(upcoming[1]))
	if len(d.alphas) > maxCachedExamples {
		vector.Prefetch(d.alphas[upcoming[3]:][:1])
		vector.Prefetch(d.alphas[upcoming[2]])
	}
}

// findMaxViolation rescores in float64 every output whose float32 value is within rounding error of the maximum.
func (d *scannerDual) findMaxViolation(worker int, w []float32, norm float64, i int) (r oracleResult) {
	k, alphas := d.scanners[worker], d.alphas[i]
	e := k.Example(i)
	scores, _ := k.Scores(w, i)
	previous, gap := summarizeGains(&e, scores, alphas)
	truth := int(alphas[0].Output)
	maxValue := max(findMaxScore(scores[e.First:][:e.Count]), max(findMaxScore(scores[:e.First]), findMaxScore(scores[e.First+e.Count:]))+e.Loss)
	if !matrix.IsFinite(maxValue + gap) {
		return oracleResult{scoreDifference: math.NaN()}
	}
	r.optimal = gap == 0 && maxValue-float64(scores[truth]) <= previous.maxGain
	threshold, truthScore := maxValue-0x1p-21*(norm*math.Sqrt(e.SquaredNorm)+e.Loss), math.NaN()
	incorrectThreshold := float32(threshold - e.Loss)
	for y, score := range scores {
		if score < incorrectThreshold || y == truth || float64(score)+e.getLoss(int32(y)) < threshold {
			continue
		}
		if math.IsNaN(truthScore) {
			truthScore = k.ExactScore(w, i, truth)
		}
		if v := (violation{e.getLoss(int32(y)), k.ExactScore(w, i, y) - truthScore}); !(v.getSlack() <= r.getSlack()) {
			r.violation = v
		}
	}
	return r
}

func findMaxScore(scores []float32) float64 {
	maxValue := float32(math.Inf(-1))
	for _, score := range scores {
		if score > maxValue {
			maxValue = score
		}
	}
	return float64(maxValue)
}

func (d *scannerDual) enableExactOracle() bool { return false }

func (d *scannerDual) rebuildWeights(v []float32, exampleIndices []int32, costs []float64) dualSums {
	sums := dualSums{squaredNorm: d.scanners[0].RebuildWeights(v, exampleIndices, d.alphas), feasibleFraction: 1}
	for _, i := range exampleIndices {
		e := d.scanners[0].Example(int(i))
		var alphaSum float64
		for _, alpha := range d.alphas[i][1:] {
			alphaSum += float64(alpha.Value)
			sums.loss += float64(alpha.Value) * e.getLoss(alpha.Output)
		}
		if alphaSum > costs[i] {
			sums.feasibleFraction = min(sums.feasibleFraction, costs[i]/alphaSum)
		}
	}
	return sums
}

func (d *scannerDual) scaleAlphas(i int, growth, cost float64) {
	alphas := d.alphas[i]
	var alphaSum float64
	for a := 1; a < len(alphas); a++ {
		alphas[a].Value *= float32(growth)
		alphaSum += float64(alphas[a].Value)
	}
	alphas[0].Value = computeTruthAlpha(cost, alphaSum)
}

func (d *scannerDual) findMaxLoss(worker int, _ []float32, i int) (loss, distance float64) {
	e := d.scanners[worker].Example(i)
	return e.Loss, 2 * e.SquaredNorm
}

func (d *scannerDual) completeLatent(worker int, w []float32, i int) (gain float64, changed bool) {
	k, alphas := d.scanners[worker], d.alphas[i]
	e := k.Example(i)
	correctScores := k.ScoreCorrectOutputs(w, i)
	completion := int32(e.First + slices.Index(correctScores, float32(findMaxScore(correctScores))))
	if completion == alphas[0].Output || !e.isCorrect(completion) {
		return 0, false
	}
	gain = k.ExactScore(w, i, int(completion)) - k.ExactScore(w, i, int(alphas[0].Output))
	if gain < 0 {
		return 0, false
	}
	if a := slices.IndexFunc(alphas, func(alpha Coefficient) bool { return alpha.Output == completion }); a > 0 {
		alphas[0].Value += alphas[a].Value
		d.alphas[i] = slices.Delete(alphas, a, a+1)
	}
	alphas[0].Output = completion
	return gain, true
}
