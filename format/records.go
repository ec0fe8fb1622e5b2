package format

import (
	"bytes"
	"encoding/csv"
	"errors"
	"io"
	"iter"
	"slices"
	"strings"
)

// blanks is the separator of a table whose cells lie between runs of spaces.
const blanks = ' '

// record is a row of a table, with its cells trimmed and the empty ones at its end left off.
type record struct {
	cells  []string
	padded bool // some were left off
	line   int
	end    int64 // in bytes of text
}

// records yields a file's rows, or last an error. It reuses the slice of cells.
type records = iter.Seq2[record, error]

// cell returns column j, which is empty past the end of the row.
func (r *record) cell(j int) string {
	if j < len(r.cells) {
		return r.cells[j]
	}
	return ""
}

func (r *record) clone() record {
	copied := *r
	copied.cells = slices.Clone(r.cells)
	return copied
}

func collect(rows records) (all []record, err error) {
	for r, err := range rows {
		if err != nil {
			return all, err
		}
		all = append(all, r.clone())
	}
	return all, nil
}

func cellsOf(rows []record, j int) []string {
	cells := make([]string, len(rows))
	for i, r := range rows {
		cells[i] = r.cell(j)
	}
	return cells
}

// delimited yields the rows of CSV and its relatives, and passes over those with nothing in them.
// A lenient reader lets a quote stand anywhere.
func delimited(in *Input, text io.Reader, separator rune, lenient bool) records {
	return func(yield func(record, error) bool) {
		reader := csv.NewReader(&boundedLines{r: text})
		reader.Comma, reader.FieldsPerRecord, reader.ReuseRecord = separator, -1, true
		reader.TrimLeadingSpace, reader.LazyQuotes = separator != '\t', lenient
		for {
			cells, err := reader.Read()
			if parseErr, ok := errors.AsType[*csv.ParseError](err); ok {
				yield(record{}, in.LineErrorf(parseErr.StartLine, "%w", parseErr.Err))
			} else if err != nil && !errors.Is(err, io.EOF) {
				yield(record{}, in.failure(err))
			}
			if err != nil {
				return
			}
			r := record{end: reader.InputOffset()}
			r.line, _ = reader.FieldPos(0)
			if r.cells, r.padded = tidy(cells, separator); len(r.cells) > 0 && !yield(r, nil) {
				return
			}
		}
	}
}

// tidy trims the cells, and joins again those of a vector that had no quotes around it.
func tidy(cells []string, separator rune) (tidied []string, padded bool) {
	opening := -1
	for i, cell := range cells {
		if n := len(cell); n > 0 && (cell[0]-'!' >= '['-'!' || cell[n-1]-'!' > '~'-'!') {
			if cells[i] = strings.TrimSpace(cell); opening < 0 && opensVector(cells[i]) && !strings.ContainsAny(cell, "]}") {
				opening = i
			}
		}
	}
	if opening >= 0 && (separator == ',' || separator == blanks) {
		if more := slices.IndexFunc(cells[opening:], closesVector); more > 0 {
			cells = slices.Replace(cells, opening, opening+more+1, strings.Join(cells[opening:opening+more+1], string(separator)))
		}
	}
	for len(cells) > 0 && cells[len(cells)-1] == "" {
		cells, padded = cells[:len(cells)-1], true
	}
	return cells, padded
}

// boundedLines holds encoding/csv to MaxLine.
type boundedLines struct {
	r      io.Reader
	length int
}

func (b *boundedLines) Read(p []byte) (int, error) {
	n, err := b.r.Read(p)
	if b.length += n; bytes.IndexByte(p[:n], '\n') >= 0 {
		b.length = 0
	}
	if b.length > MaxLine {
		return 0, errLongLine
	}
	return n, err
}
