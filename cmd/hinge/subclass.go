package main

import (
	"cmp"
	"context"

	"github.com/hinge/hinge"
	"github.com/hinge/hinge/format"
	"github.com/hinge/hinge/model/subclass"
	"github.com/hinge/hinge/modelfile"
)

type trainSubclass struct {
	Data       []string `arg:"" help:"One labelled file, or a matrix and then its labels."`
	Subclasses int      `placeholder:"N" help:"The number of latent subclasses per class (default: 4)."`
	latentFlags
	classFlags
	inputFlags
}

func (c *trainSubclass) Run(a *app) error {
	if err := c.checkFlags(c.Data); err != nil {
		return err
	}
	set, err := a.loadClasses(c.Data, c.Validation, c.getReaderOptions(nil))
	if err != nil {
		return err
	}
	subclassCount := max(min(cmp.Or(c.Subclasses, subclass.DefaultSubclasses), subclass.MaxSubclasses), 1)
	if err := set.checkModelSize(&c.svmFlags, hinge.MaxMargin, subclassCount, c.countConcurrentRestarts(a.workers)); err != nil {
		return err
	}
	costs, err := c.getClassCosts(set.Schema.Classes)
	if err != nil {
		return err
	}
	return c.trainAndSave(a, func(ctx context.Context, common hinge.TrainOptions) (candidate, error) {
		opts := subclass.Options{
			LatentOptions: c.getLatentOptions(common), Subclasses: c.Subclasses, NoBias: c.NoBias, Balance: c.Balance,
			ClassNames: set.Schema.Classes, FeatureNames: set.Schema.Features, ClassCosts: costs,
		}
		opts.ExampleWeights = set.Weights
		m, result, err := subclass.TrainRows(ctx, getRows(set.Data), set.ids, opts)
		trained := newLatentCandidate(result, set.buildDetails())
		trained.buildFile = set.newFileBuilder(m)
		trained.validate = newSubclassifier(m, &set.Schema).newAccuracyValidator(a, set.validation)
		return trained, locateNonFinite(set.Data, err)
	})
}

// subclassifier is a classifier that can also report each row's subclass.
type subclassifier struct {
	classifier
	model *subclass.Model
}

func openSubclass(file *modelfile.File) (model, error) {
	m, err := subclass.FromFile(file)
	if err != nil {
		return nil, err
	}
	schema, err := readClassSchema(file, m.Cols(), m.FeatureNames(), m.Classes(), m.ClassNames())
	return newSubclassifier(m, schema), err
}

func newSubclassifier(m *subclass.Model, schema *format.Schema) *subclassifier {
	s := &subclassifier{model: m}
	s.classifier = classifier{schema, func(ctx context.Context, data *format.Data, workers int) ([]int, error) {
		classes, _, err := s.predictSubclasses(ctx, data, workers)
		return classes, err
	}}
	return s
}

// predictSubclasses returns each row's class id and its one-based subclass index.
func (s *subclassifier) predictSubclasses(ctx context.Context, data *format.Data, workers int) (classes, subclasses []int, err error) {
	rowPredictions, err := s.model.PredictRows(ctx, nil, getRows(data), workers)
	for _, p := range rowPredictions {
		classes, subclasses = append(classes, p.Class), append(subclasses, p.Subclass+1)
	}
	return classes, subclasses, err
}

func (s *subclassifier) runPredict(a *app, c *predictCommand) (predictions, error) {
	data, err := a.loadData(c.Data, c.getReaderOptions(s.schema))
	if err != nil {
		return predictions{}, err
	}
	classes, subclasses, err := s.predictSubclasses(a.getSignalContext(), data, a.workers)
	p := newLabelPredictions(classes, s.schema.Classes)
	if c.Hidden {
		p.columns = append(p.columns, field{"subclasses", subclasses})
	}
	return p, locateNonFinite(data, err)
}
