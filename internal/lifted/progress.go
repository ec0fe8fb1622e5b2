package lifted

import "sync/atomic"

// progress converts completed blocks to an increasing fraction of the whole call.
type progress struct {
	report       func(done float64)
	withGradient bool
	blockCount   int
	done         atomic.Int64 // blocks completed in this sweep
	from, to     float64      // the fractions at the start and the end of this sweep
}

func (p *progress) startCall(blocks int, withGradient bool) {
	p.blockCount, p.withGradient, p.to = blocks, withGradient, 0
}

func (p *progress) startSweep(remainingFraction float64) {
	p.from, p.to = p.to, p.to+(1-p.to)*remainingFraction
	p.done.Store(0)
}

// getFirstSweepFraction returns the estimated fraction of the call's time that the first sweep takes.
func (p *progress) getFirstSweepFraction() float64 {
	if p.withGradient {
		return 0.25
	}
	return 0.85
}

func (p *progress) reportBlock(onCaller bool) {
	if p.report == nil {
		return
	}
	if done := p.done.Add(1); onCaller {
		p.report(p.from + (p.to-p.from)*float64(done)/float64(p.blockCount))
	}
}
