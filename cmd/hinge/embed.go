package main

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"gonum.org/v1/plot"

	"github.com/hinge/hinge"
	"github.com/hinge/hinge/internal/memory"
	"github.com/hinge/hinge/metric"
	"github.com/hinge/hinge/modelfile"
)

type trainEmbed struct {
	Data []string `arg:"" help:"One labelled file, or a matrix and then its labels. With --pairs, one matrix, or the queries and then the gallery."`
	trainFlags
	Dim     int    `placeholder:"N" help:"The embedding dimension (default: the number of columns, or 256 if there are more than 4,096)."`
	Hidden  int    `placeholder:"N" help:"Units in a ReLU layer that adds to the linear map (default: none)."`
	Epochs  int    `placeholder:"N" help:"Passes over the data (default: until the held-out score stops improving)."`
	Pairs   string `placeholder:"FILE" help:"Learn from pairs, not from labels: two zero-based row indices per line, and optionally 1 or 0 for whether they match."`
	Gallery string `placeholder:"DATA" help:"With --pairs, the rows that the second index refers to, such as text passages."`

	HoldOut       metric.HoldOut `group:"Validation:" placeholder:"WHAT" help:"Validate on held-out classes, rows or pairs, or nothing (default: classes if there are 20 or more)."`
	Validation    []string       `group:"Validation:" name:"validate" placeholder:"DATA" help:"Validate on this data instead; two files as A,B."`
	ValidatePairs string         `group:"Validation:" placeholder:"FILE" help:"Validate on these pairs, which index the rows of --validate or else the training rows."`

	Batch         int        `group:"Training:" placeholder:"N" help:"Rows in a batch (default: 128)."`
	PerClass      int        `group:"Training:" placeholder:"N" help:"Rows of each class in a batch (default: 4, or more to fill the batch)."`
	HardNegatives bool       `group:"Training:" help:"Make batches of positive pairs and their nearest negatives."`
	LearningRate  float64    `group:"Training:" placeholder:"RATE" help:"Adam's step size (default: from the number of columns)."`
	Margin        float64    `group:"Training:" default:"1" placeholder:"M" help:"The margin of the loss (default: 1)."`
	Scale         float64    `group:"Training:" placeholder:"S" help:"The factor by which the loss multiplies distances (default: 10 or more, and 1 with --plain)."`
	Form          hinge.Form `group:"Training:" placeholder:"FORM" help:"The loss: smooth (default), hardmax or generalized."`
	Normalize     bool       `group:"Training:" help:"Always normalise embeddings to unit length (default: normalise unless that lowers the validation score)."`
	Plain         bool       `group:"Training:" help:"The paper's form: unnormalised embeddings, and a scale of 1."`
	Checkpoint    fileName   `group:"Training:" placeholder:"FILE" help:"Save the training state to this file at the end of epochs, and on Ctrl-C."`
	Resume        string     `group:"Training:" placeholder:"FILE" help:"Resume from a checkpoint, with the same data and flags. --epochs may be increased."`
	inputFlags
}

func (c *trainEmbed) checkFlags() error {
	switch {
	case !(c.Margin > 0):
		return fmt.Errorf("--margin must be positive, got %g", c.Margin)
	case c.Gallery != "" && c.Pairs == "":
		return errors.New("--gallery needs --pairs, which lists the relevant gallery rows for each query")
	}
	inputs := slices.Concat(c.Data, c.Validation, []string{c.Pairs, c.Gallery, c.ValidatePairs})
	if !isSameFile(c.Resume, string(c.Checkpoint)) {
		inputs = append(inputs, c.Resume)
	}
	return c.trainFlags.checkFlags(inputs, string(c.Checkpoint))
}

func (c *trainEmbed) Run(a *app) (err error) {
	if err := c.checkFlags(); err != nil {
		return err
	}
	opts := metric.Options{
		Dim: c.Dim, Hidden: c.Hidden, Epochs: c.Epochs, BatchSize: c.Batch, PerClass: c.PerClass, HardNegatives: c.HardNegatives,
		LearningRate: c.LearningRate, Loss: hinge.Lifted{Margin: c.Margin, Scale: c.Scale, Form: c.Form, Normalize: c.Normalize},
		Plain: c.Plain, HoldOut: c.HoldOut, Seed: c.Seed, Workers: a.workers,
	}
	if c.Resume != "" {
		opts.Resume, err = modelfile.Load(c.Resume)
		if err != nil {
			return err
		}
	}
	set, encoder, err := c.loadTrainingData(a)
	if err != nil {
		return err
	}
	opts.Validation, err = c.loadValidation(a, set, encoder)
	if err != nil {
		return err
	}
	if c.Checkpoint != "" {
		opts.Checkpoint = func(f *modelfile.File) error { return encoder.storeInFile(f).Save(string(c.Checkpoint)) }
	}
	started := time.Now()
	m, result, err := set.trainProjection(a, opts)
	if err != nil {
		return set.locateNonFinite(err)
	}
	summary := c.buildSummary(a, m, result, set.x.Rows+set.gallery.x.Rows, getElapsedSeconds(started))
	return c.saveAndReport(a, encoder.storeInFile(m.File()), summary, func() ([]*plot.Plot, error) { return buildEmbeddingPlots(m, result, set) })
}

func (c *trainEmbed) loadTrainingData(a *app) (set embeddingDataset, encoder denseEncoder, err error) {
	var gallery []string
	if c.Gallery != "" {
		gallery = []string{c.Gallery}
	}
	set, err = a.loadEmbeddingDataset(c.Data, gallery, c.Pairs, c.getReaderOptions(nil))
	if err != nil {
		return set, encoder, err
	}
	if set.Weights != nil {
		return set, encoder, fmt.Errorf("%s: train embed does not support row weights: remove the cost: fields", set.Name)
	}
	encoder = newDenseEncoder(set.listFiles())
	return set, encoder, set.makeDense(encoder)
}

func (c *trainEmbed) loadValidation(a *app, training embeddingDataset, encoder denseEncoder) (v *metric.Validation, err error) {
	set := training
	switch {
	case len(c.Validation) > 0:
		set, err = a.loadEmbeddingDataset(c.Validation, nil, c.ValidatePairs, c.getReaderOptions(encoder.schema))
		if err == nil {
			err = set.makeDense(encoder)
		}
		for _, data := range set.listFiles() {
			err = cmp.Or(err, locateNonFinite(data, data.Dense.CheckFinite()))
		}
	case c.ValidatePairs != "":
		err = set.loadPairs(a, c.ValidatePairs)
	default:
		return nil, nil
	}
	return &metric.Validation{X: set.x, Labels: set.ids, Pairs: set.pairs, Gallery: set.gallery.x}, err
}

func (set embeddingDataset) trainProjection(a *app, opts metric.Options) (*metric.Model, metric.Result, error) {
	opts.Gallery, opts.Negatives = set.gallery.x, set.negatives
	job := fmt.Sprintf("a projection of %d features with this --dim, --hidden and --batch", set.x.Cols)
	if err := memory.Check(job, opts.TrainingBytes(set.x.Rows+set.gallery.x.Rows, set.x.Cols)); err != nil {
		return nil, metric.Result{}, err
	}
	if bar := a.startProgressBar(); bar != nil {
		opts.Progress = func(p metric.Progress) {
			text := fmt.Sprintf("epoch %d of at most %d, loss %.4g", p.Epoch, p.Epochs, p.Loss)
			if p.Refit {
				text = fmt.Sprintf("refitting with the held-out data, epoch %d of %d", p.Epoch, p.Epochs)
			}
			bar.setProgress(float64(p.Step)/float64(p.Steps), text)
		}
	}
	if set.pairs != nil {
		return metric.TrainPairs(a.getSignalContext(), set.x, set.pairs, opts)
	}
	return metric.Train(a.getSignalContext(), set.x, set.ids, opts)
}

func (c *trainEmbed) buildSummary(a *app, m *metric.Model, r metric.Result, rowCount int, seconds float64) report {
	scoredOn := "held-out " + r.HeldOut.String()
	if len(c.Validation) > 0 || c.ValidatePairs != "" {
		scoredOn = "validation data"
	} else if r.HeldOut == metric.HoldNothing {
		scoredOn = "training rows"
	}
	if r.BestStep == 0 && !r.Cancelled {
		a.logNotef("no step clearly improved on the initial model on the %s, so the initial model is kept", scoredOn)
	}
	if m.Dim() < m.Cols() && r.After.RecallAt1 < r.Before.RecallAt1 && r.After.MAPAtR < r.Before.MAPAtR {
		a.logNotef("the raw rows score higher than their %d-dimensional embeddings: try a larger --dim", m.Dim())
	}
	return report{
		{"recall_at_1_before", r.Before.RecallAt1}, {"recall_at_1_after", r.After.RecallAt1},
		{"map_at_r_before", r.Before.MAPAtR}, {"map_at_r_after", r.After.MAPAtR}, {"scored_on", scoredOn}, {"queries", r.Queries},
		{"best_step", r.BestStep}, {"steps", r.Step}, {"epochs", r.Epoch}, {"loss", r.Loss}, {"seconds", seconds},
		{"rows", rowCount}, {"features", m.Cols()}, {"hidden", m.Hidden()}, {"dim", m.Dim()},
		{"unit_length", m.Normalized()}, {"standardized", r.Standardized},
	}
}
