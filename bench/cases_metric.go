package main

import (
	"encoding/json"
	"slices"
	"strconv"

	"github.com/hinge/hinge"
	"github.com/hinge/hinge/kernels"
	"github.com/hinge/hinge/metric"
)

const embeddingDim = 64 // as in peers/embed.py

func listMetricBenchmarks() []benchmark {
	return []benchmark{
		newEmbedTrainingBenchmark(0, 0).withTarget(target{Ratio: 5}),
		newEmbedTrainingBenchmark(256, epochsToMatch).withTarget(target{Ratio: 5}),
		newProjectionBenchmark(5000, 0).withTarget(target{PeakFraction: 0.85}),
		newProjectionBenchmark(5000, 256).withTarget(target{PeakFraction: 0.85}),

		newEmbedTrainingBenchmark(256, 0), newProjectionBenchmark(1, 0), newProjectionBenchmark(1, 256),
		newProjectionBenchmark(37, 256), newProjectionBenchmark(5000, 256).withTwoWorkers(),
		newBenchmark(prepareRetrievalScoring, "embed/score-retrieval/5000x784"),
		newBenchmark(prepareClusteringScoring, "embed/score-clustering/5000x64"),
		newBenchmark(prepareBatchSampling, "embed/sample/128-of-60000"),
	}
}

func formatHeadShape(hiddenUnits int) string {
	if hiddenUnits == 0 {
		return "784-64"
	}
	return "784-" + strconv.Itoa(hiddenUnits) + "-64"
}

// epochsToMatch is the epoch count at which the head with a hidden layer reaches about the scores of PyTorch's ten epochs.
// By default hinge trains longer and scores higher.
const epochsToMatch = 4

// newEmbedTrainingBenchmark compares hinge's whole command with PyTorch's training steps alone, which always use one thread.
// epochs = 0 selects hinge's default.
func newEmbedTrainingBenchmark(hiddenUnits, epochs int) benchmark {
	epochsLabel := "defaults"
	if epochs > 0 {
		epochsLabel = strconv.Itoa(epochs) + "-epochs"
	}
	return newBenchmark(func(env *environment) comparison {
		train := env.newHingeCommand(slices.Concat([]string{"train", "embed"}, env.saveFashionFiles("train"), []string{
			"-o", env.getTempPath("model"), "--dim", strconv.Itoa(embeddingDim), "--hidden", strconv.Itoa(hiddenUnits), "--epochs", strconv.Itoa(epochs),
		})...)
		ours := env.newGoImplementation(ourName, func() { train() }, nil)
		ours.evaluateOutput = func() qualityMetrics {
			var scores qualityMetrics
			args := append([]string{"eval", "--json", "--no-clustering", env.getTempPath("model")}, env.saveFashionFiles("t10k")...)
			checkError(json.Unmarshal(env.newHingeCommand(args...)(), &scores))
			return qualityMetrics{"Recall@1": scores["recall_at_1"], "MAP@R": scores["map_at_r"]}
		}
		var peerOutput qualityMetrics
		peer := implementation{
			name: "PyTorch",
			measureSeconds: func() float64 {
				cmd := env.newPythonCommand("embed.py", "--score", "--hidden", strconv.Itoa(hiddenUnits))
				checkError(json.Unmarshal(runCommand(cmd), &peerOutput))
				return peerOutput["seconds"]
			},
			evaluateOutput: func() qualityMetrics {
				return qualityMetrics{"Recall@1": peerOutput["recall_at_1"], "MAP@R": peerOutput["map_at_r"]}
			},
		}
		return comparison{ours: ours, peers: []implementation{peer}}
	}, "embed/train/fashion/%s/%s", formatHeadShape(hiddenUnits), epochsLabel)
}

func newProjectionBenchmark(rowCount, hiddenUnits int) benchmark {
	return newBenchmark(func(env *environment) comparison {
		const cols = 784
		m, _, err := metric.Train(background, random.generateRows(256, cols, 1), generateLabels(256),
			metric.Options{Dim: embeddingDim, Hidden: hiddenUnits, Epochs: 1, Loss: hinge.Lifted{Normalize: true}})
		checkError(err)
		x, z := random.generateRows(rowCount, cols, 2), kernels.NewMatrix(rowCount, embeddingDim)
		weightCount := cols*embeddingDim + hiddenUnits*(cols+embeddingDim)
		return comparison{
			ours:  env.newGoImplementation(ourName, func() { checkError(m.ProjectContext(background, z, x, env.workerCount)) }, nil),
			peers: env.preparePythonPeers("project", peerArguments{"x": env.saveMatrix("x", x), "hidden": hiddenUnits, "dim": embeddingDim}),
			flops: 2 * float64(rowCount) * float64(weightCount),
		}
	}, "embed/project/%dx%s", rowCount, formatHeadShape(hiddenUnits))
}

func prepareRetrievalScoring(env *environment) comparison {
	const rowCount = 5000
	x, labels := loadFashion("t10k")
	x, labels = x.Slice(0, rowCount), labels[:rowCount]
	var scores metric.Retrieval
	return comparison{
		ours: env.newGoImplementation(ourName,
			func() {
				scores = mustGet(metric.ScoreRetrieval(background, x, labels, metric.RetrievalOptions{Workers: env.workerCount}))
			},
			func() []float64 { return []float64{scores.Recall[1], scores.RPrecision, scores.MAPAtR} }),
		peers: env.preparePythonPeers("retrieval", peerArguments{"z": env.saveMatrix("z", x), "labels": env.saveInts("labels", labels)}),
	}
}

func prepareClusteringScoring(env *environment) comparison {
	z := clustered.generateRows(5000, embeddingDim, 1)
	labels := generateSlice(z.Rows, func(i int) int { return i / 4 % 64 })
	return comparison{
		ours: env.newGoImplementation(ourName, func() { mustGet(metric.ScoreClustering(background, z, labels, 0)) }, nil),
	}
}

func prepareBatchSampling(env *environment) comparison {
	sampler := mustGet(metric.NewSampler(generateSlice(60_000, func(i int) int { return i % 100 }), metric.SamplerOptions{}))
	step := 0
	return comparison{ours: env.newGoImplementation(ourName, func() {
		sampler.Batch(step)
		step++
	}, nil)}
}
