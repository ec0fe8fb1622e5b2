package format

import (
	"encoding/binary"
	"io"
)

// idxTypes maps the third byte of an IDX file, the format of MNIST, to its values.
var idxTypes = map[byte]array{
	0x08: {kind: 'u', width: 1},
	0x09: {kind: 'i', width: 1},
	0x0b: {kind: 'i', width: 2},
	0x0c: {kind: 'i', width: 4},
	0x0d: {kind: 'f', width: 4},
	0x0e: {kind: 'f', width: 8},
}

func isIDX(in *Input) bool {
	magic := in.peek(4)
	return len(magic) == 4 && magic[0] == 0 && magic[1] == 0 && idxTypes[magic[2]].width > 0
}

// idxHeader reads the header of an input for which isIDX holds.
func idxHeader(in *Input) (array, error) {
	magic := in.peek(4)
	a, rank := idxTypes[magic[2]], int(magic[3])
	a.bigEndian, a.pixels, a.headerSize = true, a.kind == 'u' && rank > 1, 4+4*rank
	header := make([]byte, a.headerSize)
	if _, err := io.ReadFull(in.bytes, header); err != nil {
		return array{}, in.failure(err)
	}
	for i := range rank {
		a.shape = append(a.shape, int(binary.BigEndian.Uint32(header[4+4*i:])))
	}
	return a, nil
}
