package main

import (
	"github.com/hinge/hinge/kernels"
	"github.com/hinge/hinge/nearest"
)

func listSearchBenchmarks() []benchmark {
	newTop10 := func(queryCount, n, d int) benchmark {
		return searchCase{queryCount: queryCount, n: n, d: d, k: 10}.toBenchmark()
	}
	benchmarks := []benchmark{
		newTop10(1, 100_000, 384).withTarget(target{Ratio: 2}),
		newTop10(1000, 100_000, 128).withTarget(target{Ratio: 2}),

		newTop10(1, 100, 16), newTop10(1, 5000, 128), newTop10(7, 10_007, 67), newTop10(32, 50_000, 128), newTop10(1000, 50_000, 3),
		newTop10(10_000, 100, 64), newTop10(100, 10_000, 1536), newTop10(1, 1_000_000, 128),
		newTop10(1, 100_000, 384).withTwoWorkers(), newTop10(500, 50_000, 128).withTwoWorkers(),
		searchCase{queryCount: 200, n: 10_000, d: 64, k: 1000}.toBenchmark(),
		searchCase{queryCount: 200, n: 50_000, d: 128, k: 1}.toBenchmark(),
		searchCase{queryCount: 1, n: 100_000, d: 128, k: 10, distribution: clustered}.toBenchmark(),
		newBenchmark(prepareSelfSearch, "search/self/5000x128/top-10"),
		newBenchmark(prepareRadiusSearch, "search/within/200x50000x128/clustered"),
		newBenchmark(prepareRerank, "search/rerank/200-of-50000x384/top-10"),
		newBenchmark(prepareIndexBuild, "search/new-index/100000x128"),
	}
	for _, variant := range []searchCase{{distribution: clustered}, {distribution: offset}, {metric: kernels.Cosine}, {metric: kernels.Dot}} {
		variant.queryCount, variant.n, variant.d, variant.k = 200, 50_000, 128, 10
		benchmarks = append(benchmarks, variant.toBenchmark())
	}
	return append(benchmarks, listIndexBenchmarks()...)
}

type searchCase struct {
	queryCount, n, d, k int
	distribution        distribution
	metric              kernels.Metric
}

func (c searchCase) toBenchmark() benchmark {
	return newBenchmark(c.prepareComparison, "search/%dx%dx%d/top-%d%s%s", c.queryCount, c.n, c.d, c.k, c.distribution, formatMetricSuffix(c.metric))
}

// buildIndex returns the case's index and queries, and the arguments that pass the same data to the peers.
func (c searchCase) buildIndex(env *environment) (*nearest.Index, kernels.Matrix, peerArguments) {
	gallery, queries := c.generateData()
	return mustGet(nearest.NewIndex(gallery, c.metric)), queries, env.buildSearchArguments(gallery, queries)
}

func (c searchCase) generateData() (gallery, queries kernels.Matrix) {
	return c.distribution.generateRows(c.n, c.d, 1), c.distribution.generateRows(c.queryCount, c.d, 2)
}

func (env *environment) buildSearchArguments(gallery, queries kernels.Matrix) peerArguments {
	return peerArguments{"gallery": env.saveMatrix("gallery", gallery), "queries": env.saveMatrix("queries", queries)}
}

func (c searchCase) prepareComparison(env *environment) comparison {
	gallery, queries := c.generateData()
	return prepareSearch(env, gallery, queries, c.metric, c.k)
}

func prepareSearch(env *environment, gallery, queries kernels.Matrix, metric kernels.Metric, k int) comparison {
	ix, args := mustGet(nearest.NewIndex(gallery, metric)), env.buildSearchArguments(gallery, queries)
	args["metric"], args["k"] = metric, k
	var results nearest.Results
	ours := env.newGoImplementation(ourName,
		func() {
			checkError(ix.SearchWith(background, &results, queries, k, nearest.Options{Workers: env.workerCount}))
		},
		func() (rows []float64) {
			for i := range results.Len() {
				rows = append(rows, getNeighborRows(results.Of(i))...)
			}
			return rows
		})
	result := comparison{ours: ours, peers: env.preparePythonPeers("search", args)}
	result.flops, result.bytes = selectHardwareLimit(queries.Rows, 2*float64(queries.Rows)*float64(gallery.Rows*gallery.Cols), 4*gallery.Rows*gallery.Cols)
	return result
}

func getNeighborRows(neighbors []nearest.Neighbor) []float64 {
	return generateSlice(len(neighbors), func(i int) float64 { return float64(neighbors[i].Row) })
}

// prepareSelfSearch requests k+1 neighbours from the peers, because their results include the query row.
func prepareSelfSearch(env *environment) comparison {
	const n, d, k = 5000, 128, 10
	ix, _, args := searchCase{queryCount: 1, n: n, d: d}.buildIndex(env)
	args["queries"], args["metric"], args["k"] = args["gallery"], kernels.Euclidean, k+1
	var results nearest.Results
	ours := env.newGoImplementation(ourName,
		func() {
			checkError(ix.SearchSelf(background, &results, 0, n, k, nearest.Options{Workers: env.workerCount}))
		},
		func() (rows []float64) {
			for i := range n {
				rows = append(append(rows, float64(i)), getNeighborRows(results.Of(i))...)
			}
			return rows
		})
	return comparison{ours: ours, peers: env.preparePythonPeers("search", args), flops: 2 * n * n * d}
}

func prepareRadiusSearch(env *environment) comparison {
	const radius = 0.0625 // includes a few rows of the query's cluster
	ix, queries, args := searchCase{queryCount: 200, n: 50_000, d: 128, distribution: clustered}.buildIndex(env)
	args["radius"] = radius
	var results nearest.Results
	ours := env.newGoImplementation(ourName,
		func() {
			checkError(ix.Within(background, &results, queries, radius, nearest.Options{Workers: env.workerCount}))
		},
		func() []float64 {
			return generateSlice(results.Len(), func(i int) float64 { return float64(len(results.Of(i))) })
		})
	return comparison{ours: ours, peers: env.preparePythonPeers("within", args)}
}

func prepareRerank(env *environment) comparison {
	const k = 10
	ix, query, args := searchCase{queryCount: 1, n: 50_000, d: 384}.buildIndex(env)
	candidates := generateSlice(200, func(i int) int { return i * 241 })
	args["candidates"], args["k"] = env.saveInts("candidates", candidates), k
	var results []nearest.Neighbor
	ours := env.newGoImplementation(ourName,
		func() {
			results = mustGet(ix.Rerank(background, results[:0], query.Data, candidates, k, nearest.Options{}))
		},
		func() []float64 { return getNeighborRows(results) })
	return comparison{ours: ours, peers: env.preparePythonPeers("rerank", args)}
}

func prepareIndexBuild(env *environment) comparison {
	gallery := random.generateRows(100_000, 128, 1)
	return comparison{
		ours:  env.newGoImplementation(ourName, func() { mustGet(nearest.NewIndex(gallery, kernels.Euclidean)) }, nil),
		peers: env.preparePythonPeers("index", peerArguments{"gallery": env.saveMatrix("gallery", gallery), "metric": kernels.Euclidean}),
	}
}
