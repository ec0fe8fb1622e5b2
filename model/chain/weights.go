package chain

import (
	"github.com/hinge/hinge/internal/matrix"
	"github.com/hinge/hinge/internal/weightlayout"
	"github.com/hinge/hinge/model/linear"
)

// weights holds a model's emission weights. If dense is nil they are sparse: a column stores only its non-zero entries,
// or a padded row if it has many.
type weights struct {
	dense *linear.Weights

	// bias has the number of tags as its length, and the padded row width as its capacity.
	bias []float32
	// A column's extent is a byte range in entries. If its to is negative, its from is the index of a padded row in rows.
	columns []extent
	rows    []float32
	entries packedEntries
}

// extent is the range [from, to).
type extent struct{ from, to int32 }

// entry is a non-zero weight.
type entry struct {
	tag   int32
	value float32
}

// isDenseColumn reports whether a column of entryCount entries is faster to add as a padded row.
func isDenseColumn(entryCount, tagCount int) bool { return entryCount >= 2+tagCount/4 }

// newSparseWeights builds sparse weights from validated entries. The argument counts holds each column's number of entries.
func newSparseWeights(bias []float32, counts packedUints, entries packedEntries) weights {
	width := weightlayout.AlignLength(len(bias))
	columns, denseCols := make([]extent, counts.countValues()), make([]int32, 0, counts.countValues()/8)
	for col, offset := 0, int32(0); col < len(columns); col++ {
		count := counts.getValue(col)
		columns[col] = extent{offset, offset + int32(count*entries.size)}
		offset = columns[col].to
		if isDenseColumn(count, len(bias)) {
			denseCols = append(denseCols, int32(col))
		}
	}
	rows := make([]float32, len(denseCols)*width)
	for k, col := range denseCols {
		entries.addTo(rows[k*width:][:width], columns[col])
		columns[col] = extent{int32(k), -1}
	}
	return weights{bias: append(make([]float32, 0, width), bias...), columns: columns, rows: rows, entries: entries}
}

// gatherWeights builds sparse weights from appendColumn, which appends the entries of one column.
func gatherWeights(bias []float32, columnCount int, appendColumn func(dst []entry, col int) []entry) weights {
	counts, entries := packColumns(len(bias), columnCount, appendColumn)
	return newSparseWeights(bias, counts, entries)
}

func (w *weights) countTags() int {
	if w.dense != nil {
		return w.dense.Outputs()
	}
	return len(w.bias)
}

func (w *weights) countColumns() int {
	if w.dense != nil {
		return w.dense.Cols()
	}
	return len(w.columns)
}

// copyBiases returns a copy of each tag's bias.
func (w *weights) copyBiases() []float32 {
	if w.dense == nil {
		return matrix.Clone(w.bias)
	}
	bias := make([]float32, w.countTags())
	for tag := range bias {
		bias[tag] = w.dense.Bias(tag)
	}
	return bias
}

// appendColumn appends the non-zero weights of column col, in ascending order of tag.
func (w *weights) appendColumn(dst []entry, col int) []entry {
	if w.dense == nil && w.columns[col].to >= 0 {
		for offset := int(w.columns[col].from); offset < int(w.columns[col].to); offset += w.entries.size {
			dst = append(dst, w.entries.getEntry(offset))
		}
		return dst
	}
	for tag := range w.countTags() {
		var value float32
		if w.dense != nil {
			value = w.dense.At(tag, col)
		} else {
			value = w.rows[int(w.columns[col].from)*cap(w.bias)+tag]
		}
		if value != 0 {
			dst = append(dst, entry{int32(tag), value})
		}
	}
	return dst
}

// listUsedColumns returns the columns that have a non-zero weight, and the number of such weights.
func (w *weights) listUsedColumns() (cols []int32, nonZeroCount int) {
	var column []entry
	for col := range w.countColumns() {
		column = w.appendColumn(column[:0], col)
		if len(column) > 0 {
			cols = append(cols, int32(col))
			nonZeroCount += len(column)
		}
	}
	return cols, nonZeroCount
}

// selectColumns returns the weights of cols, in sparse form.
func (w *weights) selectColumns(cols []int32) weights {
	return gatherWeights(w.copyBiases(), len(cols), func(dst []entry, k int) []entry { return w.appendColumn(dst, int(cols[k])) })
}
