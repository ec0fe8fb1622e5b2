// Package parquet lets the package format read Parquet files. It stands apart because parquet-go adds megabytes to a program.
//
//	import _ "github.com/hinge/hinge/format/parquet"
package parquet

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/parquet-go/parquet-go"

	"github.com/hinge/hinge/format/internal/columnar"
	"github.com/hinge/hinge/internal/memory"
	"github.com/hinge/hinge/kernels"
)

func init() { columnar.OpenParquet = open }

var errDamaged = errors.New("it is Parquet, but damaged or cut short")

// survive turns the panics that parquet-go has on damaged files into errors.
func survive(err *error) {
	if recover() != nil {
		*err = errDamaged
	}
}

func damaged(cause error) error { return fmt.Errorf("%w: %q", errDamaged, cause.Error()) }

func open(content *io.SectionReader) (columns []columnar.Column, err error) {
	defer survive(&err)
	file, err := parquet.OpenFile(content, content.Size(), parquet.SkipPageIndex(true), parquet.SkipBloomFilters(true))
	if err != nil {
		return nil, damaged(err)
	}
	if rows := file.NumRows(); rows < 0 || int64(int(rows)) != rows {
		return nil, errDamaged
	}
	for leaf := range leaves(file.Root()) {
		c := column{file, leaf, newElement(leaf.Type())}
		described := columnar.Column{Name: c.name(), Rows: int(file.NumRows()), Texts: c.texts, Matrix: c.matrix}
		switch {
		case !c.isNumber || slices.Contains(leaf.Path(), "key_value"): // of a map
		case leaf.MaxRepetitionLevel() > 0:
			described.Kind = columnar.Vector
		default:
			described.Kind = columnar.Number
		}
		columns = append(columns, described)
	}
	return columns, nil
}

func leaves(node *parquet.Column) func(yield func(*parquet.Column) bool) {
	return func(yield func(*parquet.Column) bool) {
		for _, child := range node.Columns() {
			if child.Leaf() && !yield(child) {
				return
			}
			leaves(child)(yield)
		}
	}
}

type column struct {
	file *parquet.File
	leaf *parquet.Column
	element
}

// name joins the names of nested fields, without the levels that Parquet adds for a list.
func (c column) name() string {
	path := c.leaf.Path()
	inner := slices.DeleteFunc(slices.Clone(path[1:]), func(level string) bool {
		return slices.Contains([]string{"list", "element", "item", "array"}, level)
	})
	return strings.Join(append(path[:1:1], inner...), ".")
}

// eachPage visits the column's pages. A page is valid only during its visit.
func (c column) eachPage(visit func(parquet.Page) error) error {
	pages := c.leaf.Pages()
	defer func() { _ = pages.Close() }() // only read
	for {
		page, err := pages.ReadPage()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return damaged(err)
		}
		err = visit(page)
		if parquet.Release(page); err != nil {
			return err
		}
	}
}

// size returns the number of values and of their bytes, as the file states them.
func (c column) size() (values, size float64) {
	for _, group := range c.file.Metadata().RowGroups {
		chunk := group.Columns[c.leaf.Index()].MetaData
		values, size = values+float64(chunk.NumValues), size+float64(chunk.TotalUncompressedSize)
	}
	return values, size
}

func (c column) texts() (texts []string, err error) {
	const stringBytes = 32
	defer survive(&err)
	count, size := c.size()
	if err := memory.Check("reading it", stringBytes*count+size); err != nil {
		return nil, err
	}
	var text []byte
	started := false
	err = c.eachPage(func(page parquet.Page) error {
		return eachValue(page, func(value parquet.Value) {
			if value.RepetitionLevel() > 0 {
				text = append(text, ',')
			} else if started {
				texts, text = append(texts, string(text)), text[:0]
			}
			text, started = c.appendText(text, value), true
		})
	})
	if started {
		texts = append(texts, string(text))
	}
	return texts, err
}

func (c column) matrix() (m kernels.Matrix, err error) {
	defer survive(&err)
	if !c.isNumber {
		return m, errors.New("it holds no numbers")
	}
	count, _ := c.size()
	if err := memory.Check(fmt.Sprintf("holding %.0f values", count), 4*count); err != nil {
		return m, err
	}
	rows := rowCounter{present: byte(c.leaf.MaxDefinitionLevel())}
	numbers := numberReader{element: c.element, values: make([]float32, 0, int(count))}
	err = c.eachPage(func(page parquet.Page) error {
		if err := rows.add(page); err != nil {
			return err
		}
		return numbers.add(page)
	})
	if err == nil {
		err = rows.endRow()
	}
	if err == nil && (int64(rows.count) != c.file.NumRows() || len(numbers.values) != rows.count*rows.width) {
		err = errDamaged
	}
	return kernels.Matrix{Rows: rows.count, Cols: rows.width, Stride: rows.width, Data: numbers.values}, err
}

// rowCounter sees that every row has the same number of values, and that none is missing.
type rowCounter struct {
	present      byte // the definition level of a value that is there
	count, width int
	length       int // of the unfinished row
}

func (r *rowCounter) add(page parquet.Page) error {
	repetitions, values := page.RepetitionLevels(), int(page.NumValues())
	whole := values
	if page.NumNulls() > 0 {
		whole = slices.IndexFunc(page.DefinitionLevels(), func(level byte) bool { return level < r.present })
	}
	for at := 0; at < values; {
		if len(repetitions) == 0 || repetitions[at] == 0 {
			if err := r.endRow(); err != nil {
				return err
			}
		}
		end := at + 1
		if len(repetitions) > 0 {
			if end += bytes.IndexByte(repetitions[end:], 0); end == at {
				end = values
			}
		}
		if end > whole {
			return fmt.Errorf("row %d (from 0): a value is missing", r.count)
		}
		r.length, at = r.length+end-at, end
	}
	return nil
}

func (r *rowCounter) endRow() error {
	switch {
	case r.length == 0:
		return nil
	case r.count > 0 && r.length != r.width:
		return fmt.Errorf("row %d (from 0): the vector's length is %d, but those above it have %d", r.count, r.length, r.width)
	}
	r.count, r.width, r.length = r.count+1, r.length, 0
	return nil
}
