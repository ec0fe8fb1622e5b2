package metric

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/hinge/hinge/internal/matrix"
	"github.com/hinge/hinge/internal/parallel"
	"github.com/hinge/hinge/kernels"
	"github.com/hinge/hinge/nearest"
)

// retrievalEvaluator searches for the neighbours of the queries and scores them, one group of queries at a time.
type retrievalEvaluator struct {
	RetrievalOptions
	queries, gallery kernels.Matrix
	countRelevant    func(query int) int
	isMatch          func(query, row int) bool
	index            *nearest.Index
	scores           *queryScores
}

func newRetrievalEvaluator(z kernels.Matrix, opts RetrievalOptions) (*retrievalEvaluator, error) {
	r := &retrievalEvaluator{RetrievalOptions: opts, queries: z, gallery: opts.Gallery}
	if len(r.Ks) == 0 {
		r.Ks = []int{1, 2, 4, 8}
	}
	if k := slices.Min(r.Ks); k < 1 {
		return nil, fmt.Errorf("%w: the recall depth K must be at least 1, got %d", kernels.ErrShape, k)
	}
	if err := cmp.Or(checkEmbeddings("z", z), checkGallery(r.gallery, z.Cols)); err != nil {
		return nil, err
	}
	if r.Own != nil && (len(r.Own) != z.Rows || slices.Max(r.Own) >= r.gallery.Rows) {
		return nil, fmt.Errorf("%w: Own must hold a gallery row index or -1 for each of %d queries", kernels.ErrShape, z.Rows)
	}
	if r.gallery.Rows == 0 {
		r.gallery, r.Own = z, makeRowRange(z.Rows)
	}
	return r, nil
}

// getSelfRow returns the gallery row that is excluded from the query's results, or a negative number.
func (r *retrievalEvaluator) getSelfRow(query int) int {
	if r.Own == nil {
		return -1
	}
	return r.Own[query]
}

// query is a query row with at least one relevant gallery row. scoreIndex is its index in queryScores.
type query struct{ row, relevantCount, scoreIndex int }

// getMaxRank returns the number of neighbours that affect the scores of q.
func (r *retrievalEvaluator) getMaxRank(q query) int {
	return max(min(slices.Max(r.Ks), r.gallery.Rows), q.relevantCount)
}

// getSearchDepth returns getMaxRank plus 2: one for the query itself, and one to detect a tie at the last rank.
func (r *retrievalEvaluator) getSearchDepth(q query) int {
	return min(r.getMaxRank(q)+2, r.gallery.Rows)
}

// getGroupSize returns the number of queries in one search of the given depth, which bounds the memory for neighbours.
func getGroupSize(depth int) int {
	const maxGroupNeighbors, maxGroupQueries = 1 << 19, 512
	return min(max(maxGroupNeighbors/depth, 1), maxGroupQueries)
}

// groupQueries returns the queries in groups of similar search depth, in descending order of depth.
func (r *retrievalEvaluator) groupQueries() (groups [][]query, queryCount int) {
	var remaining []query
	for row := range r.queries.Rows {
		if relevantCount := r.countRelevant(row); relevantCount > 0 {
			remaining = append(remaining, query{row, relevantCount, len(remaining)})
		}
	}
	slices.SortFunc(remaining, func(a, b query) int { return cmp.Or(b.relevantCount-a.relevantCount, a.row-b.row) })
	for queryCount = len(remaining); len(remaining) > 0; {
		n := min(getGroupSize(r.getSearchDepth(remaining[0])), len(remaining))
		groups = append(groups, remaining[:n])
		remaining = remaining[n:]
	}
	return groups, queryCount
}

type retrievalScratch struct {
	queries   matrix.Buffer
	neighbors []nearest.Neighbor
}

func (r *retrievalEvaluator) scoreQueries(ctx context.Context) (_ *queryScores, err error) {
	groups, queryCount := r.groupQueries()
	if queryCount == 0 {
		return nil, ErrNoMatch
	}
	r.index, err = nearest.NewIndex(r.gallery, r.Metric)
	if err != nil {
		return nil, err
	}
	r.scores = newQueryScores(r.Ks, queryCount, r.queries.Rows-queryCount)
	workers := parallel.ChooseWorkerCount(r.Workers, len(groups), float64(r.queries.Rows)*float64(r.gallery.Rows)*float64(r.gallery.Cols))
	groupErrors, scratch := make([]error, len(groups)), make([]retrievalScratch, workers)
	var progressMutex sync.Mutex
	doneCount := 0
	err = parallel.Run(ctx, workers, len(groups), parallel.JobFunc(func(worker, task int) {
		groupErrors[task] = r.scoreGroup(ctx, &scratch[worker], groups[task], r.getSearchDepth(groups[task][0]))
		if r.Progress != nil {
			progressMutex.Lock()
			defer progressMutex.Unlock()
			doneCount++
			r.Progress(float64(doneCount) / float64(len(groups)))
		}
	}))
	return r.scores, cmp.Or(err, cmp.Or(groupErrors...))
}

// scoreGroup scores a group, and repeats the search with a larger depth for the queries whose last tie may be truncated.
func (r *retrievalEvaluator) scoreGroup(ctx context.Context, s *retrievalScratch, group []query, depth int) (err error) {
	rows := kernels.Matrix(s.queries.Matrix(len(group), r.queries.Cols))
	for i, q := range group {
		matrix.Copy(rows.Row(i), r.queries.Row(q.row))
	}
	s.neighbors, err = r.index.Search(ctx, s.neighbors[:0], rows, depth)
	if err != nil {
		return err
	}
	var unresolved []query
	for i, q := range group {
		if !r.scoreQuery(q, s.neighbors[i*depth:][:depth]) {
			unresolved = append(unresolved, q)
		}
	}
	depth += min(depth+32, r.gallery.Rows-depth)
	for subgroup := range slices.Chunk(unresolved, getGroupSize(depth)) {
		if err := r.scoreGroup(ctx, s, subgroup, depth); err != nil {
			return err
		}
	}
	return nil
}

// scoreQuery stores the scores of q. It reports false if neighbors ends inside a tie group that affects them.
func (r *retrievalEvaluator) scoreQuery(q query, neighbors []nearest.Neighbor) bool {
	coversGallery, selfRow, maxRank := len(neighbors) == r.gallery.Rows, r.getSelfRow(q.row), r.getMaxRank(q)
	t := queryAccumulator{queryScores: r.scores, query: q}
	for i := 0; i < len(neighbors) && t.rank < maxRank && (t.rank < q.relevantCount || t.matchCount == 0); {
		tieSize, tieMatchCount := 0, 0
		for tieStart := i; i == tieStart || i < len(neighbors) && neighbors[i].Distance == neighbors[tieStart].Distance; i++ {
			if row := neighbors[i].Row; row != selfRow {
				tieSize++
				if r.isMatch(q.row, row) {
					tieMatchCount++
				}
			}
		}
		if i == len(neighbors) && !coversGallery {
			return false
		}
		t.addTieGroup(tieSize, tieMatchCount)
	}
	t.storeScores()
	return true
}
