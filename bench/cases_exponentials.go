package main

import (
	"slices"

	"github.com/hinge/hinge/kernels"
)

func listExponentialBenchmarks() []benchmark {
	return []benchmark{
		newLogSumExpBenchmark(16).withTarget(target{Seconds: 25e-9}),
		newLogSumExpBenchmark(100_000).withTarget(target{Ratio: 3}),
		newLogSumExpBenchmark(10_000_000).withTarget(target{Ratio: 4}),

		newLogSumExpBenchmark(3), newLogSumExpBenchmark(101), newLogSumExpBenchmark(1000), newLogSumExpBenchmark(50_000_000),
		newChunkedLogSumExpBenchmark(1_000_000, 1000),
		newRowLogSumExpBenchmark(10_000, 10), newRowLogSumExpBenchmark(1000, 1000),
		newSoftmaxBenchmark(10), newSoftmaxBenchmark(1001), newSoftmaxBenchmark(100_000), newSoftmaxBenchmark(10_000_000),
	}
}

func generateLogits(rows, cols int) kernels.Matrix { return generateGaussian(rows, cols, 5, 1) }

// prepareLogitComparison returns a comparison on the rows of x. kind is a key of KINDS in peers/serve.py.
func (env *environment) prepareLogitComparison(kind string, x kernels.Matrix, call func(), getOutput func() []float64) comparison {
	c := comparison{
		ours:  env.newGoImplementation(ourName, call, getOutput),
		peers: env.preparePythonPeers(kind, peerArguments{"x": env.saveMatrix("x", x)}),
	}
	_, c.bytes = selectHardwareLimit(1, 0, 4*len(x.Data))
	return c
}

func newLogSumExpBenchmark(n int) benchmark {
	return newBenchmark(func(env *environment) comparison {
		x, value := generateLogits(1, n), make([]float64, 1)
		c := env.prepareLogitComparison("logsumexp", x, func() { value[0] = kernels.LogSumExp(x.Data) }, func() []float64 { return value })
		c.peers = append(c.peers, env.newGoLogSumExpPeers(x.Data)...)
		return c
	}, "logsumexp/%d", n)
}

func newChunkedLogSumExpBenchmark(n, chunkSize int) benchmark {
	return newBenchmark(func(env *environment) comparison {
		x := generateLogits(1, n)
		var sum kernels.LSE
		return env.prepareLogitComparison("logsumexp", x, func() {
			sum = kernels.LSE{}
			for values := range slices.Chunk(x.Data, chunkSize) {
				sum.Add(values)
			}
		}, func() []float64 { return []float64{sum.Value()} })
	}, "logsumexp/%d/chunks-of-%d", n, chunkSize)
}

func newRowLogSumExpBenchmark(rows, cols int) benchmark {
	return newBenchmark(func(env *environment) comparison {
		x, dst := generateLogits(rows, cols), make([]float64, rows)
		return env.prepareLogitComparison("logsumexp", x, func() { checkError(kernels.LogSumExpRows(dst, x)) }, func() []float64 { return dst })
	}, "logsumexp/rows/%dx%d", rows, cols)
}

func newSoftmaxBenchmark(n int) benchmark {
	return newBenchmark(func(env *environment) comparison {
		x, dst := generateLogits(1, n), make([]float32, n)
		return env.prepareLogitComparison("softmax", x,
			func() { checkError(kernels.Softmax(dst, x.Data, 1)) },
			func() []float64 { return convertToFloat64(dst) })
	}, "softmax/%d", n)
}
