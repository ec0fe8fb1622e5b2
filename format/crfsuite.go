package format

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/hinge/hinge/internal/lexicon"
)

// ReadCRFsuite reads CRFsuite's text format. A line is a token, and an empty line ends a sequence:
//
//	label TAB name[:weight] TAB name[:weight] ...
//
// A line "@weight:5" sets its sequence's Weights. In a label or a name, "\:" stands for a colon and "\\" for a backslash.
// A feature that a token repeats adds up. Columns are numbered as names first occur, and rows are not sorted by column.
func ReadCRFsuite(in *Input, o Options) (*Data, error) {
	r := crfsuiteReader{sparseRows: newSparseRows(in, o), worded: map[string]fieldAt{}, weight: 1}
	r.Format = "crfsuite"
	if err := r.loadSchema(); err != nil {
		return nil, in.Errorf("%w", err)
	}
	lines := in.Lines()
	for sequence := int64(0); lines.Next(); {
		line := bytes.TrimRight(lines.Bytes(), " \t")
		if len(line) == 0 {
			sequence, r.weight, r.opening = sequence+1, 1, r.Rows()
			continue
		}
		if text, ok := bytes.CutPrefix(line, []byte(sequenceWeight)); ok {
			if err := r.weighSequence(text); err != nil {
				return nil, lines.Errorf("%w", err)
			}
			continue
		}
		if r.Weights != nil {
			r.Weights = append(r.Weights, r.weight)
		}
		r.beginRow(lines, bytes.Count(line, []byte{'\t'})+1)
		r.Queries = append(reserve(r.Queries, 1, in, lines.consumed), sequence)
		if err := r.token(line); err != nil {
			return nil, lines.Errorf("%w", err)
		}
	}
	if err := r.finish(lines); err != nil {
		return nil, err
	}
	if err := r.checkColons(in); err != nil {
		return nil, err
	}
	r.Schema = Schema{Cols: r.features.Len(), Named: true, Features: r.features.Names()}
	r.Sparse.Cols = r.Schema.Cols
	return r.Data, nil
}

const sequenceWeight = "@weight:"

// fieldAt is a field and its line.
type fieldAt struct {
	text string
	line int
}

type crfsuiteReader struct {
	sparseRows
	features lexicon.Lexicon
	classes  lexicon.Lexicon
	lastAt   []int // for each column, one past its latest place in Sparse.Index

	// The current sequence's weight and first row.
	weight  float64
	opening int
	// worded holds, for each name that a colon and a word follow, the first such field.
	worded map[string]fieldAt

	// The current token's features.
	names   [][]byte
	weights []float32
	cols    []int32
}

func (r *crfsuiteReader) loadSchema() error {
	schema := r.options.Schema
	if schema == nil {
		return nil
	}
	r.features, r.classes = *lexicon.New(schema.Features), *lexicon.New(schema.Classes)
	if r.features.Len() != schema.Cols {
		return errors.New("it names its features, but those in training had no names")
	}
	return nil
}

func (r *crfsuiteReader) weighSequence(text []byte) error {
	weight, err := parseFinite(bytes.TrimSpace(text))
	if err != nil || weight < 0 {
		return fmt.Errorf("a sequence's weight is %s, and not a number from 0 up", excerpt(text))
	}
	if r.Weights == nil {
		r.Weights = append([]float64{}, slices.Repeat([]float64{1}, r.Rows())...)
	}
	r.weight = float64(weight)
	for row := r.opening; row < len(r.Weights); row++ {
		r.Weights[row] = r.weight
	}
	return nil
}

// checkColons refuses a file where a colon both gives a feature its weight and parts it from a word, as in
// word:2019 and word:at. The number is then surely a word too.
func (r *crfsuiteReader) checkColons(in *Input) error {
	if len(r.worded) == 0 || r.options.Schema != nil {
		return nil
	}
	names, suspects := r.features.Names(), map[int32]fieldAt{}
	for name, field := range r.worded {
		if col := lexicon.FindID(&r.features, name); col >= 0 {
			suspects[col] = field
		}
	}
	for row := 0; row < r.Rows() && len(suspects) > 0; row++ {
		index, value := r.Sparse.Row(row)
		for k, col := range index {
			if field, ok := suspects[col]; ok && value[k] != 1 {
				return in.LineErrorf(r.Lines[row], "%s gives its feature a weight, but %s on line %d is a name: write = for the colon in both, or \\:",
					excerpt(names[col]+":"+strconv.FormatFloat(float64(value[k]), 'f', -1, 32)), excerpt(field.text), field.line)
			}
		}
	}
	return nil
}

func (r *crfsuiteReader) token(line []byte) error {
	label, fields, _ := bytes.Cut(line, []byte{'\t'})
	label = bytes.TrimSpace(label)
	if bytes.IndexByte(label, '\\') >= 0 && lexicon.FindID(&r.classes, label) < 0 {
		label = unescape(bytes.Clone(label))
	}
	if !r.options.Labelled && r.classes.Len() > 0 && lexicon.FindID(&r.classes, label) < 0 {
		label, fields = nil, line // harmless if it is a new label after all, since unknown features are dropped
	}
	if err := r.setLabel(label); err != nil {
		return err
	}

	r.names, r.weights = r.names[:0], r.weights[:0]
	plain := bytes.IndexByte(fields, ':') < 0 && bytes.IndexByte(fields, '\\') < 0
	for len(fields) > 0 {
		name, weight := fields, float32(1)
		if tab := bytes.IndexByte(fields, '\t'); tab >= 0 {
			name, fields = fields[:tab], fields[tab+1:]
		} else {
			fields = nil
		}
		if !plain {
			var err error
			if name, weight, err = r.splitWeight(name); err != nil {
				return err
			}
		}
		if len(name) > 0 {
			r.names, r.weights = append(r.names, name), append(r.weights, weight)
		}
	}
	r.appendRow()
	return nil
}

func (r *crfsuiteReader) appendRow() {
	r.cols = lexicon.AppendIDs(&r.features, r.cols[:0], r.names, r.options.Schema == nil)
	r.lastAt = append(r.lastAt, make([]int, r.features.Len()-len(r.lastAt))...)
	s := &r.Sparse
	start := len(s.Index)
	for k, col := range r.cols {
		switch {
		case col < 0:
			r.Unseen++
		case r.lastAt[col] > start:
			s.Value[r.lastAt[col]-1] += r.weights[k]
		default:
			s.Index, s.Value = append(s.Index, col), append(s.Value, r.weights[k])
			r.lastAt[col] = len(s.Index)
		}
	}
	s.Start = append(s.Start, len(s.Index))
}

// splitWeight takes a weight from the end of field, and unescapes the name in place.
// A bare colon that no number follows stays in the name, as in w=http://host.
func (r *crfsuiteReader) splitWeight(field []byte) (name []byte, weight float32, err error) {
	weight = 1
	if colon := bytes.LastIndexByte(field, ':'); colon >= 0 && !isEscaped(field, colon) {
		switch value, err := parseFinite(field[colon+1:]); {
		case err == nil:
			field, weight = field[:colon], value
		case !errors.Is(err, errNotNumber):
			return nil, 0, fmt.Errorf("the weight in %s %w", excerpt(field), err)
		case colon+1 < len(field) && r.worded[string(field[:colon])].line == 0:
			r.worded[string(field[:colon])] = fieldAt{string(field), r.Lines[len(r.Lines)-1]}
		}
	}
	return unescape(field), weight, nil
}

// unescape works in place.
func unescape(field []byte) []byte {
	if bytes.IndexByte(field, '\\') < 0 {
		return field
	}
	name := field[:0]
	for i := 0; i < len(field); i++ {
		if field[i] == '\\' && i+1 < len(field) && (field[i+1] == ':' || field[i+1] == '\\') {
			i++
		}
		name = append(name, field[i])
	}
	return name
}

func isEscaped(field []byte, at int) bool {
	backslashes := at - len(bytes.TrimRight(field[:at], `\`))
	return backslashes%2 == 1
}
