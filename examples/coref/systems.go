package main

import (
	"context"
	"fmt"

	"github.com/hinge/hinge/kernels"
	"github.com/hinge/hinge/model/forest"
	"github.com/hinge/hinge/model/multiclass"
)

// system clusters a document's mentions.
type system struct {
	name            string
	predictClusters func(d *document) ([]int, error)
}

func (s system) scoreDocuments(documents []document) (*forest.Scorer, error) {
	var scorer forest.Scorer
	for i := range documents {
		predicted, err := s.predictClusters(&documents[i])
		if err == nil {
			err = scorer.Add(documents[i].entities, predicted)
		}
		if err != nil {
			return nil, err
		}
	}
	return &scorer, nil
}

// A trainer fits one model, and returns a system for each of its inference settings.
type trainer func(ctx context.Context, training []document) ([]system, error)

// trainStringMatch returns the baseline that clusters mentions with the same text, ignoring case.
func trainStringMatch(context.Context, []document) ([]system, error) {
	return []system{{"exact string match", func(d *document) ([]int, error) {
		clusters, firstIndexByText := make([]int, len(d.mentions)), map[string]int{}
		for i, m := range d.mentions {
			if _, seen := firstIndexByText[m.text]; !seen {
				firstIndexByText[m.text] = i
			}
			clusters[i] = firstIndexByText[m.text]
		}
		return clusters, nil
	}}}, nil
}

func newForestTrainer(c, penalty float64) trainer {
	return func(ctx context.Context, training []document) ([]system, error) {
		var graphs []forest.Graph
		var clusters [][]int
		for _, d := range training {
			graphs, clusters = append(graphs, d.graph), append(clusters, d.entities)
		}
		opts := forest.Options{Penalty: penalty}
		opts.C, opts.MaxRounds = c, 3 // later rounds lower the objective, but not the held-out error
		model, _, err := forest.Train(ctx, graphs, clusters, opts)
		return []system{{fmt.Sprintf("latent forest, C = %g, r = %g", c, penalty), func(d *document) ([]int, error) {
			var clustering forest.Clustering
			err := model.Predict(&clustering, d.graph)
			return clustering.Clusters, err
		}}}, err
	}
}

// newPairwiseSVMTrainer returns a trainer that classifies each pair independently, and takes the transitive closure of the
// pairs above a threshold. One wrong link merges two clusters, so the threshold matters as much as C.
func newPairwiseSVMTrainer(c float64) trainer {
	return func(ctx context.Context, training []document) ([]system, error) {
		rows, labels := buildPairRows(training)
		var opts multiclass.Options
		opts.C, opts.Tol = c, 0.01
		model, _, err := multiclass.TrainSparse(ctx, rows, labels, opts)
		var systems []system
		for tenths := -5; tenths <= 15; tenths++ {
			threshold := float32(tenths) / 10
			systems = append(systems, system{
				fmt.Sprintf("pairwise SVM, C = %g, threshold %g", c, threshold),
				func(d *document) ([]int, error) { return computeTransitiveClosure(model, threshold, d.graph) },
			})
		}
		return systems, err
	}
}

// buildPairRows returns the feature rows of all candidate pairs, with label 1 for coreferent pairs and 0 for the others.
func buildPairRows(documents []document) (rows kernels.Sparse, labels []int) {
	rows.Start = []int{0}
	for _, d := range documents {
		rows.Cols = max(rows.Cols, d.graph.Sparse.Cols)
		for pairIndex, pair := range d.graph.Pairs {
			index, value := d.graph.Sparse.Row(pairIndex)
			rows.Index, rows.Value = append(rows.Index, index...), append(rows.Value, value...)
			rows.Start = append(rows.Start, len(rows.Index))
			label := 0
			if d.entities[pair.I] == d.entities[pair.J] {
				label = 1
			}
			labels = append(labels, label)
		}
	}
	return rows, labels
}

// computeTransitiveClosure returns each item's connected component in the graph of pairs whose score margin exceeds threshold.
func computeTransitiveClosure(model *multiclass.Model, threshold float32, g forest.Graph) ([]int, error) {
	clusters := make([]int, g.Items)
	for i := range clusters {
		clusters[i] = i
	}
	var scores []float32
	for pairIndex, pair := range g.Pairs {
		index, value := g.Sparse.Row(pairIndex)
		var err error
		scores, err = model.ScoresSparse(scores[:0], index, value)
		if err != nil {
			return nil, err
		}
		if from, to := clusters[pair.J], clusters[pair.I]; from != to && scores[1]-scores[0] > threshold {
			for i := range clusters {
				if clusters[i] == from {
					clusters[i] = to
				}
			}
		}
	}
	return clusters, nil
}
