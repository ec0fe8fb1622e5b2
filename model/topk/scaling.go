package topk

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/hinge/hinge/internal/matrix"
	"github.com/hinge/hinge/kernels"
	"github.com/hinge/hinge/model/linear"
)

// The scaling names that a result's Tuning reports.
const (
	perQueryScaling = "per query"
	robustScaling   = "robust"
	noScaling       = "none"
)

// newProblems validates the queries, and returns a problem for each candidate scaling.
func newProblems(queries []Query, opts Options) ([]*problem, error) {
	cols := 0
	for _, q := range queries {
		cols = max(cols, q.Features.Cols)
	}
	switch {
	case opts.K < 1:
		return nil, fmt.Errorf("%w: k is %d, expected at least 1", kernels.ErrShape, opts.K)
	case cols == 0:
		return nil, fmt.Errorf("%w: there are no features to train on", kernels.ErrShape)
	}
	if err := cmp.Or(checkQueries("query", queries, cols), checkQueries("validation query", opts.Validation, cols)); err != nil {
		return nil, err
	}
	if !slices.ContainsFunc(queries, func(q Query) bool {
		return len(q.Grades) > 0 && isRelevant(slices.Max(q.Grades)) && !isRelevant(slices.Min(q.Grades))
	}) {
		return nil, errors.New("no query has both a relevant row (grade 1 or more) and an irrelevant row")
	}
	firstScaling := perQueryScaling
	if opts.NoScaling {
		firstScaling = noScaling
	}
	problems := []*problem{newProblem(queries, cols, opts.K, firstScaling)}
	if opts.C == 0 && len(opts.Cs) == 0 {
		problems = append(problems, newProblem(queries, cols, opts.K, robustScaling))
	}
	return problems, nil
}

func checkQueries(name string, queries []Query, cols int) error {
	for i, q := range queries {
		err := cmp.Or(checkShape(q.Features, cols), q.checkGrades())
		if err == nil {
			err = q.Features.CheckFinite()
		}
		if err != nil {
			return fmt.Errorf("%s %d: %w", name, i, err)
		}
	}
	return nil
}

func newProblem(queries []Query, cols, k int, scaling string) *problem {
	p := &problem{examples: make([]example, len(queries)), dim: cols, k: k, scaling: scaling}
	rowCount := 0
	for _, q := range queries {
		rowCount += q.Features.Rows
	}
	allRows, firstRow := kernels.NewMatrix(rowCount, cols), 0
	var s scratch
	for i, q := range queries {
		x := q.Features
		if scaling == perQueryScaling {
			x = s.scaleColumns(x)
		}
		e, end := example{x: allRows.Slice(firstRow, firstRow+x.Rows)}, x.Rows
		for row, grade := range q.Grades {
			if isRelevant(grade) {
				end--
				matrix.Copy(e.x.Row(end), x.Row(row))
			} else {
				matrix.Copy(e.x.Row(e.firstRelevant), x.Row(row))
				e.firstRelevant++
			}
		}
		// Centring preserves the ranking, and keeps a large offset from dominating the other columns in float32.
		if scaling != perQueryScaling && x.Rows > 0 {
			medians, _ := linear.FitRobustScaling(linear.Dense(e.x), true)
			transformColumns(e.x, medians, func(v, median float64) float64 { return v - median })
		}
		p.examples[i] = e
		firstRow += x.Rows
	}
	if scaling == robustScaling {
		p.scaleRobustly(allRows)
	}
	p.convex = newConvexProblem(p.examples, cols)
	return p
}

// scaleRobustly divides each centred column by an outlier-resistant scale, and clips the values to ±clipLimit
// to bound the influence of outliers on training.
func (p *problem) scaleRobustly(allRows kernels.Matrix) {
	// scaleFactor times the robust scale is about the column's range, which matches min-max scaling to [0, 1].
	const scaleFactor, clipLimit = 4, 1
	_, p.scales = linear.FitRobustScaling(linear.Dense(allRows), false)
	for j := range p.scales {
		p.scales[j] *= scaleFactor
	}
	transformColumns(allRows, p.scales, func(v, scale float64) float64 { return max(min(v/scale, clipLimit), -clipLimit) })
}

// transformColumns replaces each value v in column j by f(v, columnParams[j]), saturating at ±math.MaxFloat32.
func transformColumns(x kernels.Matrix, columnParams []float64, f func(v, param float64) float64) {
	for i := range x.Rows {
		for j, v := range x.Row(i) {
			x.Row(i)[j] = float32(max(min(f(float64(v), columnParams[j]), math.MaxFloat32), -math.MaxFloat32))
		}
	}
}

// newModel returns the model for the trained weights w, with the robust column scales folded into its weights.
func (p *problem) newModel(w []float32) *Model {
	m := &Model{weights: slices.Clone(w), settings: settings{K: p.k, Scaled: p.scaling == perQueryScaling}}
	for j := range min(len(w), len(p.scales)) {
		m.weights[j] = float32(float64(w[j]) / p.scales[j])
	}
	return m
}
