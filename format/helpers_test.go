package format

import (
	"errors"
	"reflect"
	"strings"
	"testing"
)

type reader func(*Input, Options) (*Data, error)

func (read reader) from(name, content string, o Options) (*Data, error) {
	in, err := NewInput(name, strings.NewReader(content))
	if err != nil {
		return nil, err
	}
	return read(in, o)
}

func (read reader) must(t *testing.T, content string, o Options) *Data {
	t.Helper()
	d, err := read.from("f", content, o)
	if err != nil {
		t.Fatalf("%q: %v", content, err)
	}
	return d
}

func (read reader) refuses(t *testing.T, content string, o Options, message string) {
	t.Helper()
	if _, err := read.from("f", content, o); err == nil || !strings.Contains(err.Error(), message) {
		t.Errorf("%q: got %v, want an error with %q", content, err, message)
	}
}

// consistent holds any input to the promises of every reader.
func (read reader) consistent(t *testing.T, name, content string, o Options) {
	t.Helper()
	d, err := read.from(name, content, o)
	if err != nil {
		if _, ok := errors.AsType[*Error](err); !ok || strings.Contains(err.Error(), "\n") {
			t.Fatalf("not a one-line Error: %v", err)
		}
		return
	}
	if err := errors.Join(d.Dense.Check(), d.Sparse.Check()); err != nil {
		t.Fatal(err)
	}
	if cols := d.Dense.Cols + d.Sparse.Cols; d.Rows() == 0 || cols != d.Schema.Cols || o.Schema != nil && cols != o.Schema.Cols {
		t.Fatalf("%d×%d with a schema of %d columns", d.Rows(), cols, d.Schema.Cols)
	}
	for _, n := range []int{len(d.Labels), len(d.LabelSets), len(d.IDs), len(d.Weights), len(d.Queries), len(d.Comments), len(d.Lines)} {
		if n != 0 && n != d.Rows() || o.Labelled && d.Labels == nil {
			t.Fatalf("%d rows in %+v", d.Rows(), d)
		}
	}
}

func rowsOf(t *testing.T, d *Data) [][]float32 {
	t.Helper()
	m, err := d.Matrix()
	if err != nil {
		t.Fatal(err)
	}
	rows := make([][]float32, m.Rows)
	for i := range rows {
		rows[i] = m.Row(i)
	}
	return rows
}

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%q: got %v, want %v", what, got, want)
	}
}
