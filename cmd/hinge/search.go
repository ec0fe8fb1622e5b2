package main

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"math"
	"slices"

	"github.com/hinge/hinge/format"
	"github.com/hinge/hinge/internal/memory"
	"github.com/hinge/hinge/kernels"
	"github.com/hinge/hinge/nearest"
)

type searchCommand struct {
	Gallery string          `arg:"" help:"The matrix to search, or an index from hinge index."`
	Queries string          `arg:"" optional:"" help:"The rows to search for (default: each row of the gallery, among the others)."`
	K       *int            `short:"k" placeholder:"10" xor:"extent" help:"The number of neighbours for each query."`
	Radius  *float32        `placeholder:"R" xor:"extent" help:"List every row within this distance instead; for dot, with at least this product."`
	Labels  string          `placeholder:"FILE" help:"A label or name for each row of the gallery, to print with the results."`
	Output  string          `short:"o" placeholder:"FILE" help:"Write to this file instead of standard output."`
	Metric  *kernels.Metric `placeholder:"euclidean" help:"One of euclidean, squared, cosine and dot. A saved index stores its metric."`
	inputFlags
}

const defaultNeighborCount = 10

// querySet holds the queries: either explicit rows, or the gallery's rows given by id.
type querySet struct {
	rows       kernels.Matrix // empty if the queries are the gallery's rows
	galleryIDs []int          // the ids of those gallery rows, in ascending order
	names      []string       // indexed by query id
}

func (q querySet) countQueries() int { return max(q.rows.Rows, len(q.galleryIDs)) }

// getQueryID returns the id that identifies query i in the output.
func (q querySet) getQueryID(i int) int {
	if q.galleryIDs != nil {
		return q.galleryIDs[i]
	}
	return i
}

func (c *searchCommand) Run(a *app) error {
	if c.K == nil {
		c.K = new(defaultNeighborCount)
	}
	if *c.K < 1 {
		return fmt.Errorf("-k must be at least 1, got %d", *c.K)
	}
	if err := checkOutputs([]string{c.Gallery, c.Queries, c.Labels}, c.Output); err != nil {
		return err
	}
	g, queryFile, err := c.loadInputs(a)
	if err != nil {
		return err
	}
	var queries querySet
	if c.Queries == "" {
		queries = querySet{galleryIDs: slices.Sorted(g.IDs()), names: g.Names}
	} else {
		queries = querySet{rows: queryFile.Dense, names: queryFile.IDs}
	}
	queryCount := queries.countQueries()
	batchSize, maxPerQuery := c.chooseBatchSize(g.Rows(), a.workers)
	if c.Radius == nil {
		const resultBytes, workingBytes = 16, 80 // per neighbour; only one query's results are sorted and formatted at a time
		bytes := float64(maxPerQuery) * (resultBytes*float64(min(batchSize, queryCount)) + workingBytes)
		if err := memory.Check(fmt.Sprintf("listing %d neighbours for each query", maxPerQuery), bytes); err != nil {
			return err
		}
	}
	formatter := neighborFormatter{tableStyle: getTableStyle(c.Output), json: a.json && isStdout(c.Output), labels: g.Labels, ids: g.Names, queryIDs: queries.names}
	return a.writeResult(c.Output, report{{"queries", queryCount}}, func(w io.Writer) error {
		bar := a.startProgressBar()
		var results nearest.Results
		if _, err := w.Write(formatter.formatHeader()); err != nil {
			return err
		}
		for batchStart := 0; batchStart < queryCount; batchStart += batchSize {
			batchEnd := min(batchStart+batchSize, queryCount)
			if err := c.searchBatch(a.getSignalContext(), g.Index, &results, queries, batchStart, batchEnd, nearest.Options{Workers: a.workers}); err != nil {
				return err
			}
			for i := batchStart; i < batchEnd; i++ {
				if _, err := w.Write(formatter.formatQuery(queries.getQueryID(i), results.Of(i-batchStart))); err != nil {
					return err
				}
			}
			bar.setProgress(float64(batchEnd)/float64(queryCount), "searching")
		}
		_, err := w.Write(formatter.formatFooter())
		return err
	})
}

// loadInputs opens the gallery if it is a saved index, or else builds an index of it, and loads the queries if there are any.
func (c *searchCommand) loadInputs(a *app) (g gallery, queries *format.Data, err error) {
	g, isIndex, err := openGallery(c.Gallery)
	switch {
	case err != nil:
		return g, nil, err
	case !isIndex:
		var rows *format.Data
		rows, queries, err = a.loadForDistances(c.Gallery, c.Queries, c.inputFlags)
		if err != nil {
			return g, nil, err
		}
		g, err = a.buildGallery(rows, c.Labels, *cmp.Or(c.Metric, new(kernels.Euclidean)), nearest.Float32)
		return g, queries, err
	case c.Metric != nil && *c.Metric != g.Metric():
		return g, nil, fmt.Errorf("%s: the index was built for --metric %v: build another for %v", c.Gallery, g.Metric(), *c.Metric)
	}
	a.queueInputSummary(fmt.Sprintf("%s: read as an index for %v, %s of %d in %v", c.Gallery, g.Metric(), format.Count(g.Rows(), "row"), g.Cols(), g.Storage()))
	if c.Labels != "" {
		for id := range g.IDs() {
			if id < 0 || id >= g.Rows() {
				return g, nil, fmt.Errorf("%s: --labels requires row ids from 0 to %d, but this index has id %d", c.Gallery, g.Rows()-1, id)
			}
		}
		g.Labels, err = a.loadNames(c.Labels, g.Rows())
	}
	if err == nil && c.Queries != "" {
		queries, err = g.loadQueries(a, c.Queries, c.inputFlags)
	}
	return g, queries, err
}

// chooseBatchSize returns a number of queries per batch that keeps every worker busy while bounding the number of neighbours
// in memory. It also returns the maximum number of neighbours of one query.
func (c *searchCommand) chooseBatchSize(rowCount, workers int) (batchSize, maxPerQuery int) {
	const queriesPerWorker, maxBatchNeighbors = 1024, 16 << 20
	maxPerQuery = min(*c.K, rowCount)
	if c.Radius != nil {
		maxPerQuery = rowCount
	}
	return min(queriesPerWorker*min(workers, 1<<10), max(maxBatchNeighbors/max(maxPerQuery, 1), 1)), maxPerQuery
}

// searchBatch searches for queries [from, to). Gallery rows with consecutive ids use the index's self search; other
// gallery rows are copied out, and a filter excludes each from its own results.
func (c *searchCommand) searchBatch(ctx context.Context, index *nearest.Index, results *nearest.Results, queries querySet, from, to int, opts nearest.Options) error {
	var rows kernels.Matrix
	if queries.galleryIDs == nil {
		rows = queries.rows.Slice(from, to)
	} else if ids := queries.galleryIDs[from:to]; ids[len(ids)-1]-ids[0] != len(ids)-1 || ids[len(ids)-1] == math.MaxInt {
		rows = kernels.NewMatrix(len(ids), index.Cols())
		for i, id := range ids {
			index.Row(rows.Row(i)[:0], id)
		}
		opts.Filter = func(query, row int) bool { return ids[query] != row }
	} else if c.Radius != nil {
		return index.WithinSelf(ctx, results, ids[0], ids[0]+len(ids), *c.Radius, opts)
	} else {
		return index.SearchSelf(ctx, results, ids[0], ids[0]+len(ids), *c.K, opts)
	}
	if c.Radius != nil {
		return index.Within(ctx, results, rows, *c.Radius, opts)
	}
	return index.SearchWith(ctx, results, rows, *c.K, opts)
}
