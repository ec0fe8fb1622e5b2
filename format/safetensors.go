package format

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"

	"github.com/hinge/hinge/format/internal/columnar"
	"github.com/hinge/hinge/internal/safetensors"
)

var tensorTypes = map[string]string{
	"F64": "f8", "F32": "f4", "F16": "f2", "BF16": "bfloat16", "BOOL": "b1",
	"I64": "i8", "I32": "i4", "I16": "i2", "I8": "i1", "U64": "u8", "U32": "u4", "U16": "u2", "U8": "u1",
}

func isSafetensors(in *Input) bool {
	start := in.peek(safetensors.HeaderOffset + 1)
	return len(start) > safetensors.HeaderOffset && start[safetensors.HeaderOffset] == '{' && binary.LittleEndian.Uint64(start) <= safetensors.MaxHeaderBytes
}

// openSafetensors lists the tensors of an input for which isSafetensors held, by name.
func openSafetensors(in *Input, file *io.SectionReader) (columns []columnar.Column, err error) {
	header, err := safetensors.ReadHeader(file, file.Size(), safetensors.MaxHeaderBytes)
	switch {
	case errors.Is(err, safetensors.ErrTruncated):
		return nil, in.failure(io.ErrUnexpectedEOF)
	case err != nil:
		return nil, in.errorAt("header", "not a valid safetensors header")
	case header.IsModel():
		return nil, errors.New("the file is a model, not data")
	}
	for _, name := range slices.Sorted(maps.Keys(header.Tensors)) {
		tensor := header.Tensors[name]
		offset, size := header.DataOffset+tensor.Offsets[0], tensor.Offsets[1]-tensor.Offsets[0]
		if len(tensor.Shape) == 0 {
			continue
		}
		a, errType := parseNPYType(tensorTypes[tensor.Type])
		a.shape = tensor.Shape
		columns = append(columns, a.column(name, func() (*Input, error) {
			if errType != nil {
				return nil, fmt.Errorf("type %s is not bfloat16, a float of 16 to 64 bits or an integer", excerpt(tensor.Type))
			}
			return in.part(io.NewSectionReader(file, offset, size), size), nil
		}))
	}
	return columns, nil
}
