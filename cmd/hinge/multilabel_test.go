package main

import (
	"fmt"
	"strings"
	"testing"
)

func TestMultilabel(t *testing.T) {
	s := newShell(t)
	s.writeFile("train.svm", strings.Repeat("1,3 1:1\n3, 1 1:1\n2 2:1\n 3:1\n", 4))
	s.assertEqual(s.runJSON("train multilabel train.svm -o m")["labels"], 3.0)
	s.assertEqual(s.runJSON("train multilabel train.svm -o m -c 1e-9,1 --validate train.svm")["validation"], 1.0)
	s.writeFile("new.svm", "3:1\n1:1\n2:1\n")
	s.assertEqual(s.mustRun("predict m new.svm"), "\n1,3\n2\n")
	s.assertEqual(s.runJSON("predict m new.svm")["labels"], []any{[]any{}, []any{"1", "3"}, []any{"2"}})

	s.writeFile("test.svm", "1,3 1:1\n2,9 2:1\n")
	scores := s.runJSON("eval m test.svm")
	s.assertEqual(scores["hamming_loss"], 0.125)
	s.assertEqual(scores["subset_accuracy"], 0.5)
	s.assertInRange(scores, "example_f1", 0.833, 0.834)
	s.assertInRange(scores, "micro_f1", 0.857, 0.858)

	described := s.runJSON("info m --top 1")
	s.assertEqual(described["labels"], []any{"1", "2", "3"})
	s.assertEqual(described["strongest"].([]any)[2].(map[string]any)["feature"], "1")
}

func TestMultilabelFromIndicatorColumns(t *testing.T) {
	s := newShell(t)
	s.writeFile("t.csv", "u,v,red,big\n"+strings.Repeat("1.1,1.2,1,1\n1.3,-1.4,1,0\n-1.5,1.6,0,1\n-1.7,-1.8,0,0\n", 2))
	s.assertFails("train multilabel t.csv -o m", "--label-column A..F")
	s.mustRun("train multilabel t.csv --label-column red..big -c 1 -o m")
	s.assertEqual(s.runJSON("eval m t.csv")["subset_accuracy"], 1.0)

	s.writeFile("x.csv", "u\n1.5\n-1.5\n")
	s.writeFile("y.csv", "red,big,never\n1,0,0\n0,1,0\n")
	s.assertEqual(s.runJSON("train multilabel x.csv y.csv -o m")["labels"], 3.0)

	s.writeFile("same.svm", "1,2 1:1\n1,2 2:1\n")
	s.assertFails("train multilabel same.svm -o m", "nothing to learn")
	var ids strings.Builder
	for i := range 100 {
		fmt.Fprintf(&ids, "%d 1:1\n", i)
	}
	s.writeFile("ids.svm", ids.String())
	s.assertFails("train multilabel ids.svm -o m", "look like names")
}
