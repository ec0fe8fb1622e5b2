package main

import (
	"errors"
	"fmt"
	"io"
	"reflect"

	"github.com/hinge/hinge/format"
	"github.com/hinge/hinge/kernels"
)

type predictCommand struct {
	Model         string `arg:"" help:"A model file."`
	Data          string `arg:"" help:"The rows to predict, with or without labels."`
	Output        string `short:"o" placeholder:"FILE" help:"Write to this file instead of standard output. Embeddings are text if the name ends in .csv, .tsv or .txt, and otherwise .npy."`
	Hidden        bool   `help:"For a latent model: add the latent variables, such as the subclass or the site, as extra columns."`
	Top           int    `placeholder:"N" help:"For multiclass and chain: write the N best labels or tag sequences, each followed by its score."`
	NoIDs         bool   `name:"no-ids" help:"Omit the last column, which holds the row ids if the data has ids or words."`
	Probabilities bool   `help:"For a logistic model: add the label's probability and every class's, under a header. With --top the scores are probabilities, and with --spans each span gets one."`
	taggingFlags
	inputFlags
	sequenceFlags
}

// predictions holds either output columns or an embedding matrix.
type predictions struct {
	// columns holds slices of equal length, in output order. They have no header unless classes is set.
	columns   report
	embedding kernels.Matrix
	// tokenData, if set, holds the tokens to write before the columns, with an empty line after each sequence.
	tokenData *format.Data
	// classes, if set, names the values in each row of "probabilities". A header is then written.
	classes []string
}

// newLabelPredictions returns a "labels" column that holds names[id] for each of ids.
func newLabelPredictions(ids []int, names []string) predictions {
	labels := make([]string, len(ids))
	for i, id := range ids {
		labels[i] = names[id]
	}
	return predictions{columns: report{{"labels", labels}}}
}

func (c *predictCommand) Run(a *app) error {
	if err := checkOutputs([]string{c.Model, c.Data, c.Sequences}, c.Output); err != nil {
		return err
	}
	m, err := loadModel(c.Model)
	if err != nil {
		return err
	}
	if _, ok := m.(topPredictor); c.Top < 0 || c.Top > maxTop || c.Top > 0 && !ok {
		return fmt.Errorf("--top takes an integer from 1 to %d, and a multiclass or chain model", maxTop)
	}
	if _, ok := m.(tagger); !ok && c.taggingFlags != (taggingFlags{}) {
		return errors.New("--spans and --conll require a chain model")
	}
	if err := checkProbabilitySupport(m); c.Probabilities && err != nil {
		return fmt.Errorf("%s: %w", c.Model, err)
	}
	if _, ok := m.(embedder); ok && isStdout(c.Output) && (a.json || isTerminal(a.stdout)) {
		return errors.New("embeddings are written as .npy: specify a file with -o")
	}
	p, err := m.runPredict(a, c)
	if err != nil {
		return err
	}
	if a.rowIDs != nil && p.columns != nil && !c.NoIDs && c.taggingFlags == (taggingFlags{}) {
		p.columns = append(p.columns, field{"ids", a.rowIDs})
	}
	switch toStdout := isStdout(c.Output); {
	case toStdout && a.json && p.classes != nil:
		return a.printReport(append(p.columns, field{"classes", p.classes}))
	case toStdout && a.json:
		return a.printReport(p.columns)
	}
	return a.writeResult(c.Output, report{{"rows", p.countRows()}}, func(w io.Writer) error { return p.writeRows(w, c.Output) })
}

func (p predictions) countRows() int {
	if p.columns == nil {
		return p.embedding.Rows
	}
	return reflect.ValueOf(p.columns[0].value).Len()
}

// writeRows writes the predictions to w, in the format that the extension of path selects.
func (p predictions) writeRows(w io.Writer, path string) error {
	if p.columns == nil {
		if text, isText := getTextStyle(path); isText {
			return text.writeMatrix(w, func(emit func(kernels.Matrix) error) error { return emit(p.embedding) })
		}
		return format.WriteNPY(w, p.embedding)
	}
	var line []byte
	style := getTableStyle(path).withTokenSeparator(p.tokenData)
	if p.classes != nil {
		if _, err := w.Write(p.appendHeader(nil, style)); err != nil {
			return err
		}
	}
	for i := range p.countRows() {
		line = line[:0]
		if p.tokenData != nil {
			line = style.appendToken(line, p.tokenData, i)
		}
		for _, column := range p.columns {
			if texts, ok := column.value.([]string); ok {
				line = style.appendText(line, texts[i])
			} else if lists, ok := column.value.([][]float32); ok {
				line = style.appendProbabilities(line, lists[i])
			} else if value := reflect.ValueOf(column.value).Index(i).Interface(); value != nil {
				line = fmt.Append(line, value)
			}
			line = append(line, style.separator)
		}
		line[len(line)-1] = '\n'
		if p.tokenData != nil && endsSequence(p.tokenData, i) {
			line = append(line, '\n')
		}
		if _, err := w.Write(line); err != nil {
			return err
		}
	}
	return nil
}
