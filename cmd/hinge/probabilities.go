package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"

	"github.com/hinge/hinge"
	"github.com/hinge/hinge/format"
	"github.com/hinge/hinge/internal/memory"
	"github.com/hinge/hinge/internal/weightlayout"
)

// lossFlags are common to the kinds of model that can predict probabilities.
type lossFlags struct {
	Loss hinge.Loss `placeholder:"hinge|logistic" help:"With logistic, the model can predict probabilities (default: hinge, unless that gives a degenerate classifier)."`
}

// checkGradientMemory returns an error if the gradient of the logistic loss, one float32 for each row and class,
// exceeds the available memory.
func (f lossFlags) checkGradientMemory(set classData) error {
	if f.Loss != hinge.Logistic {
		return nil
	}
	classCount := len(set.Schema.Classes)
	job := fmt.Sprintf("the logistic loss on %d rows of %d classes", set.Rows(), classCount)
	return memory.Check(job, 4*float64(set.Rows())*float64(weightlayout.AlignLength(classCount)))
}

// probabilityEstimator is a model that predicts probabilities if it was trained with the logistic loss.
type probabilityEstimator interface {
	getLoss() hinge.Loss
	// forEachProbabilityRow calls visit with the class probabilities of each row, in row order.
	forEachProbabilityRow(ctx context.Context, data *format.Data, visit func(row int, probabilities []float32)) error
}

func checkProbabilitySupport(m model) error {
	switch e, ok := m.(probabilityEstimator); {
	case !ok:
		return errors.New("--probabilities requires a multiclass or chain model that was trained with --loss logistic")
	case e.getLoss() != hinge.Logistic:
		return errors.New("a max-margin model does not predict probabilities: train it with --loss logistic")
	}
	return nil
}

func (m multiclassModel) getLoss() hinge.Loss { return m.model.Loss() }

func (m multiclassModel) forEachProbabilityRow(ctx context.Context, data *format.Data, visit func(row int, probabilities []float32)) (err error) {
	var probabilities []float32
	for row, rows := 0, getRows(data); row < data.Rows(); row++ {
		probabilities, err = m.model.ProbabilitiesRow(probabilities[:0], rows, row)
		err = cmp.Or(err, ctx.Err())
		if err != nil {
			return locateNonFinite(data, err)
		}
		visit(row, probabilities)
	}
	return nil
}

func (t tagger) getLoss() hinge.Loss { return t.model.Loss() }

func (t tagger) forEachProbabilityRow(ctx context.Context, data *format.Data, visit func(row int, probabilities []float32)) (err error) {
	var marginals []float32
	starts, tagCount := data.Groups(), t.model.Tags()
	for s := range len(starts) - 1 {
		marginals, err = t.model.Marginals(marginals[:0], getTokens(data, starts[s], starts[s+1]))
		if err != nil {
			return data.RowErrorf(starts[s], "in the sequence that starts here, %w", err)
		}
		for offset := range starts[s+1] - starts[s] {
			visit(starts[s]+offset, marginals[offset*tagCount:][:tagCount])
		}
		if ctx.Err() != nil {
			return ctx.Err()
		}
	}
	return nil
}

// predictProbabilities returns each row's label, the probability of that label, and the probability of every class.
func (c classifier) predictProbabilities(a *app, e probabilityEstimator, data *format.Data) (predictions, error) {
	const bytesPerProbability = 32 // when encoded as JSON
	classes := c.schema.Classes
	job := fmt.Sprintf("listing %d probabilities for each of %d rows", len(classes), data.Rows())
	if err := memory.Check(job, bytesPerProbability*float64(len(classes))*float64(data.Rows())); err != nil {
		return predictions{}, err
	}
	ids, err := c.predictClasses(a.getSignalContext(), data, a.workers)
	if err != nil {
		return predictions{}, locateNonFinite(data, err)
	}
	p := newLabelPredictions(ids, classes)
	confidences, rowProbabilities := make([]float32, len(ids)), make([][]float32, len(ids))
	err = e.forEachProbabilityRow(a.getSignalContext(), data, func(row int, probabilities []float32) {
		confidences[row], rowProbabilities[row] = probabilities[ids[row]], slices.Clone(probabilities)
	})
	p.columns = append(p.columns, field{"confidences", confidences}, field{"probabilities", rowProbabilities})
	p.classes = classes
	return p, err
}

// appendHeader appends the header for the columns of predictProbabilities. Preceding token columns are named column_1, column_2, ...
func (p predictions) appendHeader(line []byte, style tableStyle) []byte {
	var names []string
	if data := p.tokenData; data != nil && data.Rows() > 0 {
		for k := 0; data.Tokens != nil && k < len(data.Tokens.Fields[0]); k++ {
			names = append(names, fmt.Sprint("column_", k+1))
		}
		if data.Labels != nil && (data.Tokens == nil || data.Tokens.Tag != len(names)-1) {
			names = append(names, "truth")
		}
	}
	names = append(names, "label", "confidence")
	for _, class := range p.classes {
		names = append(names, "p_"+class)
	}
	if p.columns[len(p.columns)-1].key == "ids" {
		names = append(names, "id")
	}
	for _, name := range names {
		line = append(style.appendText(line, name), style.separator)
	}
	line[len(line)-1] = '\n'
	return line
}

func (s tableStyle) appendProbabilities(line []byte, probabilities []float32) []byte {
	for _, probability := range probabilities {
		line = append(strconv.AppendFloat(line, float64(probability), 'g', -1, 32), s.separator)
	}
	return line[:len(line)-1]
}

// calibrationScores measures how well predicted probabilities fit the true labels.
type calibrationScores struct {
	// logLoss is the mean over the rows whose label is one of the model's classes.
	logLoss float64
	// calibrationError is the expected calibration error: |mean confidence − accuracy| of the most probable label in each of
	// ten equal-width confidence bins, averaged with the fraction of rows in each bin as its weight.
	calibrationError float64
}

func computeCalibrationScores(ctx context.Context, e probabilityEstimator, classes []string, data *format.Data) (c calibrationScores, err error) {
	const minProbability = 1e-15 // keeps the loss finite when a true label has probability 0
	var binErrors [10]float64
	knownLabelCount := 0
	_, truth := format.MatchClasses(classes, data.Labels)
	err = e.forEachProbabilityRow(ctx, data, func(row int, probabilities []float32) {
		if truth[row] < len(probabilities) {
			c.logLoss -= math.Log(max(float64(probabilities[truth[row]]), minProbability))
			knownLabelCount++
		}
		confidence := slices.Max(probabilities)
		bin := &binErrors[min(int(confidence*float32(len(binErrors))), len(binErrors)-1)]
		*bin += float64(confidence)
		if slices.Index(probabilities, confidence) == truth[row] {
			*bin--
		}
	})
	for _, sum := range binErrors {
		c.calibrationError += math.Abs(sum) / float64(len(truth))
	}
	c.logLoss /= float64(knownLabelCount)
	return c, err
}

// buildCalibrationReport returns the extra fields of "hinge eval" for a logistic model, or nil for any other.
func (c classifier) buildCalibrationReport(a *app, e probabilityEstimator, data *format.Data) (report, error) {
	if e.getLoss() != hinge.Logistic {
		return nil, nil
	}
	scores, err := computeCalibrationScores(a.getSignalContext(), e, c.schema.Classes, data)
	return report{{"log_loss", scores.logLoss}, {"calibration_error", scores.calibrationError}}, err
}

// newValidator returns a candidate.validate function that computes the accuracy or, for a logistic model, the negated log loss.
func (c classifier) newValidator(a *app, e probabilityEstimator, data *format.Data) func(context.Context) (float64, error) {
	return func(ctx context.Context) (float64, error) {
		if e.getLoss() != hinge.Logistic {
			return c.newAccuracyValidator(a, data)(ctx)
		}
		scores, err := computeCalibrationScores(ctx, e, c.schema.Classes, data)
		return -scores.logLoss, err
	}
}
