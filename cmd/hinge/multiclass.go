package main

import (
	"cmp"
	"context"

	"github.com/hinge/hinge"
	"github.com/hinge/hinge/format"
	"github.com/hinge/hinge/model/multiclass"
	"github.com/hinge/hinge/modelfile"
)

type trainMulticlass struct {
	Data []string `arg:"" help:"One labelled file, or a matrix and then its labels."`
	svmFlags
	lossFlags
	NoBias bool `help:"Omit the constant feature, as LIBLINEAR does."`
	classFlags
	inputFlags
}

func (c *trainMulticlass) Run(a *app) error {
	if err := c.checkFlags(c.Data); err != nil {
		return err
	}
	set, err := a.loadClasses(c.Data, c.Validation, c.getReaderOptions(nil))
	if err != nil {
		return err
	}
	if err := set.checkModelSize(&c.svmFlags, c.Loss, 1, 1); err != nil {
		return err
	}
	if err := c.checkGradientMemory(set); err != nil {
		return err
	}
	opts := multiclass.Options{ClassNames: set.Schema.Classes, FeatureNames: set.Schema.Features, NoBias: c.NoBias, Balance: c.Balance}
	opts.ClassCosts, err = c.getClassCosts(set.Schema.Classes)
	if err != nil {
		return err
	}
	return c.trainAndSave(a, func(ctx context.Context, common hinge.TrainOptions) (trained candidate, err error) {
		opts.TrainOptions, opts.ExampleWeights, opts.Loss = common, set.Weights, c.Loss
		var m *multiclass.Model
		m, trained.result, err = multiclass.TrainRows(ctx, getRows(set.Data), set.ids, opts)
		if err == nil && c.Loss == 0 && m.Loss() == hinge.Logistic {
			a.logNotef("the classes overlap too much for the hinge loss, so the logistic loss is used; pass --loss hinge to override")
		}
		opts.WarmStart = m
		trained.buildFile, trained.details = set.newFileBuilder(m), set.buildDetails()
		model := multiclassModel{newMulticlassClassifier(m, &set.Schema), m}
		trained.validate = model.newValidator(a, model, set.validation)
		return trained, locateNonFinite(set.Data, err)
	})
}

func openMulticlass(file *modelfile.File) (model, error) {
	m, err := multiclass.FromFile(file)
	if err != nil {
		return nil, err
	}
	schema, err := readClassSchema(file, m.Cols(), m.FeatureNames(), m.Classes(), m.ClassNames())
	return multiclassModel{newMulticlassClassifier(m, schema), m}, err
}

func newMulticlassClassifier(m *multiclass.Model, schema *format.Schema) classifier {
	return classifier{schema, func(ctx context.Context, data *format.Data, workers int) ([]int, error) {
		return m.PredictRows(ctx, nil, getRows(data), workers)
	}}
}

// multiclassModel is a classifier that can also rank its classes.
type multiclassModel struct {
	classifier
	model *multiclass.Model
}

func (m multiclassModel) runPredict(a *app, c *predictCommand) (predictions, error) {
	if c.Top == 0 && !c.Probabilities {
		return m.predictLabelsFromFile(a, c)
	}
	data, err := a.loadData(c.Data, c.getReaderOptions(m.schema))
	if err != nil {
		return predictions{}, err
	}
	if c.Top == 0 {
		return m.predictProbabilities(a, m, data)
	}
	return a.predictTop(m, data, m.schema.Classes, c)
}

func (m multiclassModel) runEval(a *app, c *evalCommand) (report, error) {
	data, err := a.loadLabeled(c.Data, c.getReaderOptions(m.schema))
	if err != nil {
		return nil, err
	}
	comparison, err := m.compareLabels(a.getSignalContext(), data, a.workers)
	if err != nil {
		return nil, err
	}
	m.warnUnknownLabels(a, data)
	calibration, err := m.buildCalibrationReport(a, m, data)
	return append(comparison.buildReport(), calibration...), err
}

func (m multiclassModel) fillTopTable(ctx context.Context, data *format.Data, table *topTable) (err error) {
	var best []multiclass.Scored
	var probabilities []float32
	for row := 0; row < data.Rows() && err == nil; row++ {
		best, err = m.model.BestRow(best[:0], getRows(data), row, table.n)
		if err == nil && table.useProbabilities {
			probabilities, err = m.model.ProbabilitiesRow(probabilities[:0], getRows(data), row)
		}
		for rank, scored := range best {
			if err == nil && table.useProbabilities {
				scored.Score = probabilities[scored.Class]
			}
			table.setEntry(row, rank, scored.Class, scored.Score)
		}
		err = cmp.Or(err, ctx.Err())
	}
	return err
}
