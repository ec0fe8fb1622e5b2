package lattice

import (
	"errors"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/hinge/hinge/asm"
	"github.com/hinge/hinge/internal/isa"
	"github.com/hinge/hinge/internal/isa/isatest"
)

// chainCase holds random emission and transition scores, and a path with no forbidden transition.
type chainCase struct {
	*testing.T
	Lattice
	rng     *rand.Rand
	weights []float32
	path    []uint16
}

func newChainCase(t *testing.T, seed uint64, tagCount, length int, scale float32, forbiddenFraction float64) *chainCase {
	c := &chainCase{T: t, Layout: NewLayout(tagCount), rng: rand.New(rand.NewPCG(seed, 0))}
	c.Length, c.Alpha = length, newGuardedValues(t, c.rng, length*c.Stride, 0, 1)
	c.Emissions, c.weights = newGuardedValues(t, c.rng, length*c.Stride, -scale, scale), newGuardedValues(t, c.rng, c.Size(), -scale, scale)
	for range length {
		c.path = append(c.path, uint16(c.rng.IntN(tagCount)))
	}
	for index := range c.weights {
		if c.rng.Float64() < forbiddenFraction {
			c.weights[index] = Forbidden
		}
	}
	for step := range length + 1 {
		if index := c.StepIndex(c.path, step); c.weights[index] == Forbidden {
			c.weights[index] = 0
		}
	}
	return c
}

func (c *chainCase) newFactors() *Factors {
	f := new(Factors)
	f.Compute(c.Layout, c.ViewTransitions(c.weights))
	return f
}

func (c *chainCase) expectNear(name string, actual, expected, tolerance float64) {
	if actual != expected && !(math.Abs(actual-expected) <= tolerance) {
		c.Helper()
		c.Fatalf("%v, %d tags, %d tokens: %s is %v, expected %v", isa.Active, c.TagCount, c.Length, name, actual, expected)
	}
}

func computeReferenceLogSumExp(terms []float64) float64 {
	maxTerm, sum := slices.Max(terms), 0.0
	if math.IsInf(maxTerm, -1) {
		return maxTerm
	}
	for _, x := range terms {
		sum += math.Exp(x - maxTerm)
	}
	return maxTerm + math.Log(sum)
}

// enumeratePaths returns every path and its log probability.
func (c *chainCase) enumeratePaths() (paths [][]uint16, logProbabilities []float64) {
	for code := range int(math.Pow(float64(c.TagCount), float64(c.Length))) {
		var path []uint16
		var score float64
		for t := range c.Length {
			path, code = append(path, uint16(code%c.TagCount)), code/c.TagCount
			score += float64(c.Emissions[t*c.Stride+int(path[t])])
		}
		for t := range c.Length + 1 {
			score += float64(c.weights[c.StepIndex(path, t)])
		}
		paths, logProbabilities = append(paths, path), append(logProbabilities, score)
	}
	logPartition := computeReferenceLogSumExp(logProbabilities)
	for k := range logProbabilities {
		logProbabilities[k] -= logPartition
	}
	return paths, logProbabilities
}

func (c *chainCase) checkAgainstEnumeration() {
	paths, logProbabilities := c.enumeratePaths()
	sumLogProbability := func(matches func(path []uint16) bool) float64 {
		terms := []float64{math.Inf(-1)}
		for k, path := range paths {
			if matches(path) {
				terms = append(terms, logProbabilities[k])
			}
		}
		return computeReferenceLogSumExp(terms)
	}
	var fb ForwardBackward
	emissionGradient := newGuardedValues(c.T, c.rng, len(c.Alpha), 0, 0)
	transitionGradient := newGuardedValues(c.T, c.rng, c.Size(), 0, 0)
	f := c.newFactors()
	const weight = 0.5
	loss := fb.ComputeLogLoss(emissionGradient, transitionGradient, &c.Lattice, f, c.path, weight)
	expectedEmission, expectedTransition := make([]float64, len(emissionGradient)), make([]float64, len(transitionGradient))
	errorProbability := 0.0
	for k, path := range paths {
		for t := 0; t <= c.Length && !slices.Equal(path, c.path); t++ {
			probability := math.Exp(logProbabilities[k])
			expectedTransition[c.StepIndex(path, t)] += weight * probability
			expectedTransition[c.StepIndex(c.path, t)] -= weight * probability
			if t == c.Length {
				errorProbability += probability
				continue
			}
			expectedEmission[t*c.Stride+int(path[t])] += weight * probability
			expectedEmission[t*c.Stride+int(c.path[t])] -= weight * probability
		}
	}
	expectedLoss := -sumLogProbability(func(path []uint16) bool { return slices.Equal(path, c.path) })
	if errorProbability < 0.5 {
		expectedLoss = -math.Log1p(-errorProbability)
	}
	c.expectNear("the loss", loss, weight*expectedLoss, 1e-5*expectedLoss+1e-13)
	for index := range emissionGradient {
		c.expectNear("an emission gradient", float64(emissionGradient[index]), expectedEmission[index], 1e-5*errorProbability+1e-13)
	}
	for index := range transitionGradient {
		c.expectNear("a transition gradient", float64(transitionGradient[index]), expectedTransition[index], 1e-5*errorProbability+1e-13)
	}

	for range 6 {
		if err := fb.ComputeMarginals(emissionGradient, &c.Lattice, f); err != nil {
			c.Fatal(err)
		}
		t, y := c.rng.IntN(c.Length), c.rng.IntN(c.TagCount)
		expectedMarginal := math.Exp(sumLogProbability(func(path []uint16) bool { return int(path[t]) == y }))
		c.expectNear("a marginal", float64(emissionGradient[t*c.Stride+y]), expectedMarginal, 2e-6)
		segment := c.newRandomSegment(paths)
		expected := sumLogProbability(func(path []uint16) bool {
			to := segment.From + len(segment.Tags)
			return slices.EqualFunc(path[segment.From:to], segment.Tags, func(a uint16, b int) bool { return int(a) == b }) &&
				(segment.AllowedBefore == nil || segment.From == 0 || segment.AllowedBefore[path[segment.From-1]]) &&
				(segment.AllowedAfter == nil || to == c.Length || segment.AllowedAfter[path[to]])
		})
		if actual := fb.ComputeLogProbability(segment); segment.AllowedBefore == nil || expected > -700 {
			c.expectNear("a segment's log probability", actual, expected, 2e-5*max(-expected, 1))
		} else {
			c.expectNear("a segment's probability", math.Exp(actual), 0, 1e-300)
		}
	}
}

func (c *chainCase) newRandomSegment(paths [][]uint16) Segment {
	segment := Segment{From: c.rng.IntN(c.Length)}
	path := [][]uint16{c.path, paths[c.rng.IntN(len(paths))]}[c.rng.IntN(2)]
	for _, y := range path[segment.From:][:1+c.rng.IntN(c.Length-segment.From)] {
		segment.Tags = append(segment.Tags, int(y))
	}
	for range c.TagCount * c.rng.IntN(2) {
		segment.AllowedBefore = append(segment.AllowedBefore, c.rng.IntN(3) > 0)
		segment.AllowedAfter = append(segment.AllowedAfter, c.rng.IntN(3) > 0)
	}
	return segment
}

func checkForwardBackward(t *testing.T, seed uint64, tagCount int) {
	rng := rand.New(rand.NewPCG(seed, 1))
	length := 1 + rng.IntN(max(int(7/math.Log(float64(tagCount+1))), 2))
	scale := []float32{1, 5, 15, 40, 300, 1e6}[rng.IntN(6)]
	c := newChainCase(t, seed, tagCount, length, scale, []float64{0, 0.3, 0.8}[rng.IntN(3)])
	for index, margin := 0, []float32{0, 20}[rng.IntN(2)]; index < length; index++ {
		c.Emissions[index*c.Stride+int(c.path[index])] += margin
	}
	c.checkAgainstEnumeration()
}

func TestForwardBackwardMatchesEnumeration(t *testing.T) {
	caseCount := uint64(600)
	if testing.Short() {
		caseCount = 40
	}
	isatest.Each(t, func(t *testing.T) {
		for seed := range caseCount {
			checkForwardBackward(t, seed, []int{1, 2, 2, 3, 3, 4, 5, 8, 17, 35}[seed%10])
		}
	})
}

func FuzzForwardBackward(f *testing.F) {
	f.Add(uint64(1), uint8(3))
	f.Fuzz(func(t *testing.T, seed uint64, tagCount uint8) {
		isatest.ForEachSupported(func(isa.ISA) { checkForwardBackward(t, seed, 1+int(tagCount%40)) })
	})
}

// runReferenceForwardBackward returns the marginals and the loss of c.path, by the textbook recursions in log space.
func (c *chainCase) runReferenceForwardBackward() (marginals [][]float64, loss float64) {
	getTransition := func(from, to int) float64 { return float64(c.weights[c.Index(from, to)]) }
	getEmission := func(t, y int) float64 { return float64(c.Emissions[t*c.Stride+y]) }
	mapTags := func(value func(y int) float64) []float64 {
		values := make([]float64, c.TagCount)
		for y := range values {
			values[y] = value(y)
		}
		return values
	}
	forward := [][]float64{mapTags(func(y int) float64 { return getTransition(Boundary, y) + getEmission(0, y) })}
	for t := 1; t < c.Length; t++ {
		forward = append(forward, mapTags(func(j int) float64 {
			return getEmission(t, j) + computeReferenceLogSumExp(mapTags(func(i int) float64 { return forward[t-1][i] + getTransition(i, j) }))
		}))
	}
	backward := mapTags(func(y int) float64 { return getTransition(y, Boundary) })
	logPartition := computeReferenceLogSumExp(mapTags(func(y int) float64 { return forward[c.Length-1][y] + backward[y] }))
	for t := c.Length - 1; t >= 0; t-- {
		forward[t] = mapTags(func(y int) float64 { return math.Exp(forward[t][y] + backward[y] - logPartition) })
		backward = mapTags(func(i int) float64 {
			return computeReferenceLogSumExp(mapTags(func(j int) float64 { return getTransition(i, j) + getEmission(t, j) + backward[j] }))
		})
	}
	return forward, logPartition - c.ScorePath(c.ViewTransitions(c.weights), c.path)
}

func TestForwardBackwardWithManyTagsAndLongSequences(t *testing.T) {
	sizes := [][2]int{{1000, 3}, {5, 10_000}}
	if testing.Short() {
		sizes = [][2]int{{260, 2}, {3, 300}}
	}
	for _, size := range sizes {
		for _, scale := range []float32{3, 500} {
			c := newChainCase(t, 1, size[0], size[1], scale, 0.2)
			expected, expectedLoss := c.runReferenceForwardBackward()
			isatest.Each(t, func(t *testing.T) {
				c.T = t
				var fb ForwardBackward
				actual, transitionGradient := make([]float32, len(c.Alpha)), make([]float32, c.Size())
				c.expectNear("the loss", fb.ComputeLogLoss(actual, transitionGradient, &c.Lattice, c.newFactors(), c.path, 1), expectedLoss, 1e-6*expectedLoss)
				if fb.inLogSpace != (scale > 3) {
					t.Errorf("at scale %v, inLogSpace is %v", scale, fb.inLogSpace)
				}
				for y := range c.TagCount {
					// Every token has one outgoing transition, so the gradients of the transitions from y sum to those of its emissions.
					var emissionSum, transitionSum float64
					for index := range c.Length {
						marginal := actual[index*c.Stride+y]
						if int(c.path[index]) == y {
							marginal++
						}
						c.expectNear("a marginal", float64(marginal), expected[index][y], 2e-6)
						emissionSum += float64(actual[index*c.Stride+y])
					}
					for to := Boundary; to < c.TagCount; to++ {
						transitionSum += float64(transitionGradient[c.Index(y, to)])
					}
					c.expectNear("the sum of the transition gradients", transitionSum, emissionSum, 1e-5*float64(c.Length))
				}
			})
		}
	}
}

// The factor of tag 1 underflows float32 at both ends, but its emissions in between make it the most probable path.
func TestMarginalsOfPathThatUnderflowsAtBothEnds(t *testing.T) {
	c := newChainCase(t, 1, 2, 100, 0, 0)
	c.weights[c.Index(0, 1)], c.weights[c.Index(1, 0)] = Forbidden, Forbidden
	for index := range c.Length {
		c.Emissions[index*c.Stride+1] = 10
	}
	c.Emissions[1], c.Emissions[99*c.Stride+1] = -200, -200
	actual := make([]float32, len(c.Alpha))
	if err := new(ForwardBackward).ComputeMarginals(actual, &c.Lattice, c.newFactors()); err != nil {
		t.Fatal(err)
	}
	c.expectNear("the marginal", float64(actual[50*c.Stride+1]), 1, 1e-6)
}

func TestMarginalsReturnErrNoPath(t *testing.T) {
	for length := 2; length < 5; length++ {
		c := newChainCase(t, 1, 3, length, 1, 0)
		for index := range c.TagCount * c.Stride {
			c.weights[index] = Forbidden
		}
		if err := new(ForwardBackward).ComputeMarginals(make([]float32, len(c.Alpha)), &c.Lattice, c.newFactors()); !errors.Is(err, ErrNoPath) {
			t.Errorf("%d tokens: got %v, expected ErrNoPath", length, err)
		}
	}
}

func TestSumProductKernelsStayInBounds(t *testing.T) {
	isatest.Each(t, func(t *testing.T) {
		for n := 1; n < 150; n += 1 + n/20 {
			c := &chainCase{T: t, TagCount: n, rng: rand.New(rand.NewPCG(uint64(n), 0))}
			newValues := func(low, high float32) []float32 { return newGuardedValues(t, c.rng, n, low, high) }
			x, y, weights := newValues(-30, -10), newValues(0, 1), newValues(1, 2)
			weighted, products, ratios := newValues(0, 0), newValues(0, 0), newValues(0, 0)
			sum := asm.ComputeWeightedExp(weighted, weights, x, 3)
			productSum, ratioSum := asm.ComputeMarginals(products, ratios, weighted, y, weights, 0.5)
			var expected [3]float64
			for i := range n {
				value := 3 * float64(weights[i]) * math.Exp(float64(x[i])-float64(slices.Max(x)))
				product := value * float64(y[i]) / 2
				for k, pair := range [][2]float64{{float64(weighted[i]), value}, {float64(products[i]), product}, {float64(ratios[i]), product / float64(weights[i])}} {
					c.expectNear("a value", pair[0], pair[1], 3e-6*pair[1])
					expected[k] += pair[1]
				}
			}
			for k, actual := range []float32{sum, productSum, ratioSum} {
				c.expectNear("a sum", float64(actual), expected[k], 2e-6*expected[k])
			}
		}
	})
}
