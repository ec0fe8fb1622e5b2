// Package partition builds partitions of items into clusters by union-find, and compares them by contingency tables.
package partition

// Cell counts the items that are in both the true cluster Truth and the predicted cluster Predicted.
type Cell struct{ Truth, Predicted, Count int }

// ContingencyTable is the sparse contingency table of two partitions: cells with a count of 0 are omitted.
// Clusters and cells are numbered in order of first appearance.
type ContingencyTable struct {
	Cells                      []Cell
	TruthSizes, PredictedSizes []int
}

// NewContingencyTable cross-tabulates two labellings of the same items. Labels may be any integers.
func NewContingencyTable(truth, predicted []int) ContingencyTable {
	var t ContingencyTable
	trueIDs, predictedIDs, cellIndices := map[int]int{}, map[int]int{}, map[[2]int]int{}
	for i := range truth {
		row := countLabel(trueIDs, &t.TruthSizes, truth[i])
		col := countLabel(predictedIDs, &t.PredictedSizes, predicted[i])
		cellIndex, seen := cellIndices[[2]int{row, col}]
		if !seen {
			cellIndex = len(t.Cells)
			cellIndices[[2]int{row, col}] = cellIndex
			t.Cells = append(t.Cells, Cell{Truth: row, Predicted: col})
		}
		t.Cells[cellIndex].Count++
	}
	return t
}

// countLabel increments the size of label's cluster and returns its id, which is assigned at the first occurrence.
func countLabel(labelIDs map[int]int, sizes *[]int, label int) int {
	id, seen := labelIDs[label]
	if !seen {
		id = len(*sizes)
		labelIDs[label] = id
		*sizes = append(*sizes, 0)
	}
	(*sizes)[id]++
	return id
}

// CountPairs returns the number of item pairs that are in the same cluster in both partitions, in the true partition,
// and in the predicted partition.
func (t ContingencyTable) CountPairs() (both, truth, predicted float64) {
	for _, cell := range t.Cells {
		both += countUnorderedPairs(cell.Count)
	}
	for _, size := range t.TruthSizes {
		truth += countUnorderedPairs(size)
	}
	for _, size := range t.PredictedSizes {
		predicted += countUnorderedPairs(size)
	}
	return both, truth, predicted
}

func countUnorderedPairs(n int) float64 { return float64(n) * float64(n-1) / 2 }
