package main

import (
	simd "github.com/tphakala/simd/f32"
	"github.com/viterin/vek/vek32"

	"github.com/hinge/hinge/kernels"
)

// listPairBenchmarks returns the cases whose calls are too short for a Python peer, so that all peers are Go libraries.
func listPairBenchmarks() (benchmarks []benchmark) {
	parity := target{Ratio: 1}
	for _, d := range []int{3, 16, 128, 768, 4096} {
		benchmarks = append(benchmarks, newPairBenchmark(d, kernels.Euclidean).withTarget(parity))
	}
	for _, d := range []int{8, 33, 100, 1536} {
		benchmarks = append(benchmarks, newPairBenchmark(d, kernels.Euclidean))
	}
	for _, d := range []int{3, 16, 128, 768, 4096} {
		benchmarks = append(benchmarks, newPairBenchmark(d, kernels.Cosine), newPairBenchmark(d, kernels.Dot))
	}
	return append(benchmarks,
		newSmallMatrixBenchmark(1, 1, 128).withTarget(parity), newSmallMatrixBenchmark(4, 4, 8).withTarget(parity),
		newSmallMatrixBenchmark(8, 8, 128).withTarget(parity),
		newSmallMatrixBenchmark(2, 2, 128), newSmallMatrixBenchmark(1, 8, 128), newSmallMatrixBenchmark(3, 5, 768))
}

type pairFunction = func(a, b []float32) float32

// getPairPeers returns each library's function for metric, keyed by library name.
func getPairPeers(metric kernels.Metric) map[string]pairFunction {
	peers := map[kernels.Metric]map[string]pairFunction{
		kernels.Euclidean: {"vek": vek32.Distance, "simd": simd.EuclideanDistance},
		kernels.Dot:       {"vek": vek32.Dot, "simd": simd.DotProduct},
		kernels.Cosine:    {"vek": vek32.CosineSimilarity},
	}[metric]
	if archsimdPeer := getArchsimdPeer(metric); archsimdPeer != nil {
		peers["archsimd"] = archsimdPeer
	}
	return peers
}

func newPairBenchmark(d int, metric kernels.Metric) benchmark {
	return newBenchmark(func(env *environment) comparison {
		a, b := random.generateRows(1, d, 1).Data, random.generateRows(1, d, 2).Data
		// A method value would add an indirect call to hinge's time only.
		c := comparison{ours: env.newGoImplementation(ourName, func() { metric.Between(a, b) }, nil)}
		for name, f := range getPairPeers(metric) {
			c.peers = append(c.peers, env.newGoImplementation(name, func() { f(a, b) }, nil))
		}
		return c
	}, "between/%d%s", d, formatMetricSuffix(metric))
}

func newSmallMatrixBenchmark(m, n, d int) benchmark {
	return newBenchmark(func(env *environment) comparison {
		a, b, dst := random.generateRows(m, d, 1), random.generateRows(n, d, 2), kernels.NewMatrix(m, n)
		c := comparison{
			ours: env.newGoImplementation(ourName, func() { checkError(kernels.Distances(dst, a, b, kernels.Euclidean)) }, nil),
		}
		for name, f := range getPairPeers(kernels.Euclidean) {
			c.peers = append(c.peers, env.newGoImplementation(name+" in a loop", func() {
				for i := range m {
					for j := range n {
						dst.Data[i*n+j] = f(a.Data[i*d:][:d], b.Data[j*d:][:d])
					}
				}
			}, nil))
		}
		return c
	}, "cross/%dx%dx%d", m, n, d)
}
