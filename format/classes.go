package format

import (
	"cmp"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

// Classes returns the distinct labels, numbers in order and then words in order, and each label's place among them.
// Spellings of one whole number, such as 1, +1 and 1.0, are one class, spelt as it first occurs. 01 is another.
func Classes(labels []string) (names []string, ids []int) {
	names, ids = MatchClasses(nil, labels)
	order, numbers := make([]int, len(names)), make([]float64, len(names))
	for i, name := range names {
		number, err := strconv.ParseFloat(name, 64)
		if err != nil {
			number = math.Inf(1)
		}
		order[i], numbers[i] = i, number
	}
	slices.SortFunc(order, func(a, b int) int {
		return cmp.Or(cmp.Compare(numbers[a], numbers[b]), strings.Compare(names[a], names[b]))
	})
	sorted, place := make([]string, len(names)), make([]int, len(names))
	for i, id := range order {
		sorted[i], place[id] = names[id], i
	}
	for i, id := range ids {
		ids[i] = place[id]
	}
	return sorted, ids
}

// MatchClasses returns the known classes followed by any others that occur in labels, and each label's place among them.
func MatchClasses(known, labels []string) (names []string, ids []int) {
	names, ids = slices.Clone(known), make([]int, len(labels))
	byKey, bySpelling := map[string]int{}, map[string]int{}
	for id, name := range known {
		byKey[classKey(name)], bySpelling[name] = id, id
	}
	for i, label := range labels {
		id, ok := bySpelling[label]
		if !ok {
			key := classKey(label)
			if id, ok = byKey[key]; !ok {
				id, names = len(names), append(names, label)
			}
			byKey[key], bySpelling[label] = id, id
		}
		ids[i] = id
	}
	return names, ids
}

// classKey is the same for the ways in which programs print one whole number, or encode one accent.
func classKey(label string) string {
	whole, fraction, hasPoint := strings.Cut(strings.TrimPrefix(label, "+"), ".")
	digits := strings.TrimPrefix(whole, "-")
	switch {
	case !isDigits(digits) || len(digits) > 1 && digits[0] == '0':
		return norm.NFC.String(label)
	case !hasPoint || strings.Trim(fraction, "0") == "":
		return whole
	}
	number, err := strconv.ParseFloat(label, 64)
	if err != nil || number != math.Trunc(number) || math.Abs(number) >= 1<<53 {
		return label
	}
	return strconv.FormatFloat(number, 'f', 0, 64)
}

// Lookalikes returns two classes whose names differ only in case, width or a final full stop, which is usually a slip.
// Single letters are passed over, since a and A are often meant to differ.
func Lookalikes(classes []string) (a, b string, found bool) {
	seen := map[string]string{}
	for _, name := range classes {
		key := strings.ToLower(strings.TrimSuffix(norm.NFKC.String(name), "."))
		if earlier, ok := seen[key]; ok && utf8.RuneCountInString(key) > 1 {
			return earlier, name, true
		}
		seen[key] = name
	}
	return "", "", false
}

// CheckClasses refuses labels that cannot be the classes of a classifier: too few, nearly one for each row, or sets of labels.
// Give it the names from Classes.
func (d *Data) CheckClasses(names []string) error {
	const manyRows = 100
	in := Input{name: cmp.Or(d.labelFile, d.Name)}
	switch rows := d.Rows(); {
	case len(names) == 1:
		return in.Errorf("every row has the label %s, and training needs two or more", excerpt(names[0]))
	case rows >= manyRows && 4*len(names) > 3*rows:
		return in.Errorf("%d rows have %d different labels, such as %s, which look like names or measurements and not classes: "+
			"check the labels, or name their column with --label-column", rows, len(names), excerpt(names[0]))
	}
	bySet := map[string]string{}
	for _, name := range names {
		parts := strings.FieldsFunc(strings.ReplaceAll(name, ", ", ","), func(r rune) bool { return r == ',' })
		slices.Sort(parts)
		set := strings.Join(parts, ",")
		if other, seen := bySet[set]; seen && len(parts) > 1 {
			return in.Errorf("the labels %s and %s list the same names: for sets of labels use hinge train multilabel, or else rename one",
				excerpt(other), excerpt(name))
		}
		bySet[set] = name
	}
	return nil
}
