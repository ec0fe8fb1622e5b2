package metric

import (
	"cmp"
	"errors"
	"fmt"
	"math"

	"github.com/hinge/hinge"
	"github.com/hinge/hinge/internal/matrix"
	"github.com/hinge/hinge/kernels"
	"github.com/hinge/hinge/modelfile"
)

// Options configures training. The zero value selects the defaults.
type Options struct {
	// Dim is the embedding dimension. The default is the input column count, or 256 for more than 4,096 columns.
	Dim int
	// Hidden is the number of units in a ReLU layer whose output is added to the linear map's. With 0 the model is linear.
	Hidden int
	// Epochs is the number of epochs, each of Sampler.StepsPerEpoch batches. By default training stops early when the
	// validation score plateaus, after at most 10 epochs or 4,096 steps, whichever is more.
	Epochs int
	// BatchSize and PerClass are those of SamplerOptions.
	BatchSize, PerClass int
	// HardNegatives samples batches with Sampler.HardBatch, using the current weights.
	HardNegatives bool
	// LearningRate is Adam's learning rate, which is scaled for each layer in proportion to the magnitude of its weights.
	// The default is 0.03/√(columns + 1), with a linear warm-up for pairs and for many classes.
	LearningRate float64
	// Loss is the training objective. A Margin of 0 means 1, and a Scale of 0 is chosen from the initial embeddings.
	// Embeddings are L2-normalised unless that lowers the validation score; with Normalize they always are.
	Loss hinge.Lifted
	// Plain trains as in Song et al.: without normalisation, and with a default scale of 1.
	Plain bool

	// HoldOut selects the validation split.
	HoldOut HoldOut
	// Validation, if set, is the validation data, and nothing is held out.
	Validation *Validation
	// Gallery, if it has rows, is the second tower of TrainPairs: each J indexes Gallery instead of x.
	// Both towers use the same projection.
	Gallery kernels.Matrix
	// Negatives lists explicit negative pairs for TrainPairs.
	Negatives []hinge.Pair

	// Seed determines the validation split, the initial weights and every batch.
	Seed uint64
	// Workers is the maximum goroutine count; 1 or less uses only the caller's. The result does not depend on it.
	Workers int
	// Progress, if set, is called after every step, on the calling goroutine.
	Progress func(Progress)
	// Checkpoint, if set, receives the full training state: at the end of an epoch if at least 100 steps have
	// passed since the previous call, and when training ends or is cancelled. If it returns an error, training fails.
	Checkpoint func(*modelfile.File) error
	// Resume continues from a checkpoint, with a result that is bit-identical to an uninterrupted run's. It requires the
	// same data and options, except that Epochs may be larger.
	Resume *modelfile.File
}

const (
	maxUnits   = 1 << 14
	maxWeights = 1 << 28
	maxMargin  = 1e6 // keeps squared gradients far from overflow
	// Above maxDefaultDim columns, Dim defaults to wideInputDim, because a square projection would be too slow to train.
	maxDefaultDim, wideInputDim = 1 << 12, 256
)

// settings holds the options that determine the weights after a given step, with defaults resolved.
type settings struct {
	Dim           int        `json:"dim"`
	Hidden        int        `json:"hidden"`
	Normalize     bool       `json:"normalize"`
	Plain         bool       `json:"plain"`
	BatchSize     int        `json:"batch_size"`
	PerClass      int        `json:"per_class"`
	HardNegatives bool       `json:"hard_negatives"`
	LearningRate  float64    `json:"learning_rate"`
	Margin        float64    `json:"margin"`
	Scale         float64    `json:"scale"`
	Form          hinge.Form `json:"form"`
	HoldOut       string     `json:"hold_out"`
	Seed          uint64     `json:"seed"`
	Warmup        bool       `json:"rising_rate"`
}

func (o Options) getSamplerOptions(negatives []hinge.Pair) SamplerOptions {
	return SamplerOptions{BatchSize: o.BatchSize, PerClass: o.PerClass, Negatives: negatives, Seed: o.Seed}
}

func (o Options) resolveDim(cols int) int {
	if cols > maxDefaultDim {
		cols = wideInputDim
	}
	return cmp.Or(o.Dim, cols)
}

func (o Options) checkSizes(cols int) error {
	switch dim := o.resolveDim(cols); {
	case dim < 1 || dim > maxUnits:
		return fmt.Errorf("%w: Dim must be from 1 to %d dimensions, got %d", kernels.ErrShape, maxUnits, dim)
	case o.Hidden < 0 || o.Hidden > maxUnits:
		return fmt.Errorf("%w: Hidden must be from 0 to %d units, got %d", kernels.ErrShape, maxUnits, o.Hidden)
	case cols > maxWeights/matrix.RoundUp(max(o.Hidden, dim), matrix.CacheLineFloats):
		return fmt.Errorf("%w: %d columns × %d units exceeds the limit of %d weights", kernels.ErrShape, cols, max(o.Hidden, dim), maxWeights)
	case o.Epochs < 0:
		return fmt.Errorf("%w: Epochs must not be negative, got %d", kernels.ErrShape, o.Epochs)
	}
	return o.getSamplerOptions(nil).checkSizes(0)
}

func (o Options) resolveSettings(cols int, isOpenSet bool) (s settings, err error) {
	err = o.checkSizes(cols)
	switch {
	case err != nil:
	case !(o.LearningRate >= 0 && o.LearningRate <= 100):
		err = fmt.Errorf("the learning rate must be between 0 and 100, got %g", o.LearningRate)
	case !(o.Loss.Margin >= 0 && o.Loss.Margin <= maxMargin):
		err = fmt.Errorf("the margin must be between 0 and %g, got %g", maxMargin, o.Loss.Margin)
	case o.Loss.Scale != 0 && !(o.Loss.Scale >= 1/maxMargin && o.Loss.Scale <= maxMargin):
		err = fmt.Errorf("the scale must be between %g and %g, got %g", 1/maxMargin, maxMargin, o.Loss.Scale)
	case o.Plain && o.Loss.Normalize:
		err = errors.New("Options.Plain and Loss.Normalize are mutually exclusive")
	case o.HoldOut < HoldAuto || o.HoldOut > HoldNothing:
		err = fmt.Errorf("unknown %v", o.HoldOut)
	}
	return settings{
		Dim: o.resolveDim(cols), Hidden: o.Hidden, Normalize: o.Loss.Normalize, Plain: o.Plain,
		BatchSize: cmp.Or(o.BatchSize, defaultBatchSize), PerClass: o.PerClass, HardNegatives: o.HardNegatives,
		LearningRate: cmp.Or(o.LearningRate, getDefaultLearningRate(cols)), Warmup: isOpenSet && o.LearningRate == 0,
		Margin: cmp.Or(o.Loss.Margin, 1), Scale: o.Loss.Scale, Form: o.Loss.Form, HoldOut: o.HoldOut.String(), Seed: o.Seed,
	}, err
}

func getDefaultLearningRate(cols int) float64 { return 0.03 / math.Sqrt(float64(cols+1)) }

// getMaxSteps returns the maximum step count of the search for the best step.
func (o Options) getMaxSteps(stepsPerEpoch int) (int, error) {
	const defaultEpochs, minDefaultSteps = 10, 4096
	if o.Epochs > math.MaxInt32/2/stepsPerEpoch {
		return 0, fmt.Errorf("%w: %d epochs of %d steps exceed the limit of %d steps", kernels.ErrShape, o.Epochs, stepsPerEpoch, math.MaxInt32/2)
	}
	return cmp.Or(o.Epochs*stepsPerEpoch, max(defaultEpochs*stepsPerEpoch, minDefaultSteps)), nil
}

// TrainingBytes estimates the memory that training on a rows×cols matrix allocates, excluding that matrix.
// It returns 0 for sizes that training rejects.
func (o Options) TrainingBytes(rows, cols int) float64 {
	if o.checkSizes(cols) != nil {
		return 0
	}
	dim, hidden, width := float64(o.resolveDim(cols)+matrix.CacheLineFloats), float64(o.Hidden), float64(cols+1)
	// The initial, best and candidate models, and for each of two runs the weights and Adam's three matrices.
	weightCopies := 11.0
	if o.Checkpoint != nil || o.Resume != nil {
		weightCopies += 12 // a checkpoint holds six copies, and is then serialised
	}
	batchRows, validationRows := float64(cmp.Or(o.BatchSize, defaultBatchSize)), float64(min(rows, 2*maxQueryCount))
	if o.HardNegatives {
		batchRows *= poolBatchCount + 1
	}
	if v := o.Validation; v != nil {
		validationRows += float64(v.X.Rows + v.Gallery.Rows)
	}
	batchRows = min(batchRows, float64(rows))
	return 4*(weightCopies*(width*(dim+hidden)+hidden*dim)+batchRows*(width+2*hidden+4*dim)+validationRows*2*(width+dim)) +
		64*float64(rows)
}
