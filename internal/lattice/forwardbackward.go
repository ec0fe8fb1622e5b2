package lattice

import (
	"github.com/hinge/hinge/asm"
	"github.com/hinge/hinge/internal/matrix"
)

// The scaled forward-backward pass multiplies float32 factors, which can underflow. To detect when that matters, it adds
// messageFloor, which exceeds any loss to underflow, to every forward message. The backward pass gives the fraction of
// the partition function that is due to these additions. If that is not negligible, the pass is repeated in log space.
const (
	messageFloor = 1e-33
	// maxRatio bounds a token's sum of marginal/message, which keeps that fraction below 1e-15 for each token.
	maxRatio = 1e18
	// The smallest edge weight and log probability that also have a small relative error.
	minAccurateEdgeWeight  = 1e-24
	minAccurateLogMarginal = -18
)

// MinResolvedMarginal is the smallest marginal that cannot be an artefact of messageFloor.
const MinResolvedMarginal = messageFloor * maxRatio

// ForwardBackward is one goroutine's workspace for the forward-backward algorithm. It fills the Alpha of a Lattice
// with the total weight of the paths into each token and tag, scaled by a constant for each token.
type ForwardBackward struct {
	lattice *Lattice
	factors *Factors
	// messages is Alpha before multiplication by each token's emission factors; ratios is marginals / messages.
	messages, ratios []float32
	marginals, beta  []float32

	// inLogSpace reports that the results are in logSpace, not in the float32 tables.
	inLogSpace bool
	logSpace   logSpaceTables
	counts     transitionCounts
}

// ComputeMarginals sets the padded rows of dst to each token's marginal for each tag, and does not write the padding.
// l must not be empty, and l.Emissions must be finite.
func (s *ForwardBackward) ComputeMarginals(dst []float32, l *Lattice, f *Factors) error {
	s.lattice, s.factors, s.marginals, s.inLogSpace = l, f, dst[:l.Length*l.Stride], false
	s.messages, s.ratios = matrix.Resize(s.messages, len(s.marginals)), matrix.Resize(s.ratios, len(s.marginals))
	s.beta = matrix.Resize(s.beta, l.Stride)
	if s.runForward() && s.runBackward() {
		return nil
	}
	return s.recomputeInLogSpace()
}

// runForward fills Alpha and the messages. It returns false if a row's sum is below messageFloor or NaN.
func (s *ForwardBackward) runForward() bool {
	l, f := s.lattice, s.factors
	copy(s.messages, f.start)
	for t, scale := 0, float32(1); ; t++ {
		alpha := l.Row(l.Alpha, t)
		sum := asm.ComputeWeightedExp(alpha, l.Row(s.messages, t), l.Row(l.Emissions, t)[:l.TagCount], scale)
		if !(sum >= messageFloor) || t == l.Length-1 {
			return sum >= messageFloor
		}
		f.multiplyVector(l.Row(s.messages, t+1), f.floors, alpha, f.pairs, f.pairsTransposed)
		scale = 1 / sum
	}
}

// runBackward fills the marginals and the ratios. It returns false if messageFloor has a non-negligible effect on them.
func (s *ForwardBackward) runBackward() bool {
	l, f := s.lattice, s.factors
	computeRow := func(t int, beta []float32, sum float32) (marginalSum, ratioSum float32) {
		divisors := l.Row(s.messages, t)
		if t == 0 {
			divisors = f.floors // the start factors may be 0, and the ratios of token 0 are unused
		}
		return asm.ComputeMarginals(l.Row(s.marginals, t), l.Row(s.ratios, t), l.Row(l.Alpha, t)[:l.TagCount], beta, divisors, 1/sum)
	}
	beta := f.end
	sum, _ := computeRow(l.Length-1, beta, 1)
	if !(sum >= 1/maxRatio) {
		return false
	}
	for t := l.Length - 1; ; t-- {
		// Each row has the same sum as the following one. Dividing by that sum keeps rounding errors from accumulating.
		var ratioSum float32
		sum, ratioSum = computeRow(t, beta, sum)
		if t == 0 {
			return true
		}
		if !(ratioSum <= maxRatio) {
			return false
		}
		beta = s.beta
		f.multiplyVector(beta, f.zeros, l.Row(s.ratios, t), f.pairsTransposed, f.pairs)
	}
}

// computeEdgeWeight returns Alpha[t][i] times the factor of transition i → j, on the scale of the messages of token t+1.
func (s *ForwardBackward) computeEdgeWeight(t, i, j int) float64 {
	l := s.lattice
	return float64(l.Alpha[t*l.Stride+i]) * float64(s.factors.pairs[i*l.Stride+j])
}
