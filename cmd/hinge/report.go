package main

import (
	"bytes"
	"cmp"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"fmt"
	"io"
	"math"
	"strconv"
	"strings"
	"text/tabwriter"
	"unicode"
)

// report is a command's result, as fields in output order. A value of type []report is printed as a table.
type report []field

type field struct {
	key   string
	value any
}

// jsonOptions accepts labels with invalid UTF-8, and escapes them for embedding in HTML or JavaScript.
var jsonOptions = json.JoinOptions(jsontext.AllowInvalidUTF8(true), jsontext.EscapeForHTML(true), jsontext.EscapeForJS(true),
	json.FormatNilSliceAsNull(true), json.Deterministic(true))

// MarshalJSONTo preserves the order of the fields, and writes null for a float64 that is NaN or infinite.
func (r report) MarshalJSONTo(out *jsontext.Encoder) error {
	err := out.WriteToken(jsontext.BeginObject)
	for _, f := range r {
		if number, ok := f.value.(float64); ok && (math.IsNaN(number) || math.IsInf(number, 0)) {
			f.value = nil
		}
		err = cmp.Or(err, out.WriteToken(jsontext.String(f.key)), json.MarshalEncode(out, f.value))
	}
	return cmp.Or(err, out.WriteToken(jsontext.EndObject))
}

// appendJSONString appends text as a JSON string, with the same escaping as printReport.
func appendJSONString(out []byte, text string) []byte {
	quoted, _ := json.Marshal(text, jsonOptions) // marshalling a string cannot fail
	return append(out, quoted...)
}

// printReport writes r to standard output, as JSON or as aligned text.
func (a *app) printReport(r report) error {
	a.bar.clearLine()
	if a.json {
		return json.MarshalEncode(jsontext.NewEncoder(a.stdout, jsonOptions), r)
	}
	var text bytes.Buffer
	var tables []field
	for _, f := range r {
		if _, isTable := f.value.([]report); isTable {
			tables = append(tables, f)
		} else {
			fmt.Fprintf(&text, "%s\t%s\n", f.key, formatValue(f.value))
		}
	}
	for _, table := range tables {
		writeTable(&text, table.value.([]report))
	}
	return a.writeOutput("-", func(w io.Writer) error {
		aligned := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
		if _, err := text.WriteTo(aligned); err != nil {
			return err
		}
		return aligned.Flush()
	})
}

func writeTable(text *bytes.Buffer, rows []report) {
	for i, row := range rows {
		keys, values := make([]string, len(row)), make([]string, len(row))
		for j, f := range row {
			keys[j], values[j] = f.key, formatValue(f.value)
		}
		if i == 0 {
			fmt.Fprintf(text, "\n%s\n", strings.Join(keys, "\t"))
		}
		fmt.Fprintln(text, strings.Join(values, "\t"))
	}
}

// formatValue formats value for text output. It quotes strings with control characters or invalid UTF-8, so that a label
// cannot break the table or inject terminal escape sequences.
func formatValue(value any) string {
	switch v := value.(type) {
	case float64:
		return strconv.FormatFloat(v, 'g', 7, 64)
	case []string:
		return formatValue(strings.Join(v, " "))
	case string:
		if strings.ContainsFunc(v, func(r rune) bool { return unicode.IsControl(r) || r == unicode.ReplacementChar }) {
			return strconv.Quote(v)
		}
	}
	return fmt.Sprint(value)
}
