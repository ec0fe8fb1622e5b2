package main

import (
	"math/bits"
	"slices"
	"strconv"

	"github.com/hinge/hinge/kernels"
	"github.com/hinge/hinge/model/forest"
)

// A mention's candidate antecedents are the candidateWindow preceding mentions, and the nearest maxDistantMatches earlier
// ones with the same head or a common name. The number of pairs is therefore linear in the number of mentions.
const candidateWindow, maxDistantMatches = 20, 20

// vocabulary maps features to column indices. Test documents may add entries: the models ignore unknown columns.
type vocabulary map[feature]int32

// feature is a name and value for a pair, optionally conjoined with the kinds of its earlier and later mentions.
type feature struct{ earlier, later, name, value string }

// buildGraph returns the candidate pairs of mentions, or every pair if allPairs is set, with their feature rows.
func (v vocabulary) buildGraph(mentions []mention, allPairs bool) forest.Graph {
	g := forest.Graph{Items: len(mentions), Sparse: kernels.Sparse{Start: []int{0}}}
	for j := range mentions {
		distantMatchCount := 0
		for i := j - 1; i >= 0 && distantMatchCount < maxDistantMatches; i-- {
			if j-i > candidateWindow && !allPairs {
				if mentions[i].head != mentions[j].head && !hasCommonName(&mentions[i], &mentions[j]) {
					continue
				}
				distantMatchCount++
			}
			g.Pairs = append(g.Pairs, forest.Pair{I: int32(i), J: int32(j)})
			v.addRow(&g.Sparse, mentions, i, j)
		}
	}
	g.Sparse.Cols = len(v)
	return g
}

// addRow appends the binary feature row of the pair (i, j) to rows, and adds new features to v.
func (v vocabulary) addRow(rows *kernels.Sparse, mentions []mention, i, j int) {
	addFeature := func(f feature) {
		column, exists := v[f]
		if !exists {
			column = int32(len(v))
			v[f] = column
		}
		rows.Index, rows.Value = append(rows.Index, column), append(rows.Value, 1)
	}
	extractPairFeatures(mentions, i, j, func(name, value string) {
		addFeature(feature{name: name, value: value})
		addFeature(feature{mentions[i].kind, mentions[j].kind, name, value})
	})
	slices.Sort(rows.Index[rows.Start[len(rows.Start)-1]:])
	rows.Start = append(rows.Start, len(rows.Index))
}

// extractPairFeatures calls emit for each feature of mention i and the later mention j.
func extractPairFeatures(mentions []mention, i, j int, emit func(name, value string)) {
	a, b := &mentions[i], &mentions[j]
	emitIf := func(name string, condition bool) {
		if condition {
			emit(name, "")
		}
	}
	emit("mentions apart", formatLogBucket(j-i))
	emit("sentences apart", formatLogBucket(b.sentence-a.sentence))
	emit("speech", classifyQuotation(a, b))
	emit("genders", a.gender+"/"+b.gender)
	emit("competing mentions between", formatLogBucket(countCompetingMentions(mentions[max(i+1, j-candidateWindow):j], b)))
	if b.determiner != "" {
		emit("later determiner", b.determiner)
	}
	if b.start == a.end+1 {
		emit("separated by", a.nextWord+"/"+b.determiner)
	}
	if a.isSpeaker() && b.quoteCount%2 == 1 || b.isSpeaker() && a.quoteCount%2 == 1 {
		emitIf("speaker and speech", b.quoteCount-a.quoteCount == 1 && b.sentence-a.sentence <= 1)
	}
	emitIf("both speak", a.isSpeaker() && b.isSpeaker())
	emitIf("same text", a.text == b.text)
	emitIf("same head", a.head == b.head)
	if a.head == b.head {
		emit("same head, speech", classifyQuotation(a, b))
	}
	emitIf("shared name", hasCommonName(a, b))
	emitIf("other title", a.title != b.title && a.title != "" && b.title != "")
	emitIf("other first name", len(a.names) > 1 && len(b.names) > 1 && a.names[0] != b.names[0])
	emitIf("nested", b.start < a.end)
	emitIf("earlier is nested", i > 0 && a.end <= mentions[i-1].end)
	emitIf("earlier is first in its sentence", i == 0 || mentions[i-1].sentence < a.sentence)
}

// isSpeaker reports whether m is outside quotation marks and adjacent to a speech verb.
func (m *mention) isSpeaker() bool {
	return m.quoteCount%2 == 0 && (speechVerbs[m.previousWord] != "" || speechVerbs[m.nextWord] != "")
}

// formatLogBucket returns the bit length of n as a feature value, which buckets n logarithmically.
func formatLogBucket(n int) string { return strconv.Itoa(bits.Len(uint(n))) }

func hasCommonName(a, b *mention) bool {
	return slices.ContainsFunc(a.names, func(name string) bool { return slices.Contains(b.names, name) })
}

// countCompetingMentions returns the number of mentions in between that are plausible antecedents of m.
func countCompetingMentions(between []mention, m *mention) int {
	count := 0
	for i := range between {
		other := &between[i]
		if other.head == m.head || other.gender == m.gender && m.gender != "" || other.gender == "" && other.kind == "name" {
			count++
		}
	}
	return count
}

// classifyQuotation returns a feature value that encodes which of a and b are quoted and, if both are, their distance in quotations.
func classifyQuotation(a, b *mention) string {
	switch aSpoken, bSpoken := a.quoteCount%2 == 1, b.quoteCount%2 == 1; {
	case aSpoken && bSpoken:
		return "quotes apart " + strconv.Itoa(min((b.quoteCount-a.quoteCount)/2, 3))
	case aSpoken:
		return "earlier"
	case bSpoken:
		return "later"
	}
	return "neither"
}
