package main

import (
	"github.com/hinge/hinge/kernels"
)

// Peer patterns. A bare matrix product is not a distance matrix, so it is a peer only in the cases that name it.
const (
	distanceMatrixPeers = "NumPy|faiss|PyTorch|" + goPeers
	goPeers             = "^(vek|simd|gonum Gemm$)"
)

func listDistanceBenchmarks() []benchmark {
	newCross := func(m, n, d int) benchmark { return distanceCase{m: m, n: n, d: d}.toBenchmark() }
	newSelf := func(n, d int) benchmark { return distanceCase{n: n, d: d}.toBenchmark() }
	benchmarks := []benchmark{
		newCross(1024, 1024, 128).withPeerFilter("/vs-sgemm", "sgemm alone").withTarget(target{Ratio: 0.9}),
		newCross(1024, 1024, 128).withPeerFilter("/vs-go", goPeers).withTarget(target{Ratio: 5}),
		newSelf(1024, 128).withTarget(target{Ratio: 1.7}),
		newCross(1024, 1024, 128).withPeerFilter("", "gonum Gemm alone").withGenericISA().withTarget(target{Ratio: 1}),

		newCross(37, 53, 19), newCross(1, 1000, 128), newCross(1, 100_000, 128), newCross(8, 20_000, 384),
		newCross(20_000, 3, 64), newCross(1000, 1000, 3), newCross(64, 64, 10_000), newCross(1024, 1024, 128),
		newCross(2048, 4096, 256).withPeerFilter("", "NumPy|faiss|PyTorch"),
		newCross(2048, 2048, 128).withTwoWorkers(),
		newBenchmark(prepareDistanceScaling, "cross/512x512x128/beside-1-worker").withTwoWorkers().withTarget(target{Ratio: 1.6}),
		newSelf(8, 16), newSelf(101, 67), newSelf(2000, 2), newSelf(128, 4096),
		newSelf(4096, 128).withPeerFilter("", "NumPy|faiss|PyTorch"),
		newSelf(2048, 128).withTwoWorkers(),
	}
	for _, variant := range []distanceCase{
		{distribution: clustered}, {distribution: offset}, {metric: kernels.SquaredEuclidean}, {metric: kernels.Cosine}, {metric: kernels.Dot},
	} {
		variant.n, variant.d = 1024, 128
		benchmarks = append(benchmarks, variant.toBenchmark())
		variant.m = 512
		benchmarks = append(benchmarks, variant.toBenchmark())
	}
	return benchmarks
}

type distanceCase struct {
	m, n, d      int // m = 0 selects self distances of the n rows
	distribution distribution
	metric       kernels.Metric
}

func formatMetricSuffix(m kernels.Metric) string {
	if m == kernels.Euclidean {
		return ""
	}
	return "/" + m.String()
}

func (c distanceCase) toBenchmark() benchmark {
	b := newBenchmark(c.prepareComparison, "cross/%dx%dx%d", c.m, c.n, c.d)
	if c.m == 0 {
		b = newBenchmark(c.prepareComparison, "self/%dx%d", c.n, c.d)
	}
	return b.withPeerFilter(string(c.distribution)+formatMetricSuffix(c.metric), distanceMatrixPeers)
}

func (c distanceCase) prepareComparison(env *environment) comparison {
	b := c.distribution.generateRows(c.n, c.d, 1)
	fileB := env.saveMatrix("b", b)
	a, fileA := b, fileB
	if c.m > 0 {
		a = c.distribution.generateRows(c.m, c.d, 2)
		fileA = env.saveMatrix("a", a)
	}
	dst, opts := kernels.NewMatrix(a.Rows, b.Rows), kernels.Options{Workers: env.workerCount}
	flops := float64(a.Rows) * float64(b.Rows*c.d)
	call := func() { checkError(kernels.SelfDistancesContext(background, dst, a, c.metric, opts)) }
	if c.m > 0 {
		flops *= 2
		call = func() { checkError(kernels.DistancesContext(background, dst, a, b, c.metric, opts)) }
	}
	getOutput := func() []float64 { return convertToFloat64(dst.Data) }
	peers := env.preparePythonPeers("distances", peerArguments{"a": fileA, "b": fileB, "metric": c.metric})
	if c.metric == kernels.Euclidean {
		peers = append(peers, env.newGoDistancePeers(dst, a, b, getOutput)...)
	}
	result := comparison{ours: env.newGoImplementation(ourName, call, getOutput), peers: peers}
	result.flops, result.bytes = selectHardwareLimit(a.Rows, flops, 4*len(b.Data))
	return result
}

// prepareDistanceScaling compares a distance matrix on env.workerCount workers with the same call on one worker.
func prepareDistanceScaling(env *environment) comparison {
	a, b, dst := random.generateRows(512, 128, 1), random.generateRows(512, 128, 2), kernels.NewMatrix(512, 512)
	newImplementation := func(name string, workerCount int) implementation {
		return env.newGoImplementation(name, func() {
			checkError(kernels.DistancesContext(background, dst, a, b, kernels.Euclidean, kernels.Options{Workers: workerCount}))
		}, nil)
	}
	return comparison{ours: newImplementation(ourName, env.workerCount), peers: []implementation{newImplementation("one worker", 1)}}
}

// cacheBytes is the maximum data size that is assumed to stay in the cache between calls.
const cacheBytes = 32 << 20

// selectHardwareLimit returns (0, bytes) for a memory-bound scan, in which at most 4 queries read more than cacheBytes,
// and (flops, 0) otherwise.
func selectHardwareLimit(queryCount int, flops float64, bytes int) (float64, float64) {
	if queryCount <= 4 && bytes > cacheBytes {
		return 0, float64(bytes)
	}
	return flops, 0
}
