package main

import (
	"strings"
	"testing"
)

func TestReportIncludesSelectedHyperparameters(t *testing.T) {
	s := newShell(t)
	s.writeFile("a.csv", "label,x,y\n"+generateBlobs(60, "%s,%g,%g\n"))
	for _, kind := range []string{"multiclass", "subclass"} {
		r := s.runJSON("train " + kind + " a.csv -o m")
		s.assertInRange(r, "held_out_score", 0.95, 1)
		s.assertInRange(r, "held_out_baseline", 0.33, 0.34)
		s.assertEqual([]any{r["held_out"], r["folds"], r["held_out_measure"], r["scaling"] != nil}, []any{60.0, 5.0, "accuracy", true})
	}
	r := s.runJSON("train multiclass a.csv -o m --folds 3 -c 1,0.1")
	s.assertEqual([]any{r["folds"], r["scaling"], len(r["tried"].([]any))}, []any{3.0, "none", 2})
	s.assertEqual(s.runJSON("train multiclass a.csv -o m -c 1")["scaling"], nil)
	s.assertFails("train multiclass a.csv -o m --folds 1", "--folds must be 2 or more")
	s.assertFails("train multiclass a.csv -o m --folds 61", "61 folds need")
	s.assertFails("train subclass a.csv -o m --restarts 1000000000", "exceeds the limit")
}

func TestCostsAndBalanceWeightRows(t *testing.T) {
	s := newShell(t)
	s.writeFile("query.svm", "a 1:1\n")
	otherRows := "a 1:1\na 1:1\n" + strings.Repeat("a 1:-1\n", 5)
	s.writeFile("plain.svm", "b 1:1\n"+otherRows)
	s.writeFile("costly.svm", "b cost:5 1:1\n"+otherRows)
	for _, kind := range []string{"multiclass", "subclass --subclasses 1"} {
		for data, expected := range map[string]string{"plain.svm": "a\n", "costly.svm": "b\n", "plain.svm --balance": "b\n"} {
			s.mustRun("train " + kind + " " + data + " -c 10 -o m")
			s.assertEqual(s.mustRun("predict m query.svm"), expected)
		}
	}
}
