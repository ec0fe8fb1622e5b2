package format

import (
	"cmp"
	"fmt"
)

// Load is Read on the file at path, or on standard input for "-".
func Load(path string, o Options) (*Data, error) {
	return ReadFile(path, func(in *Input) (*Data, error) { return Read(in, o) })
}

// Read reads rows of features in any of the package's formats.
func Read(in *Input, o Options) (*Data, error) {
	format, err := detect(in, o)
	if err != nil {
		return nil, err
	}
	d, err := formats[format].read(in, o)
	if err != nil {
		return nil, err
	}
	if o.Schema != nil && !d.IsSparse && d.Schema.Cols != o.Schema.Cols {
		return nil, in.Errorf("%w", widthError(d.Schema.Cols, o.Schema))
	}
	if d.Format = cmp.Or(d.Format, format); o.MultiLabel {
		d.splitLabels()
	}
	return d, nil
}

func widthError(cols int, schema *Schema) error {
	return fmt.Errorf("its rows have %s, but %d are expected", Count(cols, "feature"), schema.Cols)
}

// readArray returns the reader of a format that holds one array behind a header.
func readArray(header func(*Input) (array, error)) func(*Input, Options) (*Data, error) {
	return func(in *Input, o Options) (*Data, error) {
		if o.Labelled {
			return nil, in.Errorf("%w", errOnlyRows)
		}
		a, err := header(in)
		if err != nil {
			return nil, err
		}
		if len(a.shape) == 1 && o.Schema != nil && a.shape[0] == o.Schema.Cols {
			a.shape = []int{1, o.Schema.Cols} // one vector, not a column
		}
		m, err := a.matrix(in)
		d := &Data{Name: in.name, Dense: m, Schema: Schema{Cols: m.Cols}}
		if a.pixels {
			d.notef("bytes divided by 255")
		}
		return d, err
	}
}
