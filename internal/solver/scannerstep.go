package solver

import (
	"math"

	"github.com/hinge/hinge/internal/matrix"
)

// gainSummary summarises the outputs with a nonzero dual variable. An output's gain is Δ + w·Φ minus the ground truth's score.
type gainSummary struct {
	// maxGain is the largest gain, including the ground truth's 0.
	maxGain float64
	// weightedGain is Σ α·gain and alphaSum is Σ α, both over the outputs other than the ground truth.
	weightedGain, alphaSum float64
}

// summarizeGains also returns the example's duality gap restricted to the outputs in alphas, or NaN if the ground truth's score
// is not finite.
func summarizeGains(e *Example, scores []float32, alphas []Coefficient) (s gainSummary, gap float64) {
	truthScore := float64(scores[alphas[0].Output])
	for _, alpha := range alphas[1:] {
		gain := e.getLoss(alpha.Output) + float64(scores[alpha.Output]) - truthScore
		if gain > s.maxGain {
			s.maxGain = gain
		}
		s.weightedGain += float64(alpha.Value) * gain
		s.alphaSum += float64(alpha.Value)
	}
	if !matrix.IsFinite(truthScore) {
		return s, math.NaN()
	}
	return s, float64(alphas[0].Value)*s.maxGain + (s.alphaSum*s.maxGain - s.weightedGain)
}

func (d *scannerDual) updateExample(w []float32, i int, cost, theta float64, search bool) (result stepResult) {
	k, alphas := d.scanners[0], d.alphas[i]
	e := k.Example(i)
	step := simplexStep{curvature: theta * e.SquaredNorm}
	// minCurvature keeps rounding error out of the dual variables where a row is nearly zero. It only shortens the step.
	if minCurvature := 1e-7 * e.Loss; step.curvature*cost < minCurvature {
		step.curvature = minCurvature / cost
	}
	step.cost = step.curvature * cost
	var scores []float32
	d.candidates = matrix.Resize(d.candidates, len(alphas))
	copy(d.candidates, alphas)
	rescore := true
	if search {
		scores, rescore = k.Scores(w, i)
		d.findCandidates(&e, scores, step)
		if len(d.candidates) == 1 && matrix.IsFinite(scores[alphas[0].Output]) {
			return stepResult{}
		}
	}
	if rescore {
		scores = k.ScoreSubset(w, i, d.candidates)
	}
	previous, gap := summarizeGains(&e, scores, alphas)
	truthScore, maxGain := float64(scores[alphas[0].Output]), previous.maxGain
	d.targets = matrix.Resize(d.targets, len(d.candidates)-1)
	for a, alpha := range d.candidates[1:] {
		gain := e.getLoss(alpha.Output) + float64(scores[alpha.Output]) - truthScore
		d.targets[a] = gain + step.curvature*float64(alpha.Value)
		if gain > maxGain {
			maxGain = gain
		}
	}
	result = stepResult{foundViolator: maxGain > previous.maxGain, gap: gap + cost*(maxGain-previous.maxGain), alphaSum: previous.alphaSum}
	if result.hasMoved() {
		step.alphaSum = step.curvature * previous.alphaSum
		result.lossDelta, result.alphaSum = d.applyStep(w, i, &e, step, cost, theta)
	}
	return result
}

// findCandidates appends to d.candidates every output whose dual variable the step could make positive.
func (d *scannerDual) findCandidates(e *Example, scores []float32, step simplexStep) {
	previous := d.candidates
	truthScore := float64(scores[previous[0].Output])
	var targetSum float64
	for _, alpha := range previous[1:] {
		step.alphaSum += step.curvature * float64(alpha.Value)
		targetSum += e.getLoss(alpha.Output) + float64(scores[alpha.Output]) - truthScore
	}
	threshold, _ := step.estimateThreshold(targetSum+step.alphaSum, len(previous)-1)
	d.savedScores = d.savedScores[:0]
	for _, alpha := range previous {
		d.savedScores = append(d.savedScores, scores[alpha.Output])
		scores[alpha.Output] = float32(math.Inf(-1))
	}
	d.candidates = appendViolators(previous, e, scores, truthScore+threshold)
	for a, alpha := range previous {
		scores[alpha.Output] = d.savedScores[a]
	}
}

// appendViolators appends, with a zero dual variable, the outputs whose Δ + w·Φ exceeds threshold.
func appendViolators(dst []Coefficient, e *Example, scores []float32, threshold float64) []Coefficient {
	incorrectThreshold := float32(threshold - e.Loss)
	for y, score := range scores {
		if score > incorrectThreshold && (!e.isCorrect(int32(y)) || float64(score) > threshold) {
			dst = append(dst, Coefficient{Output: int32(y)})
		}
	}
	return dst
}

// applyStep sets the candidates' new dual variables, and updates w.
func (d *scannerDual) applyStep(w []float32, i int, e *Example, step simplexStep, cost, theta float64) (lossDelta, alphaSum float64) {
	d.scratch = append(d.scratch[:0], d.targets...)
	threshold, truthAtZero := step.findThreshold(d.scratch)
	nonzero, steps, inverseCurvature := d.candidates[1:1], d.steps[:0], 1/step.curvature
	var totalChange float64
	for a, alpha := range d.candidates[1:] {
		var newAlpha float32
		if excess := d.targets[a] - threshold; excess > 0 {
			newAlpha = float32(excess * inverseCurvature)
			nonzero = append(nonzero, Coefficient{alpha.Output, newAlpha})
			alphaSum += float64(newAlpha)
		}
		if change := float64(newAlpha) - float64(alpha.Value); change != 0 {
			steps = append(steps, Coefficient{alpha.Output, float32(-theta * change)})
			totalChange += change
			lossDelta += change * e.getLoss(alpha.Output)
		}
	}
	alphas := d.alphas[i]
	truth := Coefficient{alphas[0].Output, computeTruthAlpha(cost, alphaSum)}
	if truthAtZero {
		truth.Value = 0
	}
	if size := len(nonzero) + 1; size > cap(alphas) || size < cap(alphas)/2-initialAlphaCapacity {
		alphas = make([]Coefficient, size+size/8+initialAlphaCapacity)
	}
	d.alphas[i] = append(append(alphas[:0], truth), nonzero...)
	d.steps = steps
	if len(steps) > 0 {
		d.steps = append(steps, Coefficient{truth.Output, float32(theta * totalChange)})
		d.scanners[0].Update(w, i, d.steps)
	}
	return lossDelta, alphaSum
}
