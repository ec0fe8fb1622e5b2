package format

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"

	"github.com/hinge/hinge/format/internal/columnar"
	"github.com/hinge/hinge/kernels"
)

// columnOpener lists the columns of a file, and reads none.
type columnOpener func(in *Input, file *io.SectionReader) ([]columnar.Column, error)

func openParquet(_ *Input, file *io.SectionReader) ([]columnar.Column, error) {
	if columnar.OpenParquet == nil {
		return nil, errors.New("it is Parquet, which a program reads only if it imports format/parquet")
	}
	return columnar.OpenParquet(file)
}

func (open columnOpener) columns(in *Input) ([]columnar.Column, error) {
	file, err := in.whole()
	if err != nil {
		return nil, err
	}
	columns, err := open(in, file)
	if err == nil && len(columns) == 0 {
		err = errNoRows
	}
	for j := range columns {
		c := &columns[j]
		if c.Texts = sync.OnceValues(c.Texts); c.Kind == columnar.Text && isVectorName(c.Name) {
			if cells, _ := c.Texts(); len(cells) > 0 && isVector(cells[0]) {
				c.Kind, c.Matrix = columnar.Vector, func() (kernels.Matrix, error) { return parseVectors(in, cells) }
			}
		}
	}
	return columns, in.claim(err)
}

// parseVectors reads vectors that were stored as text.
func parseVectors(in *Input, cells []string) (m kernels.Matrix, err error) {
	var row []float32
	for i, cell := range cells {
		if row, err = appendVector(row[:0], cell); err == nil && i == 0 {
			if m, err = in.newMatrix(len(cells), len(row)); err != nil {
				return m, err
			}
		}
		if err = cmp.Or(err, checkLength(len(row), m.Cols)); err != nil {
			return m, fmt.Errorf("row %d (from 0): %w", i, err)
		}
		copy(m.Row(i), row)
	}
	return m, nil
}

// readColumnar returns the reader of a format that holds named columns or arrays.
func readColumnar(open columnOpener) func(*Input, Options) (*Data, error) {
	return func(in *Input, o Options) (*Data, error) {
		columns, err := open.columns(in)
		if err != nil {
			return nil, err
		}
		t, err := assignRoles(columns, true, o)
		if err != nil {
			return nil, in.claim(err)
		}
		d := &Data{Name: in.name}
		if d.Dense, err = t.readFeatures(in); err == nil {
			err = t.readOthers(d, o)
		}
		if err != nil {
			return nil, in.claim(err)
		}
		t.record(d)
		return d, nil
	}
}

// explain says which column an error is about.
func (t *roles) explain(j int, err error) error {
	if inner, ok := errors.AsType[*Error](err); ok {
		err = inner.Err
	}
	return fmt.Errorf("%s: %w", t.describe(j), err)
}

func (t *roles) readFeatures(in *Input) (m kernels.Matrix, err error) {
	rows := t.columns[t.features[0]].Rows
	if rows == 0 {
		return m, errNoRows
	}
	for k, j := range t.features {
		part, err := t.columns[j].Matrix()
		switch {
		case err != nil:
			return m, t.explain(j, err)
		case len(t.features) == 1:
			return part, nil
		case part.Rows != rows || part.Cols != 1:
			return m, t.explain(j, fmt.Errorf("it is not one number for each of %d rows", rows))
		case k == 0:
			if m, err = in.newMatrix(rows, len(t.features)); err != nil {
				return m, err
			}
		}
		for i, value := range part.Data {
			m.Data[i*m.Stride+k] = value
		}
	}
	return m, nil
}

func (t *roles) readOthers(d *Data, o Options) (err error) {
	if t.id >= 0 {
		if d.IDs, err = t.texts(d.Rows(), t.id); err != nil {
			return fmt.Errorf("%w (--id-column none does without ids)", err)
		}
	}
	if t.query >= 0 {
		queries, err := t.texts(d.Rows(), t.query)
		if err != nil {
			return err
		}
		for i, query := range queries {
			d.addQuery(i > 0 && query == queries[i-1])
		}
	}
	if t.labels == nil {
		return nil
	}
	if d.Labels, err = t.texts(d.Rows(), t.labels...); !o.Labelled {
		return nil // labels that nobody asked for are no reason to refuse
	}
	if j := t.labels[0]; err == nil && !o.MultiLabel && t.columns[j].Kind == columnar.Vector {
		return t.explain(j, errSeveralLabels)
	}
	if row := slices.Index(d.Labels, ""); row >= 0 && !o.MultiLabel {
		return d.RowErrorf(row, "%w", errNoLabel)
	}
	return err
}

// texts reads some columns, and joins each row's cells with commas.
func (t *roles) texts(rows int, columns ...int) (joined []string, err error) {
	for k, j := range columns {
		cells, err := t.columns[j].Texts()
		if err != nil || len(cells) != rows {
			return nil, t.explain(j, cmp.Or(err, fmt.Errorf("it has %d values for %d rows", len(cells), rows)))
		}
		if k == 0 {
			joined = cells
			continue
		}
		for i, cell := range cells {
			joined[i] += "," + cell
		}
	}
	return joined, nil
}

// column describes an array as a column. Each call of open gives its values from the start.
func (a array) column(name string, open func() (*Input, error)) columnar.Column {
	c := columnar.Column{Name: name, Kind: columnar.Number, Rows: a.shape[0]}
	switch {
	case a.isText() || a.kind == 'O':
		c.Kind = columnar.Text
	case slices.ContainsFunc(a.shape[1:], func(n int) bool { return n != 1 }):
		c.Kind = columnar.Vector
	}
	c.Texts = func() ([]string, error) { return readOpened(open, a.texts) }
	c.Matrix = func() (kernels.Matrix, error) { return readOpened(open, a.matrix) }
	return c
}

func readOpened[T any](open func() (*Input, error), read func(*Input) (T, error)) (result T, err error) {
	in, err := open()
	if err == nil {
		result, err = read(in)
	}
	if err == nil {
		if _, err = in.bytes.Peek(1); errors.Is(err, io.EOF) { // reading to the end makes an archive test its checksum
			err = nil
		}
	}
	return result, err
}
