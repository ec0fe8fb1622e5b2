package metric

import (
	"math"

	"github.com/hinge/hinge/internal/matrix"
	"github.com/hinge/hinge/internal/vector"
)

// Adam's default hyperparameters (Kingma and Ba, 2015).
const (
	beta1   = 0.9
	beta2   = 0.999
	epsilon = 1e-8
)

// The weights are added to a polynomial-decay average every averageInterval updates. The t-th snapshot has a coefficient
// about proportional to t^(averagePower−1). That reduces noise as learning-rate decay would, without a fixed step count.
const (
	averageInterval = 8
	averagePower    = 8
)

// adam is the optimizer state. Its matrices have the shapes of the head's layers.
type adam struct {
	updateCount                        int
	firstMoment, secondMoment, average layers
	// The learning rates and epsilon of the current update, which include the bias correction of the moments.
	stepRates   [3]float32
	stepEpsilon float32
}

func newAdam(h *head) adam {
	return adam{firstMoment: h.newZeroLayers(), secondMoment: h.newZeroLayers(), average: h.newZeroLayers()}
}

// beginUpdate increments updateCount and computes the bias-corrected learning rate of each layer.
func (a *adam) beginUpdate(rates [3]float64) {
	a.updateCount++
	t := float64(a.updateCount)
	biasCorrection := math.Sqrt(1 - math.Pow(beta2, t))
	for l, rate := range rates {
		a.stepRates[l] = float32(rate * biasCorrection / (1 - math.Pow(beta1, t)))
	}
	a.stepEpsilon = float32(epsilon * biasCorrection)
}

// updateRows applies the gradient g to the g.Rows rows of layer l that start at firstRow. It includes the row padding,
// which is zero, and runs in chunks so that the average reads the new weights from the cache.
func (a *adam) updateRows(l int, weights matrix.Matrix, firstRow int, g matrix.Matrix) {
	start := firstRow * weights.Stride
	for offset, size := 0, g.Rows*g.Stride; offset < size; offset += matrix.MaxValuesPerCall {
		w := weights.Data[start+offset:][:min(matrix.MaxValuesPerCall, size-offset)]
		vector.ApplyAdamStep(w, a.firstMoment[l].Data[start+offset:], a.secondMoment[l].Data[start+offset:], g.Data[offset:],
			1-beta1, 1-beta2, a.stepRates[l], a.stepEpsilon)
		if a.updateCount%averageInterval == 0 {
			vector.InterpolateLinear(a.average[l].Data[start+offset:], w, a.computeAveragingRate())
		}
	}
}

// computeAveragingRate returns the coefficient with which the current weights are interpolated into the average.
func (a *adam) computeAveragingRate() float32 {
	return averagePower / float32(matrix.CeilDiv(a.updateCount, averageInterval)+averagePower-1)
}

// computeAveragedHead returns a copy of h with the averaged weights, including the current ones.
func (a *adam) computeAveragedHead(h *head) head {
	averagedHead := h.cloneWithWeights(a.average)
	if a.updateCount%averageInterval != 0 {
		for l, layer := range averagedHead.layers {
			vector.InterpolateLinear(layer.Data, h.layers[l].Data[:layer.Rows*layer.Stride], a.computeAveragingRate())
		}
	}
	return averagedHead
}
