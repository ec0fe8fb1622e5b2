package solver

// CheckSchedule decides when to compute a certificate, which costs a full pass over the examples: when the estimated duality gap
// predicts convergence, and otherwise often enough to report progress and to keep the best weights current.
// Its methods take the work done so far, in any unit, such as passes or coordinate steps.
type CheckSchedule struct {
	// Tol is the relative duality gap at which training stops.
	Tol float64
	// GapRatio is the expected ratio of the true gap to the estimate. A check whose estimate was at most MaxCalibrationGap updates it.
	GapRatio, MaxCalibrationGap float64
	// Interval is the work after which a check is due at any gap. Later intervals grow to a quarter of the work so far.
	Interval int64

	lastCheck int64
}

// IsDue reports whether to compute a certificate, given an estimate of the relative duality gap.
func (c *CheckSchedule) IsDue(estimate float64, work int64) bool {
	elapsed := work - c.lastCheck
	predictsConvergence := elapsed >= c.lastCheck/16 && estimate*c.GapRatio <= c.Tol
	return predictsConvergence || elapsed >= max(c.Interval, c.lastCheck/4)
}

// RecordCheck records a check that found the relative duality gap actual where estimate was predicted.
func (c *CheckSchedule) RecordCheck(estimate, actual float64, work int64) {
	if estimate > 0 && estimate <= c.MaxCalibrationGap {
		c.GapRatio = 1.1 * actual / estimate // 1.1 delays the check, since one that narrowly fails costs more than a pass
	}
	c.lastCheck = work
}
