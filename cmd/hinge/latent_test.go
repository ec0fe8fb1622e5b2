package main

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
)

func TestSubclass(t *testing.T) {
	s := newShell(t)
	s.writeFile("xor.csv", "x,y,label\n"+strings.Repeat("1,1,same\n1,-1,other\n-1,-1,same\n-1,1,other\n", 5))
	s.assertInRange(s.runJSON("train subclass xor.csv --subclasses 2 --restarts 2 -o m"), "rounds", 1, 10)
	s.assertEqual(s.runJSON("eval m xor.csv")["accuracy"], 1.0)
	s.writeFile("new.csv", "x,y\n2,2\n-2,-2\n")
	s.assertEqual(s.mustRun("predict m new.csv"), "same\nsame\n")
	if actual := s.mustRun("predict m new.csv --hidden"); actual != "same\t1\nsame\t2\n" && actual != "same\t2\nsame\t1\n" {
		t.Errorf("got %q, expected class same in two different subclasses", actual)
	}
}

// generateFASTA returns n records of random bases with site in the middle.
func generateFASTA(n int, site string) string {
	rng := rand.New(rand.NewPCG(2, uint64(len(site))))
	generateFlank := func() []byte {
		bases := make([]byte, 12)
		for i := range bases {
			bases[i] = "acgt"[rng.IntN(4)]
		}
		return bases
	}
	var text strings.Builder
	for i := range n {
		fmt.Fprintf(&text, ">s%d\n%s\n%s%s\n", i, generateFlank(), site, generateFlank())
	}
	return text.String()
}

func TestMotif(t *testing.T) {
	s := newShell(t)
	s.writeFile("pos.fa", generateFASTA(20, "GGATTACA"))
	s.writeFile("neg.fa", generateFASTA(20, ""))
	trained := s.runJSON("train motif pos.fa neg.fa --width 8 -o m --meme m.meme --sites sites --plot logo.svg --validate pos.fa,neg.fa")
	consensus, strands := "GGATTACA", [2]string{"+", "-"}
	if trained["consensus"] != consensus {
		consensus, strands = "TGTAATCC", [2]string{"-", "+"}
	}
	s.assertEqual(trained["consensus"], consensus)
	s.assertEqual(trained["validation"], 1.0)
	s.assertEqual(s.runJSON("eval m pos.fa neg.fa")["accuracy"], 1.0)
	s.assertEqual(strings.Contains(s.readFile("m.meme"), "MOTIF "+consensus), true)
	s.assertEqual(s.readFile("sites"), s.mustRun("predict m pos.fa --hidden"))
	s.assertEqual(strings.Count(s.readFile("logo.svg"), "fill:#") >= 8, true)

	s.writeFile("new.fa", ">a\nccGGATTACA\n>b\nNTGTAATCC\n>short\nGGA\n")
	s.assertEqual(s.mustRun("predict m new.fa"), "+1\n+1\n-1\n")
	hidden := s.runJSON("predict m new.fa --hidden")
	s.assertEqual(hidden["starts"], []any{3.0, 2.0, 0.0})
	s.assertEqual(hidden["strands"], []any{strands[0], strands[1], "."})
	s.assertEqual(hidden["sites"], []any{consensus, consensus, "."})

	s.assertFails("train motif pos.fa --width 8 -o m", "give two FASTA files")
	s.assertFails("train motif pos.fa neg.fa --width 8 -o m --meme neg.fa", "same file as the input")
	s.assertFails("train motif pos.fa pos.fa --width 8 -o m", "learnt nothing")
}

func TestMotifInRNA(t *testing.T) {
	s := newShell(t)
	transcribe := strings.NewReplacer("T", "U", "t", "u").Replace
	s.writeFile("pos.fa", transcribe(generateFASTA(10, "TGCATGTT")))
	s.writeFile("neg.fa", transcribe(generateFASTA(20, "")))
	s.writeFile("antisense.fa", ">a\nCCAACAUGCACC\n")
	s.assertEqual(s.runJSON("train motif pos.fa neg.fa --width 8 -o m --meme meme --balance")["consensus"], "UGCAUGUU")
	s.assertEqual(strings.Contains(s.readFile("meme"), "ALPHABET= ACGU\n\nBackground"), true)
	s.assertEqual(s.mustRun("predict m antisense.fa"), "-1\n")
	s.mustRun("train motif pos.fa neg.fa --width 8 -o m -c 1 --strand both")
	s.assertEqual(s.mustRun("predict m antisense.fa"), "+1\n")
}

func TestForest(t *testing.T) {
	s := newShell(t)
	s.writeFile("train", "1 1:1 # a 1 2\n1 1:1 # a 2 3\n1 2:1 # a 1 3\n0 2:1 # a 1 4\n0 2:1 # a 3 4\n0 2:1 # b 1 2\n")
	s.assertEqual(s.runJSON("train forest train -o m -r 2 -c 1,10 --validate train")["validation"], 1.0)
	s.writeFile("new", "1:1 # x 5 6\n2:1 # y 1 2\n2:1 # x 5 7\n1:1 9:1 # x 6 7\n2:1 # x 7 8\n")
	s.assertEqual(s.mustRun("predict m new"), "1\n0\n1\n1\n0\n")
	hidden := s.runJSON("predict m new --hidden")
	s.assertEqual(hidden["links"], []any{1.0, 0.0, 0.0, 1.0, 0.0})
	s.assertEqual(hidden["second_clusters"], []any{1.0, 2.0, 1.0, 1.0, 2.0})

	s.writeFile("test", "+1 1:1 # a 1 2\n+1 2:1 # a 2 3\n")
	scores := s.runJSON("eval m test")
	s.assertInRange(scores, "muc_f1", 0.666, 0.667)
	s.assertInRange(scores, "b_cubed_f1", 0.714, 0.715)
	s.assertInRange(scores, "pairwise_f1", 0.499, 0.501)
	s.assertFails("eval m new", "line 1: the row has no label")
}

func TestTopK(t *testing.T) {
	s := newShell(t)
	s.writeFile("train", "2 qid:1 1:9 2:1\n0 qid:1 1:1 2:2\n1 qid:1 1:7 2:3\n0 qid:2 1:100 2:5\n1 qid:2 1:800 2:5\n0 qid:2 1:300 2:5\n")
	s.assertEqual(s.runJSON("train topk train -k 2 -o m --validate train")["validation"], 0.75)
	scores := s.runJSON("eval m train")
	s.assertEqual(scores["precision_at_k"], 0.75)
	s.assertInRange(scores, "ndcg_at_k", 0.89, 1)

	s.writeFile("new", "qid:4 1:2\nqid:5 1:1\nqid:4 1:3\nqid:4 1:1\n")
	s.assertEqual(s.runJSON("predict m new --hidden")["ranks"], []any{2.0, 1.0, 1.0, 3.0})
	s.assertEqual(strings.Count(s.mustRun("predict m new"), "\n"), 4)
	s.writeFile("costs", "1 qid:1 1:1\n0 qid:1 cost:2 1:2\n")
	s.assertFails("train topk costs -k 1 -o m", "line 2: this kind of model does not support row weights")
	s.assertFails("train topk train train -k 2 -o m", "give one labelled file")
}

func TestLatentModelsRejectOutlierIndex(t *testing.T) {
	s := newShell(t)
	s.writeFile("rows", "a 1:1\nb 9000000:1\n")
	s.assertFails("train subclass rows -o m", "line 2: index 9000000")
	s.writeFile("pairs", "+1 1:1 # d 1 2\n-1 40000000:1 # d 1 3\n")
	s.assertFails("train forest pairs -o m", "line 2: index 40000000")
	s.writeFile("queries", "1 qid:1 1:1\n"+strings.Repeat("0 qid:1 900000:1\n", 40))
	s.assertFails("train topk queries -k 1 -o m", "line 2: index 900000")
}
