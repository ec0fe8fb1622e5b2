package lifted

import (
	"math"

	"github.com/hinge/hinge/asm"
	"github.com/hinge/hinge/internal/matrix"
	"github.com/hinge/hinge/internal/vector"
)

// minUnshiftedSum is e^-40. In a sum of at least this value, the terms that underflow are negligible.
const minUnshiftedSum = 4.25e-18

// logSumExpState holds each row's log-sum-exp over its negatives, or over its positives, whose signed distances are −D.
type logSumExpState struct {
	e    *Evaluator
	sign uint32 // the sign bit of the signed distances that it sums
	// Without shifted, one exponential serves both rows of a pair. With it, row i's terms are relative to minima[i].
	shifted      bool
	minima       []float32
	argmin       []int32
	sums         []float64
	coefficients []float32 // the factor of each row's terms in the gradient
}

// The passes that fill a logSumExpState.
type (
	minimaPass logSumExpState
	sumsPass   logSumExpState
)

// computeExpParams returns the kernels' arguments for the exponential of values that are stored times scale.
func computeExpParams(scale float64) (rate, floor float32) { return vector.ComputeExpParams(1 / scale) }

// computeRowLogSumExp sets e.rowLogSumExp. It tries unshifted sums first, and shifts them only if one underflows.
func (e *Evaluator) computeRowLogSumExp() error {
	n, s := len(e.pairs.source), &e.negative
	s.e, s.sign, s.shifted = e, 0, e.Form == HardMax
	var err error
	if e.Form == HardMax {
		err = s.computeMinima(e.progress.getFirstSweepFraction())
	} else {
		err = s.computeSums(e.progress.getFirstSweepFraction())
		if err == nil && s.hasUnderflow() {
			err = s.computeShiftedSums()
		}
	}
	if err != nil {
		return err
	}
	e.rowLogSumExp, e.logSumExpScale = resizeZeroed(e.rowLogSumExp, n), e.scoreScale
	if e.Form == HardMax {
		e.logSumExpScale = e.distanceScale // underflow must not change which row has the nearer negative
	}
	if !s.shifted {
		logSumExps, scale := e.rowLogSumExp[:n], e.logSumExpScale
		for i, sum := range s.sums[:n] {
			logSumExps[i] = float32(vector.Log(sum) * scale)
		}
		return nil
	}
	for i := range n {
		e.rowLogSumExp[i] = float32(s.computeLogSumExp(i) * e.logSumExpScale)
	}
	return nil
}

// computeLogSumExp returns log Σ e^−x over the entries x of row i, or for HardMax the maximum of −x.
func (s *logSumExpState) computeLogSumExp(i int) float64 {
	switch {
	case !s.shifted:
		return vector.Log(s.sums[i])
	case s.minima[i] == math.MaxFloat32:
		return math.Inf(-1)
	case s.e.Form == HardMax:
		return -float64(s.minima[i]) / s.e.distanceScale
	}
	return vector.Log(s.sums[i]) - float64(s.minima[i])/s.e.distanceScale
}

func (s *logSumExpState) hasUnderflow() bool {
	for _, sum := range s.sums[:s.e.grid.totalRows] {
		if sum < minUnshiftedSum {
			return true
		}
	}
	return false
}

func (s *logSumExpState) computeShiftedSums() error {
	s.shifted = true
	if err := s.computeMinima(0.15); err != nil {
		return err
	}
	return s.computeSums(0.2)
}

func (s *logSumExpState) computeMinima(timeFraction float64) error {
	n := len(s.e.pairs.source)
	s.minima, s.argmin = resizeZeroed(s.minima, n), matrix.Resize(s.argmin, n)
	matrix.Fill(s.minima, math.MaxFloat32)
	return s.e.runSweep((*minimaPass)(s), timeFraction)
}

func (s *logSumExpState) computeSums(timeFraction float64) error {
	s.sums = resizeZeroed(s.sums, len(s.e.pairs.source))
	return s.e.runSweep((*sumsPass)(s), timeFraction)
}

// mayHavePairs reports whether b can contain pairs of the type that s sums.
func (s *logSumExpState) mayHavePairs(b *block) bool { return s.sign == 0 || b.maxPositives > 0 }

func (s *logSumExpState) getSpans(b *band) []int32 {
	if s.sign == 0 {
		return b.fullSpans
	}
	return b.positiveSpans
}

func (p *minimaPass) startColumn(w *worker) { matrix.Fill(w.colMinima[:], math.MaxFloat32) }

func (p *minimaPass) processBlock(w *worker, b *block) {
	s := (*logSumExpState)(p)
	if !s.mayHavePairs(b) {
		return
	}
	rowMinima := w.rowMinima[:b.rows.getPaddedLength()]
	matrix.Fill(rowMinima, math.MaxFloat32)
	b.forEachBand(w, func(b *band) {
		asm.UpdatePairMinima(b.d, s.getSpans(b), rowMinima[b.rowOffset:], w.colMinima[:], w.rowArgmin[b.rowOffset:], w.colArgmin[:], b.row, b.col, s.sign)
	})
	w.waitForTurn()
	p.mergeMinima(b.rows, rowMinima, w.rowArgmin[:])
}

func (p *minimaPass) finishColumn(w *worker) { p.mergeMinima(w.cols, w.colMinima[:], w.colArgmin[:]) }

func (p *minimaPass) mergeMinima(rows span, minima []float32, argmin []int32) {
	for r, v := range minima[:rows.getLength()] {
		if i := int(rows.from) + r; v < p.minima[i] {
			p.minima[i], p.argmin[i] = v, argmin[r]
		}
	}
}

func (p *sumsPass) startColumn(w *worker) { w.accumulators[0].startColumn(w) }

func (p *sumsPass) processBlock(w *worker, b *block) {
	s, t := (*logSumExpState)(p), &w.accumulators[0]
	if !s.mayHavePairs(b) {
		return
	}
	rate, floor := computeExpParams(s.e.distanceScale)
	t.startBlock(b)
	b.forEachBand(w, func(b *band) {
		if s.shifted {
			asm.SumShiftedTerms(b.d, s.getSpans(b), t.rowSums[b.rowOffset:], t.colSums[:], s.minima[b.row:], s.minima[b.col:], rate, floor, s.sign)
		} else {
			asm.SumNegativeTerms(b.d, b.fullSpans, t.rowSums[b.rowOffset:], t.colSums[:], rate, floor)
		}
	})
	w.waitForTurn()
	t.flushBlock(s.sums, b)
}

func (p *sumsPass) finishColumn(w *worker) { w.accumulators[0].finishColumn(p.sums, w) }
