package metric

import "context"

const (
	// Below so many dimensions, how a start does says little about what unit length will cost later.
	fewDimensions = 16
	probeSteps    = 192
)

// chooseStart tries one change after another, and keeps those that the validation data clearly favours.
func (t *trainer) chooseStart(ctx context.Context) (*initialModel, error) {
	best, err := t.tryStart(ctx, initialization{Plain: t.Plain || t.Dim == 1 && !t.Normalize})
	try := func(change func(*initialization), judged judgement) {
		if err == nil {
			changed := best.initialization
			change(&changed)
			best, err = t.challenge(ctx, best, changed, judged)
		}
	}
	if t.stats.commonNorm == 0 {
		try(func(s *initialization) { s.Standardized = true }, asTheyAre)
	}
	if t.Dim < t.x.countColumns() {
		judged := asTheyAre
		if t.isOpenSet { // the principal directions of some classes can be a poor place from which to learn about others
			judged = alsoTrained
		}
		try(func(s *initialization) { s.Principal = true }, judged)
	}
	if err == nil && !best.Plain && !t.Normalize {
		// Unit length can lose what tells rows apart, as in a table of two columns.
		judged := alsoTrained
		if t.Dim < fewDimensions {
			judged = onlyTrained
		}
		try(func(s *initialization) { s.Plain = true }, judged)
	}
	return best, err
}

// judgement says whether two starts are compared as they are, or after a short run from each.
type judgement int

const (
	asTheyAre judgement = iota
	alsoTrained
	onlyTrained
)

func (t *trainer) challenge(ctx context.Context, holder *initialModel, other initialization, judged judgement) (*initialModel, error) {
	challenger, err := t.tryStart(ctx, other)
	if err != nil || judged != onlyTrained && !t.prefers(challenger.scores, holder.scores) {
		return holder, err
	}
	if judged == asTheyAre {
		return challenger, nil
	}
	var reached [2]validationHistory
	for i, from := range []*initialModel{holder, challenger} {
		r := t.newRun(from, t.training)
		if err := r.trainUntil(ctx, probeSteps, func() (bool, error) { return false, nil }); err != nil {
			return nil, err
		}
		reached[i], err = t.evaluateStep(ctx, newValidationHistory(from), r)
		if err != nil {
			return nil, err
		}
	}
	if t.prefers(reached[1].bestScores, reached[0].bestScores) {
		return challenger, nil
	}
	return holder, nil
}

func (t *trainer) tryStart(ctx context.Context, from initialization) (*initialModel, error) {
	o, err := t.buildInitialModel(ctx, from)
	if err == nil {
		o.scores, err = t.validation.scoreModel(ctx, &Model{head: o.head}, t.opts.Workers)
	}
	return o, err
}

// prefers puts doing no harm beside the raw rows before any gain.
func (t *trainer) prefers(challenger, holder *queryScores) bool {
	if harms := challenger.isSignificantlyWorse(t.baseline); harms != holder.isSignificantlyWorse(t.baseline) {
		return !harms
	}
	const worthAChange = 0.02
	return challenger.isImprovement(holder, holder) && challenger.getValidationScore() > holder.getValidationScore()+worthAChange
}
