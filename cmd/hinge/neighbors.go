package main

import (
	"strconv"
	"strings"

	"github.com/hinge/hinge/nearest"
)

// neighborFormatter formats search results one query at a time, as a table or as JSON. Returned text is valid until the next call.
type neighborFormatter struct {
	tableStyle
	json bool
	// Each slice is nil, or is indexed by row id or query id.
	labels, ids, queryIDs []string

	queryCount int // the number of queries formatted so far
	text       []byte
}

// lookupName returns names[id], or "" if id is out of range, as for a row that a program added after "hinge index".
func lookupName(names []string, id int) string {
	if id < 0 || id >= len(names) {
		return ""
	}
	return names[id]
}

func (f *neighborFormatter) formatHeader() []byte {
	if f.json {
		return []byte(`{"neighbors":[`)
	}
	header := []string{"query", "row", "distance"}
	for i, names := range [][]string{f.labels, f.queryIDs, f.ids} {
		if names != nil {
			header = append(header, []string{"label", "query_id", "id"}[i])
		}
	}
	return []byte(strings.Join(header, string(f.separator)) + "\n")
}

func (f *neighborFormatter) formatFooter() []byte {
	if f.json {
		return []byte("]}\n")
	}
	return nil
}

func (f *neighborFormatter) formatQuery(query int, neighbors []nearest.Neighbor) []byte {
	if f.json {
		f.text = f.appendJSON(f.text[:0], query, neighbors)
	} else {
		f.text = f.appendRows(f.text[:0], query, neighbors)
	}
	f.queryCount++
	return f.text
}

func (f *neighborFormatter) appendRows(text []byte, query int, neighbors []nearest.Neighbor) []byte {
	appendName := func(names []string, id int) {
		if names != nil {
			text = f.appendText(append(text, f.separator), lookupName(names, id))
		}
	}
	for _, n := range neighbors {
		text = append(strconv.AppendInt(text, int64(query), 10), f.separator)
		text = append(strconv.AppendInt(text, int64(n.Row), 10), f.separator)
		text = appendNumber(text, n.Distance, false)
		appendName(f.labels, n.Row)
		appendName(f.queryIDs, query)
		appendName(f.ids, n.Row)
		text = append(text, '\n')
	}
	return text
}

func (f *neighborFormatter) appendJSON(text []byte, query int, neighbors []nearest.Neighbor) []byte {
	appendName := func(key string, names []string, id int) {
		if names != nil {
			text = appendJSONString(append(text, key...), lookupName(names, id))
		}
	}
	if f.queryCount > 0 {
		text = append(text, ',')
	}
	text = append(text, '[')
	for i, n := range neighbors {
		if i > 0 {
			text = append(text, ',')
		}
		text = strconv.AppendInt(append(text, `{"row":`...), int64(n.Row), 10)
		text = appendNumber(append(text, `,"distance":`...), n.Distance, true)
		appendName(`,"label":`, f.labels, n.Row)
		appendName(`,"query_id":`, f.queryIDs, query)
		appendName(`,"id":`, f.ids, n.Row)
		text = append(text, '}')
	}
	return append(text, ']')
}
