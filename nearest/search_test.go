package nearest

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/hinge/hinge/internal/illconditioned"
	"github.com/hinge/hinge/internal/isa"
	"github.com/hinge/hinge/internal/isa/isatest"
	"github.com/hinge/hinge/kernels"
)

// searchCase describes a gallery and queries on which to check every kind of search.
type searchCase struct {
	kind                   illconditioned.Kind
	metric                 kernels.Metric
	seed                   uint64
	queries, rows, cols, k int
}

func (c searchCase) checkSearches(t *testing.T) {
	label := fmt.Sprintf("%s, %v, seed %d, %d in %d×%d, k %d on %v", c.kind.Name, c.metric, c.seed, c.queries, c.rows, c.cols, c.k, isa.Active)
	data := kernels.Matrix(c.kind.Rows(c.seed, c.rows+c.queries/2, c.cols))
	// Half of the queries are rows of the index.
	rows, queries := data.Slice(0, c.rows), data.Slice(max(data.Rows-c.queries, 0), data.Rows)
	firstSelfID := data.Rows - queries.Rows
	ix, ctx := newIndex(t, rows, c.metric), t.Context()
	rankings := make([][]Neighbor, queries.Rows)
	for i := range rankings {
		rankings[i] = rankByBruteForce(t, rows, queries.Row(i), c.metric)
	}
	radius := rankings[0][min(c.k, c.rows)-1].Distance
	if radius != radius {
		radius = 1
	}
	isWithinRadius := func(n Neighbor) bool {
		return ix.current.Load().getCostSign()*n.Distance <= ix.current.Load().getCostSign()*radius
	}
	isAllowed := func(query, row int) bool { return (query+row)%3 == 0 }

	unfiltered, err := ix.Search(ctx, nil, queries, c.k)
	requireNoError(t, err)
	var filtered, within, self, selfWithin Results
	requireNoError(t, ix.SearchWith(ctx, &filtered, queries, c.k, Options{Filter: isAllowed}))
	requireNoError(t, ix.Within(ctx, &within, queries, radius, Options{}))
	requireNoError(t, ix.SearchSelf(ctx, &self, firstSelfID, c.rows, c.k, Options{}))
	requireNoError(t, ix.WithinSelf(ctx, &selfWithin, firstSelfID, c.rows, radius, Options{Filter: isAllowed}))
	for i, all := range rankings {
		expected := selectFirst(all, c.k, nil)
		expectSame(t, "batch: "+label, unfiltered[i*len(expected):][:len(expected)], expected)
		expectSame(t, "filter: "+label, filtered.Of(i), selectFirst(all, c.k, func(n Neighbor) bool { return isAllowed(i, n.Row) }))
		expectSame(t, "radius: "+label, within.Of(i), selectFirst(all, c.rows, isWithinRadius))
		if row := firstSelfID + i; row < c.rows {
			expectSame(t, "self: "+label, self.Of(i), selectFirst(all, c.k, func(n Neighbor) bool { return n.Row != row }))
			expectSame(t, "self radius: "+label, selfWithin.Of(i), selectFirst(all, c.rows, func(n Neighbor) bool {
				return n.Row != row && isWithinRadius(n) && isAllowed(row, n.Row)
			}))
		}
	}

	last := queries.Rows - 1
	query := queries.Row(last)
	singleResults, err := ix.Search(ctx, nil, kernels.RowVector(query), c.k)
	requireNoError(t, err)
	expectSame(t, "single query: "+label, singleResults, selectFirst(rankings[last], c.k, nil))
	if err := checkFloat64(singleResults, rows, query, c.metric); err != nil {
		t.Fatalf("%s: %v", label, err)
	}
	rng := rand.New(rand.NewPCG(c.seed, 1))
	candidates := make([]int, min(c.rows, 300))
	for i := range candidates {
		candidates[i] = rng.IntN(c.rows)
	}
	var only Results
	for _, ids := range [][]int{candidates, candidates[:1+len(candidates)/30]} {
		set := NewIDSet(append(ids[:len(ids):len(ids)], -1))
		requireNoError(t, ix.SearchWith(ctx, &only, queries, c.k, Options{Only: set}))
		for i, all := range rankings {
			expectSame(t, "only: "+label, only.Of(i), selectFirst(all, c.k, func(n Neighbor) bool { return set.Has(n.Row) }))
		}
	}
	reranked, err := ix.Rerank(ctx, nil, query, candidates, c.k, Options{})
	requireNoError(t, err)
	expectSame(t, "rerank: "+label, reranked, selectFirst(rankings[last], c.k, func(n Neighbor) bool { return slices.Contains(candidates, n.Row) }))
}

func TestEverySearchAgreesWithBruteForce(t *testing.T) {
	isatest.Each(t, func(t *testing.T) {
		rng := rand.New(rand.NewPCG(1, 2))
		chooseValue := func(values ...int) int { return values[rng.IntN(len(values))] }
		for i, kind := range illconditioned.Kinds {
			if testing.Short() {
				searchCase{kind, metrics[i%len(metrics)], 1, 7, 270, chooseValue(5, 20), chooseValue(1, 5, 60)}.checkSearches(t)
				continue
			}
			for _, metric := range metrics {
				searchCase{kind, metric, rng.Uint64(), 15, 1500, chooseValue(3, 16, 37), chooseValue(1, 10, 100)}.checkSearches(t)
				searchCase{kind, metric, rng.Uint64(), chooseValue(2, 8), chooseValue(1, 63, 333), chooseValue(1, 128, 131, 300), chooseValue(3, 49, 400)}.checkSearches(t)
			}
		}
	})
}

func FuzzSearch(f *testing.F) {
	f.Add(uint64(1), uint8(0), uint8(0), uint8(7), uint16(300), uint16(9), uint16(10))
	f.Fuzz(func(t *testing.T, seed uint64, kind, metric, queries uint8, rows, cols, k uint16) {
		isatest.ForEachSupported(func(isa.ISA) {
			searchCase{
				illconditioned.Kinds[int(kind)%len(illconditioned.Kinds)], metrics[int(metric)%len(metrics)], seed,
				1 + int(queries)%20, 1 + int(rows)%3000, 1 + int(cols)%300, 1 + int(k)%500,
			}.checkSearches(t)
		})
	})
}
