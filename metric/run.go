package metric

import (
	"context"
	"errors"
	"fmt"

	"github.com/hinge/hinge"
	"github.com/hinge/hinge/internal/parallel"
	"github.com/hinge/hinge/internal/vector"
	"github.com/hinge/hinge/kernels"
)

// trainingRun optimises an initial model on a subset of the rows. Its state is the step, the weights, the optimizer
// and the losses. The sampler has none, because a batch depends only on the seed and the step.
type trainingRun struct {
	stepExecutor
	subset
	trainer *trainer
	rates   [3]float64
	step    int
	// The loss sum and the batch count of each epoch, over the batches that had a negative.
	lossSums   []float64
	lossCounts []int
}

func (t *trainer) newRun(initial *initialModel, data subset) *trainingRun {
	r := &trainingRun{
		subset: data, trainer: t, rates: initial.rates, head: initial.cloneWithWeights(initial.layers),
		x: t.x, density: t.stats.density, adam: newAdam(&initial.head),
	}
	r.loss = hinge.Lifted{Margin: t.Margin, Form: t.Form, Scale: initial.lossScale, Normalize: !initial.Plain}
	r.scratch = make([]stepScratch, parallel.ChooseWorkerCount(t.opts.Workers, t.BatchSize, float64(t.BatchSize)*float64(r.countWeights())))
	return r
}

// trainUntil trains until r.step reaches lastStep, ctx is done, or afterStep returns stop or an error.
func (r *trainingRun) trainUntil(ctx context.Context, lastStep int, afterStep func() (stop bool, err error)) error {
	r.workerPool.Start(len(r.scratch))
	defer r.workerPool.Stop()
	for r.step < lastStep && ctx.Err() == nil {
		if err := r.trainStep(); errors.Is(err, kernels.ErrNotFinite) {
			return fmt.Errorf("training diverged at step %d: lower the learning rate or the margin", r.step+1)
		} else if err != nil {
			return err
		}
		if stop, err := afterStep(); stop || err != nil {
			return err
		}
	}
	return nil
}

// trainStep runs one step without interruption, so that the state is always valid for a checkpoint.
func (r *trainingRun) trainStep() error {
	batch, err := r.sampleBatch()
	if err != nil {
		return err
	}
	if r.step%r.trainer.stepsPerEpoch == 0 {
		r.lossSums, r.lossCounts = append(r.lossSums, 0), append(r.lossCounts, 0)
	}
	rates := r.rates
	for l := range rates {
		rates[l] *= r.getWarmupFactor()
	}
	loss, err := r.optimizeBatch(batch, rates)
	if err == nil {
		r.lossSums[len(r.lossSums)-1] += loss
		r.lossCounts[len(r.lossCounts)-1]++
	} else if !errors.Is(err, hinge.ErrNoNegative) {
		return err
	}
	r.step++
	return nil
}

// getWarmupFactor returns the learning-rate multiplier of the current step. The optimum for unseen classes is usually
// near the initial model, where small steps resolve it best. The linear warm-up still reaches a distant optimum.
func (r *trainingRun) getWarmupFactor() float64 {
	if !r.trainer.Warmup {
		return 1
	}
	const initialFactor, warmupSteps = 0.03, 2000
	return min(initialFactor+float64(r.step)/warmupSteps, 1)
}

// sampleBatch returns the batch of the current step, with Rows converted to dataset indices.
func (r *trainingRun) sampleBatch() (batch Batch, err error) {
	if r.trainer.HardNegatives {
		batch, err = r.sampler.HardBatch(r.step, func(rows []int) (kernels.Matrix, error) {
			z := r.embedRows(gatherValues(r.rows, rows))
			for i := 0; r.shape.Normalize && i < z.Rows; i++ {
				vector.NormalizeRow(z.Row(i))
			}
			return z, nil
		})
	} else {
		batch = r.sampler.Batch(r.step)
	}
	batch.Rows = gatherValues(r.rows, batch.Rows)
	return batch, err
}

func (r *trainingRun) getMeanLoss(epoch int) float64 {
	return r.lossSums[epoch] / float64(max(r.lossCounts[epoch], 1))
}

func (r *trainingRun) getProgress(maxSteps int) Progress {
	epoch := len(r.lossSums)
	return Progress{
		Step: r.step, Steps: maxSteps, Epoch: epoch, Epochs: (maxSteps-1)/r.trainer.stepsPerEpoch + 1, Loss: r.getMeanLoss(epoch - 1),
	}
}

func (r *trainingRun) buildAveragedModel() *Model {
	return &Model{head: r.adam.computeAveragedHead(&r.head)}
}
