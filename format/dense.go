package format

import (
	"maps"
	"slices"

	"github.com/hinge/hinge/kernels"
)

// Matrix returns the rows in dense form. It refuses sparse rows that would grow past 1 GiB and a hundredfold.
func (d *Data) Matrix() (kernels.Matrix, error) {
	if !d.IsSparse {
		return d.Dense, nil
	}
	in, rows, cols := &Input{name: d.Name}, d.Sparse.Rows(), d.Sparse.Cols
	if size := int64(rows) * int64(cols); size > maxValues || size > max(1<<28, 100*int64(len(d.Sparse.Value))) {
		return kernels.Matrix{}, in.Errorf("%d×%d is too large and sparse to use as dense rows", rows, cols)
	}
	m, err := in.newMatrix(rows, cols)
	if err != nil {
		return m, err
	}
	for i := range rows {
		row := m.Row(i)
		index, value := d.Sparse.Row(i)
		for k, col := range index {
			row[col] = value[k]
		}
	}
	return m, nil
}

// DropEmptyColumns renumbers the columns of sparse files with the same features, and keeps only those in which
// one of them has a value. No distance between rows changes. It does nothing if any file is dense, or all are narrow.
func DropEmptyColumns(files ...*Data) {
	const fewColumns = 1 << 10 // cheaper to keep than to look for
	if !slices.ContainsFunc(files, func(d *Data) bool { return d.Sparse.Cols > fewColumns }) ||
		slices.ContainsFunc(files, func(d *Data) bool { return !d.IsSparse }) {
		return
	}
	places := map[int32]int32{}
	for _, d := range files {
		for _, col := range d.Sparse.Index {
			places[col] = 0
		}
	}
	used := slices.Sorted(maps.Keys(places))
	for place, col := range used {
		places[col] = int32(place)
	}
	for _, d := range files {
		for k, col := range d.Sparse.Index {
			d.Sparse.Index[k] = places[col]
		}
		d.Sparse.Cols = max(len(used), 1)
	}
}
