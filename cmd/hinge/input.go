package main

import (
	"errors"
	"fmt"
	"math"
	"runtime"
	"slices"

	"github.com/hinge/hinge/format"
	_ "github.com/hinge/hinge/format/parquet" // registers the Parquet reader with package format
	"github.com/hinge/hinge/kernels"
	"github.com/hinge/hinge/modelfile"
)

// inputFlags override the automatic detection of a data file's format and columns.
type inputFlags struct {
	Format       format.Format `group:"Reading:" placeholder:"NAME" help:"The data's format, such as csv, tsv, table, svmlight, crfsuite, columns, jsonl, word2vec or fbin (default: by extension, then by content)."`
	Separator    separator     `group:"Reading:" placeholder:"CHAR" help:"A table's field separator: a character, or tab or space (default: by content)."`
	LabelColumn  string        `group:"Reading:" placeholder:"COLUMN" help:"A table's column of labels: a name, a one-based index, last or none. For multilabel also several, as A,B or A..F."`
	IDColumn     string        `group:"Reading:" name:"id-column" placeholder:"COLUMN" help:"A table's column of row ids, or none."`
	VectorColumn string        `group:"Reading:" placeholder:"COLUMN" help:"The column or array that holds the vectors, where there are several."`
	IgnoreColumn []string      `group:"Reading:" placeholder:"COLUMN" help:"A table's columns to ignore."`
	Header       *bool         `group:"Reading:" negatable:"" help:"Whether a table starts with a header (default: by content)."`
	IndexBase    *int          `group:"Reading:" placeholder:"0|1" help:"The first SVM-light index (default: as in training, or by content)."`
}

// getReaderOptions returns the format.Options for the flags. schema is the training schema, or nil when loading training data.
func (f inputFlags) getReaderOptions(schema *format.Schema) format.Options {
	return format.Options{
		Schema: schema, Format: f.Format, Separator: rune(f.Separator), Header: f.Header, IndexBase: f.IndexBase,
		LabelColumn: f.LabelColumn, IDColumn: f.IDColumn, VectorColumn: f.VectorColumn, IgnoreColumns: f.IgnoreColumn,
	}
}

type separator rune

func (s *separator) UnmarshalText(text []byte) error {
	character, err := format.ParseSeparator(string(text))
	*s = separator(character)
	return err
}

const minValuesForGC = 16 << 20

// loadData loads one file of rows, and queues its input summary.
func (a *app) loadData(path string, o format.Options) (*format.Data, error) {
	data, err := format.Load(path, o)
	if err != nil {
		return nil, err
	}
	if len(data.Dense.Data)+len(data.Sparse.Value) >= minValuesForGC {
		runtime.GC() // lets the computation reuse the memory of the reader's garbage
	}
	a.queueInputSummary(data.Summary())
	a.rowIDs = data.IDs
	if data.Unseen > 0 && len(data.Sparse.Index) == 0 {
		a.logNotef("%s: no feature in this file is known to the model: check that the file has the format used in training", data.Name)
	}
	return data, nil
}

// loadLabeled loads one labelled file, or a matrix and then its labels.
func (a *app) loadLabeled(paths []string, o format.Options) (*format.Data, error) {
	switch len(paths) {
	case 1:
		o.Labelled = true
		return a.loadData(paths[0], o)
	case 2:
		rowOptions := o
		if o.LabelColumn != "none" {
			rowOptions.LabelColumn = "" // the flag refers to a column of the label file
		}
		data, err := a.loadData(paths[0], rowOptions)
		if err != nil {
			return nil, err
		}
		summary, err := data.LoadLabels(paths[1], o)
		if err != nil {
			return nil, err
		}
		a.queueInputSummary(summary)
		return data, nil
	}
	return nil, errors.New("give one labelled file, or a matrix and then its labels")
}

// loadNames loads a file with a label or name for each of rowCount rows, and queues its input summary.
func (a *app) loadNames(path string, rowCount int) ([]string, error) {
	names := format.Data{Dense: kernels.Matrix{Rows: rowCount}}
	summary, err := names.LoadLabels(path, format.Options{})
	if err == nil {
		a.queueInputSummary(summary)
	}
	return names.Labels, err
}

// loadForDistances loads two files as dense rows with the same columns. If secondPath is empty, second is first.
func (a *app) loadForDistances(firstPath, secondPath string, flags inputFlags) (first, second *format.Data, err error) {
	first, err = a.loadData(firstPath, flags.getReaderOptions(nil))
	if err != nil {
		return nil, nil, err
	}
	if secondPath == "" {
		return first, first, densifyForDistances(first)
	}
	o := flags.getReaderOptions(&first.Schema)
	if first.Schema.Indexed { // either file may have the largest feature index
		o.Schema, o.IndexBase = nil, &first.Schema.Base
	}
	second, err = a.loadData(secondPath, o)
	if err != nil {
		return nil, nil, err
	}
	cols := max(first.Schema.Cols, second.Schema.Cols)
	first.Sparse.Cols, second.Sparse.Cols = cols, cols
	if second.Unseen > 0 || !second.IsSparse && second.Dense.Cols != cols {
		return nil, nil, fmt.Errorf("%s: the features do not match those of %s", second.Name, first.Name)
	}
	return first, second, densifyForDistances(first, second)
}

// densifyForDistances drops the sparse columns that are empty in all files, and converts the files to dense rows.
// Distances are preserved, but column indices are not.
func densifyForDistances(files ...*format.Data) (err error) {
	format.DropEmptyColumns(files...)
	for _, d := range files {
		d.Dense, err = d.Matrix()
		if err != nil {
			return err
		}
		d.IsSparse, d.Sparse = false, kernels.Sparse{}
	}
	return nil
}

// checkColumnCount rejects sparse data in which an outlier feature index would make the model, with blockCount weights
// for each column, very large relative to the number of values.
func checkColumnCount(data *format.Data, blockCount int) error {
	const maxUncheckedWeights, maxColsPerValue = 1 << 25, 100
	s := data.Sparse
	if int64(s.Cols)*int64(blockCount) <= maxUncheckedWeights || s.Cols/maxColsPerValue <= len(s.Index) {
		return nil
	}
	row, _ := slices.BinarySearch(s.Start, slices.Index(s.Index, int32(s.Cols-1))+1)
	return data.RowErrorf(row-1, "index %d requires %d weights, but the file has only %d values: use contiguous feature indices",
		s.Cols-1+data.Schema.Base, int64(s.Cols)*int64(blockCount), len(s.Index))
}

// locateNonFinite replaces a non-nil err with an error that gives the row of the first NaN or infinity in data, if there is one.
// Scanning only after a failure saves a pass over valid data.
func locateNonFinite(data *format.Data, err error) error {
	if err == nil {
		return nil
	}
	for i := range data.Rows() {
		var row []float32
		if data.IsSparse {
			_, row = data.Sparse.Row(i)
		} else {
			row = data.Dense.Row(i)
		}
		if j := slices.IndexFunc(row, func(v float32) bool { return !(math.Abs(float64(v)) <= math.MaxFloat32) }); j >= 0 {
			return data.RowErrorf(i, "the row contains %v, expected finite values", row[j])
		}
	}
	return err
}

// The keys of the entries that the command adds to a model file.
const (
	schemaKey      = "input"
	columnNamesKey = "input.features"
)

// putSchema stores the training file's schema in file. Clear schema.Features first if the model stores the names itself.
func putSchema(file *modelfile.File, schema format.Schema) *modelfile.File {
	file.PutJSON(schemaKey, schema)
	if schema.Features != nil {
		file.PutStrings(columnNamesKey, schema.Features)
	}
	return file
}

// readSchema returns the input schema of a model with cols features. For a model saved by the library, only Cols is set.
func readSchema(file *modelfile.File, cols int) (*format.Schema, error) {
	schema := &format.Schema{}
	if file.Has(schemaKey) {
		file.JSON(schemaKey, schema)
	}
	if file.Has(columnNamesKey) {
		schema.Features = file.Strings(columnNamesKey)
	}
	schema.Cols = cols
	return schema, file.Err()
}
