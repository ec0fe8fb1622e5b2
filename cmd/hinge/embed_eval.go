package main

import (
	"errors"
	"fmt"
	"hash/maphash"
	"maps"
	"slices"

	"github.com/hinge/hinge/format"
	"github.com/hinge/hinge/internal/memory"
	"github.com/hinge/hinge/kernels"
	"github.com/hinge/hinge/metric"
)

// retrievalFlags configure the evaluation of embeddings.
type retrievalFlags struct {
	RecallAt     []int          `group:"Retrieval:" placeholder:"K" help:"The values of K for Recall@K, besides 1 (default: 2,4,8)."`
	Metric       kernels.Metric `group:"Retrieval:" placeholder:"NAME" help:"Rank by euclidean (default), cosine or dot."`
	Gallery      []string       `group:"Retrieval:" placeholder:"DATA" help:"Search these rows, not the queries themselves; a matrix and its labels as A,B."`
	Pairs        string         `group:"Retrieval:" placeholder:"FILE" help:"Instead of labels: the zero-based indices of a query and a row on each line, and optionally 1 or 0 for whether the row is relevant."`
	IgnoreLabel  []string       `group:"Retrieval:" placeholder:"LABEL" sep:"none" help:"Ignore the rows with this label, such as -1, both as queries and as results. May be repeated."`
	NoClustering bool           `group:"Retrieval:" help:"Skip NMI and pairwise F1, whose k-means is slow with thousands of labels."`
}

func (f retrievalFlags) isAnySet() bool {
	return len(f.RecallAt) > 0 || f.Metric != kernels.Euclidean || len(f.Gallery) > 0 || f.Pairs != "" || len(f.IgnoreLabel) > 0 || f.NoClustering
}

// scoreEmbeddings returns the retrieval and clustering scores of the embeddings of the rows in paths.
func (e embedder) scoreEmbeddings(a *app, c *evalCommand, paths []string) (report, error) {
	if len(paths) == 0 {
		return nil, errors.New("missing argument: the data to evaluate")
	}
	set, err := a.loadEmbeddingDataset(paths, c.Gallery, c.Pairs, c.getReaderOptions(e.schema))
	if err == nil {
		err = set.makeDense(e.denseEncoder)
	}
	if err != nil {
		return nil, err
	}
	set.x, err = e.computeEmbeddings(a, set.Data)
	if err == nil && set.gallery.Data != nil {
		set.gallery.x, err = e.computeEmbeddings(a, set.gallery.Data)
	}
	if err == nil {
		err = set.removeLabels(c.IgnoreLabel)
	}
	if err != nil {
		return nil, err
	}
	result, err := set.scoreRetrieval(a, c.retrievalFlags)
	if err != nil || c.NoClustering || set.pairs != nil {
		return result, err
	}
	clustering, err := metric.ScoreClustering(a.getSignalContext(), set.x, set.ids, 0)
	return append(result, field{"nmi", clustering.NMI}, field{"pairwise_f1", clustering.F1}), err
}

// removeLabels removes the queries and gallery rows that have one of labels.
func (set *embeddingDataset) removeLabels(labels []string) error {
	names, ignoredIDs := format.MatchClasses(set.classes, labels)
	if len(names) > len(set.classes) {
		return fmt.Errorf("--ignore-label: no row has the label %q", names[len(set.classes)])
	}
	for _, s := range []*labeledRows{&set.labeledRows, &set.gallery} {
		if len(ignoredIDs) == 0 || s.Data == nil {
			continue
		}
		keptCount := 0
		for i, id := range s.ids {
			if !slices.Contains(ignoredIDs, id) {
				copy(s.x.Row(keptCount), s.x.Row(i))
				s.ids[keptCount] = id
				keptCount++
			}
		}
		s.x, s.ids = s.x.Slice(0, keptCount), s.ids[:keptCount]
		if keptCount == 0 {
			return fmt.Errorf("%s: --ignore-label removes every row", s.Name)
		}
	}
	return nil
}

// findSelfMatches returns, for each query, the index of a distinct gallery row with the same values and label.
// It returns nil unless the gallery contains every query.
func (set *embeddingDataset) findSelfMatches() []int {
	if set.gallery.x.Rows < set.x.Rows {
		return nil
	}
	seed := maphash.MakeSeed()
	hashRow := func(s labeledRows, i int) uint64 {
		var h maphash.Hash
		h.SetSeed(seed)
		for _, v := range s.x.Row(i) {
			maphash.WriteComparable(&h, v)
		}
		if s.ids != nil {
			maphash.WriteComparable(&h, s.ids[i])
		}
		return h.Sum64()
	}
	hasFirstQuery := false // avoids hashing a gallery that is unrelated to the queries
	for i := 0; i < set.gallery.x.Rows && !hasFirstQuery; i++ {
		hasFirstQuery = slices.Equal(set.gallery.x.Row(i), set.x.Row(0))
	}
	rowsByHash, selfMatches := map[uint64][]int{}, make([]int, set.x.Rows)
	for i := 0; i < set.gallery.x.Rows && hasFirstQuery; i++ {
		key := hashRow(set.gallery, i)
		rowsByHash[key] = append(rowsByHash[key], i)
	}
	for i := range selfMatches {
		key := hashRow(set.labeledRows, i)
		if len(rowsByHash[key]) == 0 {
			return nil
		}
		selfMatches[i], rowsByHash[key] = rowsByHash[key][0], rowsByHash[key][1:]
	}
	return selfMatches
}

func (set *embeddingDataset) scoreRetrieval(a *app, f retrievalFlags) (result report, err error) {
	const indexBytes = 6 // per value: a float32 copy and its codes
	if err := memory.Check("ranking "+set.Name, indexBytes*float64(max(set.x.Rows, set.gallery.x.Rows))*float64(set.x.Cols)); err != nil {
		return nil, err
	}
	opts := metric.RetrievalOptions{Metric: f.Metric, Gallery: set.gallery.x, GalleryLabels: set.gallery.ids, Own: set.findSelfMatches(), Workers: a.workers}
	if opts.Own != nil {
		a.queueInputSummary(set.gallery.Name + ": the gallery contains every query, so each query's own row is excluded from its results")
	}
	if len(f.RecallAt) > 0 {
		opts.Ks = append([]int{1}, f.RecallAt...)
	}
	bar := a.startProgressBar()
	opts.Progress = func(fraction float64) { bar.setProgress(fraction, "ranking") }
	var scores metric.Retrieval
	if set.pairs != nil {
		scores, err = metric.ScorePairs(a.getSignalContext(), set.x, set.pairs, opts)
	} else {
		scores, err = metric.ScoreRetrieval(a.getSignalContext(), set.x, set.ids, opts)
	}
	for _, k := range slices.Sorted(maps.Keys(scores.Recall)) {
		result = append(result, field{fmt.Sprintf("recall_at_%d", k), scores.Recall[k]})
	}
	return append(result, report{
		{"r_precision", scores.RPrecision}, {"map_at_r", scores.MAPAtR}, {"queries", scores.Queries}, {"skipped", scores.Skipped},
	}...), err
}
