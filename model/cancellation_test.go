// Package model_test holds the tests that apply to every kind of model.
package model_test

import (
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/hinge/hinge"
	"github.com/hinge/hinge/internal/modeltest"
	"github.com/hinge/hinge/kernels"
	"github.com/hinge/hinge/model/chain"
	"github.com/hinge/hinge/model/forest"
	"github.com/hinge/hinge/model/internal/lineartest"
	"github.com/hinge/hinge/model/linear"
	"github.com/hinge/hinge/model/motif"
	"github.com/hinge/hinge/model/multiclass"
	"github.com/hinge/hinge/model/multilabel"
	"github.com/hinge/hinge/model/subclass"
	"github.com/hinge/hinge/model/topk"
)

// trainFunc trains a model, and returns a function that gives its accuracy on the training set.
type trainFunc func(ctx context.Context) (computeAccuracy func() float64, result hinge.TrainResult, err error)

// generateOffsetBlobs returns separable rows. Their offset and scale make each scaling's weights useless under another.
func generateOffsetBlobs(rowCount, classCount int) (kernels.Matrix, []int) {
	x, labels := lineartest.GenerateBlobs(1, rowCount, classCount, classCount, 12)
	for i := range x.Rows {
		for j, value := range x.Row(i) {
			x.Row(i)[j] = 10*value + float32(200*j)
		}
	}
	return x, labels
}

func computeRowAccuracy(labels []int, isCorrect func(i int) bool) float64 {
	correctCount := 0
	for i := range labels {
		if isCorrect(i) {
			correctCount++
		}
	}
	return float64(correctCount) / float64(len(labels))
}

var twoFolds = hinge.TrainOptions{Folds: 2}

func newMulticlassTrainer(x kernels.Matrix, labels []int, opts hinge.TrainOptions) trainFunc {
	return func(ctx context.Context) (func() float64, hinge.TrainResult, error) {
		m, result, err := multiclass.Train(ctx, x, labels, multiclass.Options{TrainOptions: opts})
		return func() float64 {
			predicted, _ := m.PredictBatch(context.Background(), nil, x, 1)
			return lineartest.ComputeAccuracy(labels, predicted)
		}, result, err
	}
}

func newSubclassTrainer() trainFunc {
	x, labels := generateOffsetBlobs(16, 2)
	return func(ctx context.Context) (func() float64, hinge.TrainResult, error) {
		m, result, err := subclass.Train(ctx, x, labels, subclass.Options{TrainOptions: twoFolds, Subclasses: 2})
		return func() float64 {
			predicted, _ := m.PredictBatch(context.Background(), nil, x, 1)
			return computeRowAccuracy(labels, func(i int) bool { return predicted[i].Class == labels[i] })
		}, result.TrainResult, err
	}
}

func newMultilabelTrainer() trainFunc {
	x, labels := generateOffsetBlobs(18, 3)
	sets := slices.Collect(slices.Chunk(labels, 1))
	return func(ctx context.Context) (func() float64, hinge.TrainResult, error) {
		m, result, err := multilabel.Train(ctx, linear.Dense(x), sets, multilabel.Options{TrainOptions: twoFolds})
		return func() float64 {
			predicted, _ := m.PredictRows(context.Background(), linear.Dense(x))
			return computeRowAccuracy(labels, func(i int) bool { return slices.Equal(predicted[i], sets[i]) })
		}, result, err
	}
}

func newChainTrainer(x kernels.Matrix, tags, starts []int, opts hinge.TrainOptions) trainFunc {
	return func(ctx context.Context) (func() float64, hinge.TrainResult, error) {
		m, result, err := chain.Train(ctx, chain.Dense(x), tags, starts, chain.Options{TrainOptions: opts})
		return func() float64 {
			predicted, _ := m.PredictBatch(context.Background(), nil, chain.Dense(x), starts, 1)
			return lineartest.ComputeAccuracy(tags, predicted)
		}, result, err
	}
}

func newForestTrainer() trainFunc {
	// In every graph, the first and the third pair are within a cluster.
	const graphCount, pairCount = 6, 4
	x, labels := generateOffsetBlobs(graphCount*pairCount, 2)
	pairs, clusters := []forest.Pair{{I: 0, J: 1}, {I: 1, J: 2}, {I: 2, J: 3}, {I: 0, J: 3}}, slices.Repeat([][]int{{0, 0, 1, 1}}, graphCount)
	var graphs []forest.Graph
	for g := range graphCount {
		graphs = append(graphs, forest.Graph{Items: 4, Pairs: pairs, Dense: x.Slice(g*pairCount, (g+1)*pairCount)})
	}
	return func(ctx context.Context) (func() float64, hinge.TrainResult, error) {
		m, result, err := forest.Train(ctx, graphs, clusters, forest.Options{TrainOptions: twoFolds})
		return func() float64 {
			return computeRowAccuracy(labels, func(i int) bool {
				var predicted forest.Clustering
				pair, err := pairs[i%pairCount], m.Predict(&predicted, graphs[i/pairCount])
				return err == nil && (predicted.Clusters[pair.I] == predicted.Clusters[pair.J]) == (labels[i] == 0)
			})
		}, result.TrainResult, err
	}
}

func newTopKTrainer() trainFunc {
	const queryCount, rowCount = 6, 4
	x, grades := generateOffsetBlobs(queryCount*rowCount, 2)
	var queries []topk.Query
	for q := range queryCount {
		queries = append(queries, topk.Query{Features: x.Slice(q*rowCount, (q+1)*rowCount), Grades: grades[:rowCount]})
	}
	return func(ctx context.Context) (func() float64, hinge.TrainResult, error) {
		m, result, err := topk.Train(ctx, queries, topk.Options{TrainOptions: twoFolds, K: 2})
		return func() (precision float64) {
			for _, query := range queries {
				ranking, _ := m.Rank(nil, query.Features, 2)
				precision += topk.Precision(ranking, query.Grades, 2) / queryCount
			}
			return min(precision, result.Precision)
		}, result.TrainResult, err
	}
}

func newMotifTrainer() trainFunc {
	const positiveCount, site = 8, "GATTAC"
	rng, sequences := rand.New(rand.NewPCG(1, 0)), make([][]byte, 2*positiveCount)
	for i := range sequences {
		for range 10 {
			sequences[i] = append(sequences[i], "ACGT"[rng.IntN(4)])
		}
		if i < positiveCount {
			copy(sequences[i][rng.IntN(4):], site)
		}
	}
	return func(ctx context.Context) (func() float64, hinge.TrainResult, error) {
		m, result, err := motif.Train(ctx, sequences[:positiveCount], sequences[positiveCount:], motif.Options{TrainOptions: twoFolds, Width: len(site)})
		return func() float64 {
			return computeRowAccuracy(make([]int, len(sequences)), func(i int) bool { return m.Predict(sequences[i]).Positive == (i < positiveCount) })
		}, result.TrainResult, err
	}
}

// A trial's model saw half of the training set, and reports its score on the other half. Its accuracy on the whole set
// is then about as high, whereas untrained weights, or weights under another variant's scaling, score at chance.
func TestEveryCancellationPointGivesTrainedModelOrError(t *testing.T) {
	x, labels := generateOffsetBlobs(18, 3)
	longX, longTags := generateOffsetBlobs(270, 3)
	shortSequences := []int{0, 2, 4, 6, 8, 10, 12, 14, 16, 18}
	for name, train := range map[string]trainFunc{
		"multiclass": newMulticlassTrainer(x, labels, twoFolds),
		// With constant features the hinge loss collapses, so a second search with the logistic loss follows.
		"multiclass collapsed": newMulticlassTrainer(kernels.NewMatrix(x.Rows, 1), labels, twoFolds),
		"multiclass logistic":  newMulticlassTrainer(x, labels, hinge.TrainOptions{Folds: 2, Loss: hinge.Logistic}),
		"subclass":             newSubclassTrainer(),
		"multilabel":           newMultilabelTrainer(),
		"chain":                newChainTrainer(x, labels, shortSequences, twoFolds),
		"chain logistic":       newChainTrainer(x, labels, shortSequences, hinge.TrainOptions{Folds: 2, Loss: hinge.Logistic}),
		"chain in chunks":      newChainTrainer(longX, longTags, []int{0, longX.Rows}, hinge.TrainOptions{Folds: 2, Cs: []float64{1e-3}, Tol: 0.1}),
		"forest":               newForestTrainer(),
		"topk":                 newTopKTrainer(),
		"motif":                newMotifTrainer(),
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			firstModelPoint := math.MaxInt
			modeltest.ForEachCancellationPoint(t, func(ctx context.Context, point int) {
				computeAccuracy, result, err := train(ctx)
				if err != nil {
					if !errors.Is(err, context.Canceled) || point >= firstModelPoint {
						t.Errorf("point %d: got error %v, and a model from point %d", point, err, firstModelPoint)
					}
					return
				}
				firstModelPoint = min(firstModelPoint, point)
				accuracy, tuning := computeAccuracy(), result.Tuning
				if len(tuning.Trials) == 0 || point != math.MaxInt && result.Stop != hinge.Cancelled && result.Stop != hinge.Converged {
					t.Fatalf("point %d: got stop reason %v after %d trials", point, result.Stop, len(tuning.Trials))
				}
				minAccuracy := tuning.Score - 0.15
				if tuning.Measure == "log_likelihood" {
					minAccuracy = math.Exp(tuning.Score) - 0.15
				}
				if !(accuracy >= minAccuracy) {
					t.Errorf("point %d: got accuracy %v with stop reason %v and %+v", point, accuracy, result.Stop, tuning)
				}
			})
			if firstModelPoint == math.MaxInt {
				t.Error("no cancelled run returned a model")
			}
		})
	}
}

// With C set there is no trial, and the first primal evaluation may come only at the end of training.
func TestCancellationWithFixedCKeepsUnevaluatedWeights(t *testing.T) {
	x, labels := lineartest.GenerateBlobs(1, 270, 3, 3, 12)
	opts := hinge.TrainOptions{C: 0.01, Tol: 0.05}
	unevaluatedCount := 0
	for name, train := range map[string]trainFunc{
		"multiclass":      newMulticlassTrainer(x, labels, opts),
		"chain in chunks": newChainTrainer(x, labels, []int{0, x.Rows}, opts),
	} {
		modeltest.ForEachCancellationPoint(t, func(ctx context.Context, point int) {
			computeAccuracy, result, err := train(ctx)
			if errors.Is(err, context.Canceled) {
				return
			}
			if err != nil || !(computeAccuracy() > 0.95) {
				t.Errorf("%s, point %d: got an inaccurate model after %d passes, or error %v", name, point, result.Passes, err)
			}
			if math.IsInf(result.Primal, 1) {
				unevaluatedCount++
			}
		})
	}
	if unevaluatedCount == 0 {
		t.Error("no run returned weights before its first primal evaluation")
	}
}
