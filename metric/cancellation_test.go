package metric

import (
	"context"
	"errors"
	"math"
	"testing"

	"github.com/hinge/hinge/internal/modeltest"
)

func TestEveryCancellationPointGivesReportedModelOrError(t *testing.T) {
	x, labels := makeNoisyClasses(1, 64, 8)
	validationX, validationLabels := makeNoisyClasses(2, 64, 8)
	opts := Options{Dim: 4, BatchSize: 16, Epochs: 10, Validation: &Validation{X: validationX, Labels: validationLabels}}
	cancelledModelCount := 0
	modeltest.ForEachCancellationPoint(t, func(ctx context.Context, point int) {
		m, result, err := Train(ctx, x, labels, opts)
		if err != nil {
			if !errors.Is(err, context.Canceled) || m != nil || cancelledModelCount > 0 {
				t.Errorf("point %d: got error %v after %d cancelled runs returned a model", point, err, cancelledModelCount)
			}
			return
		}
		if result.Cancelled {
			cancelledModelCount++
		}
		actual := mustScoreRetrieval(t, mustProject(t, m, validationX), validationLabels).MAPAtR
		if !(math.Abs(actual-result.After.MAPAtR) < 1e-3) || result.After.MAPAtR < result.Checks[0].MAPAtR {
			t.Errorf("point %d: the model has MAP@R %v, and the result is %+v", point, actual, result)
		}
	})
	if cancelledModelCount == 0 {
		t.Error("no cancelled run returned a model")
	}
}
