package format

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/hinge/hinge/format/internal/columnar"
)

// shape says what a table's columns hold, and where its data starts.
type shape struct {
	separator rune // 0 in a format that has no titles or comments
	width     int
	kinds     []columnar.Kind
	header    []string // nil, or width names
	first     int      // the place of the first row of data among the records
}

func findShape(sample []record, separator rune, o Options) (*shape, error) {
	rows := slices.DeleteFunc(slices.Clone(sample), func(r record) bool { return isComment(r) || !slices.ContainsFunc(r.cells, isData) })
	s := &shape{separator: separator}
	counts := map[int]int{}
	for _, r := range rows {
		n := len(r.cells)
		if counts[n]++; counts[n] > counts[s.width] || counts[n] == counts[s.width] && n > s.width {
			s.width = n
		}
	}
	switch s.classify(rows); {
	case s.hasData():
	case o.Sequences:
		return s, errors.New("it has neither columns of numbers nor CRFsuite's form: a tag and its features, separated by tabs")
	default:
		return s, fmt.Errorf("no column holds numbers, and line %d starts with %s", sample[0].line, excerpt(sample[0].cells[0]))
	}
	err := s.findHeader(sample, o)
	if err == nil && s.first == len(sample) {
		err = errNoRows
	}
	return s, err
}

func isData(cell string) bool { return isValue(cell) || isVector(cell) }

// classify takes a column for numbers if half of the rows have one there, or any of the later rows, which lie below any title.
// A stray word then gives an error, and does not turn a feature into labels.
func (s *shape) classify(rows []record) {
	s.kinds = make([]columnar.Kind, s.width)
	for j := range s.kinds {
		values := 0
		for i, r := range slices.Backward(rows) {
			if !isData(r.cell(j)) {
				continue
			}
			if values++; i >= len(rows)/2 || 2*values >= len(rows) {
				if s.kinds[j] = columnar.Number; isVector(r.cell(j)) {
					s.kinds[j] = columnar.Vector
				}
				if !isMissing(r.cell(j)) {
					break
				}
			}
		}
	}
}

func (s *shape) hasData() bool {
	return slices.ContainsFunc(s.kinds, func(kind columnar.Kind) bool { return kind != columnar.Text })
}

func (s *shape) describe() string {
	text := "no header"
	if s.header != nil {
		text = "a header"
	}
	if s.width > 1 {
		text = separatorName(s.separator) + " and " + text
	}
	return text
}

// check refuses a row that is too long, or that has swallowed others.
func (s *shape) check(r record) error {
	if len(r.cells) > s.width {
		return fmt.Errorf("the row has %d cells, but others have %d", len(r.cells), s.width)
	}
	if s.separator == '\t' && slices.ContainsFunc(r.cells, func(cell string) bool {
		return strings.Contains(cell, "\n") && strings.Contains(cell, "\t")
	}) {
		return errors.New(`a cell starts with " and runs on over other rows: put the whole cell in quotes, and double those within it`)
	}
	return nil
}

func isComment(r record) bool {
	return strings.HasPrefix(r.cells[0], "# ") || r.cells[0] == "#" && len(r.cells) == 1
}

// values counts the columns of numbers, and those of them in which r has one.
func (s *shape) values(r record) (have, want int) {
	for j, kind := range s.kinds {
		if kind != columnar.Text {
			if want++; isData(r.cell(j)) {
				have++
			}
		}
	}
	return have, want
}

// isAside reports whether a row among the data is a comment, or the header again as when files are joined.
func (s *shape) isAside(r record) bool {
	switch {
	case s.separator == 0:
		return false
	case !strings.HasPrefix(r.cells[0], "#"):
		return slices.Equal(r.cells, s.header) && !isValue(r.cells[0])
	}
	have, want := s.values(r)
	return have == 0 || isComment(r) && (have < want || len(r.cells) != s.width)
}

// findHeader passes over titles and comments. The header is the last row with no number, or else may be the next row.
func (s *shape) findHeader(sample []record, o Options) (err error) {
	for i, r := range sample {
		have, want := s.values(r)
		if have == want && !isComment(r) && (s.width > 1 || len(r.cells) == 1) {
			break
		}
		switch {
		case isTitle(r, s.width):
			s.first = i + 1
		case have == 0 || s.isAside(r):
			s.first = i + 1
			s.setHeader(r, sample[i+1:])
		}
	}
	rows, isHeader := sample[s.first:], o.Header != nil && *o.Header
	switch {
	case s.header != nil && o.Header != nil && !isHeader:
		return errors.New("it has a row of names, but is said to have no header")
	case s.header != nil || len(rows) == 0:
		return nil
	case o.Header == nil && len(rows) > 1:
		isHeader, err = s.namesColumns(rows[0], rows[1:], o)
	}
	if isHeader {
		s.setHeader(rows[0], rows[1:])
		s.first++
	}
	return err
}

// isTitle reports whether r starts with a word and has another width than the table, but for a header's missing corner.
func isTitle(r record, width int) bool {
	if r.cells[0] == "" || isData(r.cells[0]) || len(r.cells) == width {
		return false
	}
	return slices.ContainsFunc(r.cells, isData) && !isData(r.cell(1)) && !isData(r.cell(2)) || len(r.cells) < width-1 && !isData(r.cell(1))
}

// setHeader takes a row as the header, unless it is too short to be one.
func (s *shape) setHeader(r record, below []record) {
	names := slices.Clone(r.cells)
	if names[0] == "#" && len(names) > s.width { // NumPy's header, between blanks
		names = names[1:]
	}
	if isComment(r) && len(names) != s.width || s.width == 2 && len(names) == 1 {
		return
	}
	names[0] = strings.TrimPrefix(names[0], "# ")
	switch firsts := cellsOf(below, 0); {
	case len(names) != s.width-1:
	case r.padded:
		names = append(names, "")
	case s.kinds[0] == columnar.Text || areWhole(firsts) && !repeats(firsts): // R leaves out the corner above its row names
		names = slices.Insert(names, 0, "")
	}
	if len(names) >= s.width {
		s.header, s.width = names, len(names)
		s.kinds = append(s.kinds, make([]columnar.Kind, s.width-len(s.kinds))...)
	}
}

// namesColumns decides whether a first row that holds numbers is a header, as are "label,400,500" and pandas' "0,1,2".
func (s *shape) namesColumns(first record, below []record, o Options) (bool, error) {
	const many, longFraction = 8, 8
	given := append([]string{o.LabelColumn, o.IDColumn, o.VectorColumn}, o.IgnoreColumns...)
	standsOut := false // it has a usual name, or a word above numbers or above labels that all repeat
	for j, cell := range first.cells[:min(len(first.cells), s.width)] {
		if isData(cell) {
			continue
		}
		cells := cellsOf(below, j)
		if slices.Contains(cells, cell) {
			return false, nil
		}
		if isLabelName(cell) || isOneOf(cell, "id", "index") || cell != "" && isOneOf(cell, given...) {
			return true, nil
		}
		standsOut = standsOut || s.kinds[j] != columnar.Text || cell == "" || isItemName(cell) || len(cells) >= many && allRepeat(cells)
	}
	numbers, next := numbersOf(first), numbersOf(below[0])
	fraction := longestFraction(below[0])
	lacksFractions := fraction > 0 && longestFraction(first) == 0
	fromZero := len(numbers) > 1 && numbers[0] == 0 && numbers[1] == 1 && risesEvenly(numbers)
	counts := countsUp(numbers) && !countsUp(next)
	switch {
	case standsOut && (fromZero || counts || lacksFractions && len(numbers) > 1 && rises(numbers)),
		fromZero && len(numbers) >= many && lacksFractions:
		return true, nil
	case standsOut && len(numbers) > 1 && rises(numbers),
		fromZero && (fraction >= longFraction || len(numbers) > 2 && lacksFractions || counts && (len(numbers) > 3 || len(below) >= many)),
		counts && len(below) >= many && !slices.ContainsFunc(below, func(r record) bool { return countsUp(numbersOf(r)) }):
		return false, fmt.Errorf("its first row, %s, may be data or the names of the columns: say which with --no-header or --header",
			excerpt(strings.Join(first.cells, " ")))
	}
	return false, nil
}

func numbersOf(r record) (numbers []float32) {
	for _, cell := range r.cells {
		if number, err := parseFloat(cell); err == nil {
			numbers = append(numbers, number)
		}
	}
	return numbers
}

// longestFraction returns the length of the row's longest number that has a decimal mark.
func longestFraction(r record) (length int) {
	for _, cell := range r.cells {
		if strings.ContainsAny(cell, ".,") && isValue(cell) {
			length = max(length, len(cell))
		}
	}
	return length
}

// countsUp reports whether numbers rise in a way that chance seldom gives, as years and wavelengths do.
func countsUp(numbers []float32) bool {
	return len(numbers) >= 3 && risesEvenly(numbers) || len(numbers) >= 8 && rises(numbers)
}

func rises(numbers []float32) bool {
	return slices.IsSorted(numbers) && len(slices.Compact(slices.Clone(numbers))) == len(numbers)
}

func risesEvenly(numbers []float32) bool {
	for i := 2; i < len(numbers); i++ {
		if numbers[i]-numbers[i-1] != numbers[1]-numbers[0] {
			return false
		}
	}
	return rises(numbers)
}
