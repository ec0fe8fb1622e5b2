package main

import (
	"io"
	"testing"
)

// BenchmarkStart measures command-line parsing, a fixed cost of every run.
func BenchmarkStart(b *testing.B) {
	b.ReportAllocs()
	for b.Loop() {
		runCommandLine(b.Context(), []string{"train", "multiclass", "absent", "-o", "absent/model"}, io.Discard, io.Discard)
	}
}
