package main

import (
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"
)

func TestRoundsReverseOrderAndDropSlowPeers(t *testing.T) {
	var callOrder string
	newStub := func(name string, seconds float64) implementation {
		return implementation{name: name, measureSeconds: func() float64 {
			callOrder += name
			return seconds
		}}
	}
	implementations := []implementation{newStub("a", 1), newStub("b", 2), newStub("c", 10), newStub("h", 100)}
	times := runAlternatingRounds(implementations, 3, 4, time.Hour)
	if expected := "abch" + "hcba" + "abh" + "hba"; callOrder != expected || !slices.Equal(times[2], []float64{10, 10}) {
		t.Errorf("call order %s, expected %s; times %v", callOrder, expected, times)
	}
	if times := runAlternatingRounds(implementations, 3, 4, -1); len(times[3]) != 1 {
		t.Errorf("times after the time limit = %v, expected one round", times)
	}
}

func TestSpeedupIsMedianOfPerRoundRatios(t *testing.T) {
	// The ratio of the medians would be 5.
	r := reportRow{Ours: measurement{Seconds: []float64{1, 2, 10}}, Peers: []measurement{
		{Name: "dropped", Seconds: []float64{9, 9}},
		{Name: "close", Seconds: []float64{2, 10, 20}},
	}}
	if peer := r.findFastestPeer(); peer.Name != "close" || r.computeSpeedup(peer) != 2 {
		t.Errorf("fastest peer %q with speed-up %g, expected \"close\" with 2", peer.Name, r.computeSpeedup(peer))
	}
}

func TestVerdicts(t *testing.T) {
	for _, c := range []struct {
		target   target
		peer     float64
		expected string
	}{
		{target{Ratio: 2}, 2, "met"},
		{target{Ratio: 3}, 2, "**missed**"},
		{target{Ratio: 3, PeakFraction: 0.75}, 2, "met"},
		{target{PeakFraction: 0.9}, 9, "**missed**"},
		{target{Seconds: 1.5}, 0.5, "met"},
		{target{Seconds: 1}, 9, "**missed**"},
		{target{}, 0.5, "**behind**"},
		{target{}, 2, ""},
	} {
		r := reportRow{
			Target: c.target, Ours: measurement{Seconds: []float64{1}},
			Peers: []measurement{{Seconds: []float64{c.peer}}}, Limit: &measurement{Seconds: []float64{0.8}},
		}
		if actual := r.getVerdict(); actual != c.expected {
			t.Errorf("target %+v, peer time %g: verdict %q, expected %q", c.target, c.peer, actual, c.expected)
		}
	}
}

var exampleRow = reportRow{
	Name: "job", Target: target{Ratio: 2},
	Ours:  measurement{Seconds: []float64{20e-6}, Metrics: qualityMetrics{"relative": 1.23e-7}},
	Peers: []measurement{{Name: "a|b", Seconds: []float64{1.5e-3}, Metrics: qualityMetrics{"relative": 0.18}}},
	Limit: &measurement{Name: "peak", Seconds: []float64{10e-6}},
}

func TestMarkdown(t *testing.T) {
	expected := `| job | 20 µs | a\|b | 1.5 ms | 75× (75–75; 1) | 50% of peak | 2× | met | relative 1.2e-07 | relative 0.18 |`
	if actual := exampleRow.formatMarkdown(); actual != expected {
		t.Errorf("actual   %s\nexpected %s", actual, expected)
	}
}

func TestFailedCaseIsReported(t *testing.T) {
	failing := newBenchmark(func(*environment) comparison { return mustGet(comparison{}, errors.New("no data")) }, "job")
	if actual := new(environment).measureBenchmark(failing).formatMarkdown(); !strings.Contains(actual, "**not run:** no data") {
		t.Errorf("report row %q, expected the failure \"no data\"", actual)
	}
}

func TestChart(t *testing.T) {
	path := filepath.Join(t.TempDir(), "chart.svg")
	if err := drawChart(report{Rows: []reportRow{exampleRow, {Name: "alone"}}}, path); err != nil {
		t.Fatal(err)
	}
	if svg := string(mustGet(os.ReadFile(path))); !strings.Contains(svg, "75× a|b") || strings.Contains(svg, "alone") {
		t.Error("expected the chart to contain the case with a peer and to omit the case without one")
	}
}

func TestCasesHaveDistinctNames(t *testing.T) {
	seen := map[string]bool{}
	for _, b := range listBenchmarks() {
		if _, err := regexp.Compile(b.peerPattern); err != nil || seen[b.name] {
			t.Errorf("case %s has a duplicate name or an invalid peerPattern: %v", b.name, err)
		}
		seen[b.name] = true
	}
}

func TestShortColdCallIsRepeated(t *testing.T) {
	callCount := 0
	if actual := measureMinSeconds(0, func() { callCount++ }); callCount < 2 && actual < longCallDuration.Seconds() {
		t.Errorf("%d call of %g s, expected a second sample", callCount, actual)
	}
}
