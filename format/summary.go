package format

import (
	"fmt"
	"strings"
)

// Summary says in one line how the file was read: its format, rows, features, labels, and whatever was left out.
func (d *Data) Summary() string {
	parts := []string{Count(d.Rows(), "row") + " of " + Count(d.Schema.Cols, "feature")}
	if title := formats[d.Format].title; title != "" {
		parts[0] = title + ", " + parts[0]
	}
	if d.Weights != nil {
		parts = append(parts, "weighted")
	}
	parts = append(parts, d.Notes...)
	if d.Unseen > 0 {
		parts = append(parts, "left out "+Count(d.Unseen, "value")+" of features that training never saw")
	}
	return d.Name + ": read as " + strings.Join(parts, "; ")
}

// Count spells a number of things, such as "1 row" or "2 rows".
func Count(n int, thing string) string {
	if n != 1 {
		thing += "s"
	}
	return fmt.Sprint(n, " ", thing)
}
