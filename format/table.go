package format

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/hinge/hinge/format/internal/columnar"
)

// readTable reads CSV and its relatives.
func readTable(in *Input, o Options) (*Data, error) {
	sample, err := in.sample()
	if err != nil {
		return nil, err
	}
	separator, err := findSeparator(in, sample, "\t;|, ", o)
	if err != nil {
		return nil, err
	}
	separator = cmp.Or(separator, ',')
	rows := delimited(in, in.text(), separator, separator == '\t') // databases write tabs, and quote nothing
	return readRecords(in, o, rows, func(sample []record) (*shape, error) { return findShape(sample, separator, o) })
}

// readRecords reads rows of cells. The first ones decide the table's shape, and then each column's part.
func readRecords(in *Input, o Options, rows records, measure func(sample []record) (*shape, error)) (*Data, error) {
	const fewestRows, mostRows, enoughBytes = 64, 1024, 16 << 10
	t := tableReader{Data: &Data{Name: in.name}, in: in, options: o, seen: interner{}}
	var sample []record
	for r, err := range rows {
		switch {
		case err != nil:
		case t.shape != nil:
			err = t.add(r)
		default:
			if sample = append(sample, r.clone()); len(sample) == mostRows || len(sample) >= fewestRows && r.end > enoughBytes {
				err = t.begin(sample, measure)
			}
		}
		if err != nil {
			return nil, err
		}
	}
	if t.shape == nil && sample != nil {
		if err := t.begin(sample, measure); err != nil {
			return nil, err
		}
	}
	return t.finish()
}

type tableReader struct {
	*Data
	in      *Input
	options Options
	shape   *shape
	roles   *roles
	numbers numberStyle
	seen    interner
	query   string // of the latest row
	skipped int
}

func (t *tableReader) begin(sample []record, measure func([]record) (*shape, error)) (err error) {
	if t.shape, err = measure(sample); err == nil {
		rows := slices.DeleteFunc(slices.Clone(sample[t.shape.first:]), t.shape.isAside)
		t.roles, err = assignRoles(t.shape.columns(rows), t.shape.header != nil, t.options)
	}
	if err != nil {
		return t.in.Errorf("%w", err)
	}
	for _, r := range sample[t.shape.first:] {
		if err := t.add(r); err != nil {
			return err
		}
	}
	return nil
}

func (t *tableReader) add(r record) error {
	if t.shape.isAside(r) {
		t.skipped++
		return nil
	}
	t.Dense.Data = reserve(t.Dense.Data, max(t.Dense.Cols, len(t.roles.features)), t.in, r.end)
	if err := cmp.Or(t.shape.check(r), t.addFeatures(r), t.addOthers(r)); err != nil {
		return t.in.LineErrorf(r.line, "%w", err)
	}
	t.Lines = append(reserve(t.Lines, 1, t.in, r.end), r.line)
	t.Dense.Rows++
	return t.in.outOfMemory
}

func (t *tableReader) addFeatures(r record) (err error) {
	values, j := t.Dense.Data, t.roles.features[0]
	if t.roles.isVector {
		values, err = appendVector(values, r.cell(j))
	} else {
		values, j, err = t.numbers.appendCells(values, &r, t.roles.features)
		if errors.Is(err, errNotNumber) && !slices.ContainsFunc(t.roles.cells(j), isNumber) {
			err = fmt.Errorf("%w: leave the column out with --ignore-column", err)
		}
	}
	if err != nil {
		return fmt.Errorf("%s: %w", t.roles.describe(j), err)
	}
	cols := len(values) - len(t.Dense.Data)
	if t.Dense.Rows > 0 && cols != t.Dense.Cols {
		return checkLength(cols, t.Dense.Cols)
	}
	t.Dense.Data, t.Dense.Cols, t.Dense.Stride = values, cols, cols
	return nil
}

func (t *tableReader) addOthers(r record) error {
	if t.roles.labels != nil {
		label := append(make([]byte, 0, 32), r.cell(t.roles.labels[0])...)
		for _, j := range t.roles.labels[1:] {
			label = append(append(label, ','), r.cell(j)...)
		}
		if len(label) == 0 && t.options.Labelled && !t.options.MultiLabel {
			return errNoLabel
		}
		t.Labels = append(reserve(t.Labels, 1, t.in, r.end), t.seen.get(label))
	}
	if j := t.roles.id; j >= 0 {
		t.IDs = append(reserve(t.IDs, 1, t.in, r.end), strings.Clone(r.cell(j)))
	}
	if j := t.roles.query; j >= 0 {
		if r.cell(j) == "" {
			return fmt.Errorf("%s: %w", t.roles.describe(j), errEmptyCell)
		}
		t.addQuery(r.cell(j) == t.query)
		t.query = r.cell(j)
	}
	return nil
}

func (t *tableReader) finish() (*Data, error) {
	if t.Dense.Rows == 0 {
		return nil, t.in.Errorf("%w", errNoRows)
	}
	if err := t.numbers.doubt(t.in); err != nil {
		return nil, err
	}
	if s := t.shape; s.separator != 0 {
		if t.endsInTotals() {
			return nil, t.RowErrorf(t.Dense.Rows-1, "the last row holds totals, and is not data: remove it")
		}
		t.notef("%s", s.describe())
		if t.skipped += s.first - min(len(s.header), 1); t.skipped > 0 {
			t.notef("passed over %s of titles and comments", Count(t.skipped, "line"))
		}
	}
	t.roles.record(t.Data)
	return t.Data, nil
}

// endsInTotals recognises a spreadsheet's last row by a label that says so, or by its sums.
func (t *tableReader) endsInTotals() bool {
	const fewestRows, slack = 4, 1e-3
	last := t.Dense.Rows - 1
	if t.Labels != nil && last > 1 && !slices.Contains(t.Labels[:last], t.Labels[last]) &&
		isOneOf(strings.TrimRight(t.Labels[last], "s:"), "total", "grand total", "sum", "mean", "average") {
		return true
	}
	exceeds := false // without which a row of zeros would end any centred table in totals
	for j, total := range t.Dense.Row(last) {
		var sum, largest float64
		for i := range last {
			value := float64(t.Dense.Data[i*t.Dense.Stride+j])
			sum, largest = sum+value, max(largest, math.Abs(value))
		}
		if !(math.Abs(sum-float64(total)) <= slack*max(largest, math.Abs(sum))) {
			return false
		}
		exceeds = exceeds || math.Abs(sum) > largest
	}
	return exceeds && last >= fewestRows && (t.Dense.Cols > 1 || t.Labels != nil)
}

// columns describes the table's columns by some of its rows.
func (s *shape) columns(rows []record) []columnar.Column {
	columns := make([]columnar.Column, s.width)
	for j := range columns {
		columns[j] = columnar.Column{Kind: s.kinds[j], Texts: func() ([]string, error) { return cellsOf(rows, j), nil }}
		if s.header != nil {
			columns[j].Name = s.header[j]
		}
	}
	return columns
}
