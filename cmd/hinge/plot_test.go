package main

import (
	"bytes"
	"testing"
	"unicode/utf16"

	"gonum.org/v1/plot/vg/draw"
)

func TestPDFSupportsUnicodeWithoutTemporaryDirectory(t *testing.T) {
	t.Setenv("TMPDIR", "/absent")
	canvas := newPDFCanvas(300, 200)
	canvas.doc.SetCompression(false)
	newPlot("Éland Ёжик 🦔", "x", "y").Draw(draw.New(canvas))
	var file bytes.Buffer
	if _, err := canvas.WriteTo(&file); err != nil {
		t.Fatal(err)
	}
	var title []byte
	for _, unit := range utf16.Encode([]rune("Éland Ёжик ?")) {
		title = append(title, byte(unit>>8), byte(unit))
	}
	if !bytes.Contains(file.Bytes(), title) {
		t.Error("the title is not in the file")
	}
}
