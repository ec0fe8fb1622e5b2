// Mentions turns CoNLL coreference files, such as LitBank's, into data for a tagger of mention spans.
// It writes a word and its tag on each line, with BIO tags for the outermost mentions.
//
//	go run ./examples/mentions train/*.conll > train.txt
//	go run ./examples/mentions test/*.conll > test.txt
//	hinge train chain train.txt -o mentions.hinge
//	hinge eval mentions.hinge test.txt
package main

import (
	"bufio"
	"fmt"
	"io"
	"log"
	"os"
	"slices"
	"strings"

	"github.com/hinge/hinge/format"
)

func main() {
	log.SetFlags(0)
	if len(os.Args) < 2 {
		log.Fatal("usage: mentions FILE.conll... > DATA.txt")
	}
	out := bufio.NewWriter(os.Stdout)
	for _, path := range os.Args[1:] {
		documents, err := format.ReadFile(path, format.ReadCoNLL)
		if err != nil {
			log.Fatal(err)
		}
		for _, document := range documents {
			if err := writeDocument(out, document); err != nil {
				log.Fatal(err)
			}
		}
	}
	if err := out.Flush(); err != nil {
		log.Fatal(err)
	}
}

// writeDocument writes a line with the word and the tag for each token, and an empty line after each sentence.
func writeDocument(out io.Writer, document format.Document) error {
	tags := tagOutermostMentions(document)
	var text strings.Builder
	for s, end := range document.Sentences[1:] {
		start := document.Sentences[s]
		if start < end && tags[start] == "I" { // a mention that continues from the previous sentence
			tags[start] = "B"
		}
		for t := start; t < end; t++ {
			fmt.Fprintf(&text, "%s\t%s\n", document.Words[t], tags[t])
		}
		text.WriteString("\n")
	}
	_, err := io.WriteString(out, text.String())
	return err
}

// tagOutermostMentions returns a BIO tag for each word. It skips mentions that start inside an earlier one.
func tagOutermostMentions(document format.Document) []string {
	tags := slices.Repeat([]string{"O"}, len(document.Words))
	coveredEnd := 0
	for _, mention := range document.Mentions {
		if mention.Start < coveredEnd {
			continue
		}
		tags[mention.Start] = "B"
		for t := mention.Start + 1; t < mention.End; t++ {
			tags[t] = "I"
		}
		coveredEnd = mention.End
	}
	return tags
}
