package format

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// isValue reports whether a cell is meant as a number, even a missing or badly written one, and not as a name.
func isValue(cell string) bool {
	if _, end, ok := scanFloat(cell, 0); ok && end == len(cell) {
		return true
	}
	if _, isTruth := truthValue(cell); isTruth || isMissing(cell) {
		return cell != ""
	}
	rest := strings.TrimLeft(cell, "+-.,\u2212$€£(")
	return rest != "" && isDigits(rest[:1]) && strings.Trim(rest, "0123456789+-.,eE'%$€£) \u00a0\u202f") == "" ||
		isOneOf(rest, "nan", "inf", "infinity")
}

// isNumber reports whether a cell is a well-written number, with either decimal mark.
func isNumber(cell string) bool {
	_, err := parseFloat(strings.Replace(cell, ",", ".", 1))
	return !errors.Is(err, errNotNumber) && !strings.HasSuffix(cell, ",")
}

// isMissing recognises what programs write for no value, and spreadsheets' errors.
func isMissing(cell string) bool {
	return isOneOf(cell, "", "na", "n/a", "<na>", "null", `\n`, "none", "?", "#n/a", "#div/0!", "#value!", "#ref!", "#num!", "#name?", "#null!")
}

func truthValue(cell string) (value float32, ok bool) {
	if isOneOf(cell, "true") {
		return 1, true
	}
	return 0, isOneOf(cell, "false")
}

func isOneOf(cell string, words ...string) bool {
	return slices.ContainsFunc(words, func(word string) bool { return len(cell) == len(word) && strings.EqualFold(cell, word) })
}

var errEmptyCell = errors.New("the cell is empty or missing")

// numberStyle reads cells with either decimal mark, and keeps the evidence on whether that was right.
type numberStyle struct {
	sawPoint       bool
	commaIsDecimal bool // some comma cannot have marked thousands
	firstComma     string
	firstCommaLine int
}

// appendCells appends the numbers in some columns of r. On failure it returns the column.
func (s *numberStyle) appendCells(values []float32, r *record, columns []int) (_ []float32, j int, err error) {
	for _, j = range columns {
		cell := r.cell(j)
		value, end, ok := scanFloat(cell, 0)
		if !ok || end < len(cell) {
			if value, err = s.parse(cell, r.line); err != nil {
				break
			}
		}
		if values = append(values, value); !s.sawPoint && len(cell) > 1 {
			s.sawPoint = strings.IndexByte(cell, '.') >= 0
		}
	}
	return values, j, err
}

func (s *numberStyle) parse(cell string, line int) (float32, error) {
	value, err := parseFloat(cell)
	if err == nil {
		return value, nil
	}
	if cell == "" {
		return 0, errEmptyCell
	}
	if truth, ok := truthValue(cell); ok {
		return truth, nil
	}
	whole, fraction, hasComma := strings.Cut(cell, ",")
	if hasComma {
		value, err = parseFloat(whole + "." + fraction)
	}
	if err != nil {
		return 0, fmt.Errorf("%s %w", excerpt(cell), err)
	}
	whole = strings.TrimLeft(whole, "+-\u2212")
	couldBeThousands := len(fraction) == 3 && isDigits(fraction) && len(whole) <= 3 && isDigits(whole) && whole[0] != '0'
	s.commaIsDecimal = s.commaIsDecimal || !couldBeThousands
	if s.firstComma == "" {
		s.firstComma, s.firstCommaLine = cell, line
	}
	return value, nil
}

// doubt returns an error if a comma that was read as a decimal mark may have marked thousands.
func (s *numberStyle) doubt(in *Input) error {
	if s.firstComma == "" || s.commaIsDecimal && !s.sawPoint {
		return nil
	}
	return in.LineErrorf(s.firstCommaLine, "the comma in %s could mark decimals or thousands: write numbers as 1234.5", excerpt(s.firstComma))
}
