package hinge_test

import (
	"context"
	"math"
	"reflect"
	"sync"
	"testing"

	"github.com/hinge/hinge"
	"github.com/hinge/hinge/internal/matrix"
	"github.com/hinge/hinge/kernels"
)

// recycledDim is the minimum length of the vectors that matrix.AllocateVector recycles.
const recycledDim = 1 << 18

// paddedProblem is a multiclass problem with unused weights up to dim. It is also a LogisticProblem, with a part for each class.
type paddedProblem struct {
	classes
	dim int
}

func (p paddedProblem) Size() (examples, dim int)                     { return len(p.y), p.dim }
func (p paddedProblem) Parts(int) int                                 { return p.count }
func (p paddedProblem) PartFeatures(phi *hinge.Features, i, part int) { p.Features(phi, i, part) }

func (p paddedProblem) LogLoss(gradient, scores []float32, i int) float64 {
	logPartition := kernels.LogSumExp(scores)
	for y, score := range scores {
		gradient[y] = float32(math.Exp(float64(score) - logPartition))
	}
	gradient[p.y[i]]--
	return logPartition - float64(scores[p.y[i]])
}

// poisonReleasedVectors fills the released vectors with NaN, so that a use after release changes a result.
// It fails the test if a vector was released twice.
func poisonReleasedVectors(t *testing.T) {
	const vectorCount = 12 // more than one training holds at a time
	isAllocated := map[*float32]bool{}
	for range vectorCount {
		vector := matrix.AllocateVector(recycledDim)
		if isAllocated[&vector[0]] {
			t.Errorf("the vector at %p was allocated twice", vector)
			continue
		}
		isAllocated[&vector[0]] = true
		matrix.Fill(vector, float32(math.NaN()))
		defer matrix.ReleaseVectors(vector)
	}
}

type paddedTrainer func(context.Context, paddedProblem, hinge.TrainOptions) (hinge.TrainResult, error)

// tuneAndTrain returns the best trial's weights and the final result. It calls onStep at each step of the search and of training.
func tuneAndTrain(t *testing.T, train paddedTrainer, seed uint64, onStep func()) (trialWeights []float32, result hinge.TrainResult) {
	problems := []classes{generateClasses(seed, 12, 3, 3, 3, 0), generateClasses(seed, 12, 3, 3, 2, 0)}
	search := searchOf(1, problems...)
	for v, p := range problems {
		search.Variants[v].Train = func(ctx context.Context, opts hinge.TrainOptions) (hinge.TrainResult, error) {
			defer onStep()
			opts.Progress = func(hinge.Progress) { onStep() }
			return train(ctx, paddedProblem{p, recycledDim}, opts)
		}
	}
	choice, err := hinge.Tune(t.Context(), search, hinge.TrainOptions{Folds: 2, MaxPasses: 2})
	if err == nil {
		result, err = search.Variants[choice.Variant].Train(t.Context(), choice.Options)
	}
	if err == nil {
		result, _, err = choice.SelectResult(t.Context(), result)
	}
	if err != nil {
		t.Errorf("seed %d: %v", seed, err)
	}
	return choice.Weights, result
}

func TestConcurrentTrainingWithRecycledVectorsGivesTheSameBits(t *testing.T) {
	for name, train := range map[string]paddedTrainer{
		"hinge": func(ctx context.Context, p paddedProblem, opts hinge.TrainOptions) (hinge.TrainResult, error) {
			return hinge.Train(ctx, p, opts)
		},
		"logistic": func(ctx context.Context, p paddedProblem, opts hinge.TrainOptions) (hinge.TrainResult, error) {
			return hinge.TrainLogistic(ctx, p, opts)
		},
		"latent": func(ctx context.Context, p paddedProblem, opts hinge.TrainOptions) (hinge.TrainResult, error) {
			result, err := hinge.TrainLatent(ctx, p, hinge.LatentOptions{TrainOptions: opts, MaxRounds: 2})
			return result.TrainResult, err
		},
	} {
		t.Run(name, func(t *testing.T) {
			if testing.Short() && name != "hinge" {
				t.Skip("slow under emulation")
			}
			var expected, actual [2]struct {
				trialWeights []float32
				result       hinge.TrainResult
			}
			for seed := range uint64(len(expected)) {
				expected[seed].trialWeights, expected[seed].result = tuneAndTrain(t, train, seed, func() {})
			}
			var group sync.WaitGroup
			for seed := range uint64(len(actual)) {
				group.Go(func() {
					actual[seed].trialWeights, actual[seed].result = tuneAndTrain(t, train, seed, func() { poisonReleasedVectors(t) })
				})
			}
			group.Wait()
			for seed := range expected {
				if !reflect.DeepEqual(actual[seed], expected[seed]) { // false for any NaN
					t.Errorf("seed %d: the concurrent run differs: got %+v with %+v, expected %+v with %+v", seed,
						actual[seed].result.Certificate, actual[seed].result.Tuning, expected[seed].result.Certificate, expected[seed].result.Tuning)
				}
			}
		})
	}
}
