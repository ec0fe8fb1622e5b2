package format

import (
	"fmt"
	"strings"
	"testing"
)

func TestFASTA(t *testing.T) {
	want := &Sequences{Names: []string{"a", "empty", "b"}, Letters: [][]byte{[]byte("ACGTnnac"), nil, []byte("RY-U")}}
	for _, content := range []string{
		">a\nACGTnnac\n>empty\n>b\nRY-U\n",
		"\ufeff; note\r\n> a first peak\r\nACG\r\nTnn\r\n\r\nac \r\n>empty\r\n>b\tx\r\nRY-U",
		">a\n1 ACGT nn\n7 ac\n>empty\n>b\nRY-U\n",
	} {
		got, err := parse(t, ReadFASTA, content)
		equal(t, content, err, nil)
		equal(t, content, got, want)
	}
}

func TestFASTAErrors(t *testing.T) {
	parseFails(t, ReadFASTA, map[string]string{
		"\n":                 "no sequences",
		"@read\nACGT\n+\n!!": `line 1: "@read" comes before any header`,
		">p\nMKVLAA\n":       `line 2: "LAA" is not DNA`,
		">a\nACGT>b\nAC\n":   `line 2: ">b" is not DNA`,
	})
}

func FuzzFASTA(f *testing.F) {
	f.Add(">a b\nAC gt\n\n;c\n>\nN-")
	f.Add(">\n0")
	f.Fuzz(func(t *testing.T, content string) {
		first, err := parse(t, ReadFASTA, content)
		if err != nil {
			return
		}
		var plain strings.Builder
		for i, letters := range first.Letters {
			fmt.Fprintf(&plain, ">%d\n%s\n", i, letters)
		}
		again, err := parse(t, ReadFASTA, plain.String())
		if err != nil || len(first.Names) != len(again.Names) {
			t.Fatalf("%q reads back as %v, %v", plain.String(), again, err)
		}
		equal(t, content, fmt.Sprintf("%q", again.Letters), fmt.Sprintf("%q", first.Letters))
	})
}
