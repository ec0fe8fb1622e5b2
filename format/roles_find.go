package format

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/hinge/hinge/format/internal/columnar"
)

// find returns the column with a name, or a number from 1.
func (t *roles) find(wanted string) (int, error) {
	if j := t.findName(wanted); j >= 0 && !isDigits(wanted) {
		return j, nil
	}
	switch number, _ := strconv.Atoi(wanted); {
	case isOneOf(wanted, "first"):
		return 0, nil
	case isOneOf(wanted, "last"):
		return len(t.columns) - 1, nil
	case number >= 1 && number <= len(t.columns):
		return number - 1, nil
	}
	return -1, fmt.Errorf("it has no column %s: give a name from its header, or a number from 1 to %d", excerpt(wanted), len(t.columns))
}

func (t *roles) findName(name string) int {
	if j := slices.IndexFunc(t.columns, func(c columnar.Column) bool { return c.Name == name }); j >= 0 && name != "" {
		return j
	}
	return slices.IndexFunc(t.columns, func(c columnar.Column) bool { return name != "" && strings.EqualFold(c.Name, name) })
}

// findNames returns the columns of a Schema's LabelName, or nil if any is missing.
func (t *roles) findNames(name string) (columns []int) {
	if j := t.findName(name); j >= 0 {
		return []int{j}
	}
	for part := range strings.SplitSeq(name, ",") {
		columns = append(columns, t.findName(part))
	}
	if slices.Contains(columns, -1) {
		return nil
	}
	return columns
}

// findAll is find for a list such as "a,b", which may hold ranges such as "3..last".
func (t *roles) findAll(wanted string) (columns []int, err error) {
	if j, err := t.find(wanted); err == nil {
		return []int{j}, nil
	}
	for part := range strings.SplitSeq(wanted, ",") {
		from, to, isRange := strings.Cut(part, "..")
		if !isRange {
			to = from
		}
		first, errFirst := t.find(from)
		last, errLast := t.find(to)
		if err := cmp.Or(errFirst, errLast); err != nil {
			return nil, err
		}
		for j := min(first, last); j <= max(first, last); j++ {
			columns = append(columns, j)
		}
	}
	return columns, nil
}
