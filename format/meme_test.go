package format

import (
	"strings"
	"testing"

	"github.com/hinge/hinge/model/motif"
)

func TestMEME(t *testing.T) {
	positives, negatives := [][]byte{[]byte("AAC"), []byte("AAC"), []byte("GTT"), []byte("AAG")}, [][]byte{[]byte("CGCGCGCG")}
	m, _, err := motif.Train(t.Context(), positives, negatives, motif.Options{Width: 3})
	if err != nil {
		t.Fatal(err)
	}
	var text strings.Builder
	equal(t, "error", WriteMEME(&text, m), nil)
	equal(t, "text", text.String(), `MEME version 4

ALPHABET= ACGT

strands: + -

Background letter frequencies
A 0.050000 C 0.450000 G 0.450000 T 0.050000

MOTIF AAC
letter-probability matrix: alength= 4 w= 3 nsites= 4 E= 0
 1.000000 0.000000 0.000000 0.000000
 1.000000 0.000000 0.000000 0.000000
 0.000000 0.750000 0.250000 0.000000
`)
}
