package kernels

import (
	"context"
	"math"
	"slices"

	"github.com/hinge/hinge/asm"
	"github.com/hinge/hinge/internal/vector"
)

// A chunk of expChunkSize values fits in the L1 cache with the next two chunks, so memory is read only once.
const expChunkSize = 2048

// LSE is a streaming accumulator for log Σ exp(x). The zero value is empty.
// The error is at most 1e-6·max(1, |result|), for any number of values.
type LSE struct {
	maxValue float64 // the largest value so far
	// tailSum is Σ exp(x − maxValue) − 1. Excluding the 1 from maxValue itself keeps small terms from being absorbed.
	// It is NaN after a NaN.
	tailSum  float64
	nonEmpty bool
}

// A result of magnitude below nearZero has few significant digits if it is computed from a sum that includes the 1.
const nearZero = 0x1p-10

// LogSumExp returns log Σ exp(x[i]), with LSE's error bound. An empty x, or only −Inf, gives −Inf;
// a NaN gives NaN; and otherwise +Inf gives +Inf.
func LogSumExp(x []float32) float64 {
	if len(x) <= expChunkSize {
		if maxValue, sum := asm.SumExpVector(x, math.Log2E, -127/math.Log2E); isWellConditioned(maxValue, sum) {
			return float64(maxValue) + vector.Log(sum)
		}
	}
	var l LSE
	l.addScaled(x, 1)
	return l.Value()
}

// isWellConditioned reports whether maxValue + log(sum) is accurate: neither a special value nor near 0.
func isWellConditioned(maxValue float32, sum float64) bool {
	return sum > 1+nearZero || sum >= 1 && (maxValue > nearZero || maxValue < -nearZero)
}

// Add accumulates the values of x.
func (l *LSE) Add(x []float32) { l.addScaled(x, 1) }

// Merge accumulates all the values that other has accumulated.
func (l *LSE) Merge(other LSE) { l.mergeScaled(other, 1) }

// Value returns the log-sum-exp of the accumulated values, as LogSumExp would.
func (l LSE) Value() float64 { return l.maxValue + l.computeShiftedLog() }

// computeShiftedLog returns log(1 + tailSum), or −Inf if l is empty.
func (l LSE) computeShiftedLog() float64 {
	switch {
	case !l.nonEmpty:
		return math.Inf(-1)
	case l.tailSum < nearZero:
		return math.Log1p(l.tailSum)
	}
	return vector.Log(1 + l.tailSum)
}

// addScaled accumulates the terms exp(x·inverseTemperature). All calls on l, and those of mergeScaled, must use the same factor.
func (l *LSE) addScaled(x []float32, inverseTemperature float64) {
	rate, floor := vector.ComputeExpParams(inverseTemperature)
	sumChunk := func(chunk []float32) LSE {
		maxValue, sum := asm.SumExpVector(chunk, rate, floor)
		if maxValue > math.MaxFloat32 {
			sum = countInfinities(chunk)
		}
		return LSE{float64(maxValue), sum - 1, sum != 0}
	}
	for from := 0; from < len(x); from += expChunkSize {
		chunk := x[from:min(from+expChunkSize, len(x))]
		partial := sumChunk(chunk)
		if partial.nonEmpty && partial.tailSum < nearZero && math.Abs(partial.maxValue*inverseTemperature) <= nearZero {
			maxIndex := slices.Index(chunk, float32(partial.maxValue))
			partial.tailSum = 0
			partial.mergeScaled(sumChunk(chunk[:maxIndex]), inverseTemperature)
			partial.mergeScaled(sumChunk(chunk[maxIndex+1:]), inverseTemperature)
		}
		l.mergeScaled(partial, inverseTemperature)
	}
}

// countInfinities returns the number of +Inf values in x, or NaN if x contains a NaN.
func countInfinities(x []float32) (count float64) {
	if slices.ContainsFunc(x, func(v float32) bool { return v != v }) {
		return math.NaN()
	}
	for _, v := range x {
		if v > math.MaxFloat32 {
			count++
		}
	}
	return count
}

func (l *LSE) mergeScaled(other LSE, inverseTemperature float64) {
	if !l.nonEmpty || other.nonEmpty && other.maxValue > l.maxValue {
		*l, other = other, *l
	}
	switch {
	case !other.nonEmpty:
	case l.maxValue == other.maxValue:
		l.tailSum += 1 + other.tailSum
	default:
		l.tailSum += (1 + other.tailSum) * math.Exp((other.maxValue-l.maxValue)*inverseTemperature)
	}
}

// AddContext is Add that stops once ctx is done. It returns the number of values added, and ctx.Err() if that is not all of x.
func (l *LSE) AddContext(ctx context.Context, x []float32) (added int, err error) {
	for chunk := range slices.Chunk(x, 16*expChunkSize) {
		if err := ctx.Err(); err != nil {
			return added, err
		}
		l.Add(chunk)
		added += len(chunk)
	}
	return added, nil
}
