package format

// sparseRows is what the readers of a sparse row a line have in common.
type sparseRows struct {
	*Data
	options  Options
	labels   interner
	anyLabel bool
}

func newSparseRows(in *Input, o Options) sparseRows {
	r := sparseRows{Data: &Data{Name: in.name, IsSparse: true}, options: o, labels: interner{}}
	r.Sparse.Start = []int{0}
	return r
}

// beginRow records the current line, and makes room for a row of at most that many values.
func (r *sparseRows) beginRow(lines *Lines, values int) {
	r.Sparse.Index = reserve(r.Sparse.Index, values, lines.in, lines.consumed)
	r.Sparse.Value = reserve(r.Sparse.Value, values, lines.in, lines.consumed)
	r.Sparse.Start = reserve(r.Sparse.Start, 1, lines.in, lines.consumed)
	r.Labels = reserve(r.Labels, 1, lines.in, lines.consumed)
	r.Lines = append(reserve(r.Lines, 1, lines.in, lines.consumed), lines.number)
}

func (r *sparseRows) setLabel(label []byte) error {
	if len(label) == 0 && r.options.Labelled && !r.options.MultiLabel {
		return errNoLabel
	}
	r.Labels, r.anyLabel = append(r.Labels, r.labels.get(label)), r.anyLabel || len(label) > 0
	return nil
}

func (r *sparseRows) finish(lines *Lines) error {
	if err := lines.Err(); err != nil {
		return err
	}
	if r.Rows() == 0 {
		return lines.in.Errorf("%w", errNoRows)
	}
	if !r.anyLabel && !r.options.Labelled {
		r.Labels = nil
	}
	return nil
}
