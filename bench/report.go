package main

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// report holds the results of a run. --json saves it and --from loads it, so its JSON keys must not change.
type report struct {
	Processor       string
	ISA             string
	Go              string
	Workers         int
	Peak, Bandwidth float64 // operations and bytes per second, measured at the start of the run
	Rows            []reportRow
}

type reportRow struct {
	Name    string
	Target  target `json:",omitzero"`
	Ours    measurement
	Peers   []measurement
	Limit   *measurement `json:",omitempty"` // the minimum time that the hardware limit allows
	Failure string       `json:",omitempty"`
}

// measurement holds an implementation's time in each round that it ran, and the quality metrics of its output.
type measurement struct {
	Name    string
	Seconds []float64
	Metrics qualityMetrics `json:",omitempty"`
}

// target is a performance goal. It is met if any of its non-zero fields is satisfied.
type target struct {
	Ratio        float64 `json:",omitzero"` // minimum of the fastest peer's time divided by hinge's
	PeakFraction float64 `json:",omitzero"` // minimum fraction of the FMA peak
	Seconds      float64 `json:",omitzero"` // exclusive upper bound on hinge's median time
}

func (t target) String() string {
	var parts []string
	if t.Ratio > 0 {
		parts = append(parts, fmt.Sprintf("%g×", t.Ratio))
	}
	if t.PeakFraction > 0 {
		parts = append(parts, fmt.Sprintf("%.0f%% of peak", 100*t.PeakFraction))
	}
	if t.Seconds > 0 {
		parts = append(parts, "under "+formatSeconds(t.Seconds))
	}
	return strings.Join(parts, " or ")
}

// computeSpeedup returns the median over the rounds of other's time divided by hinge's.
func (r reportRow) computeSpeedup(other measurement) float64 {
	return computeMedian(computeRatios(other.Seconds, r.Ours.Seconds))
}

// findFastestPeer returns the peer with the minimum computeSpeedup. r.Peers must not be empty.
func (r reportRow) findFastestPeer() measurement {
	return slices.MinFunc(r.Peers, func(a, b measurement) int { return cmp.Compare(r.computeSpeedup(a), r.computeSpeedup(b)) })
}

func (r reportRow) isTargetMet() bool {
	t := r.Target
	return t.Ratio > 0 && len(r.Peers) > 0 && r.computeSpeedup(r.findFastestPeer()) >= t.Ratio ||
		t.PeakFraction > 0 && r.Limit != nil && r.computeSpeedup(*r.Limit) >= t.PeakFraction ||
		computeMedian(r.Ours.Seconds) < t.Seconds
}

func (r reportRow) getVerdict() string {
	switch {
	case r.isTargetMet():
		return "met"
	case r.Target != target{}:
		return "**missed**"
	case len(r.Peers) > 0 && r.computeSpeedup(r.findFastestPeer()) < 1:
		return "**behind**"
	}
	return ""
}

var columnHeaders = []string{
	"Case", "hinge", "Fastest peer", "Peer's time", "Ratio (range; rounds)", "Fraction of limit",
	"Target", "Verdict", "Our error", "Peer's error",
}

func (r reportRow) formatMarkdown() string {
	if r.Failure != "" {
		return formatTableRow(r.Name, "", "", "", "", "", r.Target.String(), "**not run:** "+r.Failure, "", "")
	}
	var peer measurement
	var peerTime, ratio, limitFraction string
	if len(r.Peers) > 0 {
		peer = r.findFastestPeer()
		peerTime = formatSeconds(computeMedian(peer.Seconds))
		roundRatios := computeRatios(peer.Seconds, r.Ours.Seconds)
		ratio = fmt.Sprintf("%s× (%s–%s; %d)", formatNumber(computeMedian(roundRatios)),
			formatNumber(slices.Min(roundRatios)), formatNumber(slices.Max(roundRatios)), len(roundRatios))
	}
	if r.Limit != nil {
		limitFraction = fmt.Sprintf("%.0f%% of %s", 100*r.computeSpeedup(*r.Limit), r.Limit.Name)
	}
	return formatTableRow(r.Name, formatSeconds(computeMedian(r.Ours.Seconds)), peer.Name, peerTime, ratio, limitFraction,
		r.Target.String(), r.getVerdict(), r.Ours.Metrics.String(), peer.Metrics.String())
}

func (r report) formatMarkdown() string {
	lines := []string{
		fmt.Sprintf("%s, ISA %s, %s. On %d thread(s), the FMA peak is %.0f GFLOP/s and memory is read at %.1f GB/s.\n",
			r.Processor, r.ISA, r.Go, r.Workers, r.Peak/1e9, r.Bandwidth/1e9),
		formatTableRow(columnHeaders...),
		strings.Repeat("|---", len(columnHeaders)) + "|",
	}
	for _, row := range r.Rows {
		lines = append(lines, row.formatMarkdown())
	}
	return strings.Join(lines, "\n") + "\n"
}

var cellEscaper = strings.NewReplacer("|", `\|`, "\n", " ")

func formatTableRow(cells ...string) string {
	var line strings.Builder
	line.WriteString("|")
	for _, cell := range cells {
		line.WriteString(" " + cellEscaper.Replace(cell) + " |")
	}
	return line.String()
}

func (f qualityMetrics) String() string {
	var parts []string
	for _, name := range slices.Sorted(maps.Keys(f)) {
		format := "%s %.2g"
		switch v := f[name]; {
		case v >= 10:
			format = "%s %.6g"
		case v >= 0.1:
			format = "%s %.4g"
		}
		parts = append(parts, fmt.Sprintf(format, name, f[name]))
	}
	return strings.Join(parts, ", ")
}

// formatNumber formats v with three significant digits, or as an integer from 100 up to avoid an exponent.
func formatNumber(v float64) string {
	if v >= 100 {
		return fmt.Sprintf("%.0f", v)
	}
	return fmt.Sprintf("%.3g", v)
}

func formatSeconds(seconds float64) string {
	units := []string{"s", "ms", "µs", "ns"}
	for seconds < 1 && len(units) > 1 {
		seconds, units = seconds*1000, units[1:]
	}
	return formatNumber(seconds) + " " + units[0]
}
