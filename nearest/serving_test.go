package nearest

import (
	"cmp"
	"context"
	"errors"
	"runtime"
	"slices"
	"sync"
	"testing"

	"github.com/hinge/hinge/internal/guard"
	"github.com/hinge/hinge/internal/illconditioned"
	"github.com/hinge/hinge/kernels"
)

func TestWorkersDoNotChangeTheAnswer(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(3))
	shapes := [][2]int{{3100, 1100}, {40, 20_000}, {5, 150_000}, {1, 150_000}}
	if testing.Short() {
		shapes = [][2]int{{600, 1100}, {11, 60_000}}
	}
	for _, shape := range shapes {
		queries, data := shape[0], kernels.Matrix(findKind("near-duplicates").Rows(1, max(shape[0], shape[1]), 6))
		ix := newIndex(t, data.Slice(0, shape[1]), kernels.Euclidean)
		searches := []func(*Results, Options) error{
			func(r *Results, o Options) error { return ix.SearchWith(t.Context(), r, data.Slice(0, queries), 3, o) },
			func(r *Results, o Options) error {
				return ix.SearchSelf(t.Context(), r, 9, min(9+queries, 1000), 70, o)
			},
			func(r *Results, o Options) error { return ix.Within(t.Context(), r, data.Slice(0, queries), 0.3, o) },
		}
		if testing.Short() {
			searches = searches[:1]
		}
		for _, search := range searches {
			var serial, concurrent Results
			var w Workspace
			requireNoError(t, search(&serial, Options{}))
			requireNoError(t, search(&concurrent, Options{Workers: 3, Workspace: &w}))
			expectSame(t, "three workers", concurrent.neighbors, serial.neighbors)
			if !slices.Equal(concurrent.ends, serial.ends) || len(w.searchers) < 2 {
				t.Fatalf("%v: %d workers ran, or the lists have other lengths", shape, len(w.searchers))
			}
		}
	}
}

func TestConcurrentSearches(t *testing.T) {
	rows := kernels.Matrix(illconditioned.Kinds[0].Rows(1, 300, 8))
	ix, expected := newIndex(t, rows, kernels.Cosine), buildAndSearch(t, rows, rows.Slice(0, 32), kernels.Cosine, 4)
	actual := make([]Neighbor, len(expected))
	var group sync.WaitGroup
	for i := range 32 {
		group.Go(func() {
			if _, err := ix.Search(t.Context(), actual[4*i:4*i:4*i+4], rows.Slice(i, i+1), 4); err != nil {
				t.Error(err)
			}
		})
	}
	group.Wait()
	expectSame(t, "concurrent", actual, expected)
}

func TestWarmSearchesDoNotAllocate(t *testing.T) {
	if guard.Race {
		t.Skip("the race detector makes sync.Pool drop workspaces")
	}
	ctx, candidates := t.Context(), []int{5, 1, 300, 5}
	opts := Options{Filter: func(_, row int) bool { return row%2 == 1 }}
	var (
		dst []Neighbor
		r   Results
	)
	for _, m := range metrics {
		rows := kernels.Matrix(findKind("far-clusters").Rows(1, 400, 8)) // exercises both the prefilter and the tiles
		ix := newIndex(t, rows, m)
		allocations := testing.AllocsPerRun(2, func() {
			var errs [5]error
			dst, errs[0] = ix.Search(ctx, dst[:0], rows.Slice(0, 1), 10)
			dst, errs[1] = ix.Search(ctx, dst[:0], rows.Slice(0, 7), 60)
			dst, errs[2] = ix.Rerank(ctx, dst[:0], rows.Row(0), candidates, 2, opts)
			errs[3] = ix.SearchSelf(ctx, &r, 0, 7, 3, opts)
			errs[4] = ix.Within(ctx, &r, rows.Slice(0, 2), 1, opts)
			requireNoError(t, errors.Join(errs[:]...))
		})
		if allocations != 0 {
			t.Errorf("%v: %v allocations", m, allocations)
		}
	}
}

// countdownContext reports cancellation after remainingChecks calls of Err.
type countdownContext struct {
	context.Context
	remainingChecks int
}

func (c *countdownContext) Err() error {
	c.remainingChecks--
	if c.remainingChecks < 0 {
		return context.Canceled
	}
	return nil
}

func TestCancellationAtAnyPointReturnsNoResults(t *testing.T) {
	rows, existing := kernels.Matrix(findKind("far-clusters").Rows(1, 600, 8)), []Neighbor{{7, 7}}
	ix, opts := newIndex(t, rows, kernels.Euclidean), Options{Workspace: new(Workspace)}
	candidates := make([]int, rows.Rows)
	for i := range candidates {
		candidates[i] = i
	}
	var r Results
	for name, search := range map[string]func(context.Context, int) ([]Neighbor, error){
		"Search": func(ctx context.Context, k int) ([]Neighbor, error) {
			return ix.Search(ctx, existing, rows.Slice(0, 7), k)
		},
		"Rerank": func(ctx context.Context, k int) ([]Neighbor, error) {
			return ix.Rerank(ctx, existing, rows.Row(0), candidates, k, opts)
		},
		"SearchSelf": func(ctx context.Context, k int) ([]Neighbor, error) {
			err := ix.SearchSelf(ctx, &r, 0, 7, k, opts)
			return slices.Concat(existing, r.neighbors), err
		},
	} {
		for _, k := range []int{2, 60} {
			expected, err := search(t.Context(), k)
			requireNoError(t, err)
			for checkCount := 0; ; checkCount++ {
				if testing.Short() {
					checkCount *= 2
				}
				actual, err := search(&countdownContext{t.Context(), checkCount}, k)
				if err == nil {
					expectSame(t, name+" after cancelled ones", actual, expected)
					if checkCount == 0 {
						t.Errorf("%s ignored its context", name)
					}
					break
				}
				if !errors.Is(err, context.Canceled) {
					t.Fatalf("%s: got %v, expected %v", name, err, context.Canceled)
				}
				expectSame(t, name+" cancelled", actual, existing)
			}
		}
	}
}

func TestCancellingStopsTheWork(t *testing.T) {
	rows := illconditioned.Kinds[0].Rows(1, 3000, 4)
	ctx, cancel := context.WithCancel(t.Context())
	filterCalls := 0
	err := newIndex(t, rows, kernels.Dot).SearchWith(ctx, new(Results), rows, 5, Options{Filter: func(int, int) bool {
		cancel()
		filterCalls++
		return false
	}})
	if !errors.Is(err, context.Canceled) || filterCalls > blockRows {
		t.Errorf("got %v after %d more rows", err, filterCalls)
	}
}

// measureLiveHeap returns the size in bytes of the reachable heap.
func measureLiveHeap() float64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.GC() // empties the pools
	runtime.ReadMemStats(&stats)
	return float64(stats.HeapAlloc)
}

func TestMemoryPerValue(t *testing.T) {
	if testing.Short() {
		t.Skip("takes 300 MB")
	}
	rows, ids := illconditioned.Kinds[0].Rows(1, 4*maxSegmentRows, 384), makeIDRange(0, 4*maxSegmentRows)
	slices.Reverse(ids)
	for storage, maxBytes := range map[Storage]float64{Float32: 5.62, Float16: 3.62} {
		before := measureLiveHeap()
		ix, err := Build(t.Context(), rows, kernels.Euclidean, BuildOptions{IDs: ids, Storage: storage})
		requireNoError(t, err)
		bytes := (measureLiveHeap() - before) / float64(len(rows.Data))
		t.Logf("%v: %.3f bytes a value", storage, bytes)
		if bytes > maxBytes {
			t.Errorf("%v: got %.3f bytes a value, expected at most %g", storage, bytes, maxBytes)
		}
		runtime.KeepAlive(ix)
	}
	runtime.KeepAlive(rows.Data)
}

func TestWorkspaceShrinksAfterAHugeSearch(t *testing.T) {
	if testing.Short() {
		t.Skip("sorts over a million rows")
	}
	rows, opts := kernels.Matrix(illconditioned.Kinds[0].Rows(1, 1_200_000, 1)), Options{Workspace: new(Workspace)}
	ix := newIndex(t, rows, kernels.Euclidean)
	var r Results
	requireNoError(t, ix.Within(t.Context(), &r, rows.Slice(0, 1), inf, opts))
	if all := r.Of(0); len(all) != rows.Rows || !slices.IsSortedFunc(all, func(a, b Neighbor) int {
		return cmp.Or(cmp.Compare(a.Distance, b.Distance), a.Row-b.Row)
	}) {
		t.Fatalf("an infinite radius gave %d rows, or not in order", len(all))
	}
	for range 70 {
		_, err := ix.Rerank(t.Context(), nil, rows.Row(0), []int{1}, 1, opts)
		requireNoError(t, err)
	}
	if retained := cap(opts.Workspace.searchers[0].sorter.scratch); retained > 1000 {
		t.Errorf("the workspace retains capacity for %d keys", retained)
	}
}
