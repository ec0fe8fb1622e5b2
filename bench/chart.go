package main

import (
	"errors"
	"image/color"
	"slices"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
)

var (
	barColor          = color.RGBA{R: 0x4c, G: 0x8f, B: 0xc9, A: 0xff}
	missedTargetColor = color.RGBA{R: 0xe6, G: 0x9f, B: 0x3c, A: 0xff}
)

// drawChart draws a bar from 1 to each case's ratio, on a logarithmic axis.
func drawChart(r report, path string) error {
	rows := slices.DeleteFunc(slices.Clone(r.Rows), func(r reportRow) bool { return len(r.Peers) == 0 })
	if len(rows) == 0 {
		return errors.New("cannot draw --chart: no selected case has a peer")
	}
	slices.Reverse(rows)

	p := plot.New()
	p.Title.Text = r.Processor + ", " + r.ISA
	p.X.Label.Text = "Fastest peer's time / hinge's time"
	p.X.Scale = plot.LogScale{}
	p.X.Tick.Marker = plot.ConstantTicks(generateSlice(14, func(i int) plot.Tick {
		v := float64(int(1)<<i) / 16
		return plot.Tick{Value: v, Label: formatNumber(v) + "×"}
	}))
	grid := plotter.NewGrid()
	grid.Horizontal.Color, grid.Vertical.Color = nil, color.Gray{Y: 0xdd}
	p.Add(grid)

	var labels plotter.XYLabels
	var targets plotter.XYs
	for i, row := range rows {
		y, peer := float64(i), row.findFastestPeer()
		ratio := row.computeSpeedup(peer)
		bar := mustGet(plotter.NewPolygon(plotter.XYs{{X: 1, Y: y - 0.35}, {X: ratio, Y: y - 0.35}, {X: ratio, Y: y + 0.35}, {X: 1, Y: y + 0.35}}))
		bar.Color, bar.Width = barColor, 0
		if !row.isTargetMet() && row.getVerdict() != "" {
			bar.Color = missedTargetColor
		}
		p.Add(bar)
		labels.XYs = append(labels.XYs, plotter.XY{X: 1.06 * max(ratio, row.Target.Ratio, 1), Y: y - 0.2})
		labels.Labels = append(labels.Labels, formatNumber(ratio)+"× "+peer.Name)
		if row.Target.Ratio > 0 {
			targets = append(targets, plotter.XY{X: row.Target.Ratio, Y: y})
		}
	}
	p.Add(mustGet(plotter.NewLabels(labels)))
	if len(targets) > 0 {
		targetMarkers := mustGet(plotter.NewScatter(targets))
		targetMarkers.Shape = draw.CircleGlyph{}
		p.Add(targetMarkers)
		p.X.Label.Text += " (dots are targets; orange bars are below target)"
	}
	p.NominalY(generateSlice(len(rows), func(i int) string { return rows[i].Name })...)
	return p.Save(9*vg.Inch, vg.Inch+vg.Length(len(rows))*0.24*vg.Inch, path)
}
