package format

import (
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/hinge/hinge/model/score"
)

// tokenFormat tells from the start of a text whether its tokens are in "columns" or in "crfsuite" text.
// It returns "" for a table of numbers.
func tokenFormat(sample []byte, o Options) (Format, error) {
	f := newTokenLines(string(sample))
	if f.measure(o); f.isCoNLLU {
		return "conllu", nil
	}
	var rows [][]string
	var hasTabs, hasBreaks, afterBreak bool
	for _, line := range f.lines {
		switch {
		case strings.HasPrefix(line, sequenceWeight):
			return "crfsuite", nil
		case endsSequence(line):
			afterBreak = rows != nil
		case line[0] != '#':
			rows = append(rows, appendFields(nil, line, f.separator))
			hasTabs, hasBreaks = hasTabs || strings.Contains(line, "\t"), hasBreaks || afterBreak
		}
	}
	if rows != nil && isHeader(rows[0], Options{}) && sentenceColumn(rows[0]) >= 0 {
		return "columns", nil
	}
	if rows == nil || isNumberTable(rows, hasBreaks) || f.width == 1 && !hasTabs {
		return "", nil
	}
	firsts, lasts := distinct(rows, 0), distinct(rows, -1)
	tagsFirst, tagsLast := score.MarksSpans(firsts), score.MarksSpans(lasts)
	isNamed := namesFeatures(rows) && (f.width > 2 || len(firsts) <= 2*len(lasts))
	_, uneven := f.commonWidth(f.separator)
	switch {
	case o.LabelColumn != "" || o.IgnoreColumns != nil || tagsLast && !tagsFirst:
		return "columns", nil
	case !hasTabs && isNamed:
		return "", errors.New("it looks like CRFsuite text, whose fields must be separated by tabs; if the tags are last, give --format columns")
	case !hasTabs:
		return "columns", nil
	case isNamed || tagsFirst && !tagsLast || 4*uneven > len(rows):
		return "crfsuite", nil
	case f.width > 2 && countsTokens(rows, 0):
		return "columns", nil
	case len(firsts) < len(lasts):
		return "crfsuite", nil
	case len(firsts) > len(lasts) && 2*len(firsts) >= len(distinct(rows, 1)):
		return "columns", nil
	}
	return "", errors.New("its tags may be first, as in CRFsuite text, or last: give --format crfsuite or --format columns")
}

// isNumberTable reports whether the rows have a qid, or mostly hold numbers that are not the ids of words.
func isNumberTable(rows [][]string, hasBreaks bool) bool {
	var fields, numbers, fractions int
	for _, row := range rows {
		for _, field := range row {
			fields++
			if _, err := strconv.ParseFloat(strings.Trim(strings.Replace(field, ",", ".", 1), `.;"`), 64); err == nil {
				numbers++
				if strings.ContainsAny(strings.TrimRight(field, ","), ".,") {
					fractions++
				}
			}
		}
	}
	hasQID := slices.ContainsFunc(rows[0], func(name string) bool { return strings.EqualFold(strings.Trim(name, `",;`), "qid") })
	_, notNumber := strconv.ParseFloat(rows[len(rows)-1][0], 64)
	areWordsWithNumberedTags := len(rows[0]) == 2 && notNumber != nil && 2*fractions < numbers
	return hasQID || 2*numbers >= fields && !areWordsWithNumberedTags && (!hasBreaks || 2*fractions > numbers)
}

// namesFeatures reports whether most fields after the first have the form name=value or name:value.
func namesFeatures(rows [][]string) bool {
	votes := 0
	for _, row := range rows {
		for _, field := range row[1:] {
			if at := strings.IndexAny(field, "=:"); at > 0 && at < len(field)-1 {
				votes++
			} else {
				votes--
			}
		}
	}
	return votes > 0
}
