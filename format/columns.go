package format

import (
	"bytes"
	"cmp"
	"slices"
	"strings"
	"unsafe"
)

// TokenColumns is the text of a file with a token on each line.
type TokenColumns struct {
	// Inputs has for each row the columns that a template may read, and Fields all its columns.
	Inputs, Fields [][]string
	// Tag is the column of Fields that holds the labels, or -1.
	Tag int
	// Separator is the tab or the blank that parts the columns.
	Separator byte
}

// ReadColumns reads a token from each line, whose columns are parted by blanks or tabs. An empty line or
// -DOCSTART- ends a sequence, and so does a change in a column named as sentence_id is.
// The label is the last column, unless Options.LabelColumn names another.
// A file that is read with a Schema may lack it.
//
// In CoNLL-U the label is UPOS by default and the only input is FORM. Multiword ranges and empty nodes are left out.
//
// The result has Tokens, and its rows hold no values.
func ReadColumns(in *Input, o Options) (*Data, error) {
	file, err := readTokenLines(in)
	if err != nil {
		return nil, err
	}
	d := &Data{Name: in.name, Format: "columns", IsSparse: true, Tokens: &TokenColumns{}}
	if file.measure(o); file.isCoNLLU {
		d.Format = "conllu"
	}
	if err := file.split(in, d, o); err != nil {
		return nil, err
	}
	layout, err := file.layout(d, o)
	if err != nil {
		return nil, in.Errorf("%w", err)
	}
	d.Tokens.Tag, d.Tokens.Separator = layout.Tag, file.separator
	d.Schema = Schema{Cols: len(layout.Inputs), Columns: &layout}
	d.Sparse.Cols, d.Sparse.Start = d.Schema.Cols, make([]int, len(d.Lines)+1)
	inputs := make([]string, 0, len(d.Lines)*len(layout.Inputs))
	d.Tokens.Inputs = make([][]string, len(d.Lines))
	if layout.Tag >= 0 {
		d.Labels = make([]string, len(d.Lines))
	}
	for row, fields := range d.Tokens.Fields {
		for _, column := range layout.Inputs {
			inputs = append(inputs, fields[column])
		}
		d.Tokens.Inputs[row] = slices.Clip(inputs[row*len(layout.Inputs):])
		if layout.Tag >= 0 {
			if d.Labels[row] = fields[layout.Tag]; d.Labels[row] == "" && o.Labelled {
				return nil, d.RowErrorf(row, "%w", errNoLabel)
			}
		}
	}
	return d, nil
}

// tokenLines is a file of token columns on its way to being split.
type tokenLines struct {
	lines     []string
	separator byte
	width     int
	isCoNLLU  bool
	// names are the columns', if they have any.
	names []string
}

const stringSize = 16

func readTokenLines(in *Input) (*tokenLines, error) {
	text, err := in.readAll(in.text())
	if err != nil {
		return nil, err
	}
	if err := in.checkRoom(bytes.Count(text, []byte{'\n'})+1, 1, stringSize); err != nil {
		return nil, err
	}
	return newTokenLines(unsafe.String(unsafe.SliceData(text), len(text))), nil
}

func newTokenLines(text string) *tokenLines {
	f := &tokenLines{lines: strings.Split(text, "\n")}
	for n, line := range f.lines {
		// Files that were joined end to end have a byte order mark at each seam.
		f.lines[n] = strings.TrimPrefix(strings.TrimRight(line, " \t"), "\ufeff")
	}
	return f
}

func endsSequence(line string) bool { return line == "" || strings.HasPrefix(line, "-DOCSTART-") }

// appendFields parts a line at each tab, or if the separator is a blank, at each run of blanks and tabs.
func appendFields(fields []string, line string, separator byte) []string {
	if separator == '\t' {
		for field := range strings.SplitSeq(line, "\t") {
			fields = append(fields, cmp.Or(strings.Trim(field, " "), field))
		}
		return fields
	}
	start := 0
	for at := 0; at <= len(line); at++ {
		if at == len(line) || line[at] == ' ' || line[at] == '\t' {
			if at > start {
				fields = append(fields, line[start:at])
			}
			start = at + 1
		}
	}
	return fields
}

// commonWidth returns the number of columns that most lines have, and how many lines have another.
func (f *tokenLines) commonWidth(separator byte) (width, others int) {
	var fields []string
	counts := []int{0}
	for _, line := range f.lines {
		if !endsSequence(line) && line[0] != '#' {
			fields = appendFields(fields[:0], line, separator)
			counts = append(counts, make([]int, max(len(fields)+1-len(counts), 0))...)
			if counts[len(fields)]++; counts[len(fields)] > counts[width] {
				width = len(fields)
			}
			others++
		}
	}
	return width, others - counts[width]
}

// measure finds the separator and the width. Tabs alone part the columns where that evens out the lines,
// as it does if words hold blanks.
func (f *tokenLines) measure(o Options) {
	isTable := f.tabulate()
	byBlanks, oddByBlanks := f.commonWidth(' ')
	byTabs, oddByTabs := f.commonWidth('\t')
	f.separator, f.width = ' ', max(byBlanks, 1)
	if byTabs > 1 && (oddByTabs < oddByBlanks || oddByTabs == oddByBlanks && byTabs >= byBlanks) || byTabs == 1 && byBlanks == 1 || isTable && byTabs > 0 {
		f.separator, f.width = '\t', byTabs
	}
	first := slices.IndexFunc(f.lines, func(line string) bool { return !endsSequence(line) && line[0] != '#' })
	if names, ok := strings.CutPrefix(f.lines[0], "# global.columns ="); ok {
		f.isCoNLLU, f.names = true, strings.Fields(names)
	} else if o.Format == "conllu" || first >= 0 && byTabs == len(conlluNames) && isCoNLLUID(f.lines[first]) {
		f.isCoNLLU, f.names = true, conlluNames
	}
	if f.isCoNLLU {
		f.separator, f.width = '\t', len(f.names)
	}
}

var conlluNames = []string{"ID", "FORM", "LEMMA", "UPOS", "XPOS", "FEATS", "HEAD", "DEPREL", "DEPS", "MISC"}

// isCoNLLUID reports whether a line starts as the first of a sentence in CoNLL-U does.
func isCoNLLUID(line string) bool {
	return strings.HasPrefix(line, "1\t") || strings.HasPrefix(line, "1-") || strings.HasPrefix(line, "0.1\t")
}

// isComment tells a comment from a token that starts with #, such as a hashtag or the sign itself.
func (f *tokenLines) isComment(fields []string, opensSequence bool) bool {
	return strings.HasPrefix(fields[0], "#") &&
		(f.isCoNLLU || len(fields) != f.width || opensSequence && fields[0] == "#" && slices.Contains(fields, "=") ||
			f.width == 1 && strings.HasPrefix(fields[0], "# "))
}

// isHeader reports whether the first line names the columns.
func isHeader(fields []string, o Options) bool {
	if o.Header != nil {
		return *o.Header
	}
	has := func(names ...string) bool {
		return slices.ContainsFunc(fields, func(field string) bool { return slices.Contains(names, strings.ToLower(field)) })
	}
	return has("word", "words", "token", "tokens", "form", "text") &&
		(has("tag", "tags", "label", "labels", "ner", "ner_tags", "pos", "upos") || sentenceColumn(fields) >= 0)
}

// countTokens counts the lines that are long enough to be tokens.
func (f *tokenLines) countTokens() (tokens int) {
	for _, line := range f.lines {
		if len(line) >= f.width {
			tokens++
		}
	}
	return tokens
}

// split fills in the rows' Fields, Lines and Queries.
func (f *tokenLines) split(in *Input, d *Data, o Options) error {
	// A token's columns are held twice, beside its label, its numbers and two slices.
	tokens := f.countTokens()
	if err := in.checkRoom(tokens, 2*f.width+6, stringSize); err != nil {
		return err
	}
	all := make([]string, 0, (tokens+1)*f.width)
	var sequence int64
	var comments, others int
	d.Lines, d.Queries = make([]int, 0, tokens), make([]int64, 0, tokens)
	opens, sentenceAt, sentence := true, -1, ""
	for n, line := range f.lines {
		if endsSequence(line) {
			opens = true
			continue
		}
		kept := len(all)
		all = appendFields(all, line, f.separator)
		switch fields := all[kept:]; {
		case f.isComment(fields, opens):
			comments++
		case len(fields) != f.width:
			return in.LineErrorf(n+1, "it has %s, but the other lines have %d", Count(len(fields), "column"), f.width)
		case f.isCoNLLU && strings.ContainsAny(fields[0], "-.") && f.names[0] == "ID":
			others++
		case kept == 0 && f.names == nil && isHeader(fields, o):
			f.names, sentenceAt = slices.Clone(fields), sentenceColumn(fields)
			d.notef("line %d is a header", n+1)
		default:
			if sentenceAt >= 0 && fields[sentenceAt] != "" && fields[sentenceAt] != sentence { // some give it only on its first token
				opens, sentence = true, fields[sentenceAt]
			}
			if opens {
				sequence, opens = sequence+1, false
			}
			d.Lines, d.Queries = append(d.Lines, n+1), append(d.Queries, sequence-1)
			continue
		}
		all = all[:kept]
	}
	if len(d.Lines) == 0 {
		return in.Errorf("%w", errNoRows)
	}
	d.Tokens.Fields = slices.AppendSeq(make([][]string, 0, len(d.Lines)), slices.Chunk(all, f.width))
	d.notef("%s", Count(int(sequence), "sequence"))
	if comments > 0 {
		d.notef("left out %s", Count(comments, "comment"))
	}
	if others > 0 {
		d.notef("left out %s for multiword tokens and empty nodes", Count(others, "line"))
	}
	return nil
}
