package main

import (
	"cmp"
	"context"
	"fmt"

	"github.com/hinge/hinge"
	"github.com/hinge/hinge/format"
	"github.com/hinge/hinge/internal/memory"
	"github.com/hinge/hinge/model/forest"
	"github.com/hinge/hinge/modelfile"
)

type trainForest struct {
	Data    []string `arg:"" help:"One file of pairs: ±1 index:value ... # document i j."`
	Penalty float64  `short:"r" placeholder:"R" help:"The loss for a link between two true clusters, where a missed link costs 1 (default: 0.5)."`
	latentFlags
	inputFlags
}

// pairLabelsKey is the model file entry that stores the training file's labels for −1 and +1.
const pairLabelsKey = "input.labels"

func (c *trainForest) Run(a *app) error {
	if err := c.checkFlags(c.Data); err != nil {
		return err
	}
	set, validation, err := loadGroupedData(a, c.Data, c.Validation, c.getReaderOptions(nil), format.ReadPairs)
	if err == nil {
		err = c.checkTrainingJob(set.Source(), a.workers)
	}
	if err != nil {
		return err
	}
	details := report{{"documents", len(set.Graphs)}, {"pairs", set.Source().Rows()}, {"features", set.Source().Schema.Cols}}
	return c.trainAndSave(a, func(ctx context.Context, common hinge.TrainOptions) (candidate, error) {
		opts := forest.Options{LatentOptions: c.getLatentOptions(common), Penalty: c.Penalty, NoBias: c.NoBias}
		m, result, err := forest.Train(ctx, set.Graphs, set.Clusters, opts)
		trained := newLatentCandidate(result, details)
		trained.buildFile = func() *modelfile.File {
			file := putSchema(m.File(), set.Source().Schema)
			if names, _ := format.Classes(set.Source().Labels); len(names) > 1 {
				file.PutStrings(pairLabelsKey, []string{names[0], names[len(names)-1]})
			}
			return file
		}
		trained.validate = func(context.Context) (float64, error) {
			scorer, err := m.Evaluate(validation.Graphs, validation.Clusters)
			if err != nil {
				return 0, err
			}
			return scorer.Mean(), nil
		}
		return trained, err
	})
}

func (c *trainForest) checkTrainingJob(data *format.Data, workers int) error {
	if err := cmp.Or(rejectRowCosts(data), checkColumnCount(data, 1)); err != nil {
		return err
	}
	// Training concatenates the documents' rows, and may make a scaled copy. Each concurrent restart has its own weights.
	const bytesPerValue, bytesPerPair, bytesPerWeight = 16, 24, 56
	bytes := bytesPerValue*float64(len(data.Sparse.Value)) + bytesPerPair*float64(data.Rows()) +
		bytesPerWeight*float64(c.countConcurrentRestarts(workers))*float64(data.Schema.Cols)
	return memory.Check(fmt.Sprintf("training on %d pairs of %d features", data.Rows(), data.Schema.Cols), bytes)
}

type clusterer struct {
	*forest.Model
	schema *format.Schema
	labels []string
}

func openForest(file *modelfile.File) (model, error) {
	m, err := forest.FromFile(file)
	if err != nil {
		return nil, err
	}
	c := clusterer{Model: m, labels: binaryLabels}
	if file.Has(pairLabelsKey) {
		c.labels = file.Strings(pairLabelsKey)
		file.Require(len(c.labels) == 2, "%d pair labels, expected 2", len(c.labels))
	}
	c.schema, err = readSchema(file, m.Cols())
	return c, err
}

// runPredict predicts whether each pair's items are in the same cluster. Cluster ids start at 1 in each document.
func (m clusterer) runPredict(a *app, c *predictCommand) (predictions, error) {
	set, err := loadGroupedFile(a, c.Data, c.getReaderOptions(m.schema), format.ReadPairs)
	if err != nil {
		return predictions{}, err
	}
	n := set.Source().Rows()
	sameCluster, firstClusters, secondClusters, links, scores := make([]int, n), make([]int, n), make([]int, n), make([]int, n), make([]float32, n)
	var clustering forest.Clustering
	for document, g := range set.Graphs {
		if err := m.Predict(&clustering, g); err != nil {
			return predictions{}, err
		}
		rows := set.Rows[document]
		for pairIndex, row := range rows {
			pair := g.Pairs[pairIndex]
			firstClusters[row], secondClusters[row] = clustering.Clusters[pair.I]+1, clustering.Clusters[pair.J]+1
			scores[row] = clustering.Scores[pairIndex]
			if firstClusters[row] == secondClusters[row] {
				sameCluster[row] = 1
			}
		}
		for _, pairIndex := range clustering.Links {
			links[rows[pairIndex]] = 1
		}
	}
	p := newLabelPredictions(sameCluster, m.labels)
	if c.Hidden {
		p.columns = append(p.columns, report{{"first_clusters", firstClusters}, {"second_clusters", secondClusters}, {"links", links}, {"scores", scores}}...)
	}
	return p, nil
}

func (m clusterer) runEval(a *app, c *evalCommand) (report, error) {
	set, _, err := loadGroupedData(a, c.Data, nil, c.getReaderOptions(m.schema), format.ReadPairs)
	if err != nil {
		return nil, err
	}
	s, err := m.Evaluate(set.Graphs, set.Clusters)
	if err != nil {
		return nil, err
	}
	newScoreRow := func(name string, score forest.Score) report {
		return report{{"score", name}, {"precision", score.Precision}, {"recall", score.Recall}, {"f1", score.F1}}
	}
	return report{
		{"muc_f1", s.MUC().F1}, {"b_cubed_f1", s.BCubed().F1}, {"pairwise_f1", s.Pairwise().F1}, {"documents", len(set.Graphs)},
		{"scores", []report{newScoreRow("MUC", s.MUC()), newScoreRow("B³", s.BCubed()), newScoreRow("pairwise", s.Pairwise())}},
	}, nil
}
