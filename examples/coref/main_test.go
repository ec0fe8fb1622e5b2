package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hinge/hinge/format"
)

// writeTestDocuments writes a CoNLL file in which each pronoun refers to the name of the same gender, which string match
// cannot resolve. It returns the path in a one-element slice.
func writeTestDocuments(t *testing.T) []string {
	var text strings.Builder
	for range 10 {
		text.WriteString("#begin document\n")
		for _, word := range []string{"Mr. (1", "Ash 1)", "met -", "Miss (2", "Oak 2)", "and -", "he (1)", "thanked -", "her (2)"} {
			fmt.Fprintf(&text, "tale 0 0 %s\n", word)
		}
	}
	path := filepath.Join(t.TempDir(), "tales.conll")
	if err := os.WriteFile(path, []byte(text.String()), 0o600); err != nil {
		t.Fatal(err)
	}
	return []string{path}
}

func TestComparison(t *testing.T) {
	var out strings.Builder
	if err := runComparison(t.Context(), &out, writeTestDocuments(t), settings{}); err != nil {
		t.Fatal(err)
	}
	lines := strings.Split(out.String(), "\n")
	if !strings.HasSuffix(lines[2], "0.000  0.667  0.333    0.000") || !strings.HasSuffix(lines[4], "1.000  1.000  1.000    1.000") {
		t.Errorf("got the table below, expected mean F1 0.333 for string match and 1.000 for the latent forest\n%s", out.String())
	}
}

func TestPairFilesRoundTrip(t *testing.T) {
	directory := t.TempDir()
	if err := runComparison(t.Context(), nil, writeTestDocuments(t), settings{pairsDirectory: directory}); err != nil {
		t.Fatal(err)
	}
	pairs, err := format.ReadFile(filepath.Join(directory, "test.pairs"), func(in *format.Input) (*format.Pairs, error) {
		return format.ReadPairs(in, format.Options{Labelled: true})
	})
	if err != nil {
		t.Fatal(err)
	}
	if actual := fmt.Sprint(pairs.Clusters); actual != "[[0 1 0 1] [0 1 0 1]]" {
		t.Errorf("got clusters %s, expected [[0 1 0 1] [0 1 0 1]]", actual)
	}
}
