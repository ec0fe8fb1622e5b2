package main

import (
	"slices"
	"strings"
	"testing"

	"github.com/hinge/hinge/format"
)

func TestOutputReadsBackWithOutermostSpans(t *testing.T) {
	document := format.Document{
		Words:     []string{"Her", "aunt", "said", ":", "Emma"},
		Sentences: []int{0, 4, 5},
		Mentions:  []format.Mention{{Start: 0, End: 2}, {Start: 0, End: 1}, {Start: 4, End: 5}},
	}
	var text strings.Builder
	if err := writeDocument(&text, document); err != nil {
		t.Fatal(err)
	}
	in, err := format.NewInput("tags", strings.NewReader(text.String()))
	if err != nil {
		t.Fatal(err)
	}
	data, err := format.ReadColumns(in, format.Options{Labelled: true})
	if err != nil {
		t.Fatal(err)
	}
	if !slices.Equal(data.Labels, []string{"B", "I", "O", "O", "B"}) || !slices.Equal(data.Groups(), document.Sentences) {
		t.Errorf("tags %v in sequences %v", data.Labels, data.Groups())
	}
	if words := slices.Concat(data.Tokens.Inputs...); !slices.Equal(words, document.Words) {
		t.Errorf("words %q", words)
	}
}
