package main

import (
	"fmt"
	"math"
	"strings"
	"testing"
)

func TestClassProbabilities(t *testing.T) {
	s := newShell(t)
	// All rows have the same features, so the probabilities equal the class frequencies.
	s.writeFile("rows.csv", "x,label\n"+strings.Repeat("1,cat\n1,cat\n1,cat\n1,dog\n", 10))
	s.mustRun("train multiclass rows.csv -o m --loss logistic -c 1000 --tol 1e-6")
	scored := s.runJSON("eval m rows.csv")
	entropy := -0.75*math.Log(0.75) - 0.25*math.Log(0.25)
	s.assertInRange(scored, "log_loss", entropy-1e-4, entropy+1e-4)
	s.assertInRange(scored, "calibration_error", 0, 2e-3)
	s.writeFile("dogs.csv", "x,label\n1,dog\n1,fox\n")
	s.assertInRange(s.runJSON("eval m dogs.csv"), "log_loss", math.Log(4)-0.01, math.Log(4)+0.01)
	s.assertInRange(s.runJSON("eval m dogs.csv"), "calibration_error", 0.745, 0.755)
	s.assertInRange(s.runJSON("train multiclass rows.csv -o v --loss logistic -c 0.001,1000 --validate rows.csv"), "c", 1000, 1000)

	header, first, _ := strings.Cut(s.mustRun("predict m rows.csv --probabilities"), "\n")
	s.assertEqual(header, "label\tconfidence\tp_cat\tp_dog")
	var label, second string
	var actual [3]float64
	_, _ = fmt.Sscan(first, &label, &actual[0], &actual[1], &actual[2])
	s.assertEqual(fmt.Sprintf("%s %.2f", label, actual), "cat [0.75 0.75 0.25]")
	_, _ = fmt.Sscan(s.mustRun("predict m rows.csv --probabilities --top 2"), &label, &actual[0], &second, &actual[1])
	s.assertEqual(fmt.Sprintf("%s %s %.2f", label, second, actual[:2]), "cat dog [0.75 0.25]")
	listed := s.runJSON("predict m dogs.csv --probabilities")
	s.assertEqual(fmt.Sprintf("%v %.2f", listed["classes"], listed["probabilities"]), "[cat dog] [[0.75 0.25] [0.75 0.25]]")

	s.mustRun("train multiclass rows.csv -o svm -c 1")
	s.assertFails("predict svm rows.csv --probabilities", "--loss logistic")
	s.assertEqual(s.runJSON("eval svm rows.csv")["log_loss"], nil)
	s.assertFails("train multiclass rows.csv -o m --loss squared", "hinge or logistic")
}

func TestTagProbabilities(t *testing.T) {
	s := newShell(t)
	s.writeFile("text.txt", strings.Repeat(strings.Repeat("New B-LOC\nYork I-LOC\n\n", 3)+"New B-LOC\nYork O\n\n", 5))
	s.mustRun("train chain text.txt -o m --loss logistic -c 100 --tol 1e-6")
	s.assertInRange(s.runJSON("eval m text.txt"), "log_loss", 0.28, 0.283)

	lines := strings.Split(s.mustRun("predict m text.txt --probabilities"), "\n")
	s.assertEqual(lines[0], "column_1 column_2 label confidence p_B-LOC p_I-LOC p_O")
	s.assertEqual(strings.Fields(lines[1])[5], "0") // no sequence starts inside a span
	s.assertEqual(lines[3], "")
	formatFirstTwo := func(flags, key string) string {
		return fmt.Sprintf("%.2f", s.runJSON("predict m text.txt --probabilities" + flags)[key].([]any)[:2])
	}
	s.assertEqual(formatFirstTwo("", "confidences"), "[1.00 0.75]")
	s.assertEqual(formatFirstTwo(" --spans", "confidences"), "[0.75 0.75]")
	s.assertEqual(formatFirstTwo(" --top 2", "scores_2"), "[0.25 0.25]")

	s.mustRun("train chain text.txt -o svm -c 1")
	s.assertFails("predict svm text.txt --probabilities", "--loss logistic")
}
