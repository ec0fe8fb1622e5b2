package hinge

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"sync"

	"github.com/hinge/hinge/internal/lifted"
	"github.com/hinge/hinge/internal/matrix"
	"github.com/hinge/hinge/kernels"
)

var (
	// ErrNoPositivePair means that no two rows have the same label. It is returned with loss 0 and a zeroed gradient.
	ErrNoPositivePair = lifted.ErrNoPositivePair
	// ErrNoNegative means that all rows have the same label. It is returned with loss 0 and a zeroed gradient.
	ErrNoNegative = lifted.ErrNoNegative
	// ErrNotFinite is kernels.ErrNotFinite. It is wrapped by the error that names a row with a NaN or an infinity.
	ErrNotFinite = kernels.ErrNotFinite
	// ErrPair is wrapped by the error that names an invalid pair in Batch.Pairs.
	ErrPair = lifted.ErrPair
)

// Form selects a variant of the lifted loss. Below, D is the Euclidean distance times the scale, α the margin, P the unordered
// positive pairs, and N(i) the negatives of row i.
type Form int

const (
	// Smooth is Σ_P max(0, J)²/(2|P|) with J = D_ij + log(Σ_{k∈N(i)} e^(α−D_ik) + Σ_{l∈N(j)} e^(α−D_jl)):
	// equation 4 of Song, Xiang, Jegelka and Savarese.
	Smooth Form = iota
	// HardMax replaces the logarithm by the largest α − D over those negatives: their equation 3.
	HardMax
	// Generalized is the form of Hermans, Beyer and Leibe: the mean, over the rows that have both positives and
	// negatives, of max(0, log Σ_positives e^D + log Σ_negatives e^(α−D)).
	Generalized
)

var formNames = []string{Smooth: "smooth", HardMax: "hardmax", Generalized: "generalized"}

func (f Form) checkRange() error {
	if f < Smooth || f > Generalized {
		return fmt.Errorf("unknown form %d", int(f))
	}
	return nil
}

// String returns smooth, hardmax or generalized.
func (f Form) String() string {
	if f.checkRange() != nil {
		return fmt.Sprintf("Form(%d)", int(f))
	}
	return formNames[f]
}

// MarshalText returns the name that String does.
func (f Form) MarshalText() ([]byte, error) { return []byte(f.String()), f.checkRange() }

// UnmarshalText parses a name that String returns, ignoring case.
func (f *Form) UnmarshalText(text []byte) error {
	i := slices.Index(formNames, strings.ToLower(string(text)))
	if i < 0 {
		return fmt.Errorf("unknown form %q: expected one of %s", text, strings.Join(formNames, ", "))
	}
	*f = Form(i)
	return nil
}

// Lifted is the lifted structured loss on a batch of embeddings. Its methods are safe for concurrent use,
// do not allocate after warm-up, and take O(n²·d) time for any labels.
//
// Against float64, the loss is within 1e-5·max(1, loss) and the gradient within 1e-4 in relative Frobenius
// norm; both bounds grow in proportion once scaled distances exceed a few hundred. A pair at distance 0 adds no gradient.
type Lifted struct {
	Margin float64
	Form   Form
	// Normalize scales each row to unit norm first; the gradient is for the rows as given. A zero row stays zero,
	// and rows that are then within 1e-12 of each other count as equal.
	Normalize bool
	// Scale multiplies every distance, and 0 means 1. Unit rows need about 10: their distances are at most 2,
	// so at scale 1 the logarithm exceeds any margin and every hinge stays active.
	Scale float64
}

func (l Lifted) checkParameters() error {
	switch {
	case !(math.Abs(l.Margin) <= math.MaxFloat32):
		return fmt.Errorf("margin %g is %w in float32", l.Margin, ErrNotFinite)
	case !(math.Abs(l.Scale) <= math.MaxFloat32):
		return fmt.Errorf("scale %g is %w in float32", l.Scale, ErrNotFinite)
	case l.Scale < 0:
		return fmt.Errorf("scale %g is negative", l.Scale)
	}
	return l.Form.checkRange()
}

// LiftedResult holds the loss and the number of its terms.
type LiftedResult struct {
	Loss float64
	// Pairs counts the positive pairs, and Active those whose hinge is above 0. For Generalized they count rows.
	Pairs, Active int64
}

// LiftedOptions controls how a call is executed. The zero value runs it on the calling goroutine with pooled scratch.
type LiftedOptions struct {
	// Workers is the maximum number of goroutines, including the caller's. The result has the same bits for any value.
	Workers int
	// Workspace, if not nil, replaces the pooled scratch, which the garbage collector may free.
	Workspace *LiftedWorkspace
	// Progress, if not nil, is called on the calling goroutine with the fraction of the work that is done.
	Progress func(done float64)
}

// LiftedWorkspace is scratch memory for one call at a time: two to four times the size of the rows, and at most 48 MiB of
// distances. It shrinks after many calls that need far less. The zero value is ready to use; do not copy it after first use.
type LiftedWorkspace struct{ evaluator lifted.Evaluator }

var liftedWorkspaces = sync.Pool{New: func() any { return new(LiftedWorkspace) }}

// Loss returns the loss of the rows of z. Rows with equal labels are positive pairs, and all others negative.
func (l Lifted) Loss(z kernels.Matrix, labels []int) (LiftedResult, error) {
	return l.Evaluate(context.Background(), kernels.Matrix{}, Batch{Z: z, Labels: labels}, LiftedOptions{})
}

// LossGrad is Loss that also writes the gradient to grad, which must have the shape of z and must not overlap it.
func (l Lifted) LossGrad(grad, z kernels.Matrix, labels []int) (LiftedResult, error) {
	if err := matrix.Matrix(grad).CheckOutput("grad", z.Rows, z.Cols); err != nil {
		return LiftedResult{}, err
	}
	return l.Evaluate(context.Background(), grad, Batch{Z: z, Labels: labels}, LiftedOptions{})
}

// Evaluate is LossGrad for any Batch, with options. If grad is the zero Matrix, only the loss is computed.
// Once ctx is cancelled it returns ctx.Err() within about a millisecond, and the contents of grad are unspecified.
func (l Lifted) Evaluate(ctx context.Context, grad kernels.Matrix, batch Batch, opts LiftedOptions) (LiftedResult, error) {
	if err := l.checkParameters(); err != nil {
		return LiftedResult{}, err
	}
	out := matrix.Matrix(grad)
	in, err := batch.buildInput(out)
	if err != nil {
		return LiftedResult{}, err
	}
	w := opts.Workspace
	if w == nil {
		w = liftedWorkspaces.Get().(*LiftedWorkspace)
		defer liftedWorkspaces.Put(w)
	}
	loss := lifted.Loss{Margin: l.Margin, Scale: cmp.Or(l.Scale, 1), Form: lifted.Form(l.Form), Normalize: l.Normalize}
	result, err := w.evaluator.Evaluate(ctx, loss, out, &in, opts.Workers, opts.Progress)
	if errors.Is(err, ErrNoPositivePair) || errors.Is(err, ErrNoNegative) {
		out.Fill(0)
	}
	return LiftedResult(result), err
}
