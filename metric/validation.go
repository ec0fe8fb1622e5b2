package metric

import (
	"cmp"
	"context"
	"fmt"
	"math"

	"github.com/hinge/hinge"
	"github.com/hinge/hinge/internal/matrix"
	"github.com/hinge/hinge/kernels"
)

// Validation is validation data: raw rows with Labels, as for ScoreRetrieval, or with Pairs, as for ScorePairs.
type Validation struct {
	X      kernels.Matrix
	Labels []int
	Pairs  []hinge.Pair
	// Gallery and GalleryLabels are those of RetrievalOptions.
	Gallery       kernels.Matrix
	GalleryLabels []int
}

// scoreModel returns the retrieval scores of the rows projected by m, or of the raw rows if m is nil.
func (v Validation) scoreModel(ctx context.Context, m *Model, workers int) (result *queryScores, err error) {
	if m != nil {
		var galleryErr error
		v.X, err = projectFinite(ctx, m, v.X, workers)
		v.Gallery, galleryErr = projectFinite(ctx, m, v.Gallery, workers)
		err = cmp.Or(err, galleryErr)
		if err != nil {
			return nil, err
		}
	}
	opts := RetrievalOptions{Ks: []int{1}, Gallery: v.Gallery, GalleryLabels: v.GalleryLabels, Workers: workers}
	if len(v.Pairs) > 0 {
		for k := 2; k <= min(max(v.X.Rows, v.Gallery.Rows)/4, maxRecallDepth); k *= 2 {
			opts.Ks = append(opts.Ks, k)
		}
		result, err = scorePairedQueries(ctx, v.X, v.Pairs, opts)
	} else {
		result, err = scoreLabeledQueries(ctx, v.X, v.Labels, opts)
	}
	if err != nil {
		return nil, cmp.Or(ctx.Err(), fmt.Errorf("validation: %w", err))
	}
	result.validationScores = result.mapAtR
	if len(v.Pairs) > 0 {
		// Pairs list only a few of the relevant rows, so Recall@K for K > 1 is averaged in, to reward any gain in rank.
		result.validationScores = make([]float64, len(result.mapAtR))
		for _, scores := range append(result.recalls[1:], result.mapAtR) {
			for i, score := range scores {
				result.validationScores[i] += score / float64(len(result.recalls))
			}
		}
	}
	return result, nil
}

const maxRecallDepth = 256

// projectFinite projects x, and replaces each embedding that overflows by zeros.
func projectFinite(ctx context.Context, m *Model, x kernels.Matrix, workers int) (z kernels.Matrix, err error) {
	if x.Rows == 0 {
		return z, nil
	}
	z = kernels.NewMatrix(x.Rows, m.Dim())
	err = m.ProjectContext(ctx, z, x, workers)
	for i := range z.Rows {
		if matrix.FindNonFinite(z.Row(i)) >= 0 {
			clear(z.Row(i))
		}
	}
	return z, err
}

func (q *queryScores) getMeanScores() Scores {
	return Scores{computeMean(q.recalls[0]), computeMean(q.mapAtR)}
}

func (q *queryScores) getValidationScore() float64 { return computeMean(q.validationScores) }

// significanceThreshold is the z-score, in standard errors, above which a difference is significant.
const significanceThreshold = 2

// isSignificantlyBetter reports whether the validation score of q is significantly higher than other's, on the same queries.
func (q *queryScores) isSignificantlyBetter(other *queryScores) bool {
	return computePairedZScore(q.validationScores, other.validationScores) > significanceThreshold
}

// isSignificantlyWorse reports whether the validation score or Recall@1 of q is significantly lower than other's.
func (q *queryScores) isSignificantlyWorse(other *queryScores) bool {
	return other.isSignificantlyBetter(q) || computePairedZScore(other.recalls[0], q.recalls[0]) > significanceThreshold
}

// isImprovement reports whether q is significantly better than other, by more than recallWeight times its loss in Recall@1,
// and its Recall@1 is at most one standard error below either other's or baseline's.
func (q *queryScores) isImprovement(other, baseline *queryScores) bool {
	const recallWeight = 10
	gain := q.getValidationScore() - other.getValidationScore()
	recallLoss := other.getMeanScores().RecallAt1 - q.getMeanScores().RecallAt1
	recallZScore := min(computePairedZScore(other.recalls[0], q.recalls[0]), computePairedZScore(baseline.recalls[0], q.recalls[0]))
	return q.isSignificantlyBetter(other) && gain > recallWeight*recallLoss && recallZScore <= significanceThreshold/2
}

// computePairedZScore returns the mean of a − b divided by its standard error.
func computePairedZScore(a, b []float64) float64 {
	const roundingError = 1e-9 // keeps the denominator positive
	difference, n, sumOfSquares := computeMean(a)-computeMean(b), float64(len(a)), 0.0
	for i := range a {
		deviation := a[i] - b[i] - difference
		sumOfSquares += deviation * deviation
	}
	return difference / (math.Sqrt(sumOfSquares)/n + roundingError)
}
