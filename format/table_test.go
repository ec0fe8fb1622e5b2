package format

import (
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

var tableRows = [][]float32{{1.5, -2}, {3, 4.25}, {0.5, 6.5}}

var matrixForms = []string{
	"1.5,-2\n3,4.25\n.5,6.5\n",
	"1.5\t-2\n3\t4.25\n0.5\t6.5\n",
	"  1.5e+00   -2 \n  3  4.25\n 0.5 6.5\n",
	"sep=;\na;b\n1,5;-2\n3;4,25\n0,5;6,5\n",
	"a,b\n\"1,5\",\"-2\"\n\"3\",\"4,25\"\n\"0,5\",\"6,5\"\n",
	"Results of run 7\n\nx, y\n1.5, \u22122,\n,,\n3, 4.25,\n\n0.5 ,6.5,\n",
	"Exported,2024-01-02,by me\nx,y\n1.5,-2\n3,4.25\nx,y\n0.5,6.5\n",
	"# a b\n1.5 -2\n# more\n3 4.25\n0.5 6.5\n",
	",0,1\n0,1.5,-2\n1,3,4.25\n2,0.5,6.5\n",
	"\"a\" \"b\"\n\"r\" 1.5 -2\n\"s\" 3 4.25\n\"t\" 0.5 6.5\n",
	"\"a\" \"b\"\n\"1\" 1.5 -2\n\"2\" 3 4.25\n\"3\" 0.5 6.5\n",
	",Unnamed: 0.1,Unnamed: 0,a,b\n0,0,0,1.5,-2\n1,1,1,3,4.25\n2,2,2,0.5,6.5\n",
	"\"a\" \"b\"\n\"68\" 1.5 -2\n\"129\" 3 4.25\n\"43\" 0.5 6.5\n",
	"\"\",\"X\",\"a\",\"b\"\n\"1\",1,1.5,-2\n\"2\",2,3,4.25\n\"3\",3,0.5,6.5\n",
	"name,400,500\nr,1.5,-2\ns,3,4.25\nt,0.5,6.5\n",
	"ID|a|b\n7|1.5|-2\n8|3|4.25\n9|0.5|6.5\n",
}

func TestMatrixAsPeopleSaveIt(t *testing.T) {
	for _, form := range matrixForms {
		for _, content := range asSaved(form) {
			equal(t, content, rowsOf(t, anyFormat.must(t, content, Options{})), tableRows)
		}
	}
	equal(t, "one column", rowsOf(t, anyFormat.must(t, "z\n0\n1\n1.5\n", Options{})), [][]float32{{0}, {1}, {1.5}})
	equal(t, "one row", rowsOf(t, anyFormat.must(t, "0,1,2", Options{})), [][]float32{{0, 1, 2}})
	equal(t, "pandas", anyFormat.must(t, "0,1,2,3,4,5,6,7\n.5,1,1,1,1,1,1,1\n", Options{}).Rows(), 1)
	equal(t, "header", anyFormat.must(t, "0,1,2\n.5,1,1\n", Options{Header: new(true)}).Rows(), 1)
	equal(t, "no header", anyFormat.must(t, "0,1,2\n.5,1,1\n", Options{Header: new(false)}).Rows(), 2)
}

func TestLabelledTables(t *testing.T) {
	for content, want := range map[string][]string{
		"1.5,-2,a\n3,4.25,\"b, c\"\n.5,6.5,a\n":             {"a", "b, c", "a"},
		"a\t1.5\t-2\nb c\t3\t4.25\n#\t.5\t6.5\n":            {"a", "b c", "#"},
		"7,1.5,-2\n8,3,4.25\n7,.5,6.5\n":                    {"7", "8", "7"},
		"a,Label,b\n1.5,7,-2\n3,8,4.25\n.5,9,6.5\n":         {"7", "8", "9"},
		"0,1,y\n1.5,-2,7\n3,4.25,8\n.5,6.5,7\n":             {"7", "8", "7"},
		"0,1,target\n1.5,-2,7\n3,4.25,8\n.5,6.5,9\n":        {"7", "8", "9"},
		"id,a,b,kind\n1,1.5,-2,x\n2,3,4.25,y\n3,.5,6.5,z\n": {"x", "y", "z"},
		"label,400,500\na,1.5,-2\nb,3,4.25\na,.5,6.5\n":     {"a", "b", "a"},
		"1.5,-2,a|b\n3,4.25,c|d\n.5,6.5,a|b\n":              {"a|b", "c|d", "a|b"},
		"x,y,class\n1.5,-2,1\n3,4.25,2\n.5,6.5,1\n":         {"1", "2", "1"},
		"None,1.5,-2\nx,3,4.25\nz,.5,6.5\n":                 {"None", "x", "z"},
	} {
		d := anyFormat.must(t, content, Options{Labelled: true})
		equal(t, content, d.Labels, want)
		equal(t, content, rowsOf(t, d), tableRows)
		equal(t, content, rowsOf(t, anyFormat.must(t, content, Options{Schema: &d.Schema})), tableRows)
		equal(t, content, rowsOf(t, anyFormat.must(t, matrixForms[0], Options{Schema: &d.Schema})), tableRows)
	}
	const remarks = "a,b,label,remark\n1,2,x,fine\n"
	anyFormat.refuses(t, remarks, Options{}, "--ignore-column")
	equal(t, remarks, rowsOf(t, anyFormat.must(t, remarks, Options{IgnoreColumns: []string{"Remark", "1"}})), [][]float32{{2}})
	const whole = "1,2,3\n1,5,3\n"
	anyFormat.refuses(t, whole, Options{Labelled: true}, "--label-column")
	equal(t, whole, anyFormat.must(t, whole, Options{LabelColumn: "2"}).Labels, []string{"2", "5"})
	equal(t, "qid", anyFormat.must(t, "qid,tag,x\ns,a,1\ns,b,2\nt,a,3\n", Options{}).Groups(), []int{0, 2, 3})
}

func TestRowNumbersAreNoFeature(t *testing.T) {
	table := func(header string, number func(row int) int) string {
		for row := range 40 {
			header += fmt.Sprintf("%d,%d.5,-2,%d\n", number(row), row, row%2)
		}
		return header
	}
	counted, shuffled := func(row int) int { return row }, func(row int) int { return row * 7 % 53 }
	for _, content := range []string{
		table("", counted), table("", shuffled), table("S.No.,a,b,label\n", counted), table("SKU,a,b,label\n", counted), table("USERID,a,b,label\n", shuffled),
	} {
		d := anyFormat.must(t, content, Options{Labelled: true})
		equal(t, content, d.Dense.Row(1), []float32{1.5, -2})
		for _, later := range []string{"3.5,-2\n", "3.5,-2,1\n"} {
			equal(t, later, rowsOf(t, anyFormat.must(t, later, Options{Schema: &d.Schema})), [][]float32{{3.5, -2}})
		}
	}
	trained := anyFormat.must(t, table("", counted), Options{Labelled: true}).Schema
	for _, later := range []string{"900,3.5,-2\n", "900,3.5,-2,1\n"} {
		equal(t, later, rowsOf(t, anyFormat.must(t, later, Options{Schema: &trained})), [][]float32{{3.5, -2}})
	}
	for content, o := range map[string]Options{
		table("day,a,b,label\n", counted):                 {Labelled: true},
		table("", func(row int) int { return row * 100 }): {Labelled: true},
		table("", counted):                                {Labelled: true, IDColumn: "none"},
		table("", shuffled):                               {Schema: &Schema{Cols: 3, LabelColumn: 4}},
	} {
		equal(t, content, anyFormat.must(t, content, o).Dense.Cols, 3)
	}
}

func TestDoubtfulLabels(t *testing.T) {
	for content, message := range map[string]string{
		"class,age,y\n1,30,1\n2,40,0\n3,20,0\n":                                            `column 1 ("class") or in column 3 ("y")`,
		"sex,age,survived\nf,30,1\nm,40,0\nm,2,0\n":                                        `column 3 ("survived") or in column 1 ("sex")`,
		"day,a,kind\n2024-01-05,.5,1\n2024-01-05,.7,2\n2024-01-06,.1,3\n2024-01-06,.2,1\n": `column 1 ("day")`,
		"1 9:00 .5\n2 9:00 .7\n1 9:30 .1\n":                                                `column 2`,
		"a,b\n.5,1.5\n.5,2.5\n":                                                            "cannot tell",
	} {
		anyFormat.refuses(t, content, Options{Labelled: true}, message)
	}
	d := anyFormat.must(t, "species,412,505,633\n"+strings.Repeat("a,.5,.2,.1\nb,.4,.1,.3\n", 4), Options{Labelled: true})
	equal(t, "names", d.Schema.Features, []string{"412", "505", "633"})
}

func TestOptionsAndExtensionsComeFirst(t *testing.T) {
	const times = "1.5,-2,a,01/05 09:00\n3,4.25,b,01/05 09:37\n.5,6.5,a,01/05 10:14\n"
	d := anyFormat.must(t, times, Options{Labelled: true, IgnoreColumns: []string{"last"}})
	equal(t, "flag", rowsOf(t, d), tableRows)
	equal(t, "summary", d.Summary(), "f: read as a table, 3 rows of 2 features; commas and no header; labels in column 3; left out column 4")
	for name, c := range map[string]struct {
		content string
		options Options
		want    []float32
	}{
		"f.CSV.gz": {gzipped("1,a;2\n"), Options{}, []float32{1}},
		"f.csv":    {"1,a;2\n", Options{Separator: ';'}, []float32{2}},
		"f.svm":    {"1,3 1:5\n", Options{IgnoreColumns: []string{"1"}}, []float32{5}},
		"g.csv":    {"1 1:5\n", Options{}, []float32{5}},
		"time":     {"09:00\t5\n", Options{}, []float32{5}},
		"f.tsv":    {"1,3 1:5\n", Options{Format: "libsvm"}, []float32{5}},
		"target":   {"a,target\n1,2\n", Options{LabelColumn: "none"}, []float32{1, 2}},
		"id":       {"a,shop_id\n1,2\n", Options{IDColumn: "none"}, []float32{1, 2}},
		"trained":  {"a,shop_id\n1,2\n", Options{Schema: &Schema{Cols: 2, Features: []string{"shop_id", "a"}}}, []float32{2, 1}},
	} {
		d, err := anyFormat.from(name, c.content, c.options)
		if err != nil {
			t.Fatal(err)
		}
		equal(t, name, rowsOf(t, d)[0], c.want)
	}
	anyFormat.refuses(t, "1 1:5\n", Options{LabelColumn: "1"}, "--format svmlight or --format table")
	anyFormat.refuses(t, "1\n", Options{Format: "xlsx"}, `there is no format "xlsx"`)
	anyFormat.refuses(t, "1\n", Options{Format: "npy"}, "does not start as .npy")
}

func TestColumnsAreMatchedByName(t *testing.T) {
	o := Options{Schema: &Schema{Cols: 2, Features: []string{"a", "b"}}}
	equal(t, "order", rowsOf(t, anyFormat.must(t, "B,extra,a\n1,2,3\n", o)), [][]float32{{3, 1}})
	anyFormat.refuses(t, "a,c\n1,2\n", o, `lacks the expected column "b"`)
	anyFormat.refuses(t, "1,2,3\n", o, "3 features, but 2")
}

func TestTableRefusals(t *testing.T) {
	for content, message := range map[string]string{
		"a,b\n1,2\n3,x\n5,6\n":                 `f: line 3: column 2 ("b"): "x" is not a number`,
		"1,2\n#DIV/0!,4\n5,6\n":                `line 2: column 1: "#DIV/0!"`,
		"1\n#N/A\n5\n":                         `line 2: column 1: "#N/A"`,
		"1,2\n3,4\n5,x\n":                      `line 3: column 2: "x"`,
		"1,x\n3,4\n5,6\n":                      `line 1: column 2: "x"`,
		"NA,NA\n3,4\n5,6\n":                    `line 1: column 1: "NA"`,
		"1\n3,4\n5,6\n":                        "line 1: column 2: the cell is empty",
		"1,2\n3,4\n5,6,7\n":                    "line 3: the row has 3 cells",
		"1,234;2\n3;4\n":                       "decimals or thousands",
		"1,5;2\n1.234;4\n":                     "decimals or thousands",
		"1,2\n3,\"4\n":                         "line 2: extraneous or missing",
		"1,1e39\n":                             "too large",
		"0,1,2\n0.5,1.5,2.5\n":                 "--header",
		"0,1\n0.1234567,1\n":                   "--header",
		"0,1,2,3,4,5,6,7\n0,0,0,0,0,0,0,255\n": "--header",
		"a,b\n":                                "no column holds numbers",
		"x,1,u\ny,2,v\nz,3,w\n":                "is not a number",
		" \n\n":                                "no rows",
		"1,2\n3,4\nTotal,6\n":                  `line 3: column 1: "Total"`,
		"1.5,2\n3,4\n5,1\n2,2\n11.5,9\n":       "line 5: the last row holds totals",
		"a,1.5\na,3\nTotal,2\n":                "line 3: the last row holds totals",
		"1,a;2\n3,b;4\n":                       "by semicolons or by commas",
		"actual,target\n1,100\n2,0\n":          "may hold labels or a feature",
		"shop_id,x\n1,2\n1,3\n":                "may hold ids or a feature",
		"0,1,2,3\n8,10,4,1\n":                  "--header",
		"x,2019,2021\n8,10,4\n":                "--header",
		"1,a,01/05 09:00\n2,b,01/05 09:37\n":   "--format table or --format svmlight",
		"1\t\"a\t[1]\n2\tb\"\t[2]\n":           "line 1: a cell starts with",
		"%\x06\x01>\x02+\x07\xbe\n\xd7#?":      "neither text nor",
		"1.2.3\n4\n":                           "line 1",
	} {
		anyFormat.refuses(t, content, Options{}, message)
	}
}

func labelsFrom(content string, rows int) ([]string, error) {
	in, err := NewInput("f", strings.NewReader(content))
	if err != nil {
		return nil, err
	}
	return ReadLabels(in, rows, "")
}

func TestLabelFiles(t *testing.T) {
	numbers, words := []string{"7", "7", "10"}, []string{"ankle boot", "é", "é"}
	for content, want := range map[string][]string{
		"7\n7\n10":                            numbers,
		"7,7,10\n":                            numbers,
		"7 7 10\n":                            numbers,
		"My labels\n\ndigit\n7\n 7\n\n10\n\n": numbers,
		",0\n0,7\n1,7\n2,10\n":                numbers,
		"Title\nfile;Class\na;7\nb;7\nc;10\n": numbers,
		"ankle boot\r\né\r\n\"é\"\r\n":        words,
		"label\nankle boot\né\né\n":           words,
		"\"a, b\"\nc, d\ne\n":                 {"a, b", "c, d", "e"},
		"caf\xe9\ncaf\xe8\n#\n":               {"caf\xe9", "caf\xe8", "#"},
		"\x00\x00\x08\x01" + encoded(binary.BigEndian, uint32(3), []byte{7, 7, 10}): numbers,
		npy("<f4", "False", "3, 1", []float32{7, 7, 10}):                            numbers,
		npy(">i8", "False", "3,", []int64{1<<60 + 1, 1 << 60, -1}):                  {"1152921504606846977", "1152921504606846976", "-1"},
		npy("<U2", "False", "3,", []int32{'é', 0, 'a', 'b', 'c', 0}):                {"é", "ab", "c"},
		npy("|S2", "False", "3,", []byte{'a', 0, 'a', 'b', 'c', 0}):                 {"a", "ab", "c"},
	} {
		got, err := labelsFrom(content, 3)
		if err != nil {
			t.Errorf("%q: %v", content, err)
		}
		equal(t, content, got, want)
	}
	for content, message := range map[string]string{
		"1\n2\n":                "2 labels for 3 rows",
		"a 1:1\nb 1:2\nc 2:1\n": "rows of features",
		"label\n1\n2\n":         "2 labels for 3 rows",
		"1\n2\n3\n4\n":          "4 labels for 3 rows",
		"a\nb\nc\nd\n":          "4 labels for 3 rows",
		"a,1\nb,2\nc,3":         "several columns",
		npy("|u1", "False", "3, 2", make([]byte, 6)): "one value for each row",
	} {
		if _, err := labelsFrom(content, 3); err == nil || !strings.Contains(err.Error(), message) {
			t.Errorf("%q: got %v, want %q", content, err, message)
		}
	}
}

func FuzzText(f *testing.F) {
	for _, content := range append(slices.Concat(matrixForms, embeddingForms), svmLightSample, crfsuiteSample, "qid,label,a,b\n1,x,2,3\n") {
		f.Add(content)
	}
	f.Fuzz(func(t *testing.T, content string) {
		schema := &Schema{Cols: 2, LabelColumn: 1, Features: []string{"a", "b"}}
		for _, o := range []Options{{}, {MultiLabel: true, LabelColumn: "1..2"}, {Format: "jsonl"}, {Format: "glove", Labelled: true}, {VectorColumn: "1", IDColumn: "2"}, {Labelled: true, Header: new(true)}, {Schema: schema}, {LabelColumn: "last", Sequences: true}} {
			anyFormat.consistent(t, "f", content, o)
		}
	})
}

func FuzzLabels(f *testing.F) {
	for _, content := range []string{"label\na\nb\n", ",0\n0,7\n1,7\n", "a,b\n0,1\n1,1\n", `{"label":1} {"label":[2]}`, npy("<U1", "False", "2,", []int32{'a', 'b'})} {
		f.Add(content)
	}
	f.Fuzz(func(t *testing.T, content string) {
		if labels, err := labelsFrom(content, 2); err == nil && len(labels) != 2 {
			t.Errorf("%d labels", len(labels))
		}
		if in, err := NewInput("f", strings.NewReader(content)); err == nil {
			if f := (labelFile{Data: &Data{}, in: in, rows: 2, several: true}); f.read() == nil {
				f.splitLabels()
				equal(t, content, len(f.LabelSets), 2)
			}
		}
	})
}

func BenchmarkTable(b *testing.B) {
	random := rand.New(rand.NewPCG(1, 2))
	var content []byte
	for range 10000 {
		for range 128 {
			content = fmt.Appendf(content, "%g,", float32(random.NormFloat64()))
		}
		content = append(content, "label\n"...)
	}
	benchmarkFile(b, content, Read, Options{Labelled: true})
}
