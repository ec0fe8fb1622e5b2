package main

import (
	"sort"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/hinge/hinge/format"
)

// mention holds the attributes from which pair features are computed. They are derived from the words alone, with no parser.
type mention struct {
	start, end, sentence int
	// text and head are in lower case. A pronoun's head is its subject form.
	text, head string
	// kind is "name", "noun", or for a pronoun its head.
	kind string
	// gender is "m", "f", "plural", or empty if unknown.
	gender     string
	title      string
	determiner string
	names      []string
	// previousWord and nextWord are the adjacent words, in lower case.
	previousWord, nextWord string
	// quoteCount is the number of quotation marks before the mention, so it is odd inside a quotation.
	quoteCount int
}

// buildCanonicalFormMap maps each word of each space-separated list to the first word of that list.
func buildCanonicalFormMap(lists ...string) map[string]string {
	canonicalForms := map[string]string{}
	for _, list := range lists {
		words := strings.Fields(list)
		for _, word := range words {
			canonicalForms[word] = words[0]
		}
	}
	return canonicalForms
}

var (
	pronouns = buildCanonicalFormMap("i me my mine myself", "we us our ours ourselves", "you your yours yourself yourselves thou thee thy ye",
		"he him his himself", "she her hers herself", "it its itself", "they them their theirs themselves 'em")
	genders = buildCanonicalFormMap(
		"m he mr mr. sir lord master man boy father son brother husband uncle gentleman king captain fellow lad",
		"f she mrs mrs. miss lady madame woman girl mother daughter sister wife aunt queen widow maid",
		"plural we they men women people children")
	titles = buildCanonicalFormMap("mr mr.", "mrs mrs.", "miss", "sir", "lord", "lady", "dr dr.", "captain", "madame", "aunt", "uncle")
	// postmodifierStarts holds the words that start a modifier after the head of a noun phrase.
	postmodifierStarts = buildCanonicalFormMap("of in on at with for from to by who whom whose which that where , -- — (")
	speechVerbs        = buildCanonicalFormMap("said cried replied asked answered returned exclaimed continued added observed says")
	determiners        = buildCanonicalFormMap("the", "a an", "this these", "that those", "his her their my our your its", "some any no every all")
)

// describeMentions returns the attributes of each mention of d.
func describeMentions(d format.Document) []mention {
	quoteCounts := make([]int, len(d.Words)+1)
	for i, word := range d.Words {
		quoteCounts[i+1] = quoteCounts[i]
		insideQuote := quoteCounts[i]%2 == 1
		if word == `"` || word == "“" && !insideQuote || word == "”" && insideQuote {
			quoteCounts[i+1]++
		}
	}
	mentions := make([]mention, len(d.Mentions))
	for i, span := range d.Mentions {
		m := describeWords(d.Words[span.Start:span.End])
		m.start, m.end, m.quoteCount = span.Start, span.End, quoteCounts[span.Start]
		m.sentence = sort.SearchInts(d.Sentences, span.Start+1)
		m.previousWord, m.nextWord = getLowercaseWord(d.Words, span.Start-1), getLowercaseWord(d.Words, span.End)
		mentions[i] = m
	}
	return mentions
}

// getLowercaseWord returns words[i] in lower case, or "" if i is out of range.
func getLowercaseWord(words []string, i int) string {
	if i < 0 || i >= len(words) {
		return ""
	}
	return strings.ToLower(words[i])
}

// describeWords returns the attributes that depend only on the words of the mention itself.
func describeWords(words []string) mention {
	m := mention{text: strings.ToLower(strings.Join(words, " ")), kind: "noun"}
	if pronoun := pronouns[m.text]; pronoun != "" {
		m.head, m.kind, m.gender = pronoun, pronoun, genders[pronoun]
		return m
	}
	m.determiner = determiners[strings.ToLower(words[0])]
	for i, word := range words {
		lower := strings.ToLower(word)
		if i > 0 && postmodifierStarts[lower] != "" {
			break
		}
		m.head, m.kind = lower, "noun"
		initial, _ := utf8.DecodeRuneInString(word)
		switch {
		case titles[lower] != "":
			m.title = titles[lower]
		case unicode.IsUpper(initial) && determiners[lower] == "":
			m.kind, m.names = "name", append(m.names, lower)
		}
	}
	switch {
	case genders[m.head] != "":
		m.gender = genders[m.head]
	case m.title != "":
		m.gender = genders[m.title]
	case m.kind == "noun" && strings.HasSuffix(m.head, "s") && !strings.HasSuffix(m.head, "ss"):
		m.gender = "plural"
	}
	return m
}
