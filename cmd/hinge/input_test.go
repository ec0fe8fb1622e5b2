package main

import (
	"strings"
	"testing"
)

func TestNegativeValuesOfFlags(t *testing.T) {
	s := newShell(t)
	s.writeFile("rows", "-1 1:-1\n+1 1:1\n")
	s.mustRun("train multiclass rows -o m -c 1 --cost -1=10")
	s.assertEqual(s.mustRun("search rows --metric dot --radius -1.5"), "query\trow\tdistance\n0\t1\t-1\n1\t0\t-1\n")
	s.assertFails("search rows -o --json", "--output")
}

func TestSearchDropsEmptyHashedColumns(t *testing.T) {
	s := newShell(t)
	s.writeFile("g", strings.Repeat("a 7:3 60000000:1\n", 9))
	s.writeFile("q", "a 50000000:4 60000000:1\n")
	s.assertEqual(s.mustRun("search g q -k 1"), "query\trow\tdistance\n0\t0\t5\n")
}

func TestInputSummaryIsPrintedUnlessInputIsRejected(t *testing.T) {
	s := newShell(t)
	s.writeFile("rows", "0:0\n3:4\n")
	s.writeFile("labels", "label\na\na\n")
	_, _, stderr := s.runCommand("distances rows --separator :")
	s.assertEqual(stderr, "hinge: rows: read as a table, 2 rows of 2 features; ':' and no header\n")
	status, _, stderr := s.runCommand("train multiclass rows labels -o m --format csv --separator :")
	s.assertEqual(status, exitFailure)
	s.assertEqual(strings.Count(stderr, "\n"), 1)
}

func TestPredictionsIncludeRowIDs(t *testing.T) {
	s := newShell(t)
	s.writeFile("train", "sku,label,v\nk,a,[1]\nl,b,[-1]\n")
	s.writeFile("new", `{"v":[-2],"sku":5} {"v":[2],"sku":6}`)
	s.mustRun("train multiclass train -o m -c 1 --id-column sku")
	s.assertEqual(s.mustRun("predict m new"), "b\t5\na\t6\n")
	s.assertEqual(s.mustRun("predict m new --no-ids"), "b\na\n")
	s.assertEqual(s.runJSON("predict m new")["ids"], []any{"5", "6"})
}

func TestWrongFileTypeErrorNamesTheType(t *testing.T) {
	s := newShell(t)
	s.writeFile("rows.csv", "label,a,b\n"+generateBlobs(30, "%s,%g,%g"))
	s.writeFile("dna", ">a\nACGT\n")
	s.mustRun("index rows.csv -o index")
	s.assertFails("distances index", "it is a saved index")
	s.assertFails("train multiclass dna -o m", "it is FASTA")
	s.assertFails("train topk rows.csv -k 1 -o m", "is a row of a table")
	s.assertFails("train rows.csv -o m", "the kind of model comes first")
}

func TestEmbeddingFormatFollowsExtension(t *testing.T) {
	s := newShell(t)
	s.writeFile("rows", "label,a,b\n"+generateBlobs(30, "%s,%g,%g"))
	s.mustRun("train embed rows -o m --epochs 1")
	s.mustRun("predict m rows -o z.npy")
	s.mustRun("predict m rows -o z.csv")
	s.assertEqual(strings.Count(s.readFile("z.csv"), ","), 30)
	s.assertEqual(s.mustRun("distances z.csv"), s.mustRun("distances z.npy"))
}
