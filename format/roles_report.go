package format

import (
	"fmt"
	"slices"
	"strings"
)

// record gives d, whose rows are read, its schema and the notes on its columns.
func (t *roles) record(d *Data) {
	d.Schema = Schema{Cols: d.Dense.Cols, Numbered: t.numbered}
	if t.named {
		d.Schema.LabelName = strings.Join(t.names(t.labels), ",")
	}
	if t.named && len(t.labels) > 1 {
		d.labelNames = t.names(t.labels)
	}
	switch {
	case t.isVector:
		d.Schema.VectorName = t.columns[t.features[0]].Name
		d.notef("vectors in %s", t.describe(t.features...))
	case t.named:
		d.Schema.Features = t.names(t.features)
	}
	if len(t.labels) == 1 && !t.isVector {
		before, _ := slices.BinarySearch(slices.Sorted(slices.Values(t.features)), t.labels[0])
		d.Schema.LabelColumn = before + 1
	}
	if t.labels != nil {
		d.notef("labels in %s", t.describe(t.labels...))
	}
	if t.id >= 0 {
		d.Schema.IDName = t.columns[t.id].Name
		d.notef("ids in %s", t.describe(t.id))
	}
	if t.query >= 0 {
		d.notef("groups in %s", t.describe(t.query))
	}
	t.open = t.open[:0]
	for j := range t.columns {
		if j != t.id && j != t.query {
			t.open = append(t.open, j)
		}
	}
	if t.take(slices.Concat(t.features, t.labels)...); len(t.open) > 0 {
		d.notef("left out %s", t.describe(t.open...))
	}
}

func (t *roles) names(columns []int) (names []string) {
	for _, j := range columns {
		names = append(names, t.columns[j].Name)
	}
	return names
}

// describe spells a few columns for a message.
func (t *roles) describe(columns ...int) string {
	const most = 6
	var parts []string
	for _, j := range columns[:min(len(columns), most)] {
		part := fmt.Sprint(j + 1)
		if name := t.columns[j].Name; name != "" {
			part += " (" + excerpt(name) + ")"
		}
		parts = append(parts, part)
	}
	switch text := strings.Join(parts, ", "); {
	case len(columns) == 1:
		return "column " + text
	case len(columns) > most:
		return fmt.Sprintf("columns %s and %d more", text, len(columns)-most)
	default:
		return "columns " + text
	}
}
