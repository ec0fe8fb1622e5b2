package main

import (
	"errors"
	"io"
	"math"
	"path/filepath"
	"slices"
	"strings"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/plotutil"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"

	"github.com/hinge/hinge"
)

// plotName is the path of an image file, whose extension selects its format.
type plotName string

func (name plotName) getFormat() string {
	return strings.ToLower(strings.TrimPrefix(filepath.Ext(string(name)), "."))
}

func (name plotName) Validate() error {
	if name != "" && !slices.Contains([]string{"png", "svg", "pdf", "jpg", "jpeg"}, name.getFormat()) {
		return errors.New("the file name must end in .png, .svg, .pdf or .jpg")
	}
	return nil
}

func (name plotName) newCanvas(width, height vg.Length) (vg.CanvasWriterTo, error) {
	if name.getFormat() == "pdf" {
		return newPDFCanvas(width, height), nil
	}
	return draw.NewFormattedCanvas(width, height, name.getFormat())
}

// savePlots draws the plots side by side into one image. If name is empty it does nothing, and does not call build.
func (a *app) savePlots(name plotName, build func() ([]*plot.Plot, error)) error {
	if name == "" {
		return nil
	}
	plots, err := build()
	if err != nil {
		return err
	}
	const width, height, margin = 6 * vg.Inch, 4.5 * vg.Inch, vg.Inch / 6
	image, err := name.newCanvas(vg.Length(len(plots))*width, height)
	if err != nil {
		return err
	}
	tiles := draw.Tiles{Rows: 1, Cols: len(plots), PadX: 2 * margin, PadLeft: margin, PadRight: margin, PadTop: margin, PadBottom: margin}
	for i, p := range plots {
		p.Draw(tiles.At(draw.New(image), i, 0))
	}
	return a.writeOutput(string(name), func(w io.Writer) error {
		_, err := image.WriteTo(w)
		return err
	})
}

func newPlot(title, xLabel, yLabel string) *plot.Plot {
	p := plot.New()
	p.Title.Text, p.X.Label.Text, p.Y.Label.Text = title, xLabel, yLabel
	p.Legend.Top, p.Legend.Padding = true, vg.Points(2)
	return p
}

// addCurve adds the finite points to p as a curve, in the colour for curveIndex. A non-empty name adds a legend entry.
func addCurve(p *plot.Plot, curveIndex int, name string, points plotter.XYs) error {
	points = slices.DeleteFunc(points, func(point plotter.XY) bool { return math.IsNaN(point.Y) || math.IsInf(point.Y, 0) })
	if len(points) == 0 {
		return nil
	}
	line, markers, err := plotter.NewLinePoints(points)
	if err != nil {
		return err
	}
	line.Color, line.Width = plotutil.DarkColors[(2+curveIndex*5)%len(plotutil.DarkColors)], vg.Points(1.5)
	markers.Color, markers.Shape, markers.Radius = line.Color, draw.CircleGlyph{}, vg.Points(1.5)
	p.Add(line, markers)
	if name != "" {
		p.Legend.Add(name, line)
	}
	return nil
}

// buildConvergencePlots plots the primal and dual objectives of one restart by pass, and their relative gap on a logarithmic scale.
func buildConvergencePlots(curve []hinge.Progress) ([]*plot.Plot, error) {
	var primal, dual, gap plotter.XYs
	for _, step := range curve {
		if step.Restart != curve[0].Restart {
			continue
		}
		x := float64(step.Passes)
		primal, dual = append(primal, plotter.XY{X: x, Y: step.Primal}), append(dual, plotter.XY{X: x, Y: step.Dual})
		if step.Gap() > 0 {
			gap = append(gap, plotter.XY{X: x, Y: step.Gap()})
		}
	}
	objectives, gaps := newPlot("Objective", "passes", ""), newPlot("Relative gap", "passes", "")
	err := errors.Join(addCurve(objectives, 0, "primal", primal), addCurve(objectives, 1, "dual", dual), addCurve(gaps, 0, "", gap))
	if len(primal) > 0 {
		objectives.Y.Max = min(objectives.Y.Max, 3*primal[len(primal)-1].Y) // the large values of the first passes would dominate the axis
	}
	if gaps.Y.Min > 0 && gaps.Y.Min <= gaps.Y.Max {
		gaps.Y.Scale, gaps.Y.Tick.Marker = plot.LogScale{}, plot.LogTicks{Prec: -1}
		gaps.Y.Min, gaps.Y.Max = gaps.Y.Min/2, max(gaps.Y.Max, 1)
	}
	return []*plot.Plot{objectives, gaps}, err
}
