package smooth

import (
	"github.com/hinge/hinge/asm"
	"github.com/hinge/hinge/internal/matrix"
	"github.com/hinge/hinge/internal/solver"
)

// iterate is the state of the proximal-point method. v is (w − (1 − θ)·center)/θ.
type iterate struct {
	stepController
	// w is the vector that the coordinate steps score with and update, and previous its value at the end of the last pass.
	w, center, previous []float32
}

func newIterate(dim int) iterate {
	return iterate{w: matrix.AllocateVector(dim), center: matrix.AllocateVector(dim), previous: matrix.AllocateVector(dim)}
}

// takeProximalStep ends a pass: it moves the proximal centre, and returns an estimate of the bounds at it.previous.
func (it *iterate) takeProximalStep(pass passStats) solver.Bounds {
	oldTheta := it.theta
	momentum := it.updateTheta(pass)
	// These are ‖v‖², ‖w − center‖² and (w − center)·(w − previous).
	var squaredNorm, squaredDistance, alignment float64
	for start := 0; start < len(it.w); start += matrix.MaxValuesPerCall / 4 {
		chunk := it.w[start:min(start+matrix.MaxValuesPerCall/4, len(it.w))]
		chunkNorm, chunkDistance, chunkAlignment := asm.UpdateProximalCenter(chunk, it.center[start:], it.previous[start:],
			float32(1/oldTheta), float32(it.theta/oldTheta), float32(it.theta), float32(momentum))
		squaredNorm += float64(chunkNorm)
		squaredDistance += float64(chunkDistance)
		alignment += float64(chunkAlignment)
	}
	// The duality gap is the sum of the examples' gaps plus the proximal residual ½‖w − v‖².
	residualScale := 1/oldTheta - 1
	dual, gap := pass.intercept-squaredNorm/2, pass.gap+residualScale*residualScale*squaredDistance/2
	it.recordPass(gap, alignment < 0)
	return solver.Bounds{Primal: dual + gap, Dual: dual}
}
