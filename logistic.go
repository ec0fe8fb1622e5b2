package hinge

import (
	"context"

	"github.com/hinge/hinge/internal/smooth"
	"github.com/hinge/hinge/internal/solver"
)

// LogisticProblem is a log-linear model: the probability of an output y is proportional to exp(w·Φ(x_i, y)).
//
// Outputs decompose into parts, and Φ(x_i, y) is the sum of the features of y's parts. A classifier has a part for
// each class. A tagger has one for each token and tag, and one for each pair of tags, which may occur in y many times.
// Training stores a float32 for every part of every example. With more than one worker, methods are called concurrently.
type LogisticProblem interface {
	// Size returns the number of examples and the length of Φ.
	Size() (examples, dim int)
	// Parts returns the number of parts of example i.
	Parts(i int) int
	// PartFeatures adds one part's features to phi.
	PartFeatures(phi *Features, i, part int)
	// LogLoss takes each part's score, w·features, and returns −log P(y_i). It sets every gradient[part] to the part's
	// expected count under the model minus its count in y_i. It must not modify scores.
	LogLoss(gradient, scores []float32, i int) float64
}

// LogisticAccelerated is a LogisticProblem that supplies its own LogisticStepper. It is optional:
// the default stepper is built on PartFeatures.
type LogisticAccelerated interface {
	// NewLogisticStepper is called once for each goroutine.
	NewLogisticStepper() LogisticStepper
}

// LogisticStepper works on all the parts of one example at a time, and may keep scratch memory between calls.
// If it has a method Prefetch(i int), that is called with the index of the next example.
type LogisticStepper interface {
	// Scores sets dst[part] to w·features for every part.
	Scores(dst, w []float32, i int)
	// LogLoss is LogisticProblem.LogLoss.
	LogLoss(gradient, scores []float32, i int) float64
	// Update adds amounts[part]·features to w for every part.
	Update(w []float32, i int, amounts []float32)
	// SquaredNorm returns the squared norm of the vector that Update would add. An upper bound is valid, but slows training.
	SquaredNorm(i int, amounts []float32) float64
}

// TrainLogistic minimises the smooth form of Train's objective, which is logistic regression for classes
// and a conditional random field for sequences:
//
//	½‖w‖² + C Σ_i ( log Σ_y exp(w·Φ(x_i, y)) − w·Φ(x_i, y_i) )
//
// Its options, result and cancellation behaviour are those of Train, and opts.Loss does not select the objective. The certificate
// is computed from float32 scores, so its relative accuracy is about 1e-6.
func TrainLogistic(ctx context.Context, p LogisticProblem, opts TrainOptions) (TrainResult, error) {
	examples, dim := p.Size()
	opts, err := opts.resolveDefaults(examples, dim)
	if err != nil {
		return TrainResult{}, err
	}
	costs := make([]float64, examples)
	for i := range costs {
		costs[i] = opts.C
		if opts.ExampleWeights != nil {
			costs[i] *= opts.ExampleWeights[i]
		}
	}
	s, err := smooth.New(smooth.Config{
		NewOracle: func() smooth.Oracle {
			if accelerated, ok := p.(LogisticAccelerated); ok {
				return accelerated.NewLogisticStepper()
			}
			return &partStepper{LogisticProblem: p}
		},
		Parts:   p.Parts,
		Costs:   costs,
		Dim:     dim,
		Start:   opts.Start,
		Seed:    opts.Seed,
		Workers: opts.Workers,
	})
	if err != nil {
		return TrainResult{}, err
	}
	criteria := solver.StopCriteria{Tol: opts.Tol, MaxPasses: opts.MaxPasses}
	if opts.Progress != nil {
		criteria.Report = func(b solver.Bounds) { opts.Progress(Progress{Certificate: Certificate(b), Passes: s.Passes()}) }
	}
	bounds, err := s.Solve(ctx, criteria)
	if err != nil {
		return TrainResult{}, err
	}
	stop := getStopReason(ctx, bounds.IsWithin(opts.Tol))
	return TrainResult{Weights: s.Weights(), Certificate: Certificate(bounds), C: opts.C, Passes: s.Passes(), Stop: stop}, nil
}

// partStepper is a LogisticStepper for any LogisticProblem.
type partStepper struct {
	LogisticProblem
	phi Features
	// sum is all zeros between calls.
	sum     []float64
	touched []int
}

func (s *partStepper) Scores(dst, w []float32, i int) {
	for part := range dst {
		s.phi = Features{mode: dotWeights, weights: w}
		s.PartFeatures(&s.phi, i, part)
		dst[part] = float32(s.phi.dot)
	}
}

func (s *partStepper) Update(w []float32, i int, amounts []float32) {
	s.phi = Features{mode: addToWeights, weights: w}
	s.addParts(i, amounts)
}

func (s *partStepper) SquaredNorm(i int, amounts []float32) (squaredNorm float64) {
	if s.sum == nil {
		_, dim := s.Size()
		s.sum = make([]float64, dim)
	}
	s.phi = Features{mode: addAndTrack, sum: s.sum, touched: s.touched[:0]}
	s.addParts(i, amounts)
	s.touched = s.phi.touched
	for _, j := range s.touched {
		squaredNorm += s.sum[j] * s.sum[j]
		s.sum[j] = 0
	}
	return squaredNorm
}

func (s *partStepper) addParts(i int, amounts []float32) {
	for part, amount := range amounts {
		if amount != 0 {
			s.phi.factor = float64(amount)
			s.PartFeatures(&s.phi, i, part)
		}
	}
}
