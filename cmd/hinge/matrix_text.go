package main

import (
	"io"
	"math"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/hinge/hinge/kernels"
)

// textStyle holds the delimiters of a matrix written as text.
type textStyle struct {
	prefix, cellSeparator, rowSeparator, suffix string
	json                                        bool
}

// getTextStyle returns the style for the output path, and whether its extension selects text.
func getTextStyle(path string) (style textStyle, isText bool) {
	table := getTableStyle(path)
	return textStyle{cellSeparator: string(table.separator), rowSeparator: "\n", suffix: "\n"}, table.forSpreadsheet || strings.EqualFold(filepath.Ext(path), ".txt")
}

// writeMatrix writes the bands that produce emits, as one matrix.
func (s textStyle) writeMatrix(w io.Writer, produce func(emit func(kernels.Matrix) error) error) error {
	var line []byte
	delimiter := s.prefix
	err := produce(func(band kernels.Matrix) error {
		for i := range band.Rows {
			line = line[:0]
			for _, v := range band.Row(i) {
				line = appendNumber(append(line, delimiter...), v, s.json)
				delimiter = s.cellSeparator
			}
			delimiter = s.rowSeparator
			if _, err := w.Write(line); err != nil {
				return err
			}
		}
		return nil
	})
	if err == nil {
		_, err = io.WriteString(w, s.suffix)
	}
	return err
}

// appendNumber appends the shortest decimal that round-trips to v. If json is set, a non-finite v is written as null.
func appendNumber(text []byte, v float32, json bool) []byte {
	if json && !(math.Abs(float64(v)) <= math.MaxFloat32) {
		return append(text, "null"...)
	}
	return strconv.AppendFloat(text, float64(v), 'g', -1, 32)
}
