package main

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/hinge/hinge"
	"github.com/hinge/hinge/format"
	"github.com/hinge/hinge/internal/memory"
	"github.com/hinge/hinge/model/topk"
	"github.com/hinge/hinge/modelfile"
)

type trainTopK struct {
	Data      []string `arg:"" help:"One LETOR file: grade qid:N index:value ..."`
	K         int      `short:"k" required:"" placeholder:"K" help:"The cutoff rank k of precision at k."`
	NoScaling bool     `help:"Never scale features within their query, so that the weights apply to the raw features."`
	latentFlags
	inputFlags
}

func (c *trainTopK) Run(a *app) error {
	if err := c.checkFlags(c.Data); err != nil {
		return err
	}
	set, validation, err := loadGroupedData(a, c.Data, c.Validation, c.getReaderOptions(nil), format.ReadLETOR)
	if err == nil {
		err = c.checkTrainingJob(set, a.workers)
	}
	if err != nil {
		return err
	}
	opts := topk.Options{K: c.K, NoScaling: c.NoScaling}
	if validation != nil {
		opts.Validation = validation.Queries
	}
	details := report{{"queries", len(set.Queries)}, {"rows", set.Source().Rows()}, {"features", set.Source().Schema.Cols}}
	return c.trainAndSave(a, func(ctx context.Context, common hinge.TrainOptions) (candidate, error) {
		opts.LatentOptions = c.getLatentOptions(common)
		m, result, err := topk.Train(ctx, set.Queries, opts)
		trained := newLatentCandidate(result.LatentResult, details)
		trained.buildFile = func() *modelfile.File { return putSchema(m.File(), set.Source().Schema) }
		trained.validate = func(context.Context) (float64, error) { return result.Precision, nil }
		return trained, err
	})
}

func (c *trainTopK) checkTrainingJob(set *format.Rankings, workers int) error {
	data := set.Source()
	if err := cmp.Or(rejectRowCosts(data), checkColumnCount(data, data.Rows())); err != nil { // training stores the rows as a dense matrix
		return err
	}
	// Each scaling has a copy of the rows, and each concurrent restart caches several selections for each query.
	const selectionsPerQuery = 16
	copies := 1
	if len(c.C) == 0 {
		copies = 2
	}
	rows := float64(copies)*float64(data.Rows()) + float64(c.countConcurrentRestarts(workers))*selectionsPerQuery*float64(len(set.Queries))
	return memory.Check(fmt.Sprintf("ranking %d rows of %d features", data.Rows(), data.Schema.Cols), 4*rows*float64(data.Schema.Cols))
}

// rejectRowCosts returns an error if a row has a cost other than 1, for models whose loss is defined on a whole query or document.
func rejectRowCosts(data *format.Data) error {
	if row := slices.IndexFunc(data.Weights, func(cost float64) bool { return cost != 1 }); row >= 0 {
		return data.RowErrorf(row, "this kind of model does not support row weights: remove cost:%g", data.Weights[row])
	}
	return nil
}

type ranker struct {
	*topk.Model
	schema *format.Schema
}

func openTopK(file *modelfile.File) (model, error) {
	m, err := topk.FromFile(file)
	if err != nil {
		return nil, err
	}
	schema, err := readSchema(file, m.Cols())
	return ranker{m, schema}, err
}

// runPredict returns one score per row, as LETOR's tools expect. Ranks start at 1 within each query.
func (m ranker) runPredict(a *app, c *predictCommand) (predictions, error) {
	set, err := loadGroupedFile(a, c.Data, c.getReaderOptions(m.schema), format.ReadLETOR)
	if err != nil {
		return predictions{}, err
	}
	scores, ranks := make([]float32, set.Source().Rows()), make([]int, set.Source().Rows())
	for query, rows := range set.Rows {
		x := set.Queries[query].Features
		values, err := m.Scores(nil, x)
		var ranking []int
		if err == nil && c.Hidden {
			ranking, err = m.Rank(nil, x, x.Rows)
		}
		if err != nil {
			return predictions{}, set.Source().RowErrorf(rows[0], "in this query: %w", err)
		}
		for index, row := range rows {
			scores[row] = values[index]
		}
		for rank, index := range ranking {
			ranks[rows[index]] = rank + 1
		}
	}
	p := predictions{columns: report{{"scores", scores}}}
	if c.Hidden {
		p.columns = append(p.columns, field{"ranks", ranks})
	}
	return p, nil
}

func (m ranker) runEval(a *app, c *evalCommand) (report, error) {
	set, _, err := loadGroupedData(a, c.Data, nil, c.getReaderOptions(m.schema), format.ReadLETOR)
	if err != nil {
		return nil, err
	}
	mean, err := m.Evaluate(set.Queries, m.K())
	return report{{"precision_at_k", mean.Precision}, {"ndcg_at_k", mean.NDCG}, {"k", m.K()}, {"queries", len(set.Queries)}}, err
}
