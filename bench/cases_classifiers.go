package main

import (
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"os/exec"
	"slices"
)

// listClassifierBenchmarks returns the cases with many classes, and those that train with default options.
func listClassifierBenchmarks() []benchmark {
	twofold := target{Ratio: 2}
	return []benchmark{
		multiclassCase{"reuters", 0.01, 0.1}.toBenchmark().withTarget(twofold),
		multiclassCase{"topics-300", 0.1, 0.1}.toBenchmark().withTarget(twofold),
		multiclassCase{"topics-3000", 0.1, 0.1}.toBenchmark().withTarget(twofold),
		newCSearchBenchmark("reuters").withTarget(target{Ratio: 20}),
		newCSearchBenchmark("dna"),
		newFashionDefaultsBenchmark("multiclass"), newFashionDefaultsBenchmark("subclass"),
	}
}

// generateTopicData writes the word counts of short synthetic documents and returns the file's path. A word comes
// from the class's topic words with probability 1/8, and otherwise from a Zipf distribution.
func (env *environment) generateTopicData(classCount int) string {
	const documentCount, documentLength, topicWordCount = 6000, 40, 30
	vocabularySize := min(20_000, 12_000_000/classCount)
	rng := rand.New(rand.NewPCG(1, 0))
	topicWords := generateSlice(classCount*topicWordCount, func(int) int { return rng.IntN(vocabularySize) })
	var text []byte
	for i := range documentCount {
		class, counts := i%classCount, map[int]int{}
		for range documentLength {
			if rng.IntN(8) == 0 {
				counts[topicWords[class*topicWordCount+rng.IntN(topicWordCount)]]++
			} else {
				counts[int(10*math.Pow(float64(vocabularySize)/10+1, rng.Float64()))-10]++
			}
		}
		text = fmt.Append(text, class+1)
		for _, word := range slices.Sorted(maps.Keys(counts)) {
			text = fmt.Appendf(text, " %d:%d", word+1, counts[word])
		}
		text = append(text, '\n')
	}
	return env.saveFile(fmt.Sprintf("topics-%d.svm", classCount), text)
}

// newCSearchBenchmark compares hinge's default training (the search for C and the final fit) with LIBLINEAR's search alone.
func newCSearchBenchmark(dataset string) benchmark {
	return newBenchmark(func(env *environment) comparison {
		ensureDebianPackage("liblinear-tools", "/usr/bin/liblinear-train")
		file := env.findPublicData(dataset + "/train.svm")[0]
		train := env.newHingeCommand("train", "multiclass", file, "-o", env.getTempPath("model"))
		search := func() { runCommand(exec.Command("liblinear-train", "-q", "-s", "2", "-C", file)) }
		return comparison{
			ours:  env.newGoImplementation(ourName, func() { train() }, nil),
			peers: []implementation{env.newGoImplementation("liblinear-train -s 2 -C", search, nil)},
		}
	}, "multiclass/search/%s", dataset)
}

func newFashionDefaultsBenchmark(kind string) benchmark {
	return newBenchmark(func(env *environment) comparison {
		train := env.newHingeCommand(slices.Concat([]string{"train", kind}, env.saveFashionFiles("train"), []string{"-o", env.getTempPath("model")})...)
		return comparison{ours: env.newGoImplementation(ourName, func() { train() }, nil)}
	}, "%s/defaults/fashion", kind)
}
