package score_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/hinge/hinge/model/score"
)

func ExampleAppendSpans() {
	names := []string{"O", "B-PER", "I-PER", "I-LOC"}
	fmt.Println(score.AppendSpans(nil, []int{1, 2, 0, 3}, names))
	// Output: [{PER 0 2} {LOC 3 4}]
}

// encodeTags returns the tag ids of the whitespace-separated tag names in text, and the names by id.
func encodeTags(text string) (tags []int, names []string) {
	for name := range strings.FieldsSeq(text) {
		if !slices.Contains(names, name) {
			names = append(names, name)
		}
		tags = append(tags, slices.Index(names, name))
	}
	return tags, names
}

var tagsByScheme = map[score.Scheme]string{
	score.IOB2:  "B-a I-a I-a B-a O B-a B-x-y I-x-y",
	score.IOB1:  "I-a I-a I-a B-a O I-a I-x-y I-x-y",
	score.IOE2:  "I-a I-a E-a E-a O E-a I-x-y E-x-y",
	score.IOE1:  "I-a I-a E-a I-a O I-a I-x-y I-x-y",
	score.BIOES: "B-a I-a E-a S-a O S-a B-x-y E-x-y",
	score.BILOU: "B-a I-a L-a U-a O U-a B-x-y L-x-y",
	score.BMES:  "B_a M_a E_a S_a O S_a B_x-y E_x-y",
}

func TestEverySchemeIsDetectedAndDecoded(t *testing.T) {
	expected := []score.Span{{"a", 0, 3}, {"a", 3, 4}, {"a", 5, 6}, {"x-y", 6, 8}}
	for scheme, text := range tagsByScheme {
		tags, names := encodeTags(text)
		found, err := score.FindScheme(tags, []int{0, len(tags)}, names)
		if spans := score.AppendSpans(nil, tags, names); err != nil || found != scheme || !slices.Equal(spans, expected) {
			t.Errorf("%s: found %q with spans %v and error %v", scheme, found, spans, err)
		}
	}
	for _, text := range []string{"NN VB IN", "A B C D E I", "S M L", "B-movie drama comedy", "B E E B E E E B B E E E"} {
		tags, names := encodeTags(text)
		if found, err := score.FindScheme(tags, []int{0, len(tags)}, names); found != "" || err != nil {
			t.Errorf("%s: found %q and error %v", text, found, err)
		}
	}
}

// Mend must preserve the spans of any tag sequence, and change exactly the sequences that the constraints forbid.
func TestRepairMatchesTransitionConstraints(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 0))
	for scheme, text := range tagsByScheme {
		_, names := encodeTags(text)
		for range 200 {
			tags := make([]int, rng.IntN(5))
			for i := range tags {
				tags[i] = rng.IntN(len(names))
			}
			satisfiesConstraints := func(names []string) bool {
				path := slices.Concat([]int{-1}, tags, []int{-1})
				for i, to := range path[1:] {
					if !scheme.Allowed(names)(path[i], to) {
						return false
					}
				}
				return true
			}
			expectedSpans, wasValid := score.AppendSpans(nil, tags, names), satisfiesConstraints(names)
			allNames, changed := scheme.Mend(tags, []int{0, len(tags)}, names)
			if !slices.Equal(score.AppendSpans(nil, tags, allNames), expectedSpans) || !satisfiesConstraints(allNames) || wasValid != (changed == nil) {
				t.Fatalf("%s: %v of %v has changes at %v, and had spans %v", scheme, tags, allNames, changed, expectedSpans)
			}
		}
	}
}

func TestTagsInLowerCase(t *testing.T) {
	names, tags, starts := []string{"o", "b-per", "i-per"}, []int{1, 2, 0, 1, 0, 2, 1}, []int{0, 7}
	scheme, err := score.FindScheme(tags, starts, names)
	if err != nil || scheme != score.IOB2 {
		t.Fatalf("got %q and %v", scheme, err)
	}
	if allNames, changed := scheme.Mend(tags, starts, names); len(allNames) != 3 || len(changed) != 1 || tags[5] != 1 {
		t.Errorf("Mend gave names %v and tags %v", allNames, tags)
	}
}
