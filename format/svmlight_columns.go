package format

import (
	"errors"
	"fmt"
)

// placeColumns turns the file's indices into columns from 0.
func (r *svmLightReader) placeColumns() error {
	base, err := r.base()
	if err != nil {
		return err
	}
	cols := max(int(r.highest)+1-base, 0)
	if r.options.Schema != nil {
		cols = r.options.Schema.Cols
	}
	r.Sparse.Cols, r.Schema = cols, Schema{Cols: cols, Indexed: true, Base: base}
	r.notef("indices from %d", base)
	if base != 0 {
		index := r.Sparse.Index
		for k := range index {
			index[k]--
		}
	}
	if int(r.lowest) < base {
		r.notef("index 0 is ignored: the indices in training started at 1 (--index-base 0 shifts this file's)")
	}
	if int(r.lowest) < base || int(r.highest)-base >= cols {
		r.dropUnseen()
	}
	return nil
}

func (r *svmLightReader) base() (int, error) {
	given, schema := r.options.IndexBase, r.options.Schema
	switch {
	case given != nil && *given != 0 && *given != 1:
		return 0, fmt.Errorf("the index base is %d, not 0 or 1", *given)
	case given != nil && int(r.lowest) < *given:
		return 0, errors.New("index 0 occurs, but the index base is 1")
	case given != nil:
		return *given, nil
	case schema != nil && schema.Indexed:
		return min(max(schema.Base, 0), 1), nil
	case r.lowest == 0:
		return 0, nil
	case schema != nil && r.highest >= 0 && int(r.highest) < schema.Cols:
		return 0, fmt.Errorf("its indices, %d to %d, could count the %d dense columns from 0 or from 1: say which with --index-base",
			r.lowest, r.highest, schema.Cols)
	}
	return 1, nil
}

func (r *svmLightReader) dropUnseen() {
	s := &r.Sparse
	kept, from := 0, 0
	for i := range s.Rows() {
		to := s.Start[i+1]
		for k := from; k < to; k++ {
			if col := s.Index[k]; col >= 0 && int(col) < s.Cols {
				s.Index[kept], s.Value[kept] = col, s.Value[k]
				kept++
			}
		}
		s.Start[i+1], from = kept, to
	}
	r.Unseen = len(s.Index) - kept
	s.Index, s.Value = s.Index[:kept], s.Value[:kept]
}
