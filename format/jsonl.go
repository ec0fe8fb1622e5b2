package format

import (
	"bytes"
	"encoding/json/jsontext"
	"errors"
	"fmt"
	"io"
	"strings"
)

// looksLikeJSON reports whether the text starts with an object, or with a list of lists or objects.
func looksLikeJSON(sample []byte) bool {
	const space = " \t\n"
	start := bytes.TrimLeft(sample, space)
	if len(start) == 0 {
		return false
	}
	next := bytes.TrimLeft(start[1:], space)
	return len(next) > 0 && (start[0] == '{' && next[0] == '"' || start[0] == '[' && (next[0] == '{' || next[0] == '['))
}

// readJSONL reads objects or vectors, one after another or in one list, as the rows of a table.
func readJSONL(in *Input, o Options) (*Data, error) {
	r := &jsonRows{in: in, places: map[string]int{}}
	return readRecords(in, o, r.all, func(sample []record) (*shape, error) {
		r.isComplete = true
		s := &shape{width: len(r.keys), header: r.keys}
		if s.classify(sample); !s.hasData() {
			return nil, errors.New("no field holds numbers, or a list of them")
		}
		return s, nil
	})
}

// jsonRows makes a column of each field. Those of an inner object are named as in "meta.year".
type jsonRows struct {
	in         *Input
	keys       []string
	places     map[string]int
	isComplete bool // keys that are new from now on are left out
	cells      []string
	decoder    *jsontext.Decoder
}

func (r *jsonRows) all(yield func(record, error) bool) {
	sample, err := r.in.sample()
	if err != nil {
		yield(record{}, err)
		return
	}
	text := &lineCounter{r: &boundedLines{r: r.in.text()}}
	r.decoder = jsontext.NewDecoder(text, jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))
	isList := looksLikeJSON(sample) && r.decoder.PeekKind() == '['
	if isList {
		_, _ = r.decoder.ReadToken() // just seen
	}
	for {
		kind := r.decoder.PeekKind()
		line := text.lineAt(r.decoder.UnreadBuffer())
		r.cells = r.cells[:0]
		switch {
		case isList && kind == ']':
			_, _ = r.decoder.ReadToken()
			if _, err = r.decoder.ReadToken(); errors.Is(err, io.EOF) {
				return
			}
			err = errors.New("more follows the list of rows")
		case kind == '{':
			err = r.object("")
		default:
			err = r.value("vector")
		}
		switch syntax, isSyntax := errors.AsType[*jsontext.SyntacticError](err); {
		case isSyntax:
			err = r.in.LineErrorf(line, "it is not JSON: %w", syntax.Err)
		case errors.Is(err, io.EOF):
			return
		case err != nil:
			err = r.in.LineErrorf(line, "%w", err)
		}
		if !yield(record{cells: r.cells, line: line, end: r.decoder.InputOffset()}, err) || err != nil {
			return
		}
	}
}

func (r *jsonRows) object(prefix string) error {
	const deepest = 8
	_, err := r.decoder.ReadToken()
	for err == nil {
		var name jsontext.Token
		if name, err = r.decoder.ReadToken(); err != nil || name.Kind() == '}' {
			break
		}
		if key := prefix + name.String(); r.decoder.PeekKind() == '{' && r.decoder.StackDepth() < deepest {
			err = r.object(key + ".")
		} else {
			err = r.value(key)
		}
	}
	return err
}

func (r *jsonRows) value(key string) error {
	raw, err := r.decoder.ReadValue()
	j, isKnown := r.places[key]
	switch {
	case err != nil || !isKnown && r.isComplete || raw.Kind() == 'n':
		return err
	case !isKnown:
		j, r.places[key], r.keys = len(r.keys), len(r.keys), append(r.keys, key)
	}
	for len(r.cells) <= j {
		r.cells = append(r.cells, "")
	}
	if r.cells[j] != "" {
		return fmt.Errorf("the field %s occurs twice", excerpt(key))
	}
	if raw.Kind() == '"' {
		raw, _ = jsontext.AppendUnquote(nil, raw) // the decoder has checked it
	}
	r.cells[j] = strings.TrimSpace(string(raw))
	return nil
}

// lineCounter gives a decoder's place as a line.
type lineCounter struct {
	r     io.Reader
	lines int
}

func (c *lineCounter) Read(p []byte) (int, error) {
	n, err := c.r.Read(p[:min(len(p), bufferSize)])
	c.lines += bytes.Count(p[:n], []byte{'\n'})
	return n, err
}

// lineAt returns the line of the next value, given what has been read but not decoded.
func (c *lineCounter) lineAt(unread []byte) int {
	return 1 + c.lines - bytes.Count(bytes.TrimLeft(unread, ", \t\n"), []byte{'\n'})
}
