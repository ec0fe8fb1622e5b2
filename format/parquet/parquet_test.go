package parquet

import (
	"bytes"
	"errors"
	"reflect"
	"strings"
	"testing"

	"github.com/parquet-go/parquet-go"

	"github.com/hinge/hinge/format"
)

func written[Row any](rows ...Row) []byte {
	var file bytes.Buffer
	if err := parquet.Write(&file, rows, parquet.MaxRowsPerRowGroup(2)); err != nil {
		panic(err)
	}
	return file.Bytes()
}

func read(file []byte, o format.Options) (*format.Data, error) {
	in, err := format.NewInput("f", bytes.NewReader(file))
	if err != nil {
		return nil, err
	}
	return format.Read(in, o)
}

type listRow struct {
	ID     uint64    `parquet:"doc_id"`
	Label  string    `parquet:"label,dict"`
	Vector []float32 `parquet:"embedding,list"`
}

type flatRow struct {
	ID    string  `parquet:"id"`
	A     float64 `parquet:"a,dict"`
	B     int32   `parquet:"b,decimal(2:9)"`
	Label string  `parquet:"class"`
}

var files = [][]byte{
	written(listRow{7, "a", []float32{1.5, -2}}, listRow{8, "b", []float32{3, 4.25}}, listRow{1 << 63, "a", []float32{3, 6.5}}),
	written(flatRow{"7", 1.5, -200, "a"}, flatRow{"8", 3, 425, "b"}, flatRow{"9223372036854775808", 3, 650, "a"}),
}

func TestListsAndColumns(t *testing.T) {
	for _, file := range files {
		d, err := read(file, format.Options{Labelled: true})
		if err != nil {
			t.Fatal(err)
		}
		got := []any{d.Dense.Cols, d.Dense.Data, d.Labels, d.IDs}
		want := []any{2, []float32{1.5, -2, 3, 4.25, 3, 6.5}, []string{"a", "b", "a"}, []string{"7", "8", "9223372036854775808"}}
		if !reflect.DeepEqual(got, want) {
			t.Errorf("got %v, want %v", got, want)
		}
	}
}

func TestRefusals(t *testing.T) {
	for message, file := range map[string][]byte{
		"row 1 (from 0): the vector's length is 1": written(listRow{Vector: []float32{1, 2}}, listRow{Vector: []float32{1}}),
		"row 1 (from 0): a value is missing":       written(listRow{Vector: []float32{1, 2}}, listRow{}),
		"too large for float32":                    written(flatRow{A: 1e300}),
		"cut short":                                files[0][:len(files[0])-1],
	} {
		if _, err := read(file, format.Options{}); err == nil || !strings.Contains(err.Error(), message) {
			t.Errorf("got %v, want %q", err, message)
		}
	}
}

func FuzzParquet(f *testing.F) {
	for _, file := range files {
		f.Add(file)
	}
	f.Fuzz(func(t *testing.T, file []byte) {
		d, err := read(file, format.Options{})
		if err == nil {
			err = d.Dense.Check()
		}
		if _, ok := errors.AsType[*format.Error](err); err != nil && (!ok || strings.Contains(err.Error(), "\n")) {
			t.Fatalf("not a one-line Error: %v", err)
		}
	})
}
