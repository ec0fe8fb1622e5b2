package solver

import (
	"github.com/hinge/hinge/internal/matrix"
	"github.com/hinge/hinge/internal/vector"
)

// averagingFactor sets the window of iterate.mean: about the last 1/averagingFactor of the passes.
const averagingFactor = 8

// Workspace holds the weight-sized buffers that a solver needs only during Solve. The zero value is ready to use.
type Workspace struct{ w, anchor, mean []float32 }

// Release empties the workspace, and lets later vectors reuse its memory.
func (workspace *Workspace) Release() {
	matrix.ReleaseVectors(workspace.w, workspace.anchor, workspace.mean)
	*workspace = Workspace{}
}

// iterate is the state of the proximal-point method.
type iterate struct {
	stepController
	// w is the vector that the coordinate steps score with and update, and anchor is the proximal centre's term in it, (1 − θ)·z.
	// So v = (w − anchor)/θ, with the rounding error of the updates of w since v was last rebuilt.
	w, anchor []float32
	// mean is a moving average of w. Its objective is far lower than that of any single iterate.
	mean []float32
	// loss is Σ α Δ.
	loss float64
	// highDimensional reports that there are more weights than feature values in the data. Examples are then almost independent,
	// so θ starts at 1, and mean aliases w because averaging would not be worth its memory.
	highDimensional bool
}

func (it *iterate) attachWorkspace(workspace *Workspace, dim int) {
	if len(workspace.w) != dim {
		workspace.Release()
		workspace.w, workspace.anchor = matrix.AllocateVector(dim), matrix.AllocateVector(dim)
	}
	it.w, it.anchor, it.mean = workspace.w, workspace.anchor, workspace.w
	if !it.highDimensional {
		if workspace.mean == nil {
			workspace.mean = matrix.AllocateVector(dim)
		}
		it.mean = workspace.mean
	}
}

// restartAt resets the moving average and the step-size controller, and sets the proximal centre to z. it.anchor must hold v.
func (it *iterate) restartAt(z []float32) {
	matrix.Copy(it.mean, z)
	vector.ScaleRow(it.w, z, 1-it.theta)
	vector.AddScaled(it.w, it.anchor, float32(it.theta))
	it.recomputeAnchor()
	it.resetHistory()
}

// recomputeAnchor replaces it.anchor, which must hold v, by w − θ·v.
func (it *iterate) recomputeAnchor() {
	for start := 0; start < len(it.w); start += matrix.MaxValuesPerCall {
		end := min(start+matrix.MaxValuesPerCall, len(it.w))
		vector.ScaleRow(it.anchor[start:end], it.anchor[start:end], -it.theta)
		vector.AddScaled(it.anchor[start:end], it.w[start:end], 1)
	}
}

// takeProximalStep ends a pass: it moves the proximal centre to w, and returns an estimate of the bounds at w.
func (it *iterate) takeProximalStep(pass passStats) Bounds {
	inverseTheta := float32(1 / it.theta)
	it.theta = it.nextTheta
	averagingRate := averagingFactor / float32(averagingFactor+it.stallDetector.passCount)
	squaredNorm, squaredResidual := vector.ApplyProximalStep(it.w, it.anchor, it.mean, inverseTheta, float32(it.theta*it.relaxation), float32(it.theta), averagingRate)

	it.loss += pass.lossDelta
	dual := it.loss - squaredNorm/2
	it.recordPass(squaredResidual/2, pass.getEffectiveGap(), it.loss)
	return Bounds{Primal: dual + squaredResidual/2 + pass.gap, Dual: dual}
}
