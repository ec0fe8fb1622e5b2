package format

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/hinge/hinge/model/score"
)

// ColumnSchema says which of a file's token columns, counting from 0, hold what.
type ColumnSchema struct {
	Width  int
	Tag    int // -1 for none
	Inputs []int
}

// TagLast returns the schema of so many inputs followed by the tag.
func TagLast(inputs int) *ColumnSchema {
	s := &ColumnSchema{Width: inputs + 1, Tag: inputs}
	for column := range inputs {
		s.Inputs = append(s.Inputs, column)
	}
	return s
}

// isValid guards against a model file's damaged schema.
func (s *ColumnSchema) isValid() bool {
	isOutside := func(column int) bool { return column < 0 || column >= s.Width || column == s.Tag }
	return s.Tag >= -1 && s.Tag < s.Width && !slices.ContainsFunc(s.Inputs, isOutside)
}

// withoutTag returns the schema of the same file once its tags are cut out.
func (s *ColumnSchema) withoutTag() ColumnSchema {
	cut := ColumnSchema{Width: s.Width - 1, Tag: -1, Inputs: slices.Clone(s.Inputs)}
	for k, column := range cut.Inputs {
		if column > s.Tag {
			cut.Inputs[k]--
		}
	}
	return cut
}

// layout gives the columns their parts, and says which.
func (f *tokenLines) layout(d *Data, o Options) (s ColumnSchema, err error) {
	if o.Schema != nil && o.Schema.Columns != nil {
		s, err = f.follow(d, o)
	} else {
		s, err = f.choose(d, o)
	}
	switch {
	case err != nil:
		return s, err
	case s.Tag >= 0:
		d.notef("tags in column %s", f.describe(s.Tag))
	case o.Labelled:
		return s, fmt.Errorf("it has no tags, only %s of input", Count(f.width, "column"))
	}
	var leftOut []string
	for column := range f.width {
		if column != s.Tag && !slices.Contains(s.Inputs, column) {
			leftOut = append(leftOut, f.describe(column))
		}
	}
	if leftOut != nil {
		d.notef("left out column %s", strings.Join(leftOut, ", "))
	}
	return s, nil
}

func (f *tokenLines) describe(column int) string {
	if f.names != nil {
		return excerpt(f.names[column])
	}
	return strconv.Itoa(column + 1)
}

func (f *tokenLines) find(wanted string) (int, error) {
	if column := slices.IndexFunc(f.names, func(name string) bool { return strings.EqualFold(name, wanted) }); column >= 0 {
		return column, nil
	}
	if wanted == "last" {
		return f.width - 1, nil
	}
	if number, err := strconv.Atoi(wanted); err == nil && number >= 1 && number <= f.width {
		return number - 1, nil
	}
	return 0, fmt.Errorf("it has no column %s: give a number from 1 to %d", excerpt(wanted), f.width)
}

// choose lays out a file by the options and its content.
func (f *tokenLines) choose(d *Data, o Options) (s ColumnSchema, err error) {
	var ignored []int
	for _, name := range o.IgnoreColumns {
		column, err := f.find(name)
		if err != nil {
			return s, err
		}
		ignored = append(ignored, column)
	}
	if s.Tag, err = f.findTag(d, o, ignored); err != nil {
		return s, err
	}
	s.Width = f.width
	for column := range f.width {
		if column != s.Tag && !slices.Contains(ignored, column) && (o.AllColumns || column != sentenceColumn(f.names)) {
			s.Inputs = append(s.Inputs, column)
		}
	}
	switch form := slices.Index(f.names, "FORM"); {
	case o.AllColumns:
	case f.isCoNLLU && ignored == nil && slices.Contains(s.Inputs, form):
		s.Inputs = []int{form} // new text comes without the other annotations
	case len(s.Inputs) > 1 && countsTokens(d.Tokens.Fields, s.Inputs[0]):
		s.Inputs = s.Inputs[1:]
	}
	if len(s.Inputs) == 0 {
		return s, errors.New("it needs a column of words and one of tags, parted by blanks or tabs")
	}
	return s, nil
}

func (f *tokenLines) findTag(d *Data, o Options, ignored []int) (int, error) {
	switch {
	case o.LabelColumn != "":
		return f.find(o.LabelColumn)
	case f.isCoNLLU && slices.Equal(f.names, conlluNames):
		return f.find("UPOS")
	}
	last := f.width - 1
	for last > 0 && slices.Contains(ignored, last) {
		last--
	}
	if last == 0 {
		return 0, nil
	}
	firsts, lasts := distinct(d.Tokens.Fields, 0), distinct(d.Tokens.Fields, last)
	if score.MarksSpans(firsts) && !score.MarksSpans(lasts) && len(firsts) < len(lasts) ||
		len(lasts) > max(5*len(firsts), 1000) && !countsTokens(d.Tokens.Fields, 0) {
		return 0, fmt.Errorf("its last column has %d different values and its first %d, so the tags may be in either: give --label-column 1 or last",
			len(lasts), len(firsts))
	}
	return last, nil
}

// distinct returns the values of a column in the rows that have it. A negative column is each row's last.
func distinct(rows [][]string, column int) (values []string) {
	seen := map[string]bool{}
	for _, fields := range rows {
		at := column
		if column < 0 {
			at = len(fields) - 1
		}
		if at < len(fields) && !seen[fields[at]] {
			seen[fields[at]], values = true, append(values, fields[at])
		}
	}
	return values
}

// countsTokens reports whether a column only numbers the tokens: it rises by 1, or starts again as it began.
func countsTokens(rows [][]string, column int) bool {
	previous, rises := 0, 0
	for row, fields := range rows {
		number, err := strconv.Atoi(fields[column])
		switch {
		case err != nil:
			return false
		case row > 0 && number == previous+1:
			rises++
		case fields[column] != rows[0][column]:
			return false
		}
		previous = number
	}
	return 2*rises >= len(rows)
}

// follow lays out a file for a model: as in training or with the inputs alone, and with or without the tags.
func (f *tokenLines) follow(d *Data, o Options) (ColumnSchema, error) {
	trained := o.Schema.Columns
	if !trained.isValid() {
		return ColumnSchema{}, errors.New("the model's record of its columns is damaged")
	}
	plain, isUntagged := TagLast(len(trained.Inputs)), f.width == trained.Width-1 && trained.Tag >= 0
	if (o.LabelColumn != "" || o.IgnoreColumns != nil) && !isUntagged || f.isCoNLLU && f.width != trained.Width {
		s, err := f.choose(d, o)
		if f.width == trained.Width && o.IgnoreColumns == nil && !slices.Contains(trained.Inputs, s.Tag) {
			s.Inputs = trained.Inputs
		}
		if err == nil && len(s.Inputs) != len(trained.Inputs) {
			err = fmt.Errorf("that leaves %s of input, but training had %d", Count(len(s.Inputs), "column"), len(trained.Inputs))
		}
		return s, err
	}
	var s ColumnSchema
	switch {
	case f.width == trained.Width:
		return *trained, nil
	case isUntagged && (f.width != plain.Width || !holdsTags(d, o.Schema)):
		s = trained.withoutTag()
	case f.width == plain.Width:
		return *plain, nil
	case f.width == plain.Width-1:
		s = plain.withoutTag()
	default:
		return s, fmt.Errorf("it has %s, but training had %d with the tags: use --ignore-column for any others", Count(f.width, "column"), trained.Width)
	}
	if f.width > 1 && holdsTags(d, o.Schema) {
		return s, fmt.Errorf("its last column holds tags, so it lacks one of the %d columns that training had", trained.Width)
	}
	return s, nil
}

// holdsTags reports whether the last column has several of the schema's classes, and nothing else.
func holdsTags(d *Data, schema *Schema) bool {
	values := distinct(d.Tokens.Fields, -1)
	return len(values) > 1 && !slices.ContainsFunc(values, func(value string) bool { return !slices.Contains(schema.Classes, value) })
}
