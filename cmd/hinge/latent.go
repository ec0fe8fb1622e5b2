package main

import (
	"fmt"

	"github.com/hinge/hinge"
)

// latentFlags are common to all latent models.
type latentFlags struct {
	svmFlags
	Restarts  int  `placeholder:"N" help:"Train from this many initialisations, and keep the best (default: 1)."`
	MaxRounds int  `placeholder:"N" help:"Stop after this many rounds, converged or not (default: 100)."`
	NoBias    bool `help:"Omit the constant feature, where the model has one."`
}

func (f *latentFlags) checkFlags(inputs []string, extraOutputs ...string) error {
	if f.Restarts < 0 || f.MaxRounds < 0 {
		return fmt.Errorf("--restarts and --max-rounds must not be negative, got %d and %d", f.Restarts, f.MaxRounds)
	}
	if f.Restarts > hinge.MaxRestarts {
		return fmt.Errorf("--restarts %d exceeds the limit of %d", f.Restarts, hinge.MaxRestarts)
	}
	return f.svmFlags.checkFlags(inputs, extraOutputs...)
}

func (f *latentFlags) getLatentOptions(common hinge.TrainOptions) hinge.LatentOptions {
	return hinge.LatentOptions{TrainOptions: common, Restarts: f.Restarts, MaxRounds: f.MaxRounds}
}

// countConcurrentRestarts returns the number of restarts that run in parallel.
func (f *latentFlags) countConcurrentRestarts(workers int) int {
	return max(min(f.Restarts, workers), 1)
}

// newLatentCandidate returns a candidate that reports the non-convex objective as well as the last round's certificate.
func newLatentCandidate(result hinge.LatentResult, details report) candidate {
	return candidate{result: result.TrainResult, details: append(report{{"objective", result.Objective}, {"rounds", result.Rounds}}, details...)}
}
