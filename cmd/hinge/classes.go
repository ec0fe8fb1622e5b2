package main

import (
	"context"
	"fmt"
	"slices"
	"strconv"

	"github.com/hinge/hinge"
	"github.com/hinge/hinge/format"
	"github.com/hinge/hinge/internal/memory"
	"github.com/hinge/hinge/model/linear"
	"github.com/hinge/hinge/model/score"
	"github.com/hinge/hinge/modelfile"
)

// classifier is a model that predicts one class for each row.
type classifier struct {
	schema         *format.Schema // Classes is set
	predictClasses func(ctx context.Context, data *format.Data, workers int) ([]int, error)
}

// readClassSchema is readSchema for a model that stores its own feature and class names. An unnamed class is named by its index.
func readClassSchema(file *modelfile.File, cols int, features []string, classCount int, names []string) (*format.Schema, error) {
	schema, err := readSchema(file, cols)
	if len(features) > 0 {
		schema.Features = features
	}
	schema.Classes = slices.Clone(names)
	for class := len(names); class < classCount; class++ {
		schema.Classes = append(schema.Classes, strconv.Itoa(class))
	}
	return schema, err
}

func (c classifier) predictLabelsFromFile(a *app, command *predictCommand) (predictions, error) {
	data, err := a.loadData(command.Data, command.getReaderOptions(c.schema))
	if err != nil {
		return predictions{}, err
	}
	return c.predictLabels(a, data)
}

func (c classifier) predictLabels(a *app, data *format.Data) (predictions, error) {
	ids, err := c.predictClasses(a.getSignalContext(), data, a.workers)
	return newLabelPredictions(ids, c.schema.Classes), locateNonFinite(data, err)
}

func (c classifier) runEval(a *app, command *evalCommand) (report, error) {
	data, err := a.loadLabeled(command.Data, command.getReaderOptions(c.schema))
	if err != nil {
		return nil, err
	}
	comparison, err := c.compareLabels(a.getSignalContext(), data, a.workers)
	if err != nil {
		return nil, err
	}
	c.warnUnknownLabels(a, data)
	return comparison.buildReport(), nil
}

// newAccuracyValidator returns a candidate.validate function that computes the accuracy on data.
func (c classifier) newAccuracyValidator(a *app, data *format.Data) func(context.Context) (float64, error) {
	return func(ctx context.Context) (float64, error) {
		comparison, err := c.compareLabels(ctx, data, a.workers)
		return comparison.Total.Recall(), err
	}
}

func (c classifier) warnUnknownLabels(a *app, data *format.Data) {
	trainingClasses := c.schema.Classes
	if names, _ := format.MatchClasses(trainingClasses, data.Labels); len(names) > len(trainingClasses) {
		a.logNotef("%s: rows whose label was not in training, such as %q, count as errors", data.Name, names[len(trainingClasses)])
	}
}

// labelComparison holds the true and predicted classes, as indices into names, and their scores.
type labelComparison struct {
	score.Report
	names            []string
	truth, predicted []int
}

func (c classifier) compareLabels(ctx context.Context, data *format.Data, workers int) (result labelComparison, err error) {
	result.predicted, err = c.predictClasses(ctx, data, workers)
	if err != nil {
		return result, locateNonFinite(data, err)
	}
	result.names, result.truth = format.MatchClasses(c.schema.Classes, data.Labels)
	result.Report, err = score.Labels(result.truth, result.predicted, result.names)
	return result, err
}

func (c labelComparison) buildReport() report {
	return report{{"accuracy", c.Total.Recall()}, {"macro_f1", c.MacroF1()}, {"rows", len(c.truth)}, {"labels", buildCountsTable("label", c.Each)}}
}

func buildCountsTable(key string, classCounts []score.Counts) []report {
	rows := make([]report, len(classCounts))
	for i, c := range classCounts {
		rows[i] = report{{key, c.Name}, {"count", c.True}, {"precision", c.Precision()}, {"recall", c.Recall()}, {"f1", c.F1()}}
	}
	return rows
}

// encodeClasses is format.Classes, with a warning about two labels that are probably variants of one.
func (a *app) encodeClasses(labels []string) (names []string, ids []int) {
	names, ids = format.Classes(labels)
	if first, second, found := format.Lookalikes(names); found {
		a.logNotef("the labels %q and %q differ in spelling, and are treated as two classes", first, second)
	}
	return names, ids
}

// classData is a training set with its class ids, and an optional validation set.
type classData struct {
	*format.Data
	ids        []int
	validation *format.Data
}

// loadClasses loads the training and validation data, and stores the class names in set.Schema.Classes.
func (a *app) loadClasses(paths, validation []string, o format.Options) (set classData, err error) {
	set.Data, err = a.loadLabeled(paths, o)
	if err != nil {
		return set, err
	}
	set.Schema.Classes, set.ids = a.encodeClasses(set.Labels)
	if err := set.CheckClasses(set.Schema.Classes); err != nil {
		return set, err
	}
	if len(validation) > 0 {
		o.Schema = &set.Schema
		set.validation, err = a.loadLabeled(validation, o)
		if err == nil {
			classifier{schema: &set.Schema}.warnUnknownLabels(a, set.validation)
		}
	}
	return set, err
}

// checkModelSize returns an error if concurrentRestarts models, each with outputsPerClass outputs for each class,
// exceed the available memory.
func (set classData) checkModelSize(f *svmFlags, loss hinge.Loss, outputsPerClass, concurrentRestarts int) error {
	outputs := len(set.Schema.Classes) * outputsPerClass
	if err := checkColumnCount(set.Data, outputs); err != nil {
		return err
	}
	job := fmt.Sprintf("training %d classes on %d features", len(set.Schema.Classes), set.Schema.Cols)
	if outputsPerClass > 1 {
		job += fmt.Sprintf(" with %d subclasses", outputsPerClass)
	}
	bytes := float64(concurrentRestarts) * estimateClassifierBytes(getRows(set.Data), outputs, hinge.TrainOptions{Cs: f.C, Folds: f.Folds, Loss: loss})
	return memory.Check(job, bytes)
}

func getRows(data *format.Data) linear.Rows {
	return linear.Rows{Dense: data.Dense, Sparse: data.Sparse, IsSparse: data.IsSparse}
}

// buildDetails returns the report fields that describe the training set.
func (set classData) buildDetails() report {
	return report{{"rows", set.Rows()}, {"features", set.Schema.Cols}, {"classes", len(set.Schema.Classes)}}
}

// newFileBuilder returns a candidate.buildFile function for a model that stores the feature names itself.
func (set classData) newFileBuilder(m interface{ File() *modelfile.File }) func() *modelfile.File {
	schema := set.Schema
	schema.Features = nil
	return func() *modelfile.File { return putSchema(m.File(), schema) }
}

// classFlags are common to the classifiers.
type classFlags struct {
	costFlags
	Balance bool `help:"Weight the rows so that every class has the same total weight."`
}

// costFlags set the misclassification cost of each true class.
type costFlags struct {
	Cost map[string]float64 `placeholder:"LABEL=COST" mapsep:"none" help:"The loss for misclassifying a row of this class (default: 1). Repeat for other classes."`
}

// getClassCosts returns the cost of each class, or nil without --cost.
func (f costFlags) getClassCosts(classes []string) ([]float64, error) {
	if len(f.Cost) == 0 {
		return nil, nil
	}
	costs := slices.Repeat([]float64{1}, len(classes))
	for label, cost := range f.Cost {
		_, ids := format.MatchClasses(classes, []string{label})
		if ids[0] >= len(classes) {
			return nil, fmt.Errorf("--cost: no row has the label %q", label)
		}
		costs[ids[0]] = cost
	}
	return costs, nil
}
