package main

import (
	"strings"
	"testing"

	"github.com/hinge/hinge/modelfile"
)

func TestInfoDescribesAModel(t *testing.T) {
	s := newShell(t)
	s.writeFile("rows.csv", "east,north,label\n1,0,a\n0,1,b\n")
	s.mustRun("train multiclass rows.csv -c 2 -o m")
	r := s.runJSON("info m")
	s.assertEqual([]any{r["kind"], r["c"], r["features"], r["labels"], r["bytes"]}, []any{"multiclass", 2.0, 2.0, []any{"a", "b"}, float64(len(s.readFile("m")))})
	strongest := r["strongest"].([]any)[1].(map[string]any)
	s.assertEqual([]any{strongest["label"], strongest["feature"]}, []any{"b", "north"})
	s.assertFails("info rows.csv", "not a valid model file")

	custom := modelfile.New("mine")
	custom.PutJSON("options", map[string]int{"depth": 3})
	s.assertEqual(custom.Save("custom"), nil)
	s.assertEqual(s.runJSON("info custom")["depth"], 3.0)
}

func TestInfoOpensTheSavedModelOfEveryKind(t *testing.T) {
	s := shell{t, t.Context()}
	for directory := range strings.FieldsSeq("metric model/chain model/forest model/motif model/multiclass model/subclass model/topk") {
		if r := s.runJSON("info ../../" + directory + "/testdata/saved.hinge"); r["features"] == nil && r["consensus"] == nil {
			t.Errorf("%s: got %v, expected a features or consensus key", directory, r)
		}
	}
}
