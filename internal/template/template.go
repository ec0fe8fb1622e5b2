// Package template extracts features from the columns of tokens, with feature templates in CRF++ syntax.
//
// A feature is identified by a 64-bit key, which combines the hashes of the values that its rule reads, so a feature's
// name is formatted only on request. Training maps keys to ids by open addressing, and a trained model by a minimal
// perfect hash. Model files store hashes of the keys, so the key computation must not change.
package template

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// Limits on a macro's row offset, on its column, and on the total number of lines and macros.
const (
	maxOffset  = 64
	maxColumns = 1 << 12
	maxMacros  = 1 << 12
)

// Template is a parsed list of rules. It is safe for concurrent use.
type Template struct {
	text  string
	rules []rule
	// views holds the distinct pairs of column and transform that the rules read.
	views []columnView
	// windowRadius is the largest absolute row offset of any macro.
	windowRadius, columnCount int
	hasTransitions            bool
}

// rule is a unigram template. It gives each token one feature: the literals, interleaved with the values of the macros.
type rule struct {
	literals []string
	macros   []macro
	// seed is the hash of the literals, so rules that give the same feature name give the same key.
	seed uint64
	// tableIndex is the index of the first rule with the same seed. Such rules share one hash table.
	tableIndex int
}

type macro struct{ offset, viewIndex int }

var macroPattern = regexp.MustCompile(`^(x|lower|shape|prefix[1-9]|suffix[1-9])\[\s*([-+]?\d+)\s*,\s*(\d+)\s*\]`)

// Parse parses a template. A syntax error includes the line number.
func Parse(text string) (*Template, error) {
	t := &Template{text: strings.TrimPrefix(text, "\ufeff")}
	macroCount := 0
	for n, line := range strings.Split(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(t.text), "\n") {
		macroCount += 1 + strings.Count(line, "%")
		if macroCount > maxMacros {
			return nil, fmt.Errorf("line %d: the number of lines and macros exceeds the limit of %d", n+1, maxMacros)
		}
		if err := t.parseLine(strings.TrimSpace(line)); err != nil {
			return nil, fmt.Errorf("line %d: %w", n+1, err)
		}
	}
	if len(t.rules) == 0 {
		return nil, errors.New("no rule found: expected at least one, such as U00:%x[0,0]")
	}
	return t, nil
}

func (t *Template) parseLine(line string) error {
	switch {
	case line == "" || line[0] == '#':
		return nil
	case line[0] == 'B' && strings.Contains(line, "%"):
		return errors.New("a B rule cannot contain a macro, since transition weights do not depend on the tokens: begin this rule with U, and keep a bare B")
	case line[0] == 'B':
		t.hasTransitions = true
		return nil
	case line[0] != 'U':
		return errors.New("a rule must begin with U or B, and a comment with #")
	}
	var r rule
	for {
		literal, suffix, hasMacro := strings.Cut(line, "%")
		r.literals = append(r.literals, literal)
		if !hasMacro {
			break
		}
		match := macroPattern.FindStringSubmatch(suffix)
		if match == nil {
			return errors.New("invalid macro: expected %x[row,column], or lower, shape, prefixN or suffixN instead of x")
		}
		offset, errOffset := strconv.Atoi(match[2])
		column, errColumn := strconv.Atoi(match[3])
		if errOffset != nil || errColumn != nil || offset < -maxOffset || offset > maxOffset || column >= maxColumns {
			return fmt.Errorf("macro %%%s: row must be within %d of 0, and column below %d", match[0], maxOffset, maxColumns)
		}
		r.macros = append(r.macros, macro{offset, t.internView(newColumnView(match[1], column))})
		t.windowRadius, t.columnCount = max(t.windowRadius, offset, -offset), max(t.columnCount, column+1)
		line = suffix[len(match[0]):]
	}
	r.seed = hashString(strings.Join(r.literals, "%"))
	t.rules = append(t.rules, r)
	t.rules[len(t.rules)-1].tableIndex = slices.IndexFunc(t.rules, func(other rule) bool { return other.seed == r.seed })
	return nil
}

// internView returns the index of v in t.views, and appends v if it is new.
func (t *Template) internView(v columnView) int {
	if !slices.Contains(t.views, v) {
		t.views = append(t.views, v)
	}
	return slices.Index(t.views, v)
}

// String returns the text that was parsed.
func (t *Template) String() string { return t.text }

// Columns returns the minimum number of columns of a token.
func (t *Template) Columns() int { return t.columnCount }

// RuleCount returns the number of rules, which is the number of features of each token.
func (t *Template) RuleCount() int { return len(t.rules) }

// HasTransitions reports whether the template has a B line, which enables transition weights.
func (t *Template) HasTransitions() bool { return t.hasTransitions }
