package main

import (
	"fmt"
	"slices"
)

// benchmark defines one case, which becomes one row of the report.
type benchmark struct {
	name              string
	target            target // a case with the zero target belongs to --set wide
	workerCount       int
	forceGeneric      bool   // run on the generic ISA
	peerPattern       string // regexp that selects peers by name; empty selects all
	prepareComparison func(*environment) comparison
}

func newBenchmark(prepareComparison func(*environment) comparison, nameFormat string, formatArgs ...any) benchmark {
	return benchmark{name: fmt.Sprintf(nameFormat, formatArgs...), workerCount: 1, prepareComparison: prepareComparison}
}

func (b benchmark) withTarget(t target) benchmark {
	b.target = t
	return b
}

// withPeerFilter appends nameSuffix to the case name and keeps only the peers whose names match peerPattern.
func (b benchmark) withPeerFilter(nameSuffix, peerPattern string) benchmark {
	b.name, b.peerPattern = b.name+nameSuffix, peerPattern
	return b
}

func (b benchmark) withTwoWorkers() benchmark {
	b.name, b.workerCount = b.name+"/2-workers", 2
	return b
}

func (b benchmark) withGenericISA() benchmark {
	b.name, b.forceGeneric = b.name+"/generic", true
	return b
}

func listBenchmarks() []benchmark {
	return slices.Concat(listLossBenchmarks(), listPairBenchmarks(), listDistanceBenchmarks(), listTileBenchmarks(),
		listReductionBenchmarks(), listExponentialBenchmarks(), listSearchBenchmarks(), listSVMBenchmarks(),
		listClassifierBenchmarks(), listChainBenchmarks(), listMultilabelBenchmarks(), listLogisticBenchmarks(),
		listMetricBenchmarks(), listCommandBenchmarks())
}

// comparison is one operation on one data set, with hinge's implementation and those of its peers.
type comparison struct {
	ours  implementation
	peers []implementation
	// The floating-point operations that the operation needs, or the bytes that it reads from memory.
	// At most one is set: the one whose hardware limit is the bottleneck.
	flops, bytes float64
}

// qualityMetrics describes an implementation's output by name: errors against float64, the objective or the accuracy.
type qualityMetrics map[string]float64

// implementation is one program's version of the operation under test.
type implementation struct {
	name           string
	measureSeconds func() float64        // runs one round and returns the seconds per call
	evaluateOutput func() qualityMetrics // evaluates the output of the last call; may be nil
}
