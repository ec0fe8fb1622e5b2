package metric

import (
	"context"
	"math/bits"
	"slices"
)

// validationHistory holds the validation scores of a run so far, and its best model.
type validationHistory struct {
	checks           []Check   // checks[0] is the initial model
	validationScores []float64 // one for each check
	bestIndex        int       // into checks
	bestModel        *Model
	bestScores       *queryScores
	initialScores    *queryScores
}

func newValidationHistory(initial *initialModel) validationHistory {
	return validationHistory{
		checks:           []Check{{0, initial.scores.getMeanScores()}},
		validationScores: []float64{initial.scores.getValidationScore()},
		bestModel:        &Model{head: initial.head},
		bestScores:       initial.scores,
		initialScores:    initial.scores,
	}
}

// isCheckStep reports whether to validate after step. The intervals grow geometrically, so that validation takes a decreasing
// fraction of the time: 16, 32, 64, 96, 128, 192, 256, 384 and so on. With many queries, the earliest are skipped.
func (t *trainer) isCheckStep(step int) bool {
	oddFactor, minStep := step>>bits.TrailingZeros(uint(step)), min(max(len(t.baseline.validationScores)/16, 16), 128)
	return oddFactor == 1 && step >= minStep || oddFactor == 3 && step >= max(3*minStep, 96)
}

// evaluateStep validates the current step of r, and returns a copy of history that includes it. The later step wins a tie.
func (t *trainer) evaluateStep(ctx context.Context, history validationHistory, r *trainingRun) (validationHistory, error) {
	if r.adam.updateCount == 0 || r.step == history.checks[len(history.checks)-1].Step {
		return history, ctx.Err()
	}
	m := r.buildAveragedModel()
	scores, err := t.validation.scoreModel(ctx, m, t.opts.Workers)
	if err != nil {
		return history, err
	}
	history.checks = append(slices.Clip(history.checks), Check{r.step, scores.getMeanScores()})
	history.validationScores = append(slices.Clip(history.validationScores), scores.getValidationScore())
	if scores.isImprovement(history.initialScores, t.baseline) && scores.getValidationScore() >= history.bestScores.getValidationScore() {
		history.bestIndex, history.bestModel, history.bestScores = len(history.checks)-1, m, scores
	}
	return history, nil
}

// hasPlateaued reports whether the second half of the steps has raised the best validation score by a negligible amount.
func (h validationHistory) hasPlateaued() bool {
	const minSteps, minRelativeGain = 256, 0.02
	lastStep := h.checks[len(h.checks)-1].Step
	var bestAtHalfway, bestScore float64
	for i, check := range h.checks {
		bestScore = max(bestScore, h.validationScores[i])
		if 2*check.Step <= lastStep {
			bestAtHalfway = bestScore
		}
	}
	return lastStep >= minSteps && bestScore-bestAtHalfway <= minRelativeGain*bestScore*(1-bestScore)
}
