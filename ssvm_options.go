package hinge

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"

	"github.com/hinge/hinge/internal/matrix"
	"github.com/hinge/hinge/internal/solver"
	"github.com/hinge/hinge/kernels"
)

// TrainOptions are the settings of a structural SVM's training. The zero value is ready to use.
type TrainOptions struct {
	// Loss, if set, is never overridden. Logistic needs a LogisticProblem, such as the multiclass and chain models have.
	Loss Loss
	// C multiplies the sum, not the mean, of the examples' slacks. The default is 1.
	C float64
	// Cs, instead of C, lists values to select from on held-out examples. It is for Tune and the built-in models.
	Cs []float64
	// Folds is the number of cross-validation folds for selecting C. By default there are up to 5,
	// and a large data set has one, taken from a sample. It is for Tune and the built-in models.
	Folds int
	// Tol is the relative duality gap (primal − dual) / primal at which training stops. The default is 0.001.
	Tol float64
	// MaxPasses limits the solver's passes over the examples, most of which skip the examples that have converged.
	// The default is 10,000. In latent training it applies to each round.
	MaxPasses int
	// Seed determines the order in which examples are visited, and the initial latent values.
	Seed uint64
	// Workers is the number of goroutines for full oracle passes and restarts. 1 or less means only the calling goroutine.
	// The result does not depend on it.
	Workers int
	// ExampleWeights multiply C for each example. Nil means 1 for all.
	ExampleWeights []float64
	// Start holds weights for a warm start, such as an earlier result's.
	Start []float32
	// Progress is called after each full oracle pass, never concurrently.
	Progress func(Progress)

	// path is set in Tune's trials.
	path *path
}

// resolveDefaults validates the options and fills in their defaults.
func (o TrainOptions) resolveDefaults(examples, dim int) (TrainOptions, error) {
	switch {
	case o.Loss.checkRange() != nil:
		return o, o.Loss.checkRange()
	case examples <= 0:
		return o, fmt.Errorf("%w: there are no examples to train on", kernels.ErrShape)
	case dim < 0:
		return o, fmt.Errorf("%w: the problem has %d features", kernels.ErrShape, dim)
	case !isNonNegative(o.C):
		return o, newInvalidNumberError("the cost C", o.C)
	case !isNonNegative(o.Tol):
		return o, newInvalidNumberError("the tolerance", o.Tol)
	case len(o.Cs) > 0 || o.Folds != 0:
		return o, errors.New("this trainer takes one C: pass Cs and Folds to Tune")
	case o.MaxPasses < 0:
		return o, fmt.Errorf("%w: the limit of %d passes is negative", kernels.ErrShape, o.MaxPasses)
	case o.ExampleWeights != nil && len(o.ExampleWeights) != examples:
		return o, fmt.Errorf("%w: %d example weights for %d examples", kernels.ErrShape, len(o.ExampleWeights), examples)
	case o.Start != nil && len(o.Start) != dim:
		return o, fmt.Errorf("%w: %d starting weights for %d features", kernels.ErrShape, len(o.Start), dim)
	}
	for i, weight := range o.ExampleWeights {
		if !isNonNegative(weight) {
			return o, newInvalidNumberError(fmt.Sprintf("the weight of example %d", i), weight)
		}
	}
	if j := matrix.FindNonFinite(o.Start); j >= 0 {
		return o, newInvalidNumberError(fmt.Sprintf("starting weight %d", j), float64(o.Start[j]))
	}
	o.C = cmp.Or(o.C, 1)
	o.Tol = cmp.Or(o.Tol, 1e-3)
	o.MaxPasses = cmp.Or(o.MaxPasses, 10_000)
	o.Workers = max(o.Workers, 1)
	return o, nil
}

func isNonNegative(x float64) bool { return x >= 0 && !math.IsInf(x, 1) }

func newInvalidNumberError(name string, x float64) error {
	if !matrix.IsFinite(x) {
		return fmt.Errorf("%s is %v, which is %w", name, x, kernels.ErrNotFinite)
	}
	return fmt.Errorf("%s is %v, expected a positive number", name, x)
}

// Certificate brackets the optimum of a convex problem: Dual ≤ optimum ≤ Primal.
type Certificate struct {
	// Primal is the objective at the weights, from a full oracle pass.
	// It is +Inf if training was cancelled before the first such pass ended, if the oracle is inexact,
	// or if Choice.SelectResult returned a trial's model.
	Primal float64
	// Dual is the dual objective at a feasible point.
	Dual float64
}

// Gap returns the relative duality gap (Primal − Dual) / Primal.
func (c Certificate) Gap() float64 { return solver.Bounds(c).Gap() }

// Progress is the state of training after a full oracle pass.
type Progress struct {
	// Certificate holds the best bounds so far. In latent training it belongs to the current round's convex problem.
	Certificate
	// Passes counts the solver's passes so far.
	Passes int
	// Restart and Round count from 0, and are always 0 in convex training.
	Restart, Round int
}

// TrainResult is the outcome of training.
type TrainResult struct {
	// Weights are those with the lowest objective that was evaluated.
	Weights []float32
	Certificate
	// C is the value that was used.
	C      float64
	Passes int
	Stop   Stop
	// Tuning is set by Choice.SelectResult, and so by the built-in models, if C was selected automatically.
	Tuning *Tuning
}

// Stop is the reason that training ended.
type Stop int

// The reasons to stop.
const (
	// Converged means that the tolerance was reached.
	Converged Stop = iota + 1
	// NotConverged means that the limit on passes or rounds was reached first.
	NotConverged
	// Cancelled means that the context was cancelled first.
	Cancelled
	// Unproven means that the tolerance was reached with an inexact oracle. An exact one might find further violations.
	Unproven
)

func (s Stop) String() string {
	switch s {
	case Converged:
		return "converged"
	case NotConverged:
		return "not converged"
	case Cancelled:
		return "cancelled"
	case Unproven:
		return "unproven"
	}
	return fmt.Sprintf("Stop(%d)", int(s))
}

func getStopReason(ctx context.Context, converged bool) Stop {
	switch {
	case converged:
		return Converged
	case ctx.Err() != nil:
		return Cancelled
	}
	return NotConverged
}
