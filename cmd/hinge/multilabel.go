package main

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/hinge/hinge"
	"github.com/hinge/hinge/format"
	"github.com/hinge/hinge/internal/best"
	"github.com/hinge/hinge/internal/memory"
	"github.com/hinge/hinge/model/multilabel"
	"github.com/hinge/hinge/modelfile"
)

type trainMultilabel struct {
	Data []string `arg:"" help:"One file whose rows have sets of labels, or a matrix and then its labels as lists or as 0s and 1s."`
	svmFlags
	NoBias     bool `help:"Omit the constant feature."`
	AllowEmpty bool `help:"Allow an empty predicted label set, even if almost all training rows have a label."`
	inputFlags
}

func (c *trainMultilabel) Run(a *app) error {
	if err := c.checkFlags(c.Data); err != nil {
		return err
	}
	data, err := a.loadLabelSets(c.Data, c.getReaderOptions(nil))
	if err != nil {
		return err
	}
	names, _ := a.encodeClasses(slices.Concat(data.Marked, slices.Concat(data.LabelSets...)))
	if err := cmp.Or(c.checkLabels(data, names), c.checkSize(data, len(names))); err != nil {
		return err
	}
	var validation *format.Data
	if len(c.Validation) > 0 {
		validation, err = a.loadLabelSets(c.Validation, c.getReaderOptions(&data.Schema))
		if err != nil {
			return err
		}
	}
	_, sets := encodeLabelSets(names, data.LabelSets)
	opts := multilabel.Options{LabelNames: names, NoBias: c.NoBias, AllowEmpty: c.AllowEmpty}
	return c.trainAndSave(a, func(ctx context.Context, common hinge.TrainOptions) (trained candidate, err error) {
		opts.TrainOptions, opts.ExampleWeights = common, data.Weights
		m, result, err := multilabel.Train(ctx, getRows(data), sets, opts)
		if err != nil {
			return trained, locateNonFinite(data, err)
		}
		trained.result = result
		trained.details = report{{"rows", data.Rows()}, {"features", data.Schema.Cols}, {"labels", len(names)}, {"pairs", len(m.Pairs())}}
		trained.buildFile = func() *modelfile.File { return putSchema(m.File(), data.Schema) }
		trained.validate = func(ctx context.Context) (float64, error) {
			scores, err := multilabelModel{m, &data.Schema, names}.compareLabels(ctx, validation)
			return scores.ExampleF1, err
		}
		return trained, nil
	})
}

func (a *app) loadLabelSets(paths []string, o format.Options) (*format.Data, error) {
	o.MultiLabel = true
	return a.loadLabeled(paths, o)
}

// checkLabels rejects labels that were probably read from the wrong columns.
func (c *trainMultilabel) checkLabels(data *format.Data, names []string) error {
	const minRowsForUniquenessCheck = 100
	allLabels, firstSet := slices.Concat(data.LabelSets...), data.LabelSets[0]
	onePerRow := !slices.ContainsFunc(data.LabelSets, func(set []string) bool { return len(set) != 1 })
	binaryNames, _ := format.MatchClasses([]string{"0", "1"}, names)
	switch file := c.Data[len(c.Data)-1]; {
	case onePerRow && len(binaryNames) == 2 && data.Marked == nil && !data.Schema.Indexed:
		return fmt.Errorf("%s: the labels are one column of 0s and 1s: specify all the label columns, as in --label-column A..F, or train multiclass", file)
	case !slices.ContainsFunc(data.LabelSets, func(set []string) bool { return !slices.Equal(set, firstSet) }):
		return fmt.Errorf("%s: every row has the labels %q, so there is nothing to learn", file, firstSet)
	case data.Marked == nil && data.Rows() >= minRowsForUniquenessCheck && 4*len(names) > 3*len(allLabels):
		return fmt.Errorf("%s: nearly every label, such as %.40q, occurs once, so they look like names or measurements: "+
			"check the labels, or select their column with --label-column", file, names[0])
	}
	return nil
}

func (c *trainMultilabel) checkSize(data *format.Data, labelCount int) error {
	if err := checkColumnCount(data, labelCount); err != nil {
		return err
	}
	// Label groups are padded, and the solver caches several outputs for each group of each row.
	const bytesPerGroup = 800
	paddedLabelCount := labelCount + labelCount/4
	groups := float64(data.Rows()) * float64(1+paddedLabelCount/multilabel.MaxTree)
	bytes := estimateTrainingBytes(getRows(data), paddedLabelCount, hinge.TrainOptions{Cs: c.C, Folds: c.Folds}) + bytesPerGroup*groups
	return memory.Check(fmt.Sprintf("training %d labels on %d features", labelCount, data.Schema.Cols), bytes)
}

// encodeLabelSets returns names, which is knownLabels followed by any other labels in sets, and each set as indices into names.
func encodeLabelSets(knownLabels []string, sets [][]string) (names []string, encoded [][]int) {
	names, ids := format.MatchClasses(knownLabels, slices.Concat(sets...))
	encoded = make([][]int, len(sets))
	for row, set := range sets {
		encoded[row], ids = ids[:len(set)], ids[len(set):]
	}
	return names, encoded
}

type multilabelModel struct {
	*multilabel.Model
	schema *format.Schema
	names  []string
}

func openMultilabel(file *modelfile.File) (model, error) {
	m, err := multilabel.FromFile(file)
	if err != nil {
		return nil, err
	}
	names := slices.Clone(m.LabelNames())
	for label := len(names); label < m.Labels(); label++ {
		names = append(names, strconv.Itoa(label))
	}
	schema, err := readSchema(file, m.Cols())
	return multilabelModel{m, schema, names}, err
}

// runPredict joins each row's labels with commas or, for JSON output, returns a list for each row.
func (m multilabelModel) runPredict(a *app, c *predictCommand) (predictions, error) {
	o := c.getReaderOptions(m.schema)
	o.MultiLabel = true
	data, err := a.loadData(c.Data, o)
	if err != nil {
		return predictions{}, err
	}
	sets, err := m.PredictRows(a.getSignalContext(), getRows(data))
	lists, joined := make([][]string, len(sets)), make([]string, len(sets))
	for row, set := range sets {
		lists[row] = make([]string, len(set))
		for k, label := range set {
			lists[row][k] = m.names[label]
		}
		joined[row] = strings.Join(lists[row], ",")
	}
	if a.json && isStdout(c.Output) {
		return predictions{columns: report{{"labels", lists}}}, locateNonFinite(data, err)
	}
	return predictions{columns: report{{"labels", joined}}}, locateNonFinite(data, err)
}

func (m multilabelModel) compareLabels(ctx context.Context, data *format.Data) (multilabel.Scores, error) {
	predicted, err := m.PredictRows(ctx, getRows(data))
	if err != nil {
		return multilabel.Scores{}, locateNonFinite(data, err)
	}
	names, truth := encodeLabelSets(m.names, data.LabelSets)
	return multilabel.Compare(truth, predicted, names)
}

func (m multilabelModel) runEval(a *app, c *evalCommand) (report, error) {
	data, err := a.loadLabelSets(c.Data, c.getReaderOptions(m.schema))
	if err != nil {
		return nil, err
	}
	s, err := m.compareLabels(a.getSignalContext(), data)
	if len(s.Each) > len(m.names) {
		a.logNotef("%s: labels that were not in training, such as %q, count as false negatives", data.Name, s.Each[len(m.names)].Name)
	}
	return report{
		{"hamming_loss", s.HammingLoss}, {"subset_accuracy", s.SubsetAccuracy}, {"example_f1", s.ExampleF1},
		{"micro_f1", s.Total.F1()}, {"macro_f1", s.MacroF1()}, {"rows", data.Rows()}, {"labels", buildCountsTable("label", s.Each)},
	}, err
}

func (m multilabelModel) getDescription() description {
	const maxListedPairs = 10
	var pairs []multilabel.Pair
	for _, p := range m.Pairs() {
		pairs = best.Keep(pairs, 0, maxListedPairs, p, func(a, b multilabel.Pair) bool { return a.Weight*a.Weight > b.Weight*b.Weight })
	}
	rows := make([]report, len(pairs))
	for i, p := range pairs {
		rows[i] = report{{"label", m.names[p.First]}, {"with", m.names[p.Second]}, {"weight", p.Weight}}
	}
	weights, _ := m.Weights()
	return description{details: report{{"pairs", len(m.Pairs())}, {"strongest_pairs", rows}}, labels: m.names, weights: iterateWeights(weights), schema: m.schema}
}
