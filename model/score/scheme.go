package score

import (
	"cmp"
	"iter"
	"slices"
)

// Scheme is a tagging scheme that encodes spans. A tag is O, or a one-letter prefix, alone or followed by a hyphen
// or an underscore and the span's kind (its entity type). A prefix that is followed by a kind is case-insensitive.
type Scheme string

// The values of Scheme. The last three differ only in their prefixes.
const (
	IOB2  Scheme = "IOB2"  // B begins every span, and I continues it; also called BIO
	IOB1  Scheme = "IOB1"  // B begins only a span that directly follows one of the same kind
	IOE2  Scheme = "IOE2"  // E ends every span
	IOE1  Scheme = "IOE1"  // E ends only a span that directly precedes one of the same kind
	BIOES Scheme = "BIOES" // B, I and E begin, continue and end a span, and S is a span of one token
	BILOU Scheme = "BILOU"
	BMES  Scheme = "BMES"
)

// FindScheme returns the scheme that tags conform to, or "" if there is none. It tolerates one invalid tag for every
// ten spans, and at least one; see Mend. Sequence s is tags[starts[s]:starts[s+1]].
func FindScheme(tags, starts []int, names []string) (Scheme, error) {
	if err := cmp.Or(checkLabels(tags, tags, len(names)), checkStarts(starts, len(tags))); err != nil || !MarksSpans(names) {
		return "", err
	}
	spanCount := 0
	schemes := []Scheme{IOB2, IOB1, IOE2, IOE1, BIOES, BILOU, BMES}
	violationCounts := make([]int, len(schemes))
	for t, position := range iterateSpanTokens(tags, starts, names) {
		if position.first {
			spanCount++
		}
		for k, s := range schemes {
			if s.getPrefix(position) != parsePrefix(names[tags[t]]) {
				violationCounts[k]++
			}
		}
	}
	if minViolations := slices.Min(violationCounts); minViolations <= max(spanCount/10, 1) {
		return schemes[slices.Index(violationCounts, minViolations)], nil
	}
	return "", nil
}

// Mend repairs, in place, the tags that violate the scheme, so that they encode the same spans and conform to it.
// It returns names followed by any new tag names that this requires, and the indices of the changed tags.
// The arguments must be valid input for FindScheme.
func (s Scheme) Mend(tags, starts []int, names []string) (allNames []string, changed []int) {
	allNames = slices.Clip(names)
	for t, position := range iterateSpanTokens(slices.Clone(tags), starts, names) {
		if prefix, name := s.getPrefix(position), names[tags[t]]; s != "" && prefix != parsePrefix(name) {
			name = string(prefix|name[0]&caseBit) + name[1:]
			tags[t] = slices.Index(allNames, name)
			if tags[t] < 0 {
				tags[t] = len(allNames)
				allNames = append(allNames, name)
			}
			changed = append(changed, t)
		}
	}
	return allNames, changed
}

// Allowed returns the scheme's transition constraint, in the form that chain.Options takes: it reports whether tag to
// may follow tag from. A negative tag stands for the start or the end of the sequence. For the empty scheme it returns nil.
func (s Scheme) Allowed(names []string) func(from, to int) bool {
	if s == "" {
		return nil
	}
	parseTagID := func(tag int) parsedTag {
		if tag < 0 {
			return parsedTag{}
		}
		return parseTag(names[tag])
	}
	return func(from, to int) bool {
		a, b := parseTagID(from), parseTagID(to)
		switch s {
		case IOB2:
			return !b.isContinuation() || a.isContinuedBy(b)
		case IOB1:
			return b.role != begin || a.hasSameKind(b)
		case IOE2:
			return !a.isOpen() || a.isContinuedBy(b)
		case IOE1:
			return a.role != end || a.hasSameKind(b)
		}
		return !a.isOpen() && !b.isContinuation() || a.isContinuedBy(b)
	}
}

// spanPosition is a token's position in its span, and whether the adjacent tokens are in spans of the same kind.
type spanPosition struct{ first, last, followsSameKind, precedesSameKind bool }

// iterateSpanTokens yields the index and the position of each token that is in a span.
func iterateSpanTokens(tags, starts []int, names []string) iter.Seq2[int, spanPosition] {
	return func(yield func(int, spanPosition) bool) {
		for s, to := range starts[1:] {
			var previous parsedTag
			for t := starts[s]; t < to; t++ {
				current, next := parseTag(names[tags[t]]), parsedTag{}
				if t+1 < to {
					next = parseTag(names[tags[t+1]])
				}
				position := spanPosition{!previous.isContinuedBy(current), !current.isContinuedBy(next), previous.hasSameKind(current), current.hasSameKind(next)}
				if current.role != outside && !yield(t, position) {
					return
				}
				previous = current
			}
		}
	}
}

// getPrefix returns the scheme's tag prefix for a token at position.
func (s Scheme) getPrefix(position spanPosition) byte {
	prefixes := "IBES" // for an inner token, the first, the last, and a single-token span
	switch s {
	case IOB2, IOB1:
		position.first, position.last = position.first && (s == IOB2 || position.followsSameKind), false
	case IOE2, IOE1:
		position.first, position.last = false, position.last && (s == IOE2 || position.precedesSameKind)
	case BILOU:
		prefixes = "IBLU"
	case BMES:
		prefixes = "MBES"
	}
	switch {
	case position.first && position.last:
		return prefixes[3]
	case position.last:
		return prefixes[2]
	case position.first:
		return prefixes[1]
	}
	return prefixes[0]
}
