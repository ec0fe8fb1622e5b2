package score

import (
	"fmt"
	"maps"
	"slices"

	"github.com/hinge/hinge/kernels"
)

// Span is the token range [From, To) of one sequence. Kind is empty for tags without one, such as B and I.
type Span struct {
	Kind     string
	From, To int
}

// role is the position in a span that a tag's prefix encodes.
type role uint8

const (
	outside role = iota
	begin
	inside
	end
	single
)

// parsedTag is a tag name split into its role and its span kind.
type parsedTag struct {
	role role
	kind string
}

// parseTag parses a one-letter prefix, alone or followed by a hyphen or an underscore and a kind.
// Any other name has the role outside.
func parseTag(name string) parsedTag {
	if name == "" || len(name) > 1 && name[1] != '-' && name[1] != '_' {
		return parsedTag{}
	}
	kind := name[min(2, len(name)):]
	switch parsePrefix(name) {
	case 'B':
		return parsedTag{begin, kind}
	case 'I', 'M':
		return parsedTag{inside, kind}
	case 'E', 'L':
		return parsedTag{end, kind}
	case 'S', 'U':
		return parsedTag{single, kind}
	}
	return parsedTag{}
}

// caseBit is the bit that distinguishes a lower-case ASCII letter from an upper-case one.
const caseBit = 'a' - 'A'

// parsePrefix returns the first letter of name, in upper case if a kind follows. Without a kind, b and i are more
// likely to be ordinary labels.
func parsePrefix(name string) byte {
	if len(name) > 2 {
		return name[0] &^ caseBit
	}
	return name[0]
}

// isOpen reports whether the span may continue after this tag.
func (m parsedTag) isOpen() bool { return m.role == begin || m.role == inside }

// isContinuation reports whether this tag may continue a span.
func (m parsedTag) isContinuation() bool { return m.role == inside || m.role == end }

// hasSameKind reports whether both tags are in spans of the same kind.
func (m parsedTag) hasSameKind(next parsedTag) bool {
	return m.role != outside && next.role != outside && m.kind == next.kind
}

// isContinuedBy reports whether both tags are in the same span.
func (m parsedTag) isContinuedBy(next parsedTag) bool {
	return m.isOpen() && next.isContinuation() && m.kind == next.kind
}

// MarksSpans reports whether names are the tags of a Scheme. A minority of other names is allowed; they count as O.
func MarksSpans(names []string) bool {
	spanTagCount, otherCount, hasKind := 0, 0, false
	for _, name := range names {
		if m := parseTag(name); m.role != outside {
			spanTagCount++
			hasKind = hasKind || m.kind != ""
		} else if name != "O" && name != "o" {
			otherCount++
		}
	}
	hasName := func(name string) bool { return slices.Contains(names, name) }
	return spanTagCount > otherCount && (hasKind || hasName("B") && otherCount == 0 || hasName("I") && hasName("O"))
}

// AppendSpans appends the spans that one sequence's tags encode, in any Scheme. The tags are indices into names.
// As in conlleval, a tag that cannot continue the preceding span begins a new one.
func AppendSpans(dst []Span, tags []int, names []string) []Span {
	var previous parsedTag
	for t, tag := range tags {
		current := parseTag(names[tag])
		if previous.isContinuedBy(current) {
			dst[len(dst)-1].To++
		} else if current.role != outside {
			dst = append(dst, Span{current.kind, t, t + 1})
		}
		previous = current
	}
	return dst
}

// Spans compares predicted spans with true spans, for each kind in alphabetical order. Sequence s is the index range
// [starts[s], starts[s+1]). A predicted span is correct if its kind and both boundaries match a true span.
func Spans(truth, predicted, starts []int, names []string) (Report, error) {
	if err := checkLabels(truth, predicted, len(names)); err != nil {
		return Report{}, err
	}
	if err := checkStarts(starts, len(truth)); err != nil {
		return Report{}, err
	}
	countsByKind := map[string]*Counts{}
	getCounts := func(span Span) *Counts {
		if countsByKind[span.Kind] == nil {
			countsByKind[span.Kind] = &Counts{Name: span.Kind}
		}
		return countsByKind[span.Kind]
	}
	var trueSpans, predictedSpans []Span
	for s, to := range starts[1:] {
		trueSpans = AppendSpans(trueSpans[:0], truth[starts[s]:to], names)
		predictedSpans = AppendSpans(predictedSpans[:0], predicted[starts[s]:to], names)
		for _, span := range trueSpans {
			getCounts(span).True++
		}
		for _, span := range predictedSpans {
			getCounts(span).Predicted++
			index, ok := slices.BinarySearchFunc(trueSpans, span, func(a, b Span) int { return a.From - b.From })
			if ok && trueSpans[index] == span {
				getCounts(span).Correct++
			}
		}
	}
	var counts []Counts
	for _, kind := range slices.Sorted(maps.Keys(countsByKind)) {
		counts = append(counts, *countsByKind[kind])
	}
	return newReport(counts), nil
}

func checkStarts(starts []int, tagCount int) error {
	if len(starts) == 0 || starts[0] != 0 || starts[len(starts)-1] != tagCount || !slices.IsSorted(starts) {
		return fmt.Errorf("score: %w: starts must be non-decreasing from 0 to the tag count, %d", kernels.ErrShape, tagCount)
	}
	return nil
}
