package format

import (
	"errors"
	"strings"
	"testing"
)

// parse runs a reader that takes no options, and holds any error to the package's promise.
func parse[T any](t *testing.T, read func(*Input) (T, error), content string) (result T, err error) {
	t.Helper()
	in, err := NewInput("f", strings.NewReader(content))
	if err == nil {
		result, err = read(in)
	}
	if _, ok := errors.AsType[*Error](err); err != nil && (!ok || strings.Contains(err.Error(), "\n")) {
		t.Fatalf("not a one-line Error: %v", err)
	}
	return result, err
}

func parseFails[T any](t *testing.T, read func(*Input) (T, error), messages map[string]string) {
	t.Helper()
	for content, message := range messages {
		if _, err := parse(t, read, content); err == nil || !strings.Contains(err.Error(), message) {
			t.Errorf("%q: got %v, want an error with %q", content, err, message)
		}
	}
}

const conllSample = `#begin document (tale); part 0
tale 0 0 Her x (1|(0)
tale 0 1 cat x 1)
tale 0 2 ( x -

tale 0 0 # x (1|(1
tale 0 1 one x 1)
tale 0 2 slept x 1)
#end document
#begin document (next); part 0
next 0 0 It x (0)
#end document
`

func TestCoNLL(t *testing.T) {
	want := []Document{
		{
			Name: "(tale); part 0", Words: []string{"Her", "cat", "(", "#", "one", "slept"}, Sentences: []int{0, 3, 6},
			Mentions: []Mention{{0, 2, 1}, {0, 1, 0}, {3, 6, 1}, {3, 5, 1}},
		},
		{Name: "(next); part 0", Words: []string{"It"}, Sentences: []int{0, 1}, Mentions: []Mention{{0, 1, 0}}},
	}
	tabs := strings.NewReplacer("begin document (tale); part 0", "begin document (tale); part 0",
		"begin document (next); part 0", "begin document (next); part 0", "end document", "end document", " -", "\t", " ", "\t")
	for _, content := range []string{
		conllSample,
		"\ufeff" + strings.ReplaceAll(conllSample, "\n", " \r\n"),
		strings.ReplaceAll(conllSample, "#end document\n", ""),
		tabs.Replace(conllSample),
		strings.ReplaceAll(tabs.Replace(conllSample), "\n", "\t\t\n"),
	} {
		got, err := parse(t, ReadCoNLL, content)
		equal(t, content, err, nil)
		equal(t, content, got, want)
	}
}

func TestCoNLLErrors(t *testing.T) {
	parseFails(t, ReadCoNLL, map[string]string{
		"":                                 "no words",
		"The DT B-NP O\n":                  "line 1: \"The DT B-NP O\" is not the columns",
		"d 0 0 a -\nd 0 1 b (2\nd 0 2 c -": "line 2: a mention opens here and never closes",
		"d 0 0 a 2)\n":                     "line 1: a mention of entity 2 closes",
		"d 0 0 a NN\n":                     `"NN", is not coreference`,
	})
}

func FuzzCoNLL(f *testing.F) {
	f.Add(conllSample)
	f.Fuzz(func(t *testing.T, content string) {
		documents, _ := parse(t, ReadCoNLL, content)
		for _, d := range documents {
			if d.Sentences[0] != 0 || d.Sentences[len(d.Sentences)-1] != len(d.Words) {
				t.Fatalf("sentences %v for %d words", d.Sentences, len(d.Words))
			}
			for _, m := range d.Mentions {
				if m.Start < 0 || m.Start >= m.End || m.End > len(d.Words) {
					t.Fatalf("mention %v of %d words", m, len(d.Words))
				}
			}
		}
	})
}

func TestCoNLLNeedsNoBars(t *testing.T) {
	in, _ := NewInput("f", strings.NewReader("d 0 0 a (1\nd 0 1 b (2)(3\nd 0 2 c 3)1)\n"))
	documents, err := ReadCoNLL(in)
	if err != nil {
		t.Fatal(err)
	}
	equal(t, "mentions", documents[0].Mentions, []Mention{{0, 3, 1}, {1, 3, 3}, {1, 2, 2}})
}
