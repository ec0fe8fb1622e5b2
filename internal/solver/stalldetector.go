package solver

import "math"

const (
	// initialWindow is the number of passes in the first two windows. Each later window is twice as long as the one before.
	initialWindow = 32
	// minLogGapDecrease is the decrease of the mean log gap from one window to the next below which the solver has stalled.
	minLogGapDecrease = 0.05
)

// StallDetector detects that the duality gap has stopped decreasing, by comparing its mean logarithm between consecutive
// windows of passes. The zero value is ready to use.
type StallDetector struct {
	passCount, windowStart    int
	logGapSum, lastMeanLogGap float64
}

// RecordGap records a pass's estimate of the duality gap. It reports whether the pass ended a window, and if so, whether the gap stalled.
func (d *StallDetector) RecordGap(gap float64) (windowEnded, stalled bool) {
	d.passCount++
	d.logGapSum += math.Log(gap + math.SmallestNonzeroFloat32)
	if d.passCount < max(2*d.windowStart, initialWindow) {
		return false, false
	}
	meanLogGap := d.logGapSum / float64(d.passCount-d.windowStart)
	stalled = d.windowStart > 0 && meanLogGap > d.lastMeanLogGap-minLogGapDecrease
	*d = StallDetector{passCount: d.passCount, windowStart: d.passCount, lastMeanLogGap: meanLogGap}
	return true, stalled
}
