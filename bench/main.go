// Bench times hinge and its peers in alternating rounds, and prints a Markdown table. See README.md.
package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"os"
	"regexp"
	"slices"
	"time"

	"github.com/alecthomas/kong"
)

type options struct {
	Cases     *regexp.Regexp `placeholder:"REGEXP" help:"Run only the cases whose names match."`
	Set       string         `default:"targets" enum:"targets,wide,all" help:"The cases with a target, the wide sweep, or all."`
	List      bool           `help:"Print the names of the cases, and run none."`
	Rounds    int            `default:"9" help:"Maximum number of rounds per case."`
	Budget    time.Duration  `default:"50ms" help:"Time for which each implementation repeats its call in a round."`
	Limit     time.Duration  `default:"8s" help:"Time limit per case, after which no new round starts."`
	Workers   int            `placeholder:"N" help:"Thread count for every implementation (default: 1, or the count in the case name)."`
	ISA       string         `default:"native" enum:"native,avx2,generic" help:"Instruction set: native, avx2 (for the peers too) or generic."`
	Data      string         `env:"HINGE_DATA" type:"path" placeholder:"DIRECTORY" help:"Directory of the public data sets."`
	JSON      string         `type:"path" placeholder:"FILE" help:"Also save the times of every round to this file."`
	From      []string       `type:"existingfile" placeholder:"FILE" help:"Load the results from saved JSON instead of running the cases."`
	Chart     string         `type:"path" placeholder:"IMAGE" help:"Draw the ratios, as .png or .svg."`
	Agreement bool           `help:"Compare the loss and its gradient with pytorch-metric-learning's, without timing."`
}

func main() {
	log.SetFlags(0)
	var o options
	parser := kong.Parse(&o, kong.Name("bench"), kong.Description("Time hinge and its peers."))
	parser.FatalIfErrorf(catchFailure(o.runMode))
}

func (o options) Validate() error {
	if o.Rounds < 1 || o.Workers < 0 || o.Budget <= 0 {
		return fmt.Errorf("--rounds (%d) and --budget (%v) must be positive, and --workers (%d) must not be negative", o.Rounds, o.Budget, o.Workers)
	}
	return nil
}

// runMode runs the mode that the flags select: --list, --from, --agreement or, by default, timing.
func (o options) runMode() {
	switch {
	case o.List:
		for _, b := range o.selectBenchmarks() {
			fmt.Println(b.name)
		}
	case len(o.From) > 0:
		o.printReport(o.loadReports())
	case o.Agreement:
		env := newEnvironment(o)
		defer env.Close()
		env.checkAgreement(os.Stdout)
	default:
		o.printReport(o.measureBenchmarks())
	}
}

func (o options) isSelected(name string, caseTarget target) bool {
	inSet := o.Set == "all" || (o.Set == "wide") == (caseTarget == target{})
	return inSet && (o.Cases == nil || o.Cases.MatchString(name))
}

func (o options) selectBenchmarks() []benchmark {
	selected := slices.DeleteFunc(listBenchmarks(), func(b benchmark) bool { return !o.isSelected(b.name, b.target) })
	if len(selected) == 0 {
		checkError(fmt.Errorf("no case of --set %s matches; see --set all --list", o.Set))
	}
	return selected
}

func (o options) measureBenchmarks() report {
	selected := o.selectBenchmarks()
	env := newEnvironment(o)
	defer env.Close()
	r := env.newReport()
	for i, b := range selected {
		startTime := time.Now()
		row := env.measureBenchmark(b)
		log.Printf("%d/%d, %.1f s %s", i+1, len(selected), time.Since(startTime).Seconds(), row.formatMarkdown())
		r.Rows = append(r.Rows, row)
		if o.JSON != "" { // saved after every case, so that an interrupted run keeps its finished cases
			checkError(os.WriteFile(o.JSON, mustGet(json.MarshalIndent(r, "", " ")), 0o644))
		}
	}
	return r
}

// loadReports concatenates the selected rows of the --from files. The machine description is that of the last file.
func (o options) loadReports() (merged report) {
	for _, path := range o.From {
		var r report
		checkError(json.Unmarshal(mustGet(os.ReadFile(path)), &r))
		r.Rows = slices.DeleteFunc(r.Rows, func(r reportRow) bool { return !o.isSelected(r.Name, r.Target) })
		r.Rows = append(merged.Rows, r.Rows...)
		merged = r
	}
	return merged
}

// printReport prints r, draws the chart if --chart is set, and then fails if any case did not run.
func (o options) printReport(r report) {
	fmt.Print(r.formatMarkdown())
	if o.Chart != "" {
		checkError(drawChart(r, o.Chart))
	}
	if slices.ContainsFunc(r.Rows, func(r reportRow) bool { return r.Failure != "" }) {
		checkError(errors.New("some cases did not run"))
	}
}
