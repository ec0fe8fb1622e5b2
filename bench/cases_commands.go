package main

import (
	"os/exec"
	"strings"
)

// listCommandBenchmarks returns the cases that time whole commands and have no peer.
// An argument that starts with @ names a file; see resolveFile.
func listCommandBenchmarks() []benchmark {
	const (
		loss     = "loss @embeddings @labels --grad @out.npy"
		search   = "search @embeddings -o @out.tsv"
		distance = "distances @embeddings -o @out.npy"
		embed    = "train embed @images @classes --hidden 256 --epochs 2 -o @model"
	)
	benchmarks := []benchmark{
		newCommandBenchmark("info", "info"), newCommandBenchmark("demo", "demo"),
		newCommandBenchmark("loss", loss), newCommandBenchmark("loss", loss).withTwoWorkers(),
		newCommandBenchmark("search", search), newCommandBenchmark("search", search).withTwoWorkers(),
		newCommandBenchmark("distances", distance), newCommandBenchmark("distances", distance).withTwoWorkers(),
		newCommandBenchmark("eval/no-model", "eval @embeddings @labels"),
		newCommandBenchmark("train/embed", embed).withTwoWorkers(),
	}
	for _, kind := range []struct{ name, train, rows, labeled string }{
		{"multiclass", "@images @classes --tol 0.01", "@images", "@images @classes"},
		{"chain", "@ocr/train.svm", "@ocr/test.svm", "@ocr/test.svm"},
		{"subclass", "@pendigits/train.svm --subclasses 4", "@pendigits/test.svm", "@pendigits/test.svm"},
		{"motif", "@nfe2/train.pos.fa @nfe2/train.neg.fa --width 11", "@nfe2/train.pos.fa", "@nfe2/test.pos.fa @nfe2/test.neg.fa"},
		{"forest", "@train.pairs", "@test.pairs", "@test.pairs"},
		{"topk", "@ohsumed/S1.svm -k 5", "@ohsumed/S5.svm", "@ohsumed/S5.svm"},
		{"embed", "@images @classes --hidden 256 --epochs 2", "@images", "@images @classes"},
	} {
		model := " @" + kind.name + ".hinge "
		train := "train " + kind.name + " " + kind.train + " -o" + model
		benchmarks = append(benchmarks, newCommandBenchmark("train/"+kind.name, train),
			newCommandBenchmark("predict/"+kind.name, "predict"+model+kind.rows+" -o @out").withPrerequisite(model, train),
			newCommandBenchmark("eval/"+kind.name, "eval"+model+kind.labeled).withPrerequisite(model, train))
	}
	return benchmarks
}

func newCommandBenchmark(name, line string) benchmark {
	return newBenchmark(func(env *environment) comparison {
		runHinge := env.parseCommandLine(line)
		return comparison{ours: env.newGoImplementation(ourName, func() { runHinge() }, nil)}
	}, "command/%s", name)
}

// withPrerequisite makes b first run the command line that creates file, unless an earlier case has created it.
func (b benchmark) withPrerequisite(file, line string) benchmark {
	prepareComparison := b.prepareComparison
	b.prepareComparison = func(env *environment) comparison {
		if !fileExists(env.resolveFile(strings.Trim(file, " @"))) {
			env.parseCommandLine(line)()
		}
		return prepareComparison(env)
	}
	return b
}

// parseCommandLine resolves the @ arguments in line and returns a function that runs hinge with them.
func (env *environment) parseCommandLine(line string) func() []byte {
	args := strings.Fields(line)
	for i, arg := range args {
		if name, isFile := strings.CutPrefix(arg, "@"); isFile {
			args[i] = env.resolveFile(name)
		}
	}
	return env.newHingeCommand(args...)
}

// resolveFile returns the path for name: a generated input, a public data file (if name has a slash) or an output.
func (env *environment) resolveFile(name string) string {
	const rowCount = 4096
	switch {
	case name == "embeddings":
		return env.saveMatrix(name, random.generateRows(rowCount, 128, 1))
	case name == "labels":
		return env.saveInts(name, generateLabels(rowCount))
	case name == "images":
		return env.saveFashionFiles("t10k")[0]
	case name == "classes":
		return env.saveFashionFiles("t10k")[1]
	case strings.Contains(name, "/"):
		return env.findPublicData(name)[0]
	case strings.HasSuffix(name, ".pairs") && !fileExists(env.getTempPath(name)):
		documents := env.findPublicData("litbank/*.conll")
		args := append([]string{"-pairs", env.tempDirectory}, documents[:min(len(documents), 20)]...)
		runCommand(exec.Command(env.buildProgram("examples/coref"), args...))
	}
	return env.getTempPath(name)
}
