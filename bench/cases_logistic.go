package main

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"sync"

	"github.com/hinge/hinge"
	"github.com/hinge/hinge/format"
	"github.com/hinge/hinge/kernels"
	"github.com/hinge/hinge/model/linear"
	"github.com/hinge/hinge/model/multiclass"
)

func listLogisticBenchmarks() []benchmark {
	twofold := target{Ratio: 2}
	benchmarks := []benchmark{
		newCRFBenchmark(8936).withTarget(target{Ratio: 10}), newCRFBenchmark(600),
		newOneVsRestBenchmark("reuters", 1).withTarget(twofold), newOneVsRestBenchmark("pendigits", 1),
		newOneVsRestBenchmark("dna", 1),
		newRegressionBenchmark("pendigits", 1, "newton-cholesky", 1e-4).withTarget(twofold),
		newRegressionBenchmark("pendigits", 100, "newton-cholesky", 1e-4),
		newRegressionBenchmark("dna", 1, "newton-cholesky", 1e-4),
	}
	for _, solver := range []string{"lbfgs", "newton-cg"} {
		benchmarks = append(benchmarks,
			newRegressionBenchmark("fashion-t10k", 0.1, solver, 1e-3).withTarget(twofold),
			newRegressionBenchmark("fashion-train", 0.1, solver, 1e-4),
			newRegressionBenchmark("reuters", 1, solver, 1e-3).withTarget(twofold),
			newRegressionBenchmark("dna", 1, solver, 1e-4).withTarget(twofold),
			newRegressionBenchmark("pendigits", 1, solver, 1e-4).withTarget(twofold), newRegressionBenchmark("pendigits", 100, solver, 1e-4))
	}
	return benchmarks
}

// newLogisticTrainer returns an implementation that times the hinge command trainArgs with --loss logistic.
// Its quality metrics are the given keys of `hinge eval --json` on the file test.
func (env *environment) newLogisticTrainer(test string, keys []string, trainArgs ...string) implementation {
	fit := env.newHingeCommand(append(trainArgs, "-o", env.getTempPath("model"), "--loss", "logistic")...)
	ours := env.newGoImplementation(ourName, func() { fit() }, nil)
	ours.evaluateOutput = func() qualityMetrics {
		var scores map[string]any
		checkError(json.Unmarshal(env.newHingeCommand("eval", env.getTempPath("model"), test, "--json")(), &scores))
		metrics := qualityMetrics{}
		for _, key := range keys {
			metrics[key] = scores[key].(float64)
		}
		return metrics
	}
	return ours
}

// newCRFBenchmark compares hinge's whole command, with its defaults and from raw columns, with CRFsuite's training alone.
func newCRFBenchmark(sentenceCount int) benchmark {
	return newBenchmark(func(env *environment) comparison {
		sentences := strings.SplitAfter(string(mustGet(os.ReadFile(env.findPublicData("conll2000/train.txt")[0]))), "\n\n")
		train := env.saveFile("chunks.txt", []byte(strings.Join(sentences[:min(sentenceCount, len(sentences))], "")))
		test := env.findPublicData("conll2000/test.txt")[0]
		return comparison{
			ours:  env.newLogisticTrainer(test, []string{"span_f1", "log_loss", "calibration_error"}, "train", "chain", train),
			peers: env.preparePythonPeers("crf", peerArguments{"train": train, "test": test, "model": env.getTempPath("peer-model")}),
		}
	}, "logistic/chain/conll2000/%d-sentences", sentenceCount)
}

// newOneVsRestBenchmark compares hinge's whole command with liblinear-train's one-vs-rest logistic regression.
func newOneVsRestBenchmark(dataset string, c float64) benchmark {
	return newBenchmark(func(env *environment) comparison {
		ensureDebianPackage("liblinear-tools", "/usr/bin/liblinear-train")
		train, test := env.findPublicData(dataset + "/train.svm")[0], env.findPublicData(dataset + "/test.svm")[0]
		return comparison{
			ours:  env.newLogisticTrainer(test, []string{"accuracy"}, "train", "multiclass", train, "--no-bias", "-c", fmt.Sprint(c)),
			peers: env.preparePythonPeers("one_vs_rest", peerArguments{"train": train, "test": test, "c": c, "model": env.getTempPath("peer-model")}),
		}
	}, "logistic/command/%s/C=%g", dataset, c)
}

// newRegressionBenchmark compares the fits alone. hinge's duality gap tolerance is halved from 0.016 until its primal
// objective is no greater than the peer's, or the tolerance is at most 1e-5.
func newRegressionBenchmark(dataset string, c float64, solver string, peerTol float64) benchmark {
	return newBenchmark(func(env *environment) comparison {
		files, rows, labels := env.loadRegressionData(dataset)
		peers := env.preparePythonPeers("regression", peerArguments{"data": files, "c": c, "solver": solver, "tol": peerTol})
		var weights kernels.Matrix
		fitModel := func(tol float64) float64 {
			m, result, err := multiclass.TrainRows(background, rows, labels,
				multiclass.Options{Loss: hinge.Logistic, C: c, Tol: tol, NoBias: true, Workers: env.workerCount})
			checkError(err)
			weights, _ = m.Weights()
			return result.Primal
		}
		findTolerance := sync.OnceValue(func() float64 {
			tol, peerPrimal := 0.016, peers[0].evaluateOutput()["primal"] // the peer runs first in round 1
			for tol > 1e-5 && fitModel(tol) > peerPrimal {
				tol /= 2
			}
			return tol
		})
		return comparison{peers: peers, ours: implementation{
			name: ourName,
			measureSeconds: func() float64 {
				tol := findTolerance()
				return measureMinSeconds(env.Budget, func() { fitModel(tol) })
			},
			evaluateOutput: func() qualityMetrics {
				metrics := env.evaluateOutput(convertToFloat64(weights.Data))
				metrics["at gap"] = findTolerance()
				return metrics
			},
		}}
	}, "logistic/fit/%s/C=%g/%s/tol=%g", dataset, c, solver, peerTol)
}

func (env *environment) loadRegressionData(dataset string) (files []string, rows linear.Rows, labels []int) {
	if split, ok := strings.CutPrefix(dataset, "fashion-"); ok {
		x, labels := loadFashion(split)
		return env.saveFashionFiles(split), linear.Dense(x), labels
	}
	files = env.findPublicData(dataset + "/train.svm")
	loaded := mustGet(format.Load(files[0], format.Options{Labelled: true}))
	_, labels = format.Classes(loaded.Labels)
	return files, linear.Sparse(loaded.Sparse), labels
}
