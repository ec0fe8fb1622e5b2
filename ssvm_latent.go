package hinge

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"sync"

	"github.com/hinge/hinge/internal/parallel"
	"github.com/hinge/hinge/internal/solver"
	"github.com/hinge/hinge/kernels"
)

// ErrDegenerate is wrapped by TrainLatent's error when no restart reached a lower objective than w = 0.
var ErrDegenerate = errors.New("training learnt nothing")

// MaxRestarts limits LatentOptions.Restarts.
const MaxRestarts = 10_000

// LatentProblem is a structural SVM's training problem in which each output has a latent variable h.
// Y holds both y and h, and Δ may depend on the predicted h.
type LatentProblem[Y any] interface {
	Structure[Y]
	// Start returns (y_i, h) for every example, with an initial value of h. Restarts count from 0.
	// The initial values determine the result: if they are independent of x, the first round's solution is often w = 0.
	Start(rng *rand.Rand, restart int) []Y
	// Complete returns (y_i, h) for the h that maximises w·Φ(x_i, y_i, h).
	Complete(w []float32, i int, reuse Y) Y
}

// LatentOptions are the settings of latent training. The zero value is ready to use.
// TrainOptions.Start, if set, replaces the problem's Start in restart 0: h is completed from those weights.
type LatentOptions struct {
	TrainOptions
	// Restarts is the number of initialisations. The result is the one with the lowest objective. The default is 1.
	Restarts int
	// MaxRounds limits the CCCP rounds of each restart. The default is 100.
	MaxRounds int
	// Round is called after each round, never concurrently with itself or Progress.
	Round func(LatentRound)
}

// LatentRound is the state after a CCCP round: the convex subproblem was solved, and h was completed again.
type LatentRound struct {
	// Restart and Round count from 0.
	Restart, Round int
	// Objective is the non-convex objective at Weights. It is non-increasing from round to round.
	Objective float64
	// Certificate belongs to the round's convex problem.
	Certificate
	// Weights are valid only during the call.
	Weights []float32
}

// LatentResult is the result of the best restart. Its Certificate belongs to the last round's convex problem,
// and does not bound other local minima.
type LatentResult struct {
	TrainResult
	// Objective is the non-convex objective at Weights.
	Objective float64
	// Restart is the index of the best restart, and Rounds the number of rounds that it ran.
	Restart, Rounds int
}

// TrainLatent finds a local minimum of
//
//	½‖w‖² + C Σ_i ( max_{y,h} [Δ(y_i, y, h) + w·Φ(x_i, y, h)] − max_h w·Φ(x_i, y_i, h) )
//
// by the concave-convex procedure (CCCP). It has converged when a round that was solved to Tol lowers the objective
// by a fraction of at most Tol. Cancellation and the limits are reported as by Train.
func TrainLatent[Y any](ctx context.Context, p LatentProblem[Y], opts LatentOptions) (LatentResult, error) {
	var err error
	opts.TrainOptions, err = opts.resolveDefaults(p.Size())
	if err != nil {
		return LatentResult{}, err
	}
	if opts.Loss == Logistic {
		return LatentResult{}, errNoLogisticForm
	}
	if opts.Restarts < 0 || opts.Restarts > MaxRestarts || opts.MaxRounds < 0 {
		return LatentResult{}, fmt.Errorf("%w: %d restarts and %d rounds: neither may be negative, and the limit is %d restarts",
			kernels.ErrShape, opts.Restarts, opts.MaxRounds, MaxRestarts)
	}
	restarts := cmp.Or(opts.Restarts, 1)
	concurrentRestarts := min(opts.Workers, restarts)
	opts.Workers /= concurrentRestarts
	opts.MaxRounds = cmp.Or(opts.MaxRounds, 100)

	t := latentTrainer[Y]{problem: p, opts: opts, exactness: getExactness(p), errs: make([]error, restarts)}
	// Restart 0 runs even if ctx is cancelled, so that there are weights to return.
	_ = parallel.Run(context.WithoutCancel(ctx), concurrentRestarts, restarts, parallel.JobFunc(func(_, restart int) {
		t.errs[restart] = ctx.Err()
		if t.errs[restart] == nil || restart == 0 {
			t.errs[restart] = t.runCCCP(ctx, restart)
		}
	}))
	return t.getBestResult(ctx)
}

type latentTrainer[Y any] struct {
	problem   LatentProblem[Y]
	opts      LatentOptions
	exactness exactness
	// errs holds each restart's error.
	errs []error

	// mutex guards the callbacks and the fields below.
	mutex     sync.Mutex
	best      *LatentResult
	cancelled bool
}

// recordResult records a finished restart. Ties go to the lower restart index, regardless of completion order.
func (t *latentTrainer[Y]) recordResult(result LatentResult) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	t.cancelled = t.cancelled || result.Stop == Cancelled
	if t.best == nil || cmp.Or(cmp.Compare(result.Objective, t.best.Objective), result.Restart-t.best.Restart) < 0 {
		t.best = &result
	}
}

// getBestResult returns the best result, ignoring restarts that were degenerate or never began.
func (t *latentTrainer[Y]) getBestResult(ctx context.Context) (LatentResult, error) {
	for _, err := range t.errs {
		switch {
		case err == nil, errors.Is(err, ErrDegenerate):
		case errors.Is(err, ctx.Err()):
			t.cancelled = true
		default:
			return LatentResult{}, err
		}
	}
	if t.best == nil {
		return LatentResult{}, t.errs[0]
	}
	best := *t.best
	best.Objective, best.Stop = t.exactness.adjustObjective(best.Objective), t.exactness.adjustStop(best.Stop)
	if t.cancelled {
		best.Stop = Cancelled
	}
	return best, nil
}

const (
	// firstRoundTol is loose, because early rounds only have to improve h.
	firstRoundTol = 0.03
	// tolPerDecrease is the ratio of each later round's tolerance to the last relative decrease of the objective.
	tolPerDecrease = 0.3
	// degenerateGain is the relative improvement over w = 0 that rounding error alone might give.
	degenerateGain = 1e-6
)

// runCCCP runs one restart, and records its result.
func (t *latentTrainer[Y]) runCCCP(ctx context.Context, restart int) error {
	s, err := t.initializeSolver(restart)
	if err != nil {
		return err
	}
	result := LatentResult{Objective: math.Inf(1), Restart: restart}
	criteria := solver.StopCriteria{Tol: max(firstRoundTol, t.opts.Tol), MaxPasses: t.opts.MaxPasses, Report: t.newProgressCallback(s, &result)}
	var workspace solver.Workspace
	defer workspace.Release()
	converged := false
	for result.Rounds < t.opts.MaxRounds {
		bounds, err := s.Solve(ctx, criteria, &workspace)
		if err != nil {
			return err
		}
		objective, err := s.CompleteLatent(ctx)
		if err != nil {
			return err
		}
		decrease := solver.Bounds{Primal: result.Objective, Dual: objective}.Gap()
		result.Certificate, result.Objective = t.exactness.makeCertificate(bounds), objective
		if ctx.Err() != nil {
			break
		}
		t.reportRound(result, s.Weights())
		result.Rounds++
		if decrease <= t.opts.Tol && criteria.Tol == t.opts.Tol {
			converged = bounds.IsWithin(criteria.Tol)
			break
		}
		criteria.Tol = max(t.opts.Tol, min(criteria.Tol, max(tolPerDecrease*decrease, criteria.Tol/4)))
	}
	result.Weights, result.C, result.Passes = s.Weights(), t.opts.C, s.Passes()
	result.Stop = getStopReason(ctx, converged)

	objectiveAtZero, err := s.ObjectiveAtZero(ctx)
	if err != nil {
		return err
	}
	if ctx.Err() == nil && objectiveAtZero > 0 && result.Objective >= objectiveAtZero*(1-degenerateGain) {
		return fmt.Errorf("%w: the objective is no lower than at w = 0; try a start that depends on the data, more restarts or a larger C", ErrDegenerate)
	}
	t.recordResult(result)
	return nil
}

// initializeSolver returns a solver whose ground truths hold the restart's initial latent values.
func (t *latentTrainer[Y]) initializeSolver(restart int) (*solver.Solver, error) {
	examples, _ := t.problem.Size()
	opts := t.opts.TrainOptions
	var truths []Y
	if restart == 0 && opts.Start != nil {
		truths = make([]Y, examples)
		for i := range truths {
			truths[i] = t.problem.Complete(opts.Start, i, truths[i])
		}
	} else {
		opts.Start = nil
		truths = t.problem.Start(rand.New(rand.NewPCG(opts.Seed, uint64(restart))), restart)
	}
	if len(truths) != examples {
		return nil, fmt.Errorf("%w: Start returned %d outputs for %d examples", kernels.ErrShape, len(truths), examples)
	}
	return newSolver(t.problem, truths, opts)
}

func (t *latentTrainer[Y]) newProgressCallback(s *solver.Solver, state *LatentResult) func(solver.Bounds) {
	if t.opts.Progress == nil {
		return nil
	}
	return func(b solver.Bounds) {
		t.mutex.Lock()
		defer t.mutex.Unlock()
		t.opts.Progress(Progress{Certificate: t.exactness.makeCertificate(b), Passes: s.Passes(), Restart: state.Restart, Round: state.Rounds})
	}
}

func (t *latentTrainer[Y]) reportRound(state LatentResult, weights []float32) {
	if t.opts.Round == nil {
		return
	}
	t.mutex.Lock()
	defer t.mutex.Unlock()
	t.opts.Round(LatentRound{Restart: state.Restart, Round: state.Rounds, Objective: t.exactness.adjustObjective(state.Objective), Certificate: state.Certificate, Weights: weights})
}
