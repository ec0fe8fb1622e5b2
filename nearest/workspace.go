package nearest

import (
	"cmp"
	"context"
	"slices"
	"sync"

	"github.com/hinge/hinge/asm"
	"github.com/hinge/hinge/internal/matrix"
	"github.com/hinge/hinge/internal/parallel"
)

// Workspace is scratch memory for one search at a time, of any index. The zero value is ready to use.
type Workspace struct {
	job         searchJob
	searchers   []*searcher
	activeCount int // the number of searchers in use
	ends        []int
	usage       matrix.HighWaterMark
}

var workspacePool = sync.Pool{New: func() any { return new(Workspace) }}

// searchJob is a request in progress.
type searchJob struct {
	searchRequest
	ctx context.Context
}

// These limit a query group. A searcher scans the rows for a whole group, so that it loads each row once for all its queries.
const (
	maxGroupQueries   = 1020
	maxGroupFloats    = 1 << 20
	maxGroupNeighbors = 128 << 10
)

func (w *Workspace) startJob(ctx context.Context, r *searchRequest, workers int) {
	w.job.searchRequest, w.job.ctx = *r, ctx
	for len(w.searchers) < workers {
		w.searchers = append(w.searchers, new(searcher))
	}
	w.activeCount = workers
	for _, s := range w.searchers[:workers] {
		s.searchJob, s.sorter.ctx = &w.job, ctx
		if !r.idsAscending {
			s.sorter.tieBreaker = r.snapshot
		}
	}
}

// finishJob drops references to the caller's memory and to the index, and frees scratch memory that recent searches did not need.
func (w *Workspace) finishJob() {
	w.job = searchJob{}
	neededBytes := 0
	for _, s := range w.searchers[:w.activeCount] {
		neededBytes += s.releaseJob()
	}
	if w.usage.ShouldShrink(neededBytes) {
		w.searchers = nil
	}
}

// runSearch appends the results of r to dst.
func (w *Workspace) runSearch(ctx context.Context, dst *Results, r *searchRequest) error {
	if err := r.validateArguments(); err != nil {
		return err
	}
	if r.Only != nil && !r.hasIDList && r.isListScanCheaper(r.Only.Len()) {
		r.idList, r.hasIDList, r.Only = r.Only.ids, true, nil
	}
	queries, rows := r.queries.Rows, r.scanSlots
	r.k = min(r.k, r.liveRows)
	if r.hasIDList {
		rows, r.k = len(r.idList), min(r.k, len(r.idList))
	}
	if queries == 0 || r.k == 0 && !r.mustExist {
		for range queries {
			dst.ends = append(dst.ends, len(dst.neighbors))
		}
		return ctx.Err()
	}
	// Reading a row costs at least as much as multiplying it by a few queries.
	work := float64(max(queries, 4)) * float64(rows) * float64(r.cols+matrix.CacheLineFloats)
	workers := parallel.ChooseWorkerCount(r.Workers, rows, work/2)
	w.startJob(ctx, r, workers)
	defer w.finishJob()

	limit := min(maxGroupQueries, maxGroupFloats/max(r.cols, 1))
	if !r.hasRadius && r.k > 0 {
		limit = min(limit, maxGroupNeighbors/r.k)
		if r.Filter == nil && r.Only == nil && queries <= MaxRows/r.k {
			dst.neighbors = slices.Grow(dst.neighbors, queries*r.k)
		}
	}
	if queries == 1 || workers > 1 && queries < workers*asm.StripRows() {
		w.searchByRowPartitions(dst, workers)
	} else {
		size, _ := matrix.SplitEvenly(matrix.CeilDiv(queries, workers), limit, asm.StripRows())
		w.searchByQueryGroups(dst, workers, size)
	}
	return cmp.Or(ctx.Err(), w.searchers[0].err)
}

// searchByQueryGroups gives each searcher a group of size queries and all the rows, in as many rounds as necessary.
func (w *Workspace) searchByQueryGroups(dst *Results, workers, size int) {
	queries := w.job.queries.Rows
	for from := 0; from < queries && w.job.ctx.Err() == nil; from += workers * size {
		round := w.searchers[:min(workers, matrix.CeilDiv(queries-from, size))]
		for i, s := range round {
			s.assignWork(from+i*size, min(from+(i+1)*size, queries), 0, 1)
		}
		w.runSearchers(len(round))
		for _, s := range round {
			s.appendResults(dst)
		}
	}
}

// searchByRowPartitions gives each searcher all the queries and a partition of the rows, and merges their results.
func (w *Workspace) searchByRowPartitions(dst *Results, workers int) {
	for partition, s := range w.searchers[:workers] {
		s.assignWork(0, w.job.queries.Rows, partition, workers)
	}
	w.runSearchers(workers)
	first := w.searchers[0]
	for i := 0; i < len(first.topKs) && workers > 1; i++ {
		for _, s := range w.searchers[1:workers] {
			first.topKs[i].keys = append(first.topKs[i].keys, s.topKs[i].keys...)
		}
		first.topKs[i].truncateToK(&first.sorter)
	}
	first.appendResults(dst)
}

func (w *Workspace) runSearchers(count int) {
	// The callers check the context.
	_ = parallel.Run(w.job.ctx, count, count, (*searchTasks)(w))
}

// searchTasks has a task for each searcher.
type searchTasks Workspace

func (w *searchTasks) Do(_, task int) { w.searchers[task].runTask() }
