package format

import (
	"bufio"
	"encoding/csv"
	"slices"
	"strings"
)

// tabulate rewrites tokens that were saved as CSV, or with their cells in quotes, as plain columns between tabs.
// It reports whether they were.
func (f *tokenLines) tabulate() bool {
	separator := f.cellSeparator()
	if separator == 0 {
		return false
	}
	buffer := bufio.NewReader(nil)
	for n, line := range f.lines {
		buffer.Reset(strings.NewReader(line))
		reader := csv.NewReader(buffer)
		reader.Comma, reader.LazyQuotes = separator, true
		if cells, err := reader.Read(); err == nil {
			f.lines[n] = strings.TrimRight(strings.Join(cells, "\t"), " \t")
		}
	}
	return true
}

// cellSeparator returns 0 for plain columns, where a comma or a quote is a token like any other.
func (f *tokenLines) cellSeparator() rune {
	for _, separator := range ",;" {
		if first := strings.ReplaceAll(f.lines[0], `"`, ""); isHeader(strings.Split(first, string(separator)), Options{}) {
			return separator
		}
	}
	for _, separator := range "\t " {
		isBare := func(line string) bool {
			return line != "" && (!strings.HasSuffix(line, `"`) || !strings.Contains(line, `"`+string(separator)+`"`))
		}
		if f.lines[0] != "" && !slices.ContainsFunc(f.lines, isBare) {
			return separator
		}
	}
	return 0
}

// sentenceColumn returns the column that a header names as the sentence's number, or -1.
func sentenceColumn(names []string) int {
	return slices.IndexFunc(names, func(name string) bool {
		name = strings.ToLower(name)
		rest, found := strings.CutPrefix(name, "sentence")
		if !found {
			rest, found = strings.CutPrefix(name, "sent")
		}
		return found && isOneOf(strings.Trim(rest, " _."), "", "#", "id", "idx", "no", "num", "number")
	})
}
