package score_test

import (
	"fmt"
	"log"
	"reflect"
	"testing"

	"github.com/hinge/hinge/model/score"
)

func ExampleLabels() {
	report, err := score.Labels([]int{0, 0, 1, 1}, []int{0, 1, 1, 1}, []string{"ham", "spam", "unused"})
	if err != nil {
		log.Fatal(err)
	}
	spam := report.Each[1]
	fmt.Printf("accuracy %.2f, macro F1 %.2f\n", report.Total.Recall(), report.MacroF1())
	fmt.Printf("%s: precision %.2f, recall %.2f\n", spam.Name, spam.Precision(), spam.Recall())
	// Output:
	// accuracy 0.75, macro F1 0.73
	// spam: precision 0.67, recall 1.00
}

func TestSpanMatchRequiresKindAndBoundaries(t *testing.T) {
	const o, bPer, iPer, bLoc, iLoc = 0, 1, 2, 3, 4
	names := []string{"O", "B-PER", "I-PER", "B-LOC", "I-LOC"}
	truth := []int{bPer, iPer, o, bLoc, bLoc, bLoc, o, bPer}
	predicted := []int{bPer, o, o, iLoc, iLoc, bLoc, o, bLoc}
	actual, err := score.Spans(truth, predicted, []int{0, 4, 8}, names)
	expected := []score.Counts{{Name: "LOC", True: 3, Predicted: 4, Correct: 3}, {Name: "PER", True: 2, Predicted: 1}}
	if err != nil || !reflect.DeepEqual(actual.Each, expected) || actual.Total.F1() != 0.6 {
		t.Errorf("got %+v and error %v", actual, err)
	}
	if !score.IsBIO(names) || score.IsBIO([]string{"A", "B", "I"}) || score.IsBIO([]string{"O", "I"}) {
		t.Error("IsBIO must accept BIO tags, and reject both a name outside the scheme and names without B")
	}
}

func TestInvalidInputIsRejected(t *testing.T) {
	names := []string{"O", "B"}
	for _, predicted := range [][]int{{0}, {0, 2}, {-1, 0}} {
		if _, err := score.Labels([]int{0, 1}, predicted, names); err == nil {
			t.Errorf("invalid predicted labels %v were accepted", predicted)
		}
	}
	if _, err := score.Spans([]int{0, 1}, []int{0, 1}, []int{0, 3, 2}, names); err == nil {
		t.Error("decreasing starts were accepted")
	}
}
