package main

import (
	"path/filepath"
	"strconv"
	"strings"
)

// tableStyle is the output format for rows of labels and numbers.
type tableStyle struct {
	separator byte
	// forSpreadsheet is set for .csv and .tsv files, which a spreadsheet may open.
	forSpreadsheet bool
}

func getTableStyle(path string) tableStyle {
	switch strings.ToLower(filepath.Ext(path)) {
	case ".csv":
		return tableStyle{',', true}
	case ".tsv":
		return tableStyle{'\t', true}
	}
	return tableStyle{separator: '\t'}
}

// appendText appends text, quoted if it contains a delimiter, and prefixed with ' if a spreadsheet would evaluate it as a formula.
func (s tableStyle) appendText(line []byte, text string) []byte {
	special := "\t\r\n"
	if s.forSpreadsheet {
		special += `",;`
		if looksLikeFormula(text) {
			text = "'" + text
		}
	}
	if strings.ContainsAny(text, special) {
		text = `"` + strings.ReplaceAll(text, `"`, `""`) + `"`
	}
	return append(line, text...)
}

// looksLikeFormula reports whether text starts with =, +, - or @. It excludes signed numbers, and a single character
// such as a strand sign.
func looksLikeFormula(text string) bool {
	text = strings.TrimSpace(text)
	if len(text) < 2 || !strings.Contains("=+-@", text[:1]) {
		return false
	}
	_, err := strconv.ParseFloat(text, 64)
	return err != nil
}
