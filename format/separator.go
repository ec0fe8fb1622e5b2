package format

import (
	"bytes"
	"cmp"
	"fmt"
	"strconv"
	"strings"
)

// findSeparator tries each candidate on the sample. Of those that split most of its later rows, it returns the one
// that leaves the most digits in cells that are numbers, or 0 if there is none.
func findSeparator(in *Input, sample []byte, candidates string, o Options) (rune, error) {
	usual := map[string]rune{"csv": ',', "tsv": '\t', "tab": '\t', "psv": '|'}
	if given := cmp.Or(o.Separator, usual[strings.ToLower(string(o.Format))]); given != 0 {
		return given, nil
	}
	var best, rival rune
	most := -1.0
	for _, candidate := range candidates {
		if !bytes.ContainsRune(sample, candidate) {
			continue
		}
		switch share := trySeparator(in, sample, candidate); {
		case share > most:
			best, rival, most = candidate, 0, share
		case share == most && share > 0 && candidate != blanks: // blanks also pad the others
			rival = candidate
		}
	}
	switch preferred := usual[in.extension()]; {
	case rival == 0 || preferred == best:
		return best, nil
	case preferred == rival:
		return rival, nil
	}
	return 0, in.Errorf("its cells may be separated by %s or by %s: say which with --separator", separatorName(best), separatorName(rival))
}

// trySeparator returns the share of digits that lie in numbers, or -1 if most rows stay whole.
// It looks at the later rows, which are below any title.
func trySeparator(in *Input, sample []byte, separator rune) float64 {
	const enoughRows, fewestRows, enoughBytes = 64, 8, 16 << 10
	var rows []record
	for r, err := range delimited(in, bytes.NewReader(sample), separator, true) { // the sample may end inside quotes
		if err != nil || len(rows) == enoughRows || len(rows) >= fewestRows && r.end > enoughBytes {
			break
		}
		if !isComment(r) {
			rows = append(rows, r.clone())
		}
	}
	later, split := rows[len(rows)/2:], 0
	for _, r := range later {
		if len(r.cells) > 1 {
			split++
		}
	}
	if 2*split <= len(later) {
		return -1
	}
	var digits, all int
	for _, r := range later {
		for _, cell := range r.cells {
			count := countDigits(cell)
			if all += count; count > 0 && (isNumber(cell) || opensVector(cell) || isVector(cell)) {
				digits += count
			}
		}
	}
	return float64(digits) / float64(max(all, 1))
}

func countDigits(cell string) (count int) {
	for i := range len(cell) {
		if cell[i]-'0' < 10 {
			count++
		}
	}
	return count
}

func separatorName(separator rune) string {
	names := map[rune]string{',': "commas", '\t': "tabs", ';': "semicolons", '|': "bars", blanks: "blanks"}
	return cmp.Or(names[separator], strconv.QuoteRune(separator))
}

// ParseSeparator reads a separator as people type it: the character, "\t", or a name such as "tab".
func ParseSeparator(text string) (rune, error) {
	names := map[string]rune{`\t`: '\t', "tab": '\t', "comma": ',', "semicolon": ';', "bar": '|', "pipe": '|', "space": blanks, "blank": blanks}
	if separator, ok := names[strings.TrimSuffix(strings.ToLower(text), "s")]; ok {
		return separator, nil
	}
	if letters := []rune(text); len(letters) == 1 && !strings.ContainsAny(text, "\"\r\n\x00\ufffd") {
		return letters[0], nil
	}
	return 0, fmt.Errorf("%s is not one character, or tab, comma, semicolon, bar or space", excerpt(text))
}
