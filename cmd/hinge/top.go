package main

import (
	"context"
	"fmt"

	"github.com/hinge/hinge/format"
)

const maxTop = 1000

// topPredictor is a model that supports --top.
type topPredictor interface {
	fillTopTable(ctx context.Context, data *format.Data, table *topTable) error
}

// topTable collects each row's n best labels with their scores.
type topTable struct {
	n, rowCount int
	// useProbabilities is set if the scores are probabilities.
	useProbabilities bool
	names            []string
	labels           [][]string // indexed by rank and then by row; "" where a row has fewer predictions
	scores           [][]any
}

// setEntry stores a row's prediction of the given zero-based rank. Each row's ranks must be set in ascending order.
func (t *topTable) setEntry(row, rank, class int, score float32) {
	if rank == len(t.labels) {
		t.labels, t.scores = append(t.labels, make([]string, t.rowCount)), append(t.scores, make([]any, t.rowCount))
	}
	t.labels[rank][row], t.scores[rank][row] = t.names[class], score
}

func (a *app) predictTop(m topPredictor, data *format.Data, names []string, c *predictCommand) (p predictions, err error) {
	table := topTable{n: c.Top, useProbabilities: c.Probabilities, rowCount: data.Rows(), names: names}
	if err := m.fillTopTable(a.getSignalContext(), data, &table); err != nil {
		return p, locateNonFinite(data, err)
	}
	for rank := range table.labels {
		suffix := ""
		if rank > 0 {
			suffix = fmt.Sprint("_", rank+1)
		}
		p.columns = append(p.columns, field{"labels" + suffix, table.labels[rank]}, field{"scores" + suffix, table.scores[rank]})
	}
	return p, nil
}
