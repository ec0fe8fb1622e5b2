package main

import (
	"errors"
	"fmt"
	"image/color"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"

	"github.com/hinge/hinge/kernels"
	"github.com/hinge/hinge/metric"
)

// classColors are the colours of the largest classes. Unlabelled rows are grey.
var classColors = []color.RGBA{
	{31, 119, 180, 255}, {255, 127, 14, 255}, {44, 160, 44, 255}, {214, 39, 40, 255}, {148, 103, 189, 255},
	{140, 86, 75, 255}, {227, 119, 194, 255}, {40, 40, 40, 255}, {188, 189, 34, 255}, {23, 190, 207, 255},
}

// buildEmbeddingPlots plots the held-out scores by training step, and the embeddings of a sample of the training rows.
func buildEmbeddingPlots(m *metric.Model, result metric.Result, set embeddingDataset) ([]*plot.Plot, error) {
	scores, err := buildScorePlot(result)
	if err != nil {
		return nil, err
	}
	scatter, err := buildScatterPlot(m, set)
	return []*plot.Plot{scores, scatter}, err
}

func buildScorePlot(r metric.Result) (*plot.Plot, error) {
	p := newPlot("Validation scores (dashed: the raw rows; ring: the step that is kept)", "step", "")
	for n, score := range []struct {
		name     string
		getValue func(metric.Scores) float64
	}{
		{"Recall@1", func(s metric.Scores) float64 { return s.RecallAt1 }}, {"MAP@R", func(s metric.Scores) float64 { return s.MAPAtR }},
	} {
		var curve plotter.XYs
		for _, check := range r.Checks {
			curve = append(curve, plotter.XY{X: float64(check.Step), Y: score.getValue(check.Scores)})
		}
		before, after := score.getValue(r.Before), score.getValue(r.After)
		baseline := &plotter.Line{XYs: plotter.XYs{{X: 0, Y: before}, {X: float64(r.Step), Y: before}}, LineStyle: plotter.DefaultLineStyle}
		baseline.Color, baseline.Dashes = color.Gray{Y: 120}, []vg.Length{vg.Points(4), vg.Points(3)}
		bestStep := &plotter.Scatter{XYs: plotter.XYs{{X: float64(r.BestStep), Y: after}}, GlyphStyle: plotter.DefaultGlyphStyle}
		bestStep.Radius = vg.Points(5)
		p.Add(baseline, bestStep)
		if err := addCurve(p, n, fmt.Sprintf("%s: %.3f before, %.3f after", score.name, before, after), curve); err != nil {
			return nil, err
		}
	}
	p.Legend.Top = false
	p.Y.Min -= (p.Y.Max - p.Y.Min) / 5 // padding for the legend
	return p, nil
}

func buildScatterPlot(m *metric.Model, set embeddingDataset) (*plot.Plot, error) {
	const maxRows = 400
	shownClasses := findLargestClasses(set)
	rows := rand.New(rand.NewPCG(0, 0)).Perm(set.x.Rows)
	if set.ids != nil {
		rows = slices.DeleteFunc(rows, func(row int) bool { return !slices.Contains(shownClasses, set.ids[row]) })
	}
	rows = rows[:min(len(rows), maxRows)]
	points, err := projectOntoPrincipalComponents(m, set.x, rows)
	if err != nil {
		return nil, err
	}
	p := newPlot(fmt.Sprintf("Embeddings of %d training rows", len(rows)), "first principal component", "second principal component")
	groups := make([]plotter.XYs, 1+len(shownClasses))
	for i, row := range rows {
		group := 0
		if set.ids != nil {
			group = 1 + slices.Index(shownClasses, set.ids[row])
		}
		groups[group] = append(groups[group], points[i])
	}
	for group, points := range groups {
		scatter, err := plotter.NewScatter(points)
		if err != nil {
			return nil, err
		}
		scatter.Shape, scatter.Radius, scatter.Color = draw.CircleGlyph{}, vg.Points(1.5), color.Gray{Y: 180}
		if group > 0 {
			scatter.Color = classColors[group-1]
			legendEntry := *scatter
			legendEntry.Radius *= 2
			p.Legend.Add(fmt.Sprintf("%.14s", formatValue(set.classes[shownClasses[group-1]])), &legendEntry)
		}
		p.Add(scatter)
	}
	if len(shownClasses) > 0 {
		p.X.Max += (p.X.Max - p.X.Min) / 2.5 // padding for the legend
	}
	return p, nil
}

// findLargestClasses returns the ids of the largest classes, at most len(classColors), in ascending order.
func findLargestClasses(set embeddingDataset) []int {
	sizes, order := make([]int, len(set.classes)), make([]int, len(set.classes))
	for _, id := range set.ids {
		sizes[id]++
		order[id] = id
	}
	slices.SortStableFunc(order, func(a, b int) int { return sizes[b] - sizes[a] })
	return slices.Sorted(slices.Values(order[:min(len(order), len(classColors))]))
}

// projectOntoPrincipalComponents embeds the given rows of x, and returns their coordinates on the first two principal components.
func projectOntoPrincipalComponents(m *metric.Model, x kernels.Matrix, rows []int) (plotter.XYs, error) {
	z, embedding := mat.NewDense(len(rows), max(m.Dim(), 2), nil), kernels.NewMatrix(1, m.Dim())
	for i, row := range rows {
		if err := m.Project(embedding, x.Slice(row, row+1)); err != nil {
			return nil, err
		}
		for j, v := range embedding.Data {
			z.Set(i, j, float64(v))
		}
	}
	var components stat.PC
	if !components.PrincipalComponents(z, nil) {
		return nil, errors.New("the embeddings have no principal components to draw")
	}
	var directions mat.Dense
	components.VectorsTo(&directions)
	points := make(plotter.XYs, len(rows))
	for i := range points {
		points[i] = plotter.XY{X: mat.Dot(z.RowView(i), directions.ColView(0)), Y: mat.Dot(z.RowView(i), directions.ColView(1))}
	}
	return points, nil
}
