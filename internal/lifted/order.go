package lifted

import (
	"cmp"
	"slices"

	"github.com/hinge/hinge/internal/matrix"
)

// labelOrder assigns positions to rows: first the rows of Z, sorted by label, and then those of Bank, sorted likewise.
type labelOrder struct {
	batchRows int     // the number of positions that belong to Z
	source    []int32 // the row index at each position
	position  []int32 // by row index; a duplicate in Bank has the position of its original in Z
	labels    []int   // by position
	scratch   []int32
}

func (o *labelOrder) sortRows(in *Input) {
	o.batchRows = in.Z.Rows
	o.source = matrix.Resize(o.source, in.Z.Rows+in.Bank.Rows)
	o.position = matrix.Resize(o.position, len(o.source))
	o.labels = matrix.Resize(o.labels, len(o.source))
	o.sortByLabel(o.source[:o.batchRows], in.Labels, 0)
	positions, labels := o.position, o.labels
	for position, row := range o.source[:o.batchRows] {
		positions[row], labels[position] = int32(position), in.getLabel(int(row))
	}
	if in.Bank.Rows == 0 {
		return
	}
	o.sortByLabel(o.source[o.batchRows:], in.BankLabels, o.batchRows)
	o.dropBankDuplicates(in)
	for position := o.batchRows; position < len(o.source); position++ {
		labels[position] = in.getLabel(int(o.source[position]))
	}
}

// getLabel returns the label of a row. Without labels, each row is its own class.
func (in *Input) getLabel(row int) int {
	switch {
	case len(in.Labels) == 0:
		return row
	case row < in.Z.Rows:
		return in.Labels[row]
	}
	return in.BankLabels[row-in.Z.Rows]
}

// sortByLabel fills rows with the indices from first on, stably sorted by label. It uses a counting sort if the labels are dense.
func (o *labelOrder) sortByLabel(rows []int32, labels []int, first int) {
	for i := range rows {
		rows[i] = int32(first + i)
	}
	if slices.IsSorted(labels) {
		return
	}
	minLabel, maxLabel := slices.Min(labels), slices.Max(labels)
	if uint(maxLabel-minLabel) >= uint(8*len(labels)) {
		slices.SortFunc(rows, func(a, b int32) int {
			return cmp.Or(cmp.Compare(labels[int(a)-first], labels[int(b)-first]), int(a-b))
		})
		return
	}
	o.scratch = matrix.Resize(o.scratch, maxLabel-minLabel+2)
	offsets := o.scratch
	matrix.Clear(offsets)
	for _, label := range labels {
		offsets[label-minLabel+1]++
	}
	for i := 1; i < len(offsets); i++ {
		offsets[i] += offsets[i-1]
	}
	for i, label := range labels {
		rows[offsets[label-minLabel]] = int32(first + i)
		offsets[label-minLabel]++
	}
}

// dropBankDuplicates removes, for each row of Z, one row of Bank that has the same values and label.
func (o *labelOrder) dropBankDuplicates(in *Input) {
	compareRows := func(a, b int32) int {
		if len(in.Labels) > 0 {
			if byLabel := cmp.Compare(in.getLabel(int(a)), in.getLabel(int(b))); byLabel != 0 {
				return byLabel
			}
		}
		return slices.Compare(in.getRow(int(a)), in.getRow(int(b)))
	}
	o.scratch = matrix.Resize(o.scratch, 2*o.batchRows)
	sorted := o.scratch[:o.batchRows]
	matchedCounts := o.scratch[o.batchRows:] // for each range of equal rows, how many have a duplicate in Bank
	matrix.Copy(sorted, o.source)
	matrix.Clear(matchedCounts)
	slices.SortFunc(sorted, compareRows)
	kept := o.source[:o.batchRows]
	for _, row := range o.source[o.batchRows:] {
		if firstEqual, found := slices.BinarySearchFunc(sorted, row, compareRows); found {
			if candidate := firstEqual + int(matchedCounts[firstEqual]); candidate < len(sorted) && compareRows(sorted[candidate], row) == 0 {
				matchedCounts[firstEqual]++
				o.position[row] = o.position[sorted[candidate]]
				continue
			}
		}
		o.position[row] = int32(len(kept))
		kept = append(kept, row)
	}
	o.source = kept
}
