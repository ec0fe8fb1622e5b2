package format

import (
	"encoding/binary"
	"errors"
	"io"

	"github.com/hinge/hinge/kernels"
)

const maxVectorLength = 1 << 20

// vecsTypes maps the extensions of TEXMEX vector files to their values. These files have no magic number.
var vecsTypes = map[string]array{
	"fvecs": {kind: 'f', width: 4},
	"ivecs": {kind: 'i', width: 4},
	"bvecs": {kind: 'u', width: 1},
}

// binTypes does so for the files of DiskANN and the Big ANN benchmarks.
var binTypes = map[string]array{
	"fbin":   {kind: 'f', width: 4},
	"f16bin": {kind: 'f', width: 2},
	"ibin":   {kind: 'i', width: 4},
	"i8bin":  {kind: 'i', width: 1},
	"u8bin":  {kind: 'u', width: 1},
}

// binHeader reads the numbers of rows and columns that start a file of a's type.
func (a array) binHeader(in *Input) (array, error) {
	var counts [2]int32
	if err := binary.Read(in.bytes, binary.LittleEndian, &counts); err != nil {
		return a, in.failure(err)
	}
	a.shape, a.headerSize = []int{int(counts[0]), int(counts[1])}, binary.Size(counts)
	return a, nil
}

func (a array) readVecs(in *Input, o Options) (*Data, error) {
	if o.Labelled {
		return nil, in.Errorf("%w", errOnlyRows)
	}
	m, err := a.vectors(in)
	return &Data{Name: in.name, Dense: m, Schema: Schema{Cols: m.Cols}}, err
}

// vectors reads vectors that each start with their length.
func (a *array) vectors(in *Input) (kernels.Matrix, error) {
	var m kernels.Matrix
	rowError := (&Data{Name: in.name}).RowErrorf
	a.tabulate(maxVectorLength)
	var prefix [4]byte
	for ; ; m.Rows++ {
		_, err := io.ReadFull(in.bytes, prefix[:])
		switch length := int(int32(binary.LittleEndian.Uint32(prefix[:]))); {
		case errors.Is(err, io.EOF) && m.Rows == 0:
			return m, in.Errorf("%w", errNoRows)
		case errors.Is(err, io.EOF):
			return m, nil
		case err != nil:
			return m, rowError(m.Rows, "%w", errors.Unwrap(in.failure(err)))
		case length < 1 || length > maxVectorLength:
			return m, rowError(m.Rows, "the length %d is not from 1 to %d", length, maxVectorLength)
		case m.Rows == 0:
			if m, err = in.newMatrix(int(min(in.size/int64(len(prefix)+length*a.width), int64(maxValues/length))), length); err != nil {
				return m, err
			}
			m.Rows, m.Data = 0, m.Data[:0]
		case length != m.Cols:
			return m, rowError(m.Rows, "the length is %d, but the rows above have %d", length, m.Cols)
		}
		if in.size == 0 || len(m.Data) == cap(m.Data) {
			m.Data = reserve(m.Data, m.Cols, in, int64(m.Rows)*int64(len(prefix)+m.Cols*a.width))
		}
		if m.Data = m.Data[:len(m.Data)+m.Cols]; in.outOfMemory != nil {
			return m, in.outOfMemory
		}
		if err := a.readValues(in, in.bytes, m.Row(m.Rows), 0); err != nil {
			return m, rowError(m.Rows, "%w", errors.Unwrap(err))
		}
	}
}
