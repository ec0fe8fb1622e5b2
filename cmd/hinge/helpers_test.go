package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"reflect"
	"regexp"
	"strings"
	"testing"
)

// shell runs commands in a temporary directory. Command lines are split at whitespace.
type shell struct {
	*testing.T
	ctx context.Context
}

func newShell(t *testing.T) shell {
	t.Chdir(t.TempDir())
	return shell{t, t.Context()}
}

func (s shell) writeFile(name, content string) {
	s.Helper()
	if err := os.WriteFile(name, []byte(content), 0o600); err != nil {
		s.Fatal(err)
	}
}

func (s shell) readFile(name string) string {
	s.Helper()
	content, err := os.ReadFile(name)
	if err != nil {
		s.Fatal(err)
	}
	return string(content)
}

func (s shell) runCommand(line string) (status int, stdout, stderr string) {
	var out, messages bytes.Buffer
	status = runCommandLine(s.ctx, strings.Fields(line), &out, &messages)
	return status, out.String(), messages.String()
}

// mustRun returns the standard output of a command that must succeed.
func (s shell) mustRun(line string) string {
	s.Helper()
	status, stdout, stderr := s.runCommand(line)
	if status != 0 {
		s.Fatalf("hinge %s: status %d: %s", line, status, stderr)
	}
	return stdout
}

// jsonResult is the decoded output of --json.
type jsonResult = map[string]any

func (s shell) runJSON(line string) (r jsonResult) {
	s.Helper()
	if err := json.Unmarshal([]byte(s.mustRun(line+" --json")), &r); err != nil {
		s.Fatalf("hinge %s: %v", line, err)
	}
	return r
}

// assertInRange checks that r[key] is a number in [low, high].
func (s shell) assertInRange(r jsonResult, key string, low, high float64) {
	s.Helper()
	if value, ok := r[key].(float64); !ok || value < low || value > high {
		s.Errorf("%s is %v, expected from %g to %g", key, r[key], low, high)
	}
}

// assertEqual checks that actual and expected have the same types and values. Decoded JSON has float64 for every number,
// and []any for every array.
func (s shell) assertEqual(actual, expected any) {
	s.Helper()
	if !reflect.DeepEqual(actual, expected) {
		s.Errorf("got %#v (%[1]T), expected %#v (%[2]T)", actual, expected)
	}
}

var inputSummaryLines = regexp.MustCompile(`(?m)^hinge: [^:]*: read as .*\n`)

// assertFails checks that a command fails, and prints only input summaries and one error line that contains message.
func (s shell) assertFails(line, message string) {
	s.Helper()
	status, stdout, stderr := s.runCommand(line)
	stderr = inputSummaryLines.ReplaceAllString(stderr, "")
	if status == 0 || stdout != "" || strings.Count(stderr, "\n") != 1 || !strings.Contains(stderr, message) {
		s.Errorf("hinge %s: status %d, output %q, error %q; expected an error with %q", line, status, stdout, stderr, message)
	}
}

// generateBlobs returns n rows around three well-separated centres. rowFormat formats a row's label and two features.
func generateBlobs(n int, rowFormat string) string {
	rng := rand.New(rand.NewPCG(1, uint64(n)))
	var text strings.Builder
	for i := range n {
		x, y := [3]float64{4, 0, -4}[i%3], [3]float64{0, 4, -4}[i%3]
		fmt.Fprintf(&text, rowFormat+"\n", [3]string{"cat", "+1", "Éland"}[i%3], x+rng.Float64(), y+rng.Float64())
	}
	return text.String()
}
