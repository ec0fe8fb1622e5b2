package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"runtime/debug"
	"slices"
	"strconv"
	"strings"

	"github.com/klauspost/cpuid/v2"

	"github.com/hinge/hinge/internal/isa"
)

const ourName = "hinge"

var background = context.Background()

// environment holds the options and resources that all cases of a run use.
type environment struct {
	options
	tempDirectory string                // removed at the end of the run
	pythonServers map[int]*pythonServer // keyed by thread count
	workerCount   int                   // of the current case
}

func newEnvironment(o options) *environment {
	switch o.ISA {
	case "generic":
		isa.Active = isa.Generic
	case "avx2":
		if !isa.AVX2.Supported() {
			checkError(fmt.Errorf("--isa avx2: this processor does not support %v", isa.AVX2))
		}
		limitGoPeersToAVX2()
		isa.Active = isa.AVX2
	}
	tempDirectory := mustGet(os.MkdirTemp("", "hinge-bench"))
	return &environment{options: o, tempDirectory: tempDirectory, pythonServers: map[int]*pythonServer{}, workerCount: 1}
}

// Close stops the Python servers and removes the temporary directory.
func (env *environment) Close() {
	for _, p := range env.pythonServers {
		_ = p.stopProcess() // every reply has been read, so the exit status does not matter
	}
	checkError(os.RemoveAll(env.tempDirectory))
}

func (env *environment) getTempPath(name string) string {
	return filepath.Join(env.tempDirectory, name)
}

// newReport returns a report without rows that describes the machine and its measured limits.
func (env *environment) newReport() report {
	env.workerCount = max(env.Workers, 1)
	return report{
		Processor: cpuid.CPU.BrandName, ISA: isa.Active.String(), Go: runtime.Version(), Workers: env.workerCount,
		Peak: measurePeakFlops(isa.Active, env.workerCount), Bandwidth: measureBandwidth(env.workerCount),
	}
}

// measureBenchmark runs b and returns its report row, which records a failure if there was one.
func (env *environment) measureBenchmark(b benchmark) reportRow {
	env.workerCount = b.workerCount
	if env.Workers > 0 {
		env.workerCount = env.Workers
	}
	// GOMAXPROCS limits the Go peers, which start their own goroutines, to the same thread count.
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(env.workerCount))
	if b.forceGeneric {
		defer func(instructionSet isa.ISA) { isa.Active = instructionSet }(isa.Active)
		isa.Active = isa.Generic
	}
	r := reportRow{Name: b.name, Target: b.target}
	if err := catchFailure(func() { env.runComparison(&r, b) }); err != nil {
		r.Failure = err.Error()
	}
	return r
}

// runComparison times and evaluates hinge and the peers that b selects, and stores the measurements in r.
func (env *environment) runComparison(r *reportRow, b benchmark) {
	c := b.prepareComparison(env)
	peerFilter := regexp.MustCompile(b.peerPattern)
	peers := slices.DeleteFunc(c.peers, func(s implementation) bool { return !peerFilter.MatchString(s.name) })
	implementations := append(slices.Clone(peers), c.ours)
	// The hardware limit is measured in every round too, as the minimum time in which the operation could finish.
	switch loop, _ := getFMALoop(isa.Active); {
	case c.flops > 0 && loop != nil:
		measureSeconds := func() float64 { return c.flops / measurePeakFlops(isa.Active, env.workerCount) }
		implementations = append(implementations, implementation{name: "peak", measureSeconds: measureSeconds})
	case c.bytes > 0:
		measureSeconds := func() float64 { return c.bytes / measureBandwidth(env.workerCount) }
		implementations = append(implementations, implementation{name: "bandwidth", measureSeconds: measureSeconds})
	}
	debug.FreeOSMemory() // release memory here, so that the runtime does not do it during a round

	results := make([]measurement, len(implementations))
	for i, seconds := range runAlternatingRounds(implementations, len(peers), env.Rounds, env.Limit) {
		results[i] = measurement{Name: implementations[i].name, Seconds: seconds}
		if implementations[i].evaluateOutput != nil {
			results[i].Metrics = implementations[i].evaluateOutput()
		}
	}
	r.Peers, r.Ours = results[:len(peers)], results[len(peers)]
	if len(results) > len(peers)+1 {
		r.Limit = &results[len(peers)+1]
	}
}

// buildProgram builds the project's main package pkg once per run, and returns the executable's path.
func (env *environment) buildProgram(pkg string) string {
	path := env.getTempPath(filepath.Base(pkg))
	if !fileExists(path) {
		runCommand(exec.Command("go", "build", "-C", "..", "-o", path, "./"+pkg))
	}
	return path
}

// newHingeCommand returns a function that runs the hinge command with args and returns its standard output.
func (env *environment) newHingeCommand(args ...string) func() []byte {
	path := env.buildProgram("cmd/hinge")
	args = append(slices.Clip(args), "--workers", strconv.Itoa(env.workerCount))
	return func() []byte {
		cmd := exec.Command(path, args...)
		cmd.Env = append(os.Environ(), "HINGE_ISA="+isa.Active.String(), "GOMAXPROCS="+strconv.Itoa(env.workerCount))
		return runCommand(cmd)
	}
}

// limitGoPeersToAVX2 re-executes this program with SIMD_DISABLE=avx512 if necessary, because tphakala/simd selects
// its kernels before main starts.
func limitGoPeersToAVX2() {
	if !isa.AVX512.Supported() || strings.Contains(os.Getenv("SIMD_DISABLE"), "avx512") {
		return
	}
	cmd := exec.Command(mustGet(os.Executable()), os.Args[1:]...)
	cmd.Env = append(os.Environ(), "SIMD_DISABLE=avx512")
	cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
	checkError(cmd.Run())
	os.Exit(0)
}
