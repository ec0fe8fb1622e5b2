package main

import (
	"cmp"
	"slices"

	"github.com/hinge/hinge"
	"github.com/hinge/hinge/format"
	"github.com/hinge/hinge/internal/illconditioned"
	"github.com/hinge/hinge/kernels"
)

func listLossBenchmarks() []benchmark {
	twofold, fourfold := target{Ratio: 2}, target{Ratio: 4}
	newDefault := func(n, d int) benchmark { return lossCase{n: n, d: d}.toBenchmark("") }
	return []benchmark{
		newDefault(16, 16).withTarget(fourfold), newDefault(32, 64).withTarget(fourfold), newDefault(64, 64).withTarget(fourfold),
		newDefault(128, 64).withTarget(target{Ratio: 2.5}),
		newDefault(256, 128).withTarget(twofold), newDefault(512, 128).withTarget(twofold), newDefault(1024, 128).withTarget(twofold),
		newDefault(256, 512).withTarget(twofold), newDefault(1024, 512).withTarget(twofold),
		newDefault(4096, 128).withTarget(fourfold),
		newIllConditionedLossBenchmark("mixed-scales").withTarget(target{Ratio: 0.1}),
		newIllConditionedLossBenchmark("huge-column").withTarget(target{Ratio: 0.1}),
		newBenchmark(prepareLossScaling, "lifted/512x128/beside-1-worker").withTwoWorkers().withTarget(target{Ratio: 1.6}),
		newBenchmark(prepareSentenceLoss, "lifted/128x384/banking-normalized-scale-10"),
		lossCase{n: 512, d: 128, scale: 10}.toBenchmark("/scale-10"),

		newDefault(8, 2), newDefault(37, 19), newDefault(127, 65), newDefault(1001, 33), newDefault(64, 2048),
		newDefault(128, 512), newDefault(256, 8192),
		newDefault(2048, 128), newDefault(3000, 4), newDefault(6000, 64),
		newDefault(256, 128).withTwoWorkers(), newDefault(2048, 128).withTwoWorkers(),
		lossCase{n: 128, d: 64, distribution: clustered}.toBenchmark(""),
		lossCase{n: 1024, d: 128, distribution: clustered}.toBenchmark(""),
		lossCase{n: 1024, d: 128, distribution: offset}.toBenchmark(""),
		lossCase{n: 128, d: 64, classCount: 10}.toBenchmark("/10-classes"),
		lossCase{n: 1024, d: 128, classCount: 2}.toBenchmark("/2-classes"),
		lossCase{n: 512, d: 128, form: hinge.HardMax}.toBenchmark("/hardmax"),
		lossCase{n: 512, d: 128, form: hinge.Generalized}.toBenchmark("/generalized"),
		lossCase{n: 512, d: 128, normalize: true}.toBenchmark("/normalized"),
		lossCase{n: 512, d: 128, valueOnly: true}.toBenchmark("/value-only"),
		lossCase{n: 512, d: 128, explicitPairs: true}.toBenchmark("/listed-pairs"),
		newBenchmark(prepareBankLoss, "lifted/128x128/bank-of-8192"),
	}
}

type lossCase struct {
	n, d, classCount                    int // classCount = 0 selects classes of four rows
	distribution                        distribution
	form                                hinge.Form
	scale                               float64
	normalize, valueOnly, explicitPairs bool
}

func (c lossCase) toBenchmark(variant string) benchmark {
	return newBenchmark(c.prepareComparison, "lifted/%dx%d%s%s", c.n, c.d, c.distribution, variant)
}

func (c lossCase) prepareComparison(env *environment) comparison {
	batch := hinge.Batch{Z: c.distribution.generateRows(c.n, c.d, 1), Labels: generateLabels(c.n)}
	if c.classCount > 0 {
		batch.Labels = generateSlice(c.n, func(i int) int { return i % c.classCount })
	}
	return c.prepareBatchComparison(env, "lifted", batch)
}

func (c lossCase) prepareBatchComparison(env *environment, kind string, batch hinge.Batch) comparison {
	peers := env.preparePythonPeers(kind, peerArguments{
		"z": env.saveMatrix("z", batch.Z), "labels": env.saveInts("labels", batch.Labels),
		"form": c.form, "normalize": c.normalize, "scale": cmp.Or(c.scale, 1), "gradient": !c.valueOnly,
	})
	if c.explicitPairs {
		batch.Labels, batch.Pairs = nil, listPositivePairs(batch.Labels)
	}
	flopFactor, grad := 3.0, kernels.NewMatrix(c.n, c.d) // the operation count is flopFactor·n²d
	if c.valueOnly {
		grad = kernels.Matrix{}
	}
	if c.valueOnly || c.form == hinge.HardMax { // HardMax's gradient needs no dense product
		flopFactor = 1
	}
	loss := hinge.Lifted{Margin: 1, Scale: c.scale, Form: c.form, Normalize: c.normalize}
	opts := hinge.LiftedOptions{Workers: env.workerCount}
	var value float64
	ours := env.newGoImplementation(ourName,
		func() { value = mustGet(loss.Evaluate(background, grad, batch, opts)).Loss },
		func() []float64 { return append([]float64{value}, convertToFloat64(grad.Data)...) })
	return comparison{ours: ours, peers: peers, flops: flopFactor * float64(c.n) * float64(c.n*c.d)}
}

// generateLabels returns n labels in classes of four consecutive rows.
func generateLabels(n int) []int { return generateSlice(n, func(i int) int { return i / 4 }) }

func listPositivePairs(labels []int) *hinge.Pairs {
	var pairs hinge.Pairs
	for i := range labels {
		for j := range i {
			if labels[i] == labels[j] {
				pairs.Positive = append(pairs.Positive, hinge.Pair{I: j, J: i})
			}
		}
	}
	return &pairs
}

func prepareBankLoss(env *environment) comparison {
	const n, d, bankRows = 128, 128, 8192
	batch := hinge.Batch{
		Z: random.generateRows(n, d, 1), Labels: generateLabels(n),
		Bank: random.generateRows(bankRows, d, 2), BankLabels: generateLabels(bankRows),
	}
	grad, opts := kernels.NewMatrix(n, d), hinge.LiftedOptions{Workers: env.workerCount}
	call := func() { mustGet(hinge.Lifted{Margin: 1}.Evaluate(background, grad, batch, opts)) }
	return comparison{ours: env.newGoImplementation(ourName, call, nil), flops: 3*n*n*d + 4*n*bankRows*d}
}

// prepareSentenceLoss uses four sentence embeddings from each of 32 classes, with the settings suited to them:
// Normalize and a Scale of 10.
func prepareSentenceLoss(env *environment) comparison {
	const classCount = 32
	x := mustGet(format.Load(env.findPublicData("banking/train.npy")[0], format.Options{})).Dense
	_, labels := format.Classes(mustGet(format.LoadLabels(env.findPublicData("banking/train.txt")[0], x.Rows, "")))
	z := kernels.NewMatrix(4*classCount, x.Cols)
	var rowCounts [classCount]int
	for i, label := range labels {
		if label < classCount && rowCounts[label] < 4 {
			copy(z.Row(4*label+rowCounts[label]), x.Row(i))
			rowCounts[label]++
		}
	}
	c := lossCase{n: z.Rows, d: z.Cols, normalize: true, scale: 10}
	return c.prepareBatchComparison(env, "lifted", hinge.Batch{Z: z, Labels: generateLabels(z.Rows)})
}

// newLossImplementation returns hinge's loss and gradient with margin 1, for the cases in which hinge is its own peer.
func newLossImplementation(env *environment, name string, z kernels.Matrix, workerCount int) implementation {
	grad, batch := kernels.NewMatrix(z.Rows, z.Cols), hinge.Batch{Z: z, Labels: generateLabels(z.Rows)}
	return env.newGoImplementation(name, func() {
		mustGet(hinge.Lifted{Margin: 1}.Evaluate(background, grad, batch, hinge.LiftedOptions{Workers: workerCount}))
	}, nil)
}

func newIllConditionedLossBenchmark(kind string) benchmark {
	return newBenchmark(func(env *environment) comparison {
		z := illconditioned.Kinds[slices.IndexFunc(illconditioned.Kinds, func(k illconditioned.Kind) bool { return k.Name == kind })].Rows(1, 512, 128)
		return comparison{
			ours:  newLossImplementation(env, ourName, z, 1),
			peers: []implementation{newLossImplementation(env, "ordinary rows", random.generateRows(512, 128, 1), 1)},
		}
	}, "lifted/512x128/%s", kind)
}

// prepareLossScaling compares the loss on env.workerCount workers with the same call on one worker.
func prepareLossScaling(env *environment) comparison {
	z := random.generateRows(512, 128, 1)
	return comparison{
		ours:  newLossImplementation(env, ourName, z, env.workerCount),
		peers: []implementation{newLossImplementation(env, "one worker", z, 1)},
	}
}
