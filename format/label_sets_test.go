package format

import (
	"os"
	"path/filepath"
	"testing"
)

var labelSets = [][]string{{"0", "2"}, nil, {"1"}}

func TestLabelSetsBesideRows(t *testing.T) {
	for content, column := range map[string]string{
		"0,2 1:1\n 1:2\n1 1:3\n":                                          "",
		"3 1 3\n0, 2, 0 1:1\n1:2\n1 1:3\n":                                "",
		"x,labels\n1,0|2\n2,\n3,1\n":                                      "",
		"x,labels\n1,\"['0', '2']\"\n2,[]\n3,['1']\n":                     "",
		`{"x":1,"labels":[0,2]} {"x":2,"labels":[]} {"x":3,"labels":[1]}`: "",
		"1,1,0,1\n2,0,0,0\n3,0,1,0\n":                                     "2..last",
	} {
		d := anyFormat.must(t, content, Options{Labelled: true, MultiLabel: true, LabelColumn: column})
		equal(t, content, d.LabelSets, labelSets)
		equal(t, content, rowsOf(t, d), [][]float32{{1}, {2}, {3}})
	}
	d := anyFormat.must(t, "a,x,b\n1,5,0\n", Options{MultiLabel: true, LabelColumn: "a,b"})
	equal(t, "marked", d.Marked, []string{"a", "b"})
	equal(t, "remembered", anyFormat.must(t, "b,a,x\n1,0,5\n", Options{MultiLabel: true, Schema: &d.Schema}).LabelSets, [][]string{{"b"}})
}

func TestLabelSetsInTheirOwnFile(t *testing.T) {
	path := filepath.Join(t.TempDir(), "labels")
	for _, content := range []string{
		"0,2\n\n1\n", "labels\n0 2\n\n1\n\n", "1,0,1\n0,0,0\n0,1,0\n", ",0,1,2\n0,1,0,1\n1,0,0,0\n2,0,1,0\n",
		"id,labels\na,0;2\nb,\nc,1\n", npy("<f4", "True", "3, 3", []float32{1, 0, 0, 0, 0, 1, 1, 0, 0}),
	} {
		if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
		d := anyFormat.must(t, matrixForms[0], Options{})
		if _, err := d.LoadLabels(path, Options{MultiLabel: true}); err != nil {
			t.Errorf("%q: %v", content, err)
		}
		equal(t, content, d.LabelSets, labelSets)
	}
}
