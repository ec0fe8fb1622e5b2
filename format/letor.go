package format

import (
	"strconv"

	"github.com/hinge/hinge/model/topk"
)

// Rankings is the content of a LETOR file.
type Rankings struct {
	Grouping
	Queries []topk.Query // with Grades only if Options.Labelled
}

// ReadLETOR reads SVM-light text whose labels are whole grades, and whose rows all have a qid.
// The rows of a query need not be adjacent.
func ReadLETOR(in *Input, o Options) (*Rankings, error) {
	d, err := ReadSVMLight(in, o)
	if err != nil {
		return nil, err
	}
	if d.Queries == nil {
		return nil, d.RowErrorf(0, "the row has no qid: ranking needs \"grade qid:N index:value ...\"")
	}
	x, err := d.Matrix()
	if err != nil {
		return nil, err
	}
	r := &Rankings{Grouping: Grouping{groupRows(d.Queries), d}}
	for _, rows := range r.Rows {
		query := topk.Query{Features: gatherDense(x, rows)}
		if o.Labelled {
			if query.Grades, err = grades(d, rows); err != nil {
				return nil, err
			}
		}
		r.Queries = append(r.Queries, query)
	}
	return r, nil
}

func grades(d *Data, rows []int) ([]int, error) {
	grades := make([]int, len(rows))
	for i, row := range rows {
		var err error
		if grades[i], err = strconv.Atoi(classKey(d.Labels[row])); err != nil {
			return nil, d.RowErrorf(row, "the grade %s is not a whole number", excerpt(d.Labels[row]))
		}
	}
	return grades, nil
}
