package main

import (
	"bytes"
	"errors"
	"image"
	"image/color"
	"io"
	"math"
	"strings"

	"codeberg.org/go-pdf/fpdf"
	"gonum.org/v1/plot/font"
	"gonum.org/v1/plot/vg"
)

// pdfCanvas is a one-page vg.Canvas with Unicode text. Gonum's PDF canvas supports only Western European characters,
// and needs a temporary directory for its fonts.
type pdfCanvas struct {
	doc           *fpdf.Fpdf
	width, height vg.Length
}

func newPDFCanvas(width, height vg.Length) *pdfCanvas {
	c := &pdfCanvas{fpdf.NewCustom(&fpdf.InitType{UnitStr: "pt", Size: fpdf.SizeType{Wd: width.Points(), Ht: height.Points()}}), width, height}
	c.doc.AddPage()
	vg.Initialize(c)
	return c
}

// toPageCoordinates converts p to fpdf's coordinates, whose y axis points down. Transforms use native PDF coordinates instead.
func (c *pdfCanvas) toPageCoordinates(p vg.Point) (x, y float64) {
	return p.X.Points(), (c.height - p.Y).Points()
}

func (c *pdfCanvas) Size() (width, height vg.Length) { return c.width, c.height }

func (c *pdfCanvas) Push() { c.doc.TransformBegin() }

func (c *pdfCanvas) Pop() { c.doc.TransformEnd() }

func (c *pdfCanvas) Translate(p vg.Point) {
	c.doc.Transform(fpdf.TransformMatrix{A: 1, D: 1, E: p.X.Points(), F: p.Y.Points()})
}

func (c *pdfCanvas) Scale(x, y float64) { c.doc.Transform(fpdf.TransformMatrix{A: x, D: y}) }

func (c *pdfCanvas) Rotate(angle float64) {
	sin, cos := math.Sincos(angle)
	c.doc.Transform(fpdf.TransformMatrix{A: cos, B: sin, C: -sin, D: cos})
}

func (c *pdfCanvas) SetLineWidth(width vg.Length) { c.doc.SetLineWidth(width.Points()) }

func (c *pdfCanvas) SetLineDash(pattern []vg.Length, offset vg.Length) {
	var dashes []float64
	for _, length := range pattern {
		dashes = append(dashes, length.Points())
	}
	c.doc.SetDashPattern(dashes, offset.Points())
}

func (c *pdfCanvas) SetColor(newColor color.Color) {
	var rgb color.NRGBA
	if newColor != nil {
		rgb = color.NRGBAModel.Convert(newColor).(color.NRGBA)
	}
	for _, setColor := range []func(r, g, b int){c.doc.SetDrawColor, c.doc.SetFillColor, c.doc.SetTextColor} {
		setColor(int(rgb.R), int(rgb.G), int(rgb.B))
	}
}

func (c *pdfCanvas) Stroke(path vg.Path) {
	if c.doc.GetLineWidth() > 0 {
		c.drawPath(path, "D")
	}
}

func (c *pdfCanvas) Fill(path vg.Path) { c.drawPath(path, "F") }

func (c *pdfCanvas) drawPath(path vg.Path, style string) {
	const degreesPerRadian = 180 / math.Pi
	for _, component := range path {
		switch x, y := c.toPageCoordinates(component.Pos); component.Type {
		case vg.MoveComp:
			c.doc.MoveTo(x, y)
		case vg.LineComp:
			c.doc.LineTo(x, y)
		case vg.ArcComp:
			c.doc.ArcTo(x, y, component.Radius.Points(), component.Radius.Points(), 0, component.Start*degreesPerRadian, (component.Start+component.Angle)*degreesPerRadian)
		case vg.CurveComp:
			x0, y0 := c.toPageCoordinates(component.Control[0])
			x1, y1 := c.toPageCoordinates(component.Control[len(component.Control)-1])
			if len(component.Control) == 1 { // PDF has only cubic curves
				fromX, fromY := c.doc.GetXY()
				x0, y0, x1, y1 = (fromX+2*x0)/3, (fromY+2*y0)/3, (x+2*x1)/3, (y+2*y1)/3
			}
			c.doc.CurveBezierCubicTo(x0, y0, x1, y1, x, y)
		case vg.CloseComp:
			c.doc.ClosePath()
		}
	}
	c.doc.DrawPath(style)
}

// FillString draws text, with a question mark for each character that the font lacks.
func (c *pdfCanvas) FillString(face font.Face, p vg.Point, text string) {
	if c.doc.GetFontDesc(face.Name(), "").Ascent == 0 {
		var source bytes.Buffer
		_, err := face.Face.WriteSourceTo(nil, &source)
		c.doc.SetError(err)
		c.doc.AddUTF8FontFromBytes(face.Name(), "", source.Bytes())
	}
	c.doc.SetFont(face.Name(), "", face.Font.Size.Points())
	x, y := c.toPageCoordinates(p)
	c.doc.Text(x, y, strings.Map(func(r rune) rune {
		if glyph, _ := face.Face.GlyphIndex(nil, r); glyph == 0 {
			return '?'
		}
		return r
	}, text))
}

// DrawImage is required by vg.Canvas, but is unsupported because no plot contains an image.
func (c *pdfCanvas) DrawImage(vg.Rectangle, image.Image) { c.doc.SetError(errors.ErrUnsupported) }

func (c *pdfCanvas) WriteTo(w io.Writer) (int64, error) {
	var file bytes.Buffer
	if err := c.doc.Output(&file); err != nil {
		return 0, err
	}
	return file.WriteTo(w)
}
