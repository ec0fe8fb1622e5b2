package main

import (
	"github.com/hinge/hinge/internal/kmeans"
	"github.com/hinge/hinge/kernels"
)

func listReductionBenchmarks() (benchmarks []benchmark) {
	for _, newReduction := range []func(m, n, d int, dist distribution) benchmark{newSoftMinBenchmark, newArgMinBenchmark} {
		benchmarks = append(benchmarks,
			newReduction(1024, 4096, 8, random).withTarget(target{Ratio: 3}),
			newReduction(1024, 4096, 32, random).withTarget(target{Ratio: 3}),
			newReduction(1024, 4096, 128, random).withTarget(target{Ratio: 1.8}),
			newReduction(1, 100_000, 16, random), newReduction(20_000, 10, 100, random), newReduction(700, 3000, 50, clustered))
	}
	return append(benchmarks, newKMeansBenchmark(20_000, 64, 100))
}

// prepareReduction returns a comparison that reduces each row of an m×n distance matrix to one value.
func (env *environment) prepareReduction(kind string, m, n, d int, dist distribution,
	call func(a, b kernels.Matrix) error, getOutput func() []float64,
) comparison {
	a, b := dist.generateRows(m, d, 1), dist.generateRows(n, d, 2)
	return comparison{
		peers: env.preparePythonPeers(kind, peerArguments{"a": env.saveMatrix("a", a), "b": env.saveMatrix("b", b)}),
		ours:  env.newGoImplementation(ourName, func() { checkError(call(a, b)) }, getOutput),
		flops: 2 * float64(m) * float64(n*d),
	}
}

func newSoftMinBenchmark(m, n, d int, dist distribution) benchmark {
	const scale = -3 // as in peers/reductions.py
	return newBenchmark(func(env *environment) comparison {
		dst := make([]float64, m)
		return env.prepareReduction("softmin", m, n, d, dist, func(a, b kernels.Matrix) error {
			return kernels.LogSumExpDistancesContext(background, dst, a, b, kernels.SquaredEuclidean, scale, nil, kernels.Options{Workers: env.workerCount})
		}, func() []float64 { return dst })
	}, "softmin/%dx%dx%d%s", m, n, d, dist)
}

func newArgMinBenchmark(m, n, d int, dist distribution) benchmark {
	return newBenchmark(func(env *environment) comparison {
		nearest, distances := make([]int, m), make([]float32, m)
		return env.prepareReduction("argmin", m, n, d, dist, func(a, b kernels.Matrix) error {
			return kernels.NearestRowsContext(background, nearest, distances, a, b, kernels.Euclidean, kernels.Options{Workers: env.workerCount})
		}, func() []float64 { return convertToFloat64(nearest) })
	}, "argmin/%dx%dx%d%s", m, n, d, dist)
}

func newKMeansBenchmark(n, d, k int) benchmark {
	return newBenchmark(func(env *environment) comparison {
		x := clustered.generateRows(n, d, 1)
		var clusters []int
		return comparison{
			peers: env.preparePythonPeers("kmeans", peerArguments{"x": env.saveMatrix("x", x), "k": k}),
			ours: env.newGoImplementation(ourName,
				func() { clusters = mustGet(kmeans.Cluster(background, x, k, 0)) },
				func() []float64 { return convertToFloat64(clusters) }),
		}
	}, "kmeans/%dx%d/%d-clusters", n, d, k)
}
