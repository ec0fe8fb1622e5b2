package main

import (
	"strings"
	"testing"
)

const taggedColumns = "Ana NNP B-PER\nleft VBD O\nNew NNP B-LOC\nYork NNP I-LOC\n\nBo NNP B-PER\nsaw VBD O\nRome NNP B-LOC\n\n"

func TestChainOnColumns(t *testing.T) {
	s := newShell(t)
	s.writeFile("a", "-DOCSTART- -X- O\n\n"+taggedColumns)
	s.assertEqual(s.runJSON("train chain a -o m")["classes"], 4.0)
	s.assertEqual(s.runJSON("eval m a")["span_f1"], 1.0)
	s.writeFile("tagged", "Bo NNP O\nleft VBD O\n\nAna NNP O\nsaw VBD O\n")
	s.assertEqual(s.mustRun("predict m tagged"), "Bo NNP O B-PER\nleft VBD O O\n\nAna NNP O B-PER\nsaw VBD O O\n\n")
	s.writeFile("new", "Bo\tNNP\nleft\tVBD\nNew\tNNP\nYork\tNNP\n")
	s.assertEqual(s.mustRun("predict m new"), "Bo\tNNP\tB-PER\nleft\tVBD\tO\nNew\tNNP\tB-LOC\nYork\tNNP\tI-LOC\n\n")
	s.assertEqual(s.mustRun("predict m new --spans"), "0\t0\t1\tPER\tBo\n0\t2\t4\tLOC\tNew York\n")
	s.assertFails("eval m new", "no tags")

	s.mustRun("train chain a -o m --label-column 2 --ignore-column 3")
	s.assertEqual(s.mustRun("predict m tagged"), "Bo NNP O NNP NNP\nleft VBD O VBD VBD\n\nAna NNP O NNP NNP\nsaw VBD O VBD VBD\n\n")
	s.assertFails("predict m tagged --spans", "tags mark spans")
}

func TestChainTemplate(t *testing.T) {
	s := newShell(t)
	s.writeFile("a", taggedColumns)
	s.writeFile("t", "U0:%x[0,1]\nB\n")
	s.assertEqual(s.runJSON("train chain a -o m --template t -c 1")["features"], 2.0)
	s.writeFile("t", "U0:%x[0,2]\n")
	s.assertFails("train chain a -o m --template t", "reads column 2")
	s.writeFile("t", "U0:%x[0,0]\nU1:%y\n")
	s.assertFails("train chain a -o m --template t", "t: line 2")
	s.writeFile("precomputed", "A\tw=a\nB\tw=b\n")
	s.assertFails("train chain precomputed -o m --template t", "precomputed features")
}

func TestChainDetectsEveryScheme(t *testing.T) {
	s := newShell(t)
	for scheme, tags := range map[string]string{
		"IOB2": "B_a I_a O B_b", "IOB1": "I-a I-a O I-b", "IOE2": "I-a E-a O E-b", "BILOU": "B-a L-a O U-b", "BMES": "B-a M-a E-a S-b",
	} {
		var text, expected strings.Builder
		for k, tag := range strings.Fields(tags) {
			expected.WriteString(tag + "\t" + tag + "\n")
			text.WriteString(tag + "\tw=" + "pqrs"[k:k+1] + "\n")
		}
		s.writeFile("a", text.String())
		s.assertEqual(s.runJSON("train chain a -o m")["scheme"], scheme)
		s.assertEqual(s.runJSON("eval m a")["span_f1"], 1.0)
		s.assertEqual(s.mustRun("predict m a --conll"), expected.String()+"\n")
	}

	s.writeFile("a", strings.Repeat(taggedColumns, 3)+"saw VBD O\nYork NNP I-ORG\n")
	s.assertEqual(s.runJSON("train chain a -o m -c 10")["bio"], true)
	s.assertEqual(s.runJSON("eval m a")["span_f1"], 1.0)
	s.assertEqual(strings.HasSuffix(s.mustRun("predict m a"), "York NNP I-ORG B-ORG\n\n"), true)
}

func TestChainSequenceWeights(t *testing.T) {
	s := newShell(t)
	s.writeFile("a", "A\tw=a\n\nA\tw=a\n\n@weight:5\nB\tw=a\n")
	s.mustRun("train chain a -o m -c 1")
	s.assertEqual(s.mustRun("predict m a"), "B\nB\nB\n")
	s.writeFile("a", "A qid:1 cost:2 1:1\nB qid:1 2:1\n")
	s.assertFails("train chain a -o m", "line 2: cost is 1, expected 2: all rows of a sequence must have the same cost")
}
