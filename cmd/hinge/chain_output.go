package main

import (
	"cmp"
	"errors"
	"strings"

	"github.com/hinge/hinge/format"
	"github.com/hinge/hinge/model/score"
)

// taggingFlags select the output format of a chain model's predictions.
type taggingFlags struct {
	Spans bool `help:"For chain: list the spans, each as its sequence, first token, end, kind and words."`
	CoNLL bool `name:"conll" help:"For chain on precomputed features: also write the true tags, and an empty line after each sequence, as conlleval expects."`
}

// predictSpans lists the predicted spans. Sequence and token indices are zero-based, and a span's end is exclusive.
func (t tagger) predictSpans(a *app, c *predictCommand, data *format.Data) (predictions, error) {
	switch {
	case c.Top > 0 || c.CoNLL:
		return predictions{}, errors.New("--spans cannot be combined with --top or --conll")
	case !score.MarksSpans(t.schema.Classes):
		return predictions{}, errors.New("--spans needs a model whose tags mark spans, such as B-X and I-X")
	}
	tags, err := t.predictClasses(a.getSignalContext(), data, a.workers)
	if err != nil {
		return predictions{}, locateNonFinite(data, err)
	}
	sequences, spanStarts, spanEnds, kinds, texts := []int{}, []int{}, []int{}, []string{}, []string{}
	starts, probabilities := data.Groups(), []float64{}
	for s, sequenceStart := range starts[:len(starts)-1] {
		spans := score.AppendSpans(nil, tags[sequenceStart:starts[s+1]], t.schema.Classes)
		if c.Probabilities {
			probabilities, err = t.model.SpanProbabilities(probabilities, getTokens(data, sequenceStart, starts[s+1]), tags[sequenceStart:starts[s+1]], spans)
			err = cmp.Or(err, a.getSignalContext().Err())
			if err != nil {
				return predictions{}, locateNonFinite(data, err)
			}
		}
		for _, span := range spans {
			sequences = append(sequences, s)
			spanStarts = append(spanStarts, span.From)
			spanEnds = append(spanEnds, span.To)
			kinds = append(kinds, span.Kind)
			if data.Tokens != nil {
				texts = append(texts, joinWords(data, sequenceStart+span.From, sequenceStart+span.To))
			}
		}
	}
	columns := report{{"sequences", sequences}, {"starts", spanStarts}, {"ends", spanEnds}, {"kinds", kinds}}
	if data.Tokens != nil {
		columns = append(columns, field{"texts", texts})
	}
	if c.Probabilities {
		rounded := make([]float32, len(probabilities))
		for k, probability := range probabilities {
			rounded[k] = float32(probability)
		}
		columns = append(columns, field{"confidences", rounded})
	}
	return predictions{columns: columns}, nil
}

func joinWords(data *format.Data, from, to int) string {
	var words []string
	for _, token := range data.Tokens.Inputs[from:to] {
		words = append(words, token[0])
	}
	return strings.Join(words, " ")
}

// appendToken appends the start of a row's line in conlleval format: the token's columns, with the true tag last.
func (s tableStyle) appendToken(line []byte, data *format.Data, row int) []byte {
	isTagLast := false
	if data.Tokens != nil {
		fields := data.Tokens.Fields[row]
		for _, text := range fields {
			line = append(s.appendText(line, text), s.separator)
		}
		isTagLast = data.Tokens.Tag == len(fields)-1
	}
	if data.Labels != nil && !isTagLast {
		line = append(s.appendText(line, data.Labels[row]), s.separator)
	}
	return line
}

// withTokenSeparator returns s with the column separator of the token file, unless the output is for a spreadsheet.
func (s tableStyle) withTokenSeparator(data *format.Data) tableStyle {
	if data != nil && data.Tokens != nil && !s.forSpreadsheet {
		s.separator = data.Tokens.Separator
	}
	return s
}

func endsSequence(data *format.Data, row int) bool {
	return row+1 == len(data.Queries) || data.Queries[row+1] != data.Queries[row]
}
