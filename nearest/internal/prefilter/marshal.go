package prefilter

import (
	"encoding/binary"
	"math"

	"github.com/hinge/hinge/internal/matrix"
	"github.com/hinge/hinge/internal/pairwise"
)

// quantizerHeader starts a serialised Quantizer. The negated centroid and the basis follow it.
type quantizerHeader struct {
	Format                               codeFormat
	Levels                               [MaxLevels]encodedLevel // an unused level has Words == 0
	OrthogonalityError, ResidualFraction float64
}

type encodedLevel struct {
	Words        uint16
	PCA, Nibbles bool
}

// Marshal serialises qz for Unmarshal.
func (qz *Quantizer) Marshal() (data []byte) {
	header := quantizerHeader{Format: qz.format, OrthogonalityError: qz.orthogonalityError, ResidualFraction: qz.residualFraction}
	for i, l := range qz.levels {
		header.Levels[i] = encodedLevel{uint16(l.words), l.pca, l.nibbles}
	}
	for _, field := range []any{header, qz.negatedCentroid, qz.basis.Data} {
		data, _ = binary.Append(data, binary.LittleEndian, field) // cannot fail: each field has a fixed size
	}
	return data
}

// Unmarshal returns the Quantizer that data holds, or nil if data is invalid or is for another revision or ISA.
func Unmarshal(data []byte, metric pairwise.Metric, cols int) *Quantizer {
	var header quantizerHeader
	headerBytes, err := binary.Decode(data, binary.LittleEndian, &header)
	if err != nil || header.Format != getActiveFormat() || !IsAvailable(cols) ||
		!(math.Abs(header.OrthogonalityError) <= maxOrthogonalityError) {
		return nil
	}
	var levels []level
	components := 0
	for i, encoded := range header.Levels {
		l := level{int(encoded.Words), encoded.PCA, encoded.Nibbles}
		if l == newInt8Level(cols) {
			levels = append(levels, l)
			break
		}
		if i == MaxLevels-1 || (l != newInt4Level(cols) || i > 0) && (!l.pca || l.nibbles || l.words == 0 || l.componentCount() >= cols) {
			return nil
		}
		levels, components = append(levels, l), max(components, l.componentCount())
	}
	if len(data)-headerBytes != 4*(1+components)*cols {
		return nil
	}
	values := matrix.New(1+components, cols)
	_, _ = binary.Decode(data[headerBytes:], binary.LittleEndian, values.Data) // cannot fail: the length was checked
	qz := Quantizer{
		format: header.Format, metric: metric, orthogonalityError: header.OrthogonalityError, residualFraction: header.ResidualFraction,
		negatedCentroid: values.Row(0), basis: values.Slice(1, values.Rows),
	}
	return qz.withLevels(levels...)
}
