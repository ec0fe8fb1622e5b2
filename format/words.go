package format

import (
	"bytes"
	"errors"
	"slices"
	"strconv"

	"github.com/hinge/hinge/format/internal/columnar"
)

// wordCounts reads word2vec's first line: the numbers of words and of dimensions.
func wordCounts(line []byte) (words, dimensions int, ok bool) {
	first, second := cutWord(bytes.TrimSpace(line))
	words, errWords := strconv.Atoi(string(first))
	dimensions, errDimensions := strconv.Atoi(string(second))
	return words, dimensions, errWords == nil && errDimensions == nil && words > 0 && dimensions > 0
}

// looksLikeWords recognises word2vec's first line, and GloVe's rows: numbers after words that differ and have no quotes around them.
// A table of that kind has the same features, but there a quote or a # would not be a word.
func looksLikeWords(sample []byte, extension string, o Options) bool {
	first, rest, _ := bytes.Cut(sample, []byte{'\n'})
	second, _, _ := bytes.Cut(rest, []byte{'\n'})
	if _, dimensions, ok := wordCounts(first); ok {
		word, vector := cutEntry(second)
		return len(bytes.Fields(vector)) == dimensions && (dimensions > 1 || !isValue(string(word)))
	}
	if o.Labelled || o.Header != nil || o.LabelColumn != "" || o.IgnoreColumns != nil {
		return false
	}
	const enough = 16
	var words []string
	numbers, width := 0, 0
	for line := range bytes.Lines(sample) {
		word, vector := cutEntry(line)
		if len(word) == 0 {
			continue
		}
		values, err := appendVector(nil, string(vector))
		isQuoted := len(word) > 2 && word[0] == '"' && word[len(word)-1] == '"'
		if err != nil || isQuoted || bytes.ContainsAny(line, "\t[{") && len(word) > 1 || bytes.ContainsRune(vector, ',') ||
			words != nil && len(values) != width || words == nil && countsUp(values) && !bytes.ContainsRune(vector, '.') {
			return false
		}
		if words, width = append(words, string(word)), len(values); isValue(string(word)) {
			numbers++
		}
		if len(words) == enough {
			break
		}
	}
	if 2*numbers >= len(words) || width < 2 {
		return false
	}
	areLabels := repeats(words) || isLabelName(words[0]) || o.Schema != nil && slices.Contains(o.Schema.Classes, words[0])
	return isOneOf(extension, "vec", "glove", "w2v") || !areLabels
}

// cutEntry splits a line before its first number that is not the first word. Some of GloVe's words hold blanks.
func cutEntry(line []byte) (word, vector []byte) {
	line = bytes.TrimRight(line, " \t\n")
	word, vector = cutWord(line)
	for {
		next, rest := cutWord(vector)
		if _, err := parseFloat(next); !errors.Is(err, errNotNumber) || len(rest) == 0 {
			return word, vector
		}
		word, vector = line[:len(line)-len(vector)+len(next)], rest
	}
}

// readWords reads the text of word2vec, fastText and GloVe: a word and its numbers on each line, perhaps after a line of counts.
func readWords(in *Input, o Options) (*Data, error) {
	var words, dimensions int
	var hasCounts bool
	rows := func(yield func(record, error) bool) {
		lines, cells := in.Lines(), make([]string, 2)
		for lines.Next() {
			if lines.number == 1 {
				if words, dimensions, hasCounts = wordCounts(lines.Bytes()); hasCounts {
					continue
				}
			}
			word, vector := cutEntry(lines.Bytes())
			cells[0], cells[1] = string(word), string(vector)
			if len(word)+len(vector) > 0 && !yield(record{cells: cells, line: lines.number, end: lines.consumed}, nil) {
				return
			}
		}
		if err := lines.Err(); err != nil {
			yield(record{}, err)
		}
	}
	d, err := readRecords(in, o, rows, func([]record) (*shape, error) {
		return &shape{width: 2, header: []string{"word", "vector"}, kinds: []columnar.Kind{columnar.Text, columnar.Vector}}, nil
	})
	if err != nil {
		return nil, err
	}
	if hasCounts && (words != d.Dense.Rows || dimensions != d.Dense.Cols) {
		return nil, in.LineErrorf(1, "it promises %d words of %d numbers, but the file has %d of %d: mend or remove this line",
			words, dimensions, d.Dense.Rows, d.Dense.Cols)
	}
	if d.Notes = []string{"the words name the rows"}; d.Labels != nil { // a file of words has no columns to tell of
		d.Notes[0] = "the words are the labels"
	}
	return d, nil
}
