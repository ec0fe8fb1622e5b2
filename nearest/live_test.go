package nearest

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"path/filepath"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/hinge/hinge/internal/illconditioned"
	"github.com/hinge/hinge/internal/isa/isatest"
	"github.com/hinge/hinge/internal/pairwise"
	"github.com/hinge/hinge/kernels"
	"github.com/hinge/hinge/nearest/internal/prefilter"
)

// referenceIndex maps each id to the values that an index is expected to hold.
type referenceIndex map[int][]float32

func (m referenceIndex) putRows(ids []int, rows kernels.Matrix, storage Storage) {
	for i, id := range ids {
		m[id] = slices.Clone(rows.Row(i))
		if halves := make([]uint16, rows.Cols); storage != Float32 {
			pairwise.ElementType(storage).Narrow(halves, m[id])
			pairwise.ElementType(storage).Widen(m[id], halves)
		}
	}
}

func isSameValue(a, b float32) bool { return a == b || a != a && b != b }

// checkIndex compares every row of ix, and every kind of search for queries, with m.
func (m referenceIndex) checkIndex(t testing.TB, label string, ix *Index, queries kernels.Matrix, k int) {
	t.Helper()
	ids, rows, ctx := slices.Sorted(maps.Keys(m)), kernels.NewMatrix(len(m), queries.Cols), t.Context()
	if ix.Rows() != len(m) || !slices.Equal(slices.Sorted(ix.IDs()), ids) {
		t.Fatalf("%s: the index has %d rows, expected %d, or other ids", label, ix.Rows(), len(m))
	}
	for i, id := range ids {
		if actual, ok := ix.Row(rows.Row(i)[:0], id); !ok || !slices.EqualFunc(actual, m[id], isSameValue) {
			t.Fatalf("%s: row %d is %v, expected %v", label, id, actual, m[id])
		}
	}
	rankRows := func(query []float32) []Neighbor {
		all := rankByBruteForce(t, rows, query, ix.Metric())
		for i := range all {
			all[i].Row = ids[all[i].Row]
		}
		return all
	}
	largeSet, smallSet := NewIDSet(append(slices.Clone(ids[len(ids)/3:]), 123456789)), NewIDSet(ids[:len(ids)/20])
	var unfiltered, largeSetResults, smallSetResults, singleResults Results
	requireNoError(t, ix.SearchWith(ctx, &unfiltered, queries, k, Options{}))
	requireNoError(t, ix.SearchWith(ctx, &largeSetResults, queries, k, Options{Only: largeSet, Workers: 2}))
	requireNoError(t, ix.SearchWith(ctx, &smallSetResults, queries, k, Options{Only: smallSet}))
	for i := 0; i < queries.Rows; i += 3 {
		all, query := rankRows(queries.Row(i)), queries.Slice(i, i+1)
		isInLargeSet := func(n Neighbor) bool { return largeSet.Has(n.Row) }
		expectSame(t, label+", batch", unfiltered.Of(i), selectFirst(all, k, nil))
		expectSame(t, label+", large id set", largeSetResults.Of(i), selectFirst(all, k, isInLargeSet))
		expectSame(t, label+", small id set", smallSetResults.Of(i), selectFirst(all, k, func(n Neighbor) bool { return smallSet.Has(n.Row) }))
		requireNoError(t, ix.SearchWith(ctx, &singleResults, query, k, Options{Workers: i}))
		expectSame(t, label+", single query", singleResults.Of(0), unfiltered.Of(i))
		reranked, err := ix.Rerank(ctx, nil, queries.Row(i), ids[len(ids)/3:], k, Options{})
		requireNoError(t, err)
		expectSame(t, label+", rerank", reranked, largeSetResults.Of(i))
		if found := unfiltered.Of(i); len(found) > 0 && found[len(found)-1].Distance == found[len(found)-1].Distance {
			radius, sign := found[len(found)-1].Distance, ix.current.Load().getCostSign()
			requireNoError(t, ix.Within(ctx, &singleResults, query, radius, Options{}))
			expectSame(t, label+", within", singleResults.Of(0), selectFirst(all, len(all), func(n Neighbor) bool { return sign*n.Distance <= sign*radius }))
		}
	}
	if len(ids) > 1 {
		selfID := ids[len(ids)/2-1]
		requireNoError(t, ix.SearchSelf(ctx, &singleResults, selfID, selfID+1, k, Options{}))
		expectSame(t, label+", self", singleResults.Of(0), selectFirst(rankRows(m[selfID]), k, func(n Neighbor) bool { return n.Row != selfID }))
	}
}

func saveAndReopen(t testing.TB, ix *Index, open openFunc) *Index {
	t.Helper()
	path := filepath.Join(t.TempDir(), "index")
	requireNoError(t, ix.Save(path))
	opened, err := open(path)
	requireNoError(t, err)
	return opened
}

func checkRandomOperations(t *testing.T, seed uint64, steps, idCount int) {
	rng := rand.New(rand.NewPCG(seed, 0))
	chooseValue := func(values ...int) int { return values[rng.IntN(len(values))] }
	kind := illconditioned.Kinds[rng.IntN(len(illconditioned.Kinds))]
	metric := metrics[rng.IntN(4)]
	storage := Storage(chooseValue(0, 0, 1, 2))
	cols := chooseValue(1, 5, 19)
	// Multiplying by an odd number is a bijection on int, and a large one spreads the ids over the whole range.
	idMultiplier := chooseValue(1, 1, -3, math.MaxInt/7|1)
	drawRandomIDs := func() []int {
		ids, first := make([]int, chooseValue(0, 1, 1, 1, 7, 60, idCount/3)), rng.IntN(idCount)
		for i := range ids {
			ids[i] = rng.IntN(idCount) * idMultiplier
			if first%2 == 0 {
				ids[i] = (first + i) * idMultiplier
			}
		}
		return ids
	}
	ix, err := Build(t.Context(), kernels.Matrix{}, metric, BuildOptions{Storage: storage})
	requireNoError(t, err)
	m := referenceIndex{}
	for step := range steps {
		label := fmt.Sprintf("seed %d (%s, %v, %v), step %d", seed, kind.Name, metric, storage, step)
		switch ids := drawRandomIDs(); rng.IntN(12) {
		case 0, 1, 2:
			before := len(m)
			for _, id := range ids {
				delete(m, id)
			}
			if deleted := ix.Delete(ids); deleted != before-len(m) {
				t.Fatalf("%s: deleted %d, expected %d", label, deleted, before-len(m))
			}
		case 3:
			if step%4 == 0 {
				ix = saveAndReopen(t, ix, []openFunc{Open, OpenMapped}[step/4%2])
			}
			m.checkIndex(t, label, ix, kind.Rows(seed, chooseValue(1, 4, 13), cols), chooseValue(1, 5, 60))
		default:
			rows := kind.Rows(rng.Uint64N(20), len(ids), cols) // few seeds, so that rows recur and tie
			if err := ix.Put(ids, rows); err == nil {
				m.putRows(ids, rows, storage)
			} else if storage == Float32 || !errors.Is(err, ErrRange) {
				t.Fatalf("%s: %v", label, err)
			}
		}
	}
	m.checkIndex(t, fmt.Sprint("seed ", seed), ix, kind.Rows(seed, 7, cols), 3)
}

func TestRandomOperationsAgreeWithAMap(t *testing.T) {
	seed := uint64(0)
	isatest.Each(t, func(t *testing.T) {
		seed += 100
		if testing.Short() {
			checkRandomOperations(t, seed, 30, 900)
			return
		}
		for i := range uint64(3) {
			checkRandomOperations(t, seed+i, 100, 1500)
		}
	})
}

func FuzzRandomOperations(f *testing.F) {
	f.Add(uint64(1), uint8(20), uint16(500))
	f.Fuzz(func(t *testing.T, seed uint64, steps uint8, ids uint16) {
		checkRandomOperations(t, seed, int(steps), 1+int(ids)%5000)
	})
}

// newRandomWalk returns rows that drift: each is the previous row plus a random step.
func newRandomWalk(seed uint64, rows, cols int) kernels.Matrix {
	m := illconditioned.Kinds[0].Rows(seed, rows, cols)
	for offset := cols; offset < len(m.Data); offset++ {
		m.Data[offset] += m.Data[offset-cols]
	}
	return m
}

func makeIDRange(from, to int) (ids []int) {
	for id := from; id < to; id++ {
		ids = append(ids, id)
	}
	return ids
}

// These galleries are large enough for a cascade, and for several segments.
func TestCascadesAgreeWithBruteForce(t *testing.T) {
	if testing.Short() || !prefilter.IsAvailable(1) {
		t.Skip("takes some seconds, and needs an ISA with a prefilter")
	}
	const rows, cols, queries = 20_000, 112, 13
	decaying := illconditioned.Kinds[0].Rows(2, rows+queries, cols)
	for offset := range decaying.Data {
		decaying.Data[offset] /= float32(1 + offset%cols)
	}
	for i, data := range []kernels.Matrix{illconditioned.Kinds[0].Rows(1, rows+queries, cols), decaying, newRandomWalk(3, rows+queries, cols)} {
		for j, metric := range []kernels.Metric{metrics[i], kernels.Dot}[:1+i%2] {
			storage, label := Storage((i+j)%3), fmt.Sprintf("gallery %d, %v", i, metric)
			ix, err := Build(t.Context(), data.Slice(0, rows), metric, BuildOptions{Storage: storage, Workers: 2})
			requireNoError(t, err)
			if ix.current.Load().quantizer.LevelCount() < 2 {
				t.Errorf("%s: the quantizer has 1 level, expected a cascade", label)
			}
			m, last := referenceIndex{}, data.Slice(rows, data.Rows)
			m.putRows(makeIDRange(0, rows), data, storage)
			m.checkIndex(t, label, ix, last, 10)
			if i == 1 && j == 0 {
				// The PCA level is not selective for these queries, so the next level takes over in the middle of a block.
				m.checkIndex(t, label+", out-of-distribution queries", ix, illconditioned.Kinds[0].Rows(4, 19, cols), 10)
			}
			for from := 0; from < rows/3; from += 100 {
				ids, moved := makeIDRange(3*from, 3*from+100), data.Slice(from, from+100)
				requireNoError(t, ix.Put(ids, moved))
				m.putRows(ids, moved, storage)
			}
			m.checkIndex(t, label+", changed", ix, last, 100)
			m.checkIndex(t, label+", reopened", saveAndReopen(t, ix, Open), last.Slice(0, 4), 3)
			m.checkIndex(t, label+", mapped", saveAndReopen(t, ix, OpenMapped), last.Slice(0, 4), 3)
		}
	}
}

func TestCompactionAndPerSegmentQuantizers(t *testing.T) {
	const window, cols = 3000, 16
	rows, ix := newRandomWalk(1, 4*window, cols), newIndex(t, kernels.Matrix{}, kernels.Euclidean)
	rng := rand.New(rand.NewPCG(1, 1))
	for i := range rows.Rows {
		id := i
		if i >= window {
			id = rng.IntN(window) * rng.IntN(2) // half of the puts are to id 0
		}
		requireNoError(t, ix.Put([]int{id}, rows.Slice(i, i+1)))
	}
	snap, capacity, quantizers := ix.current.Load(), 0, map[*prefilter.Quantizer]bool{}
	for _, seg := range snap.segments {
		if seg != nil {
			capacity += seg.rows.Rows
			quantizers[seg.codes.Quantizer] = true
		}
	}
	if snap.liveRows != window || snap.scanSlots > window*13/10 || capacity > window*3/2 {
		t.Errorf("%d live rows occupy %d slots, with capacity %d", snap.liveRows, snap.scanSlots, capacity)
	}
	delete(quantizers, nil) // of a tail without codes
	if prefilter.IsAvailable(cols) && len(quantizers) < 4 {
		t.Errorf("got %d quantizers, expected at least 4", len(quantizers))
	}
	ix.Delete(makeIDRange(0, window))
	snap = ix.current.Load()
	if snap.liveRows != 0 || snap.scanSlots != 0 {
		t.Errorf("%d rows in %d slots are left", snap.liveRows, snap.scanSlots)
	}
}

// Each Put assigns one new value to every id of a group, far from the values of the other groups.
func TestPutIsAtomicForSearchAndSave(t *testing.T) {
	const groups, size = 12, 30
	puts := 600
	if testing.Short() {
		puts = 100
	}
	ix := newIndex(t, kernels.Matrix{}, kernels.Euclidean)
	putGroup := func(group, version int) {
		requireNoError(t, ix.Put(makeIDRange(group*size, (group+1)*size), repeatRow([]float32{float32(group) * 1e4, float32(version)}, size)))
	}
	for group := range groups {
		putGroup(group, 0)
	}
	var readers sync.WaitGroup
	var done atomic.Bool
	var searchCount atomic.Int64
	for reader := range 3 {
		readers.Go(func() {
			for group := 0; !done.Load() && !t.Failed(); group = (group + 1) % groups {
				searched, query := ix, []float32{float32(group) * 1e4, 0}
				if reader == 2 {
					searched = saveAndReopen(t, ix, []openFunc{Open, OpenMapped}[group%2])
				}
				found, err := searched.Search(t.Context(), nil, kernels.RowVector(query), size)
				if reader == 1 {
					found, err = searched.Rerank(t.Context(), nil, query, makeIDRange(group*size, (group+1)*size), size, Options{})
				}
				for i, n := range found {
					if n != (Neighbor{group*size + i, found[0].Distance}) {
						err = errors.New("torn read of a group")
					}
				}
				searchCount.Add(1)
				if err != nil || len(found) != size {
					t.Errorf("reader %d: %v: %v", reader, err, found)
				}
				runtime.Gosched()
			}
		})
	}
	for version := 1; (version < puts || searchCount.Load() < 30) && !t.Failed(); version++ {
		putGroup(version*version%groups, version%4000)
		runtime.Gosched()
	}
	done.Store(true)
	readers.Wait()
}

func TestFailedWritesRollBack(t *testing.T) {
	rows := kernels.Matrix(illconditioned.Kinds[0].Rows(1, 300, 3))
	ix, err := Build(t.Context(), rows, kernels.Euclidean, BuildOptions{Storage: Float16})
	requireNoError(t, err)
	m := referenceIndex{}
	m.putRows(makeIDRange(0, 300), rows, Float16)
	rows.Row(299)[2] = 65520
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	getError := func(_ any, err error) error { return err }
	for name, c := range map[string]struct{ actual, expected error }{
		"too large, many":  {ix.Put(makeIDRange(0, 300), rows), ErrRange},
		"too large, few":   {ix.Put(makeIDRange(0, 100), rows.Slice(200, 300)), ErrRange},
		"too large, build": {getError(Build(t.Context(), newMatrix(1, math.MaxFloat32), 0, BuildOptions{Storage: BFloat16})), ErrRange},
		"ids":              {ix.Put(nil, rows), kernels.ErrShape},
		"ids, build":       {getError(Build(t.Context(), rows, 0, BuildOptions{IDs: []int{1}})), kernels.ErrShape},
		"columns":          {ix.Put([]int{1}, kernels.NewMatrix(1, 2)), kernels.ErrShape},
		"storage":          {getError(Build(t.Context(), rows, 0, BuildOptions{Storage: 3})), ErrRange},
		"cancelled":        {getError(Build(cancelled, rows, 0, BuildOptions{})), context.Canceled},
	} {
		if !errors.Is(c.actual, c.expected) {
			t.Errorf("%s: got %v, expected %v", name, c.actual, c.expected)
		}
	}
	requireNoError(t, ix.Put(makeIDRange(1000, 1070), rows.Slice(0, 70)))
	m.putRows(makeIDRange(1000, 1070), rows, Float16)
	m.checkIndex(t, "afterwards", ix, rows.Slice(0, 4), 5)
}

func TestIDSet(t *testing.T) {
	for _, ids := range [][]int{nil, {5, -70, 5, 64}, {math.MinInt, math.MaxInt, 0, 0}, {math.MaxInt, math.MaxInt - 1}} {
		set := NewIDSet(ids)
		for _, id := range []int{math.MinInt, math.MinInt + 1, -71, -70, 0, 5, 6, 64, 1 << 20, math.MaxInt - 1, math.MaxInt} {
			if set.Has(id) != slices.Contains(ids, id) || set.Len() != len(slices.Compact(slices.Sorted(slices.Values(ids)))) {
				t.Errorf("%v: Has(%d) or Len() = %d is wrong", ids, id, set.Len())
			}
		}
	}
}

func TestBitReversedOrderIsAPermutation(t *testing.T) {
	for n := range 70 {
		if actual := slices.Collect(iterateBitReversed(n)); !slices.Equal(slices.Sorted(slices.Values(actual)), makeIDRange(0, n)) || n > 1 && actual[1] != n-1 {
			t.Errorf("%d: got %v", n, actual)
		}
	}
}

func TestPanicInFilterReachesTheCaller(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(2))
	rows := kernels.Matrix(illconditioned.Kinds[0].Rows(1, 2000, 8))
	ix, queries, opts := newIndex(t, rows, kernels.Euclidean), rows.Slice(0, 300), Options{Workers: 2}
	var expected, actual Results
	requireNoError(t, ix.SearchWith(t.Context(), &expected, queries, 3, opts))
	failure := errors.New("the filter failed")
	for _, workspace := range []*Workspace{nil, new(Workspace)} {
		for _, failing := range []int{0, queries.Rows - 1} { // one for each worker
			opts.Workspace, opts.Filter = workspace, func(query, _ int) bool {
				if query == failing {
					panic(failure)
				}
				return true
			}
			func() {
				defer func() {
					if err, _ := recover().(error); !errors.Is(err, failure) {
						t.Errorf("recovered %v", err)
					}
				}()
				_ = ix.SearchWith(t.Context(), &actual, queries, 3, opts)
			}()
			opts.Filter = nil
			requireNoError(t, ix.SearchWith(t.Context(), &actual, queries, 3, opts))
			expectSame(t, "after a panic", actual.neighbors, expected.neighbors)
		}
		if workspace != nil && len(workspace.searchers) != 2 {
			t.Errorf("%d workers ran", len(workspace.searchers))
		}
	}
}
