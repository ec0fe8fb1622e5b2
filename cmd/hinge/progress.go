package main

import (
	"io"
	"os"
	"time"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"
)

const (
	progressSteps    = 1000
	progressInterval = 100 * time.Millisecond
)

// progressBar shows progress on a terminal. A nil *progressBar shows nothing. It is not safe for concurrent use.
type progressBar struct {
	bar          *progressbar.ProgressBar
	lastDrawTime time.Time
	fraction     float64
}

func isTerminal(w io.Writer) bool {
	file, ok := w.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}

// startProgressBar returns a new bar, or nil if standard error is not a terminal. The next bar, message or report clears it.
func (a *app) startProgressBar() *progressBar {
	a.bar.clearLine()
	a.bar = nil
	if isTerminal(a.stderr) {
		a.bar = &progressBar{lastDrawTime: time.Now(), bar: progressbar.NewOptions(progressSteps,
			progressbar.OptionSetWriter(a.stderr), progressbar.OptionSetWidth(20),
			progressbar.OptionSetPredictTime(false), progressbar.OptionSetElapsedTime(true))}
	}
	return a.bar
}

// setProgress shows description and the completed fraction, which is clamped so that it never decreases.
// It redraws at most once per progressInterval, and ignores drawing errors.
func (p *progressBar) setProgress(fraction float64, description string) {
	if p == nil || time.Since(p.lastDrawTime) < progressInterval {
		return
	}
	if fraction > p.fraction {
		p.fraction = min(fraction, 1)
	}
	p.lastDrawTime = time.Now()
	_ = p.bar.Set(max(1, int(p.fraction*(progressSteps-1)))) // the library stops redrawing a bar that reaches 100%
	p.bar.Describe(description)
}

func (p *progressBar) clearLine() {
	if p != nil {
		_ = p.bar.Clear()
	}
}
