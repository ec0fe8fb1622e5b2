package forest

import (
	"fmt"
	"math"

	"github.com/hinge/hinge/internal/matrix"
	"github.com/hinge/hinge/kernels"
	"github.com/hinge/hinge/model/linear"
)

// Pair holds the zero-based indices of two items, in either order.
type Pair struct{ I, J int32 }

// Graph is one set of items to be clustered, such as a document's mentions, and the pairs that may be linked.
type Graph struct {
	Items int
	// Pairs lists the candidate pairs: AllPairs, or a subset. The items of a cluster need only be connected through them.
	Pairs []Pair
	// Exactly one of Dense and Sparse holds a feature row for each pair.
	Dense  kernels.Matrix
	Sparse kernels.Sparse
}

// AllPairs returns every pair of indices in [0, items), in the order (0, 1), (0, 2), (1, 2), (0, 3), ...
func AllPairs(items int) []Pair {
	var pairs []Pair
	for j := range int32(items) {
		for i := range j {
			pairs = append(pairs, Pair{i, j})
		}
	}
	return pairs
}

// getFeatureRows validates the graph and returns its feature rows.
func (g *Graph) getFeatureRows() (linear.Rows, error) {
	rows := linear.Rows{Dense: g.Dense, Sparse: g.Sparse, IsSparse: g.Sparse.Rows() > 0}
	switch {
	case g.Items < 0 || g.Items > math.MaxInt32 || len(g.Pairs) > math.MaxInt32:
		return rows, fmt.Errorf("%w: %d items and %d pairs", kernels.ErrShape, g.Items, len(g.Pairs))
	case rows.IsSparse && g.Dense.Rows > 0:
		return rows, fmt.Errorf("%w: both Dense and Sparse are set, expected only one", kernels.ErrShape)
	case rows.Len() != len(g.Pairs):
		return rows, fmt.Errorf("%w: %d rows of features for %d pairs", kernels.ErrShape, rows.Len(), len(g.Pairs))
	}
	for pairIndex, pair := range g.Pairs {
		if pair.I == pair.J || min(pair.I, pair.J) < 0 || int(max(pair.I, pair.J)) >= g.Items {
			return rows, fmt.Errorf("%w: pair %d is (%d, %d), expected two different item indices from 0 to %d", kernels.ErrShape, pairIndex, pair.I, pair.J, g.Items-1)
		}
	}
	return rows, rows.Check()
}

// joinFeatureRows validates the graphs and returns their feature rows, concatenated in graph order.
func joinFeatureRows(graphs []Graph) (linear.Rows, error) {
	var parts []linear.Rows
	pairCount, valueCount := 0, 0
	for i := range graphs {
		rows, err := graphs[i].getFeatureRows()
		switch {
		case err != nil:
			return rows, fmt.Errorf("graph %d: %w", i, err)
		case rows.Len() == 0:
			continue
		case len(parts) > 0 && (rows.IsSparse != parts[0].IsSparse || !rows.IsSparse && rows.Cols() != parts[0].Cols()):
			return rows, fmt.Errorf("graph %d: %w: graphs must all be sparse, or all dense with the same columns", i, kernels.ErrShape)
		}
		for row := range rows.Len() {
			_, value := rows.Row(row)
			if matrix.FindNonFinite(value) >= 0 {
				return rows, fmt.Errorf("graph %d: pair %d has a feature that is %w", i, row, kernels.ErrNotFinite)
			}
			valueCount += len(value)
		}
		parts = append(parts, rows)
		pairCount += rows.Len()
	}
	if len(parts) == 0 {
		return linear.Rows{}, fmt.Errorf("%w: the training graphs contain no pairs", kernels.ErrShape)
	}
	return concatenateRows(parts, pairCount, valueCount), nil
}

// concatenateRows copies parts, which are all dense or all sparse, into one set of rowCount rows and valueCount values.
func concatenateRows(parts []linear.Rows, rowCount, valueCount int) linear.Rows {
	joined := kernels.Sparse{Value: make([]float32, 0, valueCount)}
	if parts[0].IsSparse {
		joined.Start, joined.Index = make([]int, 1, rowCount+1), make([]int32, 0, valueCount)
	}
	for _, part := range parts {
		joined.Cols = max(joined.Cols, part.Cols())
		for row := range part.Len() {
			index, value := part.Row(row)
			joined.Value = append(joined.Value, value...)
			if part.IsSparse {
				joined.Index = append(joined.Index, index...)
				joined.Start = append(joined.Start, len(joined.Index))
			}
		}
	}
	if parts[0].IsSparse {
		return linear.Sparse(joined)
	}
	return linear.Dense(kernels.Matrix{Rows: rowCount, Cols: joined.Cols, Stride: joined.Cols, Data: joined.Value})
}
