package lifted

import (
	"context"
	"errors"
	"math"

	"github.com/hinge/hinge/internal/matrix"
	"github.com/hinge/hinge/internal/parallel"
)

// The sentinel errors that package hinge exports.
var (
	ErrNoPositivePair = errors.New("no positive pair")
	ErrNoNegative     = errors.New("no negative")
	ErrPair           = errors.New("bad pair")
)

// Form has the values of hinge.Form.
type Form int

// The forms.
const (
	Smooth Form = iota
	HardMax
	Generalized
)

// Pair is two row indices into the concatenation of Z and Bank.
type Pair struct{ I, J int }

// Loss holds the parameters of the loss.
type Loss struct {
	Margin, Scale float64
	Form          Form
	Normalize     bool
}

// Input is the validated data of one call. An Evaluator retains no reference to it.
type Input struct {
	Z, Bank            matrix.Matrix
	Labels, BankLabels []int
	// With Listed, the positive pairs are those in Positive. With ListedNegatives, the negative pairs are those in Negative.
	Listed, ListedNegatives bool
	Positive, Negative      []Pair
}

// getRow returns row i of the concatenation of Z and Bank.
func (in *Input) getRow(i int) []float32 {
	if i < in.Z.Rows {
		return in.Z.Row(i)
	}
	return in.Bank.Row(i - in.Z.Rows)
}

// Result has the fields of hinge.LiftedResult.
type Result struct {
	Loss          float64
	Pairs, Active int64
}

// Evaluator holds the scratch of one call at a time. The zero value is ready to use.
type Evaluator struct {
	Loss
	ctx          context.Context
	progress     progress
	scratchUsage matrix.HighWaterMark

	pairs   pairIndex
	rows    workingRows
	grid    blockGrid
	pool    parallel.Pool
	workers []*worker
	sweep   sweep

	// Distances, log-sum-exps and scores are stored multiplied by these factors. scoreScale is a power of two that keeps the
	// squares of the hinges from overflowing.
	distanceScale, logSumExpScale, scoreScale float64

	negative, positive logSumExpState
	rowLogSumExp       []float32
	hinges             hingePass
	gradient           gradientPass
	fallback           float64Evaluator
}

// Evaluate returns the loss, and writes the gradient unless grad has no rows. After an error, the contents of grad are unspecified.
func (e *Evaluator) Evaluate(ctx context.Context, loss Loss, grad matrix.Matrix, in *Input, workers int, report func(float64)) (Result, error) {
	bytes := ScratchBytes(in.Z.Rows+in.Bank.Rows, in.Z.Cols, true) + 8*float64(len(in.Positive)+len(in.Negative))
	if e.scratchUsage.ShouldShrink(int(min(bytes, math.MaxInt32))) {
		*e = Evaluator{scratchUsage: e.scratchUsage}
	}
	e.Loss, e.ctx, e.progress.report = loss, ctx, report
	defer func() { e.ctx, e.progress.report = nil, nil }()

	if in.Z.Rows == 0 {
		return Result{}, ErrNoPositivePair
	}
	if err := e.pairs.buildIndex(in); err != nil {
		return Result{}, err
	}
	e.planWorkers(workers, in.Z.Cols, grad.Rows > 0)
	e.pool.Start(len(e.workers)) // the workers start while the rows are copied
	defer e.pool.Stop()
	if err := e.rows.loadRows(ctx, in, &e.pairs, loss.Normalize); err != nil {
		return Result{}, err
	}
	switch {
	case e.pairs.positiveCount == 0:
		return Result{}, ErrNoPositivePair
	case e.pairs.negativeCount == 0:
		return Result{}, ErrNoNegative
	}
	result, err := e.evaluateLoaded(grad, in)
	if err == nil && report != nil {
		report(1)
	}
	return result, err
}

// ScratchBytes estimates the peak memory of a call, excluding the float64 fallback.
func ScratchBytes(rows, cols int, withGradient bool) float64 {
	n, copies := float64(rows), 2.0 // the rows, and their centred copy
	if withGradient {
		copies += 1.5 // the gradient sums, and the rows in int16
	}
	return 4*copies*n*float64(cols+2*matrix.CacheLineFloats) + min(2*n*n, cacheBytes)
}

// chooseScales sets distanceScale and scoreScale, and reports whether float32 can represent the factors that the kernels need.
func (e *Evaluator) chooseScales() bool {
	// Rounding the scale once, here, lets its error cancel between the positive and the negative distances of a hinge.
	e.distanceScale, e.scoreScale = e.rows.scale/float64(float32(e.Scale)), 1
	if e.distanceScale < 1 {
		e.scoreScale = math.Ldexp(1, math.Ilogb(e.distanceScale))
	}
	if math.Abs(e.Margin) > 0x1p40 {
		e.scoreScale = min(e.scoreScale, math.Ldexp(1, 40-math.Ilogb(e.Margin)))
	}
	if e.Normalize && e.Scale > maxUnitScale {
		return false
	}
	return e.Scale >= 0x1p-40 && e.Scale/e.scoreScale <= 0x1p100 && e.distanceScale <= 0x1p116
}

func (e *Evaluator) evaluateLoaded(grad matrix.Matrix, in *Input) (Result, error) {
	if e.rows.needsFloat64 || !e.chooseScales() {
		return e.evaluateFloat64(grad, in, false)
	}
	if err := e.computeRowLogSumExp(); err != nil {
		return Result{}, err
	}
	result, err := e.computeLoss()
	if err != nil {
		return Result{}, err
	}
	if !e.hinges.isAccurate(result, e.Form) {
		return e.evaluateFloat64(grad, in, true)
	}
	if grad.Rows == 0 {
		return result, nil
	}
	accurate, err := e.computeGradient(grad, in, result)
	if err == nil && !accurate {
		_, err = e.evaluateFloat64(grad, in, true) // the result is discarded, so that the loss equals that of a call without a gradient
	}
	return result, err
}
