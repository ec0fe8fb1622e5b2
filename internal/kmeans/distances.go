package kmeans

import (
	"context"

	"github.com/hinge/hinge/internal/matrix"
	"github.com/hinge/hinge/internal/pairwise"
)

// computeDistances sets dst(i, j) to the Euclidean distance between row i of a and row j of b.
func computeDistances(ctx context.Context, worker *pairwise.Worker, dst, a, b matrix.Matrix) error {
	if pairwise.TrySmallDistances(&dst, &a, &b, pairwise.Euclidean) {
		return nil
	}
	job := pairwise.DistanceJob{Dst: dst, A: a, B: b, Metric: pairwise.Euclidean}
	return runTasks(ctx, worker, job.PlanTasks(), job.RunTask)
}

// findNearestCenters sets nearest[i] to the index of the centre nearest to row i, and distances[i] to their distance.
func findNearestCenters(ctx context.Context, worker *pairwise.Worker, nearest []int, distances []float32, rows, centers matrix.Matrix) error {
	job := pairwise.ReductionJob{A: rows, B: centers, Metric: pairwise.Euclidean, FindNearest: true, Nearest: nearest, Distances: distances}
	return runTasks(ctx, worker, job.PlanTasks(), job.RunTask)
}

// runTasks runs the tasks of one pairwise job on the calling goroutine. If it returns an error, the output is incomplete.
func runTasks(ctx context.Context, worker *pairwise.Worker, taskCount int, runTask func(context.Context, *pairwise.Worker, int)) error {
	worker.Reset()
	for task := 0; task < taskCount && ctx.Err() == nil; task++ {
		runTask(ctx, worker, task)
	}
	return ctx.Err()
}
