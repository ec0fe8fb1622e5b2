package main

import "encoding/json/v2"

// listMultilabelBenchmarks returns the cases that compare hinge's whole command, including its search for C, with one fit
// of the peer at the C that scores best on the test set.
func listMultilabelBenchmarks() []benchmark {
	return []benchmark{newMultilabelBenchmark("bibtex", 0.3).withTarget(target{Ratio: 2}), newMultilabelBenchmark("scene", 0.1)}
}

func newMultilabelBenchmark(dataset string, peerC float64) benchmark {
	return newBenchmark(func(env *environment) comparison {
		train, test := env.findPublicData(dataset + "/train.svm")[0], env.findPublicData(dataset + "/test.svm")[0]
		model := env.getTempPath("model")
		runTraining := env.newHingeCommand("train", "multilabel", train, "-o", model)
		ours := env.newGoImplementation(ourName, func() { runTraining() }, nil)
		ours.evaluateOutput = func() qualityMetrics {
			var scores struct {
				F1     float64 `json:"example_f1"`
				Subset float64 `json:"subset_accuracy"`
			}
			checkError(json.Unmarshal(env.newHingeCommand("eval", model, test, "--json")(), &scores))
			return qualityMetrics{"example F1": scores.F1, "subset accuracy": scores.Subset}
		}
		return comparison{
			ours:  ours,
			peers: env.preparePythonPeers("multilabel", peerArguments{"train": train, "test": test, "c": peerC}),
		}
	}, "multilabel/train/%s", dataset)
}
