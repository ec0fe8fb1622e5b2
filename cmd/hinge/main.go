// Command hinge trains, applies and evaluates max-margin models, and computes the lifted structured loss,
// distances and nearest neighbours. Run "hinge demo" for an example, and "hinge --help" for the commands.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/alecthomas/kong"

	"github.com/hinge/hinge/internal/memory"
)

// The exit statuses.
const (
	exitFailure     = 1
	exitUsage       = 2
	exitInterrupted = 130
)

type commands struct {
	Demo      demoCommand      `cmd:"" help:"Train and evaluate two models on synthetic data, in a few seconds."`
	Train     trainCommand     `cmd:"" help:"Train a model."`
	Predict   predictCommand   `cmd:"" help:"Apply a model: one label per row, or embeddings as .npy."`
	Eval      evalCommand      `cmd:"" help:"Score a model on labelled data, or embeddings with no model."`
	Loss      lossCommand      `cmd:"" help:"Compute the lifted structured loss of embeddings, and its gradient."`
	Index     indexCommand     `cmd:"" help:"Build an index of a gallery, and save it for search."`
	Search    searchCommand    `cmd:"" help:"List the exact nearest rows of a gallery for each query."`
	Distances distancesCommand `cmd:"" help:"Write the distance between every pair of rows."`
	Info      infoCommand      `cmd:"" help:"Describe a model, or with none the instruction set in use and the block sizes."`
}

type globalFlags struct {
	JSON    bool `help:"Print the result as one JSON object."`
	Workers int  `placeholder:"N" help:"Threads to use (default: all cores). Results do not depend on it."`
}

// pruneCommands returns the command struct type t with only the subcommand that args selects, or t itself if args selects none.
// Building kong's parser for every command would take longer than loading a small data set.
func pruneCommands(t reflect.Type, args []string) reflect.Type {
	for field := range t.Fields() {
		if _, isCommand := field.Tag.Lookup("cmd"); isCommand && len(args) > 0 && strings.ToLower(field.Name) == args[0] {
			return reflect.StructOf([]reflect.StructField{{Name: field.Name, Tag: field.Tag, Type: pruneCommands(field.Type, args[1:])}})
		}
	}
	return t
}

// joinNegativeValues rewrites "--radius -0.5" as "--radius=-0.5". Kong's option for hyphen-prefixed values would also
// accept a following flag as a value.
func joinNegativeValues(args []string) (joined []string) {
	for i, arg := range args {
		isNegative := len(arg) > 1 && arg[0] == '-' && strings.Contains(".0123456789", arg[1:2])
		if isNegative && i > 0 && strings.HasPrefix(args[i-1], "--") && !strings.Contains(args[i-1], "=") && !slices.Contains(args[:i], "--") {
			joined[len(joined)-1] += "=" + arg
		} else {
			joined = append(joined, arg)
		}
	}
	return joined
}

func main() {
	memory.BeforeRejecting = runtime.GC
	time.AfterFunc(20*time.Millisecond, memory.SetSoftLimit) // a short run skips the look-up of the memory limit
	os.Exit(runCommandLine(context.Background(), os.Args[1:], os.Stdout, os.Stderr))
}

// runCommandLine executes one command line, and returns the exit status.
func runCommandLine(ctx context.Context, args []string, stdout, stderr io.Writer) int {
	if len(args) == 0 || args[0] == "help" {
		args = append(slices.Clone(args[min(1, len(args)):]), "--help")
	}
	if args[0] == "--version" {
		args = []string{"info"}
	}
	var global globalFlags
	helpPrinted := false
	parser := kong.Must(reflect.New(pruneCommands(reflect.TypeFor[commands](), args)).Interface(), kong.Embed(&global),
		kong.Name("hinge"), kong.Writers(stdout, stderr), kong.Exit(func(int) { helpPrinted = true }),
		kong.Description("Max-margin structured learning. Any input may be gzipped, or \"-\" for standard input."),
		kong.ConfigureHelp(kong.HelpOptions{Compact: true, FlagsLast: true}))
	parsed, err := parser.Parse(joinNegativeValues(args))
	if helpPrinted {
		return 0
	}
	a := &app{parentContext: ctx, stdout: stdout, stderr: stderr, json: global.JSON, workers: global.Workers}
	if err == nil && a.workers < 0 {
		err = fmt.Errorf("--workers must not be negative, got %d", a.workers)
	}
	if err != nil && args[0] == "train" && pruneCommands(reflect.TypeFor[trainCommand](), args[1:]) == reflect.TypeFor[trainCommand]() {
		err = fmt.Errorf(`%w: the kind of model comes first, as in "hinge train multiclass DATA -o MODEL"`, err)
	}
	if err != nil {
		a.logNotef("%v (see --help)", err)
		return exitUsage
	}
	if a.workers == 0 {
		a.workers = runtime.GOMAXPROCS(0)
	}
	defer a.releaseResources()
	switch err := parsed.Run(a); {
	case err == nil:
		a.flushInputSummaries()
		return 0
	case errors.Is(err, errInterruptedModelSaved):
		a.logNotef("%v", err)
		return exitInterrupted
	case errors.Is(err, context.Canceled):
		a.logNotef("interrupted")
		return exitInterrupted
	default:
		a.logMessagef("%v", err)
		return exitFailure
	}
}

var errInterruptedModelSaved = errors.New("interrupted: the best model so far is saved")
