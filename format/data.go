package format

import (
	"fmt"

	"github.com/hinge/hinge/kernels"
)

// Data is the content of a data file: rows of features, with whatever else the format holds about them.
type Data struct {
	Name     string // of the file
	Format   Format
	IsSparse bool // whether the rows are in Sparse or in Dense
	Dense    kernels.Matrix
	Sparse   kernels.Sparse
	Tokens   *TokenColumns // the text of token columns, whose rows hold no values; otherwise nil

	Labels    []string   // for each row; nil if the file has none, and with Options.MultiLabel
	LabelSets [][]string // for each row, its distinct labels; only with Options.MultiLabel, and nil if the file has none
	Marked    []string   // where LabelSets come from columns of 0 and 1, every column's label, even one that no row has
	IDs       []string   // for each row, its id or word; nil if the file has none
	Weights   []float64  // for each row, how much it counts; nil if the file does not say
	Queries   []int64    // for each row, its qid or the number of its sequence; nil if the file has none
	Comments  []string   // for each SVM-light row, the text after '#'; only with Options.Comments
	Lines     []int      // for each row of a text file, its line

	Schema Schema
	Unseen int      // the number of sparse values dropped because Options.Schema lacks their feature
	Notes  []string // what the reader decided or left out, as clauses for Summary

	labelFile  string   // if it is another
	labelNames []string // of several columns of labels
}

// Schema says how a file's features became columns. Keep the training file's, and read later files with it.
type Schema struct {
	Cols        int
	Indexed     bool          // the file was SVM-light
	Base        int           // the SVM-light index of column 0
	Named       bool          // the file was CRFsuite text
	LabelColumn int           // in a table, the place of the labels among the features, from 1; 0 for none
	LabelName   string        // and the name of their column
	Numbered    bool          `json:",omitzero"` // the table had no header, and its first column numbered the rows
	IDName      string        `json:",omitzero"` // of the column of ids
	VectorName  string        `json:",omitzero"` // of the column of vectors
	Columns     *ColumnSchema `json:",omitzero"` // the file was token columns
	Features    []string      `json:"-"`         // the columns' names, if they have any
	Classes     []string      `json:"-"`         // optional: tells a label from a feature in CRFsuite text that may lack labels
}

// Options adjusts reading. The zero value suits a file of unlabelled rows, and keeps labels where the format marks them.
type Options struct {
	Format        Format   // empty goes by the extension, and then by content
	Labelled      bool     // every row must have a label
	MultiLabel    bool     // a row has any number of labels, which go to Data.LabelSets
	Schema        *Schema  // give the columns of an earlier file; sparse features that it lacked are dropped
	LabelColumn   string   // a table's column of labels: a name, a number from 1, "last" or "none"; with MultiLabel also "a,b" or "a..f"
	IDColumn      string   // its column of ids, given likewise
	VectorColumn  string   // its column of vectors, or an archive's array
	IgnoreColumns []string // its columns to leave out
	Separator     rune     // between its cells; 0 decides by content
	Header        *bool    // whether a table's first row names the columns; nil decides by content
	IndexBase     *int     // the first SVM-light index; nil follows Schema, or else is 0 if index 0 occurs and 1 if not
	Comments      bool     // keep SVM-light comments
	Sequences     bool     // the rows are tokens: text that is not a table of numbers is CRFsuite's or token columns
	AllColumns    bool     // of token columns, leave out none but those that are ignored
}

// Rows returns the number of rows.
func (d *Data) Rows() int {
	if d.IsSparse {
		return d.Sparse.Rows()
	}
	return d.Dense.Rows
}

// Groups returns where each run of rows with one qid starts, and then the number of rows. It is nil without Queries.
func (d *Data) Groups() []int {
	if d.Queries == nil {
		return nil
	}
	var starts []int
	for i, query := range d.Queries {
		if i == 0 || query != d.Queries[i-1] {
			starts = append(starts, i)
		}
	}
	return append(starts, len(d.Queries))
}

// RowErrorf returns an Error about a row, counted from 0, by its line where the file has lines.
func (d *Data) RowErrorf(row int, format string, args ...any) error {
	in := Input{name: d.Name}
	if d.Lines != nil {
		return in.LineErrorf(d.Lines[row], format, args...)
	}
	return in.errorAt(fmt.Sprintf("row %d (from 0)", row), format, args...)
}

// addQuery numbers a table's runs of one qid.
func (d *Data) addQuery(continues bool) {
	run := int64(len(d.Queries))
	if continues {
		run = d.Queries[run-1]
	}
	d.Queries = append(d.Queries, run)
}

func (d *Data) notef(format string, args ...any) {
	d.Notes = append(d.Notes, fmt.Sprintf(format, args...))
}

// interner shares one string among equal labels.
type interner map[string]string

func (seen interner) get(text []byte) string {
	s, ok := seen[string(text)]
	if !ok {
		s = string(text)
		seen[s] = s
	}
	return s
}
