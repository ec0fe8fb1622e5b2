//go:build unix

package main

import (
	"context"
	"errors"
	"io"
	"os"
	"os/signal"
	"syscall"
	"testing"
)

func TestSymlinkToAnotherOutputIsRejected(t *testing.T) {
	s := newShell(t)
	s.writeFile("rows", generateBlobs(9, svmRowFormat))
	s.assertEqual(errors.Join(os.Symlink("plot.svg", "link"), os.Mkdir("models", 0o700)), nil)
	s.assertFails("train multiclass rows -c 1 -o link --plot plot.svg", "two outputs")
	s.mustRun("train multiclass rows -c 1 -o models/plot.svg --plot plot.svg")
}

func TestDemoDataReportsInvalidDirectory(t *testing.T) {
	s := newShell(t)
	s.writeFile("file", "")
	s.assertFails("demo --write file/data", "not a directory")
}

func TestHangUpLeavesNoTemporaryFile(t *testing.T) {
	if signal.Ignored(syscall.SIGHUP) {
		t.Skip("SIGHUP is ignored")
	}
	s := newShell(t)
	s.writeFile("out", "old")
	a := &app{parentContext: s.ctx}
	defer a.releaseResources()
	err := a.writeOutput("out", func(io.Writer) error {
		if err := syscall.Kill(os.Getpid(), syscall.SIGHUP); err != nil {
			return err
		}
		<-a.getSignalContext().Done()
		return a.getSignalContext().Err()
	})
	s.assertEqual(errors.Is(err, context.Canceled), true)
	entries, _ := os.ReadDir(".")
	s.assertEqual(len(entries), 1)
	s.assertEqual(s.readFile("out"), "old")
}
