package main

import (
	"github.com/hinge/hinge/format"
	"github.com/hinge/hinge/internal/isa"
	"github.com/hinge/hinge/kernels"
)

// listTileBenchmarks returns the cases that compare Euclidean distances with hinge's own dot products. Unless a case name
// ends in /differences, it uses the code path for cores whose subtractions and FMAs run on the same pipes.
// A ratio of 0.77 is 1.3 times the time of the dot products.
func listTileBenchmarks() []benchmark {
	const rowCount = 1500
	newFileLoader := func(path string) func(*environment) kernels.Matrix {
		return func(env *environment) kernels.Matrix {
			return mustGet(format.Load(env.findPublicData(path)[0], format.Options{})).Dense.Slice(0, rowCount)
		}
	}
	newGenerator := func(dist distribution) func(*environment) kernels.Matrix {
		return func(*environment) kernels.Matrix { return dist.generateRows(rowCount, 128, 1) }
	}
	nearParity := target{Ratio: 0.77}
	return []benchmark{
		newTileBenchmark("/banking", newFileLoader("banking/train.npy"), false).withTarget(nearParity),
		newTileBenchmark("/clicks", newFileLoader("clicks/train.npy"), false).withTarget(nearParity),
		newTileBenchmark("/fashion", func(*environment) kernels.Matrix { x, _ := loadFashion("t10k"); return x.Slice(0, rowCount) }, false),
		newTileBenchmark("/gaussian", newGenerator(random), false),
		newTileBenchmark(string(clustered), newGenerator(clustered), false),
		newTileBenchmark(string(offset), newGenerator(offset), false),
		newTileBenchmark(string(clustered)+"/differences", newGenerator(clustered), true),
		newTileBenchmark(string(offset)+"/differences", newGenerator(offset), true),
	}
}

func newTileBenchmark(name string, loadRows func(*environment) kernels.Matrix, useDifferenceTile bool) benchmark {
	return newBenchmark(func(env *environment) comparison {
		x := loadRows(env)
		dst := kernels.NewMatrix(x.Rows, x.Rows)
		newCall := func(metric kernels.Metric) func() {
			return func() {
				defer func(original bool) { isa.HasSeparateAddPipes = original }(isa.HasSeparateAddPipes)
				isa.HasSeparateAddPipes = useDifferenceTile
				checkError(kernels.Distances(dst, x, x, metric))
			}
		}
		return comparison{
			ours:  env.newGoImplementation(ourName, newCall(kernels.Euclidean), nil),
			peers: []implementation{env.newGoImplementation("the product tile", newCall(kernels.Dot), nil)},
		}
	}, "tiles%s", name)
}
