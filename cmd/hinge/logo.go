package main

import (
	"cmp"
	"fmt"
	"image/color"
	"slices"
	"strconv"

	xfont "golang.org/x/image/font"
	"golang.org/x/image/font/sfnt"
	"golang.org/x/image/math/fixed"
	"gonum.org/v1/plot"
	"gonum.org/v1/plot/font"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"

	"github.com/hinge/hinge/model/motif"
)

// baseColors are the conventional colours of A, C, G and T or U.
var baseColors = [4]color.RGBA{{16, 150, 72, 255}, {37, 92, 153, 255}, {247, 179, 43, 255}, {214, 40, 57, 255}}

// sequenceLogo stacks the bases at each position, with the most frequent on top. The height of a base is its frequency
// times the information content of the position.
type sequenceLogo struct {
	profile  motif.Profile
	outlines [4]sfnt.Segments
}

func buildLogoPlots(profile motif.Profile, alphabet string) ([]*plot.Plot, error) {
	l := sequenceLogo{profile: profile}
	face := font.DefaultCache.Lookup(font.Font{Typeface: "Liberation", Variant: "Sans", Weight: xfont.WeightBold}, 1).Face
	for base, letter := range alphabet {
		index, err := face.GlyphIndex(nil, letter)
		if err == nil {
			l.outlines[base], err = face.LoadGlyph(nil, index, fixed.I(1000), nil)
		}
		if err != nil {
			return nil, err
		}
	}
	p := newPlot(fmt.Sprintf("%d sites", profile.Sites()), "position", "bits")
	p.X.Min, p.X.Max, p.Y.Min, p.Y.Max = 0.5, float64(len(profile))+0.5, 0, 2
	const maxTicks = 25
	var ticks plot.ConstantTicks
	for position := 1; position <= len(profile); position += (len(profile) + maxTicks - 1) / maxTicks {
		ticks = append(ticks, plot.Tick{Value: float64(position), Label: strconv.Itoa(position)})
	}
	p.X.Tick.Marker = ticks
	p.Add(l)
	return []*plot.Plot{p}, nil
}

// Plot implements plot.Plotter.
func (l sequenceLogo) Plot(c draw.Canvas, p *plot.Plot) {
	const halfWidth = 0.47
	x, y := p.Transforms(&c)
	for position := range l.profile {
		frequencies, bases := l.profile.Frequencies(position), []int{0, 1, 2, 3}
		slices.SortStableFunc(bases, func(a, b int) int { return cmp.Compare(frequencies[a], frequencies[b]) })
		center, bottom := float64(position+1), 0.0
		for _, base := range bases {
			top := bottom + frequencies[base]*l.profile.Bits(position)
			if top > bottom {
				box := vg.Rectangle{Min: vg.Point{X: x(center - halfWidth), Y: y(bottom)}, Max: vg.Point{X: x(center + halfWidth), Y: y(top)}}
				c.SetColor(baseColors[base])
				c.Fill(scaleOutline(l.outlines[base], box))
			}
			bottom = top
		}
	}
}

// scaleOutline scales a glyph outline, whose y axis points down, to fill box.
func scaleOutline(outline sfnt.Segments, box vg.Rectangle) vg.Path {
	bounds, size := outline.Bounds(), box.Size()
	transformPoint := func(p fixed.Point26_6) vg.Point {
		return vg.Point{
			X: box.Min.X + size.X*vg.Length(p.X-bounds.Min.X)/vg.Length(bounds.Max.X-bounds.Min.X),
			Y: box.Max.Y - size.Y*vg.Length(p.Y-bounds.Min.Y)/vg.Length(bounds.Max.Y-bounds.Min.Y),
		}
	}
	var path vg.Path
	for _, s := range outline {
		switch s.Op {
		case sfnt.SegmentOpMoveTo:
			path.Move(transformPoint(s.Args[0]))
		case sfnt.SegmentOpLineTo:
			path.Line(transformPoint(s.Args[0]))
		case sfnt.SegmentOpQuadTo:
			path.QuadTo(transformPoint(s.Args[0]), transformPoint(s.Args[1]))
		case sfnt.SegmentOpCubeTo:
			path.CubeTo(transformPoint(s.Args[0]), transformPoint(s.Args[1]), transformPoint(s.Args[2]))
		}
	}
	path.Close()
	return path
}
