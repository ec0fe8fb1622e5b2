// Package forest implements supervised clustering from pairwise features, as in coreference resolution and record
// linkage, with a latent structural SVM (Yu and Joachims, 2009). The latent variable is a spanning forest of the
// clusters, so a cluster needs only a spanning tree of high-scoring pairs. Inference is a maximum spanning forest.
//
// Φ is the sum of the features of the forest's links (edges). Δ is the number of links needed to span the true
// clusters, minus the number of within-cluster links, plus r times the number of cross-cluster links.
package forest

import (
	"fmt"

	"github.com/hinge/hinge/internal/matrix"
	"github.com/hinge/hinge/kernels"
	"github.com/hinge/hinge/model/linear"
)

// Model is a trained clustering model. It is safe for concurrent use.
type Model struct {
	weights  *linear.Weights
	settings settings
}

// Clustering is a partition of a graph's items, together with its latent spanning forest.
type Clustering struct {
	// Clusters holds each item's cluster id, assigned from 0 in order of first appearance.
	Clusters []int
	// Links lists the pairs that form the maximum spanning forest, as indices into Graph.Pairs.
	Links []int
	// Scores holds each pair's score. Two items are in the same cluster if pairs of positive score connect them.
	Scores []float32
}

// Cols returns the number of features.
func (m *Model) Cols() int { return m.weights.Cols() }

// Weights returns a copy of the weights, and the bias.
func (m *Model) Weights() (weights []float32, bias float32) {
	weightMatrix, biases := m.weights.Matrix()
	return weightMatrix.Row(0), biases[0]
}

// Predict overwrites dst with the clustering of g. It reuses the memory of dst, and does not allocate in steady state.
// Dense features must have m.Cols() columns; sparse column indices >= m.Cols() are ignored.
func (m *Model) Predict(dst *Clustering, g Graph) error {
	dst.Clusters, dst.Links, dst.Scores = dst.Clusters[:0], dst.Links[:0], dst.Scores[:0]
	rows, err := g.getFeatureRows()
	if err != nil {
		return fmt.Errorf("forest: %w", err)
	}
	dst.Scores = matrix.Resize(dst.Scores, len(g.Pairs))
	if err := m.weights.ScoreRows(dst.Scores, &rows); err != nil {
		return fmt.Errorf("forest: %w", err)
	}
	s := acquireWorkspace()
	defer workspacePool.Put(s)
	for pairIndex, score := range dst.Scores {
		if score > 0 {
			s.addEdge(g.Pairs[pairIndex], pairIndex, score)
		}
	}
	dst.Links = s.appendSpanningForest(dst.Links, g.Items)
	dst.Clusters = s.sets.AppendLabels(dst.Clusters)
	return nil
}

// Evaluate clusters each graph, and scores the prediction for graphs[i] against the ground truth clusters[i].
func (m *Model) Evaluate(graphs []Graph, clusters [][]int) (*Scorer, error) {
	if len(clusters) != len(graphs) {
		return nil, fmt.Errorf("forest: %w: %d clusterings for %d graphs", kernels.ErrShape, len(clusters), len(graphs))
	}
	var scorer Scorer
	var predicted Clustering
	for i, g := range graphs {
		err := m.Predict(&predicted, g)
		if err == nil {
			err = scorer.Add(clusters[i], predicted.Clusters)
		}
		if err != nil {
			return nil, fmt.Errorf("graph %d: %w", i, err)
		}
	}
	return &scorer, nil
}
