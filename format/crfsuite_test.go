package format

import (
	"fmt"
	"math/rand/v2"
	"testing"
)

const crfsuiteSample = "B\tw=a\\:b\tlen:2.5\tw=a\\:b\nI\tw=\\\\:-1\tw=http://x\t\n\n\nO\nO\tlen:1\n"

func TestCRFsuite(t *testing.T) {
	for _, content := range asSaved(crfsuiteSample) {
		d := anyFormat.must(t, content, Options{Labelled: true})
		equal(t, content, d.Schema.Features, []string{"w=a:b", "len", `w=\`, "w=http://x"})
		equal(t, content, rowsOf(t, d), [][]float32{{2, 2.5, 0, 0}, {0, 0, -1, 1}, {0, 0, 0, 0}, {0, 1, 0, 0}})
		equal(t, content, d.Labels, []string{"B", "I", "O", "O"})
		equal(t, content, d.Groups(), []int{0, 2, 4})
	}
	anyFormat.refuses(t, "B\tw=a\n\tw=b\n", Options{Labelled: true}, "line 2: the row has no label")
	anyFormat.refuses(t, "B\tw=a:1e99\n", Options{}, "too large")
}

func TestCRFsuiteKeepsTheTrainingColumns(t *testing.T) {
	schema := &Schema{Cols: 2, Named: true, Features: []string{"a", "b"}, Classes: []string{"O"}}
	for _, content := range []string{"O\tb\tnew\n", "\tb\tnew\n", "b\tnew\n", "?\tnew\tb\n"} {
		equal(t, content, rowsOf(t, anyFormat.must(t, content, Options{Schema: schema})), [][]float32{{0, 1}})
	}
	anyFormat.refuses(t, "O qid:1 1:1\n", Options{Schema: schema}, "SVM-light")
	anyFormat.refuses(t, crfsuiteSample, Options{Schema: &Schema{Cols: 2, Indexed: true}}, "no names")
}

func TestCRFsuiteWeightsAndColons(t *testing.T) {
	d := anyFormat.must(t, "A\tw=a\n\n@weight:5\n\\:\tw=\\:\n:\tw=b\n\nA\tw=a\n@weight:0.5\n\nA\tw=b\n", tokenOptions)
	equal(t, "weights", d.Weights, []float64{1, 5, 5, 0.5, 1})
	equal(t, "labels", d.Labels, []string{"A", ":", ":", "A", "A"})
	anyFormat.refuses(t, "@weight:-1\nA\tw=a\n", tokenOptions, "line 1: a sequence's weight")
	anyFormat.refuses(t, "O\tword:at\nB-x\tword:2019\n", tokenOptions, `line 2: "word:2019" gives its feature a weight, but "word:at" on line 1`)
	anyFormat.must(t, "O\tword:at:1.0\nB-x\tword:2019:1.0\n", tokenOptions)
}

func FuzzCRFsuite(f *testing.F) {
	f.Add(crfsuiteSample)
	f.Fuzz(func(t *testing.T, content string) {
		reader(ReadCRFsuite).consistent(t, "f", content, Options{Labelled: true})
		reader(ReadCRFsuite).consistent(t, "f", content, Options{Schema: &Schema{Cols: 1, Features: []string{"len"}, Classes: []string{"O"}}})
	})
}

func BenchmarkCRFsuite(b *testing.B) {
	words := rand.NewZipf(rand.New(rand.NewPCG(1, 2)), 1.1, 1, 50000)
	var content []byte
	for token := range 100000 {
		content = append(content, 'O')
		for offset := range 15 {
			content = fmt.Appendf(content, "\tw[%d]=%x", offset, words.Uint64())
		}
		if content = append(content, '\n'); token%20 == 0 {
			content = append(content, '\n')
		}
	}
	benchmarkFile(b, content, Read, Options{})
}
