package main

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/hinge/hinge/internal/atomicfile"
)

var errEmptyOutput = errors.New("-o is empty, expected a file path")

// checkOutputs rejects an output that cannot be written, or that would overwrite an input or another output.
// Call it before any long computation. Empty paths are outputs that were not requested, and are skipped.
func checkOutputs(inputs []string, outputs ...string) error {
	for i, output := range outputs {
		if output == "" || output == "-" {
			continue
		}
		for _, input := range inputs {
			if isSameFile(input, output) {
				return fmt.Errorf("cannot write %s: same file as the input %s", output, input)
			}
		}
		for _, other := range outputs[:i] {
			if isSameFile(other, output) || atomicfile.IsSameTarget(other, output) {
				return fmt.Errorf("cannot write %s: same file given for two outputs", output)
			}
		}
		if err := atomicfile.CheckWritable(output); err != nil {
			return err
		}
	}
	return nil
}

// isSameFile reports whether input, which may be "-" for standard input, and output are the same regular file or directory.
func isSameFile(input, output string) bool {
	a, errA := os.Stat(input)
	if input == "-" {
		a, errA = os.Stdin.Stat()
	}
	b, errB := os.Stat(output)
	return errA == nil && errB == nil && (a.Mode().IsRegular() || a.IsDir()) && os.SameFile(a, b)
}

// isStdout reports whether path denotes standard output.
func isStdout(path string) bool {
	return slices.Contains([]string{"", "-", "/dev/stdout", "/dev/fd/1", "/proc/self/fd/1"}, path)
}

// writeOutput replaces the file at path through atomicfile.Write, or writes to standard output.
func (a *app) writeOutput(path string, writeContent func(io.Writer) error) error {
	if !isStdout(path) {
		a.getSignalContext() // installs the signal handlers, so that SIGINT or SIGHUP does not leave the temporary file behind
		return atomicfile.Write(path, writeContent)
	}
	if isTerminal(a.stdout) {
		a.bar.clearLine()
	}
	buffered := bufio.NewWriterSize(a.stdout, 64<<10)
	if err := writeContent(buffered); err != nil {
		return err
	}
	return buffered.Flush()
}

// writeResult is writeOutput for a command whose output is its result. If path is a file, --json also prints summary.
func (a *app) writeResult(path string, summary report, writeContent func(io.Writer) error) error {
	if err := a.writeOutput(path, writeContent); err != nil || isStdout(path) || !a.json {
		return err
	}
	return a.printReport(summary)
}

// fileName is an output path that must not be standard output, because the command prints its report there.
type fileName string

func (name fileName) Validate() error {
	if name != "" && isStdout(string(name)) {
		return fmt.Errorf("expected a file path, got %q: standard output is reserved for the report", string(name))
	}
	return nil
}
