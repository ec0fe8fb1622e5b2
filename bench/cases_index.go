package main

import (
	"math"
	"math/rand/v2"
	"slices"

	"github.com/hinge/hinge/kernels"
	"github.com/hinge/hinge/nearest"
)

// listIndexBenchmarks returns the cases for the prefilter cascade on structured rows, and for index updates,
// where the peer is hinge itself.
func listIndexBenchmarks() (benchmarks []benchmark) {
	for _, queryCount := range []int{1, 200} {
		benchmarks = append(benchmarks,
			newBenchmark(func(env *environment) comparison {
				gallery, _ := loadFashion("train")
				test, _ := loadFashion("t10k")
				return prepareSearch(env, gallery, test.Slice(0, queryCount), kernels.Euclidean, 10)
			}, "search/%dx60000x784/top-10/fashion", queryCount).withTarget(target{Ratio: 2}),
			newBenchmark(func(env *environment) comparison {
				rows := generateDecayingClusters(50_000+queryCount, 768)
				return prepareSearch(env, rows.Slice(queryCount, rows.Rows), rows.Slice(0, queryCount), kernels.Euclidean, 10)
			}, "search/%dx50000x768/top-10/decaying-clusters", queryCount),
			newBenchmark(func(env *environment) comparison {
				return prepareDriftSearch(env, queryCount)
			}, "search/%dx100000x128/top-10/drifting", queryCount).withTarget(target{Ratio: 0.67}))
	}
	for _, idCount := range []int{100, 10_000, 50_000} {
		benchmarks = append(benchmarks, newBenchmark(func(env *environment) comparison {
			return prepareIDSetSearch(env, idCount)
		}, "search/only/%d-of-100000x128/top-10", idCount))
	}
	return append(benchmarks,
		newBenchmark(prepareHalfReplacedSearch, "search/1x100000x384/top-10/half-replaced").withTarget(target{Ratio: 0.77}),
		newBenchmark(prepareRowReplacement, "index/put/50000-of-100000x384"),
		newOpenBenchmark("open", nearest.Open),
		newOpenBenchmark("open-mapped", nearest.OpenMapped))
}

// generateDecayingClusters returns rows around 1,000 centres, with a variance along axis i proportional to 1/(i + 10).
// No implementation is given the axes.
func generateDecayingClusters(n, d int) kernels.Matrix {
	centers, rows := generateGaussian(1000, d, 1, 0), generateGaussian(n, d, 0.6, 1)
	for i := range n {
		for j, center := range centers.Row(i % centers.Rows) {
			rows.Row(i)[j] = (rows.Row(i)[j] + center) / float32(math.Sqrt(float64(j+10)))
		}
	}
	return rows
}

func (env *environment) newSearchImplementation(name string, ix *nearest.Index, queries kernels.Matrix, opts nearest.Options) implementation {
	var results nearest.Results
	return env.newGoImplementation(name, func() { checkError(ix.SearchWith(background, &results, queries, 10, opts)) }, nil)
}

// prepareDriftSearch searches a random walk for its newest rows. The peer is an index of the same rows, shuffled.
func prepareDriftSearch(env *environment, queryCount int) comparison {
	rows := random.generateRows(100_000, 128, 1)
	for i := rows.Cols; i < len(rows.Data); i++ {
		rows.Data[i] += rows.Data[i-rows.Cols]
	}
	shuffled, newest := kernels.NewMatrix(rows.Rows, rows.Cols), rows.Slice(rows.Rows-queryCount, rows.Rows)
	for i, sourceRow := range generatePermutation(rows.Rows) {
		copy(shuffled.Row(i), rows.Row(sourceRow))
	}
	return comparison{
		ours: env.newSearchImplementation(ourName, mustGet(nearest.NewIndex(rows, kernels.Euclidean)), newest, nearest.Options{}),
		peers: []implementation{
			env.newSearchImplementation("hinge, rows shuffled", mustGet(nearest.NewIndex(shuffled, kernels.Euclidean)), newest, nearest.Options{}),
		},
	}
}

func generatePermutation(n int) []int { return rand.New(rand.NewPCG(1, 2)).Perm(n) }

// prepareIDSetSearch compares Options.Only on idCount random ids with Options.Filter and with Rerank.
func prepareIDSetSearch(env *environment, idCount int) comparison {
	const n, d = 100_000, 128
	ix, query := mustGet(nearest.NewIndex(random.generateRows(n, d, 1), kernels.Euclidean)), random.generateRows(1, d, 2)
	ids := slices.Sorted(slices.Values(generatePermutation(n)[:idCount]))
	set := nearest.NewIDSet(ids)
	var results []nearest.Neighbor
	return comparison{
		ours: env.newSearchImplementation(ourName, ix, query, nearest.Options{Only: set}),
		peers: []implementation{
			env.newSearchImplementation("hinge's Filter", ix, query, nearest.Options{Filter: func(_, id int) bool { return set.Has(id) }}),
			env.newGoImplementation("hinge's Rerank", func() {
				results = mustGet(ix.Rerank(background, results[:0], query.Data, ids, 10, nearest.Options{}))
			}, nil),
		},
	}
}

// replaceHalfOfRows calls Put once for each id in the first half of order, with that id's existing row.
func replaceHalfOfRows(ix *nearest.Index, rows kernels.Matrix, order []int) {
	for i, id := range order[:rows.Rows/2] {
		checkError(ix.Put(order[i:i+1], rows.Slice(id, id+1)))
	}
}

func prepareHalfReplacedSearch(env *environment) comparison {
	rows, query := random.generateRows(100_000, 384, 1), random.generateRows(1, 384, 2)
	updated, rebuilt := mustGet(nearest.NewIndex(rows, kernels.Euclidean)), mustGet(nearest.NewIndex(rows, kernels.Euclidean))
	replaceHalfOfRows(updated, rows, generatePermutation(rows.Rows))
	return comparison{
		ours:  env.newSearchImplementation(ourName, updated, query, nearest.Options{}),
		peers: []implementation{env.newSearchImplementation("hinge, built afresh", rebuilt, query, nearest.Options{})},
	}
}

// prepareRowReplacement times many Put calls together, so that the time includes the row moves that they trigger.
func prepareRowReplacement(env *environment) comparison {
	rows := random.generateRows(100_000, 384, 1)
	ix, rng := mustGet(nearest.NewIndex(rows, kernels.Euclidean)), rand.New(rand.NewPCG(1, 2))
	return comparison{ours: env.newGoImplementation(ourName, func() { replaceHalfOfRows(ix, rows, rng.Perm(rows.Rows)) }, nil)}
}

func newOpenBenchmark(name string, openIndex func(path string) (*nearest.Index, error)) benchmark {
	return newBenchmark(func(env *environment) comparison {
		path := env.getTempPath("saved.index")
		checkError(mustGet(nearest.NewIndex(random.generateRows(100_000, 384, 1), kernels.Euclidean)).Save(path))
		return comparison{ours: env.newGoImplementation(ourName, func() { mustGet(openIndex(path)) }, nil)}
	}, "index/%s/100000x384", name)
}
