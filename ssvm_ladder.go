package hinge

import (
	"cmp"
	"context"
	"math"
	"slices"
)

// Tune's values of C are a variant's guess times ladderRatio to the power of a step.
const (
	ladderRatio             = 4
	lowestStep, highestStep = -4, 7
	// lastBlindStep ends a climb in which nothing has beaten the baseline.
	lastBlindStep = 4
	// An objective that grows by less than this factor in a step has no slack left, so a larger C changes nothing.
	separableGrowth = 1.15
	// With fewer held-out rows than this, a step without a gain may be chance, so the search is wider.
	ampleHeldOut = 1000
	// A trial that is behind by at most one standard error and at most this much is as good as the best.
	negligibleLoss = 0.005
)

// explore tries one variant at the given values of C, or else at as many steps as bring a gain.
func (t *tuner) explore(ctx context.Context, variant int) error {
	paths := make([]path, len(t.folds))
	defer resetPaths(paths)
	for _, c := range slices.Compact(slices.Sorted(slices.Values(t.opts.Cs))) {
		if _, err := t.try(ctx, paths, trial{variant: variant, c: c}); err != nil {
			return err
		}
	}
	if len(t.opts.Cs) > 0 {
		return nil
	}
	if t.unheld {
		_, err := t.tryStep(ctx, paths, variant, 0)
		return err
	}
	first := -2
	if t.isAmple() {
		first = -1
	}
	best, err := t.climb(ctx, paths, variant, first)
	for step := first - 1; err == nil && best.step == step+1 && step >= lowestStep; step-- {
		resetPaths(paths) // they only lead upwards
		var lower trial
		lower, err = t.tryStep(ctx, paths, variant, step)
		if lower.Score() > best.Score() {
			best = lower
		}
	}
	return err
}

func (t *tuner) tryStep(ctx context.Context, paths []path, variant, step int) (trial, error) {
	return t.try(ctx, paths, trial{variant: variant, step: step, c: t.Variants[variant].C * math.Pow(ladderRatio, float64(step))})
}

func (t *tuner) isAmple() bool {
	return len(t.folds)*len(t.folds[0].Held)*max(t.Rows/t.Examples, 1) >= ampleHeldOut
}

// climb raises C until that has stopped helping, and returns the best trial.
func (t *tuner) climb(ctx context.Context, paths []path, variant, first int) (best trial, err error) {
	patience := 2
	if t.isAmple() {
		patience = 1
	}
	// Gained is the last trial that brought a gain. Above the guess, trials are dear, and that must be beyond noise.
	var last, gained trial
	for step := first; step <= highestStep; step++ {
		next, err := t.tryStep(ctx, paths, variant, step)
		if err != nil {
			return best, err
		}
		if step == first || next.Score() > best.Score() {
			best = next
			if step <= 0 || next.Lead(gained.Rating) > 1 {
				gained = next
			}
		}
		leader := t.trials[t.leaderAt]
		blind := step < lastBlindStep && leader.Score() <= t.baseline().Score()
		// Another variant is ahead beyond noise, and a step like the last would not catch it.
		hopeless := t.isAmple() && leader.Lead(next.Rating) > 1 && leader.Score()-next.Score() > next.Score()-last.Score()
		if step >= 0 && (next.primal < separableGrowth*last.primal || (hopeless || step-gained.step >= patience) && !blind) {
			break
		}
		last = next
	}
	return best, nil
}

// nearestToGuess returns the trial nearest to its variant's guess among those that are as good as the best.
func (t *tuner) nearestToGuess() trial {
	best := t.trials[t.leaderAt]
	chosen := best
	for _, other := range t.trials {
		order := cmp.Or(other.step*other.step-chosen.step*chosen.step, other.variant-chosen.variant, cmp.Compare(chosen.Score(), other.Score()))
		if order < 0 && best.Lead(other.Rating) <= 1 && best.Score()-other.Score() <= negligibleLoss {
			chosen = other
		}
	}
	return chosen
}
