package main

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/hinge/hinge"
	"github.com/hinge/hinge/format"
	"github.com/hinge/hinge/internal/memory"
	"github.com/hinge/hinge/internal/template"
	"github.com/hinge/hinge/model/chain"
	"github.com/hinge/hinge/model/score"
	"github.com/hinge/hinge/modelfile"
)

type trainChain struct {
	Data []string `arg:"" help:"Columns of words and tags, CoNLL-U, CRFsuite text, SVM-light or a table with a qid for each sequence, or a matrix and then its tags."`
	svmFlags
	lossFlags
	Template string `placeholder:"FILE" help:"A CRF++ template that generates features from the columns (default: words, affixes, shapes and the other columns)."`
	NoBias   bool   `help:"Keep only emissions and tag pairs, as SVM-hmm does."`
	BIO      *bool  `negatable:"" help:"Allow I-X only after B-X or I-X; --no-bio allows every transition (default: enforce the scheme of the training tags, unless --no-bias)."`
	inputFlags
	sequenceFlags
}

func (c *trainChain) Run(a *app) error {
	if err := c.checkFlags(append([]string{c.Sequences, c.Template}, c.Data...)); err != nil {
		return err
	}
	o := getTokenOptions(c.inputFlags, nil)
	o.AllColumns = c.Template != "" // a template indexes the columns as they appear in the file
	set, err := a.loadClasses(c.Data, c.Validation, o)
	if err != nil {
		return err
	}
	if err := cmp.Or(c.assignSequenceIDs(a, set.Data), checkColumnCount(set.Data, len(set.Schema.Classes))); err != nil {
		return err
	}
	if set.validation != nil && set.validation.Queries == nil {
		return fmt.Errorf("%s: no sequence boundaries: add a qid", set.validation.Name)
	}
	starts := set.Groups()
	weights, err := getSequenceWeights(set.Data, starts)
	if err != nil {
		return err
	}
	opts := chain.Options{FeatureNames: set.Schema.Features, NoBias: c.NoBias}
	opts.Template, err = c.readTemplate(set.Data)
	if err != nil {
		return err
	}
	scheme, err := c.resolveScheme(a, set, starts)
	if err != nil {
		return err
	}
	opts.TagNames, opts.Allowed = set.Schema.Classes, scheme.Allowed(set.Schema.Classes)
	summaries := a.pendingSummaries // deferred until a memory check passes, so that its error is the only output
	a.pendingSummaries = nil
	opts.CheckMemory = func(bytes float64) error {
		err := memory.Check(fmt.Sprintf("training %d tags on %d tokens", len(opts.TagNames), set.Rows()), bytes)
		for ; err == nil && len(summaries) > 0; summaries = summaries[1:] {
			a.queueInputSummary(summaries[0])
		}
		return err
	}
	return c.trainAndSave(a, func(ctx context.Context, common hinge.TrainOptions) (candidate, error) {
		opts.TrainOptions, opts.ExampleWeights, opts.Loss = common, weights, c.Loss
		m, result, err := chain.Train(ctx, getTokens(set.Data, 0, set.Rows()), set.ids, starts, opts)
		if err != nil {
			return candidate{}, locateNonFinite(set.Data, err)
		}
		opts.WarmStart = m
		details := report{
			{"rows", set.Rows()}, {"features", m.Cols()}, {"classes", m.Tags()}, {"sequences", len(starts) - 1},
			{"bio", scheme == score.IOB2}, {"scheme", cmp.Or(string(scheme), "none")},
		}
		t := newTagger(m, &set.Schema)
		validate := t.newValidator(a, t, set.validation)
		if set.Schema.Named {
			m = m.Trim()
		}
		return candidate{buildFile: set.newFileBuilder(m), result: result, details: details, validate: validate}, nil
	})
}

// readTemplate returns the text of --template, after checking that data has the columns that it references.
func (c *trainChain) readTemplate(data *format.Data) (string, error) {
	switch {
	case c.Template == "":
		return "", nil
	case data.Tokens == nil:
		return "", fmt.Errorf("%s: --template needs columns of words, but this file has precomputed features", data.Name)
	}
	return format.ReadFile(c.Template, func(in *format.Input) (string, error) {
		var text strings.Builder
		lines := in.Lines()
		for lines.Next() {
			fmt.Fprintf(&text, "%s\n", lines.Bytes())
		}
		switch t, err := template.Parse(text.String()); {
		case lines.Err() != nil:
			return "", lines.Err()
		case err != nil:
			return "", in.Errorf("%w", err)
		case t.Columns() > data.Schema.Cols:
			return "", in.Errorf("the template reads column %d (zero-based), but %s has %s besides the tags", t.Columns()-1, data.Name, format.Count(data.Schema.Cols, "column"))
		}
		return text.String(), nil
	})
}

// resolveScheme returns the tagging scheme to enforce, or "" for none. If the scheme is detected rather than set by
// --bio, it repairs the tags of set that violate it.
func (c *trainChain) resolveScheme(a *app, set classData, starts []int) (score.Scheme, error) {
	if c.BIO != nil && *c.BIO {
		if _, invalidRows := score.IOB2.Mend(slices.Clone(set.ids), starts, set.Schema.Classes); invalidRows != nil {
			return "", set.RowErrorf(invalidRows[0], "--bio forbids the tag %q here", set.Labels[invalidRows[0]])
		}
		return score.IOB2, nil
	}
	if c.BIO != nil || c.NoBias {
		return "", nil
	}
	scheme, err := score.FindScheme(set.ids, starts, set.Schema.Classes)
	if scheme == "" {
		return "", err
	}
	var invalidRows []int
	set.Schema.Classes, invalidRows = scheme.Mend(set.ids, starts, set.Schema.Classes)
	if invalidRows != nil {
		a.queueInputSummary(set.RowErrorf(invalidRows[0], "tag %q violates %s, and is read as %q, as in conlleval; %s in total",
			set.Labels[invalidRows[0]], scheme, set.Schema.Classes[set.ids[invalidRows[0]]], format.Count(len(invalidRows), "invalid tag")).Error())
	}
	return scheme, nil
}

// getSequenceWeights returns the weight of each sequence, which all its rows must have, or nil if data has no weights.
func getSequenceWeights(data *format.Data, starts []int) (weights []float64, err error) {
	for s := 0; s < len(starts)-1 && data.Weights != nil; s++ {
		weights = append(weights, data.Weights[starts[s]])
		if offset := slices.IndexFunc(data.Weights[starts[s]:starts[s+1]], func(w float64) bool { return w != weights[s] }); offset >= 0 {
			return nil, data.RowErrorf(starts[s]+offset, "cost is %g, expected %g: all rows of a sequence must have the same cost",
				data.Weights[starts[s]+offset], weights[s])
		}
	}
	return weights, nil
}

// sequenceFlags give the sequence boundaries for formats that cannot store them.
type sequenceFlags struct {
	Sequences string `group:"Reading:" placeholder:"FILE" help:"For a chain on a matrix: a file with the name or id of each row's sequence."`
}

// assignSequenceIDs sets data.Queries from --sequences. Without that flag, it checks that data.Queries is already set.
func (f sequenceFlags) assignSequenceIDs(a *app, data *format.Data) error {
	if f.Sequences == "" {
		if data.Queries == nil {
			return fmt.Errorf("%s: no sequence boundaries: add a qid, or use --sequences", data.Name)
		}
		return nil
	}
	names, err := a.loadNames(f.Sequences, data.Rows())
	if err != nil {
		return err
	}
	_, ids := format.MatchClasses(nil, names)
	data.Queries = make([]int64, len(ids))
	for i, id := range ids {
		data.Queries[i] = int64(id)
	}
	return nil
}

func getTokenOptions(f inputFlags, schema *format.Schema) format.Options {
	o := f.getReaderOptions(schema)
	o.Sequences = true
	return o
}

// getTokens returns rows [from, to) of data as input for a chain model.
func getTokens(data *format.Data, from, to int) chain.Tokens {
	if data.Tokens != nil {
		return chain.Columns(data.Tokens.Inputs[from:to])
	}
	rows := getRows(data)
	return chain.Rows(rows.Slice(from, to))
}

// tagger is a classifier whose rows are grouped into sequences.
type tagger struct {
	classifier
	model *chain.Model
}

func openChain(file *modelfile.File) (model, error) {
	m, err := chain.FromFile(file)
	if err != nil {
		return nil, err
	}
	parsedTemplate, err := template.Parse(m.Template())
	if err != nil { // the model has no template
		schema, err := readClassSchema(file, m.Cols(), m.FeatureNames(), m.Tags(), m.TagNames())
		return newTagger(m, schema), err
	}
	schema, err := readClassSchema(file, m.Cols(), nil, m.Tags(), m.TagNames())
	if schema.Columns == nil {
		schema.Columns = format.TagLast(max(parsedTemplate.Columns(), 1))
	}
	return newTagger(m, schema), err
}

func newTagger(m *chain.Model, schema *format.Schema) tagger {
	return tagger{classifier{schema, func(ctx context.Context, data *format.Data, workers int) ([]int, error) {
		return m.PredictBatch(ctx, nil, getTokens(data, 0, data.Rows()), data.Groups(), workers)
	}}, m}
}

func (t tagger) runPredict(a *app, c *predictCommand) (predictions, error) {
	data, err := a.loadData(c.Data, getTokenOptions(c.inputFlags, t.schema))
	if err != nil {
		return predictions{}, err
	}
	if err := c.assignSequenceIDs(a, data); err != nil {
		return predictions{}, err
	}
	var p predictions
	switch {
	case c.Spans:
		return t.predictSpans(a, c, data)
	case c.Top > 0:
		p, err = a.predictTop(t, data, t.schema.Classes, c)
	case c.Probabilities:
		p, err = t.predictProbabilities(a, t, data)
	default:
		p, err = t.predictLabels(a, data)
	}
	if data.Tokens != nil || c.CoNLL {
		p.tokenData = data
	}
	return p, err
}

// fillTopTable stores the table.n best tag sequences. Every token gets the score, or probability, of the whole sequence.
func (t tagger) fillTopTable(ctx context.Context, data *format.Data, table *topTable) (err error) {
	var paths []chain.Path
	starts := data.Groups()
	for s := 0; s < len(starts)-1 && err == nil; s++ {
		x := getTokens(data, starts[s], starts[s+1])
		paths, err = t.model.Best(paths[:0], x, table.n)
		for rank, path := range paths {
			if err == nil && table.useProbabilities {
				path.Score, err = t.model.Probability(x, 0, path.Tags)
			}
			for offset, tag := range path.Tags {
				table.setEntry(starts[s]+offset, rank, tag, float32(path.Score))
			}
		}
		err = cmp.Or(err, ctx.Err())
	}
	return err
}

func (t tagger) runEval(a *app, c *evalCommand) (report, error) {
	data, err := a.loadLabeled(c.Data, getTokenOptions(c.inputFlags, t.schema))
	if err != nil {
		return nil, err
	}
	if err := c.assignSequenceIDs(a, data); err != nil {
		return nil, err
	}
	comparison, err := t.compareLabels(a.getSignalContext(), data, a.workers)
	if err != nil {
		return nil, err
	}
	t.warnUnknownLabels(a, data)
	starts := data.Groups()
	correctCount := 0
	for s := range len(starts) - 1 {
		if slices.Equal(comparison.truth[starts[s]:starts[s+1]], comparison.predicted[starts[s]:starts[s+1]]) {
			correctCount++
		}
	}
	result := append(comparison.buildReport(), field{"sequences", len(starts) - 1}, field{"sequence_accuracy", float64(correctCount) / float64(len(starts)-1)})
	calibration, err := t.buildCalibrationReport(a, t, data)
	result = append(result, calibration...)
	if err != nil || !score.MarksSpans(comparison.names) {
		return result, err
	}
	spans, err := score.Spans(comparison.truth, comparison.predicted, starts, comparison.names)
	return append(result, report{
		{"span_precision", spans.Total.Precision()}, {"span_recall", spans.Total.Recall()}, {"span_f1", spans.Total.F1()},
		{"spans", buildCountsTable("span", spans.Each)},
	}...), err
}
