// Package llvmtest runs LLVM tools from tests, and skips a test if its tool is not installed.
package llvmtest

import (
	"fmt"
	"os/exec"
	"strings"
	"testing"
)

// Run runs tool with input on stdin, and returns its combined output.
func Run(t *testing.T, tool, input string, args ...string) string {
	t.Helper()
	if _, err := exec.LookPath(tool); err != nil {
		t.Skipf("%s is not installed", tool)
	}
	command := exec.Command(tool, args...)
	command.Stdin = strings.NewReader(input)
	output, err := command.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", tool, err, output)
	}
	return string(output)
}

// Disassemble disassembles machine code for the GOARCH arch with llvm-mc, and returns one line for each instruction.
func Disassemble(t *testing.T, arch string, code []byte) (lines []string) {
	t.Helper()
	output := Run(t, "llvm-mc-19", fmt.Sprintf("% #x", code), append(targetFlags[arch], "--disassemble")...)
	if strings.Contains(output, "warning") {
		t.Fatalf("llvm-mc could not decode every instruction:\n%s", output)
	}
	for line := range strings.Lines(output) {
		if fields := strings.Fields(line); fields[0] != ".text" {
			lines = append(lines, strings.Join(fields, " "))
		}
	}
	return lines
}

// targetFlags holds the llvm-mc flags for each GOARCH.
var targetFlags = map[string][]string{"amd64": {"--triple=x86_64"}, "arm64": {"--triple=aarch64", "--mattr=+dotprod"}}
