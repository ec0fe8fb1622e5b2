package solver

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

func TestGap(t *testing.T) {
	for bounds, expected := range map[Bounds]float64{{4, 3}: 0.25, {math.Inf(1), 3}: 1, {3, 3.5}: 0, {0, -1}: 0} {
		if actual := bounds.Gap(); actual != expected {
			t.Errorf("%+v has gap %v, expected %v", bounds, actual, expected)
		}
	}
	if (Bounds{Primal: math.Inf(1)}).IsWithin(2) {
		t.Error("IsWithin(2) is true for an infinite Primal")
	}
}

// The KKT conditions: the dual variables sum to at most the cost, and the threshold equals the decrease of the ground truth's
// dual variable, or exceeds it once that variable is 0.
func TestSimplexThresholdIsOptimal(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	for range 500 {
		step := simplexStep{curvature: 1, cost: math.Pow(10, 6*rng.Float64()-3)}
		step.alphaSum = step.cost * float64(rng.IntN(3)) / 2
		targets := make([]float64, rng.IntN(9))
		for a := range targets {
			targets[a] = float64(rng.IntN(9)-3) / 2
		}
		threshold, truthAtZero := step.findThreshold(slices.Clone(targets))
		var alphaSum float64
		for _, target := range targets {
			alphaSum += max(target-threshold, 0)
		}
		const tol = 1e-9
		if truthAtZero && !(math.Abs(alphaSum-step.cost) <= tol && threshold >= alphaSum-step.alphaSum-tol) ||
			!truthAtZero && !(alphaSum <= step.cost+tol && math.Abs(threshold-(alphaSum-step.alphaSum)) <= tol) {
			t.Fatalf("%+v with targets %v: threshold %v, alphaSum %v, truthAtZero %v", step, targets, threshold, alphaSum, truthAtZero)
		}
	}
}

// newScalarWorkingSet returns a working set in which each output is its own single feature.
func newScalarWorkingSet(points ...float64) *workingSet[float64] {
	var set workingSet[float64]
	var storage arena[float64]
	for _, point := range points {
		var distances []float64
		for _, other := range set.outputs {
			distances = append(distances, (point-other)*(point-other))
		}
		set.addOutput(&storage, point, 0, distances)
	}
	return &set
}

func TestPruningKeepsGroundTruthAndDistances(t *testing.T) {
	set := newScalarWorkingSet(0, 1, 3, 7, 15, 31)
	set.members[2].alpha, set.members[5].alpha = 1, 1
	set.pruneInactive()
	if len(set.outputs) != 6 {
		t.Fatalf("outputs after one idle visit are %v, expected all 6", set.outputs)
	}
	set.pruneInactive()
	if set.outputs[0] != 0 || !slices.Equal(slices.Sorted(slices.Values(set.outputs)), []float64{0, 3, 31}) {
		t.Fatalf("outputs after two idle visits are %v, expected 0 first, then 3 and 31", set.outputs)
	}
	for a, x := range set.outputs {
		for b, y := range set.outputs {
			if actual := set.getDistanceRow(a)[b]; float64(actual) != (x-y)*(x-y) {
				t.Errorf("the stored squared distance from %v to %v is %v", x, y, actual)
			}
		}
	}
}

func TestPairwiseAscentStopsAtEqualValuesOrZeroAlpha(t *testing.T) {
	for alpha, expected := range map[float64]float64{10: 1.5, 1: 1} { // a difference of 3 shrinks by 0.5·2² per unit of α
		set, transferred := newScalarWorkingSet(0, 2), make([]float64, 2)
		set.members[0].alpha = alpha
		set.ascendPairwise([]float64{0, 3}, transferred, 0.5)
		if !slices.Equal(transferred, []float64{expected, -expected}) || set.members[1].alpha != expected || set.members[0].alpha != alpha-expected {
			t.Errorf("from α = %v: transferred %v, members %+v", alpha, transferred, set.members)
		}
	}
}

func TestBackoffSkipsPassesAndSearches(t *testing.T) {
	var state backoff
	var skipCounts []uint8
	for range 8 {
		state.recordStep(stepResult{})
		skipCounts = append(skipCounts, state.skipPasses)
	}
	if !slices.Equal(skipCounts, []uint8{0, 1, 3, 7, 15, 31, 63, 63}) || !state.isSearchDue() {
		t.Errorf("skipPasses %v, final state %+v", skipCounts, state)
	}
	state = backoff{idleVisits: maxBackoffExponent}
	var searchVisits []int
	for visit := range 20 {
		if state.isSearchDue() {
			searchVisits = append(searchVisits, visit)
		}
		state.recordStep(stepResult{gap: 1})
	}
	if !slices.Equal(searchVisits, []int{0, 2, 5, 9, 14, 19}) || state.idleVisits != 0 {
		t.Errorf("searches at visits %v, final state %+v", searchVisits, state)
	}
}

func TestCheckIsDueAtSmallGapOrDeadline(t *testing.T) {
	schedule := CheckSchedule{Tol: 0.01, GapRatio: 0.8, MaxCalibrationGap: 1, Interval: 1200}
	checkDue := func(estimate float64, work int64, expected bool) {
		t.Helper()
		if actual := schedule.IsDue(estimate, work); actual != expected {
			t.Errorf("%+v: IsDue(%v, %d) is %v, expected %v", schedule, estimate, work, actual, expected)
		}
	}
	checkDue(1, 1199, false)
	checkDue(1, 1200, true)
	checkDue(0.012, 1, true)

	schedule.RecordCheck(1, 1, 1200) // GapRatio becomes 1.1
	checkDue(0, 1274, false)         // within 1200/16 of the last check
	checkDue(0.01, 1275, false)
	checkDue(0.009, 1275, true)
	checkDue(1, 2399, false)
	checkDue(1, 2400, true)

	schedule.MaxCalibrationGap = 0.1
	schedule.RecordCheck(0.2, 1, 8000) // GapRatio stays 1.1, and the interval grows to 8000/4
	checkDue(0.009, 8500, true)
	checkDue(1, 9999, false)
	checkDue(1, 10000, true)
}

func TestStallDetectorComparesDoublingWindows(t *testing.T) {
	// The gap falls by 10% after the first window, by 1% after the second, and by 10% after the third.
	gaps := []float64{1, 0.9, 0.891, 0.8}
	var detector StallDetector
	var windowEnds, stalls []int
	for pass := 1; pass <= 256; pass++ {
		windowEnded, stalled := detector.RecordGap(gaps[len(windowEnds)])
		if windowEnded {
			windowEnds = append(windowEnds, pass)
		}
		if stalled {
			stalls = append(stalls, pass)
		}
	}
	if !slices.Equal(windowEnds, []int{32, 64, 128, 256}) || !slices.Equal(stalls, []int{128}) {
		t.Errorf("windows ended at passes %v with stalls at %v, expected [32 64 128 256] and [128]", windowEnds, stalls)
	}
}

func TestStepControllerBalancesGapAndRelaxesOnStall(t *testing.T) {
	for residual, expectDecrease := range map[float64]bool{1e-9: true, 1e3: false} {
		s := newStepController(100)
		initialTheta := s.theta
		for s.resetHistory(); s.stallDetector.passCount < 2*initialWindow; s.theta = s.nextTheta {
			s.recordPass(residual, 1, 10)
		}
		if (s.theta < initialTheta) != expectDecrease || !(s.theta >= minTheta && s.theta <= 1) || s.relaxation != 0.5 {
			t.Errorf("residual %v: θ changed from %v to %v, and relaxation to %v", residual, initialTheta, s.theta, s.relaxation)
		}
	}
}

func TestProximalStepPreservesDualWeights(t *testing.T) {
	it := iterate{theta: 0.25}
	it.attachWorkspace(new(Workspace), 2)
	copy(it.anchor, []float32{4, 0}) // v
	it.restartAt([]float32{0, 8})
	if !slices.Equal(it.w, []float32{1, 6}) {
		t.Fatalf("w is %v, expected θv + (1 − θ)z", it.w)
	}
	it.w[1] += 0.25 * 3 // a step that adds 3 to v
	for range 60 {
		if actual := it.takeProximalStep(passStats{}).Dual; !(math.Abs(actual+12.5) <= 1e-4) {
			t.Fatalf("the dual is %v, expected −½‖(4, 3)‖²", actual)
		}
	}
	if !(math.Hypot(float64(it.mean[0]-4), float64(it.mean[1]-3)) <= 0.01) {
		t.Errorf("the mean is %v, expected about v = (4, 3)", it.mean)
	}
}

func TestDualObjectiveUsesBestFeasibleScale(t *testing.T) {
	for sums, expected := range map[dualSums]float64{{4, 2, 1}: 3, {4, 8, 1}: 1, {4, 2, 0.5}: 1.75} {
		if actual := sums.computeDualObjective(); actual != expected {
			t.Errorf("%+v has dual objective %v, expected %v", sums, actual, expected)
		}
	}
}
