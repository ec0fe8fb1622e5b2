package metric

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"

	"github.com/hinge/hinge"
	"github.com/hinge/hinge/kernels"
)

// Train fits a projection that moves rows with equal labels together, by Adam on class-balanced batches.
//
// The initial model preserves the rows' geometry, and steps are validated on held-out classes or rows. Train returns
// the best step, refitted on all rows, or the initial model if no step is significantly better.
//
// If ctx is cancelled after the first step, Train returns the best model so far with Result.Cancelled set, and no error.
func Train(ctx context.Context, x kernels.Matrix, labels []int, opts Options) (*Model, Result, error) {
	if err := cmp.Or(checkLabeled("x", x, labels), checkEmbeddings("x", x)); err != nil {
		return nil, Result{}, err
	}
	if opts.Gallery.Rows != 0 {
		return nil, Result{}, errors.New("Options.Gallery requires pairs, not labels")
	}
	data, err := splitLabeled(dataset{queries: x}, labels, opts)
	if err != nil {
		return nil, Result{}, err
	}
	return trainOnSplit(ctx, data, opts)
}

// TrainPairs is Train from positive pairs, each of a query I and a relevant item J.
// NewPairSampler describes which rows count as negatives.
func TrainPairs(ctx context.Context, x kernels.Matrix, pairs []hinge.Pair, opts Options) (*Model, Result, error) {
	itemCount := cmp.Or(opts.Gallery.Rows, x.Rows)
	err := cmp.Or(checkEmbeddings("x", x), checkGallery(opts.Gallery, x.Cols),
		checkPairs("pair", pairs, x.Rows, itemCount), checkPairs("negative pair", opts.Negatives, x.Rows, itemCount))
	if err != nil {
		return nil, Result{}, err
	}
	rows := dataset{x, opts.Gallery}
	offsetGalleryRows := func(pairs []hinge.Pair) []hinge.Pair {
		shifted := make([]hinge.Pair, len(pairs))
		for i, p := range pairs {
			shifted[i] = hinge.Pair{I: p.I, J: p.J + rows.countRows() - itemCount}
		}
		return shifted
	}
	data, err := splitPairs(rows, offsetGalleryRows(pairs), offsetGalleryRows(opts.Negatives), opts)
	if err != nil {
		return nil, Result{}, err
	}
	return trainOnSplit(ctx, data, opts)
}

// trainer holds the data and the settings that all runs of one Train call use.
type trainer struct {
	settings
	dataSplit
	opts     Options
	stats    *columnStats
	baseline *queryScores // the scores of the raw validation rows

	stepsPerEpoch, maxSteps int
	checksum                uint32 // of the data; computed only for checkpoints
}

func newTrainer(ctx context.Context, data dataSplit, opts Options) (t *trainer, err error) {
	t = &trainer{dataSplit: data, opts: opts, stepsPerEpoch: data.full.sampler.StepsPerEpoch()}
	t.settings, err = opts.resolveSettings(t.x.countColumns(), data.isOpenSet)
	if err != nil {
		return nil, err
	}
	t.maxSteps, err = opts.getMaxSteps(t.stepsPerEpoch)
	if err != nil {
		return nil, err
	}
	if err := checkColumnCount("validation", t.validation.X, t.x.countColumns()); err != nil {
		return nil, err
	}
	t.baseline, err = t.validation.scoreModel(ctx, nil, opts.Workers)
	if err != nil {
		return nil, err
	}
	t.stats = newColumnStats(t.x, t.training.rows, rand.New(rand.NewPCG(t.Seed, 0)))
	if opts.Checkpoint != nil || opts.Resume != nil {
		t.checksum = data.computeChecksum(opts.Validation)
	}
	return t, nil
}

// stepSearch is the run that selects the best step by validation.
type stepSearch struct {
	initial *initialModel
	run     *trainingRun
	history validationHistory
}

func trainOnSplit(ctx context.Context, data dataSplit, opts Options) (*Model, Result, error) {
	t, err := newTrainer(ctx, data, opts)
	if err != nil {
		return nil, Result{}, err
	}
	s, err := t.beginSearch(ctx)
	if err == nil {
		err = t.runSearch(ctx, s)
	}
	if err != nil {
		return nil, Result{}, err
	}
	// A longer run would not validate this last step, so its scores are not part of the checkpoint.
	final, err := t.evaluateStep(context.WithoutCancel(ctx), s.history, s.run)
	if err != nil {
		return nil, Result{}, err
	}
	result := t.buildResult(s, final)
	m, err := t.refitOnFullData(ctx, s.initial, final.bestModel, &result)
	if err == nil {
		m = m.foldScaling()
		err = t.saveCheckpoint(s, m)
	}
	if err != nil {
		return nil, Result{}, err
	}
	return m, result, nil
}

// beginSearch resumes from Options.Resume if that is set, and otherwise selects an initial model.
func (t *trainer) beginSearch(ctx context.Context) (*stepSearch, error) {
	if t.opts.Resume != nil {
		return t.resumeSearch(ctx, t.opts.Resume)
	}
	initial, err := t.chooseStart(ctx)
	if err != nil {
		return nil, err
	}
	return &stepSearch{initial, t.newRun(initial, t.training), newValidationHistory(initial)}, nil
}

func (t *trainer) isFinished(s *stepSearch) bool {
	return s.run.step >= t.maxSteps || t.opts.Epochs == 0 && s.history.hasPlateaued()
}

// runSearch trains until isFinished or until ctx is done, with periodic validation and checkpoints.
func (t *trainer) runSearch(ctx context.Context, s *stepSearch) (err error) {
	const stepsBetweenCheckpoints = 100
	r, checkpointStep := s.run, s.run.step
	if !t.isFinished(s) {
		err = r.trainUntil(ctx, t.maxSteps, func() (stop bool, err error) {
			if t.isCheckStep(r.step) {
				s.history, err = t.evaluateStep(context.WithoutCancel(ctx), s.history, r)
			}
			t.reportProgress(r.getProgress(t.maxSteps))
			stop = t.isFinished(s)
			if !stop && err == nil && r.step%t.stepsPerEpoch == 0 && r.step-checkpointStep >= stepsBetweenCheckpoints {
				checkpointStep = r.step
				err = t.saveCheckpoint(s, s.history.bestModel)
			}
			return stop, err
		})
	}
	switch {
	case err != nil || r.adam.updateCount > 0:
		return err
	case !t.isFinished(s):
		return ctx.Err()
	}
	return fmt.Errorf("%w in any batch: every two rows were paired or had a common partner", hinge.ErrNoNegative)
}

// refitOnFullData retrains from initial on all rows, including the held-out ones, for as many epochs as best took.
// It returns best if the held-out rows add under 5%, or if ctx is cancelled.
func (t *trainer) refitOnFullData(ctx context.Context, initial *initialModel, best *Model, result *Result) (*Model, error) {
	const minRowGrowth, maxStepGrowth = 1.05, holdOutDivisor / (holdOutDivisor - 1.0)
	growth := float64(t.full.sampler.StepsPerEpoch()) / float64(t.training.sampler.StepsPerEpoch())
	if result.Cancelled || result.BestStep == 0 || float64(len(t.full.rows)) < minRowGrowth*float64(len(t.training.rows)) {
		return best, nil
	}
	r, steps := t.newRun(initial, t.full), int(float64(result.BestStep)*min(growth, maxStepGrowth))
	err := r.trainUntil(ctx, steps, func() (bool, error) {
		progress := r.getProgress(steps)
		progress.Refit = true
		t.reportProgress(progress)
		return false, nil
	})
	result.Cancelled = r.step < steps
	if err != nil || result.Cancelled || r.adam.updateCount == 0 {
		return best, err
	}
	return r.buildAveragedModel(), nil
}

func (t *trainer) reportProgress(p Progress) {
	if t.opts.Progress != nil {
		t.opts.Progress(p)
	}
}

func (t *trainer) buildResult(s *stepSearch, final validationHistory) Result {
	best := final.checks[final.bestIndex]
	result := Result{
		Progress: s.run.getProgress(t.maxSteps), Cancelled: !t.isFinished(s), HeldOut: t.heldOut, Queries: len(t.baseline.mapAtR),
		Before: t.baseline.getMeanScores(), After: best.Scores, BestStep: best.Step, Checks: final.checks, Standardized: s.initial.Standardized,
	}
	for epoch := range s.run.lossSums {
		result.Losses = append(result.Losses, s.run.getMeanLoss(epoch))
	}
	return result
}
