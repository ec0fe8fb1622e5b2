package main

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"

	"github.com/hinge/hinge/format"
	"github.com/hinge/hinge/model/chain"
	"github.com/hinge/hinge/modelfile"
)

func listChainBenchmarks() []benchmark {
	twofold := target{Ratio: 2}
	return []benchmark{
		newBenchmark(prepareChunkerTraining, "chain/train/conll2000").withTarget(twofold),
		newBenchmark(prepareChunkerLoading, "chain/load/conll2000").withTarget(target{Ratio: 1}),
		newBenchmark(prepareChunkTagging, "chain/tag/conll2000").withTarget(target{Ratio: 4}),
		markovCase{100, 20_000, 20, "pa", 20}.toBenchmark().withTarget(twofold),
		markovCase{10, 10_000, 10_000, "lbfgs", 1000}.toBenchmark().withTarget(twofold),
		markovCase{1000, 2000, 20, "ap", 5}.toBenchmark().withTarget(twofold),
	}
}

// chunkerPaths holds the paths of the CoNLL-2000 data and of hinge's and CRFsuite's models, which the cases reuse.
type chunkerPaths struct{ train, test, ourModel, peerModel string }

func (env *environment) getChunkerPaths() chunkerPaths {
	return chunkerPaths{
		train:     env.findPublicData("conll2000/train.txt")[0],
		test:      env.findPublicData("conll2000/test.txt")[0],
		ourModel:  env.getTempPath("chunker"),
		peerModel: env.getTempPath("peer-chunker"),
	}
}

func (c chunkerPaths) buildPeerArguments() peerArguments {
	return peerArguments{"train": c.train, "test": c.test, "model": c.peerModel}
}

func (c chunkerPaths) loadModel() *chain.Model {
	return mustGet(chain.FromFile(mustGet(modelfile.Load(c.ourModel))))
}

// loadTestSentences returns the test set. It first trains hinge's model if c.ourModel does not exist.
func (c chunkerPaths) loadTestSentences(env *environment) (sentences []chain.Tokens) {
	if !fileExists(c.ourModel) {
		env.newHingeCommand("train", "chain", c.train, "-o", c.ourModel)()
	}
	data := mustGet(format.Load(c.test, format.Options{Sequences: true}))
	starts := data.Groups()
	return generateSlice(len(starts)-1, func(s int) chain.Tokens { return chain.Columns(data.Tokens.Inputs[starts[s]:starts[s+1]]) })
}

type taggerScores struct {
	Accuracy float64
	SpanF1   float64 `json:"span_f1"`
}

// newTaggerTrainer returns an implementation that times the whole `hinge train chain` command with its defaults.
func (env *environment) newTaggerTrainer(train, test, model string, selectScores func(taggerScores) []float64) implementation {
	command := env.newHingeCommand("train", "chain", train, "-o", model)
	ours := env.newGoImplementation(ourName, func() { command() }, nil)
	ours.evaluateOutput = func() qualityMetrics {
		var scores taggerScores
		checkError(json.Unmarshal(env.newHingeCommand("eval", model, test, "--json")(), &scores))
		return env.evaluateOutput(selectScores(scores))
	}
	return ours
}

func prepareChunkerTraining(env *environment) comparison {
	c := env.getChunkerPaths()
	selectScores := func(s taggerScores) []float64 {
		return []float64{s.SpanF1, float64(mustGet(os.Stat(c.ourModel)).Size()) / 1e6}
	}
	return comparison{
		ours:  env.newTaggerTrainer(c.train, c.test, c.ourModel, selectScores),
		peers: env.preparePythonPeers("chunker_training", c.buildPeerArguments()),
	}
}

func prepareChunkerLoading(env *environment) comparison {
	c := env.getChunkerPaths()
	firstSentence := c.loadTestSentences(env)[0]
	return comparison{
		ours:  env.newGoImplementation(ourName, func() { mustGet(c.loadModel().Predict(nil, firstSentence)) }, nil),
		peers: env.preparePythonPeers("chunker_loading", c.buildPeerArguments()),
	}
}

func prepareChunkTagging(env *environment) comparison {
	c := env.getChunkerPaths()
	sentences, m, args := c.loadTestSentences(env), c.loadModel(), c.buildPeerArguments()
	args["tags"] = m.TagNames()
	var tags []int
	tagSentences := func() {
		tags = tags[:0]
		for _, sentence := range sentences {
			tags = mustGet(m.Predict(tags, sentence))
		}
	}
	return comparison{
		ours:  env.newGoImplementation(ourName, tagSentences, func() []float64 { return convertToFloat64(tags) }),
		peers: env.preparePythonPeers("chunking", args),
	}
}

// markovCase compares training on samples of a hidden Markov model with one of CRFsuite's algorithms.
type markovCase struct {
	tagCount, tokenCount, sequenceLength int
	algorithm                            string
	epochs                               int
}

func (c markovCase) toBenchmark() benchmark {
	return newBenchmark(func(env *environment) comparison {
		train := env.saveFile("markov-train.txt", c.generateText(1, c.tokenCount, c.sequenceLength))
		test := env.saveFile("markov-test.txt", c.generateText(2, min(c.tokenCount/2, 10_000), 20))
		return comparison{
			ours: env.newTaggerTrainer(train, test, env.getTempPath("model"), func(s taggerScores) []float64 { return []float64{s.Accuracy} }),
			peers: env.preparePythonPeers("tagger_training",
				peerArguments{"train": train, "test": test, "model": env.getTempPath("peer-model"), "algorithm": c.algorithm, "epochs": c.epochs}),
		}
	}, "chain/train/synthetic/%d-tags/%dx%d", c.tagCount, c.tokenCount/c.sequenceLength, c.sequenceLength)
}

// generateText samples sequences in CRFsuite's format. Each tag has 5 likely successors and 20 likely words;
// with probability 0.1, a successor or a word is drawn uniformly instead. The model does not depend on seed.
func (c markovCase) generateText(seed uint64, tokenCount, sequenceLength int) (text []byte) {
	modelRNG, sampleRNG := rand.New(rand.NewPCG(0, 0)), rand.New(rand.NewPCG(seed, 0))
	successors := generateSlice(5*c.tagCount, func(int) int { return modelRNG.IntN(c.tagCount) })
	vocabulary := generateSlice(20*c.tagCount, func(int) int { return modelRNG.IntN(10 * c.tagCount) })
	rank := rand.NewZipf(sampleRNG, 1.01, 1, 19)
	applyNoise := func(value, valueCount int) int {
		if sampleRNG.IntN(10) == 0 {
			return sampleRNG.IntN(valueCount)
		}
		return value
	}
	for range tokenCount / sequenceLength {
		tags, words := []int{}, []int{-1}
		tag := sampleRNG.IntN(c.tagCount)
		for range sequenceLength {
			tags = append(tags, tag)
			words = append(words, applyNoise(vocabulary[20*tag+int(rank.Uint64())], 10*c.tagCount))
			tag = applyNoise(successors[5*tag+sampleRNG.IntN(5)], c.tagCount)
		}
		words = append(words, -1)
		for t, tag := range tags {
			text = fmt.Appendf(text, "T%d\tbefore=%d\tword=%d\tafter=%d\tclass=%d\n", tag, words[t], words[t+1], words[t+2], words[t+1]%50)
		}
		text = append(text, '\n')
	}
	return text
}
