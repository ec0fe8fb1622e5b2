package format

import (
	"bytes"
	"cmp"
	"slices"
	"strings"

	"github.com/hinge/hinge/format/internal/columnar"
)

func (f *labelFile) readText() error {
	table, err := f.records()
	if err != nil || len(table) == 0 {
		return err
	}
	if len(table) == 1 && len(table[0].cells) == f.rows {
		f.Labels = table[0].cells
		return nil
	}
	extra := max(len(table)-f.rows, 0)
	header := table[max(extra-1, 0)]
	t := &roles{}
	for _, r := range table[max(extra-1, 0):] {
		for j := len(t.columns); j < len(r.cells); j++ {
			t.columns = append(t.columns, columnar.Column{Name: header.cell(j), Texts: func() ([]string, error) { return cellsOf(table, j), nil }})
		}
	}
	chosen, err := f.choose(t)
	if err != nil {
		return err
	}
	if f.Labels, err = t.texts(len(table), chosen...); err != nil {
		return err
	}
	switch labels := f.Labels; {
	case extra == 0 && isLabelName(labels[0]) && !slices.Contains(labels[1:], labels[0]):
		extra = 1 // a header, which leaves too few labels
	case extra > 0 && len(chosen) > 1 && areMarks(listItems(labels[extra])):
	case extra > 0 && !isHeading(labels[:extra], labels[extra:], header):
		extra = 0
	}
	if f.Labels = f.Labels[extra:]; extra > 0 && header.line > 0 {
		f.notef("passed over %s at the top", Count(extra, "line"))
	}
	for _, r := range table[extra:] {
		f.Lines = append(f.Lines, r.line)
	}
	return nil
}

// records reads a table or, with no separator, whole lines.
func (f *labelFile) records() ([]record, error) {
	in := f.in
	sample, err := textSample(in)
	if err != nil {
		return nil, err
	}
	if isSVMLight, _ := looksLikeSVMLight(sample); isSVMLight && bytes.IndexByte(sample, ' ') >= 0 {
		return nil, in.Errorf("it holds rows of features where labels are expected: join several data files into one")
	}
	if bytes.HasPrefix(sample, []byte("{")) && looksLikeJSON(sample) {
		rows := &jsonRows{in: in, places: map[string]int{}}
		table, err := collect(rows.all)
		return slices.Insert(table, 0, record{cells: rows.keys}), err
	}
	if f.several {
		return f.listRecords()
	}
	separator, err := findSeparator(in, sample, "\t;,", Options{})
	if isOneLine := !bytes.Contains(bytes.TrimSpace(sample), []byte{'\n'}); isOneLine && f.rows > 1 {
		separator = cmp.Or(separator, blanks)
	}
	switch {
	case err != nil:
		return nil, err
	case separator != 0:
		return collect(delimited(in, in.text(), separator, false))
	}
	table, err := wholeLines(in)
	return slices.DeleteFunc(table, func(r record) bool { return r.cells[0] == "" }), err
}

// listRecords reads a list of labels from each line, even an empty one. Only a header makes the file a table.
func (f *labelFile) listRecords() ([]record, error) {
	text, err := f.in.readAll(f.in.text())
	if err != nil {
		return nil, err
	}
	table, err := wholeLines(f.in.part(bytes.NewReader(text), 0))
	if len(table) <= f.rows {
		return table, err
	}
	top, wanted := table[0].cells[0], f.rows
	if at := strings.IndexAny(top, "\t;,"); at >= 0 && !areMarks(listItems(top)) && table[f.rows].cells[0] != "" {
		return collect(delimited(f.in, bytes.NewReader(text), rune(top[at]), false))
	}
	if isLabelName(top) {
		wanted++
	}
	for len(table) > wanted && table[len(table)-1].cells[0] == "" {
		table = table[:len(table)-1]
	}
	return table, err
}

func wholeLines(in *Input) (table []record, err error) {
	lines := in.Lines()
	for lines.Next() {
		label := strings.TrimSpace(string(lines.Bytes()))
		if n := len(label); n >= 2 && label[0] == '"' && label[n-1] == '"' {
			label = strings.ReplaceAll(label[1:n-1], `""`, `"`)
		}
		table = append(reserve(table, 1, in, lines.consumed), record{cells: []string{label}, line: lines.number})
	}
	return table, lines.Err()
}

// isHeading reports whether the surplus lines at the top of a file are a title and a header, and not labels that
// belong to no row. Dropping labels would shift all the others onto the wrong rows.
func isHeading(top, labels []string, header record) bool {
	if len(header.cells) > 1 && isRowName(header.cells[0]) || header.line == 0 {
		return true
	}
	counts := countEach(labels)
	if slices.ContainsFunc(top, func(line string) bool { return counts[line] > 0 || isValue(line) }) {
		return false
	}
	allNumbers := !slices.ContainsFunc(labels, func(label string) bool { return !isValue(label) })
	return isLabelName(strings.TrimPrefix(top[len(top)-1], "# ")) || allNumbers || len(top) == 1 && allRepeat(labels)
}
