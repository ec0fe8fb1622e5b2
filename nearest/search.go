package nearest

import (
	"context"
	"errors"
	"fmt"

	"github.com/hinge/hinge/internal/matrix"
	"github.com/hinge/hinge/kernels"
)

// ErrRange is wrapped by errors for a negative k, a NaN radius, an id that the index does not have,
// and a value that its Storage cannot hold.
var ErrRange = errors.New("out of range")

// Neighbor is the id of a row and its distance from a query, or for kernels.Dot their product.
type Neighbor struct {
	Row      int
	Distance float32
}

// Results holds a list of neighbours for each query. A search replaces its contents and reuses its memory.
// The zero value is ready to use.
type Results struct {
	neighbors []Neighbor
	ends      []int
}

// Len returns the number of queries.
func (r *Results) Len() int { return len(r.ends) }

// Of returns the neighbours of query i, which stay valid until r is used for another search.
func (r *Results) Of(i int) []Neighbor {
	start := 0
	if i > 0 {
		start = r.ends[i-1]
	}
	return r.neighbors[start:r.ends[i]:r.ends[i]]
}

func (r *Results) clearLists() { r.neighbors, r.ends = r.neighbors[:0], r.ends[:0] }

// Options holds the filters and resources of a search. The zero value considers every row, on the calling goroutine,
// with a pooled workspace.
type Options struct {
	// Filter, if not nil, reports whether the row with the given id may be returned for a query. It is called only for
	// candidates, in unspecified order, and concurrently by all workers. In SearchSelf and WithinSelf, query is also an id.
	Filter func(query, row int) bool
	// Only, if not nil, holds the ids that may be returned; ids missing from the index are ignored. The search either reads
	// only their rows or scans all rows, whichever is cheaper.
	Only *IDSet
	// Workers is the maximum number of goroutines, including the caller's.
	Workers int
	// Workspace, if not nil, replaces the pooled workspace, which a garbage collection may free.
	Workspace *Workspace
}

// Search appends min(k, ix.Rows()) neighbours for each query to dst. On error it returns dst unchanged.
func (ix *Index) Search(ctx context.Context, dst []Neighbor, queries kernels.Matrix, k int) ([]Neighbor, error) {
	r := searchRequest{snapshot: ix.current.Load(), queries: matrix.Matrix(queries), k: k}
	return r.searchAndAppend(ctx, dst)
}

// SearchWith sets dst to the k nearest rows of each query, or to all that the options allow if those are fewer.
func (ix *Index) SearchWith(ctx context.Context, dst *Results, queries kernels.Matrix, k int, opts Options) error {
	r := searchRequest{snapshot: ix.current.Load(), Options: opts, queries: matrix.Matrix(queries), k: k}
	return r.searchInto(ctx, dst)
}

// SearchSelf is SearchWith for the rows with ids [from, to) as queries, so that dst.Of(i) belongs to id from + i.
// The index must have them all. A row is never its own neighbour, but an equal row is.
func (ix *Index) SearchSelf(ctx context.Context, dst *Results, from, to, k int, opts Options) error {
	r := searchRequest{snapshot: ix.current.Load(), Options: opts, k: k}
	return r.searchSelfInto(ctx, dst, from, to)
}

// Within sets dst to every row whose distance from each query is at most radius, or for kernels.Dot, whose product
// is at least radius.
func (ix *Index) Within(ctx context.Context, dst *Results, queries kernels.Matrix, radius float32, opts Options) error {
	r := searchRequest{snapshot: ix.current.Load(), Options: opts, queries: matrix.Matrix(queries), k: MaxRows, radius: radius, hasRadius: true}
	return r.searchInto(ctx, dst)
}

// WithinSelf is Within for the queries of SearchSelf. To get each pair once, filter by query < row.
func (ix *Index) WithinSelf(ctx context.Context, dst *Results, from, to int, radius float32, opts Options) error {
	r := searchRequest{snapshot: ix.current.Load(), Options: opts, k: MaxRows, radius: radius, hasRadius: true}
	return r.searchSelfInto(ctx, dst, from, to)
}

// Rerank appends to dst the k rows nearest to query among the ids in candidates, or all of them if there are fewer.
// A duplicate id counts once, and an id that the index does not have is an error.
// It runs on the calling goroutine, and Filter receives query 0. On error it returns dst unchanged.
func (ix *Index) Rerank(ctx context.Context, dst []Neighbor, query []float32, candidates []int, k int, opts Options) ([]Neighbor, error) {
	r := searchRequest{snapshot: ix.current.Load(), Options: opts, queries: matrix.Matrix(kernels.RowVector(query)), k: k}
	r.Workers, r.idList, r.hasIDList, r.mustExist = 1, candidates, true, true
	return r.searchAndAppend(ctx, dst)
}

// searchRequest holds the parameters of any kind of search.
type searchRequest struct {
	*snapshot
	Options
	queries      matrix.Matrix // only the shape is set if isSelfSearch
	firstQuery   int           // the query argument of Filter for the first query
	isSelfSearch bool
	k            int
	radius       float32
	hasRadius    bool
	// If hasIDList is set, the search reads only the rows with these ids.
	idList               []int
	hasIDList, mustExist bool
}

func (r *searchRequest) validateArguments() error {
	if !r.isSelfSearch {
		if err := r.queries.Check("queries"); err != nil {
			return err
		}
	}
	switch {
	case r.queries.Cols != r.cols && r.queries.Rows > 0 && r.liveRows > 0:
		return fmt.Errorf("%w: the queries have %d columns and the index has %d", kernels.ErrShape, r.queries.Cols, r.cols)
	case r.k < 0:
		return fmt.Errorf("k is %w: %d is negative", ErrRange, r.k)
	case r.radius != r.radius:
		return fmt.Errorf("radius is %w: got NaN", ErrRange)
	}
	return nil
}

func (r *searchRequest) searchInto(ctx context.Context, dst *Results) error {
	w := r.Workspace
	if w == nil {
		w = workspacePool.Get().(*Workspace)
		defer workspacePool.Put(w)
	}
	dst.clearLists()
	err := w.runSearch(ctx, dst, r)
	if err != nil {
		dst.clearLists()
	}
	return err
}

func (r *searchRequest) searchAndAppend(ctx context.Context, dst []Neighbor) ([]Neighbor, error) {
	w := r.Workspace
	if w == nil {
		w = workspacePool.Get().(*Workspace)
		defer workspacePool.Put(w)
	}
	results := Results{neighbors: dst, ends: w.ends[:0]}
	err := w.runSearch(ctx, &results, r)
	w.ends = results.ends
	if err != nil {
		return dst, err
	}
	return results.neighbors, nil
}

func (r *searchRequest) searchSelfInto(ctx context.Context, dst *Results, from, to int) error {
	dst.clearLists()
	if to < from {
		return fmt.Errorf("rows [%d, %d) are %w: to is less than from", from, to, ErrRange)
	}
	for id := from; id < to; id++ {
		if r.findLocation(id) == noLocation {
			return fmt.Errorf("rows [%d, %d) are %w: the index has no row %d", from, to, ErrRange, id)
		}
	}
	r.queries, r.firstQuery, r.isSelfSearch = matrix.Matrix{Rows: to - from, Cols: r.cols}, from, true
	return r.searchInto(ctx, dst)
}
