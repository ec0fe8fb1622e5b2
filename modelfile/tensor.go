package modelfile

import (
	"encoding/binary"
	"fmt"
	"math"
	"strings"
	"unsafe"

	"github.com/hinge/hinge/internal/matrix"
	"github.com/hinge/hinge/internal/safetensors"
	"github.com/hinge/hinge/kernels"
)

// The safetensors element types in use.
const (
	typeFloat32 = "F32"
	typeFloat64 = "F64"
	typeInt64   = "I64"
	typeByte    = "U8"
)

var elementSize = map[string]int{typeFloat32: 4, typeFloat64: 8, typeInt64: 8, typeByte: 1}

// endsSuffix names the array of end offsets of a list of strings.
const endsSuffix = ".ends"

type tensor struct {
	safetensors.Tensor
	data []byte
}

// PutMatrix stores a copy of m.
func (f *File) PutMatrix(name string, m kernels.Matrix) {
	if err := m.Check(); err != nil {
		f.recordError(fmt.Errorf("array %q: %w", name, err))
		return
	}
	data := make([]byte, 0, 4*m.Rows*m.Cols)
	for i := range m.Rows {
		data = appendFloats(data, m.Row(i))
	}
	f.putTensor(name, typeFloat32, data, m.Rows, m.Cols)
}

// Matrix returns a copy of what PutMatrix stored. The file's size bounds the product of its
// dimensions only: where one is 0, check the other before allocating by it.
func (f *File) Matrix(name string) kernels.Matrix {
	t := f.getTensor(name, typeFloat32, 2)
	if f.err != nil {
		return kernels.Matrix{}
	}
	return kernels.Matrix{Rows: t.Shape[0], Cols: t.Shape[1], Stride: t.Shape[1], Data: decodeFloats(t.data)}
}

// PutFloats stores a copy of values.
func (f *File) PutFloats(name string, values []float32) {
	f.putTensor(name, typeFloat32, appendFloats(make([]byte, 0, 4*len(values)), values), len(values))
}

// Floats returns a copy of what PutFloats stored.
func (f *File) Floats(name string) []float32 {
	return decodeFloats(f.getTensor(name, typeFloat32, 1).data)
}

// PutFloat64s stores a copy of values.
func (f *File) PutFloat64s(name string, values []float64) {
	data := make([]byte, 0, 8*len(values))
	for _, v := range values {
		data = binary.LittleEndian.AppendUint64(data, math.Float64bits(v))
	}
	f.putTensor(name, typeFloat64, data, len(values))
}

// Float64s returns a copy of what PutFloat64s stored.
func (f *File) Float64s(name string) []float64 {
	data := f.getTensor(name, typeFloat64, 1).data
	values := make([]float64, len(data)/8)
	for i := range values {
		values[i] = math.Float64frombits(binary.LittleEndian.Uint64(data[8*i:]))
	}
	return values
}

// PutInts stores a copy of values.
func (f *File) PutInts(name string, values []int) {
	data := make([]byte, 0, 8*len(values))
	for _, v := range values {
		data = binary.LittleEndian.AppendUint64(data, uint64(v))
	}
	f.putTensor(name, typeInt64, data, len(values))
}

// Ints returns a copy of what PutInts stored.
func (f *File) Ints(name string) []int {
	data := f.getTensor(name, typeInt64, 1).data
	values := make([]int, len(data)/8)
	for i := range values {
		value64 := int64(binary.LittleEndian.Uint64(data[8*i:]))
		values[i] = int(value64)
		if int64(values[i]) != value64 {
			f.recordError(newCorruptError("array %q holds %d, which overflows int", name, value64))
			return nil
		}
	}
	return values
}

// PutBytes stores a copy of values.
func (f *File) PutBytes(name string, values []byte) {
	f.putTensor(name, typeByte, matrix.Clone(values), len(values))
}

// View returns the little-endian bytes of an array of any type. They alias the file, and must not be modified.
func (f *File) View(name string) []byte {
	t := f.tensors[name]
	return f.getTensor(name, t.Type, len(t.Shape)).data
}

// Share is View for bytes that a model retains. It copies them only if they alias the argument of Parse.
func (f *File) Share(name string) []byte {
	if f.isBorrowed {
		return matrix.Clone(f.View(name))
	}
	return f.View(name)
}

// PutStrings stores a list of strings byte for byte; they need not be UTF-8.
func (f *File) PutStrings(name string, values []string) {
	var data []byte
	ends := make([]int, len(values))
	for i, s := range values {
		data = append(data, s...)
		ends[i] = len(data)
	}
	f.putTensor(name, typeByte, data, len(data))
	f.PutInts(name+endsSuffix, ends)
}

// Strings returns a copy of what PutStrings stored.
func (f *File) Strings(name string) []string {
	data := matrix.Clone(f.getTensor(name, typeByte, 1).data)
	joined := unsafe.String(unsafe.SliceData(data), len(data))
	ends := f.Ints(name + endsSuffix)
	values := make([]string, len(ends))
	start := 0
	for i, end := range ends {
		if end < start || end > len(joined) {
			f.recordError(newCorruptError("string %d of %q has an end offset outside the array", i, name))
			return nil
		}
		values[i], start = joined[start:end], end
	}
	return values
}

func (f *File) putTensor(name, elementType string, data []byte, shape ...int) {
	if !isValidName(name) || name == metadataKey {
		f.recordError(fmt.Errorf("array %q: the name is empty, reserved or not UTF-8", name))
		return
	}
	f.tensors[name] = tensor{Type: elementType, Shape: shape, data: data}
}

func (f *File) getTensor(name, elementType string, rank int) tensor {
	t, ok := f.tensors[name]
	f.Require(ok, "missing array %q", name)
	f.Require(t.Type == elementType && len(t.Shape) == rank,
		"array %q has type %s and rank %d, expected %s and rank %d", name, t.Type, len(t.Shape), elementType, rank)
	if f.err != nil {
		return tensor{}
	}
	return t
}

// isValidName reports whether name is a non-empty, valid UTF-8 JSON key.
func isValidName(name string) bool { return name != "" && strings.ToValidUTF8(name, "") == name }

func appendFloats(data []byte, values []float32) []byte {
	for _, v := range values {
		data = binary.LittleEndian.AppendUint32(data, math.Float32bits(v))
	}
	return data
}

func decodeFloats(data []byte) []float32 {
	values := make([]float32, len(data)/4)
	for i := range values {
		values[i] = math.Float32frombits(binary.LittleEndian.Uint32(data[4*i:]))
	}
	return values
}
