package format

import "testing"

func readGradedLETOR(in *Input) (*Rankings, error) { return ReadLETOR(in, Options{Labelled: true}) }

const letorSample = "2 qid:9 1:1 2:2 #docid = 7\r\n0 qid:3 2:5\r\n-1 qid:9 1:3\r\n1.0 qid:9 2:4\r\n"

func TestLETOR(t *testing.T) {
	r, err := parse(t, readGradedLETOR, letorSample)
	if err != nil {
		t.Fatal(err)
	}
	equal(t, "rows", r.Rows, [][]int{{0, 2, 3}, {1}})
	equal(t, "grades", r.Queries[0].Grades, []int{2, -1, 1})
	equal(t, "gathered features", r.Queries[0].Features.Data, []float32{1, 2, 3, 0, 0, 4})
	equal(t, "adjacent features", r.Queries[1].Features.Data, []float32{0, 5})

	parseFails(t, readGradedLETOR, map[string]string{
		"1 1:1\n":                      "line 1: the row has no qid",
		"1 qid:1 1:1\n0.5 qid:1 1:1\n": `line 2: the grade "0.5" is not a whole number`,
	})
}

func FuzzLETOR(f *testing.F) {
	f.Add(letorSample)
	f.Fuzz(func(t *testing.T, content string) {
		r, err := parse(t, func(in *Input) (*Rankings, error) {
			return ReadLETOR(in, Options{Labelled: true, Schema: &Schema{Cols: 8, Indexed: true, Base: 1}})
		}, content)
		if err != nil {
			return
		}
		rows := 0
		for _, q := range r.Queries {
			equal(t, "shape", q.Features.Check(), nil)
			equal(t, "grades", len(q.Grades), q.Features.Rows)
			rows += q.Features.Rows
		}
		equal(t, "rows", rows, r.Source().Rows())
	})
}
