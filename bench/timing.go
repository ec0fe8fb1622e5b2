package main

import (
	"math"
	"slices"
	"time"
)

const (
	// minSampleDuration makes the clock's overhead negligible: shorter calls are timed in batches.
	minSampleDuration = 20 * time.Microsecond
	// longCallDuration is the duration above which a cold first call is accepted as the only sample.
	longCallDuration = 300 * time.Millisecond
)

// measureMinSeconds samples call until budget has elapsed and returns the minimum seconds per call.
// Server.time_peer in peers/serve.py uses the same method.
func measureMinSeconds(budget time.Duration, call func()) float64 {
	minSeconds, deadline := math.Inf(1), time.Now().Add(budget)
	for callsPerSample, isWarm := 1, false; ; isWarm = true {
		start := time.Now()
		for range callsPerSample {
			call()
		}
		end := time.Now()
		minSeconds = min(minSeconds, end.Sub(start).Seconds()/float64(callsPerSample))
		if !end.Before(deadline) && (isWarm || end.Sub(start) > longCallDuration) {
			return minSeconds
		}
		if end.Sub(start) < minSampleDuration {
			callsPerSample *= 2
		}
	}
}

// After minPeerRounds rounds, a peer is dropped if its minimum time exceeds maxPeerSlowdown times the fastest peer's.
const maxPeerSlowdown, minPeerRounds = 2.5, 2

// runAlternatingRounds times each implementation once per round, for maxRounds rounds or until timeLimit has elapsed,
// and returns the times by implementation. The order is reversed after each round, so that drift in the machine's speed
// biases no implementation. The first peerCount implementations are the peers, and only they can be dropped.
func runAlternatingRounds(implementations []implementation, peerCount, maxRounds int, timeLimit time.Duration) [][]float64 {
	times := make([][]float64, len(implementations))
	order := make([]int, len(implementations))
	for i := range order {
		order[i] = i
	}
	startTime := time.Now()
	for round := 1; ; round++ {
		for _, i := range order {
			times[i] = append(times[i], implementations[i].measureSeconds())
		}
		if round == maxRounds || time.Since(startTime) > timeLimit {
			return times
		}
		slices.Reverse(order)
		if round >= minPeerRounds && peerCount > 0 {
			fastestSeconds := slices.Min(slices.Concat(times[:peerCount]...))
			order = slices.DeleteFunc(order, func(i int) bool { return i < peerCount && slices.Min(times[i]) > maxPeerSlowdown*fastestSeconds })
		}
	}
}

func computeMedian(values []float64) float64 {
	sorted := slices.Sorted(slices.Values(values))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}

// computeRatios divides element by element, up to the length of the shorter slice.
func computeRatios(numerators, denominators []float64) []float64 {
	quotients := make([]float64, min(len(numerators), len(denominators)))
	for i := range quotients {
		quotients[i] = numerators[i] / denominators[i]
	}
	return quotients
}
