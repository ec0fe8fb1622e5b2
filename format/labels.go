package format

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/hinge/hinge/format/internal/columnar"
)

// LoadLabels is ReadLabels on the file at path, or on standard input for "-".
func LoadLabels(path string, rows int, column string) ([]string, error) {
	return ReadFile(path, func(in *Input) ([]string, error) { return ReadLabels(in, rows, column) })
}

// ReadLabels reads the labels of a matrix with the given number of rows: a .npy or IDX vector, a label a line,
// or a column of any kind of table. The column may be given as in Options.LabelColumn, or be empty.
func ReadLabels(in *Input, rows int, column string) ([]string, error) {
	f := labelFile{Data: &Data{Name: in.name}, in: in, rows: rows, column: column}
	if err := f.read(); err != nil {
		return nil, err
	}
	return f.Labels, nil
}

// LoadLabels gives the rows their Labels, or with o.MultiLabel their LabelSets, from the file at path.
// It returns a line like Summary's about that file.
func (d *Data) LoadLabels(path string, o Options) (summary string, err error) {
	return ReadFile(path, func(in *Input) (string, error) {
		f := labelFile{Data: &Data{Name: in.name}, in: in, rows: d.Rows(), column: o.LabelColumn, several: o.MultiLabel}
		if err := f.read(); err != nil {
			return "", err
		}
		if o.MultiLabel {
			f.splitLabels()
		}
		d.Labels, d.LabelSets, d.Marked, d.labelFile = f.Labels, f.LabelSets, f.Marked, in.name
		return strings.Join(append([]string{in.name + ": read as the labels of " + Count(f.rows, "row")}, f.Notes...), "; "), nil
	})
}

// labelFile reads a file that holds only labels, or of which only they are wanted.
type labelFile struct {
	*Data
	in      *Input
	rows    int
	column  string
	several bool
}

func (f *labelFile) read() (err error) {
	format := formatBySignature(f.in)
	switch format {
	case formatNPY:
		err = f.readArray(npyHeader)
	case formatIDX:
		err = f.readArray(idxHeader)
	case formatNPZ:
		err = f.readColumnar(openNPZ)
	case formatSafetensors:
		err = f.readColumnar(openSafetensors)
	case formatParquet:
		err = f.readColumnar(openParquet)
	default:
		err = f.readText()
	}
	switch missing := slices.Index(f.Labels, ""); {
	case err != nil:
		return f.in.claim(err)
	case len(f.Labels) == f.rows+1 && format == "":
		return f.in.Errorf("it has %d labels for %d rows: if %s is a header, change it to \"label\"", len(f.Labels), f.rows, excerpt(f.Labels[0]))
	case len(f.Labels) != f.rows:
		return f.in.Errorf("it has %d labels for %d rows", len(f.Labels), f.rows)
	case missing >= 0 && !f.several:
		return f.RowErrorf(missing, "%w", errNoLabel)
	}
	return nil
}

func (f *labelFile) readArray(header func(*Input) (array, error)) error {
	a, err := header(f.in)
	if err != nil {
		return err
	}
	if len(a.shape) > 1 && a.shape[0] == 1 && f.rows > 1 {
		a.shape = a.shape[1:] // a row of labels
	}
	if len(a.shape) > 0 && a.column("", nil).Kind == columnar.Vector && !f.several {
		return f.in.Errorf("its shape is %v, but labels are one value for each row, except for \"hinge train multilabel\"", a.shape)
	}
	f.Labels, err = a.texts(f.in)
	return err
}

func (f *labelFile) readColumnar(open columnOpener) error {
	columns, err := open.columns(f.in)
	if err != nil {
		return err
	}
	t := &roles{columns: columns}
	chosen, err := f.choose(t)
	if err == nil && !f.several && columns[chosen[0]].Kind == columnar.Vector {
		err = t.explain(chosen[0], errSeveralLabels)
	}
	if err == nil {
		f.Labels, err = t.texts(f.rows, chosen...)
	}
	return err
}

// choose returns the columns of the labels.
func (f *labelFile) choose(t *roles) (chosen []int, err error) {
	for j, c := range t.columns {
		if j > 0 || !isRowName(c.Name) || len(t.columns) == 1 {
			t.open = append(t.open, j)
		}
	}
	named := t.where(func(j int) bool { return isLabelName(t.columns[j].Name) })
	switch {
	case len(t.columns) == 1:
		return t.open, nil
	case f.column != "" && f.column != none:
		chosen, err = t.findAll(f.column)
	case len(named) == 1:
		chosen = named
	default:
		chosen = t.open
	}
	if err != nil || len(chosen) > 1 && !f.several {
		return nil, cmp.Or(err, errors.New("it has several columns: name that of the labels with --label-column"))
	}
	if f.notef("labels in %s", t.describe(chosen...)); len(chosen) > 1 {
		f.labelNames = t.names(chosen)
	}
	return chosen, nil
}

func isRowName(name string) bool {
	return isOneOf(name, "", "id") || isCounterName(name) || endsInID(name)
}
