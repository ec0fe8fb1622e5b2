package hinge

import (
	"context"
	"math"

	"github.com/hinge/hinge/internal/solver"
)

// Structure is the interface common to convex and latent problems: a training set, whose examples are identified by their
// index i, and a model of their outputs Y. In a latent problem, Y holds both the label and the latent variable.
//
// A method that takes reuse may overwrite and return its memory. reuse is the zero Y or an earlier result
// that is no longer needed. A result must not alias memory that is modified later.
// No method may retain or modify w. With more than one worker, methods are called concurrently.
type Structure[Y any] interface {
	// Size returns the number of examples and the length of Φ.
	Size() (examples, dim int)
	// Features adds Φ(x_i, y) to phi.
	Features(phi *Features, i int, y Y)
	// Loss returns Δ(y_i, y), which is never negative, and 0 for the ground truth.
	Loss(i int, y Y) float64
	// Predict returns the y that maximises w·Φ(x_i, y).
	Predict(w []float32, i int, reuse Y) Y
	// MostViolated is the separation oracle (loss-augmented inference). It returns the y that maximises Δ(y_i, y) + w·Φ(x_i, y),
	// which may be the ground truth. With a Stepper, the certificate falls back to this method if the Stepper's scores are too imprecise.
	MostViolated(w []float32, i int, reuse Y) Y
}

// Problem is a structural SVM's training problem. Package hingetest checks one against enumeration.
type Problem[Y any] interface {
	Structure[Y]
	// Truth returns the ground truth y_i. The trainer never modifies it.
	Truth(i int) Y
}

// Approximate is a Structure whose MostViolated or Complete may miss the maximum, as a beam search does.
// The dual is still a lower bound on the optimum, but the objective at the weights is unknown. So every
// Primal and latent Objective is +Inf, and training that would have converged ends as Unproven.
type Approximate interface {
	// Inexact reports whether inference may miss the maximum.
	Inexact() bool
}

// Accelerated is a Structure that supplies its own Stepper. It is optional: the default Stepper
// is built on Features. The certificate is computed through Features in both cases.
type Accelerated[Y any] interface {
	// NewStepper is called once for each goroutine.
	NewStepper() Stepper[Y]
}

// Stepper provides the operations of a block-coordinate step on one example, and may keep scratch memory between calls.
type Stepper[Y any] interface {
	// Scores sets dst[k] to w·Φ(x_i, ys[k]).
	Scores(dst []float64, w []float32, i int, ys []Y)
	// MostViolated is Structure.MostViolated, and also returns Δ(y_i, y) + w·Φ(x_i, y).
	// It always follows Scores for the same w and i, and so may reuse and overwrite that call's intermediate results.
	MostViolated(w []float32, i int, reuse Y) (y Y, value float64)
	// Distances sets dst[k] to ‖Φ(x_i, y) − Φ(x_i, ys[k])‖².
	Distances(dst []float64, i int, y Y, ys []Y)
	// Update adds steps[k]·Φ(x_i, ys[k]) to w for every k. The steps sum to zero, and many are zero.
	Update(w []float32, i int, ys []Y, steps []float64)
}

// Ranker is a Stepper that can cheaply enumerate further violated outputs after MostViolated. Where an example has many
// nonzero dual variables, as with hundreds of classes, the solver then needs far fewer passes to build its working set.
type Ranker[Y any] interface {
	// NextViolated returns the best output not yet returned since Scores, and its Δ + w·Φ,
	// or the value −Inf if there is none. It may skip any outputs: only speed depends on it.
	NextViolated(i int, reuse Y) (y Y, value float64)
}

// Prefetcher is a Stepper that is notified of the next example and its working set. Examples are visited in random order,
// so prefetching their data can save much of a step's time.
type Prefetcher[Y any] interface {
	Prefetch(i int, ys []Y)
}

// Train minimises
//
//	½‖w‖² + C Σ_i ( max_y [Δ(y_i, y) + w·Φ(x_i, y)] − w·Φ(x_i, y_i) )
//
// Cancellation and the pass limit are not errors: the result then holds the best weights so far,
// and its Stop gives the reason that training ended.
func Train[Y any](ctx context.Context, p Problem[Y], opts TrainOptions) (TrainResult, error) {
	if logisticProblem, ok := p.(LogisticProblem); ok && opts.Loss == Logistic {
		return TrainLogistic(ctx, logisticProblem, opts)
	} else if opts.Loss == Logistic {
		return TrainResult{}, errNoLogisticForm
	}
	examples, dim := p.Size()
	opts, err := opts.resolveDefaults(examples, dim)
	if err != nil {
		return TrainResult{}, err
	}
	if opts.path == nil {
		opts.path = &path{memory: new(solver.Workspace)}
		defer opts.path.memory.Release()
	}
	s, err := resumeSolver(p, opts)
	if err != nil {
		return TrainResult{}, err
	}
	oracleExactness := getExactness(p)
	var report func(solver.Bounds)
	if opts.Progress != nil {
		report = func(b solver.Bounds) {
			opts.Progress(Progress{Certificate: oracleExactness.makeCertificate(b), Passes: s.Passes()})
		}
	}
	bounds, err := s.Solve(ctx, solver.StopCriteria{Tol: opts.Tol, MaxPasses: opts.MaxPasses, Report: report}, opts.path.memory)
	if err != nil {
		return TrainResult{}, err
	}
	return TrainResult{
		Weights:     s.Weights(),
		Certificate: oracleExactness.makeCertificate(bounds),
		C:           opts.C,
		Passes:      s.Passes(),
		Stop:        oracleExactness.adjustStop(getStopReason(ctx, bounds.IsWithin(opts.Tol))),
	}, nil
}

// exactness removes from a result the guarantees that need an exact oracle.
type exactness struct{ inexact bool }

func getExactness(problem any) exactness {
	approximate, ok := problem.(Approximate)
	return exactness{inexact: ok && approximate.Inexact()}
}

func (e exactness) adjustObjective(estimate float64) float64 {
	if e.inexact {
		return math.Inf(1)
	}
	return estimate
}

func (e exactness) makeCertificate(b solver.Bounds) Certificate {
	return Certificate{Primal: e.adjustObjective(b.Primal), Dual: b.Dual}
}

func (e exactness) adjustStop(s Stop) Stop {
	if e.inexact && s == Converged {
		return Unproven
	}
	return s
}

// resumeSolver returns the solver of Tune's last trial on this fold, with its costs raised to opts.C, or else a new one.
func resumeSolver[Y any](p Problem[Y], opts TrainOptions) (*solver.Solver, error) {
	foldState := opts.path
	if s := foldState.solver; s != nil {
		s.RaiseCosts(opts.C / foldState.c)
		foldState.c = opts.C
		return s, nil
	}
	examples, _ := p.Size()
	truths := make([]Y, examples)
	for i := range truths {
		truths[i] = p.Truth(i)
	}
	s, err := newSolver(p, truths, opts)
	foldState.solver, foldState.c = s, opts.C
	return s, err
}

func newSolver[Y any](p Structure[Y], truths []Y, opts TrainOptions) (*solver.Solver, error) {
	_, dim := p.Size()
	costs := make([]float64, len(truths))
	for i := range costs {
		costs[i] = opts.C
		if opts.ExampleWeights != nil {
			costs[i] *= opts.ExampleWeights[i]
		}
	}
	config := solver.Config{Costs: costs, Dim: dim, Start: opts.Start, Seed: opts.Seed, Workers: opts.Workers}
	if classes, ok := any(truths).([]int); ok {
		if classifier, ok := p.(interface{ NewScanner() solver.Scanner }); ok {
			return solver.NewScanning(config, classes, classifier.NewScanner)
		}
	}
	return solver.New(config, truths, func() solver.Oracle[Y] { return newOracle(p) })
}
