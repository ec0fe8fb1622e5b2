package format

import (
	"strings"
	"testing"

	"github.com/hinge/hinge/model/forest"
)

func readLabelledPairs(in *Input) (*Pairs, error) { return ReadPairs(in, Options{Labelled: true}) }

const pairsSample = `+1 1:0.5 # first tale 1 2
-1 2:1 # b left/9 Zoë
0 1:2 3:1 #first tale 3 1
1.0 3:4 # first tale	4  02
`

func TestPairs(t *testing.T) {
	p, err := parse(t, readLabelledPairs, pairsSample)
	if err != nil {
		t.Fatal(err)
	}
	equal(t, "names", p.Names, []string{"first tale", "b"})
	equal(t, "items", p.Items, [][]string{{"1", "2", "3", "4"}, {"left/9", "Zoë"}})
	equal(t, "clusters", p.Clusters, [][]int{{0, 0, 1, 0}, {0, 1}})
	equal(t, "rows", p.Rows, [][]int{{0, 2, 3}, {1}})
	equal(t, "pairs", p.Graphs[0].Pairs, []forest.Pair{{I: 0, J: 1}, {I: 2, J: 0}, {I: 3, J: 1}})

	var text strings.Builder
	for i, g := range p.Graphs {
		equal(t, "writing", WritePairs(&text, p.Names[i], g, p.Clusters[i]), nil)
	}
	equal(t, "written", text.String(), "+1 1:0.5 # first_tale 1 2\n-1 1:2 3:1 # first_tale 3 1\n+1 3:4 # first_tale 4 2\n-1 2:1 # b 1 2\n")
}

func TestPairsErrors(t *testing.T) {
	parseFails(t, readLabelledPairs, map[string]string{
		"1 1:1\n":                            `line 1: the comment is "", want "# document i j"`,
		"1 1:1 # d 1 2\n1 # 1 3\n":           "line 2: the comment",
		"1 1:1 # d 2 2\n":                    "two different items",
		"2 1:1 # d 1 2\n":                    `the label is "2"`,
		"1 # d 1 2\n-1 # d 1 3\n1 # d 2 3\n": "line 2: the label parts two items",
	})
}

func FuzzPairs(f *testing.F) {
	f.Add(pairsSample)
	f.Fuzz(func(t *testing.T, content string) {
		p, err := parse(t, readLabelledPairs, content)
		if err != nil {
			return
		}
		for i, g := range p.Graphs {
			var text strings.Builder
			equal(t, "writing", WritePairs(&text, "d", g, p.Clusters[i]), nil)
			again, err := parse(t, readLabelledPairs, text.String())
			if err != nil {
				t.Fatalf("%q: %v", text.String(), err)
			}
			equal(t, "pairs", again.Graphs[0].Pairs, g.Pairs)
			equal(t, "clusters", again.Clusters[0], p.Clusters[i])
		}
	})
}
