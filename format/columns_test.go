package format

import (
	"strings"
	"testing"
)

var tokenOptions = Options{Labelled: true, Sequences: true}

const (
	columnsSample = "Ana NNP B-PER\n# # O\n\n#go VB O\nOslo NNP B-LOC\n"
	conlluSample  = "# sent_id = 1\n1-2\tdel\t_\t_\t_\t_\t_\t_\t_\t_\n1\tde\tde\tADP\tP\t_\t2\tcase\t_\t_\n2\t10 000\t_\tNUM\tZ\t_\t0\troot\t_\t_\n" +
		"2.1\tes\t_\tAUX\t_\t_\t_\t_\t_\t_\n\n1\t#\t_\tSYM\tF\t_\t0\troot\t_\t_\n"
)

func TestTokenColumnsAsPeopleSaveThem(t *testing.T) {
	tabbed := strings.ReplaceAll(columnsSample, " ", "\t")
	for _, content := range append(asSaved(columnsSample), tabbed,
		"-DOCSTART- -X- O\n\n"+strings.Replace(columnsSample, "\n\n", "\n-DOCSTART-\n", 1),
		"# newdoc\n# id = 7\n"+strings.ReplaceAll(columnsSample, " ", "   "),
		"word\tpos\ttag\n"+strings.ReplaceAll(tabbed, "\n", "\t\n"),
		"1\tAna\tNNP\tB-PER\n2\t#\t#\tO\n\n1\t#go\tVB\tO\n2\tOslo\tNNP\tB-LOC\n",
		`"Ana" "NNP" "B-PER"`+"\n"+`"#" "#" "O"`+"\n\n"+`"#go" "VB" "O"`+"\n"+`"Oslo" "NNP" "B-LOC"`,
		"Word;POS;Tag\nAna;NNP;B-PER\n#;#;O\n;;\n#go;VB;O\nOslo;NNP;B-LOC\n",
		"Sentence #,Word,POS,Tag\nSentence: 1,\"Ana\",NNP,B-PER\n,#,#,O\nSentence: 2,#go,VB,O\n,Oslo,NNP,B-LOC\n",
		"sentence_id\tword\tpos\ttag\n7\tAna\tNNP\tB-PER\n7\t#\t#\tO\n3\t#go\tVB\tO\n3\tOslo\tNNP\tB-LOC\n",
	) {
		d := anyFormat.must(t, content, tokenOptions)
		equal(t, content, d.Tokens.Inputs, [][]string{{"Ana", "NNP"}, {"#", "#"}, {"#go", "VB"}, {"Oslo", "NNP"}})
		equal(t, content, d.Labels, []string{"B-PER", "O", "O", "B-LOC"})
		equal(t, content, d.Groups(), []int{0, 2, 4})
	}
	spaced := anyFormat.must(t, "New York\tB\nis\tO\n \tO\n\u3000\tI\n", tokenOptions)
	equal(t, "blanks in words", spaced.Tokens.Inputs, [][]string{{"New York"}, {"is"}, {" "}, {"\u3000"}})
	anyFormat.refuses(t, "a X O\nb X B-x\nc O\n", tokenOptions, "line 3: it has 2 columns")
	anyFormat.refuses(t, "O we\nO saw\nB-x Rome\n", tokenOptions, "--label-column")
}

func TestCoNLLU(t *testing.T) {
	for column, want := range map[string][]string{"": {"ADP", "NUM", "SYM"}, "xpos": {"P", "Z", "F"}, "8": {"case", "root", "root"}} {
		d := anyFormat.must(t, conlluSample, Options{Labelled: true, Sequences: true, LabelColumn: column})
		equal(t, column, d.Labels, want)
		equal(t, column, d.Tokens.Inputs, [][]string{{"de"}, {"10 000"}, {"#"}})
		equal(t, column, d.Groups(), []int{0, 2, 3})
		equal(t, column, anyFormat.must(t, conlluSample, Options{Schema: &d.Schema}).Labels, want)
		equal(t, column, anyFormat.must(t, "la\ncasa\n", Options{Schema: &d.Schema}).Tokens.Inputs, [][]string{{"la"}, {"casa"}})
	}
}

func TestTokenColumnsFollowTraining(t *testing.T) {
	o := Options{Schema: &Schema{Columns: TagLast(2), Classes: []string{"O", "B"}}}
	for _, content := range []string{"a X O\nb Y B\n", "a X\nb Y\n", "a\tX\t?\nb\tY\t?\n"} {
		equal(t, content, anyFormat.must(t, content, o).Tokens.Inputs, [][]string{{"a", "X"}, {"b", "Y"}})
	}
	trained := anyFormat.must(t, "sent_id,word,tag\n1,a,O\n", tokenOptions).Schema
	untagged := anyFormat.must(t, "sent_id,word\n1,\",\"\n2,b\n", Options{Schema: &trained})
	equal(t, "untagged table", untagged.Tokens.Inputs, [][]string{{","}, {"b"}})
	equal(t, "untagged table", untagged.Groups(), []int{0, 1, 2})
	anyFormat.refuses(t, "a O\nb B\n", o, "lacks one of the 3 columns")
	anyFormat.refuses(t, "a\n", o, "training had 3")
	o.Labelled = true
	anyFormat.refuses(t, "a X\nb Y\n", o, "no tags")
}

func TestTokenColumnsAreToldFromOtherText(t *testing.T) {
	for content, want := range map[string]Format{
		"the\tDT\ncat\tNN\na\tDT\n":                      "columns",
		"DT\tthe\nNN\tcat\nDT\ta\n":                      "crfsuite",
		"DT\tw=the\tcap=0\nNN\tw=cat\tcap=0\n":           "crfsuite",
		"DT\tthe\tshort\nNN\tcat\n\nVB\tsat\tshort\tx\n": "crfsuite",
		"we 1\nsaw 0\n":                                  "columns",
		"17 1\n4 0\n\n9 1\n":                             "columns",
		"qid\tlabel\tx\n1\ta\t2\n":                       "",
		"0.5 1.5 a\n0.1 2 b\n":                           "",
		"x,y,label\n1,2,a\n":                             "",
	} {
		if got, err := tokenFormat([]byte(content), tokenOptions); got != want || err != nil {
			t.Errorf("%q is %q with error %v, want %q", content, got, err, want)
		}
	}
	anyFormat.refuses(t, "the\tDT\ncat\tNN\n", tokenOptions, "--format crfsuite or --format columns")
}

func FuzzColumns(f *testing.F) {
	f.Add(columnsSample)
	f.Add(conlluSample)
	f.Fuzz(func(t *testing.T, content string) {
		_, _ = tokenFormat([]byte(content), tokenOptions) // it must not panic
		reader(ReadColumns).consistent(t, "f", content, tokenOptions)
		reader(ReadColumns).consistent(t, "f", content, Options{Schema: &Schema{Cols: 2, Columns: TagLast(2)}})
	})
}
