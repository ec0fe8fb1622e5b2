// Package safetensors parses the header of a safetensors file, for model files and data files alike.
// A file holds the header's length as a little-endian uint64, the header as a JSON object, and the tensors' bytes.
package safetensors

import (
	"encoding/binary"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"io"
)

const (
	// HeaderOffset is the size of the length field that precedes the header.
	HeaderOffset = 8
	// MaxHeaderBytes is the format's own limit.
	MaxHeaderBytes = 100_000_000
	// MetadataKey is the one header entry that is not a tensor.
	MetadataKey = "__metadata__"
	// ModelVersionKey is the metadata entry that marks a hinge model.
	ModelVersionKey = "hinge_version"
)

// ErrTruncated is wrapped by errors for a header or tensor that extends past the end of the file.
var ErrTruncated = errors.New("the file is truncated")

// Tensor is one header entry. Offsets delimit its bytes, relative to Header.DataOffset.
type Tensor struct {
	Type    string   `json:"dtype"`
	Shape   []int    `json:"shape"`
	Offsets [2]int64 `json:"data_offsets"`
}

// Header is a parsed header, all of whose tensors lie within the file.
type Header struct {
	// Metadata is raw JSON, and empty if the header has none.
	Metadata jsontext.Value    `json:"__metadata__"`
	Tensors  map[string]Tensor `json:",embed"`
	// DataOffset is the file offset of the first byte after the header.
	DataOffset int64 `json:"-"`
}

// ReadHeader parses the header of a file of fileSize bytes, and rejects one longer than maxHeaderBytes.
func ReadHeader(file io.ReaderAt, fileSize, maxHeaderBytes int64) (Header, error) {
	var length uint64
	err := binary.Read(io.NewSectionReader(file, 0, fileSize), binary.LittleEndian, &length)
	switch {
	case err != nil || length > uint64(fileSize-HeaderOffset):
		return Header{}, fmt.Errorf("%w within the header, at byte %d", ErrTruncated, fileSize)
	case length > uint64(maxHeaderBytes):
		return Header{}, fmt.Errorf("the header has %d bytes, and the limit is %d", length, maxHeaderBytes)
	}
	header := Header{DataOffset: HeaderOffset + int64(length)}
	if err := json.UnmarshalRead(io.NewSectionReader(file, HeaderOffset, int64(length)), &header); err != nil {
		return Header{}, fmt.Errorf("invalid safetensors header: %w", err)
	}
	for name, tensor := range header.Tensors {
		start, end := tensor.Offsets[0], tensor.Offsets[1]
		if start < 0 || end < start || end > fileSize-header.DataOffset {
			return Header{}, fmt.Errorf("%w: tensor %q has offsets %d to %d in %d bytes", ErrTruncated, name, start, end, fileSize-header.DataOffset)
		}
	}
	return header, nil
}

// IsModel reports whether the metadata has a ModelVersionKey.
func (h Header) IsModel() bool {
	var metadata map[string]jsontext.Value
	return json.Unmarshal(h.Metadata, &metadata) == nil && metadata[ModelVersionKey] != nil
}
