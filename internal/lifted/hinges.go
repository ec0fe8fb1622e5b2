package lifted

import (
	"math"

	"github.com/hinge/hinge/asm"
	"github.com/hinge/hinge/internal/matrix"
)

const (
	// scoreRelativeError is the typical error of a float32 score J, relative to the distances and log-sum-exps in it.
	scoreRelativeError = 2e-7
	// Beyond maxResolvedDistance, the contract's tolerances grow with the resolution of float32.
	maxResolvedDistance = 300
	// The budgets for estimated errors, which are well below the contract's 1e-5 and 1e-4.
	lossBudget, gradientBudget = 4e-6, 3e-5
)

// hingePass scores the positive pairs, and holds the results.
type hingePass struct {
	e *Evaluator
	// rowLogSumExpGradient is the derivative of the summed loss with respect to each row's log-sum-exp, times scoreScale.
	rowLogSumExpGradient []float64
	columnTotals         []hingeTotals
	hingeTotals
	// magnitude bounds the operands from which the active scores were computed.
	magnitude float64
}

type hingeTotals struct {
	sumSquares, maxScore float64
	activeCount          int64
}

func (t *hingeTotals) addTotals(o hingeTotals) {
	*t = hingeTotals{t.sumSquares + o.sumSquares, max(t.maxScore, o.maxScore), t.activeCount + o.activeCount}
}

// scoringParams holds the arguments of the kernels that score pairs.
type scoringParams struct {
	rate, floor, distanceToScore, margin, logSumExpToScore, scoreScale float32
	smooth                                                             bool
}

func (e *Evaluator) getScoringParams() scoringParams {
	p := scoringParams{
		distanceToScore:  float32(e.scoreScale / e.distanceScale),
		margin:           float32(e.Margin * e.scoreScale),
		logSumExpToScore: float32(e.scoreScale / e.logSumExpScale),
		scoreScale:       float32(e.scoreScale),
		smooth:           e.Form == Smooth,
	}
	p.rate, p.floor = computeExpParams(e.logSumExpScale)
	return p
}

// computeLoss runs the hinge pass. It needs e.rowLogSumExp.
func (e *Evaluator) computeLoss() (Result, error) {
	h := &e.hinges
	h.e = e
	h.rowLogSumExpGradient = resizeZeroed(h.rowLogSumExpGradient, e.grid.totalRows)
	h.hingeTotals = hingeTotals{maxScore: math.Inf(-1)}
	if e.Form == Generalized {
		return e.scoreAnchors()
	}
	h.columnTotals = matrix.Resize(h.columnTotals, e.grid.columnCount)
	if err := e.runSweep(h, 0.05); err != nil {
		return Result{}, err
	}
	for _, totals := range h.columnTotals {
		h.addTotals(totals)
	}
	h.sumSquares, h.maxScore = h.sumSquares/e.scoreScale/e.scoreScale, h.maxScore/e.scoreScale
	h.computeMagnitude()
	pairs := e.pairs.positiveCount
	return Result{Loss: h.sumSquares / float64(2*pairs), Pairs: pairs, Active: h.activeCount}, nil
}

// scoreAnchors is computeLoss for the Generalized form, which has one hinge for each row of the batch.
func (e *Evaluator) scoreAnchors() (result Result, err error) {
	h, s := &e.hinges, &e.positive
	s.e, s.sign = e, signBit
	if err := s.computeShiftedSums(); err != nil {
		return Result{}, err
	}
	for i := range e.pairs.batchRows {
		score := s.computeLogSumExp(i) + e.Margin + e.negative.computeLogSumExp(i)
		if math.IsInf(score, -1) {
			continue
		}
		result.Pairs++
		if score > 0 {
			result.Loss += score
			result.Active++
			h.rowLogSumExpGradient[i] = 1
		}
	}
	if result.Pairs == 0 {
		return Result{}, ErrNoNegative
	}
	result.Loss /= float64(result.Pairs)
	h.activeCount = result.Active
	h.computeMagnitude()
	return result, nil
}

func (h *hingePass) computeMagnitude() {
	var maxMagnitude float64
	for i, logSumExp := range h.e.rowLogSumExp[:h.e.grid.totalRows] {
		magnitude := math.Abs(float64(logSumExp))
		if magnitude > maxMagnitude && (h.rowLogSumExpGradient[i] > 0 || h.activeCount == 0) && magnitude <= math.MaxFloat32 {
			maxMagnitude = magnitude
		}
	}
	h.magnitude = maxMagnitude/h.e.logSumExpScale + h.e.computeCommonMagnitude()
}

// computeCommonMagnitude returns the magnitude of the operands that every score has besides its distances. That includes the
// rounding of normalised rows.
func (e *Evaluator) computeCommonMagnitude() float64 {
	magnitude := math.Abs(e.Margin) + 1
	if e.Normalize {
		magnitude += e.Scale / 4
	}
	return magnitude
}

// estimateScoreError returns the typical error of a score, excluding what the contract allows for large distances.
func (h *hingePass) estimateScoreError() float64 {
	return scoreRelativeError * min(h.magnitude, maxResolvedDistance)
}

// estimateScoreBias returns the error that is common to all scores, from rounding Margin and Scale to float32. In a score
// near 0, the distances differ by about Margin.
func (e *Evaluator) estimateScoreBias() float64 {
	computeRoundingError := func(x float64) float64 { return math.Abs(float64(float32(x)) - x) }
	return computeRoundingError(e.Margin) + computeRoundingError(e.Scale)/e.Scale*math.Abs(e.Margin)
}

// isAccurate reports whether the rounding error of the scores leaves the loss and its gradient within the contract.
// It is false when the active scores are small differences of large distances.
func (h *hingePass) isAccurate(r Result, form Form) bool {
	if h.activeCount == 0 {
		return h.maxScore < -8*scoreRelativeError*h.magnitude
	}
	active := float64(h.activeCount)
	// Errors in different rows are independent, and so average out.
	meanError := h.estimateScoreError()/math.Sqrt(min(active, float64(h.e.grid.totalRows))) + h.e.estimateScoreBias()
	activeFraction, tolerance := active/float64(r.Pairs), lossBudget*max(1, r.Loss)
	// The tolerance grows with the loss, so with very large distances the hinges must also exceed the rounding noise.
	noiseFloor := 10 * scoreRelativeError * h.magnitude
	if form == Generalized {
		return r.Loss >= noiseFloor*activeFraction && meanError*activeFraction <= tolerance
	}
	rmsHinge := math.Sqrt(h.sumSquares / active)
	return rmsHinge >= noiseFloor && h.estimateScoreError() <= gradientBudget*rmsHinge && meanError*rmsHinge*activeFraction <= tolerance
}

func (h *hingePass) startColumn(w *worker) {
	w.accumulators[0].startColumn(w)
	h.columnTotals[w.column] = hingeTotals{maxScore: math.Inf(-1)}
}

func (h *hingePass) processBlock(w *worker, b *block) {
	if b.maxPositives == 0 {
		return
	}
	t, logSumExps, p := &w.accumulators[0], h.e.rowLogSumExp, h.e.getScoringParams()
	t.startBlock(b)
	b.forEachBand(w, func(b *band) {
		squares, active, maxScore := asm.SumPairHinges(b.d, b.positiveSpans, t.rowSums[b.rowOffset:], t.colSums[:], logSumExps[b.row:], logSumExps[b.col:],
			p.rate, p.floor, p.distanceToScore, p.margin, p.logSumExpToScore, p.scoreScale, p.smooth)
		h.columnTotals[w.column].addTotals(hingeTotals{squares, float64(maxScore), int64(active)})
	})
	w.waitForTurn()
	t.flushBlock(h.rowLogSumExpGradient, b)
}

func (h *hingePass) finishColumn(w *worker) {
	w.accumulators[0].finishColumn(h.rowLogSumExpGradient, w)
}
