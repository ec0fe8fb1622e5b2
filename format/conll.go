package format

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// Document is a text with its coreference annotation.
type Document struct {
	Name  string
	Words []string
	// Sentences holds the first word of each sentence, and then the number of words.
	Sentences []int
	// Mentions are ordered by their first word, and the longer first.
	Mentions []Mention
}

// Mention says that Words[Start:End] refer to an entity.
type Mention struct{ Start, End, Entity int }

// ReadCoNLL reads the columns of the CoNLL-2012 task: document, part, word number, word, any others, and last
// the mentions that open and close at the word, as in "(3|(7)". Columns are parted by tabs or else by spaces.
// Empty lines end sentences, and "#begin document" and "#end document" bound documents.
func ReadCoNLL(in *Input) ([]Document, error) {
	r := conllReader{in: in, open: map[int][]openMention{}}
	lines := in.Lines()
	for lines.Next() {
		line := string(lines.Bytes())
		trimmed := strings.TrimSpace(line)
		comment, isComment := strings.CutPrefix(trimmed, "#")
		switch comment = strings.TrimSpace(comment); {
		case trimmed == "":
			r.endSentence()
		case !isComment:
			if err := r.word(line, lines.Number()); err != nil {
				return nil, lines.Errorf("%w", err)
			}
		case hasPrefixFold(comment, "begin document"), hasPrefixFold(comment, "end document"):
			if err := r.endDocument(); err != nil {
				return nil, err
			}
			if hasPrefixFold(comment, "begin") {
				r.Name = strings.TrimSpace(comment[len("begin document"):])
			}
		}
	}
	if err := cmp.Or(lines.Err(), r.endDocument()); err != nil {
		return nil, err
	}
	if len(r.done) == 0 {
		return nil, in.Errorf("the file has no words")
	}
	return r.done, nil
}

type conllReader struct {
	Document
	in   *Input
	done []Document
	open map[int][]openMention // by entity, innermost last
}

type openMention struct{ start, line int }

func (r *conllReader) word(line string, number int) error {
	const numberColumn, wordColumn = 2, 3
	columns := strings.Split(line, "\t")
	if len(columns) <= wordColumn+1 {
		columns = strings.Fields(line)
	}
	if len(columns) <= wordColumn+1 || !isDigits(strings.TrimSpace(columns[numberColumn])) {
		return fmt.Errorf("%s is not the columns document, part, word number, word, ..., coreference", excerpt(line))
	}
	if len(r.Sentences) == 0 {
		r.Sentences = []int{0}
	}
	r.Words = append(r.Words, strings.Clone(strings.TrimSpace(columns[wordColumn])))

	// An empty last column looks like a stray tab, so the last one that holds anything decides.
	for _, column := range slices.Backward(columns[wordColumn+1:]) {
		switch column = strings.TrimSpace(column); column {
		case "":
		case "-", "_", "*":
			return nil
		default:
			if line[len(line)-1] == '\t' && !strings.ContainsAny(column, "0123456789") {
				return nil
			}
			return r.brackets(column, number)
		}
	}
	return nil
}

// partBrackets leaves a blank between brackets, with or without a bar there.
var partBrackets = strings.NewReplacer("|", " ", "(", " (", ")", ") ")

func (r *conllReader) brackets(column string, line int) error {
	for bracket := range strings.FieldsSeq(partBrackets.Replace(column)) {
		digits, opens := strings.CutPrefix(bracket, "(")
		digits, closes := strings.CutSuffix(digits, ")")
		entity, err := strconv.Atoi(digits)
		if err != nil || !opens && !closes {
			return fmt.Errorf("the last column, %s, is not coreference such as \"(3\", \"3)\", \"(3)|(7\" or \"-\"", excerpt(column))
		}
		stack := r.open[entity]
		if opens {
			stack = append(stack, openMention{start: len(r.Words) - 1, line: line})
		}
		if closes {
			if len(stack) == 0 {
				return fmt.Errorf("a mention of entity %d closes, but none is open", entity)
			}
			r.Mentions = append(r.Mentions, Mention{Start: stack[len(stack)-1].start, End: len(r.Words), Entity: entity})
			stack = stack[:len(stack)-1]
		}
		r.open[entity] = stack
	}
	return nil
}

func (r *conllReader) endSentence() {
	if len(r.Sentences) > 0 && r.Sentences[len(r.Sentences)-1] < len(r.Words) {
		r.Sentences = append(r.Sentences, len(r.Words))
	}
}

func (r *conllReader) endDocument() error {
	var unclosed []int
	for _, stack := range r.open {
		if len(stack) > 0 {
			unclosed = append(unclosed, stack[0].line)
		}
	}
	if len(unclosed) > 0 {
		return r.in.LineErrorf(slices.Min(unclosed), "a mention opens here and never closes")
	}
	r.endSentence()
	slices.SortStableFunc(r.Mentions, func(a, b Mention) int {
		return cmp.Or(cmp.Compare(a.Start, b.Start), cmp.Compare(b.End, a.End))
	})
	if len(r.Words) > 0 {
		r.done = append(r.done, r.Document)
	}
	r.Document, r.open = Document{}, map[int][]openMention{}
	return nil
}
