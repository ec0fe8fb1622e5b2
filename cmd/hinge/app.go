package main

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"
)

// app holds the state common to all commands: the output streams, the global flags and signal handling.
type app struct {
	stdout, stderr io.Writer
	json           bool
	workers        int

	parentContext    context.Context
	signalContext    context.Context
	stopSignals      context.CancelFunc
	bar              *progressBar
	pendingSummaries []string // input summaries that have not been printed yet
	rowIDs           []string // of the most recently loaded file
}

// getSignalContext returns a context that SIGINT, SIGTERM or SIGHUP cancels. Before the first call, and after the first
// SIGINT or SIGTERM, those signals terminate the process, so call it after the inputs are loaded.
func (a *app) getSignalContext() context.Context {
	if a.signalContext == nil {
		a.flushInputSummaries()
		hangUpContext, stopHangUps := notifyHangUp(a.parentContext)
		signalContext, stop := signal.NotifyContext(hangUpContext, os.Interrupt, syscall.SIGTERM)
		context.AfterFunc(signalContext, stop)
		a.signalContext, a.stopSignals = signalContext, func() { stop(); stopHangUps() }
	}
	return a.signalContext
}

// notifyHangUp returns a context that SIGHUP cancels, unless SIGHUP is ignored (nohup). A closing terminal can send
// several, so the handler stays installed after the first.
func notifyHangUp(parent context.Context) (context.Context, context.CancelFunc) {
	const hangUpSignal = syscall.Signal(1) // syscall.SIGHUP is not defined on every platform
	if signal.Ignored(hangUpSignal) {
		return context.WithCancel(parent)
	}
	return signal.NotifyContext(parent, hangUpSignal)
}

func (a *app) releaseResources() {
	a.bar.clearLine()
	if a.stopSignals != nil {
		a.stopSignals()
	}
}

// queueInputSummary records a line that describes how a file was parsed. Printing is deferred until the first call of
// getSignalContext, so that an error about invalid input is the only output.
func (a *app) queueInputSummary(line string) {
	a.pendingSummaries = append(a.pendingSummaries, line)
	if a.signalContext != nil {
		a.flushInputSummaries()
	}
}

func (a *app) flushInputSummaries() {
	for _, line := range a.pendingSummaries {
		a.logMessagef("%s", line)
	}
	a.pendingSummaries = nil
}

// logNotef prints the pending input summaries and then a one-line message to standard error.
func (a *app) logNotef(format string, args ...any) {
	a.flushInputSummaries()
	a.logMessagef(format, args...)
}

// logMessagef prints a one-line message to standard error, without the pending input summaries.
func (a *app) logMessagef(format string, args ...any) {
	a.bar.clearLine()
	_, _ = fmt.Fprintf(a.stderr, "hinge: "+format+"\n", args...) // a failure to write to stderr cannot be reported
}
