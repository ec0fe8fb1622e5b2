package subclass

import (
	"context"
	"math/rand/v2"
	"sync"

	"github.com/hinge/hinge"
	"github.com/hinge/hinge/internal/kmeans"
	"github.com/hinge/hinge/kernels"
	"github.com/hinge/hinge/model/internal/classify"
)

// sketchColumns is the maximum width of sparse rows for k-means. Wider rows are hashed to this many columns.
const sketchColumns = 256

// problem is the hinge.LatentProblem. An output is class·OutputsPerClass + subclass.
type problem struct {
	*classify.Problem
	// ctx cancels Start, whose k-means may be slow.
	ctx context.Context
	// exampleWeights is Options.ExampleWeights. Start excludes rows of weight 0 from clustering.
	exampleWeights []float64
}

// clusteredProblem is the convex problem in which each row's subclass is fixed at its initial k-means cluster.
type clusteredProblem struct {
	*classify.Problem
	getInitialOutputs func() []int
}

func (c clusteredProblem) Truth(i int) int { return c.getInitialOutputs()[i] }

// newFirstRoundProblem returns the convex problem of a tuning trial. Clustering is lazy, because only the first trial of
// each fold calls Truth.
func newFirstRoundProblem(ctx context.Context, baseProblem *classify.Problem, trial hinge.TrainOptions) clusteredProblem {
	return clusteredProblem{baseProblem, sync.OnceValue(func() []int {
		return problem{baseProblem, ctx, trial.ExampleWeights}.Start(rand.New(rand.NewPCG(trial.Seed, 0)), 0)
	})}
}

// Start initialises the subclasses by k-means within each class. Random subclasses would all learn the same weights.
func (p problem) Start(rng *rand.Rand, _ int) []int {
	outputs := make([]int, len(p.Labels))
	rowsByClass := make([][]int, p.Outputs()/p.OutputsPerClass)
	for i, class := range p.Labels {
		outputs[i] = p.Truth(i)
		if p.exampleWeights == nil || p.exampleWeights[i] > 0 {
			rowsByClass[class] = append(rowsByClass[class], i)
		}
	}
	for _, rows := range rowsByClass {
		clusters, err := kmeans.Cluster(p.ctx, p.gatherDenseRows(rows), p.OutputsPerClass, rng.Uint64())
		if err != nil {
			break // ctx was cancelled, which hinge.TrainLatent reports
		}
		for position, cluster := range clusters {
			outputs[rows[position]] += cluster
		}
	}
	return outputs
}

// gatherDenseRows returns a dense copy of the given rows. Sparse rows wider than sketchColumns are reduced by signed
// feature hashing, which preserves squared distances in expectation.
func (p problem) gatherDenseRows(rows []int) kernels.Matrix {
	cols := p.Rows.Cols()
	hashed := p.Rows.IsSparse && cols > sketchColumns
	if hashed {
		cols = sketchColumns
	}
	points := kernels.NewMatrix(len(rows), cols)
	for position, row := range rows {
		point := points.Row(position)
		index, value := p.Rows.Row(row)
		if !p.Rows.IsSparse {
			copy(point, value)
		}
		for k, col := range index {
			if !hashed {
				point[col] = value[k]
				continue
			}
			hash := uint64(col) * 0x9e3779b97f4a7c15
			point[(hash>>32)%sketchColumns] += value[k] * float32(1-2*int(hash>>63))
		}
	}
	return points
}
