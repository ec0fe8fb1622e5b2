package main

import (
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/hinge/hinge/kernels"
	"github.com/hinge/hinge/model/multiclass"
	"github.com/hinge/hinge/modelfile"
)

func listSVMBenchmarks() []benchmark {
	twofold := target{Ratio: 2}
	return []benchmark{
		newOCRBenchmark(0.1, 0.003), newOCRBenchmark(1, 0.004),
		multiclassCase{"fashion", 0.01, 0.1}.toBenchmark().withTarget(target{Ratio: 5}),
		multiclassCase{"dna", 0.1, 0.01}.toBenchmark().withTarget(twofold),
		multiclassCase{"dna", 1, 0.01}.toBenchmark().withTarget(twofold),
		multiclassCase{"pendigits", 0.1, 0.01}.toBenchmark().withTarget(twofold),
		multiclassCase{"pendigits", 1, 0.01}.toBenchmark().withTarget(twofold),

		multiclassCase{"dna", 0.01, 0.1}.toBenchmark(),
		multiclassCase{"dna", 100, 0.1}.toBenchmark(),
		multiclassCase{"pendigits", 1, 0.1}.toBenchmark(),
		multiclassCase{"pendigits", 100, 0.1}.toBenchmark(),
		multiclassCase{"pendigits", 1, 0.01}.toBenchmark().withTwoWorkers(),
		newPredictionBenchmark(1), newPredictionBenchmark(10_000), newPredictionBenchmark(10_000).withTwoWorkers(),
	}
}

// newOCRBenchmark trains to the duality gap at which SVM-hmm 3.10 stopped. No registry has SVM-hmm, so there is no peer.
func newOCRBenchmark(c, gap float64) benchmark {
	return newBenchmark(func(env *environment) comparison {
		train := env.newHingeCommand("train", "chain", env.findPublicData("ocr/train.svm")[0], "-o", env.getTempPath("model"), "--json",
			"--no-bias", "-c", fmt.Sprint(c), "--tol", fmt.Sprint(gap))
		var stdout []byte
		ours := env.newGoImplementation(ourName, func() { stdout = train() }, nil)
		ours.evaluateOutput = func() qualityMetrics { return qualityMetrics{"primal": parseConvergedPrimal(stdout)} }
		return comparison{ours: ours}
	}, "chain/train/ocr/C=%g", c)
}

// parseConvergedPrimal returns the primal objective from the output of `hinge train --json`, and fails the case unless
// training converged.
func parseConvergedPrimal(stdout []byte) float64 {
	var summary struct {
		Primal float64
		Stop   string
	}
	checkError(json.Unmarshal(stdout, &summary))
	if summary.Stop != "converged" {
		checkError(fmt.Errorf("training stopped with status %q, expected \"converged\"", summary.Stop))
	}
	return summary.Primal
}

// multiclassCase compares hinge's whole command with liblinear-train or, on Fashion-MNIST, with scikit-learn's fit alone.
type multiclassCase struct {
	dataset    string
	c, peerTol float64
}

func (c multiclassCase) toBenchmark() benchmark {
	return newBenchmark(c.prepareComparison, "multiclass/train/%s/C=%g/e=%g", c.dataset, c.c, c.peerTol)
}

func (c multiclassCase) prepareComparison(env *environment) comparison {
	var files []string
	ensureDebianPackage("liblinear-tools", "/usr/bin/liblinear-train")
	switch classCount, isSynthetic := strings.CutPrefix(c.dataset, "topics-"); {
	case c.dataset == "fashion":
		files = env.saveFashionFiles("train")
	case isSynthetic:
		files = []string{env.generateTopicData(mustGet(strconv.Atoi(classCount)))}
	default:
		files = env.findPublicData(c.dataset + "/train.svm")
	}
	peers := env.preparePythonPeers("multiclass", peerArguments{"data": files, "c": c.c, "tol": c.peerTol, "model": env.getTempPath("peer-model")})
	model := env.getTempPath("model")
	newTrainCommand := func(tol float64) func() []byte {
		flags := []string{"-o", model, "--json", "--no-bias", "-c", fmt.Sprint(c.c), "--tol", fmt.Sprint(tol)}
		return env.newHingeCommand(slices.Concat([]string{"train", "multiclass"}, files, flags)...)
	}
	// The stopping criteria differ, so hinge's tolerance is halved until its primal objective is no greater than the peer's.
	// The peer runs first in round 1, so its objective is available.
	findTolerance := sync.OnceValue(func() float64 {
		tol, peerPrimal := 0.016, peers[0].evaluateOutput()["primal"]
		for parseConvergedPrimal(newTrainCommand(tol)()) > peerPrimal {
			tol /= 2
		}
		return tol
	})
	return comparison{peers: peers, ours: implementation{
		name: ourName,
		measureSeconds: func() float64 {
			train := newTrainCommand(findTolerance())
			return measureMinSeconds(env.Budget, func() { train() })
		},
		evaluateOutput: func() qualityMetrics {
			metrics := env.evaluateOutput(loadLabeledWeights(model))
			metrics["at gap"] = findTolerance()
			return metrics
		},
	}}
}

// loadLabeledWeights returns a row-major table with one row per class: its label, then its weights.
func loadLabeledWeights(path string) (table []float64) {
	m := mustGet(multiclass.FromFile(mustGet(modelfile.Load(path))))
	weights, _ := m.Weights()
	for class, name := range m.ClassNames() {
		table = append(append(table, mustGet(strconv.ParseFloat(name, 64))), convertToFloat64(weights.Row(class))...)
	}
	return table
}

func newPredictionBenchmark(rowCount int) benchmark {
	return newBenchmark(func(env *environment) comparison {
		x, labels := loadFashion("t10k")
		m, _, err := multiclass.Train(background, x.Slice(0, 1000), labels[:1000], multiclass.Options{})
		checkError(err)
		x = x.Slice(0, rowCount)
		weights, bias := m.Weights()
		var classes []int
		return comparison{
			ours: env.newGoImplementation(ourName,
				func() { classes = mustGet(m.PredictBatch(background, classes[:0], x, env.workerCount)) },
				func() []float64 { return convertToFloat64(classes) }),
			peers: env.preparePythonPeers("classify", peerArguments{
				"x": env.saveMatrix("x", x), "weights": env.saveMatrix("weights", weights), "bias": env.saveMatrix("bias", kernels.RowVector(bias)),
			}),
		}
	}, "multiclass/predict/%dx784", rowCount)
}
