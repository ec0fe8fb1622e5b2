package main

import (
	"encoding/hex"
	"os"
	"os/exec"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/hinge/hinge/gen/llvmtest"
	"github.com/hinge/hinge/gen/neon"
	"github.com/hinge/hinge/gen/vm"
	"github.com/hinge/hinge/gen/x86"
)

// getAssemblyListing returns the assembler's listing of package asm. The go command replays it from the build cache if nothing changed.
func getAssemblyListing(t *testing.T, arch string) string {
	t.Helper()
	build := exec.Command("go", "build", "-C", "..", "-asmflags=-S", "./asm")
	build.Env = append(os.Environ(), "GOOS=linux", "GOARCH="+arch)
	output, err := build.CombinedOutput()
	if err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	return string(output)
}

var (
	hexRowPattern = regexp.MustCompile(`(?m)^\t0x[0-9a-f]+((?: [0-9a-f]{2})+)  `)
	branchPattern = regexp.MustCompile(`(?m)^\t0x[0-9a-f]+ (\d+) \(.*\)\t[JB]\w+\t(\d+)$`)
)

// findLongestLoop returns the machine code of symbol's longest loop without inner branches, excluding its closing branch.
func findLongestLoop(t *testing.T, listing, symbol string) (loop []byte) {
	t.Helper()
	_, body, _ := strings.Cut(listing, "."+symbol+" STEXT")
	body, _, _ = strings.Cut(body, " STEXT")
	var digits strings.Builder
	for _, row := range hexRowPattern.FindAllStringSubmatch(body, -1) {
		digits.WriteString(strings.ReplaceAll(row[1], " ", ""))
	}
	code, err := hex.DecodeString(digits.String())
	previous := 0
	for _, match := range branchPattern.FindAllStringSubmatch(body, -1) {
		offset, _ := strconv.Atoi(match[1])
		if target, _ := strconv.Atoi(match[2]); target > previous && offset-target > len(loop) {
			loop = code[target:offset]
		}
		previous = offset
	}
	if err != nil || loop == nil {
		t.Fatalf("the listing has no loop for %s (%v)", symbol, err)
	}
	return loop
}

// TestModelledThroughput checks that each tile's inner loop reaches a minimum fraction of the core's FMA throughput, as
// modelled by llvm-mca with every load an L1 hit. Where a subtraction uses an FMA issue slot, the difference tile
// is limited to 50%.
func TestModelledThroughput(t *testing.T) {
	const iterations = 200
	listings := map[string]string{"amd64": getAssemblyListing(t, "amd64"), "arm64": getAssemblyListing(t, "arm64")}
	for _, core := range []struct {
		name, arch, triple string
		target             vm.Target
		pipes              int
		minProductFraction float64 // of FMA throughput, for the product tile
	}{
		{"neoverse-n1", "arm64", "aarch64", neon.NEON, 2, 0.9},
		{"neoverse-v1", "arm64", "aarch64", neon.NEON, 4, 0.9},
		{"neoverse-v2", "arm64", "aarch64", neon.NEON, 4, 0.9},
		// Golden Cove. LLVM 19 underestimates its measured throughput, by half with 512-bit vectors.
		{"sapphirerapids", "amd64", "x86_64", x86.AVX512, 2, 0.49},
		{"sapphirerapids", "amd64", "x86_64", x86.AVX2, 2, 0.7},
	} {
		minFractions := map[string]float64{
			"MultiplyStrip": core.minProductFraction, "ComputeExpandedDistanceStrip": core.minProductFraction, "ComputeDistanceStrip": 0.4,
		}
		for kernel, minFraction := range minFractions {
			symbol := vm.Kernel{Name: kernel}.Symbol(core.target)
			loop := strings.Join(llvmtest.Disassemble(t, core.arch, findLongestLoop(t, listings[core.arch], symbol)), "\n")
			count := strings.Count(loop, "fmla") + strings.Count(loop, "vfmadd")
			report := llvmtest.Run(t, "llvm-mca-19", loop, "--mtriple="+core.triple, "--mcpu="+core.name, "--iterations="+strconv.Itoa(iterations))
			cycles, err := strconv.Atoi(regexp.MustCompile(`Total Cycles: +(\d+)`).FindStringSubmatch(report)[1])
			if err != nil {
				t.Fatal(err)
			}
			fraction := float64(count*iterations) / float64(cycles*core.pipes)
			t.Logf("%s on %s: %.1f%% of multiply-add throughput, modelled", symbol, core.name, 100*fraction)
			if !(fraction >= minFraction && fraction <= 1) {
				t.Errorf("%s on %s: got %.1f%%, expected %.0f%% to 100%%", symbol, core.name, 100*fraction, 100*minFraction)
			}
		}
	}
}
