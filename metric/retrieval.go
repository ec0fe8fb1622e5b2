package metric

import (
	"context"
	"errors"
	"slices"

	"github.com/hinge/hinge"
	"github.com/hinge/hinge/kernels"
)

// ErrNoMatch is returned when no query has a relevant row, as when every label occurs once.
var ErrNoMatch = errors.New("no query has a matching gallery row")

// RetrievalOptions configures ScoreRetrieval and ScorePairs. The zero value selects the defaults.
type RetrievalOptions struct {
	// Ks are the depths of Recall@K. The default is 1, 2, 4 and 8.
	Ks     []int
	Metric kernels.Metric
	// Gallery, if it has rows, is searched instead of the queries themselves. ScoreRetrieval then requires GalleryLabels.
	Gallery       kernels.Matrix
	GalleryLabels []int
	// Own is for a gallery that contains queries. Own[i] is the gallery row of query i, which is excluded from its results, or −1.
	Own []int
	// Workers is the maximum goroutine count; 1 or less uses only the caller's. The result does not depend on it.
	Workers int
	// Progress, if set, receives the completed fraction. Calls are never concurrent.
	Progress func(done float64)
}

// Retrieval holds means over the queries. For each query, R is the number of matching gallery rows.
type Retrieval struct {
	// Recall maps K to the fraction of queries with a match among the nearest K.
	Recall map[int]float64
	// RPrecision is the fraction of matches among the nearest R.
	RPrecision float64
	// MAPAtR is the sum of the precision at each match among the nearest R, divided by R.
	MAPAtR float64
	// Queries counts the scored queries, and Skipped those with R = 0.
	Queries, Skipped int
}

// ScoreRetrieval takes each row of z as a query, and ranks the other rows by exact distance. Rows with the query's label
// are matches. Ties are scored as the mean over all their permutations.
//
// A query is excluded from its own results, but its duplicates are not. A row whose label occurs once is not a query,
// but remains a distractor. Memory use is an index of the rows, plus a few megabytes for each worker.
func ScoreRetrieval(ctx context.Context, z kernels.Matrix, labels []int, opts RetrievalOptions) (Retrieval, error) {
	return summarizeScores(scoreLabeledQueries(ctx, z, labels, opts))
}

// ScorePairs is ScoreRetrieval where each pair marks row J as a match for query I, as in held-out click data.
// J indexes the gallery if there is one, and z otherwise. Rows that are not the I of any pair are not queries.
func ScorePairs(ctx context.Context, z kernels.Matrix, pairs []hinge.Pair, opts RetrievalOptions) (Retrieval, error) {
	return summarizeScores(scorePairedQueries(ctx, z, pairs, opts))
}

func summarizeScores(scores *queryScores, err error) (Retrieval, error) {
	if err != nil {
		return Retrieval{}, err
	}
	return scores.computeMeans(), nil
}

func scoreLabeledQueries(ctx context.Context, z kernels.Matrix, labels []int, opts RetrievalOptions) (*queryScores, error) {
	r, err := newRetrievalEvaluator(z, opts)
	if err != nil {
		return nil, err
	}
	galleryLabels := opts.GalleryLabels
	if opts.Gallery.Rows == 0 && len(galleryLabels) == 0 {
		galleryLabels = labels
	} else if err := checkLabeled("gallery", opts.Gallery, galleryLabels); err != nil {
		return nil, err
	}
	if err := checkLabeled("z", z, labels); err != nil {
		return nil, err
	}
	classSizes := countLabels(galleryLabels)
	r.isMatch = func(query, row int) bool { return labels[query] == galleryLabels[row] }
	r.countRelevant = func(query int) int {
		if selfRow := r.getSelfRow(query); selfRow >= 0 && r.isMatch(query, selfRow) {
			return classSizes[labels[query]] - 1
		}
		return classSizes[labels[query]]
	}
	return r.scoreQueries(ctx)
}

func scorePairedQueries(ctx context.Context, z kernels.Matrix, pairs []hinge.Pair, opts RetrievalOptions) (*queryScores, error) {
	r, err := newRetrievalEvaluator(z, opts)
	if err != nil {
		return nil, err
	}
	if err := checkPairs("pair", pairs, z.Rows, r.gallery.Rows); err != nil {
		return nil, err
	}
	relevantRows := make([][]int, z.Rows)
	for _, p := range pairs {
		if p.J != r.getSelfRow(p.I) {
			relevantRows[p.I] = append(relevantRows[p.I], p.J)
		}
	}
	for query, rows := range relevantRows {
		slices.Sort(rows)
		relevantRows[query] = slices.Compact(rows)
	}
	r.countRelevant = func(query int) int { return len(relevantRows[query]) }
	r.isMatch = func(query, row int) bool {
		_, found := slices.BinarySearch(relevantRows[query], row)
		return found
	}
	return r.scoreQueries(ctx)
}
