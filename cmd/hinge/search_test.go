package main

import (
	"fmt"
	"strings"
	"testing"

	"github.com/hinge/hinge/kernels"
	"github.com/hinge/hinge/nearest"
)

func TestSearch(t *testing.T) {
	const header = "query\trow\tdistance\n"
	s := newShell(t)
	s.writeFile("g", "0,0\n3,4\n0,0\n")
	s.writeFile("q", "3,5\n")
	s.writeFile("names", "a\n\"b\"\"\"\nc\n")
	s.assertEqual(s.mustRun("search g -k 1"), header+"0\t2\t0\n1\t0\t5\n2\t0\t0\n")
	s.assertEqual(s.mustRun("search g --radius 0"), header+"0\t2\t0\n2\t0\t0\n")
	s.assertEqual(s.mustRun("search g q --metric dot"), header+"0\t1\t29\n0\t0\t0\n0\t2\t0\n")
	s.assertEqual(s.mustRun("search g q --radius 2 --labels names"), "query\trow\tdistance\tlabel\n0\t1\t1\tb\"\n")
	s.assertEqual(s.runJSON("search g q -k 1 --labels names")["neighbors"], []any{[]any{jsonResult{"row": 1.0, "distance": 1.0, "label": `b"`}}})
	s.assertEqual(s.runJSON("search g --radius 0")["neighbors"], []any{
		[]any{jsonResult{"row": 2.0, "distance": 0.0}}, []any{}, []any{jsonResult{"row": 0.0, "distance": 0.0}},
	})
	s.assertEqual(s.runJSON("search g q -k 1 -o out"), jsonResult{"queries": 1.0})
	s.assertEqual(s.readFile("out"), header+"0\t1\t1\n")
	s.assertFails("search g -k 0", "at least 1")
	s.assertFails("search g -k 1 --radius 1", "together")
	s.assertFails("search g --labels names -o names", "same file as the input")
}

func TestSearchQueryIndicesAcrossBatches(t *testing.T) {
	s := newShell(t)
	var rows, expected strings.Builder
	for i := range 1100 {
		fmt.Fprintln(&rows, 10*(i/2)+i%2)
		fmt.Fprintf(&expected, "%d\t%d\t1\n", i, i^1)
	}
	s.writeFile("g", rows.String())
	s.assertEqual(s.mustRun("search g -k 1 --workers 1") == "query\trow\tdistance\n"+expected.String(), true)
}

func TestSavedIndexMatchesGallerySearch(t *testing.T) {
	s := newShell(t)
	s.writeFile("g.csv", "x,y\n0,1\n3,4\n0,2\n")
	s.writeFile("q.csv", "y,x\n5,3\n")
	s.writeFile("names", "a\nb\nc\n")
	for _, flags := range []string{"", "--metric cosine --storage float16", "--metric dot --storage bfloat16"} {
		s.assertEqual(s.runJSON("index g.csv -o ix --labels names " + flags)["rows"], 3.0)
		metric, _, _ := strings.Cut(flags, " --storage")
		for _, search := range []string{"-k 1", "q.csv", "q.csv --radius 2"} {
			s.assertEqual(s.mustRun("search ix "+search), s.mustRun("search g.csv --labels names "+search+" "+metric))
		}
	}
	s.assertEqual(s.runJSON("info ix"), jsonResult{"kind": "index", "rows": 3.0, "cols": 2.0, "metric": "dot", "storage": "bfloat16"})
	s.assertFails("search ix --metric cosine", "built for --metric dot")
	s.writeFile("wide", "1,2,3\n")
	s.assertFails("search ix wide", "wide")
	s.writeFile("large", "1,2\n3,70000\n")
	s.assertFails("index large -o ix --storage float16", "row 1, column 1: 70000 is out of range for float16")
	s.writeFile("hashed.svm", "1 1:1 60000000:2\n2 5:1\n")
	s.assertFails("index hashed.svm -o ix", "pass the file directly")
	saved := s.readFile("ix")
	s.writeFile("truncated", saved[:len(saved)-9])
	s.assertFails("search truncated", "damaged")
}

func TestSearchIndexSavedByLibrary(t *testing.T) {
	s := newShell(t)
	rows := kernels.Matrix{Rows: 3, Cols: 1, Stride: 1, Data: []float32{0, 5, 1}}
	ix, err := nearest.Build(t.Context(), rows, kernels.Euclidean, nearest.BuildOptions{IDs: []int{900, -4, 17}})
	if err != nil || ix.Save("ix") != nil {
		t.Fatal("cannot build and save the index:", err)
	}
	s.writeFile("q", "4\n")
	s.assertEqual(s.mustRun("search ix -k 1"), "query\trow\tdistance\n-4\t17\t4\n17\t900\t1\n900\t17\t1\n")
	s.assertEqual(s.mustRun("search ix q -k 1"), "query\trow\tdistance\n0\t-4\t1\n")
	s.assertFails("search ix --labels q", "requires row ids from 0 to 2")
}

func TestSearchOutputIncludesIDs(t *testing.T) {
	s := newShell(t)
	s.writeFile("words.vec", "3 2\ncat 0 1\n=sum 3 4\ndog 0 2\n")
	s.writeFile("q.vec", "1 2\npuppy 0 3\n")
	s.mustRun("index words.vec -o ix")
	for _, gallery := range []string{"words.vec", "ix"} {
		s.assertEqual(s.mustRun("search "+gallery+" q.vec -k 1"), "query\trow\tdistance\tquery_id\tid\n0\t2\t1\tpuppy\tdog\n")
		s.assertEqual(s.runJSON("search " + gallery + " --radius 1")["neighbors"], []any{
			[]any{jsonResult{"row": 2.0, "distance": 1.0, "query_id": "cat", "id": "dog"}},
			[]any{},
			[]any{jsonResult{"row": 0.0, "distance": 1.0, "query_id": "dog", "id": "cat"}},
		})
	}
}
