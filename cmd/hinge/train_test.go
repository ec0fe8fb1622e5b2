package main

import (
	"context"
	"fmt"
	"math"
	"os"
	"strings"
	"testing"

	"gonum.org/v1/plot"

	"github.com/hinge/hinge"
	"github.com/hinge/hinge/kernels"
	"github.com/hinge/hinge/model/multiclass"
	"github.com/hinge/hinge/modelfile"
)

const svmRowFormat = "%s 1:%.3f 2:%.3f"

func TestMulticlassInEveryFormat(t *testing.T) {
	s := newShell(t)
	s.writeFile("a.svm", generateBlobs(30, svmRowFormat))
	s.writeFile("a.csv", "x;y;Label\n"+generateBlobs(30, "%.3[2]f;%.3[3]f;%[1]s"))
	s.writeFile("x.tsv", generateBlobs(30, "%.3[2]f\t%.3[3]f"))
	s.writeFile("y.txt", generateBlobs(30, "%[1]s"))
	for _, data := range []string{"a.svm", "a.csv", "x.tsv y.txt"} {
		s.assertInRange(s.runJSON("train multiclass -o m -c 1 "+data), "gap", 0, 0.001)
		for _, other := range []string{"a.svm", "a.csv", "x.tsv y.txt"} {
			s.assertInRange(s.runJSON("eval m "+other), "accuracy", 1, 1)
			s.assertEqual(s.mustRun("predict m "+strings.Fields(other)[0]), s.readFile("y.txt"))
		}
	}
	s.assertEqual(s.runJSON("predict m x.tsv -o out"), jsonResult{"rows": 30.0})
	s.assertEqual(s.readFile("out"), s.readFile("y.txt"))
	var expectedLabels []any
	for label := range strings.FieldsSeq(s.readFile("y.txt")) {
		expectedLabels = append(expectedLabels, label)
	}
	s.assertEqual(s.runJSON("predict m x.tsv")["labels"], expectedLabels)
}

func TestKnownObjective(t *testing.T) {
	s := newShell(t)
	s.writeFile("a", "0 1:1\n1 1:-1\n")
	for c, expected := range map[string]float64{"0.05": 0.09, "0.5": 0.25} {
		r := s.runJSON("train multiclass a -o m --no-bias --tol 1e-6 -c " + c)
		s.assertInRange(r, "primal", expected-1e-6, expected+1e-6)
		s.assertInRange(r, "dual", expected-1e-6, expected+1e-6)
	}
}

func TestIndexBaseIsSavedInModel(t *testing.T) {
	s := newShell(t)
	s.writeFile("train", "a 0:1\nb 1:1\nc 2:1\n")
	s.writeFile("test", "1:1 7:5\n2:1\n")
	s.mustRun("train multiclass train -o m")
	s.assertEqual(s.mustRun("predict m test"), "b\nc\n")
}

func TestModelFromTheLibrary(t *testing.T) {
	s := newShell(t)
	x := kernels.Matrix{Rows: 2, Cols: 1, Stride: 1, Data: []float32{1, -1}}
	m, _, err := multiclass.Train(t.Context(), x, []int{0, 1}, multiclass.Options{})
	if err != nil || m.File().Save("m") != nil {
		t.Fatal("cannot train and save the model: ", err)
	}
	s.writeFile("x", "-2\n2\n")
	s.assertEqual(s.mustRun("predict m x"), "1\n0\n")
}

func TestValidationChoosesC(t *testing.T) {
	s := newShell(t)
	s.writeFile("train", strings.Repeat("a 1:1\n", 9)+"b 1:2\n") // a small C misclassifies b
	s.writeFile("validation", "a 1:1\nb 1:2\n")
	r := s.runJSON("train multiclass train -o m -c 1000,0.001,100 --validate validation")
	s.assertEqual([]any{r["c"], r["validation"], len(r["tried"].([]any))}, []any{100.0, 1.0, 3})
	s.assertInRange(s.runJSON("eval m validation"), "accuracy", 1, 1)
	s.assertFails("train multiclass train -o m -c 1,2", "needs --validate")

	unweightedPrimal := s.runJSON("train multiclass train -o m -c 0.001")["primal"].(float64)
	s.assertInRange(s.runJSON("train multiclass train -o m -c 0.001 --cost a=2 --cost b=2"), "primal", 1.9*unweightedPrimal, 2.1*unweightedPrimal)
	s.assertFails("train multiclass train -o m --cost z=2", `no row has the label "z"`)
}

func TestPlots(t *testing.T) {
	s := newShell(t)
	s.writeFile("a", generateBlobs(9, svmRowFormat))
	s.mustRun("train multiclass a -o m --plot p.SVG")
	if image := s.readFile("p.SVG"); !strings.Contains(image, ">primal<") || !strings.Contains(image, "Relative gap") {
		t.Errorf("not the convergence plot: %.200s", image)
	}
	for _, curve := range [][]hinge.Progress{nil, {{}}, {{Primal: math.Inf(1)}}} {
		a := &app{parentContext: t.Context()}
		s.assertEqual(a.savePlots("p.svg", func() ([]*plot.Plot, error) { return buildConvergencePlots(curve) }), nil)
	}
}

func TestFailedCommandsPreserveExistingFiles(t *testing.T) {
	s := newShell(t)
	data := generateBlobs(9, svmRowFormat)
	s.writeFile("a", data)
	s.writeFile("bad", "cat 1:1\ndog 1:oops\n")
	s.mustRun("train multiclass a -o m")
	saved := s.readFile("m")
	if err := os.Link("a", "hardlink"); err != nil {
		t.Fatal(err)
	}
	s.assertFails("train multiclass a -o ./a", "same file as the input a")
	s.assertFails("train multiclass a -o hardlink", "same file as the input a")
	s.assertFails("train multiclass bad --validate a -o a", "same file as the input a")
	s.assertFails("predict m a -o m", "same file as the input m")
	s.assertFails("train multiclass a -o p.png --plot ./p.png", "two outputs")
	s.assertFails("train multiclass bad -o absent/m", "cannot write absent/m")
	s.assertFails("train multiclass bad -o m --plot p.txt", ".png")
	s.assertFails("train multiclass bad -o m", `bad: line 2: the value in "1:oops" is not a number`)
	entries, _ := os.ReadDir(".")
	s.assertEqual([]any{s.readFile("a"), s.readFile("m"), len(entries)}, []any{data, saved, 4})
}

func TestOutputsAreCheckedBeforeDataIsLoaded(t *testing.T) {
	s := newShell(t)
	s.writeFile("rows", generateBlobs(9, svmRowFormat))
	s.mustRun("train embed rows -o projection --epochs 1")
	for _, command := range []string{
		"train multiclass absent -o", "train multilabel absent -o", "train chain absent -o", "train subclass absent -o",
		"train forest absent -o", "train topk absent -k 1 -o", "train embed absent -o", "train motif absent --width 4 -o",
		"train multiclass absent -o m --plot", "train embed absent -o m --checkpoint",
		"train motif absent --width 4 -o m --meme", "train motif absent --width 4 -o m --sites",
		"predict projection absent -o", "index absent -o", "search absent -o", "distances absent -o", "loss absent --grad",
	} {
		s.assertFails(command+" absent/out.svg", "cannot write absent/out.svg")
	}
	s.assertFails("train multiclass absent --output=", "-o is empty")
	s.assertFails("index absent --output=", "-o is empty")
	s.assertFails("predict projection absent --json", "specify a file with -o")
}

func TestRejectsInvalidInput(t *testing.T) {
	s := newShell(t)
	s.writeFile("a", generateBlobs(9, svmRowFormat))
	s.writeFile("outlier", "a 1:1\nb\nb 2:1 60000000:1\nb 3:1\n")
	s.writeFile("one", "a 1:1\na 1:2\n")
	s.writeFile("nan.csv", "x,label\n1,a\nnan,b\n")
	s.mustRun("train multiclass a -o m")
	s.writeFile("truncated", s.readFile("m")[:100])
	for line, message := range map[string]string{
		"train multiclass absent -o n":    "absent: ",
		"train multiclass outlier -o n":   "outlier: line 3: index 60000000",
		"train multiclass one -o n":       "two or more",
		"train multiclass nan.csv -o n":   "nan.csv: line 3: the row contains NaN",
		"train multiclass a -o n -c 0":    "positive",
		"train multiclass a -o n --tol 2": "between 0 and 1",
		"train multiclass a":              "--output",
		"train chain a -o n":              "no sequence boundaries",
		"predict truncated a":             "truncated or modified",
		"predict a m":                     "a: not a valid model file",
		"predict m nan.csv":               "1 feature, but 2",
		"eval m":                          "one labelled file",
		"eval m a --workers=-1":           "negative",
	} {
		s.assertFails(line, message)
	}
}

func TestInterruptSavesBestModel(t *testing.T) {
	s := newShell(t)
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	var output strings.Builder
	a := &app{parentContext: ctx, stdout: &output, stderr: &output}
	defer a.releaseResources()
	flags := svmFlags{Output: "m", C: []float64{1, 2, 3}, Validation: []string{"validation"}}
	err := flags.trainAndSave(a, func(_ context.Context, opts hinge.TrainOptions) (candidate, error) {
		trained := candidate{buildFile: func() *modelfile.File { return modelfile.New(fmt.Sprint("C=", opts.C)) }}
		trained.validate = func(ctx context.Context) (float64, error) { return 1 / opts.C, ctx.Err() }
		if opts.C == 2 {
			interrupt()
		}
		return trained, nil
	})
	s.assertEqual(err, errInterruptedModelSaved)
	s.assertEqual(strings.Contains(s.readFile("m"), "C=1"), true)

	s.writeFile("a", generateBlobs(9, svmRowFormat))
	s.ctx = ctx
	s.assertFails("train multiclass a -o m", "interrupted")
	s.assertEqual(strings.Contains(s.readFile("m"), "C=1"), true)
}

func TestChain(t *testing.T) {
	s := newShell(t)
	// "york" is part of a location after "new" but not after "to", which only the transition features can distinguish.
	s.writeFile("a.crf", strings.Repeat("B-LOC\tw=new\nI-LOC\tw=york\nO\tw=is\n\nO\tw=to\nO\tw=york\n\n", 3))
	s.assertEqual(s.runJSON("train chain a.crf -o m -c 10")["bio"], true)
	r := s.runJSON("eval m a.crf")
	s.assertEqual([]any{r["accuracy"], r["span_f1"], r["sequences"]}, []any{1.0, 1.0, 6.0})
	s.writeFile("new.crf", "w=to\tunseen\nw=york\n\nw=new\nw=york\nw=is\n")
	s.assertEqual(s.mustRun("predict m new.crf"), "O\nO\nB-LOC\nI-LOC\nO\n")

	s.writeFile("spaces.crf", "O w=to\nO w=york\n")
	s.assertFails("train chain spaces.crf -o n", "separated by tabs")
	_, _, notes := s.runCommand("predict m spaces.crf")
	s.assertEqual(strings.Contains(notes, "no feature in this file is known"), true)

	s.writeFile("iob1.crf", "I-LOC\tw=york\nB-LOC\tw=new\n")
	s.assertEqual(s.runJSON("train chain iob1.crf -o m")["bio"], false)
	s.assertFails("train chain iob1.crf -o m --bio", `line 1: --bio forbids the tag "I-LOC"`)

	s.writeFile("a.svm", "p qid:1 1:1\nq qid:1 2:1\nq qid:2 2:1\n")
	s.writeFile("x", "1,0\n0,1\n0,1\n")
	s.writeFile("y", "p\nq\nq\n")
	s.writeFile("ids", "s\ns\nt\n")
	expected := s.runJSON("train chain a.svm -o m -c 1 --tol 1e-5")["primal"].(float64)
	s.assertInRange(s.runJSON("train chain x y --sequences ids -o m -c 1 --tol 1e-5"), "primal", 0.9999*expected, 1.0001*expected)
	s.assertEqual(s.mustRun("predict m x --sequences ids"), s.readFile("y"))
}

func TestTop(t *testing.T) {
	s := newShell(t)
	s.writeFile("a", "p qid:1 1:1\nq qid:2 1:-1\n")
	s.mustRun("train multiclass a -o m --no-bias -c 0.5 --tol 1e-7")
	s.assertEqual(s.mustRun("predict m a --top 5"), "p\t0.5\tq\t-0.5\nq\t0.5\tp\t-0.5\n")
	s.assertFails("predict m a --top=-1", "--top takes")

	s.mustRun("train chain a -o m --no-bias -c 0.0625") // C is so small that one exact step reaches the optimum
	s.writeFile("b", "qid:1 1:1\nqid:2 1:2\nqid:2 1:-1\n")
	s.assertEqual(s.mustRun("predict m b --top 3"), "p\t0.125\tq\t-0.125\t\t\np\t0.375\tp\t0.125\tq\t-0.125\nq\t0.375\tp\t0.125\tq\t-0.125\n")
	s.assertEqual(s.runJSON("predict m b --top 3")["scores_3"], []any{nil, -0.125, -0.125})
}
