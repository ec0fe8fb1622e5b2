package hinge_test

import (
	"context"
	"fmt"
	"log"

	"github.com/hinge/hinge"
	"github.com/hinge/hinge/hingetest"
)

// span is the frames [from, to) of a recording.
type span struct{ from, to int }

func (s span) containsFrame(t int) bool { return s.from <= t && t < s.to }

// events locates the one event in each recording. Φ is the sum of the span's frames,
// and Δ the number of misclassified frames.
type events struct {
	frames [][][2]float32
	truth  []span
}

func (p events) Size() (examples, dim int) { return len(p.frames), 2 }
func (p events) Truth(i int) span          { return p.truth[i] }

func (p events) Features(phi *hinge.Features, i int, y span) {
	for t := y.from; t < y.to; t++ {
		phi.AddDense(0, p.frames[i][t][:], 1)
	}
}

func (p events) Loss(i int, y span) (errorCount float64) {
	for t := range p.frames[i] {
		if y.containsFrame(t) != p.truth[i].containsFrame(t) {
			errorCount++
		}
	}
	return errorCount
}

func (p events) Predict(w []float32, i int, _ span) span      { return p.findBestSpan(w, i, 0) }
func (p events) MostViolated(w []float32, i int, _ span) span { return p.findBestSpan(w, i, 1) }

// findBestSpan is Kadane's maximum-subarray algorithm. The loss decomposes over frames, so it is added to their scores.
func (p events) findBestSpan(w []float32, i int, lossWeight float32) (best span) {
	var sum, maxSum float32
	from := 0
	for t, x := range p.frames[i] {
		loss := lossWeight
		if p.truth[i].containsFrame(t) {
			loss = -lossWeight
		}
		sum += w[0]*x[0] + w[1]*x[1] + loss
		if sum > maxSum {
			best, maxSum = span{from, t + 1}, sum
		} else if sum < 0 {
			from, sum = t+1, 0
		}
	}
	return best
}

// A custom model: check its inference against enumeration, then train it.
func ExampleTrain() {
	p := events{
		frames: [][][2]float32{ // loudness, and a constant
			{{0, 1}, {5, 1}, {6, 1}, {1, 1}},
			{{4, 1}, {1, 1}, {7, 1}, {0, 1}, {1, 1}},
			{{1, 1}, {0, 1}, {6, 1}},
		},
		truth: []span{{1, 3}, {0, 3}, {2, 3}},
	}
	listSpans := func(i int) (spans []span) {
		for to := range len(p.frames[i]) + 1 {
			for from := range to + 1 {
				spans = append(spans, span{from, to})
			}
		}
		return spans
	}
	if err := hingetest.Check(p, listSpans); err != nil {
		log.Fatal(err)
	}

	result, err := hinge.Train(context.Background(), p, hinge.TrainOptions{C: 10})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(result.Stop, p.Predict(result.Weights, 1, span{}))
	// Output: converged {0 3}
}
