package prefilter

import (
	"github.com/hinge/hinge/asm"
	"github.com/hinge/hinge/internal/matrix"
)

// Codes holds the quantized rows at every level of a Quantizer. The zero value holds no rows.
type Codes struct {
	Quantizer *Quantizer
	Words     []uint32
	// Radius is an upper bound on the distance of every row from the quantizer's centroid, or NaN.
	Radius float64
	levels [][]uint32 // the subslice of Words for each level
}

// CountWords returns the number of uint32 words that the codes of the given number of rows occupy.
func (qz *Quantizer) CountWords(rows int) (words int) {
	for _, l := range qz.levels {
		words += matrix.RoundUp(rows, MarkBits) * l.recordWords()
	}
	return words
}

// NewCodes returns Codes backed by words, which must have length CountWords(rows) and may already hold the codes.
func (qz *Quantizer) NewCodes(words []uint32, rows int) Codes {
	c := Codes{Quantizer: qz, Words: words}
	for _, l := range qz.levels {
		size := matrix.RoundUp(rows, MarkBits) * l.recordWords()
		c.levels, words = append(c.levels, words[:size]), words[size:]
	}
	return c
}

// EncodeRows quantizes 1 to MarkBits rows, and stores them starting at row from, a multiple of MarkBits.
// It writes only that group of MarkBits rows.
func (c *Codes) EncodeRows(encoder *Encoder, from int, rows matrix.Matrix) {
	qz := c.Quantizer
	encoder.centerRows(rows, qz.metric, qz.negatedCentroid)
	if qz.basis.Rows > 0 {
		encoder.projectRows(qz)
	}
	for n, l := range qz.levels {
		recordWords := l.recordWords()
		out := c.levels[n][from*recordWords:][:MarkBits*recordWords]
		records := out
		if n == 0 {
			encoder.records = matrix.Resize(encoder.records, len(out))
			records = encoder.records
		}
		for i := range rows.Rows {
			record := records[i*recordWords:][:recordWords]
			stats := encoder.quantizeRow(record[:l.words], qz, l, i, false)
			radius := qz.computeRowTerms(record[l.words:], l, stats, encoder.factors[i] == 0)
			if n == len(qz.levels)-1 {
				c.Radius = max(c.Radius, radius)
			}
		}
		clear(records[rows.Rows*recordWords:])
		if n == 0 {
			transposeToPanels(out, records, recordWords)
		}
	}
}

// transposeToPanels converts row-major records to panels. The number of records must be a multiple of MarkBits.
func transposeToPanels(panels, records []uint32, recordWords int) {
	for offset := 0; offset < len(records); offset += asm.PanelWidth() * recordWords {
		asm.PackRecords(panels[offset:], records[offset:], recordWords)
	}
}
