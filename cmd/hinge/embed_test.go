package main

import (
	"context"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/hinge/hinge/format"
)

// generateNoisyTable returns a table with three classes, one informative column, and one noise column of far larger scale.
func generateNoisyTable(rows int) string {
	rng := rand.New(rand.NewPCG(2, uint64(rows)))
	text := "signal,noise,label\n"
	for i := range rows {
		text += fmt.Sprintf("%g,%g,%s\n", float64(i%3)+rng.Float64()/10, 1e6*rng.Float64(), [3]string{"cat", "<b>&", "Éland"}[i%3])
	}
	return text
}

func TestEmbed(t *testing.T) {
	s := newShell(t)
	s.writeFile("train.csv", generateNoisyTable(30))
	s.writeFile("test.csv", generateNoisyTable(24))
	s.assertInRange(s.runJSON("eval test.csv"), "map_at_r", 0, 0.5)
	s.assertInRange(s.runJSON("train embed train.csv -o m --dim 3 --hidden 8 --epochs 150 --plot p.svg"), "steps", 150, 150)
	scores := s.runJSON("eval m test.csv --recall-at 5")
	for _, key := range []string{"recall_at_1", "recall_at_5", "r_precision", "map_at_r", "nmi", "pairwise_f1"} {
		s.assertInRange(scores, key, 1, 1)
	}
	s.assertInRange(s.runJSON("eval m test.csv --gallery train.csv --no-clustering"), "map_at_r", 1, 1)
	if svg := s.readFile("p.svg"); !strings.Contains(svg, "Éland") || strings.Contains(svg, "<b>") {
		t.Error("the legend must show the labels as text")
	}

	s.mustRun("predict m test.csv -o z.npy")
	if z, err := format.Load("z.npy", format.Options{}); err != nil || z.Dense.Rows != 24 || z.Dense.Cols != 3 {
		t.Fatalf("got %+v, %v", z, err)
	}
	s.writeFile("labels.txt", strings.Repeat("a\nb\nc\n", 8))
	s.assertEqual(s.runJSON("eval z.npy labels.txt --recall-at 5"), scores)
}

func TestEmbedFromPairs(t *testing.T) {
	s := newShell(t)
	s.writeFile("rows.csv", generateNoisyTable(30))
	pairs := "query,item\n"
	for i := range 30 {
		for j := i % 3; j < 30; j += 3 {
			pairs += fmt.Sprintf("%d,%d\n", i, j)
		}
	}
	s.writeFile("pairs.csv", pairs)
	s.mustRun("train embed rows.csv --pairs pairs.csv -o m --dim 1 --batch 32 --plot p.svg")
	s.assertInRange(s.runJSON("eval m rows.csv --pairs pairs.csv"), "map_at_r", 1, 1)
	s.assertInRange(s.runJSON("eval m rows.csv --pairs pairs.csv --gallery rows.csv"), "map_at_r", 1, 1)

	for content, message := range map[string]string{"0 1\n2 30\n": "line 2: 30 is not a row", "0 1.5\n": "1.5 is not a row", "0 1 2\n": "has label 2", "0 1 0\n": "no pair has label 1", "0 1 1 1\n": "two columns"} {
		s.writeFile("bad.txt", content)
		s.assertFails("train embed rows.csv --pairs bad.txt -o m", message)
	}
}

func TestEmbedFromTwoTowers(t *testing.T) {
	s := newShell(t)
	s.writeFile("queries.csv", generateNoisyTable(30))
	s.writeFile("passages.csv", generateNoisyTable(33))
	pairs := "passage_id,label,query_id\n"
	for i := range 30 {
		for j := range 33 {
			pairs += fmt.Sprintf("%d,%d,%d\n", j, 1-min((i+2*j)%3, 1), i)
		}
	}
	s.writeFile("pairs.csv", pairs)
	result := s.runJSON("train embed queries.csv passages.csv --pairs pairs.csv --batch 16 --epochs 4 -o m")
	s.assertEqual(result["scored_on"], "held-out pairs")
	s.assertInRange(result, "map_at_r_before", 0, 0.5)
	s.assertInRange(result, "map_at_r_after", 0.95, 1)
	s.mustRun("train embed queries.csv --gallery passages.csv --pairs pairs.csv --batch 16 --epochs 4 -o again")
	s.assertEqual(s.readFile("again") == s.readFile("m"), true)
	s.assertInRange(s.runJSON("eval m queries.csv passages.csv --pairs pairs.csv"), "map_at_r", 0.95, 1)
	s.assertInRange(s.runJSON("train embed queries.csv --validate passages.csv --epochs 1 -o m"), "queries", 33, 33)
	s.assertInRange(s.runJSON("train embed queries.csv --validate queries.csv,passages.csv --validate-pairs pairs.csv --epochs 1 -o m"), "queries", 30, 30)
}

func TestEvalExcludesSelfMatchesAndIgnoredLabels(t *testing.T) {
	s := newShell(t)
	s.writeFile("rows.csv", "label,x\na,0.5\nb,1.5\na,10.5\nb,11.5\n")
	s.writeFile("more.csv", "label,x\nb,11.5\nc,99\na,0.5\nb,1.5\na,10.5\n")
	withoutGallery := s.runJSON("eval rows.csv --no-clustering")
	s.assertInRange(withoutGallery, "recall_at_1", 0, 0)
	s.assertEqual(s.runJSON("eval rows.csv --gallery rows.csv --no-clustering"), withoutGallery)
	s.assertEqual(s.runJSON("eval rows.csv --gallery more.csv --no-clustering"), withoutGallery)

	s.writeFile("ignored.csv", "label,x\n-1,0.6\na,0.5\nb,1.5\n-1,0.61\na,10.5\nb,11.5\n")
	s.assertEqual(s.runJSON("eval ignored.csv --ignore-label -1"), s.runJSON("eval rows.csv"))
	s.assertFails("eval ignored.csv --ignore-label other", `no row has the label "other"`)

	s.writeFile("pairs.csv", "a,b,label\n0,1,1\n2,3,1\n1,3,0\n")
	scores := s.runJSON("eval rows.csv --pairs pairs.csv")
	s.assertInRange(scores, "queries", 2, 2)
	s.assertInRange(scores, "recall_at_1", 1, 1)
}

func TestEmbedKeepsOnlyTheHashedColumnsInUse(t *testing.T) {
	s := newShell(t)
	var text string
	for i := range 24 {
		text += fmt.Sprintf("%d %d:1 %d:0.5\n", i%3, 1000*(1+i%3), 60_000_000+i%5)
	}
	s.writeFile("train.svm", text)
	s.writeFile("test.svm", text+"0 17:1 1000:1\n")
	s.assertInRange(s.runJSON("train embed train.svm --epochs 20 -o m"), "dim", 8, 8)
	s.assertInRange(s.runJSON("eval m test.svm"), "recall_at_1", 1, 1)
	s.assertInRange(s.runJSON("eval test.svm"), "recall_at_1", 1, 1)
}

func TestEmbedResumes(t *testing.T) {
	s := newShell(t)
	s.writeFile("train.csv", generateNoisyTable(30))
	const train = "train embed train.csv --dim 2 --batch 8 --hard-negatives --normalize --form hardmax "
	s.mustRun(train + "-o whole --epochs 12")
	s.mustRun(train + "-o part --epochs 2 --checkpoint state")
	s.assertEqual(s.runJSON("eval state train.csv"), s.runJSON("eval part train.csv"))
	s.mustRun(train + "-o resumed --epochs 12 --resume state --checkpoint state")
	if s.readFile("resumed") != s.readFile("whole") || s.readFile("part") == s.readFile("whole") {
		t.Error("expected the resumed model to equal the uninterrupted one, and the partial model to differ")
	}
	s.assertFails(train+"-o m --resume state --seed 4", "seed 0, not 4")
	s.assertFails(train+"-o state --resume state", "same file as the input")
	s.assertFails(train+"-o m --checkpoint train.csv", "same file as the input")

	ctx, cancel := context.WithCancel(s.ctx)
	cancel()
	shell{t, ctx}.assertFails(train+"-o whole --epochs 1", "interrupted")
	s.assertEqual(s.readFile("whole") == s.readFile("resumed"), true)
}

func TestEmbedRejectsInvalidInput(t *testing.T) {
	s := newShell(t)
	s.writeFile("train.csv", generateNoisyTable(30))
	s.writeFile("nan.csv", generateNoisyTable(6)+"NaN,1,cat\n")
	s.writeFile("huge.csv", generateNoisyTable(6)+"3.4e38,1,cat\n")
	s.writeFile("unique.csv", generateNoisyTable(3))
	s.mustRun("train embed train.csv -o m --epochs 1 --plain --scale 0.001")
	s.mustRun("train multiclass train.csv -o classes")
	for line, message := range map[string]string{
		"train embed nan.csv -o m":              "line 8",
		"train embed unique.csv -o m":           "no label occurs twice",
		"train embed train.csv -o m --dim=-1":   "dimensions",
		"train embed train.csv -o m --margin 0": "--margin",
		"predict m nan.csv -o z.npy":            "line 8: the row contains NaN",
		"predict m huge.csv -o z.npy":           "line 8: the embedding is not finite",
		"eval nan.csv":                          "line 8",
		"eval unique.csv":                       "no query",
		"eval m train.csv --recall-at 0":        "depth",
		"eval classes train.csv --metric dot":   "only to embeddings",
	} {
		s.assertFails(line, message)
	}
}
