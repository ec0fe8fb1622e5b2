package format

import (
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/hinge/hinge/format/internal/columnar"
)

func isLabelName(name string) bool {
	return isOneOf(name, "label", "labels", "class", "target", "tag", "category")
}

// isCounterName recognises what pandas and R call the numbers of rows, even after saving them several times.
func isCounterName(name string) bool {
	return isOneOf(name, "index", "level_0", "__index_level_0__", "...1") || hasPrefixFold(name, "unnamed: 0")
}

// isNumberName recognises what spreadsheets call a column that may number the rows.
func isNumberName(name string) bool {
	return isOneOf(strings.NewReplacer(".", "", " ", "", "_", "").Replace(name),
		"#", "no", "nr", "sno", "srno", "slno", "serialno", "idx", "row", "rowno", "rownum", "rownumber", "rownames")
}

// isKeyName recognises a database's keys whose names endsInID cannot tell from words.
func isKeyName(name string) bool {
	stem, isID := strings.CutSuffix(strings.ToLower(name), "id")
	return isOneOf(name, "sku", "pk", "isbn", "ean", "upc") ||
		isID && isOneOf(stem, "u", "gu", "pm", "row", "doc", "user", "item", "image", "movie", "product", "customer", "patient", "sample")
}

// isItemName recognises a column whose text, unlike its numbers, would name the rows.
func isItemName(name string) bool {
	return isOneOf(strings.TrimSuffix(name, "s"), "word", "token", "name", "key", "file", "filename", "path", "url") || endsInID(name)
}

// endsInID is true of item_id, "Item ID" and itemId, but not of grid.
func endsInID(name string) bool {
	name = strings.TrimSuffix(name, "s")
	n := len(name)
	if n < 3 || !isOneOf(name[n-2:], "id") {
		return false
	}
	return strings.ContainsRune("_- .", rune(name[n-3])) || name[n-2] == 'I' && unicode.IsLower(rune(name[n-3]))
}

func isVectorName(name string) bool {
	name = strings.ToLower(name)
	return name == "x" || slices.ContainsFunc([]string{"emb", "vec", "feat"}, func(part string) bool { return strings.Contains(name, part) })
}

func (t *roles) isNamed(names ...string) func(j int) bool {
	return func(j int) bool { return isOneOf(t.columns[j].Name, names...) }
}

func (t *roles) holds(kind columnar.Kind) func(j int) bool {
	return func(j int) bool { return t.columns[j].Kind == kind }
}

// cells returns the start of a column. If it cannot be read, the error comes again once it has a part.
func (t *roles) cells(j int) []string {
	const enough = 1024
	cells, _ := t.columns[j].Texts()
	return cells[:min(len(cells), enough)]
}

func (t *roles) isEmpty(j int) bool {
	return !slices.ContainsFunc(t.cells(j), func(cell string) bool { return cell != "" })
}

func (t *roles) holdsWhole(j int) bool {
	return t.columns[j].Kind == columnar.Number && areWhole(t.cells(j))
}

func (t *roles) holdsClasses(j int) bool { return t.holdsWhole(j) && repeats(t.cells(j)) }

func (t *roles) isFlag(j int) bool { return t.holdsClasses(j) && len(countEach(t.cells(j))) == 2 }

// numbersRows reports whether cells count from 0 or 1, or are such numbers filtered or shuffled:
// they all differ, though they lie so close that a measurement would have repeated.
func numbersRows(cells []string) bool {
	const fewestRows, expectedRepeats = 16, 8
	n, largest := len(cells), 0
	for _, cell := range cells {
		number, err := strconv.Atoi(cell)
		if err != nil || number < 0 {
			return false
		}
		largest = max(largest, number)
	}
	return n >= fewestRows && !repeats(cells) && largest <= max(n, n*n/(2*expectedRepeats))
}

// holdsTimes is true of dates and of times of day, written in digits.
func (t *roles) holdsTimes(j int) bool {
	return !slices.ContainsFunc(t.cells(j), func(cell string) bool {
		parts := strings.FieldsFunc(cell, func(r rune) bool { return strings.ContainsRune("-/.: +TZAPM", r) })
		isDate, isTime := len(parts) >= 3 && len(cell) >= len("1/5/24"), len(parts) == 2 && strings.Index(cell, ":") == len(cell)-len(":00")
		return !isDigits(strings.Join(parts, "")) || !isDate && !isTime
	})
}

func areWhole(cells []string) bool {
	return !slices.ContainsFunc(cells, func(cell string) bool {
		_, isTruth := truthValue(cell)
		return !isTruth && !isDigits(strings.TrimPrefix(classKey(cell), "-"))
	})
}

func countEach(cells []string) map[string]int {
	counts := map[string]int{}
	for _, cell := range cells {
		counts[cell]++
	}
	return counts
}

func repeats(cells []string) bool { return len(countEach(cells)) < len(cells) }

func allRepeat(cells []string) bool {
	counts := countEach(cells)
	return !slices.ContainsFunc(cells, func(cell string) bool { return counts[cell] == 1 })
}
