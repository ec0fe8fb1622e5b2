package format

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
)

var svmLight = reader(ReadSVMLight)

const svmLightSample = "# made up\n+1 qid:7 1:0.5 3:-2 # first one\nC# qid:7\n\n-1 qid:2 2:1 3:1e-3\n"

func gzipped(content string) string {
	var out bytes.Buffer
	w := gzip.NewWriter(&out)
	_, _ = w.Write([]byte(content))
	_ = w.Close()
	return out.String()
}

// asSaved returns text as various systems store it.
func asSaved(text string) []string {
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
	return []string{
		text, "\ufeff" + text, utf16, gzipped(text), strings.TrimSuffix(text, "\n"),
		strings.ReplaceAll(text, "\n", "\r\n"), strings.ReplaceAll(text, "\n", "\r"),
	}
}

func TestSVMLight(t *testing.T) {
	forms := append(asSaved(svmLightSample), strings.Replace(svmLightSample, " 1:0.5 3:-2 #", "\t3:-2.  1:+.5#", 1))
	for _, content := range forms {
		d := svmLight.must(t, content, Options{Labelled: true, Comments: true})
		equal(t, content, rowsOf(t, d), [][]float32{{0.5, 0, -2}, {0, 0, 0}, {0, 1, 1e-3}})
		equal(t, content, d.Sparse.Index, []int32{0, 2, 1, 2})
		equal(t, content, d.Labels, []string{"+1", "C#", "-1"})
		equal(t, content, d.Comments, []string{"first one", "", ""})
		equal(t, content, d.Groups(), []int{0, 2, 3})
		equal(t, content, d.Lines, []int{2, 3, 5})
	}
}

func TestSVMLightKeepsTheTrainingColumns(t *testing.T) {
	fromZero := svmLight.must(t, "a 0:1 2:1\n", Options{}).Schema
	fromOne := svmLight.must(t, "a 1:1 3:1\n", Options{}).Schema
	for _, c := range []struct {
		content string
		options Options
		want    []float32
	}{
		{"1:5 2:6 9:7", Options{Schema: &fromZero}, []float32{0, 5, 6}},
		{"0:4 1:5 2:6", Options{Schema: &fromOne}, []float32{5, 6, 0}},
		{"0:4 1:5 2:6", Options{Schema: &fromOne, IndexBase: new(0)}, []float32{4, 5, 6}},
		{"1:5 3:6", Options{Schema: &Schema{Cols: 3}}, []float32{5, 0, 6}},
	} {
		d := svmLight.must(t, c.content, c.options)
		equal(t, c.content, rowsOf(t, d)[0], c.want)
		equal(t, c.content, d.Labels, nil)
	}
	svmLight.refuses(t, "1:5 2:6", Options{Schema: &Schema{Cols: 3}}, "from 0 or from 1")
}

func TestSVMLightCosts(t *testing.T) {
	d := anyFormat.must(t, "1 qid:1 1:1\n-1 cost:2.5 qid:1 1:2\n1 qid:2 1:3\n", Options{Labelled: true})
	equal(t, "weights", d.Weights, []float64{1, 2.5, 1})
	equal(t, "rows", rowsOf(t, d), [][]float32{{1}, {2}, {3}})
}

func TestSVMLightRefusals(t *testing.T) {
	for content, message := range map[string]string{
		"1 1:1\n1 1099511627776:1":   `f: line 2: index "1099511627776" is above the limit`,
		"1 4294967297:1 2:1":         "above the limit",
		"1 2:1 1:1 2:3":              "index 2 occurs twice",
		"1 -1:1":                     "is not index:value",
		"1 1:":                       "is not a number",
		"1 1:0,5":                    "is not a number",
		"1 1:nan":                    "is not finite",
		"1 1:1e39":                   "too large",
		"1 qid:1 1:1\n1 1:1":         "line 2: the row has no qid",
		"1 1:1\n1 qid:1 1:1":         "line 2: the row has a qid",
		"1, 3 1:1":                   "hinge train multilabel",
		"1 sid:1 1:1":                "remove sid",
		"1 cost:-1 1:1":              "not negative",
		"1:1":                        "no label",
		"# nothing\n":                "no rows",
		gzipped(svmLightSample)[:40]: "cut short",
	} {
		svmLight.refuses(t, content, Options{Labelled: true}, message)
	}
}

func TestLongLinesAndEndingsAcrossReads(t *testing.T) {
	var line strings.Builder
	for i := range 30000 {
		fmt.Fprintf(&line, " %d:1", i)
	}
	d := svmLight.must(t, strings.Repeat("a\r\n", 5000)+"b"+line.String(), Options{})
	equal(t, "size", []int{d.Lines[5000], len(d.Sparse.Value)}, []int{5001, 30000})
}

func FuzzSVMLight(f *testing.F) {
	f.Add(svmLightSample, false)
	f.Add("0:1 5:2.5e+03 4:1\n", true)
	f.Add("1, 3 cost:2 1:1\n", true)
	f.Fuzz(func(t *testing.T, content string, withSchema bool) {
		o := Options{Comments: true, MultiLabel: withSchema}
		if withSchema {
			o.Schema = &Schema{Cols: 4, Indexed: true, Base: 1}
		}
		svmLight.consistent(t, "f", content, o)
	})
}

func benchmarkFile(b *testing.B, content []byte, read reader, o Options) {
	path := filepath.Join(b.TempDir(), "data")
	if err := os.WriteFile(path, content, 0o600); err != nil {
		b.Fatal(err)
	}
	b.SetBytes(int64(len(content)))
	b.ReportAllocs()
	for b.Loop() {
		if _, err := ReadFile(path, func(in *Input) (*Data, error) { return read(in, o) }); err != nil {
			b.Fatal(err)
		}
	}
}

func BenchmarkSVMLight(b *testing.B) {
	for name, verb := range map[string]string{"indicators": "%.0f", "short": "%.2f", "long": "%.16g"} {
		b.Run(name, func(b *testing.B) {
			random := rand.New(rand.NewPCG(1, 2))
			var content []byte
			for range 20000 {
				content = fmt.Append(content, random.IntN(10))
				for col := 1; col < 200; col += 1 + random.IntN(8) {
					content = fmt.Appendf(content, " %d:"+verb, col, 0.5+random.Float64())
				}
				content = append(content, '\n')
			}
			benchmarkFile(b, content, svmLight, Options{})
		})
	}
}
